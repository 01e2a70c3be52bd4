//! Every change to the ledger.

use jiff::Timestamp;
use mailtrial_model::{Act, Actor, Label, Moment, Observed, Purpose, Selection, Source};
use rusqlite::{OptionalExtension, params};

use crate::{Key, Number, Packed, Result, Trial, pack::PackWriter};

/// An open transaction. Dropping it loses what came after the last [`Writer::commit`].
pub struct Writer<'a> {
    pub(crate) trial: &'a Trial,
    pack: PackWriter,
    committed_length: u64,
    committed_changes: u64,
    /// The time of what is written, renewed at each commit.
    pub(crate) now: i64,
    /// Logged at the commit, when the labels that came with them are in.
    started_runs: Vec<Act>,
}

#[derive(Default)]
pub struct NewMessage<'a> {
    pub key: Key,
    /// Normalised.
    pub message_id: Option<&'a str>,
    pub date: Option<i64>,
    pub mail: Option<&'a Packed>,
    /// Made from an Outlook item's properties: not the bytes that were sent.
    pub rebuilt: bool,
    pub sketch: Option<&'a [u8]>,
}

#[derive(Clone, Copy, Default)]
pub struct NewLabel<'a> {
    /// From [`Writer::source`]. `None` makes this a review, which settles the label.
    pub source: Option<i64>,
    pub label: Option<Label>,
    pub category: Option<&'a str>,
    pub technique: Option<&'a str>,
    pub campaign: Option<&'a str>,
    /// Where in the source the message was found.
    pub place: Option<&'a str>,
    pub author: Option<&'a str>,
    pub reason: Option<&'a str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Added {
    New(Number),
    Duplicate(Number),
}

/// One replay or import for one product.
#[derive(Clone, Copy, Debug)]
pub struct Run {
    pub id: i64,
    pub product: i64,
}

pub struct NewObservation<'a> {
    pub message: Number,
    pub observed: Observed,
    pub said: Option<&'a str>,
    pub score: Option<f64>,
    pub recipient: Option<&'a str>,
    pub actor: Actor,
    pub moment: Moment,
    pub purpose: Purpose,
    pub evidence: Option<&'a Evidence>,
}

#[derive(Clone, Debug, Default)]
pub struct Evidence {
    pub micros: Option<u64>,
    pub rules: Vec<String>,
    pub changes: Vec<String>,
    pub problem: Option<String>,
    pub raw: Vec<u8>,
    /// The mark of an allow or block list that decided it.
    pub listed: Option<String>,
}

impl Trial {
    pub fn writer(&self) -> Result<Writer<'_>> {
        assert!(self.lock.is_some(), "the trial was opened to read");
        let length = self.ledger.query_row("SELECT length FROM pack", [], |row| row.get(0))?;
        let pack = PackWriter::open(&self.folder, length)?;
        self.ledger.execute_batch("BEGIN IMMEDIATE")?;
        let now = Timestamp::now().as_millisecond();
        let mut writer = Writer {
            trial: self,
            pack,
            committed_length: length,
            committed_changes: self.ledger.total_changes(),
            now,
            started_runs: Vec::new(),
        };
        writer.log([Act::PlanChanged])?;
        Ok(writer)
    }
}

