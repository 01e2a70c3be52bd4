//! Turns the samples of a stream into the counts that the statistics take.

use std::collections::{BTreeMap, BTreeSet};

use mailtrial_stats::{signs::SignTest, strata::Stratum};

use super::{
    Answer, Stream, Unit,
    frame::{Frame, Mark, Marks, Pattern, depth},
};
use crate::Label;

/// There is no estimate while strata without a label hold more than this share of the flagged mail.
const MOST_GUESSED: f64 = 0.05;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum When {
    Delivery,
    Final,
}

/// The mail that a rate or a comparison is about.
#[derive(Clone, Copy, Debug)]
pub struct Sought<'a> {
    pub label: Label,
    pub category: Option<&'a str>,
}

/// The messages on which two products disagree, with each campaign once.
pub struct Contest {
    pub test: SignTest,
    /// How many are in the sample, and how many are not.
    pub drawn: u64,
    pub waiting: u64,
}

/// One product's part of each stratum, by what a message sought would be there.
pub(crate) struct Cells {
    pub wrong: Vec<Stratum>,
    pub right: Vec<Stratum>,
    pub unresolved: Vec<Stratum>,
}

impl From<Label> for Sought<'_> {
    fn from(label: Label) -> Self {
        Sought { label, category: None }
    }
}

impl Stream {
    /// The categories that labels have named.
    pub fn categories(&self) -> BTreeSet<(Label, &str)> {
        let answers = self.messages.patterns.iter().flat_map(|pattern| pattern.answers.values());
        let named = |answer: &Answer| match answer {
            Answer::Label(label, category) => {
                Some((*label, &*self.categories[(*category)?.get() as usize - 1]))
            }
            Answer::Unsure => None,
        };
        answers.filter_map(named).collect()
    }

    /// `None` for an answer that may or may not be.
    fn is_sought(&self, sought: Sought, answer: Answer) -> Option<bool> {
        let Answer::Label(label, category) = answer else { return None };
        let category = category.map(|number| &*self.categories[number.get() as usize - 1]);
        Some(label == sought.label && sought.category.is_none_or(|wanted| category == Some(wanted)))
    }

    fn count(&self, patterns: &[&Pattern], sought: Sought) -> Stratum {
        let (depth, mut stratum) = (depth(patterns), Stratum::default());
        for pattern in patterns {
            stratum.size += pattern.turns.len() as u64;
            stratum.is_known = pattern.is_known;
            if sought.category.is_none() {
                stratum.guess = sought.label.pick(pattern.suspicion(), 1.0 - pattern.suspicion());
            }
            for (turn, answer) in &pattern.answers {
                stratum.drawn += u64::from(*turn < depth);
                match (*turn < depth, self.is_sought(sought, *answer)) {
                    (true, Some(true)) => stratum.found += 1,
                    (true, None) => stratum.unsure += 1,
                    (false, Some(true)) => stratum.also_found += 1,
                    (false, Some(false)) => stratum.also_other += 1,
                    (true, Some(false)) | (false, None) => {}
                }
            }
        }
        stratum
    }

    /// Each stratum with its name, without the known cases.
    pub(crate) fn strata(&self, unit: Unit, sought: Sought) -> Vec<(&str, Stratum)> {
        let frame = self.frame(unit);
        let strata = frame.strata.iter().zip(frame.by_stratum());
        strata.map(|(name, patterns)| (name.as_str(), self.count(&patterns, sought))).collect()
    }

    /// Whether the labels reach enough of the strata for an estimate, and not only for bounds.
    pub fn is_sampled(&self) -> bool {
        let strata = self.strata(Unit::Message, Label::Attack.into());
        let unsampled = strata.iter().filter(|(_, stratum)| stratum.drawn == stratum.unsure);
        let flagged = self.messages.patterns.iter().filter(|pattern| pattern.suspicion() > 0.0);
        let flagged: usize = flagged.map(|pattern| pattern.turns.len()).sum();
        unsampled.map(|(_, stratum)| stratum.size).sum::<u64>() as f64
            <= flagged as f64 * MOST_GUESSED
    }

