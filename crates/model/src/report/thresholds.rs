//! What each product would do at other thresholds, judged by its scores alone.

use std::num::NonZeroU32;

use mailtrial_stats::{
    Confidence,
    compare::{self, Estimate},
    roc::{self, Scored, Scores},
};
use serde::Serialize;

use super::{
    Comparison, Rate,
    pairs::{self, Marks, Overlap},
};
use crate::{Campaigns, Column, Group, Label, Plan, Rows, Verdict};

const FALSE_ALARM_RATES: [f64; 5] = [1e-5, 1e-4, 1e-3, 1e-2, 1e-1];
/// No threshold is chosen, and none compared, from fewer messages or expected false alarms.
const FEWEST: u64 = 10;

#[derive(Debug, Default, Serialize)]
pub struct Thresholds {
    /// Those with scores on both labels, whose run did not stop early.
    pub products: Vec<ScoreReport>,
    pub comparisons: Vec<AtEqualFalseAlarms>,
}

#[derive(Debug, Serialize)]
pub struct ScoreReport {
    pub name: String,
    /// Judged without a score. Such mail keeps its verdict at every threshold.
    pub unscored: u64,
    pub one_minus_auc: Estimate,
    /// Points of the ROC curve, from flagging nothing to flagging everything.
    pub curve: Vec<Point>,
    /// Round thresholds between the typical good message and the typical attack.
    pub table: Vec<Setting>,
    pub at_fixed_fpr: Vec<AtFixedRate>,
    /// The cheapest threshold on one half of the mail, with its rates on the other half.
    pub recommended: Option<Setting>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Point {
    pub fpr: f64,
    pub fnr: f64,
}

/// Both rates when mail is flagged from this score up.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Setting {
    /// `None` where no score is high enough to be flagged.
    pub threshold: Option<f64>,
    pub fnr: Rate,
    pub fpr: Rate,
}

#[derive(Debug, Serialize)]
pub struct AtFixedRate {
    /// The threshold is the lowest whose false alarm rate here is at most this.
    pub target_fpr: f64,
    #[serde(flatten)]
    pub setting: Setting,
}

/// Two products' misses, each at its own threshold for one false alarm rate. Campaigns count once.
#[derive(Debug, Serialize)]
pub struct AtEqualFalseAlarms {
    pub a: String,
    pub b: String,
    pub fpr: f64,
    #[serde(flatten)]
    pub misses: Overlap,
    /// Allows for the chance in the thresholds too. Before correction.
    pub p: f64,
    pub better: Option<String>,
}

/// One product's scores on one label.
struct Sample {
    label: Label,
    messages: Scores,
    /// The worst copy of each campaign.
    campaigns: Scores,
    unresolved: u64,
}

impl Thresholds {
    pub(super) fn new(
        rows: &Rows,
        campaigns: &Campaigns,
        comparisons: &[Comparison],
        plan: &Plan,
    ) -> Self {
        let usable = |column: &&Column| !column.scores.is_empty() && !column.stopped_early();
        let columns: Vec<_> = rows.products.iter().filter(usable).collect();
        if columns.is_empty() {
            return Thresholds::default();
        }
        let unscored = unscored(rows, campaigns);
        let (mut products, mut legit) = (Vec::new(), Vec::new());
        for column in columns {
            let (samples, without_score) = samples(rows, column, &unscored);
            if let Some(report) = ScoreReport::new(column, &samples, without_score, plan) {
                let [_, good] = samples;
                products.push(report);
                legit.push((column, good.campaigns));
            }
        }
        let comparisons =
            at_equal_false_alarms(rows, campaigns, &legit, comparisons, plan.confidence);
        Thresholds { products, comparisons }
    }
}

/// Each message's campaign and half, still without a score. Copies share a half, or a threshold
/// would be measured on the very mail that chose it.
fn unscored(rows: &Rows, campaigns: &Campaigns) -> Vec<Scored> {
    let with_lot = |lot: u32, campaign| Scored { score: 0.0, campaign, held_out: lot % 2 == 1 };
    let mut all: Vec<_> = rows.messages.iter().map(|row| with_lot(row.lot, None)).collect();
    for (members, number) in campaigns.iter().zip(1..) {
        let lot =
            members.clone().map(|message| rows.messages[message].lot).fold(0, |all, lot| all ^ lot);
        members.for_each(|message| all[message] = with_lot(lot, NonZeroU32::new(number)));
    }
    all
}

