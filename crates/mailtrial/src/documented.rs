//! Holds the manual and the help to the program. `tests/real/guides.rs` runs the guides.

use std::{
    fs,
    path::{Path, PathBuf},
};

use clap::{CommandFactory, Parser, error::ErrorKind};
use mailtrial_model::Plan;

use crate::Arguments;

fn pages() -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let entries =
        ["", "docs", "docs/guides"].map(|folder| fs::read_dir(root.join(folder)).unwrap());
    let paths = entries.into_iter().flatten().map(|entry| entry.unwrap().path());
    let pages = paths.filter(|path| path.extension().is_some_and(|ending| ending == "md"));
    pages.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

/// Each with its language first.
fn code_blocks(page: &str) -> impl Iterator<Item = &str> {
    page.split("```").skip(1).step_by(2)
}

/// Parses each command of mailtrial's in a shell script, and counts them.
fn parse_commands(script: &str) -> usize {
    let script = script.replace("\\\n", " ");
    let commands = script.lines().flat_map(|line| line.split(" && "));
    // In the help, three spaces set a remark apart.
    let commands = commands.filter_map(|line| line.trim().split("   ").next());
    let parse = |line: &&str| {
        let words = shlex::split(line).unwrap();
        let own = words.iter().take_while(|word| !word.starts_with(['>', '|']));
        if let Err(error) = Arguments::try_parse_from(own) {
            assert_eq!(error.kind(), ErrorKind::DisplayHelp, "{line}\n{error}");
        }
    };
    commands.filter(|line| line.starts_with("mailtrial ")).inspect(parse).count()
}

#[test]
fn every_command_in_the_manual_is_understood() {
    let pages = pages();
    let blocks = pages.iter().flat_map(|(_, page)| code_blocks(page));
    assert!(blocks.map(parse_commands).sum::<usize>() > 100);
}

#[test]
fn every_command_has_examples_that_are_understood_and_a_line_in_the_manual() {
    let pages = pages();
    let (_, index) = pages.iter().find(|(path, _)| path.ends_with("commands.md")).unwrap();
    for command in Arguments::command().get_subcommands().filter(|one| !one.is_hide_set()) {
        let helps = command.get_subcommands().chain([command]).flat_map(|one| one.get_after_help());
        let examples: usize = helps.map(|help| parse_commands(&help.to_string())).sum();
        assert!(examples > 0 && index.contains(&format!("`{command}`")), "{command}");
    }
}

#[test]
fn every_plan_in_the_manual_is_understood() {
    for (path, page) in pages() {
        let plans = code_blocks(&page).filter_map(|block| block.strip_prefix("toml\n"));
        for plan in plans.filter(|plan| !plan.starts_with("vendor =")) {
            Plan::parse(plan).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
        }
    }
}

#[test]
fn every_link_in_the_manual_leads_somewhere() {
    let anchor = |line: &str| {
        let title = line.strip_prefix('#')?.trim_start_matches('#').trim().replace(' ', "-");
        Some(title.to_lowercase().replace(|sign: char| !sign.is_alphanumeric() && sign != '-', ""))
    };
    for (path, page) in pages() {
        let links = page.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.starts_with("https://")) {
            let (file, wanted) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let has_anchor =
                |text: String| text.lines().filter_map(anchor).any(|one| one == wanted);
            let is_found = target.exists()
                && (wanted.is_empty() || fs::read_to_string(&target).is_ok_and(has_anchor));
            assert!(is_found, "{}: {link}", path.display());
        }
    }
}
