//! What every command shares: the global options, standard output and the exit codes.

use std::{
    io::{self, Write},
    path::PathBuf,
};

use anyhow::Result;
use mailtrial_ledger::Trial;
use serde::Serialize;

use crate::render::{Document, text};

pub struct Context {
    pub trial: Option<PathBuf>,
    pub json: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    LimitBroken = 1,
    CouldNotRun = 2,
    Incomplete = 3,
}

impl Context {
    /// The folder that `-C` names, or else the nearest trial at or above the current folder.
    pub fn folder(&self) -> Result<PathBuf> {
        if let Some(folder) = &self.trial {
            return Ok(folder.clone());
        }
        let current = std::env::current_dir()?;
        Ok(current.ancestors().find(|folder| Trial::is_in(folder)).unwrap_or(&current).into())
    }

    pub fn open(&self) -> Result<Trial> {
        Ok(Trial::open(&self.folder()?)?)
    }

    pub fn open_to_write(&self) -> Result<Trial> {
        Ok(Trial::open_to_write(&self.folder()?)?)
    }

    /// A command for the user to type next, on the same trial.
    pub fn command(&self, arguments: &str) -> String {
        match &self.trial {
            Some(folder) => {
                format!("mailtrial -C {} {arguments}", quoted(&folder.to_string_lossy()))
            }
            None => format!("mailtrial {arguments}"),
        }
    }

    /// Prints a command's result: `value` with `--json`, and otherwise the document.
    pub fn print(&self, value: &impl Serialize, document: impl FnOnce() -> Document) -> Result<()> {
        let output = match self.json {
            true => serde_json::to_string_pretty(value)? + "\n",
            false => text::render(&document()),
        };
        print_bytes(output.as_bytes())
    }

    pub fn print_error(&self, error: &anyhow::Error) {
        let message = format!("{error:#}");
        let lines: Vec<String> = message.lines().map(text::inert).collect();
        let _ = writeln!(io::stderr(), "error: {}", lines.join("\n"));
        if self.json {
            let _ = self.print(&serde_json::json!({ "error": message }), Document::default);
        }
    }
}

/// A reader that has gone away does not change the exit code.
pub fn print_bytes(output: &[u8]) -> Result<()> {
    match io::stdout().write_all(output) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// Tells the user something on standard error, where progress goes.
pub fn note(message: &str) {
    let _ = io::stderr().write_all(text::paragraph(message).as_bytes());
}

/// For a command that starts programs, and saves as it goes.
pub fn stop_programs_on_interrupt() -> Result<()> {
    Ok(ctrlc::set_handler(|| {
        note("Stopped. The same command goes on from here.");
        mailtrial_connectors::exit_with_programs(130)
    })?)
}

/// One argument of a command for the user to type.
pub fn quoted(argument: &str) -> String {
    let is_plain = |sign: char| sign.is_alphanumeric() || r"\/:._-".contains(sign);
    match cfg!(windows) {
        true if argument.chars().all(is_plain) => argument.into(),
        true => format!("\"{argument}\""),
        false => shlex::try_quote(argument).map_or_else(|_| argument.into(), String::from),
    }
}

/// Who is running the command, as the system names them.
pub fn login_name() -> Option<String> {
    std::env::var(if cfg!(windows) { "USERNAME" } else { "USER" }).ok()
}

/// Asks before doing what `warning` describes, unless the user has passed `--yes`.
pub fn confirm(yes: bool, warning: &str) -> Result<()> {
    if yes {
        return Ok(());
    }
    anyhow::ensure!(io::IsTerminal::is_terminal(&io::stdin()), "{warning} Pass --yes to go ahead");
    note(&format!("{warning} Type yes to go ahead."));
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    anyhow::ensure!(
        matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"),
        "stopped, and nothing was done"
    );
    Ok(())
}
