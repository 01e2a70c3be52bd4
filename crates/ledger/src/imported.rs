//! What importing needs of the ledger: the outside names of messages, and messages without mail.

use mailtrial_model::{Actor, Moment, Observed, Purpose};
use rusqlite::OptionalExtension;

use crate::{Key, NewObservation, Number, Result, Trial, Writer, labels::text};

/// The key of a message that is known only by an id, normalised.
pub fn key_of_id(id: &str) -> Key {
    let hash = blake3::Hasher::new().update(b"id\0").update(id.as_bytes()).finalize();
    *hash.as_bytes().first_chunk().expect("a hash is longer than a key")
}

impl Trial {
    /// Passes on the Message-ID, or the id from a table, of each message that has one, and any new
    /// Message-ID under which it was sent.
    pub fn each_outside_id(&self, take: impl FnMut(Number, &str)) -> Result<()> {
        self.each_name("SELECT id, message_id FROM messages UNION ALL SELECT message, copies.message_id FROM copies
             JOIN messages ON id = message WHERE copies.message_id IS NOT messages.message_id", take)
    }

    /// Passes on each place at which a message was found.
    pub fn each_place(&self, take: impl FnMut(Number, &str)) -> Result<()> {
        self.each_name("SELECT message, place FROM labels", take)
    }

    fn each_name(&self, query: &str, mut take: impl FnMut(Number, &str)) -> Result<()> {
        let mut query = self.ledger.prepare(query)?;
        let mut rows = query.query([])?;
        while let Some(row) = rows.next()? {
            if let Some(name) = text(row, 1)? {
                take(row.get(0)?, name);
            }
        }
        Ok(())
    }

    /// The files with rows that could not be read and concern this product, each with their number.
    pub fn failed_rows(&self, product: &str) -> Result<Vec<(String, u64)>> {
        let query = "SELECT file, rows FROM failed_rows WHERE product IN (?, '') AND rows > 0";
        self.select(query, [product], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    /// Passes on each of the product's observations, without its evidence.
    pub fn each_observation(
        &self,
        product: &str,
        mut take: impl FnMut(&NewObservation),
    ) -> Result<()> {
        let mut query = self.ledger.prepare(
            "SELECT message, outcome, said, score, recipient, actor, time, final FROM observations
             WHERE purpose IS NULL AND product = (SELECT id FROM products WHERE name = ?)",
        )?;
        let mut rows = query.query([product])?;
        while let Some(row) = rows.next()? {
            take(&NewObservation {
                message: row.get(0)?,
                observed: Observed::from_name(row.get_ref(1)?.as_str()?)?,
                said: text(row, 2)?,
                score: row.get(3)?,
                recipient: text(row, 4)?,
                actor: text(row, 5)?.map_or(Ok(Actor::Product), Actor::from_name)?,
                moment: moment(row, 6)?,
                evidence: None,
                purpose: Purpose::Trial,
            });
        }
        Ok(())
    }
}

/// From two columns, starting at `first`: time and final.
pub(crate) fn moment(row: &rusqlite::Row, first: usize) -> Result<Moment> {
    Ok(match row.get(first + 1)? {
        true => row.get::<_, Option<i64>>(first)?.map_or(Moment::Final, Moment::After),
        false => row.get::<_, Option<i64>>(first)?.map_or(Moment::Delivery, Moment::At),
    })
}

impl Writer<'_> {
    /// In place of the figure for an earlier file of this name. Labels have no `product`.
    pub fn record_failed_rows(&mut self, product: &str, file: &str, rows: u64) -> Result<()> {
        let change = match rows {
            0 => "DELETE FROM failed_rows WHERE product = ? AND file = ? AND rows > ?",
            _ => "REPLACE INTO failed_rows VALUES (?, ?, ?)",
        };
        self.trial.ledger.execute(change, rusqlite::params![product, file, rows])?;
        Ok(())
    }

    /// The message that was imported under one of these ids, if no mail has claimed it yet. Mail
    /// that is added after its verdicts must be that message, or it would count twice.
    pub fn awaiting_mail<'a>(&self, ids: impl Iterator<Item = &'a str>) -> Result<Option<Number>> {
        let mut query =
            self.trial.ledger.prepare_cached("SELECT id FROM messages WHERE key = ?")?;
        for id in ids {
            if let Some(number) = query.query_row([key_of_id(id)], |row| row.get(0)).optional()? {
                return Ok(Some(number));
            }
        }
        Ok(None)
    }
}