/// The score by which a threshold would judge the message, if the product judged it.
fn score(column: &Column, message: usize) -> Option<f64> {
    let flagged = column.verdicts[message].delivery.outcome()?.is_flagged();
    Some(column.score(message).unwrap_or(if flagged { f64::INFINITY } else { f64::NEG_INFINITY }))
}

/// The attacks and the good mail, and how many of each were judged without a score.
fn samples(rows: &Rows, column: &Column, unscored: &[Scored]) -> ([Sample; 2], [u64; 2]) {
    let labels: Vec<_> = rows.groups.iter().map(|group| rows.rated_label(group, column)).collect();
    let (mut scores, mut unresolved, mut without_score) =
        ([Vec::new(), Vec::new()], [0; 2], [0; 2]);
    for (message, row) in rows.messages.iter().enumerate() {
        let Some(label) = labels[row.group as usize] else { continue };
        if let Some(score) = score(column, message) {
            scores[label as usize].push(Scored { score, ..unscored[message] });
            without_score[label as usize] += u64::from(score.is_infinite());
        } else if let Verdict::Unresolved(reason) = column.verdicts[message].delivery {
            unresolved[label as usize] += u64::from(label.could_be_error(reason));
        }
    }
    let sample = |label: Label| {
        let scores = Scores::new(std::mem::take(&mut scores[label as usize]));
        Sample::new(label, scores, unresolved[label as usize])
    };
    (Label::ALL.map(sample), without_score)
}

impl Sample {
    fn new(label: Label, messages: Scores, unresolved: u64) -> Self {
        let campaigns = match label {
            Label::Attack => messages.lowest_copies(),
            Label::Legit => messages.highest_copies(),
        };
        Sample { label, messages, campaigns, unresolved }
    }

    fn rate(&self, threshold: f64, confidence: Confidence) -> Option<Rate> {
        let [messages, campaigns] = [&self.messages, &self.campaigns].map(|scores| {
            (self.label.pick(scores.below(threshold), scores.flagged(threshold)), scores.count())
        });
        Rate::of_counts(messages, campaigns, self.unresolved, false, confidence)
    }
}

impl Setting {
    fn new([attacks, legit]: &[Sample; 2], threshold: f64, confidence: Confidence) -> Option<Self> {
        Some(Setting {
            threshold: Some(threshold).filter(|threshold| threshold.is_finite()),
            fnr: attacks.rate(threshold, confidence)?,
            fpr: legit.rate(threshold, confidence)?,
        })
    }
}

impl ScoreReport {
    fn new(
        column: &Column,
        samples: &[Sample; 2],
        unscored: [u64; 2],
        plan: &Plan,
    ) -> Option<Self> {
        let [attacks, legit] = samples.each_ref().map(|sample| &sample.messages);
        if attacks.count() == unscored[0] || legit.count() == unscored[1] {
            return None;
        }
        let setting = |threshold| Setting::new(samples, threshold, plan.confidence);
        let at_fixed = |target_fpr: f64| {
            let most = Some(most_flagged(target_fpr, legit)).filter(|most| *most > 0)?;
            let threshold = roc::rounded_threshold(attacks, legit, legit.threshold_flagging(most));
            Some(AtFixedRate { target_fpr, setting: setting(threshold)? })
        };
        Some(ScoreReport {
            name: column.name.clone(),
            unscored: unscored[0] + unscored[1],
            one_minus_auc: roc::area_above_curve(attacks, legit, plan.confidence)?,
            curve: roc::curve(attacks, legit)
                .into_iter()
                .map(|(fpr, fnr)| Point { fpr, fnr })
                .collect(),
            table: roc::round_thresholds(attacks, legit).into_iter().filter_map(setting).collect(),
            at_fixed_fpr: FALSE_ALARM_RATES.into_iter().filter_map(at_fixed).collect(),
            recommended: recommended(samples, plan),
        })
    }
}

/// How many of the good messages a false alarm rate allows. The margin is for binary rounding.
fn most_flagged(fpr: f64, legit: &Scores) -> u64 {
    (fpr * legit.count() as f64 + 1e-6) as u64
}

