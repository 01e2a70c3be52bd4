//! Looks up what the ledger holds about single messages and runs.

use std::collections::HashMap;

use jiff::Timestamp;
use rusqlite::{Params, Row};
use serde::Serialize;

use crate::{Number, Result, Stored, Trial};

#[derive(Debug, Serialize)]
pub struct MessageRecord {
    pub message_id: Option<String>,
    pub date: Option<Timestamp>,
    pub rebuilt: bool,
    #[serde(skip)]
    pub stored: Option<Stored>,
}

#[derive(Debug, Serialize)]
pub struct LabelRecord {
    pub label: Option<String>,
    pub category: Option<String>,
    pub technique: Option<String>,
    /// `None` for a review.
    pub source: Option<String>,
    pub place: Option<String>,
    pub author: Option<String>,
    pub reason: Option<String>,
    pub time: Option<Timestamp>,
    /// When the reviewer took it back.
    pub undone: Option<Timestamp>,
}

#[derive(Debug, Serialize)]
pub struct ObservationRecord {
    #[serde(skip)]
    pub message: Number,
    pub product: String,
    pub outcome: String,
    pub said: Option<String>,
    pub score: Option<f64>,
    pub recipient: Option<String>,
    pub actor: String,
    pub purpose: String,
    pub time: Option<Timestamp>,
    pub seen: Option<Timestamp>,
    pub seconds: Option<f64>,
    pub rules: Vec<String>,
    pub changes: Vec<String>,
    pub problem: Option<String>,
    pub raw: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct RunRecord {
    pub product: String,
    pub kind: String,
    pub settings: String,
    pub started: Option<Timestamp>,
}

impl Trial {
    pub fn message(&self, number: Number) -> Result<MessageRecord> {
        let mut query = self.ledger.prepare_cached(
            "SELECT message_id, date, rebuilt, pack_offset, pack_length, size FROM messages WHERE id = ?",
        )?;
        let record = query.query_row([number], |row| {
            Ok(MessageRecord {
                message_id: row.get(0)?,
                date: time(row, 1)?,
                rebuilt: row.get(2)?,
                stored: Stored::in_row(row, 3)?,
            })
        });
        Ok(record?)
    }

    /// For each row, when the message was first delivered, or else its date.
    pub fn times(&self, loaded: &crate::Loaded) -> Result<Vec<Option<i64>>> {
        let mut times = vec![None; loaded.numbers.len()];
        let dated = "SELECT id, date FROM messages WHERE date NOT NULL";
        // A replay's times are those of the test, not of the mail.
        let delivered = "SELECT message, min(time) FROM observations
                         WHERE time NOT NULL AND run IN (SELECT id FROM runs WHERE kind != 'replay')
                         GROUP BY message";
        for query in [dated, delivered] {
            for (number, time) in self.select(query, [], |row| Ok((row.get(0)?, row.get(1)?)))? {
                if let Ok(row) = loaded.numbers.binary_search(&number) {
                    times[row] = Some(time);
                }
            }
        }
        Ok(times)
    }

    pub fn message_count(&self) -> Result<u64> {
        Ok(self.ledger.query_row("SELECT count(*) FROM messages", [], |row| row.get(0))?)
    }

    /// The messages with this normalised Message-ID.
    pub fn numbers_of(&self, message_id: &str) -> Result<Vec<Number>> {
        self.select("SELECT id FROM messages WHERE message_id = ?", [message_id], |row| row.get(0))
    }

    /// Oldest first.
    pub fn labels_of(&self, message: Number) -> Result<Vec<LabelRecord>> {
        let query =
            "SELECT label, category, technique, sources.name, place, author, reason, time, undone
                     FROM labels LEFT JOIN sources ON sources.id = source
                     WHERE message = ? ORDER BY labels.id";
        self.select(query, [message], |row| {
            Ok(LabelRecord {
                label: row.get(0)?,
                category: row.get(1)?,
                technique: row.get(2)?,
                source: row.get(3)?,
                place: row.get(4)?,
                author: row.get(5)?,
                reason: row.get(6)?,
                time: time(row, 7)?,
                undone: time(row, 8)?,
            })
        })
    }

