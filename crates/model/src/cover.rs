//! Which times a product's logs cover, and which they leave out.

use std::ops::Range;

use crate::Spans;

/// A plain export says only when its first and last rows were, so two that meet leave a little room.
const ROOM: i64 = 3_600_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cover {
    pub product: String,
    /// One of the constants, or the name under which `watch` keeps its place.
    pub log: String,
    /// In milliseconds since the Unix epoch.
    pub span: Range<i64>,
}

impl Cover {
    /// The tenant's own stream.
    pub const DELIVERIES: &str = "deliveries";
    /// All that the product did after delivery.
    pub const LATER: &str = "later events";
    /// The same, from an export that does not say which times it was asked for.
    pub const SOME_LATER: &str = "some later events";
    /// Deliveries whose later events are in another table.
    pub const LATER_DUE: &str = "later events due";
    /// The times that a table of flagged mail or of purges was probably exported for.
    pub const PLAUSIBLE: &str = "plausible";

    /// Such a table says nothing of quiet times, so its rows vouch for a little beyond them: two days,
    /// or as long as would hold a dozen more. A few rows, or rows without times, rule out no time.
    pub fn plausible(product: &str, times: Option<Range<i64>>, rows: u64) -> Cover {
        let span = times.filter(|_| rows >= 20).map_or(i64::MIN..i64::MAX, |times| {
            let slack = ((times.end - times.start) / rows as i64 * 12).max(48 * ROOM);
            times.start - slack..times.end + slack
        });
        Cover { product: product.into(), log: Cover::PLAUSIBLE.into(), span }
    }

    /// From the first delivery in any tenant's log to the last.
    pub fn delivered(covers: &[Cover]) -> Option<Range<i64>> {
        let logs = covers.iter().filter(|cover| cover.log == Cover::DELIVERIES);
        logs.map(|cover| cover.span.clone()).collect::<Spans>().extent()
    }

    pub fn spans(covers: &[Cover], product: &str, logs: &[&str]) -> Spans {
        let is_wanted = |cover: &&Cover| {
            cover.product.eq_ignore_ascii_case(product) && logs.contains(&&*cover.log)
        };
        covers.iter().filter(is_wanted).map(|cover| cover.span.clone()).collect()
    }

    /// The times that the product's exports leave out, each with what is lacking, as a clause.
    pub fn missing(covers: &[Cover], product: &str) -> Vec<(Range<i64>, &'static str)> {
        let spans = |logs: &[&str]| Cover::spans(covers, product, logs);
        let deliveries = spans(&[Cover::DELIVERIES]);
        let holes = deliveries.extent().map_or(Vec::new(), |extent| deliveries.holes(extent));
        let holes = holes.into_iter().filter(|hole| hole.end - hole.start >= ROOM);
        let mut missing: Vec<_> = holes.map(|hole| (hole, "no export has any mail")).collect();
        if spans(&[Cover::LATER, Cover::SOME_LATER]).extent().is_none() {
            let reason = "no export has EmailPostDeliveryEvents, so late catches count as misses";
            missing.extend(spans(&[Cover::LATER_DUE]).extent().map(|due| (due, reason)));
        }
        let (due, reason) = match deliveries.extent() {
            Some(_) => (
                spans(&[Cover::LATER_DUE]).extent(),
                "no export has any later event, so late catches count as misses",
            ),
            None => {
                (Cover::delivered(covers), "its tables have no row, so that mail has no verdict")
            }
        };
        if let Some(due) = due.filter(|_| spans(&[Cover::PLAUSIBLE]).extent().is_some()) {
            let holes = spans(&[Cover::PLAUSIBLE, Cover::LATER]).holes(due);
            missing.extend(holes.into_iter().map(|hole| (hole, reason)));
        }
        missing
    }
}
