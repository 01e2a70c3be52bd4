//! The record of a review: the random draw, what was put before the reviewer, and what was undone.

use std::collections::HashMap;

use mailtrial_model::{Part, Selection, Source, stream::is_mostly_unlabelled};
use rusqlite::{OptionalExtension, params};

use crate::{Loaded, Number, Result, Trial, Writer, labels::Arrival};

/// A random order of the messages that the trial held at one time. A later draw takes in more
/// messages with the same seed, so that the earlier labels keep their places.
#[derive(Clone, Copy, Debug)]
pub struct Draw {
    pub seed: u64,
    pub last_message: Number,
    /// Reviews up to this row of the label history came before any draw.
    pub last_label: i64,
}

impl Trial {
    /// The latest.
    pub fn draw(&self) -> Result<Option<Draw>> {
        let query = "SELECT seed, last_message, (SELECT min(last_label) FROM draws)
                     FROM draws ORDER BY id DESC LIMIT 1";
        let draw = self.ledger.query_row(query, [], |row| {
            let seed = row.get::<_, i64>(0)?.cast_unsigned();
            Ok(Draw { seed, last_message: row.get(1)?, last_label: row.get(2)? })
        });
        Ok(draw.optional()?)
    }

    /// The goal and the category of the latest pick.
    pub fn latest_question(&self) -> Result<Option<(String, Option<String>)>> {
        let query = "SELECT goal, category FROM picks ORDER BY id DESC LIMIT 1";
        Ok(self.select(query, [], |row| Ok((row.get(0)?, row.get(1)?)))?.pop())
    }

    /// The messages that have each of these normalised Message-IDs, in one pass.
    pub fn numbers_of_each(&self, ids: &[&str]) -> Result<HashMap<String, Vec<Number>>> {
        let query = "SELECT message_id, id FROM messages WHERE message_id IN (SELECT value FROM json_each(?))";
        let ids = serde_json::Value::from(ids).to_string();
        let mut numbers = HashMap::<_, Vec<_>>::new();
        for (id, number) in self.select(query, [ids], |row| Ok((row.get(0)?, row.get(1)?)))? {
            numbers.entry(id).or_default().push(number);
        }
        Ok(numbers)
    }
}

impl Writer<'_> {
    /// Draws a random order of all the messages that the trial holds now.
    pub fn draw(&mut self) -> Result<()> {
        let seed = self.trial.draw()?.map_or(self.trial.plan.seed, |draw| draw.seed);
        self.trial.ledger.execute(
            "INSERT INTO draws (seed, last_message, last_label, time) VALUES
             (?, (SELECT coalesce(max(id), 0) FROM messages), (SELECT coalesce(max(id), 0) FROM labels), ?)",
            params![seed.cast_signed(), self.now],
        )?;
        Ok(())
    }

    /// Records that the draw came to the message, unless it had before.
    pub fn pick(
        &mut self,
        message: Number,
        goal: &str,
        category: Option<&str>,
        stratum: &str,
    ) -> Result<()> {
        let mut insert = self.trial.ledger.prepare_cached(
            "INSERT OR IGNORE INTO picks (message, draw, goal, category, stratum, time)
             VALUES (?, (SELECT max(id) FROM draws), ?, ?, ?, ?)",
        )?;
        insert.execute(params![message, goal, category, stratum, self.now])?;
        Ok(())
    }

    /// Takes back the latest review of the message. It stays in the history.
    pub fn undo_review(&mut self, message: Number) -> Result<()> {
        self.trial.ledger.execute(
            "UPDATE labels SET undone = ? WHERE id =
             (SELECT max(id) FROM labels WHERE message = ? AND source IS NULL AND undone IS NULL)",
            params![self.now, message],
        )?;
        Ok(())
    }
}

impl Trial {
    /// Takes live mail out of the plain tallies, and says how each message stands to the draw.
    /// `arrivals` is by message number.
    pub(crate) fn set_stream_aside(
        &self,
        loaded: &mut Loaded,
        arrivals: &mut [Arrival],
    ) -> Result<()> {
        let (Loaded { rows, numbers, stored, .. }, draw) = (loaded, self.draw()?);
        let all = 0..numbers.len();
        let open =
            numbers.iter().filter(|number| !arrivals[**number as usize].is_labelled).count() as u64;
        if draw.is_none() && !is_mostly_unlabelled(0, open) {
            return Ok(());
        }
        if draw.is_some()
            && all
                .clone()
                .any(|at| stored[at].is_some() && arrivals[numbers[at] as usize].is_labelled)
        {
            let query = "SELECT message FROM observations WHERE purpose IS NULL
                         AND run IN (SELECT id FROM runs WHERE kind = 'import')";
            for number in self.select(query, [], |row| row.get::<_, usize>(0))? {
                arrivals[number].is_in_stream = true;
            }
        }
        let arrival = |message: usize| arrivals[numbers[message] as usize];
        // A label from a table is taken to be on the stream, where it may be a user's report. Mail
        // that was added with its label is a corpus, until a review finds that it is in the logs too.
        let is_known_case = |message: usize, source: &Source| match source.selection {
            _ if !arrival(message).is_labelled || self.plan.is_fair_sample(source) => false,
            Selection::Sample if stored[message].is_none() || arrival(message).came_unlabelled => {
                true
            }
            Selection::Sample | Selection::MissedBy(_) => {
                draw.is_some() && arrival(message).is_in_stream
            }
            _ => false,
        };
        let known = all
            .filter(|at| is_known_case(*at, &rows.sources[rows.group(*at).source]))
            .count() as u64;
        if draw.is_none() && !is_mostly_unlabelled(known, open) {
            return Ok(());
        }
        rows.set_aside(|message, source| {
            let Arrival { is_labelled, is_unsure, .. } = arrival(message);
            if is_labelled && !(open > known && is_known_case(message, source)) {
                return None;
            }
            Some(match draw.filter(|draw| numbers[message] <= draw.last_message) {
                None => Part::Undrawn,
                Some(draw) if is_labelled => Part::Known(draw.seed),
                Some(draw) if is_unsure => Part::Unsure(draw.seed),
                Some(draw) => Part::Drawn(draw.seed),
            })
        });
        Ok(())
    }
}
