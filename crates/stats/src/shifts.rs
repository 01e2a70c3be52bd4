//! Finds the weeks in which a rate really changed, for someone who looks every week.

use crate::{Bounds, Confidence, compare::fisher};

/// How many of the latest weeks are set against those before. The longer runs catch a small shift.
const RUNS: [usize; 4] = [1, 2, 4, 8];
const LOOKS_A_YEAR: usize = 53;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shift {
    /// The first week at the new rate, and the week in which that became clear.
    pub from: usize,
    pub seen: usize,
    pub before: Bounds,
    pub after: Bounds,
}

/// `weeks` has the errors and the size of each week. If `series` such series are watched and no
/// rate ever changes, the chance of any shift in a year of looks is at most the confidence's risk:
/// that risk is shared out over every exact test of the year.
pub fn find(weeks: &[(u64, u64)], series: usize, confidence: Confidence) -> Vec<Shift> {
    let level = confidence.risk() / (LOOKS_A_YEAR * RUNS.len() * series) as f64;
    let pooled = |weeks: &[(u64, u64)]| {
        let (k, n) = weeks.iter().fold((0, 0), |sum, week| (sum.0 + week.0, sum.1 + week.1));
        Bounds::new(k, n, confidence)
    };
    let mut shifts: Vec<Shift> = Vec::new();
    for seen in 1..weeks.len() {
        // After a shift, the weeks before it are no longer the yardstick.
        let start = shifts.last().map_or(0, |shift| shift.from);
        let test = |run: usize| {
            let from = (seen + 1).checked_sub(run).filter(|from| *from > start)?;
            let (before, after) = (pooled(&weeks[start..from])?, pooled(&weeks[from..=seen])?);
            Some((fisher(before, after), Shift { from, seen, before, after }))
        };
        let clearest = RUNS.into_iter().filter_map(test).min_by(|a, b| a.0.total_cmp(&b.0));
        shifts.extend(clearest.filter(|(p, _)| *p <= level).map(|(_, shift)| shift));
    }
    shifts
}
