//! Counts how two products did on the same messages, and on the same campaigns.

use serde::Serialize;

use crate::{Campaigns, Label, Rows};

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

/// The label of a group's mail, and the slots that it is counted in.
pub type Place = (Label, Vec<usize>);

/// What each product did with a message: nothing (0), the right thing (1) or the wrong one (2).
/// `3 * a + b` is the message's cell, and a campaign is the set of its messages' cells.
type Cells = u16;
const BOTH_JUDGED: Cells = 0b110_110_000;
const JUDGED: [Cells; 2] = [0b111_111_000, 0b110_110_110];
const WRONG: [Cells; 2] = [0b111_000_000, 0b100_100_100];

/// A pair for each of `slots`. `places` is by group. `is_error` gives both products' results on a
/// message, with `None` for one that did not judge it.
pub fn count(
    rows: &Rows,
    campaigns: &Campaigns,
    places: &[Option<Place>],
    slots: usize,
    is_error: impl Fn(usize, Label) -> [Option<bool>; 2],
) -> Vec<Pair> {
    let cell = |message, label| {
        let [a, b] = is_error(message, label).map(|error| error.map_or(0, |e| 1 + usize::from(e)));
        3 * a + b
    };
    // By group and cell: messages that stand alone, and those in campaigns.
    let mut counts = vec![[[0; 2]; 9]; places.len()];
    for (message, row) in rows.messages.iter().enumerate() {
        if let Some((label, _)) = places[row.group as usize] {
            let in_campaign = usize::from(row.campaign.is_some());
            counts[row.group as usize][cell(message, label)][in_campaign] += 1;
        }
    }
    let mut pairs = vec![Pair::default(); slots];
    for (place, cells) in places.iter().zip(counts) {
        for &slot in place.iter().flat_map(|(_, slots)| slots) {
            for (cell, [single, copies]) in cells.into_iter().enumerate().skip(1) {
                let pair = &mut pairs[slot];
                pair.messages.add(1 << cell, single + copies);
                pair.left_out += if BOTH_JUDGED & 1 << cell == 0 { single + copies } else { 0 };
                pair.add_campaigns(1 << cell, single);
            }
        }
    }
    let (mut seen, mut touched): (Vec<Cells>, _) = (vec![0; slots], Vec::new());
    for members in campaigns.iter() {
        for message in members {
            let Some((label, slots)) = &places[rows.messages[message].group as usize] else {
                continue;
            };
            let cells = 1 << cell(message, *label);
            for &slot in slots {
                touched.extend((seen[slot] == 0).then_some(slot));
                seen[slot] |= cells;
            }
        }
        for slot in touched.drain(..) {
            pairs[slot].add_campaigns(std::mem::take(&mut seen[slot]), 1);
        }
    }
    pairs
}

impl Pair {
    fn add_campaigns(&mut self, cells: Cells, times: u64) {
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
