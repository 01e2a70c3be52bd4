//! The binomial distribution, accurate to the last few digits at any sample size.
//!
//! Terms use the saddle-point form of Loader, "Fast and accurate computation of binomial
//! probabilities" (2000). Differences of log-gammas lose most of their digits at mail-sized samples.

use std::f64::consts::TAU;

/// The number of errors among `n` messages that each go wrong independently.
#[derive(Clone, Copy, Debug)]
pub struct Binomial {
    n: u64,
    p: f64,
    /// `1 - p`, held apart so that neither loses digits near zero.
    q: f64,
}

impl Binomial {
    pub fn new(n: u64, rate: f64) -> Self {
        Binomial { n, p: rate, q: 1.0 - rate }
    }

    pub(crate) fn from_log_odds(n: u64, log_odds: f64) -> Self {
        Binomial { n, p: logistic(log_odds), q: logistic(-log_odds) }
    }

    /// The chance of exactly `k` errors.
    pub fn exactly(self, k: u64) -> f64 {
        self.ln_exactly(k).exp()
    }

    /// The chance of `k` errors or more.
    pub fn at_least(self, k: u64) -> f64 {
        if k == 0 {
            1.0
        } else if k > self.n {
            0.0
        } else if k as f64 >= self.n as f64 * self.p {
            self.tail(k)
        } else {
            1.0 - self.mirrored().tail(self.n - k + 1)
        }
    }

    /// The chance of `k` errors or fewer.
    pub fn at_most(self, k: u64) -> f64 {
        self.mirrored().at_least(self.n.saturating_sub(k))
    }

    fn mirrored(self) -> Self {
        Binomial { n: self.n, p: self.q, q: self.p }
    }

    fn tail(self, k: u64) -> f64 {
        (self.exactly(k) * self.tail_over_term(k)).min(1.0)
    }

    /// P(X ≥ k) / P(X = k), for `k` at or above the mean. Terms only shrink from there, so the sum
    /// ends within about nine standard deviations.
    pub(crate) fn tail_over_term(self, k: u64) -> f64 {
        let odds = self.p / self.q;
        let (mut term, mut sum) = (1.0, 1.0);
        for errors in k..self.n {
            term *= (self.n - errors) as f64 / (errors + 1) as f64 * odds;
            sum += term;
            if term < sum * 1e-18 {
                break;
            }
        }
        sum
    }

    pub(crate) fn ln_exactly(self, k: u64) -> f64 {
        let Binomial { n, p, q } = self;
        if k > n {
            return f64::NEG_INFINITY;
        } else if n == 0 {
            return 0.0;
        } else if k == 0 {
            return n as f64 * if p < 0.5 { (-p).ln_1p() } else { q.ln() };
        } else if k == n {
            return self.mirrored().ln_exactly(0);
        }
        let (wrong, right, all) = (k as f64, (n - k) as f64, n as f64);
        stirling_error(n)
            - stirling_error(k)
            - stirling_error(n - k)
            - deviance(wrong, all * p)
            - deviance(right, all * q)
            - 0.5 * (TAU * wrong * (right / all)).ln()
    }
}

pub(crate) fn logistic(log_odds: f64) -> f64 {
    1.0 / (1.0 + (-log_odds).exp())
}

pub(crate) fn ln_factorial(n: u64) -> f64 {
    let x = n as f64;
    if n == 0 { 0.0 } else { x * x.ln() - x + (TAU * x).ln() / 2.0 + stirling_error(n) }
}

/// ln(n!) less Stirling's approximation of it, for `n` of 1 or more.
fn stirling_error(n: u64) -> f64 {
    let x = n as f64;
    if n <= 15 {
        let factorial = (1..=n).product::<u64>() as f64;
        return (factorial * x.exp() / (x.powi(n as i32) * (TAU * x).sqrt())).ln();
    }
    let series = [1.0 / 1188.0, 1.0 / 1680.0, 1.0 / 1260.0, 1.0 / 360.0, 1.0 / 12.0];
    series.iter().fold(0.0, |rest, coefficient| coefficient - rest / (x * x)) / x
}

/// `x ln(x / mean) + mean - x`, by a series where the terms would cancel.
fn deviance(x: f64, mean: f64) -> f64 {
    if (x - mean).abs() >= 0.1 * (x + mean) {
        return x * (x / mean).ln() + mean - x;
    }
    let v = (x - mean) / (x + mean);
    let (mut sum, mut power) = ((x - mean) * v, 2.0 * x * v);
    // Each term is under a hundredth of the one before.
    for order in 1..=9 {
        power *= v * v;
        sum += power / f64::from(2 * order + 1);
    }
    sum
}
