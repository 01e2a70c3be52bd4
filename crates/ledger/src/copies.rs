//! Mail that is handed to a product's mail server, and where it is in the mailbox. Times are in
//! milliseconds since the Unix epoch.

use mailtrial_model::Observed;
use rusqlite::params;
use rustc_hash::FxHashMap;

use crate::{Number, Result, Run, Trial, Writer};

/// A message as it is handed to one product.
#[derive(Clone, Debug, Default)]
pub struct SentCopy {
    pub message: Number,
    pub token: String,
    /// As it is sent, normalised.
    pub message_id: String,
    pub sent: Option<i64>,
    /// The run whose copy is followed, where a kill made a second run send it again.
    pub attempt: Option<i64>,
    pub arrived: Option<i64>,
    /// As last observed.
    pub folder: Option<String>,
}

/// One appearance of a copy in the mailbox.
#[derive(Clone, Debug)]
pub struct Place {
    pub folder: String,
    /// `missing` for a folder that is not known.
    pub observed: Observed,
    pub arrived: Option<i64>,
    pub filed: Option<i64>,
    /// What its headers say of a list or a quarantine, and what that means.
    pub mark: Option<(String, Observed)>,
}

/// How a product's copies stand.
#[derive(Clone, Copy, Debug)]
pub struct Underway {
    /// Accepted, and not yet seen.
    pub unseen: u64,
    /// Their windows opened after the time that was asked about.
    pub open: u64,
    pub first_sent: Option<i64>,
}

impl Trial {
    pub fn copies(&self, product: &str) -> Result<FxHashMap<Number, SentCopy>> {
        let copies = self.copies_where("product = ?", [product])?;
        Ok(copies.into_iter().map(|copy| (copy.message, copy)).collect())
    }

    pub fn copy_with_token(&self, product: &str, token: &str) -> Result<Option<SentCopy>> {
        Ok(self.copies_where("+product = ? AND token = ?", [product, token])?.pop())
    }

    pub fn copy_with_id(&self, product: &str, message_id: &str) -> Result<Option<SentCopy>> {
        Ok(self.copies_where("+product = ? AND message_id = ?", [product, message_id])?.pop())
    }

    /// Whether this recipient has had other mail with the copy's Message-ID, or is to have it from
    /// this product.
    pub fn is_id_taken(&self, product: &str, recipient: &str, copy: &SentCopy) -> Result<bool> {
        let mut query = self.ledger.prepare_cached(
            "SELECT 1 FROM copies WHERE message_id = ?3 AND recipient = ?2 COLLATE NOCASE
             AND iif(product = ?1, message != ?4, coalesce(sent, arrived) NOT NULL)",
        )?;
        Ok(query.exists(params![product, recipient, copy.message_id, copy.message])?)
    }

    /// The copies whose places have changed since they were last observed.
    pub fn moved_copies(&self, product: &str) -> Result<Vec<SentCopy>> {
        self.copies_where("product = ? AND has_moved", [product])
    }

    /// Oldest first.
    pub fn places(&self, product: &str, message: Number) -> Result<Vec<Place>> {
        let query = "SELECT folder, outcome, arrived, filed, mark, marked_as FROM places
                     WHERE product = ? AND message = ? ORDER BY rowid";
        self.select(query, params![product, message], |row| {
            let observed = |name: String| Observed::from_name(&name).unwrap_or(Observed::ERROR);
            Ok(Place {
                folder: row.get(0)?,
                observed: observed(row.get(1)?),
                arrived: row.get(2)?,
                filed: row.get(3)?,
                mark: row
                    .get::<_, Option<String>>(4)?
                    .zip(row.get::<_, Option<String>>(5)?.map(observed)),
            })
        })
    }

