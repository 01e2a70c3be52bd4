//! Settles each message's label, category and source from its history.

use std::num::NonZeroU32;

use mailtrial_model::{Group, Label, Selection, Source, Truth};
use rusqlite::Row;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Number, Result, Trial};

/// What the label history of one message comes to. Texts are numbers in [`Labels`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Settled {
    truth: Truth,
    category: Option<NonZeroU32>,
    technique: Option<NonZeroU32>,
    source: Option<u32>,
}

pub(crate) struct Labels {
    /// By message number, each with its stated campaign.
    pub settled: Vec<(Settled, Option<NonZeroU32>)>,
    pub sources: Vec<Source>,
    /// By message number: the label that was first replaced by a review, or after the lock.
    pub replaced: FxHashMap<Number, Label>,
    /// The labelled messages that got another category, campaign or kind of source after the lock.
    pub regrouped: FxHashSet<Number>,
    /// By message number.
    pub arrivals: Vec<Arrival>,
    words: Numbering,
}

/// How a message came by its label, which decides whether it can be part of a random sample.
#[derive(Clone, Copy, Default)]
pub(crate) struct Arrival {
    /// By a source, or by a review before any draw.
    pub is_labelled: bool,
    /// Some source held it without a label.
    pub is_in_stream: bool,
    /// The first did.
    pub came_unlabelled: bool,
    /// The latest review could not tell.
    pub is_unsure: bool,
}

/// Gives each distinct text a number, from 1.
#[derive(Default)]
pub(crate) struct Numbering {
    numbers: FxHashMap<String, NonZeroU32>,
    texts: Vec<String>,
}

impl Numbering {
    pub fn number(&mut self, text: &str) -> NonZeroU32 {
        if let Some(number) = self.numbers.get(text) {
            return *number;
        }
        let number = NonZeroU32::MIN.saturating_add(self.texts.len() as u32);
        self.texts.push(text.into());
        self.numbers.insert(text.into(), number);
        number
    }

    fn text(&self, number: NonZeroU32) -> String {
        self.texts[number.get() as usize - 1].clone()
    }
}

impl Trial {
    pub(crate) fn labels(&self, last: Number) -> Result<Labels> {
        let (ids, sources): (Vec<i64>, Vec<Source>) = self.sources()?.into_iter().unzip();
        let blank =
            Settled { truth: Truth::Unlabelled, category: None, technique: None, source: None };
        let mut settled = vec![(blank, None); last as usize + 1];
        let mut arrivals = vec![Arrival::default(); settled.len()];
        let before_draw = self.draw()?.map_or(i64::MAX, |draw| draw.last_label);
        let (mut words, mut campaigns) = (Numbering::default(), Numbering::default());
        let (mut replaced, mut regrouped) = (FxHashMap::default(), FxHashSet::default());
        let lock = "SELECT min(time) FROM events WHERE act ->> 'kind' = 'lock'";
        let locked: Option<i64> = self.ledger.query_row(lock, [], |row| row.get(0))?;
        let mut query = self.ledger.prepare(
            "SELECT message, source, label, category, technique, campaign, id, time FROM labels
             WHERE undone IS NULL ORDER BY id",
        )?;
        let mut rows = query.query([])?;
        while let Some(row) = rows.next()? {
            let number = row.get::<_, usize>(0)?;
            let Some((message, campaign)) = settled.get_mut(number) else { continue };
            let label = text(row, 2)?.map(Label::from_name).transpose()?;
            let source = row.get::<_, Option<i64>>(1)?.and_then(|id| ids.binary_search(&id).ok());
            let arrival = &mut arrivals[number];
            let grouping = |message: &Settled, campaign: Option<NonZeroU32>| {
                let selection = message.source.map(|source| &sources[source as usize].selection);
                (message.category, campaign, selection)
            };
            let before = match locked.zip(message.truth.label()) {
                Some((locked, earlier)) if row.get::<_, i64>(7)? > locked => {
                    Some((earlier, grouping(message, *campaign)))
                }
                _ => None,
            };
            // A label lets a message into the rates, so a source that gives one decides over any that
            // gives none: a reported miss is no random sample for being in a vendor's log too.
            let decides = label.is_some().cmp(&arrival.is_labelled);
            if let Some(new) = source
                && message.source.is_none_or(|old| {
                    decides.is_gt()
                        || decides.is_eq() && outranks(&sources[new], &sources[old as usize])
                })
            {
                message.source = Some(new as u32);
            }
            match (source, label) {
                (Some(_), Some(_)) => arrival.is_labelled = true,
                (Some(_), None) => {
                    arrival.came_unlabelled |= !arrival.is_labelled;
                    arrival.is_in_stream = true;
                }
                (None, _) => {
                    arrival.is_labelled |= label.is_some() && row.get::<_, i64>(6)? <= before_draw;
                    arrival.is_unsure = label.is_none();
                    if arrival.is_unsure && !arrival.is_labelled {
                        *message = Settled { source: message.source, ..blank };
                    }
                }
            }
            *campaign = text(row, 5)?.map(|text| campaigns.number(text)).or(*campaign);
            if let (None, Some(earlier)) = (source, message.truth.label()) {
                replaced.entry(row.get(0)?).or_insert(earlier);
            }
            if label.is_none_or(|label| message.take(label, source.is_none())) {
                let mut word = |text: Option<&str>| text.map(|text| words.number(text));
                message.category = word(text(row, 3)?).or(message.category);
                message.technique = word(text(row, 4)?).or(message.technique);
            }
            match before {
                Some((earlier, _)) if message.truth.label() != Some(earlier) => {
                    replaced.entry(number as Number).or_insert(earlier);
                }
                Some((_, earlier)) if earlier != grouping(message, *campaign) => {
                    regrouped.insert(number as Number);
                }
                _ => {}
            }
        }
        Ok(Labels { settled, sources, replaced, regrouped, arrivals, words })
    }

