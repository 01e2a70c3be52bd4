//! Exact bounds on an error rate: Clopper and Pearson, Biometrika 26 (1934).

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::binomial::{Binomial, logistic};

/// `k` errors in `n` messages, and the true rates that this leaves plausible.
#[derive(Serialize, Clone, Copy, Debug, PartialEq)]
pub struct Bounds {
    pub k: u64,
    pub n: u64,
    pub rate: f64,
    /// The lower end of the two-sided interval.
    pub low: f64,
    /// The upper end of the two-sided interval.
    pub high: f64,
    /// The one-sided upper bound.
    pub upper: f64,
}

/// How often a bound must hold: from 0.5 to 0.999999.
#[derive(Serialize, Deserialize, Clone, Copy, Debug, PartialEq)]
#[serde(try_from = "f64")]
pub struct Confidence(f64);

#[derive(Debug, thiserror::Error)]
#[error("{0} is not a confidence: write one from 0.5 to 0.999999, such as 0.95 or 95%")]
pub struct BadConfidence(String);

impl Bounds {
    /// `None` where `n` is 0.
    ///
    /// # Panics
    /// If `k` is above `n`.
    pub fn new(k: u64, n: u64, confidence: Confidence) -> Option<Bounds> {
        assert!(k <= n, "{k} errors in {n} messages");
        let risk = confidence.risk();
        (n > 0).then(|| Bounds {
            k,
            n,
            rate: k as f64 / n as f64,
            low: lower(k, n, risk / 2.0),
            high: upper(k, n, risk / 2.0),
            upper: upper(k, n, risk),
        })
    }
}

/// The rate at which `k` errors or more have the chance `risk`, which is at most a half.
pub(crate) fn lower(k: u64, n: u64, risk: f64) -> f64 {
    logistic(lower_log_odds(k, n, risk))
}

/// The rate at which `k` errors or fewer have the chance `risk`, which is at most a half.
pub(crate) fn upper(k: u64, n: u64, risk: f64) -> f64 {
    logistic(-lower_log_odds(n - k, n, risk))
}

/// Newton's method on ln P(X ≥ k), which is concave in the log odds. From the observed rate the
/// first step lands below the answer and the rest climb to it, so no bracket is needed.
fn lower_log_odds(k: u64, n: u64, risk: f64) -> f64 {
    if k == 0 {
        return f64::NEG_INFINITY;
    } else if k == n {
        let ln_rate = risk.ln() / n as f64;
        return ln_rate - (-ln_rate.exp_m1()).ln();
    }
    let mut log_odds = (k as f64 / (n - k) as f64).ln();
    // About six steps are taken.
    for _ in 0..50 {
        let errors = Binomial::from_log_odds(n, log_odds);
        let tail = errors.tail_over_term(k);
        let slope = k as f64 * logistic(-log_odds) / tail;
        let step = (risk.ln() - errors.ln_exactly(k) - tail.ln()) / slope;
        log_odds += step;
        if step.abs() < 1e-13 {
            break;
        }
    }
    log_odds
}

impl Confidence {
    pub fn get(self) -> f64 {
        self.0
    }

    /// How often a bound may fail: `1 - confidence`, without the binary rounding of the decimal
    /// that was typed, which would be a part in 10^10 at 0.999999.
    pub fn risk(self) -> f64 {
        ((1.0 - self.0) * 1e14).round() / 1e14
    }
}

impl Default for Confidence {
    fn default() -> Self {
        Confidence(0.95)
    }
}

impl TryFrom<f64> for Confidence {
    type Error = BadConfidence;

    fn try_from(level: f64) -> Result<Self, BadConfidence> {
        match (0.5..=0.999999).contains(&level) {
            true => Ok(Confidence(level)),
            false => Err(BadConfidence(level.to_string())),
        }
    }
}

impl FromStr for Confidence {
    type Err = BadConfidence;

    fn from_str(text: &str) -> Result<Self, BadConfidence> {
        let level = match text.trim().strip_suffix('%') {
            Some(percent) => format!("{}e-2", percent.trim()).parse::<f64>(),
            None => text.trim().parse(),
        };
        let level = level.ok().and_then(|level| level.try_into().ok());
        level.ok_or_else(|| BadConfidence(format!("{text:?}")))
    }
}

/// As a percentage with every digit that was given: `95%`, `99.9999%`.
impl fmt::Display for Confidence {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}%", (self.0 * 1e12).round() / 1e10)
    }
}
