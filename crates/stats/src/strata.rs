//! Rates of a stream from a few labels, drawn at random within strata.
//!
//! Each stratum has bounds that hold at every sample size at once (Waudby-Smith and Ramdas,
//! "Confidence sequences for sampling without replacement", 2020). So it cannot matter how the
//! labels were shared among the strata, or when the reviewer stopped.

use crate::{
    Bounds, Confidence,
    binomial::ln_factorial,
    bounds::{lower, upper},
    search::first,
};

/// The share of the risk that is spent on the unlabelled mail. The rest is spent, as in any exact
/// bound, on the stream being itself a sample of the mail to come.
const UNLABELLED_RISK: f64 = 0.8;

/// Beta priors on the share that is sought, with equal weights. Most strata are nearly pure.
const PRIORS: [(u64, u64); 5] = [(1, 1), (1, 30), (30, 1), (1, 1000), (1000, 1)];

/// What the labels say of how many messages in one stratum are of the kind sought.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Stratum {
    pub size: u64,
    /// The first so many in a random order.
    pub drawn: u64,
    /// Of those drawn.
    pub found: u64,
    /// Of those drawn: the reviewer could not tell.
    pub unsure: u64,
    /// Labelled out of turn, so that they stand only for themselves: of the kind, and not of it.
    pub also_found: u64,
    pub also_other: u64,
    /// The share to assume until something is drawn. It has no part in the bounds.
    pub guess: f64,
    /// Labelled in full before the draw, so that no risk is spent on it.
    pub is_known: bool,
}

impl Stratum {
    pub fn share(&self) -> f64 {
        match self.drawn - self.unsure {
            0 => self.guess,
            told => self.found as f64 / told as f64,
        }
    }

    /// What the labels leave possible, with no appeal to chance.
    pub fn possible(&self) -> (u64, u64) {
        let other = self.drawn - self.found - self.unsure + self.also_other;
        (self.found + self.also_found, self.size - other)
    }

    pub fn estimate(&self) -> f64 {
        let (least, most) = self.possible();
        (self.share() * self.size as f64).clamp(least as f64, most as f64)
    }

    /// The fewest and the most there can be. They ever fail with at most the chance `risk`.
    pub fn bounds(&self, risk: f64) -> (u64, u64) {
        let (least, most) = self.possible();
        let other = self.drawn - self.found - self.unsure;
        let low = self.size - self.most(other + self.unsure, risk);
        let high = self.most(self.found + self.unsure, risk);
        (low.clamp(least, most), high.clamp(least, most))
    }

    /// The largest count that `found` among those drawn does not rule out.
    fn most(&self, found: u64, risk: f64) -> u64 {
        let (size, other) = (self.size, self.drawn - found);
        if other == 0 {
            return size;
        }
        let ln_beta =
            |a: u64, b: u64| ln_factorial(a - 1) + ln_factorial(b - 1) - ln_factorial(a + b - 1);
        let priors = PRIORS.map(|(a, b)| ln_beta(found + a, other + b) - ln_beta(a, b));
        let top = priors.into_iter().fold(f64::MIN, f64::max);
        let mean =
            priors.iter().map(|prior| (prior - top).exp()).sum::<f64>() / PRIORS.len() as f64;
        let ln_falling = |from: u64, steps: u64| ln_factorial(from) - ln_factorial(from - steps);
        let floor = top + mean.ln() + risk.ln() + ln_falling(size, self.drawn);
        let is_ruled_out =
            |count| ln_falling(count, found) + ln_falling(size - count, other) <= floor;
        let likeliest = (u128::from(found) * u128::from(size + 1) / u128::from(self.drawn)) as u64;
        first(likeliest + 1, size - other, is_ruled_out).map_or(size - other, |count| count - 1)
    }

    /// As it would be with `more` drawn, if they were like those so far.
    pub fn after(&self, more: u64) -> Stratum {
        let drawn = (self.drawn + more).min(self.size);
        let found = (self.share() * (drawn - self.drawn) as f64).round() as u64;
        Stratum { drawn, found: self.found + found, also_found: 0, also_other: 0, ..*self }
    }
}

