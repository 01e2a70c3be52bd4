use anyhow::Result;
use mailtrial_model::{
    Count, Label, Rows, Truth, Verdict,
    figures::{count, messages},
};
use serde_json::json;

use super::product;
use crate::{
    context::{Context, Exit},
    listing::Listing,
    render::Document,
};

const SCREENFUL: usize = 50;
const SUBJECT_LENGTH: usize = 60;

/// List messages with their verdicts, such as those that a filter got wrong
#[derive(clap::Args)]
#[command(after_help = "Examples:
  mailtrial list --missed --product rspamd
  mailtrial list --false-alarms --category bulk")]
pub struct List {
    /// Attacks that reached the inbox
    #[arg(long, group = "which")]
    missed: bool,

    /// Good mail that was flagged
    #[arg(long, group = "which")]
    false_alarms: bool,

    /// Mail that got no verdict
    #[arg(long, group = "which")]
    unresolved: bool,

    /// Mail that was given both labels
    #[arg(long, group = "which")]
    conflicts: bool,

    /// Look at this product only [default: any product]
    #[arg(long, value_name = "NAME")]
    product: Option<String>,

    /// Only mail of this category
    #[arg(long)]
    category: Option<String>,

    /// Show at most N [default: 50, or all with --json]
    #[arg(long, value_name = "N")]
    limit: Option<Count>,
}

impl List {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let trial = context.open()?;
        let mut loaded = trial.load(None)?;
        if let Some(name) = &self.product {
            product::find(&trial.plan, name)?;
            loaded.rows.products.retain(|column| column.name == *name);
        }
        let rows = &loaded.rows;
        let found: Vec<_> =
            (0..rows.messages.len()).filter(|&message| self.wants(rows, message)).collect();
        let limit = self.limit.map_or(if context.json { usize::MAX } else { SCREENFUL }, |limit| {
            limit.get() as usize
        });
        let mut pack = None;
        let listing = |&message: &usize| Listing::new(&trial, &loaded, message, &mut pack);
        let shown = found.iter().take(limit).map(listing).collect::<Result<Vec<_>>>()?;
        context.print(&json!({ "total": found.len(), "messages": shown }), || {
            document(&shown, found.len(), context)
        })?;
        Ok(Exit::Done)
    }

    fn wants(&self, rows: &Rows, message: usize) -> bool {
        let group = rows.group(message);
        let mut verdicts = rows.products.iter().map(|column| column.verdicts[message].last);
        let is_wanted = if self.missed || self.false_alarms {
            let label = if self.missed { Label::Attack } else { Label::Legit };
            group.truth.label() == Some(label)
                && verdicts.any(|verdict| verdict.is_error(label) == Some(true))
        } else if self.unresolved {
            verdicts.any(|verdict| matches!(verdict, Verdict::Unresolved(_)))
        } else {
            !self.conflicts || group.truth == Truth::Conflict
        };
        let is_named = |wanted: &String| {
            group.category.as_ref().is_some_and(|name| name.eq_ignore_ascii_case(wanted))
        };
        is_wanted && self.category.as_ref().is_none_or(is_named)
    }
}

fn document(shown: &[Listing], total: usize, context: &Context) -> Document {
    let Some(first) = shown.first() else {
        return Document::saying(format!("{}.", messages(total as u64)));
    };
    let row = |listing: &Listing| {
        let subject = listing.subject.as_ref().or(listing.record.message_id.as_ref());
        let verdicts: Vec<_> =
            listing.products.iter().map(|(name, standing)| format!("{name}: {standing}")).collect();
        let subject =
            subject.map_or(String::new(), |subject| subject.chars().take(SUBJECT_LENGTH).collect());
        vec![listing.id.clone(), listing.truth(), subject, verdicts.join(", ")]
    };
    let mut document = Document::default();
    document.table(&["Id", "Label", "Subject", "Verdicts"], 4, shown.iter().map(row));
    let more = match shown.len() < total {
        true => format!(
            "The first {} of {}; --limit shows more.",
            count(shown.len() as u64),
            messages(total as u64)
        ),
        false => format!("{}.", messages(total as u64)),
    };
    document.paragraph(format!(
        "{more} To see what the filters said of one: {}",
        context.command(&format!("show {}", first.id))
    ));
    document
}
