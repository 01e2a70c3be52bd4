use std::path::PathBuf;

use anyhow::{Context as _, Result};
use clap::CommandFactory;
use serde_json::json;

use crate::{
    Arguments,
    context::{Context, Exit},
    render::Document,
};

/// Write a man page for each command, for those who package mailtrial
#[derive(clap::Args)]
#[command(hide = true)]
pub struct Man {
    /// Where to write them
    dir: PathBuf,
}

impl Man {
    pub fn run(self, context: &Context) -> Result<Exit> {
        std::fs::create_dir_all(&self.dir)
            .and_then(|()| clap_mangen::generate_to(Arguments::command(), &self.dir))
            .with_context(|| format!("could not write to {}", self.dir.display()))?;
        context.print(&json!({ "folder": self.dir }), Document::default)?;
        Ok(Exit::Done)
    }
}
