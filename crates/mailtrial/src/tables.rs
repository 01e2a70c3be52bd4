//! What `score` and `import` share: the arguments that say how to read tables, and the account of
//! a join.

use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use jiff::tz::TimeZone;
use mailtrial_model::{
    Actor, Label, Observed, Outcome,
    figures::{count, counted},
};
use mailtrial_tables::{Absent, DateOrder, Findings, NetworkIds, Options, Role, Table};

use crate::render::Document;

#[derive(clap::Args)]
pub struct Tables {
    /// CSV, TSV, xlsx, JSON, Parquet, or a log of mass-check, corpus_test or TREC; compressed or
    /// not. Or a folder of part files. `-` is standard input. PRODUCT=TABLE names the table's product
    #[arg(value_name = "TABLE")]
    tables: Vec<PathBuf>,

    /// A table with the columns id and label
    #[arg(long, value_name = "TABLE")]
    labels: Vec<PathBuf>,

    /// The product of tables that have no product column [default: the file's or folder's name]
    #[arg(long, value_name = "NAME")]
    pub product: Option<String>,

    /// What it means that a message has no row, such as inbox for a list of flagged mail only
    #[arg(long, value_name = "[PRODUCT=]OUTCOME", help_heading = HEADING)]
    absent: Vec<Absent>,

    /// The outcome of every row, in a table that has no outcome column
    #[arg(long, value_name = "OUTCOME", help_heading = HEADING)]
    listed: Option<Outcome>,

    /// The column that plays a role, such as outcome=Status. With no name, the role is left out
    #[arg(long, value_name = "ROLE=NAME", value_parser = column, help_heading = HEADING)]
    column: Vec<(Role, String)>,

    /// What a table's own word means, such as Held=quarantine or 1=attack
    #[arg(long, value_name = "WORD=MEANING", value_parser = word, allow_hyphen_values = true,
          help_heading = HEADING)]
    word: Vec<(String, String)>,

    /// The zone of times that name none: UTC, Europe/Berlin or +01:00
    #[arg(long, value_name = "ZONE", value_parser = zone, allow_hyphen_values = true,
          help_heading = HEADING)]
    zone: Option<TimeZone>,

    /// Whether 01/02/2026 has the day first (dmy) or the month (mdy)
    #[arg(long, value_name = "ORDER", help_heading = HEADING)]
    date_order: Option<DateOrder>,

    /// A domain of yours, to tell internal and outbound mail in a message trace
    #[arg(long, value_name = "DOMAIN", value_delimiter = ',', help_heading = HEADING)]
    own_domain: Vec<String>,

    /// The product that delivered the mail. Every product's window opens at its first row
    #[arg(long, value_name = "NAME", help_heading = HEADING)]
    tenant: Option<String>,

    /// The sheet to read, where a workbook has several tables
    #[arg(long, value_name = "NAME", help_heading = HEADING)]
    sheet: Option<String>,
}

const HEADING: &str = "Reading tables";

impl Tables {
    /// With each folder's part files in its place.
    pub fn tables(&self) -> Result<Vec<Table>> {
        self.listed_by(|table| Ok(table.files()?))
    }

    /// The same, where `files` does for another file system what [`Table::files`] does.
    pub fn listed_by(
        &self,
        files: impl Fn(&Table) -> Result<Option<Vec<String>>>,
    ) -> Result<Vec<Table>> {
        let mut tables = Vec::new();
        for table in self.named() {
            match files(&table)? {
                Some(files) => tables.extend(table.part_files(files)?),
                None => tables.push(table),
            }
        }
        Ok(tables)
    }

    /// The files and folders as the user named them. The labels come first.
    pub fn named(&self) -> Vec<Table> {
        let labels = self.labels.iter().map(|path| Table::from_path(path).for_labels());
        let others = self.tables.iter().map(|argument| {
            let mut table = Table::from_argument(argument);
            table.product = table.product.or_else(|| self.product.clone());
            table
        });
        labels.chain(others).collect()
    }

    /// `trial` is the folder of one whose deliveries a list of Submissions may refer to.
    pub fn options(&self, tables: &[Table], trial: Option<PathBuf>) -> Options {
        let options = Options {
            columns: self.column.clone(),
            words: self.word.clone(),
            zone: self.zone.clone(),
            date_order: self.date_order,
            sheet: self.sheet.clone(),
            listed: self.listed,
            absent: self.absent.clone(),
            domains: self.own_domain.clone(),
            tenant: self.tenant.clone(),
            ..Options::default()
        };
        let network_ids = NetworkIds::of(tables.into(), options.clone(), move |take| {
            // If the ledger cannot be read, the import says so, or counts those rows as skipped.
            if let Some(Ok(trial)) = trial.as_deref().map(mailtrial_ledger::Trial::open) {
                let _ = trial.each_copy(|recipient, id| take(recipient, id.as_bytes()));
            }
        });
        Options { network_ids, ..options }
    }
}

fn column(text: &str) -> Result<(Role, String)> {
    let (role, name) =
        text.split_once('=').context("write it as ROLE=NAME, such as id=MessageId")?;
    Ok((role.parse()?, name.into()))
}

fn word(text: &str) -> Result<(String, String)> {
    let (word, meaning) =
        text.rsplit_once('=').context("write it as WORD=MEANING, such as Held=quarantine")?;
    ensure!(
        meaning.parse::<Observed>().is_ok()
            || meaning.parse::<Label>().is_ok()
            || Actor::from_name(meaning).is_ok(),
        "{meaning:?} is no label (attack, legit), outcome (inbox, junk, quarantine, admin-quarantine, \
         blocked, error, bypassed, missing) or actor (product, user, admin, unknown)"
    );
    Ok((word.into(), meaning.into()))
}

fn zone(text: &str) -> Result<TimeZone> {
    let zone = jiff::fmt::temporal::DateTimeParser::new().parse_time_zone(text);
    zone.ok().context("give UTC, a name such as Europe/Berlin, or an offset such as +01:00")
}

/// The counts on both sides. The examples are in the caveats.
pub fn describe(document: &mut Document, findings: &Findings) {
    let Findings { account, labels, products, .. } = findings;
    document.paragraph(format!(
        "Of {}, {} read, {} skipped and {} failed. {} a label. The unit is the message: of its \
         recipients and repeated rows, the worst counts.",
        counted(account.rows, "row", "rows"),
        count(account.read),
        count(account.skipped.values().sum()),
        count(account.failed.count),
        counted(labels.messages, "message has", "messages have"),
    ));
    let header = ["Product", "Rows", "Matched", "Unmatched", "Ambiguous", "Labelled, no row"];
    let rows = products.iter().map(|product| {
        let figures = [
            product.rows,
            product.matched,
            product.unmatched.count,
            product.ambiguous.count + product.contradicted.count,
            product.without_row.count,
        ];
        [product.name.clone()].into_iter().chain(figures.map(count)).collect()
    });
    document.table(&header, 1, rows);
    document.list(products.iter().filter_map(|product| {
        let (first, last) = product.span.timestamps()?;
        Some(format!("The rows of {} run from {first:.0} to {last:.0}.", product.name))
    }));
}
