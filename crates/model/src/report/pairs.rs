//! Counts how two products did on the same messages, and on the same campaigns.

use serde::Serialize;

use crate::{Campaigns, Column, Label, Row, Rows};

/// The errors of two products on what both judged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Overlap {
    pub n: u64,
    /// Errors that A alone made.
    pub only_a: u64,
    pub only_b: u64,
    pub both: u64,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Pair {
    pub messages: Overlap,
    /// With each campaign once: an error if any copy that both judged is.
    pub campaigns: Overlap,
    /// Each product's errors and size over all that it judged, with each campaign once.
    pub alone: [(u64, u64); 2],
    /// Messages that only one of them judged.
    pub left_out: u64,
}

/// What one product did with each message: nothing (0), the right thing (1) or the wrong one (2). A
/// byte each keeps a million in the cache, for the many pairs that read them.
pub struct Marks(Vec<u8>);

/// `3 * a + b` of its two marks is a message's cell, and a campaign is the set of its messages' cells.
type Cells = u16;
const BOTH_JUDGED: Cells = 0b110_110_000;
const JUDGED: [Cells; 2] = [0b111_111_000, 0b110_110_110];
const WRONG: [Cells; 2] = [0b111_000_000, 0b100_100_100];

impl Marks {
    /// `is_error` gives `None` for a message that the product did not judge. Only mail that may count
    /// towards its rates is marked.
    pub fn new(
        rows: &Rows,
        product: &Column,
        is_error: impl Fn(usize, Label) -> Option<bool>,
    ) -> Self {
        let labels: Vec<_> =
            rows.groups.iter().map(|group| rows.rated_label(group, product)).collect();
        let mark = |(message, row): (usize, &Row)| {
            let is_error = labels[row.group as usize].and_then(|label| is_error(message, label));
            is_error.map_or(0, |is_error| 1 + u8::from(is_error))
        };
        Marks(rows.messages.iter().enumerate().map(mark).collect())
    }
}

/// A pair for each of `slots`. `places` gives the slots that each group is counted in.
pub fn count(
    rows: &Rows,
    campaigns: &Campaigns,
    places: &[Vec<usize>],
    slots: usize,
    [a, b]: [&Marks; 2],
) -> Vec<Pair> {
    let cells: Vec<u8> = a.0.iter().zip(&b.0).map(|(a, b)| 3 * a + b).collect();
    // By group and cell: messages that stand alone, and those in campaigns.
    let mut counts = vec![[[0; 2]; 9]; places.len()];
    for (row, cell) in rows.messages.iter().zip(&cells) {
        counts[row.group as usize][usize::from(*cell)][usize::from(row.campaign.is_some())] += 1;
    }
    let mut pairs = vec![Pair::default(); slots];
    for (place, cells) in places.iter().zip(counts) {
        for &slot in place {
            for (cell, [single, copies]) in cells.into_iter().enumerate().skip(1) {
                let pair = &mut pairs[slot];
                pair.messages.add(1 << cell, single + copies);
                pair.left_out += if BOTH_JUDGED & 1 << cell == 0 { single + copies } else { 0 };
                pair.add_campaign(1 << cell, single);
            }
        }
    }
    // For each slot: the campaign that it is counting, and that campaign's cells so far.
    let mut open: Vec<(u32, Cells)> = vec![(0, 0); slots];
    for (campaign, message, group) in campaigns.members() {
        for &slot in &places[group] {
            if open[slot].0 != campaign {
                pairs[slot].add_campaign(std::mem::replace(&mut open[slot], (campaign, 0)).1, 1);
            }
            open[slot].1 |= 1 << cells[message];
        }
    }
    pairs.iter_mut().zip(open).for_each(|(pair, (_, cells))| pair.add_campaign(cells, 1));
    pairs
}

impl Pair {
    fn add_campaign(&mut self, cells: Cells, times: u64) {
        self.campaigns.add(cells, times);
        for (side, (errors, judged)) in self.alone.iter_mut().enumerate() {
            *errors += times * u64::from(cells & WRONG[side] != 0);
            *judged += times * u64::from(cells & JUDGED[side] != 0);
        }
    }
}

impl Overlap {
    fn add(&mut self, cells: Cells, times: u64) {
        let shared = cells & BOTH_JUDGED;
        self.n += times * u64::from(shared != 0);
        match WRONG.map(|wrong| shared & wrong != 0) {
            [true, true] => self.both += times,
            [true, false] => self.only_a += times,
            [false, true] => self.only_b += times,
            [false, false] => {}
        }
    }
}
