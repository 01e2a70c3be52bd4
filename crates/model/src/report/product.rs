//! What the report says of one product.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;
use serde::Serialize;

use super::{Delay, Loss, Measures, Points, Rate, Rating, RuleHits, Stay, Stretch, VbSpam};
use crate::{
    Group, Label, Outcome, Plan, ProductTally, Rows, Selection, Tallies, Tally, Unresolved,
    gate::{Check, Decision},
};

pub(super) const NO_CATEGORY: &str = "uncategorised";

#[derive(Debug, Serialize)]
pub struct ProductReport {
    pub name: String,
    pub version: Option<String>,
    /// Its counts and rates are of the mail that this product let through.
    pub behind: Option<String>,
    /// Its own paragraph of the report's summary.
    #[serde(skip)]
    pub summary: String,
    pub delivery: Counts,
    #[serde(rename = "final")]
    pub last: Counts,
    pub late_catches: u64,
    pub late_false_alarms: u64,
    pub pending: u64,
    pub stay: Option<Stay>,
    pub delay: Option<Delay>,
    /// Empty unless the filter was taught as it went.
    pub learning: Vec<Stretch>,
    pub not_run: u64,
    pub unresolved: UnresolvedCounts,
    pub accuracy: Option<Accuracy>,
    /// Where the mail of each label ended up.
    pub outcomes: BTreeMap<Label, BTreeMap<Outcome, u64>>,
    pub categories: Vec<Slice>,
    pub techniques: Vec<Slice>,
    pub weighted_fnr: Option<f64>,
    pub known_misses: Vec<KnownMisses>,
    pub points: Points,
    pub vbspam: Option<VbSpam>,
    pub loss: Option<Loss>,
    /// Whether a sequential run left mail unscanned. The bounds are then valid at any stop.
    pub stopped_early: bool,
    /// One for each limit in the plan.
    pub checks: Vec<Check>,
    pub measures: Option<Measures>,
    /// Only a trial keeps the rules that fired.
    pub false_alarm_rules: Vec<RuleHits>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Counts {
    pub tp: u64,
    #[serde(rename = "fn")]
    pub fn_: u64,
    pub fp: u64,
    pub tn: u64,
    pub fnr: Option<Rate>,
    pub fpr: Option<Rate>,
}

#[derive(Debug, Serialize)]
pub struct UnresolvedCounts {
    pub error: u64,
    pub bypassed: u64,
    pub missing: u64,
}

#[derive(Debug, Serialize)]
pub struct Accuracy {
    pub product: f64,
    /// What a filter that flags nothing would score on the same mail.
    pub flag_nothing: f64,
}

/// The error rate in one category or technique.
#[derive(Clone, Debug, Serialize)]
pub struct Slice {
    pub name: String,
    /// ATT&CK's name for a technique.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<&'static str>,
    pub label: Label,
    pub delivery: Option<Rate>,
    #[serde(rename = "final")]
    pub last: Option<Rate>,
    pub points: Rating,
}

/// How a product did on the attacks that are known because some product missed them.
#[derive(Debug, Serialize)]
pub struct KnownMisses {
    pub missed_by: String,
    pub caught: u64,
    pub judged: u64,
}

impl ProductReport {
    pub(super) fn new(tally: &ProductTally, rows: &Rows, plan: &Plan) -> Self {
        let rated = tally.slices(2, |label, _| Some(label as usize));
        let mut all = [Tallies::default(); 2];
        for (label, _, tallies) in tally.groups() {
            all[label as usize] += *tallies;
        }
        // Mail that a filter's verdicts selected is counted only where no rate could be mistaken
        // for those counts.
        let [attack, legit] = Label::ALL.map(|label| label as usize).map(|label| {
            if rated[label].delivery.judged() > 0 { rated[label] } else { all[label] }
        });
        let counts = |moment: fn(&Tallies) -> &Tally| {
            let rate = |label| Rate::new(moment(&rated[label as usize]), label, plan.confidence);
            Counts {
                tp: moment(&attack).flagged(),
                fn_: moment(&attack).outcome(Outcome::Inbox),
                fp: moment(&legit).flagged(),
                tn: moment(&legit).outcome(Outcome::Inbox),
                fnr: rate(Label::Attack),
                fpr: rate(Label::Legit),
            }
        };
        let outcomes =
            |tally: Tally| Outcome::ALL.map(|outcome| (outcome, tally.outcome(outcome))).into();
        let mut both = all[0].last;
        both += all[1].last;
        let last = counts(|tallies| &tallies.last);
        let categories = categories(tally, plan);
        let name = tally.column.name.clone();
        ProductReport {
            version: plan.products.get(&name).and_then(|product| product.version.clone()),
            behind: plan.front(&name).map(String::from),
            name,
            summary: String::new(),
            delivery: counts(|tallies| &tallies.delivery),
            late_catches: attack.late(),
            late_false_alarms: legit.late(),
            pending: both.pending,
            not_run: both.not_run,
            unresolved: UnresolvedCounts {
                error: both.unresolved(Unresolved::Error),
                bypassed: both.unresolved(Unresolved::Bypassed),
                missing: both.unresolved(Unresolved::Missing),
            },
            stay: Stay::of(tally.column, rows, &last, attack.late(), plan),
            delay: Delay::of(tally.column, rows),
            learning: Stretch::all(tally.column, rows, plan),
            accuracy: last.accuracy(),
            measures: Measures::new(&last, plan),
            last,
            outcomes: [
                (Label::Attack, outcomes(attack.last)),
                (Label::Legit, outcomes(legit.last)),
            ]
            .into(),
            techniques: techniques(tally, plan),
            weighted_fnr: weighted_fnr(&categories, plan),
            categories,
            points: Points::new(&rated[0], &rated[1], &plan.points),
            vbspam: VbSpam::new(tally),
            loss: Loss::new(tally, plan),
            known_misses: known_misses(tally, rows),
            stopped_early: tally.column.stopped_early(),
            checks: Check::all(rows, tally.column, plan),
            false_alarm_rules: Vec::new(),
        }
    }

