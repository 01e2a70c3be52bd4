//! Sorts a stream into patterns of verdicts, each in the random order, and those into strata.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::{Answer, When};
use crate::{Campaigns, Column, Label, Rows, Verdict, figures::list};

/// Past this many ways for the products to disagree, strata go by how many of them flagged.
const MOST_STRATA: usize = 16;
/// The share of the mail that all passed which has a stratum of its own, for its high scores.
const NEAR_MISSES: f64 = 0.02;
/// With less of such mail than this, another stratum costs more than it saves.
const FEWEST_FOR_BANDS: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Message,
    Campaign,
}

/// What a verdict would be for mail with some label. Among copies the greatest counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Mark {
    #[default]
    Absent,
    /// No verdict, and it could be an error.
    Unresolved,
    Right,
    Wrong,
}

/// One product's marks, by moment and label. Nothing in them depends on the true label.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Marks([[Mark; 2]; 2]);

/// A place in the random order. The low half is the index of the message.
pub(super) type Turn = u64;

#[derive(Clone, Copy)]
pub(super) struct Standing {
    pub answer: Option<Answer>,
    pub is_known: bool,
}

/// The messages that every product treated alike.
pub(super) struct Pattern {
    pub marks: Vec<Marks>,
    pub is_known: bool,
    is_near_miss: bool,
    pub stratum: usize,
    /// Ascending.
    pub turns: Vec<Turn>,
    pub answers: BTreeMap<Turn, Answer>,
    /// How many of the turns, from the first, have an answer.
    pub run: usize,
}

#[derive(Default)]
pub(super) struct Frame {
    pub patterns: Vec<Pattern>,
    /// Their names.
    pub strata: Vec<String>,
    /// For each of the rows, its pattern and the high half of its turn, if it is in this frame.
    places: Vec<Option<(u32, u32)>>,
    numbers: FxHashMap<Vec<Marks>, [Option<u32>; 3]>,
}

impl Frame {
    /// The frame of messages, and that of campaigns if any has copies in the stream.
    pub fn both(
        rows: &Rows,
        campaigns: &Campaigns,
        groups: &[Option<Standing>],
        seed: u64,
    ) -> (Frame, Option<Frame>) {
        let standing = |message: usize| groups[rows.messages[message].group as usize];
        let rank = |message: usize, order: usize| match rows.turns.get(message) {
            Some(turns) => turns[order],
            None => shuffled(rows.messages[message].lot, [seed, !seed][order]),
        };
        let drawn =
            || (0..rows.messages.len()).filter_map(|message| Some((message, standing(message)?)));
        let near_miss = near_misses(rows, drawn().map(|(message, _)| message));
        let mut marks = Vec::new();
        let mut add = |frame: &mut Frame, message: usize, copies: &[usize], standing| {
            marks.clear();
            marks.extend(rows.products.iter().map(|column| Marks::of(column, copies)));
            frame.add(message, rank(message, 0), &marks, standing, near_miss[message]);
        };
        let empty = || Frame { places: vec![None; rows.messages.len()], ..Frame::default() };

        let mut messages = empty();
        drawn().for_each(|(message, standing)| add(&mut messages, message, &[message], standing));
        let (mut once, mut is_copy) = (empty(), vec![false; rows.messages.len()]);
        for members in campaigns.iter() {
            let copies: Vec<_> = members.filter(|message| standing(*message).is_some()).collect();
            // Chosen by another shuffle: the first copy in the draw would favour large campaigns.
            let key = |message: &&usize| {
                (standing(**message).is_some_and(|standing| !standing.is_known), rank(**message, 1))
            };
            if let [_, _, ..] = copies[..]
                && let Some(&chosen) = copies.iter().min_by_key(key)
                && let Some(standing) = standing(chosen)
            {
                add(&mut once, chosen, &copies, standing);
                copies.iter().for_each(|message| is_copy[*message] = true);
            }
        }
        let once = (!once.patterns.is_empty()).then(|| {
            let alone = drawn().filter(|(message, _)| !is_copy[*message]);
            alone.for_each(|(message, standing)| add(&mut once, message, &[message], standing));
            once.sorted(rows)
        });
        (messages.sorted(rows), once)
    }

