//! What is known of one rate, counted in each way that a pass needs.

use std::num::NonZeroU32;

use mailtrial_stats::{Bounds, Confidence};
use rustc_hash::FxHashMap;

use crate::{Column, Label, Rows, Verdict, plan::Scope, report::Rate};

/// What is true of a message, or of any message in a campaign: a sum of the flags below.
pub type State = usize;
const JUDGED: State = 1;
const ERROR: State = 2;
/// The two kinds of gap, each of which could hide an error.
pub const UNRESOLVED: State = 4;
pub const NOT_RUN: State = 8;

/// How many messages, or campaigns, are in each state.
#[derive(Clone, Copy, Debug, Default)]
pub struct Units([u64; 16]);

#[derive(Clone, Debug)]
pub struct Evidence<'a> {
    pub scope: Scope<'a>,
    /// Whether the run could have stopped because of what it had found.
    pub is_sequential: bool,
    /// Whether any two messages in the scope, run or not, are copies.
    pub has_copies: bool,
    pub(super) messages: Units,
    campaigns: Units,
    /// One fixed message of each campaign. A run in random order meets large campaigns first, but
    /// meets these evenly.
    pub(super) first_copies: Units,
    /// By group.
    in_scope: Vec<bool>,
    /// Each campaign's first message, and its state so far.
    known: FxHashMap<NonZeroU32, (usize, State)>,
}

impl Units {
    fn having(&self, flags: State) -> u64 {
        self.0.iter().enumerate().filter(|(state, _)| state & flags != 0).map(|(_, n)| n).sum()
    }

    /// Errors and size, if these gaps were all errors.
    pub fn at_worst(&self, gaps: State) -> (u64, u64) {
        (self.having(ERROR | gaps), self.having(JUDGED | gaps))
    }

    /// Errors and size, if no unresolved message was an error.
    pub fn at_best(&self) -> (u64, u64) {
        (self.having(ERROR), self.having(JUDGED | UNRESOLVED))
    }
}

impl<'a> Evidence<'a> {
    /// All that the product has done with the mail in the scope.
    pub fn of(rows: &Rows, column: &Column, scope: Scope<'a>) -> Self {
        let mut evidence = Evidence::empty(rows, column, scope, column.stopped_early());
        for (message, verdicts) in column.verdicts.iter().enumerate() {
            if column.spared.get(message) != Some(&true) {
                evidence.add(rows, message, verdicts.last);
            }
        }
        evidence.messages.0[UNRESOLVED] += column.failed_rows;
        evidence.campaigns.0[UNRESOLVED] += column.failed_rows;
        evidence
    }

    /// `k` errors in `n` independent messages.
    pub fn of_counts(label: Label, k: u64, n: u64) -> Self {
        let mut units = Units::default();
        (units.0[JUDGED], units.0[JUDGED | ERROR]) = (n - k, k);
        let empty = Evidence::empty(
            &Rows::default(),
            &Column::default(),
            Scope { label, category: None },
            false,
        );
        Evidence { messages: units, campaigns: units, ..empty }
    }

    pub(super) fn empty(
        rows: &Rows,
        product: &Column,
        scope: Scope<'a>,
        is_sequential: bool,
    ) -> Self {
        let covers = |group: &crate::Group| {
            rows.rated_label(group, product) == Some(scope.label)
                && scope.has_category(group.category.as_deref())
        };
        let in_scope: Vec<bool> = rows.groups.iter().map(covers).collect();
        let (mut known, mut has_copies) = (FxHashMap::default(), false);
        for (message, row) in rows.messages.iter().enumerate() {
            if let Some(campaign) = row.campaign.filter(|_| in_scope[row.group as usize]) {
                has_copies |= known.entry(campaign).or_insert((message, 0)).0 != message;
            }
        }
        let [messages, campaigns, first_copies] = Default::default();
        Evidence {
            scope,
            is_sequential,
            has_copies,
            messages,
            campaigns,
            first_copies,
            in_scope,
            known,
        }
    }

    /// Counts a message, once. Returns whether it told anything about this rate.
    pub(super) fn add(&mut self, rows: &Rows, message: usize, verdict: Verdict) -> bool {
        let (row, label) = (rows.messages[message], self.scope.label);
        let state = match verdict {
            _ if !self.in_scope[row.group as usize] => return false,
            Verdict::Outcome(outcome) if label.is_error(outcome) => JUDGED | ERROR,
            Verdict::Outcome(_) => JUDGED,
            Verdict::Unresolved(reason) if label.could_be_error(reason) => UNRESOLVED,
            Verdict::NotRun => NOT_RUN,
            // Only its age makes a message pending, so leaving it out biases nothing.
            Verdict::Unresolved(_) | Verdict::Pending | Verdict::Unseen => return false,
        };
        let mut alone = (message, 0);
        let campaign = row.campaign.and_then(|campaign| self.known.get_mut(&campaign));
        let (first, so_far) = campaign.unwrap_or(&mut alone);
        self.messages.0[state] += 1;
        self.first_copies.0[state] += u64::from(*first == message);
        self.campaigns.0[*so_far] -= u64::from(*so_far != 0);
        *so_far |= state;
        self.campaigns.0[*so_far] += 1;
        true
    }

    /// The counts that must all clear a limit.
    pub(super) fn counts(&self) -> impl Iterator<Item = &Units> {
        let needed = if self.has_copies { 2 + usize::from(self.is_sequential) } else { 1 };
        [&self.messages, &self.campaigns, &self.first_copies].into_iter().take(needed)
    }

    fn bounds(&self, (k, n): (u64, u64), confidence: Confidence) -> Option<Bounds> {
        Rate::bounds(self.is_sequential)(k, n, confidence)
    }

    /// The count with the highest upper bound, if these gaps were errors. `None` if one is empty.
    pub(super) fn weakest(&self, gaps: State, confidence: Confidence) -> Option<Bounds> {
        let all: Option<Vec<_>> =
            self.counts().map(|units| self.bounds(units.at_worst(gaps), confidence)).collect();
        all?.into_iter().max_by(|a, b| a.upper.total_cmp(&b.upper))
    }

    /// The lower bound that holds by message and by campaign, however unresolved mail went.
    pub(super) fn low(&self, confidence: Confidence) -> f64 {
        let low = |units: Units| self.bounds(units.at_best(), confidence).map_or(0.0, |b| b.low);
        low(self.messages).min(low(self.campaigns))
    }

    /// How many messages are such gaps.
    pub(super) fn gaps(&self, gaps: State) -> u64 {
        self.messages.having(gaps)
    }

    pub fn rate(&self, confidence: Confidence) -> Option<Rate> {
        let [messages, campaigns] = [self.messages, self.campaigns].map(|units| units.at_worst(0));
        Rate::of_counts(messages, campaigns, self.gaps(UNRESOLVED), self.is_sequential, confidence)
    }
}
