use std::path::PathBuf;

use anyhow::{Context as _, Result};
use mailtrial_model::{Act, Log};
use serde_json::json;

use crate::{
    context::{Context, Exit, note},
    output::save_document,
    render::{Document, test_plan},
};

/// Make the trial formal: from now on, a change to its scoring takes an amendment
#[derive(clap::Args)]
#[command(after_help = "Example:\n  mailtrial lock --test-plan plan.html")]
pub struct Lock {
    /// Write a test plan to hand to every vendor, as .html, .md or .txt. It holds no sample. A
    /// trial that is already locked can write it again
    #[arg(long, value_name = "FILE")]
    test_plan: Option<PathBuf>,
}

impl Lock {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let mut trial = context.open_to_write()?;
        let was_locked = Log(&trial.events()?).lock().is_some();
        if !was_locked {
            trial.ensure_salt()?;
            let act =
                Act::Lock { messages: trial.message_count()?, had_verdicts: trial.has_verdicts()? };
            let mut writer = trial.writer()?;
            writer.log([act])?;
            writer.commit()?;
        }
        let loaded = trial.load_labels()?;
        let history = mailtrial_model::History { events: trial.events()?, ..Default::default() };
        let public = trial.plan.public();
        let record =
            mailtrial_model::report::Record::new(&loaded.rows, &trial.plan, &public, &history);
        let lock = record.lock.as_ref().context("the lock was not recorded")?;
        if let Some(path) = &self.test_plan {
            save_document(
                path,
                &test_plan::document(&trial.plan, &loaded.rows, &record, Log(&history.events)),
            )?;
            note(&format!("Wrote {}", path.display()));
        }
        context.print(&json!({ "was_locked": was_locked, "lock": lock }), || {
            let mut document = Document::saying(format!(
                "The plan {} locked, {} the first verdict. A change to its scoring, weights, window or limits \
                 now takes `mailtrial amend --reason TEXT`. More mail and more products need nothing.",
                if was_locked { "was already" } else { "is" },
                if lock.before_first_verdict { "before" } else { "after" },
            ));
            document.lines(crate::render::report::fingerprints(lock));
            if self.test_plan.is_none() {
                document.paragraph(format!("To write a test plan for the vendors: {}", context.command("lock --test-plan plan.html")));
            }
            document
        })?;
        Ok(Exit::Done)
    }
}
