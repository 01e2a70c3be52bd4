//! One product's share of an import: what is new to the ledger, and how its rows met the labels.

use std::hash::Hash;

use anyhow::{Result, ensure};
use mailtrial_ledger::{NewObservation, Number, Run, Trial, Writer};
use mailtrial_model::{
    Actor, Moment, Monitor, Observed, Outcome, Purpose, Unresolved, Verdict, figures::counted,
};
use mailtrial_tables::{Event, Example, ProductFindings};
use rustc_hash::{FxHashMap, FxHashSet};
use xxhash_rust::xxh3::Xxh3Default;

use super::Place;
use crate::commands::product::check_name;

pub struct ProductImport {
    pub findings: ProductFindings,
    /// Started by the first observation that is new.
    run: Option<Run>,
    /// Hashes of all the product's observations, from this import and earlier ones.
    known: FxHashSet<u128>,
    /// By the hash of a copy and a moment: whether the product flagged it then.
    flags: FxHashMap<u128, bool>,
    /// The same from earlier imports alone.
    earlier: FxHashMap<u128, bool>,
    /// The rows about such a copy and moment, and those of them that say something else.
    repeated: u64,
    changed: u64,
    /// Whether an earlier table had rows that could not be read, which this import may bring.
    is_being_mended: bool,
    with_row: FxHashSet<Number>,
    contradicted: FxHashMap<Number, Place>,
    /// The message of each row. Its label may come later in the import.
    rows: Vec<(Number, Place)>,
}

impl ProductImport {
    pub fn new(trial: &Trial, name: &str, absent: Option<Observed>) -> Result<Self> {
        check_name(name)?;
        let in_plan = trial.plan.products.get(name);
        ensure!(
            !in_plan.is_some_and(|product| product.can_replay() && !product.is_delivered()),
            "{name} is a filter that this trial replays, and imported verdicts must not mix with \
             its own. Give them another name with --product NAME"
        );
        let absent = absent.or(in_plan.and_then(|product| product.absent));
        let mut verdicts = ProductImport {
            findings: ProductFindings { name: name.into(), absent, ..ProductFindings::default() },
            run: None,
            known: FxHashSet::default(),
            flags: FxHashMap::default(),
            earlier: FxHashMap::default(),
            repeated: 0,
            changed: 0,
            is_being_mended: !trial.failed_rows(name)?.is_empty(),
            with_row: FxHashSet::default(),
            contradicted: FxHashMap::default(),
            rows: Vec::new(),
        };
        trial.each_observation(name, |observation| {
            verdicts.learn(observation);
        })?;
        verdicts.earlier = std::mem::take(&mut verdicts.flags);
        Ok(verdicts)
    }

    /// Says whether anything in the row was new.
    pub fn take(
        &mut self,
        writer: &mut Writer,
        message: Number,
        event: &Event,
        place: Place,
    ) -> Result<bool> {
        self.rows.push((message, place));
        self.findings.span.include(event.moment);
        let said = String::from_utf8_lossy(event.said);
        let first = NewObservation {
            message,
            observed: event.observed,
            said: Some(&*said).filter(|said| !said.is_empty()),
            score: event.score,
            recipient: Some(&*event.recipient).filter(|recipient| !recipient.is_empty()),
            actor: event.actor,
            moment: event.moment,
            evidence: None,
            purpose: Purpose::Trial,
        };
        let mut is_new = self.record(writer, &first, place)?;
        if let Some(observed) = event.last {
            let moment = Moment::Final;
            let last = NewObservation { observed, moment, said: None, score: None, ..first };
            is_new |= self.record(writer, &last, place)?;
        }
        Ok(is_new)
    }

    /// Frees what only [`ProductImport::finish`] needs.
    pub fn drop_rows(&mut self) {
        self.rows.clear();
        self.flags.clear();
        self.earlier = FxHashMap::default();
    }

