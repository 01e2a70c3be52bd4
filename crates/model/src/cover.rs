//! Which times a product's logs cover, and which they leave out.

use std::{collections::BTreeSet, ops::Range};

use crate::{
    Spans,
    report::{Caveat, CaveatKind},
};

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
    /// The same from a table of so few rows that they rule out no other time.
    pub const FEW_ROWS: &str = "a few rows";

    /// Such a table says nothing of quiet times, so its rows vouch for a little beyond them: two days,
    /// or as long as would hold a dozen more. Rows without times may be from any time.
    pub fn plausible(product: &str, times: Option<Range<i64>>, rows: u64) -> Cover {
        let log = if times.is_some() && rows < 20 { Cover::FEW_ROWS } else { Cover::PLAUSIBLE };
        let span = times.map_or(i64::MIN..i64::MAX, |times| {
            let slack = ((times.end - times.start) / rows.max(1) as i64 * 12).max(48 * ROOM);
            times.start - slack..times.end + slack
        });
        Cover { product: product.into(), log: log.into(), span }
    }

    /// Whether it is a guess from a table's rows, and not a portal's export.
    pub fn is_guess(&self) -> bool {
        [Cover::PLAUSIBLE, Cover::FEW_ROWS].contains(&&*self.log)
    }

    /// Empty where the product's tables rule out no time.
    pub(crate) fn plausible_times(covers: &[Cover], product: &str) -> Spans {
        match Cover::spans(covers, product, &[Cover::PLAUSIBLE]).extent() {
            Some(_) => Cover::spans(covers, product, &[Cover::PLAUSIBLE, Cover::FEW_ROWS]),
            None => Spans::default(),
        }
    }

    /// Points out products whose times are to be compared, with no tenant to say when mail came.
    pub fn without_tenant(covers: &[Cover], is_list: impl Fn(&str) -> bool) -> Option<Caveat> {
        let timed = covers.iter().filter(|cover| cover.is_guess() && cover.span.end < i64::MAX);
        let timed: BTreeSet<_> = timed.map(|cover| &*cover.product).collect();
        let message = "Each product's window opens at its own first row, so one that acts late may pass \
                       for prompt. If this is live mail, name the product that delivered it with --tenant NAME.";
        (Cover::delivered(covers).is_none() && (timed.len() > 1 || timed.into_iter().any(is_list)))
            .then(|| Caveat::new(CaveatKind::DoubtfulRows, message))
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
            let holes = spans(&[Cover::PLAUSIBLE, Cover::FEW_ROWS, Cover::LATER]).holes(due);
            missing.extend(holes.into_iter().map(|hole| (hole, reason)));
        }
        missing
    }
}
