//! How much mail a test needs.

use std::collections::HashMap;

use serde::Serialize;

use crate::{Bounds, Confidence, MAX_MESSAGES, binomial::Binomial, search::first};

/// No design is sought that expects more errors than this. Its rates would be a few parts in a
/// thousand apart.
pub const MAX_ERRORS: u64 = 1_000_000;

/// A test that passes with `allow` errors or fewer in `messages`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Design {
    pub messages: u64,
    pub allow: u64,
}

impl Design {
    /// The fewest messages in which `allow` errors still show a rate under `limit`. `None` above
    /// [`MAX_MESSAGES`].
    pub fn allowing(allow: u64, limit: f64, confidence: Confidence) -> Option<Design> {
        let shows = |n| Binomial::new(n, limit).at_most(allow) <= confidence.risk();
        first(allow + 1, MAX_MESSAGES, shows).map(|messages| Design { messages, allow })
    }

    /// The smallest test of `limit` that a filter at `true_rate` passes with the chance `power`.
    pub fn with_power(
        limit: f64,
        true_rate: f64,
        power: f64,
        confidence: Confidence,
    ) -> Option<Design> {
        let design = |allow| Design::allowing(allow, limit, confidence);
        // Power rises in a sawtooth, so bisection alone could skip the smallest design. One message
        // short of a design, the test takes too much risk. If even that lacks the power, so does
        // every smaller test (Neyman and Pearson), and the scan may start there.
        let may_reach = |allow| {
            design(allow).is_none_or(|d| {
                Design { messages: d.messages - 1, allow }.pass_chance(true_rate) >= power
            })
        };
        let start = first(0, MAX_ERRORS, may_reach)?.saturating_sub(1);
        (start..=MAX_ERRORS).map_while(design).find(|d| d.pass_chance(true_rate) >= power)
    }

    pub fn pass_chance(self, true_rate: f64) -> f64 {
        Binomial::new(self.messages, true_rate).at_most(self.allow)
    }
}

/// About how many messages make the two-sided interval no wider than `width`, if errors come at
/// `rate`.
pub fn for_width(rate: f64, width: f64, confidence: Confidence) -> Option<Bounds> {
    let expected = |n| Bounds::new((rate * n as f64).round() as u64, n, confidence);
    let most = (MAX_ERRORS as f64 / rate.min(1.0 - rate)).min(MAX_MESSAGES as f64) as u64;
    first(1, most, |n| expected(n).is_some_and(|b| b.high - b.low <= width)).and_then(expected)
}

/// About how many messages it takes for a rate seen at `rate` to have its interval wholly on one
/// side of `limit`, starting from `messages`.
pub fn to_settle(rate: f64, limit: f64, messages: u64, confidence: Confidence) -> Option<u64> {
    let settled = |n| {
        let expected = Bounds::new((rate * n as f64).round() as u64, n, confidence);
        expected.is_some_and(|bounds| bounds.upper <= limit || bounds.low > limit)
    };
    first(messages, (MAX_ERRORS as f64 / rate).min(MAX_MESSAGES as f64) as u64, settled)
}

/// About how many messages, judged by both products, let the exact McNemar test name the better one
/// with the chance `power`. `only_better` and `only_worse` are the rates of errors that each makes
/// alone, and `risk` is the level of the two-sided test.
pub fn to_tell_apart(only_better: f64, only_worse: f64, power: f64, risk: f64) -> Option<u64> {
    let disagree = (only_better + only_worse).min(1.0);
    let mut known = HashMap::new();
    let mut win_chance = |disagreements: u64| {
        *known.entry(disagreements).or_insert_with(|| {
            let even = Binomial::new(disagreements, 0.5);
            let needed =
                first(disagreements / 2, disagreements, |k| even.at_least(k) <= risk / 2.0);
            needed.map_or(0.0, |k| Binomial::new(disagreements, only_worse / disagree).at_least(k))
        })
    };
    let most = (MAX_ERRORS as f64 / disagree).min(MAX_MESSAGES as f64) as u64;
    first(1, most, |n| {
        let mean = n as f64 * disagree;
        let reach = 6.0 * mean.sqrt() + 6.0;
        // Past a few thousand disagreements, some hundred evenly spaced terms give the average.
        let stride = (reach / 200.0) as u64 | 1;
        let start = (mean - reach) as u64 / stride * stride;
        let (mut wins, mut total) = (0.0, 0.0);
        for disagreements in (start..=n.min((mean + reach) as u64)).step_by(stride as usize) {
            let chance = Binomial::new(n, disagree).exactly(disagreements);
            wins += chance * win_chance(disagreements);
            total += chance;
        }
        wins / total >= power
    })
}
