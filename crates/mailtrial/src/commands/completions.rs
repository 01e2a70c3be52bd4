use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;
use serde_json::json;

use crate::{
    Arguments,
    context::{Context, Exit, print_bytes},
    render::Document,
};

/// Print the script that makes a shell complete mailtrial's commands and flags
#[derive(clap::Args)]
#[command(after_help = "Examples:
  mailtrial completions bash > ~/.local/share/bash-completion/completions/mailtrial
  mailtrial completions powershell >> $PROFILE")]
pub struct Completions {
    /// Whose script to print
    shell: Shell,
}

impl Completions {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Arguments::command(), "mailtrial", &mut script);
        match context.json {
            true => context
                .print(&json!({ "script": String::from_utf8(script)? }), Document::default)?,
            false => print_bytes(&script)?,
        }
        Ok(Exit::Done)
    }
}
