//! Finds the whole number at which a condition starts to hold.

/// The first of `from..=to` that meets a condition which, once met, stays met. Steps double, so the
/// work grows with the distance to the answer, and far larger numbers are never tried.
pub fn first(from: u64, to: u64, mut holds: impl FnMut(u64) -> bool) -> Option<u64> {
    let (mut low, mut high, mut step) = (from, from, 1);
    while from > to || !holds(high) {
        if high >= to {
            return None;
        }
        (low, high, step) = (high + 1, (high + step).min(to), step * 2);
    }
    while low < high {
        let middle = low + (high - low) / 2;
        if holds(middle) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    Some(low)
}