    /// Every source with its id, oldest first.
    pub fn sources(&self) -> Result<Vec<(i64, Source)>> {
        let mut query =
            self.ledger.prepare("SELECT id, name, selection, product FROM sources ORDER BY id")?;
        let sources = query.query_map([], |row| {
            let selection = match row.get_ref(2)?.as_str()? {
                "missed-by" => Selection::MissedBy(row.get(3)?),
                "labelled-by" => Selection::LabelledBy(row.get(3)?),
                _ => self.plan.selection(row.get_ref(1)?.as_str()?),
            };
            Ok((row.get(0)?, Source { name: row.get(1)?, selection }))
        })?;
        Ok(sources.collect::<Result<_, _>>()?)
    }
}

impl Settled {
    /// Takes the next label in the history. Says false if a review has overruled it.
    fn take(&mut self, label: Label, is_review: bool) -> bool {
        let truth = match self.truth {
            _ if is_review => Truth::Reviewed(label),
            Truth::Reviewed(reviewed) => return reviewed == label,
            Truth::Unlabelled => Truth::Labelled(label),
            Truth::Labelled(earlier) if earlier == label => Truth::Labelled(label),
            Truth::Labelled(_) | Truth::Conflict => Truth::Conflict,
        };
        // A category belongs to its label, and does not follow the message to the other one.
        if self.truth != Truth::Unlabelled && self.truth.label() != Some(label) {
            (self.category, self.technique) = (None, None);
        }
        self.truth = truth;
        true
    }
}

impl Labels {
    pub fn group(&self, settled: Settled) -> Group {
        Group {
            truth: settled.truth,
            category: settled.category.map(|number| self.words.text(number)),
            technique: settled.technique.map(|number| self.words.text(number)),
            source: settled.source.unwrap_or(0) as usize,
        }
    }
}

/// Which of two sources a message counts under. Adding a source again to say how it was selected
/// corrects it. Otherwise a message that is also in a true sample belongs to that sample.
fn outranks(new: &Source, old: &Source) -> bool {
    let bias = |source: &Source| match source.selection {
        Selection::Sample | Selection::Stream(_) => 0,
        Selection::LabelledBy(_) => 1,
        Selection::MissedBy(_) => 2,
    };
    if new.name == old.name { bias(new) > 0 } else { bias(new) < bias(old) }
}

pub(crate) fn text<'a>(row: &'a Row, column: usize) -> Result<Option<&'a str>> {
    Ok(row.get_ref(column)?.as_str_or_null()?)
}