    fn add(
        &mut self,
        message: usize,
        rank: u32,
        marks: &[Marks],
        standing: Standing,
        is_near_miss: bool,
    ) {
        let Standing { answer, is_known } = standing;
        let is_near_miss =
            is_near_miss && !is_known && !marks.iter().any(|marks| marks.is_flagged());
        let numbers = match self.numbers.get_mut(marks) {
            Some(numbers) => numbers,
            None => self.numbers.entry(marks.to_vec()).or_default(),
        };
        let number = *numbers[usize::from(is_known) + 2 * usize::from(is_near_miss)]
            .get_or_insert_with(|| {
                self.patterns.push(Pattern {
                    marks: marks.to_vec(),
                    is_known,
                    is_near_miss,
                    stratum: 0,
                    turns: Vec::new(),
                    answers: BTreeMap::new(),
                    run: 0,
                });
                self.patterns.len() as u32 - 1
            });
        self.places[message] = Some((number, rank));
        let (pattern, turn) = (&mut self.patterns[number as usize], turn(rank, message));
        pattern.turns.push(turn);
        pattern.answers.extend(answer.map(|answer| (turn, answer)));
    }

    fn sorted(mut self, rows: &Rows) -> Frame {
        let flagged_by = |pattern: &Pattern| -> Vec<&str> {
            let products = rows.products.iter().zip(&pattern.marks);
            products
                .filter(|(_, marks)| marks.is_flagged())
                .map(|(column, _)| &*column.name)
                .collect()
        };
        let is_named =
            self.patterns.iter().map(flagged_by).collect::<BTreeSet<_>>().len() <= MOST_STRATA;
        let stratum = |pattern: &Pattern| {
            let names = flagged_by(pattern);
            let name = match names.len() {
                0 if pattern.is_near_miss => "flagged by none, with a high score".into(),
                0 => "flagged by none".into(),
                all if all == rows.products.len() && all > 1 => "flagged by all".into(),
                _ if is_named => format!("flagged by {} alone", list(&names)),
                some => format!("flagged by {some} of {}", rows.products.len()),
            };
            (names.len(), name)
        };
        let of_patterns: Vec<_> = self.patterns.iter().map(stratum).collect();
        let strata: Vec<_> = of_patterns.iter().collect::<BTreeSet<_>>().into_iter().collect();
        for (pattern, stratum) in self.patterns.iter_mut().zip(&of_patterns) {
            pattern.stratum = strata.partition_point(|other| *other < stratum);
            pattern.turns.sort_unstable();
            pattern.extend_run();
        }
        self.strata = strata.into_iter().map(|(_, name)| name.clone()).collect();
        self
    }

    pub fn set(&mut self, message: usize, answer: Option<Answer>) {
        let Some((pattern, rank)) = self.places[message] else { return };
        let (pattern, turn) = (&mut self.patterns[pattern as usize], turn(rank, message));
        match answer {
            Some(answer) => pattern.answers.insert(turn, answer),
            None => pattern.answers.remove(&turn),
        };
        pattern.run = pattern.run.min(pattern.turns.partition_point(|other| *other < turn));
        pattern.extend_run();
    }

    pub fn stratum_of(&self, message: usize) -> Option<&str> {
        Some(&self.strata[self.patterns[self.places[message]?.0 as usize].stratum])
    }
}

impl Pattern {
    fn extend_run(&mut self) {
        let rest = self.turns[self.run..].iter();
        self.run += rest.take_while(|turn| self.answers.contains_key(turn)).count();
    }

