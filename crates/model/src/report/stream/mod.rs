//! What the report says of live mail: estimates for the whole stream, from the reviewed sample.

mod progress;
mod words;

use mailtrial_stats::{
    Bounds, Confidence,
    strata::{self, Stratum},
};
use serde::Serialize;

pub use progress::{Progress, Question};

use super::{
    CaveatKind, Comparison, Counts, Overlap, ProductReport, Rate, Report, Slice, Test,
    UnresolvedCounts, comparisons::name_winners, product::weighted_fnr,
};
use crate::{
    Campaigns, Column, Label, Part, Plan, Rows, Unresolved, Verdict,
    gate::Check,
    plan::Scope,
    stream::{Sought, Stream, Unit, When},
};

#[derive(Clone, Debug, Default, Serialize)]
pub struct StreamReport {
    /// In the draw, and so what the estimates are for.
    pub messages: u64,
    /// Of those: labelled in the review, unsure or skipped in it, and labelled from elsewhere.
    pub labelled: u64,
    pub unsure: u64,
    pub known: u64,
    /// In no draw.
    pub undrawn: u64,
    /// Whether the report's own `products` and `comparisons` are these, as there is no corpus.
    pub leads: bool,
    pub strata: Vec<StratumReport>,
    pub products: Vec<Estimates>,
    pub comparisons: Vec<Comparison>,
    /// About how many more labels would halve the widest interval.
    pub labels_to_halve: Option<u64>,
    /// The result in plain sentences, a paragraph each.
    pub summary: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct StratumReport {
    pub name: String,
    pub messages: u64,
    pub sampled: u64,
    /// Of those sampled.
    pub attacks: u64,
    pub unsure: u64,
}

#[derive(Clone, Debug, Serialize)]
pub struct Estimates {
    pub name: String,
    pub delivery: Counts,
    #[serde(rename = "final")]
    pub last: Counts,
    pub late_catches: u64,
    pub late_false_alarms: u64,
    pub categories: Vec<Slice>,
}

impl Report {
    /// Adds the estimates for live mail, if there is any. This comes last, and overrules what the
    /// plain tallies have made of its few labels.
    pub(super) fn add_stream(&mut self, rows: &Rows, campaigns: &Campaigns, plan: &Plan) {
        let Some(mut found) = StreamReport::counted(rows) else { return };
        let is_measured = |product: &ProductReport| {
            Label::ALL.iter().any(|label| product.delivery.rate(*label).is_some())
        };
        found.leads = !self.products.iter().any(is_measured);
        let stream = Stream::of(rows, campaigns);
        if let Some(stream) = &stream {
            found.estimate(stream, plan);
        }
        self.caveats.retain(|caveat| match caveat.kind {
            CaveatKind::Unlabelled => false,
            CaveatKind::OneLabel
            | CaveatKind::NoBulkMail
            | CaveatKind::FewCampaigns
            | CaveatKind::DifferentMail => !found.leads,
            _ => true,
        });
        self.add_caveats(words::caveats(&found, stream.as_ref(), plan));
        if found.leads {
            self.comparisons.clone_from(&found.comparisons);
            for (index, (product, column)) in
                self.products.iter_mut().zip(&rows.products).enumerate()
            {
                product.count_gaps(column, rows);
                product
                    .outcomes
                    .values_mut()
                    .for_each(|outcomes| outcomes.values_mut().for_each(|count| *count = 0));
                product.stay = product.stay.take().filter(|_| stream.is_none());
                product.techniques.clear();
                product.categories.clear();
                if let Some(estimates) = found.products.get(index) {
                    product.take(estimates.clone(), plan);
                }
                if let Some(stream) = &stream {
                    let check = |(scope, limit): (Scope, f64)| {
                        let sought = Sought { label: scope.label, category: scope.category };
                        let rate = rate(stream, index, When::Final, sought, plan.confidence)
                            .filter(|_| stream.is_sampled() && column.failed_rows == 0);
                        Check::of_estimate(scope, rate, limit, plan.confidence)
                    };
                    product.checks = plan.limits.iter().map(check).collect();
                }
            }
            let is_gap = |kind| {
                matches!(kind, CaveatKind::NotRun | CaveatKind::Unresolved | CaveatKind::Pending)
            };
            self.caveats.retain(|caveat| !is_gap(caveat.kind));
            let gaps: Vec<_> = self
                .products
                .iter()
                .flat_map(|product| super::caveats::gaps(product, plan))
                .collect();
            self.add_caveats(gaps);
        }
        found.summary = words::summary(&found, stream.as_ref(), plan);
        if found.leads && stream.is_some() {
            self.summary = found.summary.clone();
            let own = &found.summary[found.summary.len() - found.products.len()..];
            self.products
                .iter_mut()
                .zip(own)
                .for_each(|(product, own)| product.summary.clone_from(own));
            self.summary.extend(super::ranking::limits(self));
        }
        self.stream = Some(found);
    }
}

impl StreamReport {
    /// `None` where there is no live mail.
    fn counted(rows: &Rows) -> Option<StreamReport> {
        let mut found = StreamReport::default();
        for (group, size) in rows.groups.iter().zip(rows.group_sizes()) {
            let Some(part) = rows.sources[group.source].selection.part() else { continue };
            match part {
                Part::Undrawn => found.undrawn += size,
                Part::Drawn(_) if group.truth.label().is_some() => found.labelled += size,
                Part::Drawn(_) => {}
                Part::Unsure(_) => found.unsure += size,
                Part::Known(_) => found.known += size,
            }
            found.messages += if part == Part::Undrawn { 0 } else { size };
        }
        (found.messages + found.undrawn > 0).then_some(found)
    }

