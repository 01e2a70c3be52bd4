use std::{thread, time};

use anyhow::{Result, bail};
use jiff::Timestamp;
use mailtrial_ledger::{Error, Gap, Trial};
use mailtrial_model::{
    Duration, Instant,
    figures::{counted, messages},
};
use serde::Serialize;
use serde_json::json;

use crate::{
    context::{Context, Exit, note},
    render::Document,
    watch::{Watcher, watchers},
};

const AFTER_FAILURE: time::Duration = time::Duration::from_secs(30);

/// Look at mailboxes and logs for what happened after delivery, until every window has closed
#[derive(clap::Args)]
#[command(after_help = "Examples:
  mailtrial watch
  mailtrial watch --once       one look, for cron")]
pub struct Watch {
    /// Look once and end
    #[arg(long)]
    once: bool,

    /// For a source that keeps history: read it from this time, such as 2027-01-31T12:00Z
    #[arg(long, value_name = "TIME")]
    since: Option<Instant>,

    /// The time between looks [default: what suits each source]
    #[arg(long, value_name = "DURATION", conflicts_with = "once")]
    every: Option<Duration>,
}

#[derive(Serialize)]
struct Watched {
    name: String,
    observations: u64,
    pending: Option<u64>,
    covered: Option<Timestamp>,
    gaps: Vec<Gap>,
    /// Why the last look failed.
    problem: Option<String>,
    #[serde(skip)]
    watcher: Box<dyn Watcher>,
    /// `None` once there is nothing left to wait for.
    #[serde(skip)]
    due: Option<time::Instant>,
}

impl Watch {
    pub fn run(self, context: &Context) -> Result<Exit> {
        crate::context::stop_programs_on_interrupt()?;
        let watched = |(name, watcher)| Watched {
            name,
            watcher,
            observations: 0,
            pending: None,
            covered: None,
            gaps: Vec::new(),
            problem: None,
            due: Some(time::Instant::now()),
        };
        let found = watchers(&context.open()?, self.since.map(Instant::millis))?;
        let mut all: Vec<_> = found.into_iter().map(watched).collect();
        let mut is_first = true;
        while let Some(due) = all.iter().filter_map(|one| one.due).min() {
            thread::sleep(due.saturating_duration_since(time::Instant::now()));
            // The lock is held for one round of looks, so other commands can run between them.
            let trial = match Trial::open_to_write(&context.folder()?) {
                Err(Error::Busy) if !self.once => continue,
                opened => opened?,
            };
            let now = time::Instant::now();
            for one in all.iter_mut().filter(|one| one.due.is_some_and(|due| due <= now)) {
                self.look(one, &trial)?;
            }
            // What has never worked is a fault in the set-up, and no passing failure.
            if is_first && all.iter().all(|one| one.problem.is_some()) {
                bail!(all.iter().map(Watched::standing).collect::<Vec<_>>().join("\n"));
            } else if is_first && all.iter().any(|one| one.due.is_some()) {
                note("Watching. It is safe to stop this and start it again.");
            }
            is_first = false;
        }
        context.print(&json!({ "products": all }), || document(&all, context))?;
        Ok(if all.iter().any(|one| one.problem.is_some()) { Exit::Incomplete } else { Exit::Done })
    }

    fn look(&self, one: &mut Watched, trial: &Trial) -> Result<()> {
        let before = (one.observations, one.gaps.len(), one.problem.take());
        let again =
            match trial.plan.products.contains_key(&one.name).then(|| one.watcher.look(trial)) {
                None => None,
                Some(Ok(look)) => {
                    one.observations += look.observations;
                    one.pending = look.pending;
                    look.again
                }
                Some(Err(error)) if error.is::<Error>() => return Err(error),
                Some(Err(error)) => {
                    one.problem = Some(format!("{error:#}"));
                    Some(AFTER_FAILURE)
                }
            };
        let pause = again.filter(|_| !self.once).map(|usual| self.every.map_or(usual, Into::into));
        one.due = pause.map(|pause| time::Instant::now() + pause);
        one.covered = trial.covered(&one.name)?.and_then(|at| Timestamp::from_millisecond(at).ok());
        one.gaps = trial.gaps(&one.name)?;
        if one.due.is_some() && before != (one.observations, one.gaps.len(), one.problem.clone()) {
            note(&one.standing());
        }
        Ok(())
    }
}

impl Watched {
    fn standing(&self) -> String {
        let name = &self.name;
        let mut sentences = vec![match &self.problem {
            Some(problem) => format!("Could not look at {name}: {problem}."),
            None => format!(
                "{name}: {}.",
                counted(self.observations, "new observation", "new observations")
            ),
        }];
        sentences.extend(self.covered.map(|time| format!("Its evidence runs to {time:.0}.")));
        sentences.extend(self.pending.map(|pending| match pending {
            0 => "Every window has closed.".into(),
            _ => format!("The window is still open on {}.", messages(pending)),
        }));
        sentences.extend(self.gaps.last().map(|gap| match self.gaps.len() {
            1 => format!("Not observed: {gap}."),
            gaps => format!("Not observed, the last of {gaps} gaps: {gap}."),
        }));
        sentences.join(" ")
    }
}

fn document(all: &[Watched], context: &Context) -> Document {
    if all.is_empty() {
        return Document::saying(
            "There is nothing to watch: no product has a live source, and no mail has been replayed to \
             a product with a mailbox. docs/delivery.md shows how to set one up.",
        );
    }
    let mut document = Document::default();
    for one in all {
        document.paragraph(one.standing());
    }
    document.paragraph(format!("Next: {}", context.command("report")));
    document
}