    /// The turns without an answer, in order.
    pub fn waiting(&self) -> impl Iterator<Item = Turn> {
        self.turns[self.run..].iter().copied().filter(|turn| !self.answers.contains_key(turn))
    }

    /// The share of the products that flagged these messages.
    pub fn suspicion(&self) -> f64 {
        let flags = self.marks.iter().filter(|marks| marks.is_flagged()).count();
        flags as f64 / self.marks.len().max(1) as f64
    }
}

/// The first turn without an answer among the patterns. Their sample is all that comes before it.
pub(super) fn depth(patterns: &[&Pattern]) -> Turn {
    patterns
        .iter()
        .filter_map(|pattern| pattern.turns.get(pattern.run).copied())
        .min()
        .unwrap_or(Turn::MAX)
}

impl Marks {
    fn of(column: &Column, copies: &[usize]) -> Marks {
        let mut marks = Marks::default();
        for message in copies.iter().filter(|_| !column.survivors_only) {
            let either =
                column.either.get(message).copied().unwrap_or([column.verdicts[*message]; 2]);
            for (label, verdicts) in Label::ALL.into_iter().zip(either) {
                for (moment, verdict) in marks.0.iter_mut().zip([verdicts.delivery, verdicts.last])
                {
                    let mark = match verdict {
                        Verdict::Outcome(outcome) if label.is_error(outcome) => Mark::Wrong,
                        Verdict::Outcome(_) => Mark::Right,
                        Verdict::Unresolved(reason) if label.could_be_error(reason) => {
                            Mark::Unresolved
                        }
                        Verdict::NotRun => Mark::Unresolved,
                        _ => Mark::Absent,
                    };
                    moment[label as usize] = mark.max(moment[label as usize]);
                }
            }
        }
        marks
    }

    pub fn at(self, when: When, label: Label) -> Mark {
        self.0[when as usize][label as usize]
    }

    /// Whether any copy was withheld: in the end or, while its window is open, at delivery.
    pub fn is_flagged(self) -> bool {
        match self.at(When::Final, Label::Legit) {
            Mark::Absent => self.at(When::Delivery, Label::Legit) == Mark::Wrong,
            mark => mark == Mark::Wrong,
        }
    }
}

/// For each of the rows, whether all passed it though some product scored it among the highest.
fn near_misses(rows: &Rows, drawn: impl Iterator<Item = usize>) -> Vec<bool> {
    let mut is_near = vec![false; rows.messages.len()];
    let scored: Vec<_> = rows.products.iter().filter(|column| !column.scores.is_empty()).collect();
    if scored.is_empty() {
        return is_near;
    }
    let is_passed = |message: &usize| {
        rows.products.iter().all(|column| !Marks::of(column, &[*message]).is_flagged())
    };
    let passed: Vec<_> = drawn.filter(is_passed).collect();
    for column in &scored {
        let mut scores: Vec<_> =
            passed.iter().filter_map(|message| column.score(*message)).collect();
        if scores.len() >= FEWEST_FOR_BANDS {
            let top = (scores.len() as f64 * NEAR_MISSES) as usize / scored.len();
            let cut = *scores.select_nth_unstable_by(top, |a, b| b.total_cmp(a)).1;
            passed.iter().for_each(|message| is_near[*message] |= column.scores[*message] > cut);
        }
    }
    is_near
}

fn turn(rank: u32, message: usize) -> Turn {
    u64::from(rank) << 32 | message as u64
}

pub(super) fn message(turn: Turn) -> usize {
    turn as u32 as usize
}

/// Two rounds of SplitMix64. It must never change: recorded draws depend on it.
pub(super) fn shuffled(lot: u32, seed: u64) -> u32 {
    let mix = |value: u64| {
        let value = value.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let value = (value ^ value >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let value = (value ^ value >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        value ^ value >> 31
    };
    (mix(mix(seed) ^ u64::from(lot)) >> 32) as u32
}
