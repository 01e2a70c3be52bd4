//! Which of two products makes fewer errors, overall and in each category.

use std::collections::BTreeSet;

use mailtrial_stats::{
    Bounds, Confidence,
    compare::{self, Estimate},
};
use serde::{Serialize, Serializer};

use super::{
    Caveat, CaveatKind,
    pairs::{self, Marks, Overlap, Pair},
    product::NO_CATEGORY,
};
use crate::{
    Campaigns, Group, Label, Plan, ProductTally, Rows, Selection, Truth,
    figures::{counted, list},
};

#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    pub a: String,
    pub b: String,
    #[serde(rename = "measure", serialize_with = "as_measure")]
    pub label: Label,
    pub category: Option<String>,
    /// What was tested, with each campaign once. Unpaired, every error is one product's alone.
    #[serde(flatten)]
    pub tested: Overlap,
    /// Before correction.
    pub p: f64,
    pub better: Option<String>,
    pub p_corrected: f64,
    pub test: Test,
    /// A's rate less B's, with each campaign once. The interval is not corrected.
    pub difference: Option<Estimate>,
    /// The messages that both judged, each counted.
    pub messages: Overlap,
    /// Messages that only one of them judged.
    pub left_out: u64,
    /// Why no winner may be named, whatever `p` is.
    pub withheld: Option<Withheld>,
    /// Whether B is a later run of the filter A.
    pub rerun: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Test {
    Mcnemar,
    /// The products share no messages.
    Fisher,
    /// One of them stopped early, at a point that its own errors chose.
    Sequential,
    /// A sign test on reviewed disagreements. `only_a` and `only_b` are those in the sample.
    Sample,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Withheld {
    /// A product disagrees with labels that are only some filter's folders.
    UnreviewedLabels,
    /// No messages in common, and a run that stopped early.
    StoppedEarly,
    /// One sits behind another product, so they do not face the same mail.
    Behind,
}

fn as_measure<S: Serializer>(label: &Label, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(label.measure())
}

/// The overall comparisons, and then those by category. Each is a family for Holm's correction.
pub fn all(
    rows: &Rows,
    campaigns: &Campaigns,
    tallies: &[ProductTally],
    plan: &Plan,
) -> Vec<Comparison> {
    if tallies.len() < 2 {
        return Vec::new();
    }
    let scopes = scopes(rows);
    let marks = |tally: &ProductTally| {
        Marks::new(rows, tally.column, |message, label| {
            tally.column.verdicts[message].last.is_error(label)
        })
    };
    let marks: Vec<_> = tallies.iter().map(marks).collect();
    let (mut overall, mut by_category) = (Vec::new(), Vec::new());
    for indexes in pairs_of(tallies, plan) {
        let [a, b] = indexes.map(|index| &tallies[index]);
        let place = |group: &Group| {
            let label = group.truth.label().filter(|_| a.is_rated(group) && b.is_rated(group));
            let category = group.category.as_deref().unwrap_or(NO_CATEGORY);
            let slot = |category| scopes.binary_search(&(label?, category)).ok();
            [None, Some(category)].into_iter().filter_map(slot).collect()
        };
        let places: Vec<_> = rows.groups.iter().map(place).collect();
        let counted = pairs::count(
            rows,
            campaigns,
            &places,
            scopes.len(),
            indexes.map(|index| &marks[index]),
        );
        let unreviewed = has_disputed_labels(rows, a, b);
        for (&(label, category), pair) in scopes.iter().zip(&counted) {
            let Some(mut found) = Comparison::new([a, b], label, pair, plan) else { continue };
            found.category = category.map(String::from);
            found.withheld = found.withheld.or(unreviewed.then_some(Withheld::UnreviewedLabels));
            if plan.front(&found.a) != plan.front(&found.b) {
                found.withheld = Some(Withheld::Behind);
            }
            if category.is_some() { &mut by_category } else { &mut overall }.push(found);
        }
    }
    name_winners(&mut overall, plan.confidence);
    name_winners(&mut by_category, plan.confidence);
    overall.append(&mut by_category);
    overall
}

/// In the order of the products, except that a rerun comes second.
fn pairs_of(tallies: &[ProductTally], plan: &Plan) -> impl Iterator<Item = [usize; 2]> {
    let pairs = (0..tallies.len()).flat_map(|a| (a + 1..tallies.len()).map(move |b| [a, b]));
    pairs.map(|[a, b]| if is_rerun(&tallies[b], &tallies[a], plan) { [b, a] } else { [a, b] })
}

fn is_rerun(old: &ProductTally, new: &ProductTally, plan: &Plan) -> bool {
    let product = plan.products.get(&new.column.name);
    product.is_some_and(|product| product.rerun_of.as_ref() == Some(&old.column.name))
}

/// Each label as a whole, and its categories if it has any, in order.
fn scopes(rows: &Rows) -> Vec<(Label, Option<&str>)> {
    let labelled =
        rows.groups.iter().filter_map(|g| Some((g.truth.label()?, g.category.as_deref())));
    let mut scopes: BTreeSet<_> = labelled.collect();
    for label in Label::ALL {
        let has_categories = scopes.iter().any(|scope| scope.0 == label && scope.1.is_some());
        if !scopes.insert((label, None)) && has_categories {
            scopes.insert((label, Some(NO_CATEGORY)));
        }
    }
    scopes.into_iter().collect()
}

/// A wrong label moves a message from one rate to the other, so a dispute holds up both.
fn has_disputed_labels(rows: &Rows, a: &ProductTally, b: &ProductTally) -> bool {
    a.groups().chain(b.groups()).any(|(label, group, tallies)| {
        matches!(rows.sources[group.source].selection, Selection::LabelledBy(_))
            && matches!(group.truth, Truth::Labelled(_))
            && a.is_rated(group)
            && b.is_rated(group)
            && tallies.last.errors(label) > 0
    })
}

pub(super) fn name_winners(family: &mut [Comparison], confidence: Confidence) {
    let corrected = compare::holm(&family.iter().map(|one| one.p).collect::<Vec<_>>());
    for (one, p_corrected) in family.iter_mut().zip(corrected) {
        one.p_corrected = p_corrected;
        if p_corrected <= confidence.risk() && one.withheld.is_none() {
            let Overlap { only_a, only_b, .. } = one.tested;
            let a_leads = one.difference.map_or(only_a < only_b, |d| d.value < 0.0);
            one.better = Some(if a_leads { &one.a } else { &one.b }.clone());
        }
    }
}

impl Comparison {
    /// `None` unless both products judged some of this mail.
    fn new([a, b]: [&ProductTally; 2], label: Label, pair: &Pair, plan: &Plan) -> Option<Self> {
        let stopped_early = a.column.stopped_early() || b.column.stopped_early();
        let Overlap { n, only_a, only_b, .. } = pair.campaigns;
        let (tested, test, p, difference) = if n == 0 {
            let [of_a, of_b] = pair.alone.map(|(k, n)| Bounds::new(k, n, plan.confidence));
            let (of_a, of_b) = of_a.zip(of_b)?;
            let tested = Overlap { only_a: of_a.k, only_b: of_b.k, ..Overlap::default() };
            let difference = Some(compare::unpaired_difference(of_a, of_b));
            (tested, Test::Fisher, compare::fisher(of_a, of_b), difference)
        } else if stopped_early {
            (pair.campaigns, Test::Sequential, compare::mcnemar_at_any_stop(only_a, only_b), None)
        } else {
            let difference = compare::paired_difference(only_a, only_b, n, plan.confidence);
            (pair.campaigns, Test::Mcnemar, compare::mcnemar(only_a, only_b), difference)
        };
        Some(Comparison {
            a: a.column.name.clone(),
            b: b.column.name.clone(),
            label,
            category: None,
            tested,
            p,
            better: None,
            p_corrected: p,
            test,
            difference: difference.filter(|_| !stopped_early),
            messages: pair.messages,
            left_out: pair.left_out,
            withheld: (n == 0 && stopped_early).then_some(Withheld::StoppedEarly),
            rerun: is_rerun(a, b, plan),
        })
    }

    /// The product that is not the better one, if one is.
    pub fn worse(&self) -> Option<&str> {
        self.better.as_ref().map(|better| if *better == self.a { &*self.b } else { &*self.a })
    }
}

pub fn caveats(comparisons: &[Comparison]) -> Vec<Caveat> {
    let pairs = |wanted: &dyn Fn(&Comparison) -> bool| {
        let overall = comparisons.iter().filter(|one| one.category.is_none() && wanted(one));
        let mut pairs: Vec<_> = overall.map(|one| format!("{} against {}", one.a, one.b)).collect();
        pairs.dedup();
        match pairs.len() {
            0 => None,
            1..=3 => Some(list(pairs)),
            many => Some(counted(many as u64, "pair", "pairs of products")),
        }
    };
    let unpaired = pairs(&|one| one.test == Test::Fisher).map(|pairs| {
        let message = format!(
            "With no messages in common, {pairs} is the weaker, unpaired comparison: a difference may \
             come from the mail, not the filters. Run both on the same mail."
        );
        Caveat::new(CaveatKind::Unpaired, message)
    });
    // The loser may be the product that gave verdicts on the hard mail, where the other gave none.
    let could_turn = |one: &Comparison| {
        let lead = one.messages.only_a.abs_diff(one.messages.only_b);
        one.better.is_some() && one.test == Test::Mcnemar && one.left_out >= lead
    };
    let partial = pairs(&could_turn).map(|pairs| {
        let message = format!(
            "In {pairs}, more messages were judged by only one product than the winner leads by. The \
             result holds for the mail that both judged. Get verdicts for the rest."
        );
        Caveat::new(CaveatKind::PartlyShared, message)
    });
    unpaired.into_iter().chain(partial).collect()
}
