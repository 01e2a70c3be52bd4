//! A trial without its mail: all that it takes to recompute the report, under keyed hashes.

mod forms;
mod merge;

pub(crate) use forms::scores;

use serde::{Deserialize, Serialize};

use crate::{
    Column, History, Key, Log, Plan, Report, Rows, Timeline, corpus_fingerprint,
    figures::without_addresses,
};

pub const FORMAT: u32 = 1;

#[derive(Debug, Serialize, Deserialize)]
pub struct Bundle {
    pub format: u32,
    /// In its public form.
    pub plan: Plan,
    pub corpus_fingerprint: String,
    /// Each row's keyed hash.
    ids: Vec<Id>,
    rows: Rows,
    history: History,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "&str", into = "String")]
struct Id(Key);

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct BadBundle(String);

impl Bundle {
    /// `keys` has each row's key.
    pub fn new(plan: &Plan, mut rows: Rows, keys: &[Key], mut history: History) -> Bundle {
        let salt = plan.salt();
        let hidden: Vec<_> = keys.iter().map(|key| salt.hide(key)).collect();
        // A whole lot would let anyone test whether a message of theirs is in the trial. Thresholds
        // need only its last bit, and a review only the order of its draw.
        rows.turns = crate::stream::turns(&rows);
        rows.messages.iter_mut().for_each(|row| row.lot %= 2);
        for source in &mut rows.sources {
            source.name = salt.source_name(&source.name);
        }
        for event in &mut history.events {
            event.act = event.act.public();
        }
        for caveat in &mut history.caveats {
            caveat.message = without_addresses(&caveat.message);
        }
        Bundle {
            format: FORMAT,
            plan: plan.public(),
            corpus_fingerprint: corpus_fingerprint(&rows, &hidden),
            ids: hidden.into_iter().map(Id).collect(),
            rows,
            history,
        }
    }

    pub fn messages(&self) -> u64 {
        self.ids.len() as u64
    }

    pub fn report(&self) -> Report {
        let corpus = || self.corpus_fingerprint.clone();
        Report::of_trial(&self.rows, &self.plan, &self.plan, &self.history, corpus)
    }

    /// Checks that the parts fit together, and that each fingerprint is that of what it names.
    pub fn check(&self) -> Result<(), BadBundle> {
        let (rows, history) = (&self.rows, &self.history);
        let length = self.ids.len();
        let is_whole = rows.messages.len() == length
            && [0, length].contains(&history.backgrounds.len())
            && [0, length].contains(&rows.turns.len())
            && rows.messages.iter().all(|row| (row.group as usize) < rows.groups.len())
            && rows.groups.iter().all(|group| group.source < rows.sources.len())
            && rows.products.iter().chain(&history.original).all(|column| fits(column, length));
        require(is_whole, "its parts do not fit together")?;
        let mut hidden: Vec<_> = self.ids.iter().map(|id| id.0).collect();
        require(
            corpus_fingerprint(rows, &hidden) == self.corpus_fingerprint,
            "its labels do not match their fingerprint",
        )?;
        hidden.sort_unstable_by_key(|key| u128::from_be_bytes(*key));
        require(hidden.windows(2).all(|pair| pair[0] != pair[1]), "it holds a message twice")?;
        let log = Log(&history.events);
        let is_true = |(event, plan): (&crate::Event, &Plan)| {
            event.plan.is_none() || plan.fingerprint() == event.plan_fingerprint
        };
        require(
            log.with_plans().all(is_true),
            "a plan in its history does not match its fingerprint",
        )?;
        require(
            log.departures(&self.plan).is_empty(),
            "its plan departs from the locked one without an amendment",
        )
    }
}

fn fits(column: &Column, length: usize) -> bool {
    let Timeline { delays, stays, taught } = &column.timeline;
    let timed = delays.iter().chain(stays).map(|(message, _)| message);
    column.verdicts.len() == length
        && [column.scores.len(), column.spared.len()].iter().all(|own| [0, length].contains(own))
        && timed.chain(taught).chain(column.either.keys()).all(|message| *message < length)
}

fn require(holds: bool, otherwise: &str) -> Result<(), BadBundle> {
    holds.then_some(()).ok_or_else(|| BadBundle(otherwise.into()))
}

impl TryFrom<&str> for Id {
    type Error = std::num::ParseIntError;

    fn try_from(hex: &str) -> Result<Self, Self::Error> {
        Ok(Id(u128::from_str_radix(hex, 16)?.to_be_bytes()))
    }
}

impl From<Id> for String {
    fn from(id: Id) -> String {
        format!("{:032x}", u128::from_be_bytes(id.0))
    }
}