    fn estimate(&mut self, stream: &Stream, plan: &Plan) {
        let strata = stream.strata(Unit::Message, Label::Attack.into()).into_iter();
        let report = |(name, stratum): (&str, Stratum)| StratumReport {
            name: name.into(),
            messages: stratum.size,
            sampled: stratum.drawn,
            attacks: stratum.found,
            unsure: stratum.unsure,
        };
        self.strata = strata.filter(|(_, stratum)| stratum.size > 0).map(report).collect();
        self.comparisons = comparisons(stream, true, plan);
        if stream.is_sampled() {
            let estimates = |product| Estimates::new(stream, product, plan.confidence);
            self.products = (0..stream.products.len()).map(estimates).collect();
            self.labels_to_halve = labels_to_halve(stream, None, plan.confidence);
        }
    }
}

impl Estimates {
    pub(super) fn new(stream: &Stream, product: usize, confidence: Confidence) -> Estimates {
        let counts = |when| {
            let [fnr, fpr] =
                Label::ALL.map(|label| rate(stream, product, when, label.into(), confidence));
            let [(fn_, tp), (fp, tn)] =
                [fnr, fpr].map(|rate| rate.map_or((0, 0), |rate| (rate.k, rate.n - rate.k)));
            Counts { tp, fn_, fp, tn, fnr, fpr }
        };
        let slice = |(label, name): (Label, &str)| {
            let rate = |when| {
                rate(stream, product, when, Sought { label, category: Some(name) }, confidence)
            };
            Slice {
                name: name.into(),
                title: None,
                label,
                delivery: rate(When::Delivery),
                last: rate(When::Final),
                points: Default::default(),
            }
        };
        Estimates {
            name: stream.products[product].clone(),
            delivery: counts(When::Delivery),
            last: counts(When::Final),
            late_catches: stream.late(product, Label::Attack),
            late_false_alarms: stream.late(product, Label::Legit),
            categories: stream.categories().into_iter().map(slice).collect(),
        }
    }
}

impl ProductReport {
    fn take(&mut self, estimates: Estimates, plan: &Plan) {
        self.weighted_fnr = weighted_fnr(&estimates.categories, plan);
        (self.delivery, self.last, self.categories) =
            (estimates.delivery, estimates.last, estimates.categories);
        (self.late_catches, self.late_false_alarms) =
            (estimates.late_catches, estimates.late_false_alarms);
    }

