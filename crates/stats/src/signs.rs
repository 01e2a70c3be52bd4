//! A sign test that may be looked at after every label: of the errors that only one of two products
//! makes, taken in a random order, do more fall to one side than a fair coin explains?
//!
//! The evidence is the likelihood of the signs under a uniform prior on the coin, over that under a
//! fair one (Robbins, 1970). By Ville's inequality a fair coin ever takes it to `1 / p` with at most
//! the chance `p`.

use std::f64::consts::LN_2;

use crate::{binomial::ln_factorial, search::first};

/// The two sides are 0 and 1.
#[derive(Clone, Debug, Default)]
pub struct SignTest {
    /// The errors that each side made alone.
    pub errors: [u64; 2],
    /// Messages that may be such errors: the reviewer could not tell.
    unsure: [u64; 2],
    /// For each side, the logarithm of the most evidence so far that it errs more.
    strongest: [f64; 2],
}

impl SignTest {
    pub fn error(&mut self, side: usize) {
        self.errors[side] += 1;
        self.strongest[side] = self.strongest[side].max(self.ln_evidence(side, 100));
    }

    pub fn possible_error(&mut self, side: usize) {
        self.unsure[side] += 1;
    }

    /// The two-sided p-value, which holds at any stop.
    pub fn p(&self) -> f64 {
        self.worse().map_or(1.0, |side| (-self.strongest[side]).exp())
    }

    /// The side with more errors.
    pub fn worse(&self) -> Option<usize> {
        (self.errors[0] != self.errors[1]).then_some(usize::from(self.errors[1] > self.errors[0]))
    }

    /// How many times larger the sample must be for `p` to reach `risk`, if its proportions hold.
    pub fn growth_to_reach(&self, risk: f64) -> Option<f64> {
        let side = self.worse()?;
        let percent =
            first(100, 1_000_000, |percent| self.ln_evidence(side, percent) >= -risk.ln());
        percent.map(|percent| percent as f64 / 100.0)
    }

    /// With every count scaled to `percent` of itself, and every doubt settled in favour of `side`.
    fn ln_evidence(&self, side: usize, percent: u64) -> f64 {
        let more = self.errors[side] * percent / 100;
        let fewer = (self.errors[1 - side] + self.unsure[1 - side]) * percent / 100;
        if more <= fewer {
            return 0.0;
        }
        (more + fewer) as f64 * LN_2 + ln_factorial(more) + ln_factorial(fewer)
            - ln_factorial(more + fewer + 1)
    }
}
