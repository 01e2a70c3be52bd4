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
}

impl Rate {
    /// `None` where no message was judged.
    pub fn new(tally: &Tally, label: Label, confidence: Confidence) -> Option<Rate> {
        let (k, n, unresolved) =
            (tally.errors(label), tally.judged(), tally.possible_errors(label));
        let bounds_if =
            |wanted: bool, k, n| wanted.then(|| Bounds::new(k, n, confidence)).flatten();
        Some(Rate {
            messages: Bounds::new(k, n, confidence)?,
            campaigns: bounds_if(tally.copies > 0, k - tally.copied_errors, n - tally.copies),
            unresolved,
            worst: bounds_if(unresolved > 0, k + unresolved, n + unresolved),
        })
    }
}

impl Deref for Rate {
    type Target = Bounds;

    fn deref(&self) -> &Bounds {
        &self.messages
    }
}
