use std::path::PathBuf;

use anyhow::{Context as _, Result};
use mailtrial_ledger::{LabelRecord, ObservationRecord, PackReader};
use serde::Serialize;

use crate::{
    context::{Context, Exit},
    listing::Listing,
    lookup,
    output::save,
    render::Document,
};

/// Show one message: its labels, and what each filter said of it
#[derive(clap::Args)]
#[command(after_help = "Examples:
  mailtrial show 3f9a61c07be2
  mailtrial show '<20270104.1@example.com>' --raw --save sample.eml")]
pub struct Show {
    /// An id from `list`, or a Message-ID
    id: String,

    /// Also show each filter's reply as it came
    #[arg(long)]
    raw: bool,

    /// Write the stored message to FILE. It may be a live attack
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
}

#[derive(Serialize)]
struct Shown {
    #[serde(flatten)]
    listing: Listing,
    labels: Vec<LabelRecord>,
    observations: Vec<ObservationRecord>,
}

impl Show {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let trial = context.open()?;
        let loaded = trial.load(None)?;
        let message = lookup::find(&trial, &loaded, &self.id)?;
        if let Some(path) = &self.save {
            let stored =
                loaded.stored[message].context("the trial holds no mail for this message")?;
            save(path, &PackReader::open(&trial.folder)?.read(stored)?)?;
        }
        let number = loaded.numbers[message];
        let shown = Shown {
            listing: Listing::new(&trial, &loaded, message, &mut None)?,
            labels: trial.labels_of(number)?,
            observations: trial.observations_of(&[number])?,
        };
        context.print(&shown, || self.document(&shown))?;
        Ok(Exit::Done)
    }

    fn document(&self, Shown { listing, labels, observations }: &Shown) -> Document {
        let mut document = Document::default();
        document.heading(format!("Message {}", listing.id));
        document.list(facts([
            ("Subject", listing.subject.clone()),
            ("From", listing.from.clone()),
            ("Date", listing.record.date.map(|date| date.to_string())),
            ("Message-ID", listing.record.message_id.clone()),
            ("Label", Some(listing.truth())),
            ("Technique", listing.technique.clone()),
        ]));
        document.list(labels.iter().map(label));
        for (name, standing) in &listing.products {
            document.subheading(format!("{name}: {standing}"));
            for observation in
                observations.iter().filter(|observation| observation.product == *name)
            {
                let joined = |items: &[String]| (!items.is_empty()).then(|| items.join(", "));
                let when =
                    observation.time.or(observation.seen).map(|time| format!(" at {time:.0}"));
                document.list(facts([
                    ("Observed", Some(observation.outcome.clone() + &when.unwrap_or_default())),
                    ("Recipient", observation.recipient.clone()),
                    (
                        "Moved by",
                        (observation.actor != "product").then(|| observation.actor.clone()),
                    ),
                    ("It said", observation.said.clone()),
                    ("Problem", observation.problem.clone()),
                    ("Score", observation.score.map(|score| score.to_string())),
                    ("Rules", joined(&observation.rules)),
                    ("Changed before sending", joined(&observation.changes)),
                    ("Took", observation.seconds.map(|seconds| format!("{:.1} ms", seconds * 1e3))),
                ]));
                let raw = observation.raw.as_deref().filter(|_| self.raw).unwrap_or_default();
                document.lines(raw.lines().map(String::from));
            }
        }
        document
    }
}

fn facts<const N: usize>(facts: [(&str, Option<String>); N]) -> impl Iterator<Item = String> {
    facts.into_iter().filter_map(|(name, value)| Some(format!("{name}: {}", value?)))
}

fn label(record: &LabelRecord) -> String {
    let label = record.label.as_deref().unwrap_or("without a label");
    let detail = |words: &str, value: &Option<String>| {
        value.as_ref().map(|value| format!("{words}{value}")).unwrap_or_default()
    };
    match &record.source {
        Some(source) => format!("Added {label} from {}", record.place.as_ref().unwrap_or(source)),
        None => format!(
            "Relabelled {label}{}{}{}",
            detail(" by ", &record.author),
            detail(": ", &record.reason),
            if record.undone.is_some() { " (undone)" } else { "" },
        ),
    }
}
