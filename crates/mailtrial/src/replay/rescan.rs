//! Finds out whether a filter learns during a run: a few of the first messages are sent again
//! early on, and once more at the end.

use mailtrial_model::{Act, Observed};

use super::worker::Scanned;

const PROBES: usize = 8;
/// The early rescan comes after this many verdicts. A shorter run has none.
const EARLY: u64 = 50;

#[derive(Default)]
pub struct Rescans {
    probes: Vec<Probe>,
    judged: u64,
}

struct Probe {
    message: usize,
    observed: Observed,
    score: Option<f64>,
    has_other_verdict: bool,
    has_other_score: bool,
}

impl Rescans {
    /// Takes a result, and says whether it is time for the early rescan.
    pub fn take(&mut self, &Scanned { message, observed, score, is_rescan, .. }: &Scanned) -> bool {
        if observed == Observed::ERROR {
            return false;
        } else if is_rescan {
            for probe in self.probes.iter_mut().filter(|probe| probe.message == message) {
                probe.has_other_verdict |= probe.observed != observed;
                probe.has_other_score |= probe.score != score;
            }
            return false;
        } else if self.probes.len() < PROBES {
            self.probes.push(Probe {
                message,
                observed,
                score,
                has_other_verdict: false,
                has_other_score: false,
            });
        }
        self.judged += 1;
        self.judged == EARLY
    }

    pub fn messages(&self) -> Vec<usize> {
        self.probes.iter().filter(|_| self.judged >= EARLY).map(|probe| probe.message).collect()
    }

    pub fn act(&self, product: &str) -> Option<Act> {
        let count = |has_changed: fn(&&Probe) -> bool| {
            self.probes.iter().filter(has_changed).count() as u64
        };
        (self.judged >= EARLY).then(|| Act::Rescan {
            product: product.into(),
            messages: self.probes.len() as u64,
            changed_verdicts: count(|probe| probe.has_other_verdict),
            changed_scores: count(|probe| probe.has_other_score),
        })
    }
}