impl Writer<'_> {
    /// Saves everything so far, and goes on. Mail reaches the disk before the rows that name it.
    pub fn commit(&mut self) -> Result<()> {
        let runs = std::mem::take(&mut self.started_runs);
        self.log(runs)?;
        if self.pack.length != self.committed_length {
            self.pack.sync()?;
            self.trial.ledger.execute("UPDATE pack SET length = ?", [self.pack.length])?;
        }
        let ledger = &self.trial.ledger;
        if ledger.total_changes() != self.committed_changes {
            ledger.execute("UPDATE revision SET number = random()", [])?;
        }
        ledger.execute_batch("COMMIT; BEGIN IMMEDIATE")?;
        self.committed_changes = ledger.total_changes();
        self.committed_length = self.pack.length;
        self.now = Timestamp::now().as_millisecond();
        Ok(())
    }

    /// The id of the source, which is recorded if it is new.
    pub fn source(&mut self, source: &Source) -> Result<i64> {
        let ledger = &self.trial.ledger;
        let (selection, product) = match &source.selection {
            Selection::Sample | Selection::Stream(_) => ("sample", None),
            Selection::MissedBy(product) => ("missed-by", Some(product)),
            Selection::LabelledBy(product) => ("labelled-by", product.as_ref()),
        };
        let known = ledger
            .prepare_cached(
                "SELECT id FROM sources WHERE name = ? AND selection = ? AND product IS ?",
            )?
            .query_row(params![source.name, selection, product], |row| row.get(0));
        if let Some(id) = known.optional()? {
            return Ok(id);
        }
        let mut insert = ledger.prepare_cached(
            "INSERT INTO sources (name, selection, product, added) VALUES (?, ?, ?, ?)",
        )?;
        Ok(insert.insert(params![source.name, selection, product, self.now])?)
    }

    /// Stores the message unless its key is known, and records the label either way.
    pub fn add(&mut self, message: &NewMessage, label: &NewLabel) -> Result<Added> {
        let ledger = &self.trial.ledger;
        let known = ledger
            .prepare_cached("SELECT id FROM messages WHERE key = ?")?
            .query_row([message.key], |row| row.get(0));
        if let Some(number) = known.optional()? {
            self.label(number, label)?;
            return Ok(Added::Duplicate(number));
        }
        let awaited = match message.mail {
            Some(_) => self.awaiting_mail(message.message_id.into_iter().chain(label.place))?,
            None => None,
        };
        let stored = message.mail.map(|packed| self.pack.append(packed)).transpose()?;
        let mut insert = ledger.prepare_cached(
            "REPLACE INTO messages (id, key, message_id, date, size, pack_offset, pack_length, rebuilt, sketch)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        )?;
        let number = insert.insert(params![
            awaited,
            message.key,
            message.message_id,
            message.date,
            stored.map(|stored| stored.size),
            stored.map(|stored| stored.offset),
            stored.map(|stored| stored.length),
            message.rebuilt,
            message.sketch,
        ])?;
        self.append_label(number, label)?;
        Ok(Added::New(number))
    }

    /// Records the label, unless the same source has given it before. Says whether it was new.
    pub fn label(&mut self, message: Number, label: &NewLabel) -> Result<bool> {
        let NewLabel { source, category, technique, campaign, place, .. } = *label;
        let mut same = self.trial.ledger.prepare_cached(
            "SELECT 1 FROM labels WHERE message = ? AND source = ? AND label IS ? AND category IS ?
             AND technique IS ? AND campaign IS ? AND place IS ?",
        )?;
        let name = label.label.map(Label::name);
        let known =
            same.exists(params![message, source, name, category, technique, campaign, place])?;
        if !known {
            self.append_label(message, label)?;
        }
        Ok(!known)
    }

    /// Whether sources have given the message both labels, and no review has settled it.
    pub fn has_both_labels(&self, message: Number) -> Result<bool> {
        let mut query = self.trial.ledger.prepare_cached(
            "SELECT count(DISTINCT label) = 2 AND count(source) = count(*)
             FROM labels WHERE message = ? AND label IS NOT NULL",
        )?;
        Ok(query.query_row([message], |row| row.get(0))?)
    }

    fn append_label(&self, message: Number, label: &NewLabel) -> Result<()> {
        let mut insert = self.trial.ledger.prepare_cached(
            "INSERT INTO labels
             (message, source, label, category, technique, campaign, place, author, reason, time)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        )?;
        insert.execute(params![
            message,
            label.source,
            label.label.map(Label::name),
            label.category,
            label.technique,
            label.campaign,
            label.place,
            label.author,
            label.reason,
            self.now,
        ])?;
        Ok(())
    }

    /// `kind` is `replay` or `import`.
    pub fn start_run(&mut self, product: &str, kind: &str, settings: &str) -> Result<Run> {
        let ledger = &self.trial.ledger;
        self.started_runs.push(Act::Run { product: product.into() });
        ledger.execute("INSERT OR IGNORE INTO products (name) VALUES (?)", [product])?;
        let product =
            ledger
                .query_row("SELECT id FROM products WHERE name = ?", [product], |row| row.get(0))?;
        ledger.execute(
            "INSERT INTO runs (product, kind, settings, seed, started, last_message)
             VALUES (?, ?, ?, ?, ?, (SELECT max(id) FROM messages))",
            params![product, kind, settings, self.trial.plan.seed.cast_signed(), self.now],
        )?;
        Ok(Run { id: ledger.last_insert_rowid(), product })
    }

    pub fn observe(&mut self, run: Run, observation: &NewObservation) -> Result<()> {
        let ledger = &self.trial.ledger;
        let mut insert = ledger.prepare_cached(
            "INSERT INTO observations
             (message, product, outcome, said, score, recipient, actor, time, final, purpose, run, seen, listed)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        )?;
        let id = insert.insert(params![
            observation.message,
            run.product,
            observation.observed.name(),
            observation.said,
            observation.score,
            observation.recipient,
            (observation.actor != Actor::Product).then(|| observation.actor.name()),
            observation.moment.time(),
            matches!(observation.moment, Moment::Final | Moment::After(_)),
            (observation.purpose != Purpose::Trial).then(|| observation.purpose.name()),
            run.id,
            self.now,
            observation.evidence.and_then(|evidence| evidence.listed.as_ref()),
        ])?;
        if let Some(evidence) = observation.evidence {
            let lines = |items: &[String]| (!items.is_empty()).then(|| items.join("\n"));
            let mut insert = ledger.prepare_cached(
                "INSERT INTO evidence (observation, micros, rules, changes, problem, raw)
                 VALUES (?, ?, ?, ?, ?, ?)",
            )?;
            insert.execute(params![
                id,
                evidence.micros,
                lines(&evidence.rules),
                lines(&evidence.changes),
                evidence.problem,
                evidence.raw,
            ])?;
        }
        Ok(())
    }
}

impl Drop for Writer<'_> {
    fn drop(&mut self) {
        // SQLite has already rolled back after some failures, such as a full disk.
        let _ = self.trial.ledger.execute_batch("ROLLBACK");
    }
}
