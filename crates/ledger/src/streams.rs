//! How far each source of live evidence has been read, and what it could not show. Times are in
//! milliseconds since the Unix epoch.

use jiff::Timestamp;
use rusqlite::params;
use serde::Serialize;

use crate::{Result, Trial, Writer};

/// One of a product's sources, such as a mailbox or a log.
#[derive(Clone, Debug, Default)]
pub struct Stream {
    pub cursor: Option<String>,
    /// Everything up to this time has been read. A product's windows close only when all its streams
    /// that have such a time are past them.
    pub covered: Option<i64>,
}

/// A time for which a product's evidence is incomplete.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Gap {
    pub product: String,
    pub start: Timestamp,
    pub end: Timestamp,
    /// What was lost, as a clause: "the log had expired".
    pub reason: String,
}

impl Trial {
    /// The default for a stream that has never been saved.
    pub fn stream(&self, product: &str, name: &str) -> Result<Stream> {
        let query = "SELECT cursor, covered FROM streams WHERE product = ? AND name = ?";
        let read = |row: &rusqlite::Row| Ok(Stream { cursor: row.get(0)?, covered: row.get(1)? });
        Ok(self.select(query, [product, name], read)?.pop().unwrap_or_default())
    }

    /// The time up to which a watched product's evidence is complete.
    pub fn covered(&self, product: &str) -> Result<Option<i64>> {
        let query = "SELECT min(covered) FROM streams WHERE product = ?";
        Ok(self.ledger.query_row(query, [product], |row| row.get(0))?)
    }

    /// Oldest first.
    pub fn gaps(&self, product: &str) -> Result<Vec<Gap>> {
        let query = "SELECT start, end, reason FROM gaps WHERE product = ? ORDER BY start";
        let mut gaps = self.select(query, [product], |row| {
            let time = |column| {
                Ok::<_, rusqlite::Error>(crate::history::time(row, column)?.unwrap_or_default())
            };
            Ok(Gap { product: product.into(), start: time(0)?, end: time(1)?, reason: row.get(2)? })
        })?;
        // Another export can fill these, so they are not stored.
        if !self.plan.products.get(product).is_some_and(|product| product.is_monitored()) {
            for (span, reason) in mailtrial_model::Cover::missing(&self.covers()?, product) {
                let [start, end] = [span.start, span.end]
                    .map(|time| Timestamp::from_millisecond(time).unwrap_or_default());
                gaps.push(Gap { product: product.into(), start, end, reason: reason.into() });
            }
        }
        gaps.sort_by_key(|gap| gap.start);
        Ok(gaps)
    }
}

impl Writer<'_> {
    /// Saved by the same commit as the data that was read.
    pub fn save_stream(&mut self, product: &str, name: &str, stream: &Stream) -> Result<()> {
        let mut save = self
            .trial
            .ledger
            .prepare_cached("INSERT OR REPLACE INTO streams VALUES (?, ?, ?, ?)")?;
        save.execute(params![product, name, stream.cursor, stream.covered])?;
        Ok(())
    }

    /// `watch` and every report name it. The same gap is kept once.
    pub fn record_gap(&mut self, product: &str, start: i64, end: i64, reason: &str) -> Result<()> {
        let insert = "INSERT OR IGNORE INTO gaps VALUES (?, ?, ?, ?)";
        self.trial.ledger.execute(insert, params![product, start, end, reason])?;
        Ok(())
    }
}

impl std::fmt::Display for Gap {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "from {:.0} to {:.0}, {}", self.start, self.end, self.reason)
    }
}