    pub fn underway(&self, product: &str, opened_after: i64) -> Result<Underway> {
        let mut query = self.ledger.prepare_cached(
            "SELECT count(*) FILTER (WHERE sent NOT NULL AND arrived IS NULL),
                    count(*) FILTER (WHERE coalesce(arrived, sent) > ?), min(sent)
             FROM copies WHERE product = ?",
        )?;
        Ok(query.query_row(params![opened_after, product], |row| {
            Ok(Underway { unseen: row.get(0)?, open: row.get(1)?, first_sent: row.get(2)? })
        })?)
    }

    /// What is seen in a mailbox belongs to the product's latest replay.
    pub fn last_replay(&self, product: &str) -> Result<Option<Run>> {
        let query = "SELECT runs.id, product FROM runs JOIN products ON products.id = product
                     WHERE name = ? AND kind = 'replay' ORDER BY runs.id DESC LIMIT 1";
        Ok(self
            .select(query, [product], |row| Ok(Run { id: row.get(0)?, product: row.get(1)? }))?
            .pop())
    }

    fn copies_where(
        &self,
        condition: &str,
        parameters: impl rusqlite::Params,
    ) -> Result<Vec<SentCopy>> {
        let query = format!(
            "SELECT message, token, message_id, sent, attempt, arrived, folder FROM copies WHERE {condition}"
        );
        self.select(&query, parameters, |row| {
            Ok(SentCopy {
                message: row.get(0)?,
                token: row.get(1)?,
                message_id: row.get(2)?,
                sent: row.get(3)?,
                attempt: row.get(4)?,
                arrived: row.get(5)?,
                folder: row.get(6)?,
            })
        })
    }
}

impl Writer<'_> {
    pub fn plan_copy(&mut self, product: &str, recipient: &str, copy: &SentCopy) -> Result<()> {
        let insert = "INSERT INTO copies (product, message, recipient, token, message_id) VALUES (?, ?, ?, ?, ?)
                      ON CONFLICT DO UPDATE SET message_id = excluded.message_id";
        self.execute(insert, params![product, copy.message, recipient, copy.token, copy.message_id])
    }

    pub fn copy_was_sent(&mut self, product: &str, message: Number, time: i64) -> Result<()> {
        self.execute(
            "UPDATE copies SET sent = ? WHERE product = ? AND message = ?",
            params![time, product, message],
        )
    }

    /// Saves the copy's arrival and folder, as they have now been observed.
    pub fn copy_was_observed(&mut self, product: &str, copy: &SentCopy) -> Result<()> {
        let update = "UPDATE copies SET arrived = ?, folder = ?, has_moved = NULL WHERE product = ? AND message = ?";
        self.execute(update, params![copy.arrived, copy.folder, product, copy.message])
    }

    pub fn add_place(
        &mut self,
        product: &str,
        id: &str,
        copy: &SentCopy,
        place: &Place,
    ) -> Result<()> {
        let (mark, marked_as) =
            place.mark.as_ref().map(|(mark, observed)| (mark, observed.name())).unzip();
        self.execute(
            "REPLACE INTO places VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![
                product,
                id,
                copy.message,
                place.folder,
                place.observed.name(),
                place.arrived,
                place.filed,
                mark,
                marked_as
            ],
        )?;
        let update =
            "UPDATE copies SET has_moved = 1, attempt = ? WHERE product = ? AND message = ?";
        self.execute(update, params![copy.attempt, product, copy.message])
    }

    /// The place with this id, or with `None` all of the product's.
    pub fn remove_places(&mut self, product: &str, id: Option<&str>) -> Result<()> {
        let which =
            if id.is_some() { "product = ?1 AND id = ?2" } else { "product = ?1 AND ?2 IS NULL" };
        self.execute(
            &format!("UPDATE copies SET has_moved = 1 WHERE product = ?1 AND message IN (SELECT message FROM places WHERE {which})"),
            params![product, id],
        )?;
        self.execute(&format!("DELETE FROM places WHERE {which}"), params![product, id])
    }

    fn execute(&self, statement: &str, parameters: impl rusqlite::Params) -> Result<()> {
        self.trial.ledger.prepare_cached(statement)?.execute(parameters)?;
        Ok(())
    }
}