/// The rate of errors among the messages sought, where `wrong` are the strata in which such a
/// message is an error and `right` those in which it is not. `k` and `n` are estimates. `None` where
/// no such message is expected.
pub fn rate(wrong: &[Stratum], right: &[Stratum], confidence: Confidence) -> Option<Bounds> {
    let sampled = wrong.iter().chain(right).filter(|stratum| !stratum.is_known).count();
    let each = confidence.risk() * UNLABELLED_RISK / sampled.max(1) as f64;
    let [(k, fewest_wrong, most_wrong), (others, fewest_right, most_right)] =
        [wrong, right].map(|strata| {
            let bounds = strata.iter().map(|stratum| stratum.bounds(each));
            let (low, high) = bounds.fold((0, 0), |sum, one| (sum.0 + one.0, sum.1 + one.1));
            let estimate = strata.iter().map(Stratum::estimate).sum::<f64>().round() as u64;
            (estimate.clamp(low, high), low, high)
        });
    let (n, risk) = (k + others, confidence.risk() * (1.0 - UNLABELLED_RISK));
    (n > 0).then(|| Bounds {
        k,
        n,
        rate: k as f64 / n as f64,
        low: lower(fewest_wrong, fewest_wrong + most_right, risk / 2.0),
        high: upper(most_wrong, most_wrong + fewest_right, risk / 2.0),
        upper: upper(most_wrong, most_wrong + fewest_right, risk),
    })
}

/// Shares labels among strata, each to where it narrows the two rates most.
pub struct Allocation {
    /// Attacks are what is sought.
    strata: Vec<Stratum>,
    /// For each product, the share of each stratum that it flagged.
    flagged: Vec<Vec<f64>>,
    /// For each stratum: the labels allotted, and the bounds on its attacks once they are in.
    allotted: Vec<(u64, (u64, u64))>,
    risk: f64,
}

impl Allocation {
    pub fn new(strata: Vec<Stratum>, flagged: Vec<Vec<f64>>, confidence: Confidence) -> Self {
        let risk = confidence.risk() * UNLABELLED_RISK / strata.len().max(1) as f64;
        let allotted = strata.iter().map(|stratum| (0, stratum.bounds(risk))).collect();
        Allocation { strata, flagged, allotted, risk }
    }

    /// The stratum for one more label, among those that `has_more`.
    ///
    /// Each rate is a ratio of two of the four counts of a product. A stratum's gain is the part of
    /// those counts that it leaves open, over the labels it has: one more shrinks it by about that.
    pub fn next(&mut self, has_more: impl Fn(usize) -> bool) -> Option<usize> {
        let count = self.strata.len();
        let mut open = vec![0.0; count];
        for flagged in &self.flagged {
            for (is_attack, is_flagged) in
                [(true, true), (true, false), (false, true), (false, false)]
            {
                let weight = |at: usize| if is_flagged { flagged[at] } else { 1.0 - flagged[at] };
                let most = |at: usize| match self.allotted[at].1 {
                    (_, high) if is_attack => high,
                    (low, _) => self.strata[at].size - low,
                };
                let total: f64 = (0..count).map(|at| weight(at) * most(at) as f64).sum();
                for (at, (_, (low, high))) in self.allotted.iter().enumerate() {
                    open[at] += weight(at) * (high - low) as f64 / total.max(1.0);
                }
            }
        }
        // Until every stratum has a label there is no estimate.
        let gain = |at: usize| match self.strata[at].drawn + self.allotted[at].0 {
            0 => 1e9 + open[at],
            labels => open[at] / (labels + 1) as f64,
        };
        let best =
            (0..count).filter(|at| has_more(*at)).max_by(|a, b| gain(*a).total_cmp(&gain(*b)))?;
        let more = self.allotted[best].0 + 1;
        self.allotted[best] = (more, self.strata[best].after(more).bounds(self.risk));
        Some(best)
    }
}
