//! What the report says of time: delays, late catches and learning. Lengths of time are in seconds.

use mailtrial_stats::Bounds;
use serde::Serialize;

use super::Counts;
use crate::{Column, Label, Plan, Rows};

/// The most points on a curve.
const STEPS: usize = 200;
const STRETCHES: usize = 10;

/// From the first try at sending good mail to its arrival in the inbox.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Delay {
    pub messages: u64,
    pub p10: f64,
    pub p50: f64,
    pub p95: f64,
    pub p98: f64,
}

/// How long the attacks that were caught late stayed in an inbox.
#[derive(Debug, Serialize)]
pub struct Stay {
    pub p50: f64,
    pub p95: f64,
    pub longest: f64,
    pub window: f64,
    /// From delivery to the window's close. Empty where there is no miss rate.
    pub catch_rate: Vec<CatchRate>,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct CatchRate {
    pub after: f64,
    pub rate: f64,
}

/// The errors of a learning filter on one part of the mail, in date order.
#[derive(Debug, Serialize)]
pub struct Stretch {
    /// How many messages it had seen by the end of this part.
    pub seen: u64,
    pub fnr: Option<Bounds>,
    pub fpr: Option<Bounds>,
}

impl Delay {
    pub(super) fn of(column: &Column, rows: &Rows) -> Option<Delay> {
        let delays =
            sorted(&column.timeline.delays, |message| rows.label(message) == Some(Label::Legit))?;
        let [p10, p50, p95, p98] = [10, 50, 95, 98].map(|percent| percentile(&delays, percent));
        Some(Delay { messages: delays.len() as u64, p10, p50, p95, p98 })
    }
}

impl Stay {
    pub(super) fn of(
        column: &Column,
        rows: &Rows,
        last: &Counts,
        late_catches: u64,
        plan: &Plan,
    ) -> Option<Stay> {
        let stays = sorted(&column.timeline.stays, |message| {
            last.fnr.is_none() || is_rated(column, rows, message)
        })?;
        let window = plan.window.millis() as f64 / 1000.0;
        let mut catch_rate = Vec::new();
        // A table's `final` column gives late catches without times, which no curve can place.
        if let Some(fnr) = last.fnr.filter(|_| stays.len() as u64 == late_catches) {
            let point = |after, late: usize| CatchRate {
                after,
                rate: (last.tp - late_catches + late as u64) as f64 / fnr.n as f64,
            };
            let step = stays.len().div_ceil(STEPS);
            let caught = (1..=stays.len()).filter(|late| late % step == 0 || *late == stays.len());
            catch_rate.push(point(0.0, 0));
            catch_rate.extend(caught.map(|late| point(stays[late - 1], late)));
            catch_rate.push(point(window, stays.len()));
        }
        let [p50, p95, longest] = [50, 95, 100].map(|percent| percentile(&stays, percent));
        Some(Stay { p50, p95, longest, window, catch_rate })
    }
}

impl Stretch {
    pub(super) fn all(column: &Column, rows: &Rows, plan: &Plan) -> Vec<Stretch> {
        let (taught, mut seen) = (&column.timeline.taught, 0);
        let stretch = |part: &[usize]| {
            seen += part.len() as u64;
            let [fnr, fpr] = Label::ALL.map(|label| {
                let rated = part.iter().filter(|&&message| {
                    rows.label(message) == Some(label) && is_rated(column, rows, message)
                });
                let judged =
                    rated.filter_map(|message| column.verdicts[*message].last.is_error(label));
                let errors = judged.clone().filter(|is_error| *is_error).count();
                Bounds::new(errors as u64, judged.count() as u64, plan.confidence)
            });
            Stretch { seen, fnr, fpr }
        };
        let parts = taught.chunks(taught.len().div_ceil(STRETCHES).max(1));
        parts.map(stretch).filter(|stretch| stretch.fnr.or(stretch.fpr).is_some()).collect()
    }
}

fn is_rated(column: &Column, rows: &Rows, message: usize) -> bool {
    rows.sources[rows.group(message).source].selection.can_rate(&column.name)
}

/// In seconds, ascending. `None` if there are none.
fn sorted(lengths: &[(usize, i64)], is_wanted: impl Fn(usize) -> bool) -> Option<Vec<f64>> {
    let wanted = lengths.iter().filter(|(message, _)| is_wanted(*message));
    let mut seconds: Vec<_> = wanted.map(|(_, millis)| *millis as f64 / 1000.0).collect();
    seconds.sort_unstable_by(f64::total_cmp);
    Some(seconds).filter(|seconds| !seconds.is_empty())
}

/// By nearest rank: the least value that this share of the values does not exceed.
fn percentile(sorted: &[f64], percent: usize) -> f64 {
    sorted[(sorted.len() * percent).div_ceil(100) - 1]
}
