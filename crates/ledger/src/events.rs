//! The log of what was done to a trial, with the fingerprints of its plan and corpus at each step.

use jiff::Timestamp;
use mailtrial_model::{Act, Event, History, Log, Plan, corpus_fingerprint, plan::Change};
use rusqlite::params;

use crate::{Error, Loaded, Result, Trial, Writer, history::time, labels::text};

impl Trial {
    /// Oldest first.
    pub fn events(&self) -> Result<Vec<Event>> {
        let mut query = self.ledger.prepare_cached(
            "SELECT time, act, plan, plan_fingerprint, corpus_fingerprint FROM events ORDER BY id",
        )?;
        let events = query.query_and_then([], |row| {
            Ok(Event {
                time: time(row, 0)?.unwrap_or(Timestamp::UNIX_EPOCH),
                act: serde_json::from_str(row.get_ref(1)?.as_str()?)?,
                plan: text(row, 2)?.map(serde_json::from_str).transpose()?,
                plan_fingerprint: row.get(3)?,
                corpus_fingerprint: row.get(4)?,
            })
        })?;
        events.collect()
    }

    /// How `trial.toml` departs from the plan as it was locked or last amended.
    pub fn departures(&self) -> Result<Vec<Change>> {
        Ok(Log(&self.events()?).departures(&self.plan.public()))
    }

    pub(crate) fn unless_departed(self) -> Result<Trial> {
        match self.departures()? {
            changes if changes.is_empty() => Ok(self),
            changes => Err(Error::Unamended(changes)),
        }
    }

    /// What a report needs besides the rows.
    pub fn history(&self, loaded: &Loaded, as_of: Option<i64>) -> Result<History> {
        let events = self.events()?;
        let is_amended = events.iter().any(|event| matches!(event.act, Act::Amend { .. }));
        let original = match Log(&events).original() {
            Some(plan) if is_amended => self.columns(&plan, loaded, as_of)?,
            _ => Vec::new(),
        };
        Ok(History {
            events,
            backgrounds: loaded.backgrounds.clone(),
            original,
            caveats: Vec::new(),
        })
    }

    pub fn corpus_fingerprint(&self, loaded: &Loaded) -> String {
        let salt = self.plan.salt();
        let hidden: Vec<_> = loaded.keys.iter().map(|key| salt.hide(key)).collect();
        corpus_fingerprint(&loaded.rows, &hidden)
    }

    /// Whether any product has given a verdict, or may have on mail that is now forgotten.
    pub fn has_verdicts(&self) -> Result<bool> {
        let events = self.events()?;
        let mut after_a_run =
            events.iter().skip_while(|event| !matches!(event.act, Act::Run { .. }));
        let mut verdicts = self
            .ledger
            .prepare("SELECT 1 FROM observations WHERE purpose IS NULL AND outcome != 'error'")?;
        Ok(verdicts.exists([])? || after_a_run.any(|event| matches!(event.act, Act::Forget { .. })))
    }

    fn logged_plan(&self) -> Result<Option<Plan>> {
        let query = "SELECT plan FROM events WHERE plan IS NOT NULL ORDER BY id DESC LIMIT 1";
        let plans = self.select(query, [], |row| row.get::<_, String>(0))?;
        Ok(plans.first().map(|plan| serde_json::from_str(plan)).transpose()?)
    }
}

impl Writer<'_> {
    /// Logs acts that were done together.
    pub fn log(&mut self, acts: impl IntoIterator<Item = Act>) -> Result<()> {
        let trial = self.trial;
        let mut corpus = None;
        for act in acts {
            let is_about_mail = !matches!(act, Act::PlanChanged | Act::Rescan { .. });
            if is_about_mail && corpus.is_none() {
                corpus = Some(trial.corpus_fingerprint(&trial.load_labels()?));
            }
            let plan = trial.plan.public();
            let is_new = trial.logged_plan()?.as_ref() != Some(&plan);
            if act == Act::PlanChanged && !is_new {
                continue;
            }
            trial.ledger.execute(
                "INSERT INTO events (time, act, plan, plan_fingerprint, corpus_fingerprint) VALUES (?, ?, ?, ?, ?)",
                params![
                    self.now,
                    serde_json::to_string(&act)?,
                    is_new.then(|| serde_json::to_string(&plan)).transpose()?,
                    plan.fingerprint(),
                    corpus.as_ref().filter(|_| is_about_mail),
                ],
            )?;
        }
        Ok(())
    }
}
