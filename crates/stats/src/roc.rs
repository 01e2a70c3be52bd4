//! What a product's scores say about every threshold at once. Mail is flagged when its score is at
//! or above the threshold.

use std::num::NonZeroU32;

use crate::{Confidence, binomial::Binomial, bounds, compare::Estimate, search::first};

#[derive(Clone, Copy, Debug)]
pub struct Scored {
    /// Never NaN.
    pub score: f64,
    /// Copies share a number, and the numbers are small: they index a table.
    pub campaign: Option<NonZeroU32>,
    /// Whether it is in the half of the mail that no threshold is chosen on.
    pub held_out: bool,
}

/// The scores of mail with one label, lowest first.
#[derive(Clone, Debug, Default)]
pub struct Scores(Vec<Scored>);

impl Scores {
    pub fn new(mut scores: Vec<Scored>) -> Self {
        scores.sort_unstable_by(|a, b| a.score.total_cmp(&b.score));
        Scores(scores)
    }

    pub fn count(&self) -> u64 {
        self.0.len() as u64
    }

    /// How many are let through at this threshold.
    pub fn below(&self, threshold: f64) -> u64 {
        self.0.partition_point(|scored| scored.score < threshold) as u64
    }

    pub fn flagged(&self, threshold: f64) -> u64 {
        self.count() - self.below(threshold)
    }

    /// The score that has `rank` others before it.
    pub fn at(&self, rank: u64) -> Option<f64> {
        self.0.get(rank as usize).map(|scored| scored.score)
    }

    /// The lowest threshold that flags no more than `most` of these.
    pub fn threshold_flagging(&self, most: u64) -> f64 {
        let passed = self.count().checked_sub(most + 1).and_then(|rank| self.at(rank));
        passed.map_or(f64::NEG_INFINITY, f64::next_up)
    }

    /// Thresholds either side of the one that truly flags the share `rate` of such mail. Each is on
    /// the wrong side with at most the chance `risk`.
    pub fn threshold_range(&self, rate: f64, risk: f64) -> (f64, f64) {
        let (n, flagged) = (self.count(), Binomial::new(self.count(), rate));
        let many = first(0, n, |k| flagged.at_least(k + 1) <= risk).unwrap_or(n);
        let few = first(0, n, |k| flagged.at_most(k) > risk).and_then(|k| k.checked_sub(1));
        let lenient = self.threshold_flagging(many).next_down();
        (lenient, few.map_or(f64::INFINITY, |few| self.threshold_flagging(few)))
    }

    /// Each campaign once, at its lowest score: the copy that is missed first.
    pub fn lowest_copies(&self) -> Scores {
        Scores(first_copies(self.0.iter()))
    }

    /// Each campaign once, at its highest score: the copy that is flagged first.
    pub fn highest_copies(&self) -> Scores {
        let mut copies = first_copies(self.0.iter().rev());
        copies.reverse();
        Scores(copies)
    }

    pub fn only(&self, keep: impl Fn(&Scored) -> bool) -> Scores {
        Scores(self.0.iter().copied().filter(keep).collect())
    }
}

fn first_copies<'a>(scores: impl Iterator<Item = &'a Scored>) -> Vec<Scored> {
    let mut seen = Vec::new();
    let is_first = |scored: &Scored| {
        scored.campaign.is_none_or(|number| !std::mem::replace(slot(&mut seen, number), true))
    };
    scores.copied().filter(is_first).collect()
}

fn slot<T: Clone + Default>(table: &mut Vec<T>, campaign: NonZeroU32) -> &mut T {
    let index = campaign.get() as usize;
    if index >= table.len() {
        table.resize(index + 1, T::default());
    }
    &mut table[index]
}

/// The threshold at which misses and false alarms cost least, given the cost of one of each. Among
/// equals it is the highest, which flags least. Infinite if flagging nothing is best.
pub fn cheapest_threshold(attacks: &Scores, legit: &Scores, miss: f64, false_alarm: f64) -> f64 {
    let mut best = (attacks.count() as f64 * miss, f64::INFINITY);
    let mut passed = legit.0.len();
    for (misses, attack) in attacks.0.iter().enumerate().rev() {
        while passed > 0 && legit.0[passed - 1].score >= attack.score {
            passed -= 1;
        }
        let cost = misses as f64 * miss + (legit.0.len() - passed) as f64 * false_alarm;
        if cost < best.0 {
            best = (cost, attack.score);
        }
    }
    best.1
}

/// The threshold with the fewest digits that flags just the same mail as this one, near the middle
/// of the gap between the scores. Infinite if it flags no finite score.
pub fn rounded_threshold(attacks: &Scores, legit: &Scores, threshold: f64) -> f64 {
    let both = [attacks, legit];
    let last_passed = |scores: &&Scores| scores.at(scores.below(threshold).checked_sub(1)?);
    let passed = both.iter().filter_map(last_passed).fold(f64::NEG_INFINITY, f64::max);
    let flagged =
        both.iter().filter_map(|s| s.at(s.below(threshold))).fold(f64::INFINITY, f64::min);
    let aim = if passed.is_finite() { passed.midpoint(flagged) } else { flagged };
    let rounded =
        |decimals: usize| [aim, flagged].map(|value| format!("{value:.decimals$}").parse());
    let mut candidates = (0..17).flat_map(rounded).flatten();
    // Adding zero turns -0 into 0.
    candidates.find(|value| passed < *value && *value <= flagged).unwrap_or(flagged) + 0.0
}

