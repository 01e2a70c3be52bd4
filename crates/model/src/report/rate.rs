use std::ops::Deref;

use mailtrial_stats::{Bounds, Confidence};
use serde::Serialize;

use crate::{Label, Tally};

/// An error rate over the messages that were judged, with its exact bounds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Rate {
    #[serde(flatten)]
    pub messages: Bounds,
    /// With each campaign counted once. `None` where every message stands alone.
    pub campaigns: Option<Bounds>,
    /// Messages without a verdict that could be errors. They are in neither `k` nor `n`.
    pub unresolved: u64,
    /// As it would be if all of those were errors.
    pub worst: Option<Bounds>,
    /// Whether `k` and `n` are estimates for a stream. The bounds do not then follow from them.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub estimated: bool,
}

impl Rate {
    /// `None` where no message was judged.
    pub fn new(tally: &Tally, label: Label, confidence: Confidence) -> Option<Rate> {
        let (k, n) = (tally.errors(label), tally.judged());
        let campaigns = (k - tally.copied_errors, n - tally.copies);
        Rate::of_counts(
            (k, n),
            campaigns,
            tally.possible_errors(label),
            tally.stopped_early,
            confidence,
        )
    }

    /// From the errors and the size, by message and with each campaign once.
    pub fn of_counts(
        (k, n): (u64, u64),
        campaigns: (u64, u64),
        unresolved: u64,
        stopped_early: bool,
        confidence: Confidence,
    ) -> Option<Rate> {
        let bounds = |(k, n)| Rate::bounds(stopped_early)(k, n, confidence);
        Some(Rate {
            messages: bounds((k, n))?,
            campaigns: (campaigns.1 < n).then_some(campaigns).and_then(bounds),
            unresolved,
            estimated: false,
            worst: (unresolved > 0).then_some((k + unresolved, n + unresolved)).and_then(bounds),
        })
    }

    /// Exact bounds do not hold where the errors decided when to stop.
    pub(crate) fn bounds(stopped_early: bool) -> fn(u64, u64, Confidence) -> Option<Bounds> {
        if stopped_early { Bounds::at_any_stop } else { Bounds::new }
    }
}

impl Deref for Rate {
    type Target = Bounds;

    fn deref(&self) -> &Bounds {
        &self.messages
    }
}
