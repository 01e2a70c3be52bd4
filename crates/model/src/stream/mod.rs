//! Live mail, which has verdicts but few labels, and the random draw that stands for it.
//!
//! The draw is one random order of all the messages, fixed by a seed. Any set of messages that is
//! defined without regard to that order, such as those that only one product flagged, is then in a
//! random order too. Its sample is the run of labelled messages at its head, and a label further
//! down stands only for itself. So no choice of what to label can bias a sample, and nor can a
//! product that is added later.

mod estimate;
mod frame;
mod pick;

use std::num::NonZeroU32;

use rustc_hash::FxHashMap;

pub use estimate::{Contest, Sought, When};
pub use frame::Unit;
pub use pick::{Goal, Pick};

use crate::{Campaigns, Group, Label, Part, Plan, Rows, Selection, Source};
use frame::Frame;

/// Fewer unlabelled messages than this are a gap in a corpus, not a stream.
const SMALLEST: u64 = 100;

/// The messages of the draw, sorted by what the products did with them.
pub struct Stream {
    pub products: Vec<String>,
    messages: Frame,
    /// One message for each campaign. `None` where every message stands alone.
    campaigns: Option<Frame>,
    categories: Vec<String>,
}

/// What a reviewer said of a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Answer {
    /// With a number in [`Stream::categories`], from 1.
    Label(Label, Option<NonZeroU32>),
    Unsure,
}

impl Stream {
    /// `None` where there has been no draw.
    pub fn of(rows: &Rows, campaigns: &Campaigns) -> Option<Stream> {
        let seed = seed(rows)?;
        let mut categories = Vec::new();
        let mut standing = |group: &Group| {
            let part = rows.sources[group.source]
                .selection
                .part()
                .filter(|part| *part != Part::Undrawn)?;
            let answer = match (group.truth.label(), part) {
                (Some(label), _) => {
                    Some(Answer::Label(label, number(&mut categories, group.category.as_deref())))
                }
                (None, Part::Drawn(_)) => None,
                (None, _) => Some(Answer::Unsure),
            };
            Some(frame::Standing { answer, is_known: matches!(part, Part::Known(_)) })
        };
        let groups: Vec<_> = rows.groups.iter().map(&mut standing).collect();
        let (messages, campaigns) = Frame::both(rows, campaigns, &groups, seed);
        let products = rows.products.iter().map(|column| column.name.clone()).collect();
        Some(Stream { products, messages, campaigns, categories })
    }

    /// Takes a reviewer's label for a message, which is an index into the rows. `None` is unsure.
    pub fn answer(&mut self, message: usize, label: Option<Label>, category: Option<&str>) {
        let answer = match label {
            Some(label) => Answer::Label(label, number(&mut self.categories, category)),
            None => Answer::Unsure,
        };
        self.frames().for_each(|frame| frame.set(message, Some(answer)));
    }

    pub fn withdraw(&mut self, message: usize) {
        self.frames().for_each(|frame| frame.set(message, None));
    }

    pub fn has_campaigns(&self) -> bool {
        self.campaigns.is_some()
    }

    fn frames(&mut self) -> impl Iterator<Item = &mut Frame> {
        [&mut self.messages].into_iter().chain(&mut self.campaigns)
    }

    fn frame(&self, unit: Unit) -> &Frame {
        self.campaigns.as_ref().filter(|_| unit == Unit::Campaign).unwrap_or(&self.messages)
    }
}

fn seed(rows: &Rows) -> Option<u64> {
    rows.sources.iter().find_map(|source| source.selection.part()?.seed())
}

/// For [`Rows::turns`]. Empty where there has been no draw.
pub(crate) fn turns(rows: &Rows) -> Vec<[u32; 2]> {
    let Some(seed) = seed(rows) else { return Vec::new() };
    let mut turns = vec![[0; 2]; rows.messages.len()];
    for (order, seed) in [seed, !seed].into_iter().enumerate() {
        let mut ranked: Vec<_> =
            rows.messages.iter().map(|row| frame::shuffled(row.lot, seed)).zip(0u32..).collect();
        ranked.sort_unstable();
        for (turn, (_, message)) in (0..).zip(ranked) {
            turns[message as usize][order] = turn;
        }
    }
    turns
}

fn number(names: &mut Vec<String>, name: Option<&str>) -> Option<NonZeroU32> {
    let name = name?;
    let index = names.iter().position(|known| known == name).unwrap_or_else(|| {
        names.push(name.into());
        names.len() - 1
    });
    NonZeroU32::new(index as u32 + 1)
}

/// Whether the labelled messages are so few among the rest that someone must have singled them out,
/// as users do the mail that a filter got wrong.
pub fn is_mostly_unlabelled(labelled: u64, unlabelled: u64) -> bool {
    unlabelled > labelled && unlabelled >= SMALLEST
}

impl Part {
    pub fn seed(self) -> Option<u64> {
        match self {
            Part::Undrawn => None,
            Part::Drawn(seed) | Part::Unsure(seed) | Part::Known(seed) => Some(seed),
        }
    }
}

impl Selection {
    pub fn part(&self) -> Option<Part> {
        match self {
            Selection::Stream(part) => Some(*part),
            _ => None,
        }
    }
}

impl Rows {
    /// Takes out of every plain tally the messages to which `part_of` gives a part in a stream.
    pub fn set_aside(&mut self, mut part_of: impl FnMut(usize, &Source) -> Option<Part>) {
        let old = std::mem::take(&mut self.groups);
        let (mut groups, mut sources) = (FxHashMap::default(), FxHashMap::default());
        for (message, row) in self.messages.iter_mut().enumerate() {
            let group = &old[row.group as usize];
            let part = part_of(message, &self.sources[group.source]);
            row.group = *groups.entry((row.group, part)).or_insert_with(|| {
                let source = part.map_or(group.source, |part| {
                    *sources.entry((group.source, part)).or_insert_with(|| {
                        let name = self.sources[group.source].name.clone();
                        self.sources.push(Source { name, selection: Selection::Stream(part) });
                        self.sources.len() - 1
                    })
                });
                self.groups.push(Group { source, ..group.clone() });
                self.groups.len() as u32 - 1
            });
        }
    }

    pub fn part(&self, message: usize) -> Option<Part> {
        self.sources[self.group(message).source].selection.part()
    }
}

impl Plan {
    /// Whether the plan says that the labelled mail of the source is a fair sample.
    pub fn is_fair_sample(&self, source: &Source) -> bool {
        self.sources.get(&source.name).is_some_and(|source| source.fair_sample)
    }
}