/// About ten round thresholds, from the median of one label's scores to that of the other's.
pub fn round_thresholds(attacks: &Scores, legit: &Scores) -> Vec<f64> {
    let median = |scores: &Scores| {
        let finite = scores.below(f64::MIN) + scores.below(f64::INFINITY);
        scores.at(finite / 2).filter(|score| score.is_finite())
    };
    let Some((a, b)) = median(attacks).zip(median(legit)) else { return Vec::new() };
    let (least, most) = (a.min(b), a.max(b));
    let power = ((most - least) / 10.0).log10().floor();
    let fits = |step: &i64| (most - least) / (*step as f64 * 10_f64.powf(power)) <= 10.0;
    let step = [1, 2, 5].into_iter().find(fits).unwrap_or(10);
    let first = (least / (step as f64 * 10_f64.powf(power))).floor();
    if !(first.abs() < 1e15 && power.is_finite()) {
        return vec![most];
    }
    // Through text, so that 3 steps of 0.1 are 0.3.
    let nth = |index: i64| format!("{}e{power}", (first as i64 + index) * step).parse().ok();
    (1..=11).filter_map(nth).filter(|threshold| *threshold <= most).collect()
}

/// False alarm rates and miss rates along the ROC curve, from the highest threshold down. The
/// points are spaced for logarithmic axes.
pub fn curve(attacks: &Scores, legit: &Scores) -> Vec<(f64, f64)> {
    let spaced = |n: u64| {
        std::iter::successors(Some(0), |rank| Some(rank + 1 + rank / 5))
            .take_while(move |rank| *rank < n)
    };
    let lowest = spaced(attacks.count()).filter_map(|rank| attacks.at(rank));
    let highest = spaced(legit.count()).map(|rank| legit.threshold_flagging(rank));
    let mut thresholds: Vec<_> =
        lowest.chain(highest).chain([f64::NEG_INFINITY, f64::INFINITY]).collect();
    thresholds.sort_by(|a, b| b.total_cmp(a));
    let share = |part: u64, all: &Scores| part as f64 / all.count() as f64;
    let point = |at: f64| (share(legit.flagged(at), legit), share(attacks.below(at), attacks));
    let mut points: Vec<_> = thresholds.into_iter().map(point).collect();
    points.dedup();
    points
}

/// 1-AUC: the chance that an attack scores below a good message, with ties counted half.
///
/// The variance is DeLong's, summed by campaign. A few stray messages often hold most of this
/// figure, and a sample may lack them, so each end of the interval is taken as if one more
/// campaign, as large as the largest, had gone wholly that way (Fay and Feuer, 1997).
pub fn area_above_curve(
    attacks: &Scores,
    legit: &Scores,
    confidence: Confidence,
) -> Option<Estimate> {
    if attacks.0.is_empty() || legit.0.is_empty() {
        return None;
    }
    let value =
        placements(legit, attacks).map(|(_, share)| share).sum::<f64>() / legit.0.len() as f64;
    let mut campaigns: Vec<(f64, [f64; 2])> = Vec::new();
    let (mut variance, mut largest) = (0.0, 0.0_f64);
    for (side, (own, other)) in [(legit, attacks), (attacks, legit)].into_iter().enumerate() {
        let weight = 1.0 / own.0.len() as f64;
        largest = largest.max(weight);
        for (campaign, below) in placements(own, other) {
            let wrong_side = if side == 0 { below } else { 1.0 - below };
            let pull = (wrong_side - value) * weight;
            match campaign.map(|number| slot(&mut campaigns, number)) {
                None => variance += pull * pull,
                Some((pulls, weights)) => {
                    *pulls += pull;
                    weights[side] += weight;
                    largest = largest.max(weights[side]);
                }
            }
        }
    }
    variance += campaigns.iter().map(|(pull, _)| pull * pull).sum::<f64>();
    let high = |value: f64| {
        let step = (1.0 - value) * largest / (1.0 + largest);
        beta_quantile(value + step, variance + step * step, confidence.risk() / 2.0).max(value)
    };
    Some(Estimate { value, low: 1.0 - high(1.0 - value), high: high(value) })
}

/// For each of `own`, the share of `other` that scores below it, with ties counted half.
fn placements<'a>(
    own: &'a Scores,
    other: &'a Scores,
) -> impl Iterator<Item = (Option<NonZeroU32>, f64)> + 'a {
    let (mut below, mut not_above) = (0, 0);
    own.0.iter().map(move |scored| {
        while other.0.get(below).is_some_and(|next| next.score < scored.score) {
            below += 1;
        }
        while other.0.get(not_above).is_some_and(|next| next.score <= scored.score) {
            not_above += 1;
        }
        (scored.campaign, (below + not_above) as f64 / (2 * other.0.len()) as f64)
    })
}

/// The value that a beta distribution of this mean and variance exceeds with the chance `risk`. Its
/// smaller shape is rounded down to a whole number, which widens it and makes it a binomial bound.
fn beta_quantile(mean: f64, variance: f64, risk: f64) -> f64 {
    let near = mean.min(1.0 - mean);
    let shape = (near * (near * (1.0 - near) / variance - 1.0)).min(1e9) as u64;
    if mean > 0.5 && shape == 0 {
        return 1.0;
    }
    let shape = shape.max(1);
    let n = (shape as f64 / near).round() as u64 - 1;
    bounds::upper(if mean > 0.5 { n - shape } else { shape - 1 }, n, risk)
}