    /// The part of each stratum for which `key` gives each value.
    fn split<K: Ord + Copy>(
        &self,
        unit: Unit,
        sought: Sought,
        key: impl Fn(&[Marks]) -> K,
    ) -> Vec<(K, Stratum)> {
        let mut cells = BTreeMap::<_, Vec<_>>::new();
        for pattern in &self.frame(unit).patterns {
            let stratum = (!pattern.is_known).then_some(pattern.stratum);
            cells.entry((stratum, key(&pattern.marks))).or_default().push(pattern);
        }
        let strata = self.strata(unit, sought);
        let cell = |((stratum, key), patterns): ((Option<usize>, K), Vec<&Pattern>)| {
            let cell = self.count(&patterns, sought);
            (key, Stratum { guess: stratum.map_or(cell.guess, |at| strata[at].1.share()), ..cell })
        };
        cells.into_iter().map(cell).collect()
    }

    pub(crate) fn cells(&self, unit: Unit, product: usize, when: When, sought: Sought) -> Cells {
        let cells = self.split(unit, sought, |marks| marks[product].at(when, sought.label));
        let marked = |mark| cells.iter().filter(|cell| cell.0 == mark).map(|cell| cell.1).collect();
        Cells {
            wrong: marked(Mark::Wrong),
            right: marked(Mark::Right),
            unresolved: marked(Mark::Unresolved),
        }
    }

    /// About how many messages with the label were in the inbox at delivery, and flagged later.
    pub(crate) fn late(&self, product: usize, label: Label) -> u64 {
        let late = label.pick([Mark::Wrong, Mark::Right], [Mark::Right, Mark::Wrong]);
        let cells = self.split(Unit::Message, label.into(), |marks| {
            [When::Delivery, When::Final].map(|when| marks[product].at(when, label)) == late
        });
        cells.iter().filter(|cell| cell.0).map(|cell| cell.1.estimate()).sum::<f64>().round() as u64
    }

    /// A known case counts here only when the draw comes to it. To leave such cases out would
    /// hide the errors of whichever product's mistakes get reported.
    pub fn contest(&self, pair: [usize; 2], sought: Sought) -> Contest {
        let all = self.frame(Unit::Campaign).patterns.iter();
        let (patterns, sides): (Vec<_>, Vec<_>) =
            all.filter_map(|pattern| Some((pattern, pattern.erring(pair, sought.label)?))).unzip();
        let depth = depth(&patterns);
        let mut sample = Vec::new();
        for (pattern, side) in patterns.iter().zip(sides) {
            sample.extend(
                pattern.answers.range(..depth).map(|(turn, answer)| (*turn, *answer, side)),
            );
        }
        sample.sort_unstable_by_key(|(turn, ..)| *turn);
        let mut test = SignTest::default();
        for (_, answer, side) in &sample {
            match self.is_sought(sought, *answer) {
                Some(true) => test.error(*side),
                Some(false) => {}
                None => test.possible_error(*side),
            }
        }
        let size: usize = patterns.iter().map(|pattern| pattern.turns.len()).sum();
        Contest { test, drawn: sample.len() as u64, waiting: (size - sample.len()) as u64 }
    }

    /// How many messages, with each campaign once, both products judged.
    pub(crate) fn judged_by(&self, pair: [usize; 2]) -> u64 {
        let is_judged = |pattern: &&Pattern| {
            pair.iter().all(|product| {
                pattern.marks[*product].at(When::Final, Label::Attack) >= Mark::Right
            })
        };
        let patterns = self.frame(Unit::Campaign).patterns.iter().filter(is_judged);
        patterns.map(|pattern| pattern.turns.len() as u64).sum()
    }
}

impl Frame {
    /// The patterns of each stratum, without the known cases.
    pub(super) fn by_stratum(&self) -> Vec<Vec<&Pattern>> {
        let mut strata = vec![Vec::new(); self.strata.len()];
        for pattern in self.patterns.iter().filter(|pattern| !pattern.is_known) {
            strata[pattern.stratum].push(pattern);
        }
        strata
    }
}

impl Pattern {
    /// Which of the pair alone would be wrong, if these messages have the label.
    pub(super) fn erring(&self, pair: [usize; 2], label: Label) -> Option<usize> {
        match pair.map(|product| self.marks[product].at(When::Final, label)) {
            [Mark::Wrong, Mark::Right] => Some(0),
            [Mark::Right, Mark::Wrong] => Some(1),
            _ => None,
        }
    }
}