    /// Over the whole stream, and not only its labelled messages.
    fn count_gaps(&mut self, column: &Column, rows: &Rows) {
        let count = |wanted: Verdict| {
            let verdicts = column.verdicts.iter().enumerate();
            verdicts
                .filter(|(message, verdicts)| {
                    verdicts.last == wanted && rows.part(*message).is_some()
                })
                .count() as u64
        };
        let [error, bypassed, missing] =
            Unresolved::ALL.map(|reason| count(Verdict::Unresolved(reason)));
        self.unresolved = UnresolvedCounts { error, bypassed, missing };
        (self.pending, self.not_run) = (count(Verdict::Pending), count(Verdict::NotRun));
    }
}

fn rate(
    stream: &Stream,
    product: usize,
    when: When,
    sought: Sought,
    confidence: Confidence,
) -> Option<Rate> {
    let cells = stream.cells(Unit::Message, product, when, sought);
    let messages = strata::rate(&cells.wrong, &cells.right, confidence)?;
    let campaigns = stream.has_campaigns().then(|| {
        let once = stream.cells(Unit::Campaign, product, when, sought);
        // With no such campaign in the sample, nothing is known of them.
        strata::rate(&once.wrong, &once.right, confidence).unwrap_or(Bounds {
            low: 0.0,
            high: 1.0,
            upper: 1.0,
            ..messages
        })
    });
    let unresolved = cells.unresolved.iter().map(|cell| cell.possible().1).sum();
    let worst = strata::rate(&[cells.wrong, cells.unresolved].concat(), &cells.right, confidence);
    Some(Rate {
        messages,
        campaigns,
        unresolved,
        worst: worst.filter(|_| unresolved > 0),
        estimated: true,
    })
}

/// The overall comparisons and, if wanted, those by category. Each is a family for Holm's correction.
fn comparisons(stream: &Stream, by_category: bool, plan: &Plan) -> Vec<Comparison> {
    let family = |scopes: Vec<Sought>| {
        let pairs = stream
            .pairs()
            .into_iter()
            .map(|pair| (pair, stream.judged_by(pair)))
            .filter(|(_, n)| *n > 0);
        let compare = |pair: [usize; 2], n, sought: &Sought| {
            let test = stream.contest(pair, *sought).test;
            let ([a, b], [only_a, only_b]) =
                (pair.map(|product| stream.products[product].clone()), test.errors);
            let tested = Overlap { n, only_a, only_b, both: 0 };
            Comparison {
                withheld: (plan.front(&a) != plan.front(&b)).then_some(super::Withheld::Behind),
                a,
                b,
                label: sought.label,
                category: sought.category.map(String::from),
                tested,
                p: test.p(),
                better: None,
                p_corrected: test.p(),
                test: Test::Sample,
                difference: None,
                messages: tested,
                left_out: 0,
                rerun: false,
            }
        };
        let mut family: Vec<_> = pairs
            .flat_map(|(pair, n)| scopes.iter().map(move |sought| compare(pair, n, sought)))
            .collect();
        name_winners(&mut family, plan.confidence);
        family
    };
    let categories = stream.categories().into_iter().filter(|_| by_category);
    let categories = categories.map(|(label, name)| Sought { label, category: Some(name) });
    [family(Label::ALL.map(Sought::from).into()), family(categories.collect())].concat()
}

/// Grows every sample in step, with the shares that it has shown, until the widest interval is half
/// as wide. `None` if even labelling everything would not do that.
fn labels_to_halve(stream: &Stream, category: Option<&str>, confidence: Confidence) -> Option<u64> {
    let width = |wrong: &[Stratum], right: &[Stratum]| {
        strata::rate(wrong, right, confidence).map(|rate| rate.high - rate.low)
    };
    let rates = (0..stream.products.len()).flat_map(|product| {
        Label::ALL.map(|label| {
            stream.cells(Unit::Message, product, When::Final, Sought { label, category })
        })
    });
    let (now, cells) = rates
        .filter_map(|cells| Some((width(&cells.wrong, &cells.right)?, cells)))
        .max_by(|a, b| a.0.total_cmp(&b.0))?;
    let drawn = |cells: &[Stratum]| cells.iter().map(|cell| cell.drawn).sum::<u64>();
    (1..100).find_map(|step| {
        let grow = |cell: &Stratum| {
            cell.after((cell.drawn.max(1) as f64 * (1.2_f64.powi(step) - 1.0)) as u64)
        };
        let [wrong, right] =
            [&cells.wrong, &cells.right].map(|cells| cells.iter().map(grow).collect::<Vec<_>>());
        let more = drawn(&wrong) + drawn(&right) - drawn(&cells.wrong) - drawn(&cells.right);
        (width(&wrong, &right)? <= now / 2.0).then(|| words::rounded(more))
    })
}
