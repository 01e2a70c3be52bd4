//! Whether two products' error rates differ, and by how much.

use std::f64::consts::TAU;

use serde::Serialize;

use crate::{Bounds, Confidence, binomial::Binomial, search::first};

/// An estimate with its two-sided interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Estimate {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

/// The two-sided p-value of the exact McNemar test, from the errors that each product made alone.
pub fn mcnemar(only_a: u64, only_b: u64) -> f64 {
    (2.0 * Binomial::new(only_a + only_b, 0.5).at_most(only_a.min(only_b))).min(1.0)
}

/// The same question where the run may have stopped because of what it had found: one over the
/// likelihood ratio of a uniform mixture of leanings (Robbins, 1970).
pub fn mcnemar_at_any_stop(only_a: u64, only_b: u64) -> f64 {
    let disagreements = only_a + only_b;
    ((disagreements + 1) as f64 * Binomial::new(disagreements, 0.5).exactly(only_a)).min(1.0)
}

/// A's rate less B's on `n` messages that both judged. `None` where `n` is 0.
///
/// The difference is the share of messages on which they disagree, times how far those lean to one
/// side. Each factor has an exact interval, and the ends are the extremes of the product over the
/// ellipse through them. So the interval holds zero just when [`mcnemar`] finds no difference.
pub fn paired_difference(
    only_a: u64,
    only_b: u64,
    n: u64,
    confidence: Confidence,
) -> Option<Estimate> {
    let share = Bounds::new(only_a + only_b, n, confidence)?;
    let Some(lean) = Bounds::new(only_a, only_a + only_b, confidence) else {
        return Some(Estimate { value: 0.0, low: -share.high, high: share.high });
    };
    let toward = |bounds: Bounds, part: f64| {
        let end = if part < 0.0 { bounds.low } else { bounds.high };
        bounds.rate + (end - bounds.rate) * part.abs()
    };
    let value = (only_a as f64 - only_b as f64) / n as f64;
    let mut difference = Estimate { value, low: value, high: value };
    for degree in 0..360 {
        let (sine, cosine) = (f64::from(degree) / 360.0 * TAU).sin_cos();
        let product = toward(share, cosine) * (2.0 * toward(lean, sine) - 1.0);
        difference.low = difference.low.min(product);
        difference.high = difference.high.max(product);
    }
    Some(difference)
}

/// The two-sided p-value of Fisher's exact test, for products that judged different messages: the
/// chance of every split of the errors that is no likelier than the one seen.
pub fn fisher(a: Bounds, b: Bounds) -> f64 {
    let (errors, messages) = (a.k + b.k, a.n + b.n);
    let term = |k, n| Binomial::new(n, errors as f64 / messages as f64).ln_exactly(k);
    let ln_chance = |k: u64| term(k, a.n) + term(errors - k, b.n) - term(errors, messages);
    // The margin keeps a tie from being lost to rounding.
    let seen = ln_chance(a.k) + 1e-7;
    let mode = (u128::from(errors + 1) * u128::from(a.n + 1) / u128::from(messages + 2)) as u64;
    if ln_chance(mode) <= seen {
        return 1.0;
    }
    let tail = |steps: u64, split: &dyn Fn(u64) -> u64| -> f64 {
        let start = first(1, steps, |step| ln_chance(split(step)) <= seen).unwrap_or(steps + 1);
        let terms = (start..=steps).map(|step| ln_chance(split(step)));
        terms.take_while(|term| *term > seen - 45.0).map(f64::exp).sum()
    };
    let below = tail(mode - errors.saturating_sub(b.n), &|step| mode - step);
    (below + tail(errors.min(a.n) - mode, &|step| mode + step)).min(1.0)
}

/// A's rate less B's on different messages: Newcombe's square-and-add rule, on exact bounds.
pub fn unpaired_difference(a: Bounds, b: Bounds) -> Estimate {
    let value = a.rate - b.rate;
    Estimate {
        value,
        low: value - (a.rate - a.low).hypot(b.high - b.rate),
        high: value + (a.high - a.rate).hypot(b.rate - b.low),
    }
}

/// Holm's correction (1979) of a family of p-values, in the order given.
pub fn holm(p_values: &[f64]) -> Vec<f64> {
    let mut order: Vec<usize> = (0..p_values.len()).collect();
    order.sort_by(|&a, &b| p_values[a].total_cmp(&p_values[b]));
    let mut corrected = vec![0.0; p_values.len()];
    let mut highest = 0.0_f64;
    for (rank, index) in order.into_iter().enumerate() {
        highest = highest.max(p_values[index] * (p_values.len() - rank) as f64);
        corrected[index] = highest.min(1.0);
    }
    corrected
}
