use std::{
    cmp::Reverse,
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};
use mailtrial_ledger::{Loaded, PackReader, Trial};
use mailtrial_model::{
    Count, Label, Outcome, Rows, Truth, Verdict,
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
  mailtrial list --false-alarms --category bulk
  mailtrial list --changed rspamd rspamd-tuned")]
pub struct List {
    /// Attacks that reached the inbox
    #[arg(long, group = "which")]
    missed: bool,

    /// Good mail that was flagged
    #[arg(long, group = "which")]
    false_alarms: bool,

    /// Both: missed attacks and flagged good mail
    #[arg(long, group = "which")]
    errors: bool,

    /// Mail whose label is most likely wrong: most products disagree with it
    #[arg(long, group = "which")]
    doubtful: bool,

    /// Mail that got no verdict
    #[arg(long, group = "which")]
    unresolved: bool,

    /// Mail that was given both labels
    #[arg(long, group = "which")]
    conflicts: bool,

    /// Mail that one of these two products flagged and the other let through: what B fixed and broke
    #[arg(long, group = "which", num_args = 2, value_names = ["A", "B"], conflicts_with = "product", action = clap::ArgAction::Set)]
    changed: Vec<String>,

    /// Look at this product only [default: any product]
    #[arg(long, value_name = "NAME")]
    product: Option<String>,

    /// Only mail of this category
    #[arg(long)]
    category: Option<String>,

    /// Show at most N [default: 50, or all with --json]
    #[arg(long, value_name = "N")]
    limit: Option<Count>,

    /// Write the listed mail and this product's verdicts to a new folder, to hand to its vendor
    #[arg(long, value_name = "DIR", requires = "product")]
    save: Option<PathBuf>,
}

impl List {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let trial = context.open()?;
        let mut loaded = trial.load(None)?;
        if let Some(name) = &self.product {
            product::find(&trial.plan, name)?;
            loaded.rows.products.retain(|column| column.name == *name);
        }
        for name in &self.changed {
            product::find(&trial.plan, name)?;
        }
        if let [a, b] = &self.changed[..] {
            ensure!(a != b, "--changed needs two different products");
            loaded.rows.products.retain(|column| self.changed.contains(&column.name));
            loaded.rows.products.sort_by_key(|column| column.name == *b);
        }
        let rows = &loaded.rows;
        let mut found: Vec<_> =
            (0..rows.messages.len()).filter(|&message| self.wants(rows, message)).collect();
        if self.doubtful {
            found.sort_by_cached_key(|&message| Reverse(disputes(rows, message).0));
        }
        if let Some(folder) = &self.save {
            return save(folder, &trial, loaded, &found, context);
        }
        let limit = self.limit.map_or(if context.json { usize::MAX } else { SCREENFUL }, |limit| {
            limit.get() as usize
        });
        let mut pack = None;
        let listing = |&message: &usize| Listing::new(&trial, &loaded, message, &mut pack);
        let shown = found.iter().take(limit).map(listing).collect::<Result<Vec<_>>>()?;
        let mut json = json!({ "total": found.len(), "messages": shown });
        let mut opening = Document::default();
        if let [a, b] = &self.changed[..] {
            let [fixed, broke] = [0, 1].map(|product| errors(rows, product, &found));
            (json["fixed"], json["broke"]) = (fixed.into(), broke.into());
            opening.paragraph(format!(
                "Against {a}, {b} fixed {}, broke {}.",
                count(fixed),
                count(broke)
            ));
        }
        context.print(&json, || {
            opening.blocks.extend(document(&shown, found.len(), context).blocks);
            opening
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
        } else if self.errors {
            disputes(rows, message).0 > 0
        } else if self.doubtful {
            let (against, judges) = disputes(rows, message);
            2 * against > judges && matches!(group.truth, Truth::Labelled(_))
        } else if !self.changed.is_empty() {
            let mut flagged = verdicts.map(|verdict| verdict.outcome().map(Outcome::is_flagged));
            flagged.next().flatten().zip(flagged.next().flatten()).is_some_and(|(a, b)| a != b)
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

/// How many products disagree with the message's label, and how many judged it.
fn disputes(rows: &Rows, message: usize) -> (usize, usize) {
    let judged = rows
        .products
        .iter()
        .filter_map(|column| column.verdicts[message].last.is_error(rows.label(message)?));
    (judged.clone().filter(|is_error| *is_error).count(), judged.count())
}

/// A file for each message, and an index. `loaded` has only the one product.
fn save(
    folder: &Path,
    trial: &Trial,
    mut loaded: Loaded,
    found: &[usize],
    context: &Context,
) -> Result<Exit> {
    ensure!(
        !fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some()),
        "{} is not empty, and one vendor's mail must not be mixed with another's",
        folder.display(),
    );
    trial.withhold_lapsed(&mut loaded)?;
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)?;
    let (mut pack, mut index): (Option<PackReader>, _) = (None, Vec::new());
    for &message in found {
        let listing = Listing::new(trial, &loaded, message, &mut pack)?;
        if let (Some(stored), Some(pack)) = (loaded.stored[message], &mut pack) {
            // Old verdict headers are other products' results.
            let mail = pack.read(stored)?;
            fs::write(
                folder.join(format!("{}.eml", listing.id)),
                mailtrial_mail::strip_verdicts(&mail).0,
            )?;
        }
        index.push(Listing { source: trial.plan.salt().source_name(&listing.source), ..listing });
    }
    fs::write(folder.join("index.json"), serde_json::to_vec_pretty(&index)?)?;
    context.print(&json!({ "total": found.len(), "folder": folder }), || {
        Document::saying(format!(
            "Wrote {} to {}. They may be live attacks or private mail: check before you hand them over.",
            messages(found.len() as u64),
            folder.display(),
        ))
    })?;
    Ok(Exit::Done)
}

/// How many of these messages one product got wrong.
fn errors(rows: &Rows, product: usize, messages: &[usize]) -> u64 {
    let is_error = |message: usize| {
        rows.products[product].verdicts[message].last.is_error(rows.label(message)?)
    };
    messages.iter().filter(|message| is_error(**message) == Some(true)).count() as u64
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
