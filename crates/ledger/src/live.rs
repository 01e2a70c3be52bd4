//! Live mail: when the tenant delivered it, and which times the logs have been read for. Times are
//! in milliseconds since the Unix epoch.

use std::ops::Range;

use mailtrial_model::{Cover, Spans};
use rusqlite::params;

use crate::{Number, Result, Trial, Writer};

/// What a tenant's log says of a message, which may be all that the trial has of it.
#[derive(Clone, Debug)]
pub struct Delivery {
    pub time: i64,
    pub sender: Option<String>,
    pub subject: Option<String>,
}

impl Trial {
    pub fn delivery(&self, message: Number) -> Result<Option<Delivery>> {
        let query = "SELECT time, sender, subject FROM deliveries WHERE message = ?";
        let read = |row: &rusqlite::Row| {
            Ok(Delivery { time: row.get(0)?, sender: row.get(1)?, subject: row.get(2)? })
        };
        Ok(self.select(query, [message], read)?.pop())
    }

    /// Each message that a tenant delivered, with the time of its first copy. Ascending by number.
    pub fn deliveries(&self) -> Result<Vec<(Number, i64)>> {
        self.select("SELECT message, time FROM deliveries ORDER BY message", [], |row| {
            Ok((row.get(0)?, row.get(1)?))
        })
    }

    /// The addresses that the message was observed for.
    pub fn recipients(&self, message: Number) -> Result<Vec<String>> {
        let query = "SELECT DISTINCT substr(recipient, 1, instr(recipient || ' ', ' ') - 1) FROM observations
                     WHERE message = ? AND recipient NOT NULL";
        self.select(query, [message], |row| row.get(0))
    }

    pub fn has_campaign(&self, message: Number) -> Result<bool> {
        let query = "SELECT 1 FROM labels WHERE message = ? AND campaign NOT NULL";
        Ok(self.ledger.prepare_cached(query)?.exists([message])?)
    }

    pub fn has_observations(&self, product: &str) -> Result<bool> {
        let query = "SELECT 1 FROM observations WHERE actor IS NULL AND product = (SELECT id FROM products WHERE name = ?)";
        Ok(self.ledger.prepare(query)?.exists([product])?)
    }

    /// Whether some stored mail that a tenant delivered has not been given to this product.
    pub fn has_live_mail_for(&self, product: &str) -> Result<bool> {
        let query = "SELECT 1 FROM deliveries JOIN messages ON id = message WHERE size NOT NULL AND id NOT IN
                     (SELECT message FROM observations WHERE product = (SELECT id FROM products WHERE name = ?))";
        Ok(self.ledger.prepare(query)?.exists([product])?)
    }

    /// Of every product.
    pub fn covers(&self) -> Result<Vec<Cover>> {
        self.select("SELECT product, log, start, end FROM covers", [], |row| {
            Ok(Cover { product: row.get(0)?, log: row.get(1)?, span: row.get(2)?..row.get(3)? })
        })
    }

    pub fn spans(&self, product: &str, log: &str) -> Result<Spans> {
        let query = "SELECT start, end FROM covers WHERE product = ? AND log = ?";
        Ok(self
            .select(query, [product, log], |row| Ok(row.get(0)?..row.get(1)?))?
            .into_iter()
            .collect())
    }

    /// The rows that `watch` read and kept out of the rates, by reason.
    pub fn left_out(&self, product: &str) -> Result<Vec<(String, u64)>> {
        let query = "SELECT reason, rows FROM left_out WHERE product = ? ORDER BY rows DESC";
        self.select(query, [product], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    /// The product's own words that gave no verdict, each with its number of rows.
    pub fn unresolved_words(&self, product: &str) -> Result<Vec<(String, u64)>> {
        let query = "SELECT said, count(*) FROM observations
                     WHERE outcome IN ('error', 'missing') AND said NOT NULL AND actor IS NULL
                     AND NOT (final AND outcome = 'error') -- a removal that failed
                     AND product = (SELECT id FROM products WHERE name = ?) GROUP BY said ORDER BY 2 DESC";
        self.select(query, [product], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    /// Passes on the recipient of each observation that names one, with its message's outside id.
    pub fn each_copy(&self, mut take: impl FnMut(&str, &str)) -> Result<()> {
        let query =
            "SELECT recipient, message_id FROM observations JOIN messages ON messages.id = message
                     WHERE recipient NOT NULL AND message_id NOT NULL";
        let read = |row: &rusqlite::Row| {
            take(row.get_ref(0)?.as_str()?, row.get_ref(1)?.as_str()?);
            Ok(())
        };
        self.select(query, [], read).map(drop)
    }
}

impl Writer<'_> {
    /// The earliest time stands.
    pub fn deliver(
        &mut self,
        message: Number,
        time: i64,
        sender: &str,
        subject: &str,
    ) -> Result<()> {
        let mut insert = self.trial.ledger.prepare_cached(
            "INSERT INTO deliveries VALUES (?, ?, nullif(?, ''), nullif(?, ''))
             ON CONFLICT DO UPDATE SET time = excluded.time WHERE excluded.time < time",
        )?;
        insert.execute(params![message, time, sender, subject])?;
        Ok(())
    }

    pub fn cover(&mut self, product: &str, log: &str, span: Range<i64>) -> Result<()> {
        let mut spans = self.trial.spans(product, log)?;
        spans.add(span);
        self.trial
            .ledger
            .execute("DELETE FROM covers WHERE product = ? AND log = ?", [product, log])?;
        for span in spans.iter() {
            self.trial.ledger.execute(
                "INSERT INTO covers VALUES (?, ?, ?, ?)",
                params![product, log, span.start, span.end],
            )?;
        }
        Ok(())
    }

    pub fn leave_out(&mut self, product: &str, reason: &str, rows: u64) -> Result<()> {
        let add = "INSERT INTO left_out VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET rows = rows + excluded.rows";
        self.trial.ledger.execute(add, params![product, reason, rows])?;
        Ok(())
    }
}
