//! Evidence that may be looked at after every message.
//!
//! By Ville's inequality, a likelihood ratio against the true rate reaches `1 / risk` with at most
//! the chance `risk`, however long it is watched. So does a weighted average of such ratios
//! (Robbins, 1970). The bounds here are the rates at which that average reaches `1 / risk`, and the
//! sequential gate passes when the upper one clears the limit.

use crate::{Bounds, Confidence, binomial::logistic};

/// Ratios of odds by which a rate may be lower than the one under test, with weights that sum to 1.
/// Nearly all is on a half, which makes the gate Wald's test in all but name. The rest keeps the
/// bound close to the rate once there are many errors.
const LOWER_BY: [(f64, f64); 6] =
    [(0.125, 0.06), (0.5, 0.88), (0.75, 0.03), (0.875, 0.01), (0.9375, 0.01), (0.98, 0.01)];

/// The same for a rate that may be higher. A gate gives up after a handful of errors, so much of the
/// weight is on large ratios, which a handful can show.
const HIGHER_BY: [(f64, f64); 8] = [
    (32.0, 0.05),
    (8.0, 0.25),
    (4.0, 0.3),
    (2.0, 0.2),
    (1.4, 0.1),
    (1.15, 0.05),
    (1.06, 0.03),
    (1.02, 0.02),
];

/// How many times the limit a rate must seem to be, for the gate to wait until it can say so.
const FAR_ABOVE: f64 = 3.0;

/// The weighted likelihood ratio against one rate, ready for any counts.
#[derive(Clone, Debug)]
struct Evidence(Vec<Term>);

#[derive(Clone, Copy, Debug)]
struct Term {
    weight: f64,
    per_error: f64,
    per_message: f64,
}

impl Evidence {
    fn against(rate: f64, alternatives: &[(f64, f64)]) -> Self {
        let term = |&(ratio, weight): &(f64, f64)| Term {
            weight,
            per_error: ratio.ln(),
            per_message: -((ratio - 1.0) * rate).ln_1p(),
        };
        Evidence(alternatives.iter().map(term).collect())
    }

    fn reaches(&self, k: u64, n: u64, risk: f64) -> bool {
        let ratio = |term: &Term| {
            term.weight * (k as f64 * term.per_error + n as f64 * term.per_message).exp()
        };
        self.0.iter().map(ratio).sum::<f64>() * risk >= 1.0
    }
}

impl Bounds {
    /// Like [`Bounds::new`], but these hold even if the run was stopped because of what it had
    /// found so far. They are always wider.
    pub fn at_any_stop(k: u64, n: u64, confidence: Confidence) -> Option<Bounds> {
        assert!(k <= n, "{k} errors in {n} messages");
        // `end` is the rate, 0 or 1, toward which the evidence grows.
        let bound = |alternatives: &[(f64, f64)], risk: f64, end: f64| {
            let ruled_out = |rate| Evidence::against(rate, alternatives).reaches(k, n, risk);
            if !ruled_out(end) {
                return end;
            }
            let (mut inside, mut outside) = (50.0 - 100.0 * end, 100.0 * end - 50.0);
            for _ in 0..60 {
                let middle = (inside + outside) / 2.0;
                *if ruled_out(logistic(middle)) { &mut outside } else { &mut inside } = middle;
            }
            logistic(outside)
        };
        let risk = confidence.risk();
        (n > 0).then(|| Bounds {
            k,
            n,
            rate: k as f64 / n as f64,
            low: bound(&HIGHER_BY, risk / 2.0, 0.0),
            high: bound(&LOWER_BY, risk / 2.0, 1.0),
            upper: bound(&LOWER_BY, risk, 1.0),
        })
    }
}

/// A test of one rate against one limit, to be asked after every message.
#[derive(Clone, Debug)]
pub struct Test {
    limit: f64,
    risk: f64,
    give_up_risk: f64,
    under_limit: Evidence,
    over_limit: Evidence,
}

impl Test {
    /// `give_up_risk` is the greatest chance of giving up on a filter at half the limit.
    pub fn new(limit: f64, confidence: Confidence, give_up_risk: f64) -> Self {
        let under_limit = Evidence::against(limit, &LOWER_BY);
        let over_limit = Evidence::against(limit, &HIGHER_BY);
        Test { limit, risk: confidence.risk(), give_up_risk, under_limit, over_limit }
    }

    /// Whether the `upper` of [`Bounds::at_any_stop`] clears the limit.
    pub fn passes(&self, k: u64, n: u64) -> bool {
        self.under_limit.reaches(k, n, self.risk)
    }

    /// Whether the limit explains the errors so much better than half of it that the run should
    /// end. That alone does not show the rate to be above the limit. So while the errors are far
    /// above it, the run waits for the few more that do.
    pub fn gives_up(&self, k: u64, n: u64) -> bool {
        let per_correct = (-self.limit).ln_1p() - (-self.limit / 2.0).ln_1p();
        let is_far_above = k as f64 >= FAR_ABOVE * self.limit * n as f64;
        (!is_far_above || self.over_limit.reaches(k, n, self.risk / 2.0))
            && k as f64 * std::f64::consts::LN_2 + (n - k) as f64 * per_correct
                >= -self.give_up_risk.ln()
    }
}
