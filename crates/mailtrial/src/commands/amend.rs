use anyhow::{Result, ensure};
use mailtrial_ledger::Trial;
use mailtrial_model::{Act, Log};
use serde_json::json;

use crate::{
    context::{Context, Exit},
    render::Document,
};

/// Accept an edit to a locked plan. Every report then lists it, with the result under both plans
#[derive(clap::Args)]
#[command(after_help = "Example, after editing trial.toml:
  mailtrial amend --reason 'all vendors agreed on a 24 hour window'")]
pub struct Amend {
    /// Why the plan changed. Reports and bundles quote it
    #[arg(long, value_name = "TEXT")]
    reason: String,
}

impl Amend {
    pub fn run(self, context: &Context) -> Result<Exit> {
        ensure!(!self.reason.trim().is_empty(), "--reason is empty. Say why the plan changed");
        let trial = Trial::open_to_amend(&context.folder()?)?;
        ensure!(
            Log(&trial.events()?).lock().is_some(),
            "the plan is not locked, so edit trial.toml freely"
        );
        let changes = trial.departures()?;
        ensure!(
            !changes.is_empty(),
            "the scoring in trial.toml is as it was agreed. Edit it first, then amend"
        );
        let mut writer = trial.writer()?;
        writer.log([Act::Amend { reason: self.reason }])?;
        writer.commit()?;
        context.print(
            &json!({ "changes": changes, "plan_fingerprint": trial.plan.public().fingerprint() }),
            || {
                let mut document =
                    Document::saying("Amended the plan. Every report now lists these changes:");
                document.list(changes.iter().map(ToString::to_string));
                document
            },
        )?;
        Ok(Exit::Done)
    }
}