    /// On all the limits together. `None` where there are none.
    pub fn decision(&self) -> Option<Decision> {
        self.checks.iter().map(|check| check.decision).max()
    }
}

impl Counts {
    pub fn has_rate(&self) -> bool {
        self.fnr.or(self.fpr).is_some()
    }

    /// Whether they come from a review of live mail.
    pub fn is_estimate(&self) -> bool {
        self.fnr.or(self.fpr).is_some_and(|rate| rate.estimated)
    }

    pub fn rate(&self, label: Label) -> Option<&Rate> {
        match label {
            Label::Attack => self.fnr.as_ref(),
            Label::Legit => self.fpr.as_ref(),
        }
    }

    pub fn judged(&self) -> u64 {
        self.tp + self.fn_ + self.fp + self.tn
    }

    /// Whether it gave attacks and good mail alike one and the same verdict.
    pub fn flags_all_or_nothing(&self) -> bool {
        self.fnr.and(self.fpr).is_some() && (self.tp + self.fp == 0 || self.fn_ + self.tn == 0)
    }

    fn accuracy(&self) -> Option<Accuracy> {
        let share = |right: u64| right as f64 / self.judged() as f64;
        self.fnr.and(self.fpr).map(|_| Accuracy {
            product: share(self.tp + self.tn),
            flag_nothing: share(self.tn + self.fp),
        })
    }
}

impl UnresolvedCounts {
    pub fn total(&self) -> u64 {
        self.error + self.bypassed + self.missing
    }
}

fn categories(tally: &ProductTally, plan: &Plan) -> Vec<Slice> {
    let categorised = tally.groups().filter(|(_, group, _)| group.category.is_some());
    let (labels, names): (BTreeSet<_>, BTreeSet<_>) = categorised
        .filter_map(|(label, group, _)| {
            Some((label, (label, group.category.as_ref()?.to_lowercase())))
        })
        .unzip();
    let weighted = plan.weights.keys().map(|name| (Label::Attack, name.as_str()));
    let limited = plan.limits.iter().filter_map(|(scope, _)| Some((scope.label, scope.category?)));
    let absent = weighted
        .chain(limited)
        .filter(|(label, name)| !names.contains(&(*label, name.to_lowercase())));
    slices(tally, plan, absent, |label, group| {
        group.category.as_deref().or(labels.contains(&label).then_some(NO_CATEGORY))
    })
}

/// Old and new spellings of an id are one technique.
fn techniques(tally: &ProductTally, plan: &Plan) -> Vec<Slice> {
    let parse = |id: &str| id.parse::<crate::Technique>().ok();
    let stated = tally.groups().filter_map(|(_, group, _)| group.technique.as_deref());
    let current: BTreeMap<_, String> = stated
        .map(|id| (id, parse(id).map_or(id.into(), |technique| technique.id().into())))
        .collect();
    let slices = slices(tally, plan, [], |_, group| {
        Some(current.get(group.technique.as_deref()?)?.as_str())
    });
    let titled = |slice: Slice| Slice {
        title: parse(&slice.name).and_then(|technique| technique.name()),
        ..slice
    };
    slices.into_iter().map(titled).collect()
}

/// A slice for each name that `name_of` gives, and for each of `absent`.
fn slices<'a>(
    tally: &ProductTally<'a>,
    plan: &Plan,
    absent: impl IntoIterator<Item = (Label, &'a str)>,
    name_of: impl Fn(Label, &'a Group) -> Option<&'a str>,
) -> Vec<Slice> {
    let named =
        tally.groups().filter_map(|(label, group, _)| Some((label, name_of(label, group)?)));
    let names: Vec<_> = named.chain(absent).collect::<BTreeSet<_>>().into_iter().collect();
    let tallies = tally.slices(names.len(), |label, group| {
        names.binary_search(&(label, name_of(label, group)?)).ok()
    });
    let slice = |(&(label, name), tallies): (&(Label, &str), Tallies)| {
        let last = Rate::new(&tallies.last, label, plan.confidence);
        let delivery = match tallies.delivery == tallies.last {
            true => last,
            false => Rate::new(&tallies.delivery, label, plan.confidence),
        };
        let points = Rating::new(&tallies, label, &plan.points);
        Slice { name: name.into(), title: None, label, delivery, last, points }
    };
    names.iter().zip(tallies).map(slice).collect()
}

/// `None` unless every category that has a weight was measured.
pub(super) fn weighted_fnr(categories: &[Slice], plan: &Plan) -> Option<f64> {
    let (mut sum, mut total) = (0.0, 0.0);
    for (name, weight) in plan.weights.iter().filter(|(_, weight)| weight.0 > 0.0) {
        sum += weight.0 * categories.iter().find(|slice| slice.is_attack_named(name))?.last?.rate;
        total += weight.0;
    }
    (total > 0.0).then(|| sum / total)
}

impl Slice {
    pub(super) fn is_attack_named(&self, name: &str) -> bool {
        self.label == Label::Attack && self.name.to_lowercase() == name.to_lowercase()
    }
}

fn known_misses(tally: &ProductTally, rows: &Rows) -> Vec<KnownMisses> {
    let mut by_product = IndexMap::<&str, Tally>::new();
    for (label, group, tallies) in tally.groups() {
        if let (Label::Attack, Selection::MissedBy(product)) =
            (label, &rows.sources[group.source].selection)
        {
            *by_product.entry(product).or_default() += tallies.last;
        }
    }
    let known = |(product, tally): (&str, Tally)| KnownMisses {
        missed_by: product.into(),
        caught: tally.flagged(),
        judged: tally.judged(),
    };
    by_product.sort_keys();
    by_product.into_iter().map(known).collect()
}
