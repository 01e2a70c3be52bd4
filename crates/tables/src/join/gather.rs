//! Reduces the entries of one table to compact records.

use std::num::NonZeroU32;

use mailtrial_model::{Actor, Moment, Observation, Observed};

use super::names::{Key, Names, PARTITIONS, Renumbering};
use crate::{Account, Entry, Event, Options, Result, Table, error::shortened, read};

/// Records go to their partitions this many at a time. Each misses the processor's cache, and only
/// in a tight loop do those misses overlap.
const BATCH: usize = 512;
/// Ids are kept this far down a table, to be shown in examples. Below, the row's number must do.
const ROWS_WITH_IDS: u64 = 200_000;
/// The same for a part file, of which there may be thousands.
const PART_ROWS_WITH_IDS: u64 = 10_000;

#[derive(Clone, Copy)]
pub(super) struct LabelRecord {
    pub key: Key,
    pub row: u32,
    pub campaign: Option<NonZeroU32>,
    pub group: u16,
    /// Whether the row gives a verdict too, so that its label is expected to be repeated.
    pub has_event: bool,
}

#[derive(Clone, Copy)]
pub(super) struct EventRecord {
    pub key: Key,
    pub row: u32,
    pub product: u8,
    pub observed: Observed,
    pub actor: Actor,
    /// Whether this is the `final` cell of a row, whose `outcome` has a record of its own.
    pub is_final: bool,
}

/// What only some tables give with an event.
struct Extras {
    time: Option<i64>,
    score: Option<f64>,
    recipient: Option<u32>,
}

/// One table's share of a partition.
#[derive(Default)]
pub(super) struct Part {
    pub labels: Vec<LabelRecord>,
    pub events: Vec<EventRecord>,
    /// From a tenant's log: a message, when it was delivered, and its campaign.
    pub deliveries: Vec<(Key, i64, Option<NonZeroU32>)>,
    // These run beside `events`, and end after the last event that has such a value.
    pub times: Vec<i64>,
    pub scores: Vec<f64>,
    pub recipients: Vec<u32>,
}

const NO_TIME: i64 = i64::MIN;

/// A table's records, or those of one shard.
#[derive(Default)]
pub(super) struct Gathered {
    pub account: Account,
    /// By partition.
    pub parts: Vec<Part>,
    pub names: Names,
    /// The product whose reported errors the table lists.
    pub reported_to: Option<String>,
    pub ids: Ids,
}

/// The ids of a table's first rows, as it spells them.
#[derive(Default)]
pub(super) struct Ids {
    pub text: Vec<u8>,
    /// A row's number, and where its id ends in `text`.
    pub ends: Vec<(u32, usize)>,
}

struct Gatherer {
    gathered: Gathered,
    rows_with_ids: u64,
    /// On their way to the parts, each with its partition.
    labels: Vec<(usize, LabelRecord)>,
    events: Vec<(usize, EventRecord, Extras)>,
}

impl Gathered {
    pub fn read(table: &Table, options: &Options) -> Result<Gathered> {
        let parts = (0..PARTITIONS).map(|_| Part::default()).collect();
        let mut gatherer = Gatherer {
            gathered: Gathered { parts, ..Gathered::default() },
            rows_with_ids: if table.folder.is_some() { PART_ROWS_WITH_IDS } else { ROWS_WITH_IDS },
            labels: Vec::new(),
            events: Vec::new(),
        };
        let account = read(table, options, &mut |row, id, entry| gatherer.take(row, id, entry))?;
        gatherer.distribute();
        Ok(Gathered { account, ..gatherer.gathered })
    }
}