    /// Keeps a message that has no usable row from counting as absent. A verdict supersedes this.
    pub fn hold_back(&mut self, writer: &mut Writer, message: Number, place: Place) -> Result<()> {
        let missing = NewObservation {
            message,
            observed: Observed::Unresolved(Unresolved::Missing),
            said: None,
            score: None,
            recipient: None,
            actor: Actor::Product,
            moment: Moment::Delivery,
            evidence: None,
            purpose: Purpose::Trial,
        };
        if !self.with_row.contains(&message) {
            self.record(writer, &missing, place)?;
        }
        Ok(())
    }

    fn record(
        &mut self,
        writer: &mut Writer,
        observation: &NewObservation,
        place: Place,
    ) -> Result<bool> {
        let (is_new, contradicts) = self.learn(observation);
        if contradicts {
            self.contradicted.entry(observation.message).or_insert(place);
        }
        if is_new {
            let run = match self.run {
                Some(run) => run,
                None => *self.run.insert(writer.start_run(&self.findings.name, "import", "")?),
            };
            writer.observe(run, observation)?;
        }
        Ok(is_new)
    }

    /// Says whether the observation is new, and whether it contradicts another.
    fn learn(&mut self, observation: &NewObservation) -> (bool, bool) {
        let NewObservation { message, recipient, moment, actor, observed, score, .. } = observation;
        let mut hasher = Xxh3Default::new();
        (message, recipient, moment).hash(&mut hasher);
        let copy = hasher.digest128();
        (actor, observed, score.map(f64::to_bits)).hash(&mut hasher);
        let is_new = self.known.insert(hasher.digest128());
        self.with_row.insert(*message);
        self.findings.has_inbox |= *observed == Observed::Outcome(Outcome::Inbox);
        let outcome = Verdict::from(*observed).outcome().filter(|_| *actor == Actor::Product);
        let flag = outcome.map(Outcome::is_flagged);
        let earlier = self.earlier.get(&copy).copied().filter(|_| *actor == Actor::Product);
        // A later export may no longer show where a message went.
        if earlier.is_some() && (*moment != Moment::Final || flag.is_some()) {
            self.repeated += 1;
            self.changed += u64::from(is_new && earlier != flag);
        }
        let differs = |flag| earlier.unwrap_or(*self.flags.entry(copy).or_insert(flag)) != flag;
        (is_new, flag.is_some_and(differs))
    }

    /// `labelled` and `delivered` are ascending.
    pub fn finish(
        self,
        labelled: &[Number],
        delivered: &[Number],
        example: impl Fn(Number, Option<Place>) -> Example,
    ) -> Result<ProductFindings> {
        let mut findings = self.findings;
        let name = findings.name.clone();
        ensure!(
            self.changed == 0 || self.is_being_mended || 2 * self.repeated < self.rows.len() as u64,
            "{name} already has verdicts on this mail, and {} say otherwise, so this looks like another \
             run. Verdicts are never replaced: give these a new name with --product NAME",
            counted(self.changed, "row would", "rows would"),
        );
        findings.rows = self.rows.len() as u64 + findings.ambiguous.count;
        for (message, place) in self.rows {
            match labelled.binary_search(&message).or(delivered.binary_search(&message)) {
                Ok(_) => findings.matched += 1,
                Err(_) => findings.unmatched.add(|| example(message, Some(place))),
            }
        }
        ensure!(
            delivered.is_empty()
                || findings.matched > 0
                || findings.unmatched.count < Monitor::FEW_ROWS,
            "no id from {name} is in the tenant's log, so the two name mail differently, or cover different \
             times. If the id is in another column, name it with --column id=NAME\n  verdicts: {}",
            findings.unmatched.listed(),
        );
        for message in labelled {
            match self.with_row.contains(message) {
                true => findings.messages += 1,
                false => findings.without_row.add(|| example(*message, None)),
            }
            if let Some(place) = self.contradicted.get(message) {
                findings.contradicted.add(|| example(*message, Some(*place)));
            }
        }
        Ok(findings)
    }
}
