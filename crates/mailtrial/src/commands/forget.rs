use anyhow::{Result, bail};
use mailtrial_ledger::{Forgetting, Number, PackReader, Trial};
use mailtrial_model::{
    Instant,
    figures::{list, messages},
};
use serde_json::json;

use crate::{
    context::{Context, Exit, confirm},
    render::Document,
};

/// The headers that say whose mailbox a message was in.
const RECIPIENT_HEADERS: &[&str] = &[
    "To",
    "Cc",
    "Bcc",
    "Resent-To",
    "Delivered-To",
    "X-Original-To",
    "Envelope-To",
    "X-Envelope-To",
    "Received",
];

/// Remove mail from the trial for good. Reports say how much was withdrawn
#[derive(clap::Args)]
#[command(
    group = clap::ArgGroup::new("which").required(true),
    after_help = "Examples:
  mailtrial forget --mailbox ann@example.com
  mailtrial forget --before 2027-01-01 --bodies-only --yes",
)]
pub struct Forget {
    /// The mail of this source, but for messages that another source holds too
    #[arg(long, value_name = "TEXT", group = "which")]
    source: Option<String>,

    /// The mail that was sent to this address, whoever else got it
    #[arg(long, value_name = "ADDRESS", group = "which")]
    mailbox: Option<String>,

    /// The mail that was dated, delivered or added before this date or time
    #[arg(long, value_name = "DATE", group = "which")]
    before: Option<Instant>,

    /// Drop only the stored mail and the filters' replies, and keep the counts
    #[arg(long)]
    bodies_only: bool,

    /// Do not ask first
    #[arg(long)]
    yes: bool,
}

impl Forget {
    pub fn run(self, context: &Context) -> Result<Exit> {
        // A right to be forgotten does not wait for an amendment.
        let mut trial = Trial::open_to_amend(&context.folder()?)?;
        let (doomed, shared) = self.select(&trial)?;
        let what = match self.bodies_only {
            true => format!("the stored mail of {}", messages(doomed.len() as u64)),
            false => format!("{} with their labels and verdicts", messages(doomed.len() as u64)),
        };
        let result =
            json!({ "forgotten": doomed.len(), "bodies_only": self.bodies_only, "kept": shared });
        if !doomed.is_empty() || shared > 0 {
            confirm(self.yes, &format!("This removes {what}, and cannot be undone."))?;
            let sources = trial.sources()?;
            trial.forget(&Forgetting {
                messages: doomed,
                source: self.source,
                bodies_only: self.bodies_only,
            })?;
            let left = trial.sources()?;
            for (_, source) in &sources {
                if left.iter().all(|(_, kept)| kept.name != source.name) {
                    trial.remove_consent(&source.name)?;
                }
            }
        }
        context.print(&result, || {
            let mut document = Document::saying(format!(
                "Removed {what}. Copies of this folder, and the files that the mail came from, are untouched."
            ));
            if shared > 0 {
                document.paragraph(format!("Kept {} that another source holds too.", messages(shared as u64)));
            }
            document
        })?;
        Ok(Exit::Done)
    }

    /// The messages to remove, and how many more match but stay.
    fn select(&self, trial: &Trial) -> Result<(Vec<Number>, usize)> {
        if let Some(name) = &self.source {
            let (shared, own): (Vec<_>, Vec<_>) =
                trial.messages_of_source(name)?.into_iter().partition(|(_, is_shared)| *is_shared);
            if own.is_empty() && shared.is_empty() {
                let names =
                    trial.sources()?.into_iter().map(|(_, source)| format!("{:?}", source.name));
                bail!("no source is named {name:?}. The trial has: {}", list(names));
            }
            Ok((own.into_iter().map(|(number, _)| number).collect(), shared.len()))
        } else if let Some(address) = &self.mailbox {
            Ok((of_mailbox(trial, address.trim().trim_matches(['<', '>']))?, 0))
        } else {
            Ok((trial.messages_before(self.before.map_or(i64::MIN, Instant::millis))?, 0))
        }
    }
}

fn of_mailbox(trial: &Trial, address: &str) -> Result<Vec<Number>> {
    if !address.contains('@') {
        bail!(
            "--mailbox takes an address, such as ann@example.com. For a folder or file, use --source"
        );
    }
    let is_recipient = |field: mailtrial_mail::Field| {
        // In a Received header only the address after "for" is a recipient.
        let value = field.unfolded();
        let value = if field.is("Received") {
            value.rsplit_once("for ").map_or("", |(_, rest)| rest)
        } else {
            &value
        };
        let mut words = value.split(|c: char| c.is_whitespace() || "<>,;:()\"".contains(c));
        RECIPIENT_HEADERS.iter().any(|name| field.is(name))
            && words.any(|word| word.eq_ignore_ascii_case(address))
    };
    let mut numbers = trial.messages_observed_for(address)?;
    numbers.extend(trial.messages_of_source(address)?.into_iter().map(|(number, _)| number));
    let loaded = trial.load_labels()?;
    if loaded.stored.iter().any(Option::is_some) {
        let mut pack = PackReader::open(&trial.folder)?;
        for (number, stored) in loaded.numbers.iter().zip(&loaded.stored) {
            let Some(stored) = stored else { continue };
            if mailtrial_mail::headers(&pack.read(*stored)?).any(is_recipient) {
                numbers.push(*number);
            }
        }
    }
    numbers.sort_unstable();
    numbers.dedup();
    Ok(numbers)
}
