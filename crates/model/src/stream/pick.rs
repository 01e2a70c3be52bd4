//! Chooses what to label next. No choice made here can bias an estimate: it only sets how far down
//! the random order each stratum's labels go.

use mailtrial_stats::{Confidence, strata::Allocation};
use rustc_hash::FxHashSet;

use super::{
    Stream, Unit,
    frame::{self, Pattern, Turn},
};
use crate::Label;

/// One label in this many goes to the rates that count each campaign once.
const CAMPAIGN_TURN: usize = 3;

pub enum Goal {
    /// Spend labels where these pairs of products disagree, and then where any others do.
    Compare(Vec<[usize; 2]>),
    Rates,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pick {
    /// An index into the rows.
    pub message: usize,
    /// `None` for a message that the draw did not choose.
    pub stratum: Option<String>,
}

impl Stream {
    /// The next `count` messages to label, or as many as are left.
    pub fn pick(&self, goal: &Goal, count: usize, confidence: Confidence) -> Vec<Pick> {
        let turns = match goal {
            Goal::Compare(open) => {
                let first = self.disagreements(open, count);
                let rest = if first.len() < count {
                    self.disagreements(&self.pairs(), count)
                } else {
                    Vec::new()
                };
                [first, rest].concat()
            }
            Goal::Rates => self.for_both_units(count, confidence),
        };
        let mut seen = FxHashSet::default();
        let messages =
            turns.into_iter().map(frame::message).filter(|message| seen.insert(*message));
        let pick = |message| Pick {
            message,
            stratum: self.messages.stratum_of(message).map(String::from),
        };
        messages.take(count).map(pick).collect()
    }

    pub fn pairs(&self) -> Vec<[usize; 2]> {
        let count = self.products.len();
        (0..count).flat_map(|a| (a + 1..count).map(move |b| [a, b])).collect()
    }

    fn disagreements(&self, pairs: &[[usize; 2]], count: usize) -> Vec<Turn> {
        let is_disputed = |pattern: &&Pattern| {
            pairs
                .iter()
                .any(|pair| Label::ALL.iter().any(|label| pattern.erring(*pair, *label).is_some()))
        };
        waiting(self.frame(Unit::Campaign).patterns.iter().filter(is_disputed), count)
    }

    fn for_both_units(&self, count: usize, confidence: Confidence) -> Vec<Turn> {
        let mut messages = self.for_rates(Unit::Message, count, confidence).into_iter();
        if !self.has_campaigns() {
            return messages.collect();
        }
        let mut campaigns = self.for_rates(Unit::Campaign, count, confidence).into_iter();
        let answered: usize =
            self.messages.patterns.iter().map(|pattern| pattern.answers.len()).sum();
        let next = |label: usize| match label % CAMPAIGN_TURN {
            1 => campaigns.next().or_else(|| messages.next()),
            _ => messages.next().or_else(|| campaigns.next()),
        };
        (answered..).map_while(next).collect()
    }

    fn for_rates(&self, unit: Unit, count: usize, confidence: Confidence) -> Vec<Turn> {
        let patterns = self.frame(unit).by_stratum();
        let strata: Vec<_> = self
            .strata(unit, Label::Attack.into())
            .into_iter()
            .map(|(_, stratum)| stratum)
            .collect();
        let flagged = |product: usize| {
            let share = |patterns: &Vec<&Pattern>| {
                let size = |pattern: &&Pattern| pattern.turns.len() as f64;
                let flagged = patterns.iter().filter(|pattern| pattern.marks[product].is_flagged());
                flagged.map(size).sum::<f64>() / patterns.iter().map(size).sum::<f64>().max(1.0)
            };
            patterns.iter().map(share).collect()
        };
        let mut allocation =
            Allocation::new(strata, (0..self.products.len()).map(flagged).collect(), confidence);
        let mut queues: Vec<_> = patterns
            .iter()
            .map(|patterns| waiting(patterns.iter().copied(), count).into_iter())
            .collect();
        let next = |_| {
            let stratum = allocation.next(|stratum| queues[stratum].len() > 0)?;
            queues[stratum].next()
        };
        (0..count).map_while(next).collect()
    }
}

/// The first `count` turns without an answer among the patterns.
fn waiting<'a>(patterns: impl Iterator<Item = &'a Pattern>, count: usize) -> Vec<Turn> {
    let mut turns: Vec<_> = patterns.flat_map(|pattern| pattern.waiting().take(count)).collect();
    turns.sort_unstable();
    turns.truncate(count);
    turns
}
