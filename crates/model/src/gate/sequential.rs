//! The gate as a sequential test. It takes messages in the planned order, so its decision depends
//! neither on which scans finish first nor on how often the run was interrupted.

use mailtrial_stats::{Confidence, sequential::Test};

use super::{Check, Decision, Evidence, evidence::UNRESOLVED};
use crate::{Column, Label, Limit, Outcome, Plan, Rows, Verdict, plan::Scope, report::Rate};

const POWER: f64 = 0.9;

#[derive(Clone)]
pub struct Walk<'a> {
    rows: &'a Rows,
    order: &'a [usize],
    confidence: Confidence,
    limits: Vec<Watched<'a>>,
    /// Both rates, whichever have limits.
    overall: [Evidence<'a>; 2],
    may_give_up: bool,
    /// Verdicts that are already known are never passed over: no pass comes before the last.
    first_pass: usize,
    /// How many messages of the order have been counted.
    pub taken: usize,
    /// `Fail` means "not shown to be under the limit", and `Undecided` that the mail ran out.
    pub decision: Option<Decision>,
}

#[derive(Clone)]
struct Watched<'a> {
    evidence: Evidence<'a>,
    limit: f64,
    test: Test,
    passes: bool,
}

impl<'a> Walk<'a> {
    /// Starts from `known`, the verdict of each row that needs no further scan.
    pub fn new(
        rows: &'a Rows,
        product: &Column,
        plan: &'a Plan,
        order: &'a [usize],
        known: &[Option<Verdict>],
    ) -> Self {
        let evidence: Vec<_> = (plan.limits.iter())
            .map(|(scope, limit)| (Evidence::empty(rows, product, scope, true), limit))
            .collect();
        // A pass needs every count, so its risk is not shared out. Any one count can give up, so
        // that risk is.
        let counts: u32 = evidence.iter().map(|(of, _)| 1 + u32::from(of.has_copies)).sum();
        let give_up_risk = (1.0 - plan.limits.power.map_or(POWER, Limit::get)) / f64::from(counts);
        let watch = |(evidence, limit)| {
            let test = Test::new(limit, plan.confidence, give_up_risk);
            Watched { evidence, limit, test, passes: false }
        };
        let last_known = order.iter().rposition(|message| known[*message].is_some());
        let mut walk = Walk {
            rows,
            order,
            confidence: plan.confidence,
            limits: evidence.into_iter().map(watch).collect(),
            overall: Label::ALL
                .map(|label| Evidence::empty(rows, product, Scope { label, category: None }, true)),
            may_give_up: true,
            first_pass: last_known.map_or(0, |position| position + 1),
            taken: 0,
            decision: None,
        };
        // An unlucky start is no reason to give up on verdicts that, taken together, already pass.
        let mut patient = Walk { may_give_up: false, ..walk.clone() };
        patient.advance(|message| known[message]);
        if patient.decision == Some(Decision::Pass) {
            return patient;
        }
        walk.advance(|message| known[message]);
        walk
    }

    /// Counts messages until there is a decision, or until the next one has no verdict yet.
    pub fn advance(&mut self, known: impl Fn(usize) -> Option<Verdict>) {
        while self.decision.is_none() {
            let Some(&message) = self.order.get(self.taken) else {
                self.decision = Some(Decision::Undecided);
                return;
            };
            let Some(verdict) = known(message) else { return };
            self.taken += 1;
            for evidence in &mut self.overall {
                evidence.add(self.rows, message, verdict);
            }
            let mut gives_up = false;
            for watched in &mut self.limits {
                if watched.evidence.add(self.rows, message, verdict) {
                    watched.passes = watched.is_under_limit();
                    gives_up |= self.may_give_up && !watched.passes && watched.is_hopeless();
                }
            }
            if gives_up {
                self.decision = Some(Decision::Fail);
            } else if self.taken >= self.first_pass && self.limits.iter().all(|one| one.passes) {
                self.decision = Some(Decision::Pass);
            }
        }
    }

    /// The rows to scan before a pass is possible, in order. Scanning no further keeps the ledger
    /// to the very messages that passed, so that `check` and the report agree with the run.
    pub fn needed(&self, known: &[Option<Verdict>]) -> Vec<usize> {
        let right = |message| match self.rows.label(message) {
            Some(Label::Attack) => Verdict::Outcome(Outcome::Junk),
            _ => Verdict::Outcome(Outcome::Inbox),
        };
        let mut hopeful = self.clone();
        hopeful.advance(|message| Some(known[message].unwrap_or_else(|| right(message))));
        let ahead = self.order[self.taken..hopeful.taken].iter().copied();
        ahead.filter(|message| known[*message].is_none()).collect()
    }

    /// The miss rate and the false alarm rate on the messages counted so far.
    pub fn rates(&self) -> [Option<Rate>; 2] {
        self.overall.each_ref().map(|evidence| evidence.rate(self.confidence))
    }

    /// Each limit against the messages counted so far.
    pub fn checks(&self) -> Vec<Check> {
        let check = |one: &Watched| Check::new(&one.evidence, one.limit, self.confidence);
        self.limits.iter().map(check).collect()
    }
}

impl Watched<'_> {
    fn is_under_limit(&self) -> bool {
        let mut counts = self.evidence.counts().map(|units| units.at_worst(UNRESOLVED));
        counts.all(|(k, n)| self.test.passes(k, n))
    }

    fn is_hopeless(&self) -> bool {
        let Evidence { messages, first_copies, .. } = &self.evidence;
        let counts = [messages.at_best(), first_copies.at_best()];
        counts.into_iter().any(|(k, n)| self.test.gives_up(k, n))
    }
}