impl Gatherer {
    #[inline]
    fn take(&mut self, number: u64, id: &[u8], entry: &Entry) -> Result<(), String> {
        let row = u32::try_from(number).map_err(|_| "a table may have 4 billion rows at most")?;
        let Gathered { parts, names, reported_to, ids, .. } = &mut self.gathered;
        if number <= self.rows_with_ids {
            ids.push(row, entry.id);
        }
        let (key, partition) = Key::of(id);
        if let Some(labelled) = &entry.labelled {
            let campaign = names.campaigns.of_text(labelled.campaign);
            let group = names.group_of(labelled, entry.reported_to.is_some())?;
            let has_event = entry.event.is_some();
            self.labels.push((partition, LabelRecord { key, row, campaign, group, has_event }));
        }
        if let Some(delivery) = &entry.delivery {
            let campaign = names.campaigns.of_text(delivery.campaign);
            parts[partition].deliveries.push((key, delivery.time, campaign));
        }
        if reported_to.is_none() {
            *reported_to = entry.reported_to.map(Into::into);
        }
        if let Some(event @ Event { actor, observed, .. }) = &entry.event {
            let product = names.product(event.product)?;
            let recipient = names.recipients.of_text(&event.recipient).map(NonZeroU32::get);
            let record = |observed, is_final| EventRecord {
                key,
                row,
                product,
                observed,
                actor: *actor,
                is_final,
            };
            let extras = Extras { time: event.moment.time(), score: event.score, recipient };
            let is_final = matches!(event.moment, Moment::Final | Moment::After(_));
            self.events.push((partition, record(*observed, is_final), extras));
            if let Some(last) = event.last {
                self.events.push((
                    partition,
                    record(last, true),
                    Extras { time: None, score: None, recipient },
                ));
            }
        }
        if self.labels.len() + self.events.len() >= BATCH {
            self.distribute();
        }
        Ok(())
    }

    fn distribute(&mut self) {
        for (partition, record) in &self.labels {
            push(&mut self.gathered.parts[*partition].labels, *record);
        }
        for (partition, record, extras) in &self.events {
            let part = &mut self.gathered.parts[*partition];
            let index = part.events.len();
            push(&mut part.events, *record);
            set(&mut part.times, index, extras.time, NO_TIME);
            set(&mut part.scores, index, extras.score, f64::NAN);
            set(&mut part.recipients, index, extras.recipient, 0);
        }
        self.labels.clear();
        self.events.clear();
    }
}

impl Ids {
    #[inline]
    pub fn push(&mut self, row: u32, id: &[u8]) {
        self.text.extend_from_slice(id);
        self.ends.push((row, self.text.len()));
    }

    pub fn iter(&self) -> impl Iterator<Item = (u32, &[u8])> {
        let starts = [0].into_iter().chain(self.ends.iter().map(|(_, end)| *end));
        self.ends.iter().zip(starts).map(|((row, end), start)| (*row, &self.text[start..*end]))
    }

    /// As an example shows it.
    pub fn of_row(&self, row: u32) -> Option<String> {
        self.iter().find(|(own, _)| *own == row).map(|(_, id)| shortened(id))
    }
}

/// Grows fourfold. Room that is never used costs nothing, and each move does.
#[inline]
fn push<T>(values: &mut Vec<T>, value: T) {
    if values.len() == values.capacity() {
        values.reserve(3 * values.len());
    }
    values.push(value);
}

#[inline]
fn set<T: Copy>(values: &mut Vec<T>, index: usize, value: Option<T>, blank: T) {
    if let Some(value) = value {
        values.resize(index, blank);
        values.push(value);
    }
}

impl Part {
    #[inline]
    pub fn observation(&self, index: usize, renumbering: &Renumbering) -> Observation {
        let event = &self.events[index];
        let recipient = self.recipients.get(index).and_then(|number| NonZeroU32::new(*number));
        Observation {
            recipient: recipient.map_or(0, |number| renumbering.recipient(number).get()),
            observed: event.observed,
            moment: match self.times.get(index) {
                None | Some(&NO_TIME) if event.is_final => Moment::Final,
                Some(time) if event.is_final => Moment::After(*time),
                None | Some(&NO_TIME) => Moment::Delivery,
                Some(time) => Moment::At(*time),
            },
            actor: event.actor,
            score: self.scores.get(index).copied().filter(|score| !score.is_nan()),
        }
    }
}