    /// Oldest first. This reads through all observations, so ask once for all that you need.
    pub fn observations_of(&self, messages: &[Number]) -> Result<Vec<ObservationRecord>> {
        let query = "SELECT message, name, outcome, said, score, recipient, coalesce(actor, 'product'),
                            coalesce(purpose, 'trial'), time, seen, micros / 1e6, rules, changes, problem, raw
                     FROM observations CROSS JOIN products ON products.id = product
                     LEFT JOIN evidence ON observation = observations.id
                     WHERE message IN (SELECT value FROM json_each(?)) ORDER BY observations.id";
        let lines =
            |text: Option<String>| text.unwrap_or_default().lines().map(String::from).collect();
        self.select(query, [format!("{messages:?}")], |row| {
            Ok(ObservationRecord {
                message: row.get(0)?,
                product: row.get(1)?,
                outcome: row.get(2)?,
                said: row.get(3)?,
                score: row.get(4)?,
                recipient: row.get(5)?,
                actor: row.get(6)?,
                purpose: row.get(7)?,
                time: time(row, 8)?,
                seen: time(row, 9)?,
                seconds: row.get(10)?,
                rules: lines(row.get(11)?),
                changes: lines(row.get(12)?),
                problem: row.get(13)?,
                raw: row
                    .get_ref(14)?
                    .as_blob_or_null()?
                    .map(|raw| String::from_utf8_lossy(raw).into()),
            })
        })
    }

    /// The rules that fired on these messages at this product, a line each.
    pub fn rules_fired(
        &self,
        product: &str,
        messages: &[Number],
    ) -> Result<HashMap<Number, String>> {
        let query =
            "SELECT message, rules FROM observations CROSS JOIN evidence ON observation = id
                     WHERE product = (SELECT id FROM products WHERE name = ?) AND purpose IS NULL
                     AND message IN (SELECT value FROM json_each(?)) AND rules IS NOT NULL";
        let read = |row: &Row| Ok((row.get(0)?, row.get(1)?));
        Ok(self.select(query, [product, &format!("{messages:?}")], read)?.into_iter().collect())
    }

    /// Oldest first.
    pub fn runs(&self) -> Result<Vec<RunRecord>> {
        let query = "SELECT name, kind, settings, started
                     FROM runs JOIN products ON products.id = product ORDER BY runs.id";
        self.select(query, [], |row| {
            Ok(RunRecord {
                product: row.get(0)?,
                kind: row.get(1)?,
                settings: row.get(2)?,
                started: time(row, 3)?,
            })
        })
    }

    /// Whether a replay with other settings than these got any verdict from the product.
    pub fn has_verdicts_under_other_settings(&self, product: &str, settings: &str) -> Result<bool> {
        let mut query = self.ledger.prepare(
            "SELECT 1 FROM runs JOIN products ON products.id = runs.product
             WHERE name = ? AND kind = 'replay' AND settings != ?
             AND EXISTS (SELECT 1 FROM observations WHERE run = runs.id AND purpose IS NULL AND outcome != 'error')",
        )?;
        Ok(query.exists([product, settings])?)
    }

    pub(crate) fn select<T>(
        &self,
        query: &str,
        parameters: impl Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let mut query = self.ledger.prepare_cached(query)?;
        Ok(query.query_map(parameters, read)?.collect::<Result<_, _>>()?)
    }
}

pub(crate) fn time(row: &Row, column: usize) -> rusqlite::Result<Option<Timestamp>> {
    Ok(row
        .get::<_, Option<i64>>(column)?
        .and_then(|millis| Timestamp::from_millisecond(millis).ok()))
}
