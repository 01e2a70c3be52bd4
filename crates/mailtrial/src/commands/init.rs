use std::path::PathBuf;

use anyhow::Result;
use mailtrial_ledger::Trial;
use serde_json::json;

use crate::{
    context::{Context, Exit, quoted},
    render::Document,
};

/// Start a trial: a private folder with a plan to edit and an empty ledger
#[derive(clap::Args)]
#[command(after_help = "Example:\n  mailtrial init spring-trial")]
pub struct Init {
    /// A new or empty folder
    #[arg(default_value = ".")]
    dir: PathBuf,
}

impl Init {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let folder = context.trial.as_ref().map_or(self.dir.clone(), |base| base.join(&self.dir));
        Trial::create(&folder)?;
        let folder = folder.to_string_lossy();
        context.print(&json!({ "trial": folder }), || {
            let mut document = Document::saying(format!(
                "Started a trial in {folder}. Its plan is trial.toml. Next, add labelled mail and a filter:"
            ));
            document.lines([
                format!("cd {}", quoted(&folder)),
                "mailtrial add PATH --label attack".into(),
                "mailtrial add PATH --label legit".into(),
                "mailtrial product add rspamd rspamd://127.0.0.1:11333".into(),
                "mailtrial replay".into(),
                "mailtrial report".into(),
            ]);
            document
        })?;
        Ok(Exit::Done)
    }
}
