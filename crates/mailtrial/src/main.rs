//! The `mailtrial` command. It wires the other crates together and renders their results.

mod commands;
mod context;
mod demo;
#[cfg(test)]
mod documented;
mod gate;
mod import;
mod intake;
mod ledger_caveats;
mod listing;
mod lookup;
mod monitor;
mod output;
mod render;
mod replay;
mod review;
mod rules;
mod tables;
mod toml_file;
mod watch;

use std::{path::PathBuf, process::ExitCode};

use clap::Parser;

use crate::{
    commands::Command,
    context::{Context, Exit},
};

/// Measures an email filter on your own mail: how many attacks it misses, how much good mail it
/// flags, and how sure you may be of both.
#[derive(Parser)]
#[command(name = "mailtrial", version, max_term_width = 100, after_help = AFTER_HELP)]
struct Arguments {
    /// Use the trial in DIR, not the one around the current folder
    #[arg(
        short = 'C',
        value_name = "DIR",
        global = true,
        help_heading = "Options of every command"
    )]
    trial: Option<PathBuf>,

    /// Print one JSON document and nothing else on standard output
    #[arg(long, global = true, help_heading = "Options of every command")]
    json: bool,

    #[command(subcommand)]
    command: Command,
}

const AFTER_HELP: &str = "\
New here? `mailtrial demo` runs a whole trial on made-up mail.

Exit codes: 0 done, 1 a stated limit is broken, 2 could not run, 3 incomplete or too little evidence.";

fn main() -> ExitCode {
    let Arguments { trial, json, command } = Arguments::parse();
    let context = Context { trial, json };
    let exit = command.run(&context).unwrap_or_else(|error| {
        context.print_error(&error);
        Exit::CouldNotRun
    });
    ExitCode::from(exit as u8)
}
