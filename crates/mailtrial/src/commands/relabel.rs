use anyhow::{Result, ensure};
use mailtrial_ledger::NewLabel;
use mailtrial_model::{Act, Label, figures::messages};
use serde_json::json;

use crate::{
    context::{Context, Exit},
    lookup,
    render::Document,
};

/// State the true label of messages, for all products at once. The history is kept
#[derive(clap::Args)]
#[command(after_help = "Example:
  mailtrial relabel 3f9a61c07be2 --label legit --reason 'a newsletter that the user asked for'")]
pub struct Relabel {
    /// Ids from `list`, or Message-IDs
    #[arg(value_name = "ID", required = true)]
    ids: Vec<String>,

    /// attack or legit
    #[arg(long)]
    label: Label,

    /// The category under that label
    #[arg(long)]
    category: Option<String>,

    /// Why this label is right
    #[arg(long, value_name = "TEXT")]
    reason: String,

    /// Who says so [default: your login name]
    #[arg(long, value_name = "NAME")]
    author: Option<String>,
}

impl Relabel {
    pub fn run(self, context: &Context) -> Result<Exit> {
        ensure!(!self.reason.trim().is_empty(), "--reason is empty. Say why the label is right");
        let trial = context.open_to_write()?;
        let loaded = trial.load(None)?;
        let mut found = self
            .ids
            .iter()
            .map(|id| lookup::find(&trial, &loaded, id))
            .collect::<Result<Vec<_>>>()?;
        found.sort_unstable();
        found.dedup();
        let author = self.author.or_else(crate::context::login_name);
        let label = NewLabel {
            label: Some(self.label),
            category: self.category.as_deref(),
            author: author.as_deref(),
            reason: Some(&self.reason),
            ..NewLabel::default()
        };
        let mut writer = trial.writer()?;
        for &message in &found {
            writer.label(loaded.numbers[message], &label)?;
        }
        writer.log([Act::Relabel { messages: found.len() as u64, reason: self.reason.clone() }])?;
        writer.commit()?;
        context.print(&json!({ "relabelled": found.len() }), || {
            Document::saying(format!("Labelled {} {}.", messages(found.len() as u64), self.label))
        })?;
        Ok(Exit::Done)
    }
}
