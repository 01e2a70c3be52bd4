//! Mail for `add` from the mailboxes of a Microsoft 365 or Google Workspace product.

use std::{
    io::{self, Cursor, Read},
    path::{Path, PathBuf},
};

use anyhow::{Context as _, Result, ensure};
use mailtrial_connectors::live::{Archive, Live, open_archive};
use mailtrial_ledger::Trial;
use mailtrial_model::{Label, Selection};
use mailtrial_tables::{Options, Table};

use super::Intake;
use crate::commands::product::find;

const HEADING: &str = "From Microsoft 365 or Google Workspace";

#[derive(clap::Args)]
pub struct Mailboxes {
    /// Take mail from the mailboxes that this product may read: a --sample, or the --ids
    #[arg(long, value_name = "PRODUCT", help_heading = HEADING)]
    from: Option<String>,

    /// A table with a column of the Message-IDs to take
    #[arg(long, value_name = "TABLE", requires = "from", help_heading = HEADING)]
    ids: Option<PathBuf>,
}

/// Stands in for a message that could not be had.
struct Lacking(String);

impl Read for Lacking {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(io::Error::other(self.0.clone()))
    }
}

/// A message's place, and which mailbox has it under which id.
type Wanted = (String, Option<(usize, String)>);

impl Mailboxes {
    /// Gives the intake its mail, if this is where that comes from.
    pub fn supply(&self, intake: &mut Intake, trial: &Trial) -> Result<()> {
        let Some(name) = &self.from else { return Ok(()) };
        let product = find(&trial.plan, name)?;
        let urls = if product.is_monitored() { Live::of(product)?.mailboxes } else { Vec::new() };
        ensure!(
            !urls.is_empty(),
            "{name} has no mailboxes. List those whose owners have agreed, as docs/monitor.md shows"
        );
        let mut archives =
            urls.iter().map(|url| open_archive(url, product)).collect::<Result<Vec<_>, _>>()?;
        let (wanted, what) = match &self.ids {
            Some(table) => (by_id(table, &mut archives)?, "mail by Message-ID"),
            None => {
                ensure!(
                    intake.label != Some(Label::Attack),
                    "a sample of kept mail is good mail. Name attacks with --ids TABLE"
                );
                let size = intake.sample.take().context(
                    "say how much mail to draw with --sample N, or name it with --ids TABLE",
                )?;
                ensure!(
                    intake.before.is_none(),
                    "a sample from mailboxes takes --after, and runs to now"
                );
                // What the product flagged is not there to be drawn.
                intake.selection.get_or_insert(Selection::LabelledBy(Some(name.clone())));
                (
                    sample(size, intake.after.take().unwrap_or(0), trial.plan.seed, &mut archives)?,
                    "a sample",
                )
            }
        };
        intake.source.get_or_insert(format!("{what} from the mailboxes of {name}"));
        let fetch = move |(place, found): Wanted| {
            let mail: Box<dyn Read> = match found.map(|(mailbox, id)| archives[mailbox].fetch(&id))
            {
                Some(Ok(Some(mail))) => Box::new(Cursor::new(mail)),
                Some(Err(failure)) => Box::new(Lacking(failure.problem)),
                None | Some(Ok(None)) => {
                    Box::new(Lacking("no mailbox has it. Quarantine is not in a mailbox".into()))
                }
            };
            (place, mail)
        };
        intake.fetched.set(Some(Box::new(wanted.into_iter().map(fetch))));
        Ok(())
    }
}

/// Every message of every mailbox is as likely as any other.
fn sample(
    size: u64,
    since: i64,
    seed: u64,
    archives: &mut [Box<dyn Archive>],
) -> Result<Vec<Wanted>> {
    let mut all = Vec::new();
    for (mailbox, archive) in archives.iter_mut().enumerate() {
        all.extend(archive.kept(since)?.into_iter().map(|id| (mailbox, id)));
    }
    all.sort_by_cached_key(|(_, id)| xxhash_rust::xxh3::xxh3_64_with_seed(id.as_bytes(), seed));
    let place = |(mailbox, id): (usize, String)| {
        (format!("mailbox {}, message {id}", mailbox + 1), Some((mailbox, id)))
    };
    Ok(all.into_iter().take(size as usize).map(place).collect())
}

fn by_id(table: &Path, archives: &mut [Box<dyn Archive>]) -> Result<Vec<Wanted>> {
    // As a list of flagged mail, a table needs no column but its ids.
    let options = Options { listed: Some(mailtrial_model::Outcome::Junk), ..Options::default() };
    let mut ids = indexmap::IndexSet::new();
    let account = mailtrial_tables::read(&Table::from_path(table), &options, &mut |_, id, _| {
        ids.insert(String::from_utf8_lossy(id).into_owned());
        Ok(())
    })?;
    ensure!(account.failed.count == 0, account.failed.listed());
    let mut wanted = Vec::new();
    for id in ids {
        let mut found = None;
        for (mailbox, archive) in archives.iter_mut().enumerate() {
            if found.is_none() {
                found = archive.find(&id)?.pop().map(|copy| (mailbox, copy));
            }
        }
        wanted.push((format!("<{id}>"), found));
    }
    Ok(wanted)
}