fn recommended(samples: &[Sample; 2], plan: &Plan) -> Option<Setting> {
    let half =
        |held_out| samples.each_ref().map(|s| s.messages.only(|one| one.held_out == held_out));
    let ([attacks, legit], [held_attacks, held_legit]) = (half(false), half(true));
    if [&attacks, &legit, &held_attacks, &held_legit].iter().any(|half| half.count() < FEWEST) {
        return None;
    }
    let share =
        plan.traffic.attack_share_or(samples[0].messages.count(), samples[1].messages.count());
    let miss = share / attacks.count() as f64;
    let false_alarm = plan.false_alarm_cost() * (1.0 - share) / legit.count() as f64;
    let cheapest = roc::cheapest_threshold(&attacks, &legit, miss, false_alarm);
    let held_out = [
        Sample::new(Label::Attack, held_attacks, samples[0].unresolved.div_ceil(2)),
        Sample::new(Label::Legit, held_legit, samples[1].unresolved.div_ceil(2)),
    ];
    Setting::new(&held_out, roc::rounded_threshold(&attacks, &legit, cheapest), plan.confidence)
}

/// At the lowest false alarm rate for which every product has enough good mail.
fn at_equal_false_alarms(
    rows: &Rows,
    campaigns: &Campaigns,
    products: &[(&Column, Scores)],
    comparisons: &[Comparison],
    confidence: Confidence,
) -> Vec<AtEqualFalseAlarms> {
    let is_measurable =
        |fpr: &f64| products.iter().all(|(_, legit)| most_flagged(*fpr, legit) >= FEWEST);
    let Some(fpr) = FALSE_ALARM_RATES.into_iter().find(is_measurable) else { return Vec::new() };
    let scored = |name: &str| products.iter().position(|(column, _)| column.name == name);
    let pairs: Vec<_> = (comparisons.iter())
        .filter(|one| one.label == Label::Attack && one.category.is_none() && one.tested.n > 0)
        .filter_map(|one| Some(([scored(&one.a)?, scored(&one.b)?], one.withheld.is_none())))
        .collect();
    if pairs.is_empty() {
        return Vec::new();
    }
    // The thresholds come from a sample too. The leader must still lead with its own as strict, and
    // the other's as lenient, as chance allows.
    let [lenient, found, strict] = [0, 1, 2];
    let marks = |(column, legit): &(&Column, Scores)| {
        let (lenient, strict) =
            legit.threshold_range(fpr, confidence.risk() / (2 * pairs.len()) as f64);
        [lenient, legit.threshold_flagging(most_flagged(fpr, legit)), strict].map(|threshold| {
            Marks::new(rows, column, |message, _| {
                score(column, message).map(|score| score < threshold)
            })
        })
    };
    let marks: Vec<_> = products.iter().map(marks).collect();
    let place =
        |group: &Group| Vec::from_iter((group.truth.label() == Some(Label::Attack)).then_some(0));
    let places: Vec<_> = rows.groups.iter().map(place).collect();
    let compare = |[a, b]: [usize; 2]| {
        let misses_at = |of_a: usize, of_b: usize| {
            pairs::count(rows, campaigns, &places, 1, [&marks[a][of_a], &marks[b][of_b]])[0]
                .campaigns
        };
        let misses = misses_at(found, found);
        let a_leads = misses.only_a < misses.only_b;
        let Overlap { only_a, only_b, .. } =
            if a_leads { misses_at(strict, lenient) } else { misses_at(lenient, strict) };
        let p = if (only_a < only_b) == a_leads { compare::mcnemar(only_a, only_b) } else { 1.0 };
        let [a, b] = [a, b].map(|product| products[product].0.name.clone());
        AtEqualFalseAlarms { a, b, fpr, misses, p, better: None }
    };
    let mut found: Vec<_> = pairs.iter().map(|(pair, _)| compare(*pair)).collect();
    let corrected = compare::holm(&found.iter().map(|one| one.p).collect::<Vec<_>>());
    for ((one, p), (_, may_win)) in found.iter_mut().zip(corrected).zip(pairs) {
        let leader = if one.misses.only_a < one.misses.only_b { &one.a } else { &one.b };
        one.better = (may_win && p <= confidence.risk()).then(|| leader.clone());
    }
    found
}
