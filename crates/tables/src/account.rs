//! What became of every row of a table.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use jiff::Timestamp;
use mailtrial_model::{Cover, Moment};
use serde::{Serialize, Serializer};

/// `rows` is `read`, plus all that were `skipped`, plus those that `failed`. Blank rows and those
/// above the header are not rows.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Account {
    #[serde(skip)]
    pub table: String,
    /// That of which the table is a part file.
    #[serde(skip)]
    pub folder: Option<String>,
    /// Those that were used.
    #[serde(skip)]
    pub columns: Vec<String>,
    /// The product of all its rows, where neither a column nor the user named one.
    #[serde(skip)]
    pub implied_product: Option<String>,
    pub rows: u64,
    pub read: u64,
    /// By reason.
    pub skipped: BTreeMap<String, u64>,
    pub failed: Found,
    /// Doubts about rows that were read, each with what to do about it.
    pub remarks: BTreeMap<String, Found>,
    /// The tables that stop exactly at a portal's limit on rows.
    pub cut_short: Vec<String>,
    #[serde(skip)]
    pub span: Span,
    /// For a vendor's log: the times that it covers.
    #[serde(skip)]
    pub covers: Vec<Cover>,
    /// What our own queries say of each slice: its times, and its number of rows.
    #[serde(skip)]
    pub slices: Vec<(std::ops::Range<i64>, u64)>,
}

/// The first and last time of some rows, in milliseconds since the Unix epoch.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Span {
    #[serde(serialize_with = "as_timestamp")]
    pub first_time: Option<i64>,
    #[serde(serialize_with = "as_timestamp")]
    pub last_time: Option<i64>,
}

/// How often something was found, and the first few places.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Found {
    pub count: u64,
    pub examples: Vec<Example>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Example {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub table: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub row: Option<u64>,
    /// As the table spells it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
}

impl Account {
    /// Those that it has verdicts of. A table of labels alone, which concerns them all, gives `""`.
    pub fn products(&self) -> BTreeSet<&str> {
        let products: BTreeSet<_> = self.covers.iter().map(|cover| &*cover.product).collect();
        if products.is_empty() { [""].into() } else { products }
    }

    pub fn has_cover(&self, log: &str) -> bool {
        self.covers.iter().any(|cover| cover.log == log)
    }

    pub fn total(accounts: &[Account]) -> Account {
        let mut total = Account::default();
        for account in accounts {
            total.rows += account.rows;
            total.read += account.read;
            total.failed.absorb(&account.failed);
            total.span.absorb(account.span);
            total.cut_short.extend_from_slice(&account.cut_short);
            total.covers.extend_from_slice(&account.covers);
            for (reason, rows) in &account.skipped {
                *total.skipped.entry(reason.clone()).or_default() += rows;
            }
            for (remark, found) in &account.remarks {
                total.remarks.entry(remark.clone()).or_default().absorb(found);
            }
        }
        total
    }
}

impl Span {
    #[inline]
    pub fn include(&mut self, moment: Moment) {
        if let Some(time) = moment.time() {
            self.first_time = self.first_time.min(Some(time)).or(Some(time));
            self.last_time = self.last_time.max(Some(time));
        }
    }

    pub fn absorb(&mut self, other: Span) {
        [other.first_time, other.last_time]
            .into_iter()
            .flatten()
            .for_each(|time| self.include(Moment::At(time)));
    }

    pub fn range(self) -> Option<std::ops::Range<i64>> {
        Some(self.first_time?..self.last_time?)
    }

    pub fn timestamps(self) -> Option<(Timestamp, Timestamp)> {
        timestamp(self.first_time).zip(timestamp(self.last_time))
    }
}

fn timestamp(time: Option<i64>) -> Option<Timestamp> {
    Timestamp::from_millisecond(time?).ok()
}

fn as_timestamp<S: Serializer>(time: &Option<i64>, serializer: S) -> Result<S::Ok, S::Error> {
    timestamp(*time).serialize(serializer)
}

impl Found {
    pub const EXAMPLES: usize = 3;

    pub fn add(&mut self, example: impl FnOnce() -> Example) {
        self.count += 1;
        if self.examples.len() < Found::EXAMPLES {
            self.examples.push(example());
        }
    }

    fn absorb(&mut self, other: &Found) {
        self.count += other.count;
        self.examples.extend_from_slice(&other.examples);
        self.examples.truncate(Found::EXAMPLES);
    }

    /// The examples, for the middle of a sentence.
    pub fn listed(&self) -> String {
        let examples: Vec<String> = self.examples.iter().map(Example::to_string).collect();
        let more = if self.count > examples.len() as u64 { "; and more" } else { "" };
        examples.join("; ") + more
    }
}

impl fmt::Display for Example {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place =
            self.table.as_ref().zip(self.row).map(|(table, row)| format!("row {row} of {table}"));
        match (&self.id, place, &self.problem) {
            (_, Some(place), Some(problem)) => write!(formatter, "{place}: {problem}"),
            (Some(id), Some(place), None) => write!(formatter, "{id} in {place}"),
            (id, place, _) => formatter.write_str(
                id.as_ref().or(place.as_ref()).or(self.table.as_ref()).map_or("", String::as_str),
            ),
        }
    }
}
