//! Reduces the entries of one table to compact records.

use std::{mem, num::NonZeroU32};

use foldhash::HashMap;
use mailtrial_model::{Actor, Group, Moment, Observation, Observed, Truth};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use crate::{
    Account, Entry, Event, Labelled, Options, Result, Table, check_product_count, error::shortened,
    read,
};

pub(super) const PARTITIONS: usize = 512;
/// Records go to their partitions this many at a time. Each misses the processor's cache, and only
/// in a tight loop do those misses overlap.
const BATCH: usize = 512;
const MOST_GROUPS: usize = 10_000;
/// Ids are kept this far down a table, to be shown in examples. Below, the row's number must do.
const ROWS_WITH_IDS: u64 = 200_000;

/// With the partition, 105 bits of an id's hash. Among a billion ids, two share them with a chance
/// of 1 in 10^13.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(Rust, packed(4))]
pub(super) struct Key(u64, pub u32);

pub(super) struct LabelRecord {
    pub key: Key,
    pub row: u32,
    pub campaign: Option<NonZeroU32>,
    pub group: u16,
    /// Whether the row gives a verdict too, so that its label is expected to be repeated.
    pub has_event: bool,
}

pub(super) struct EventRecord {
    pub key: Key,
    pub row: u32,
    pub product: u8,
    observed: Observed,
    actor: Actor,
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
    times: Vec<i64>,
    scores: Vec<f64>,
    recipients: Vec<u32>,
}

const NO_TIME: i64 = i64::MIN;

pub(super) struct Gathered {
    pub account: Account,
    pub parts: Vec<Part>,
    pub names: Names,
    /// On their way to `parts`, each with its partition.
    labels: Vec<(usize, LabelRecord)>,
    events: Vec<(usize, EventRecord, Extras)>,
    /// The product whose reported errors the table lists.
    pub reported_to: Option<String>,
    id_text: Vec<u8>,
    /// A row's number, and where its id ends in `id_text`.
    id_ends: Vec<(u32, usize)>,
}

/// What the numbers in records stand for.
pub(super) struct Names {
    pub groups: Vec<Group>,
    pub products: Vec<String>,
    group_numbers: HashMap<Group, u16>,
    /// The same by a hash of the cells as they are spelt.
    spellings: HashMap<u64, u16>,
    campaigns: Numbers,
    recipients: Numbers,
}

/// From a table's own numbers to those of the join. An empty list changes nothing.
pub(super) struct Renumbering {
    pub groups: Vec<u16>,
    pub products: Vec<u8>,
    campaigns: Vec<NonZeroU32>,
    recipients: Vec<NonZeroU32>,
}

/// Numbers texts from 1, without keeping them.
#[derive(Default)]
struct Numbers(HashMap<Key, NonZeroU32>);

impl Key {
    /// With its partition.
    #[inline]
    fn of(bytes: &[u8]) -> (Key, usize) {
        let hash = xxh3_128(bytes);
        (Key(hash as u64, (hash >> 64) as u32), (hash >> 96) as usize % PARTITIONS)
    }
}

impl Gathered {
    pub fn read(table: &Table, options: &Options) -> Result<Gathered> {
        let mut gathered = Gathered {
            account: Account::default(),
            parts: (0..PARTITIONS).map(|_| Part::default()).collect(),
            names: Names::default(),
            labels: Vec::new(),
            events: Vec::new(),
            reported_to: None,
            id_text: Vec::new(),
            id_ends: Vec::new(),
        };
        gathered.account =
            read(table, options, &mut |row, id, entry| gathered.take(row, id, entry))?;
        gathered.distribute();
        Ok(gathered)
    }

    #[inline]
    fn take(&mut self, number: u64, id: &[u8], entry: &Entry) -> Result<(), String> {
        let row = u32::try_from(number).map_err(|_| "a table may have 4 billion rows at most")?;
        if number <= ROWS_WITH_IDS {
            self.id_text.extend_from_slice(entry.id);
            self.id_ends.push((row, self.id_text.len()));
        }
        let (key, partition) = Key::of(id);
        if let Some(labelled) = &entry.labelled {
            let campaign = self.names.campaigns.of_text(labelled.campaign);
            let group = self.names.group_of(labelled, entry.reported_to.is_some())?;
            let has_event = entry.event.is_some();
            self.labels.push((partition, LabelRecord { key, row, campaign, group, has_event }));
        }
        if let Some(delivery) = &entry.delivery {
            let campaign = self.names.campaigns.of_text(delivery.campaign);
            self.parts[partition].deliveries.push((key, delivery.time, campaign));
        }
        if self.reported_to.is_none() {
            self.reported_to = entry.reported_to.map(Into::into);
        }
        if let Some(event @ Event { actor, observed, .. }) = &entry.event {
            let product = self.names.product(event.product)?;
            let recipient = self.names.recipients.of_text(&event.recipient).map(NonZeroU32::get);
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
        for (partition, record) in self.labels.drain(..) {
            self.parts[partition].labels.push(record);
        }
        for (partition, record, extras) in self.events.drain(..) {
            let part = &mut self.parts[partition];
            let index = part.events.len();
            part.events.push(record);
            set(&mut part.times, index, extras.time, NO_TIME);
            set(&mut part.scores, index, extras.score, f64::NAN);
            set(&mut part.recipients, index, extras.recipient, 0);
        }
    }

    pub fn id(&self, row: u32) -> Option<String> {
        let index = self.id_ends.iter().position(|(own, _)| *own == row)?;
        let start = index.checked_sub(1).map_or(0, |before| self.id_ends[before].1);
        Some(shortened(&self.id_text[start..self.id_ends[index].1]))
    }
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
            recipient: recipient
                .map_or(0, |number| renumber(&renumbering.recipients, number).get()),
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

impl Default for Names {
    fn default() -> Self {
        let group = |truth| Group { truth, category: None, technique: None, source: 0 };
        let groups = vec![group(Truth::Unlabelled), group(Truth::Conflict)];
        Names {
            products: Vec::new(),
            group_numbers: groups.iter().cloned().zip(0..).collect(),
            groups,
            spellings: HashMap::default(),
            campaigns: Numbers::default(),
            recipients: Numbers::default(),
        }
    }
}

impl Names {
    pub const UNLABELLED: u16 = 0;
    pub const CONFLICT: u16 = 1;

    #[inline]
    fn group_of(&mut self, labelled: &Labelled, is_reported: bool) -> Result<u16, String> {
        let Labelled { label, category, technique, .. } = *labelled;
        let spelling = xxh3_64(category)
            ^ xxh3_64(technique).rotate_left(1)
            ^ label as u64
            ^ u64::from(is_reported) << 1;
        if let Some(number) = self.spellings.get(&spelling) {
            return Ok(*number);
        }
        let (category, technique) = (labelled.category()?, labelled.technique()?);
        let number = self.group(&Group {
            truth: Truth::Labelled(label),
            category,
            technique,
            source: is_reported.into(),
        })?;
        self.spellings.insert(spelling, number);
        Ok(number)
    }

    fn group(&mut self, group: &Group) -> Result<u16, String> {
        if let Some(number) = self.group_numbers.get(group) {
            return Ok(*number);
        }
        if self.groups.len() > MOST_GROUPS {
            return Err(
                "there are over 10,000 pairs of category and technique, which is the limit. \
                        Leave a column out with --column category="
                    .into(),
            );
        }
        let number = self.groups.len() as u16;
        self.groups.push(group.clone());
        self.group_numbers.insert(group.clone(), number);
        Ok(number)
    }

    #[inline]
    fn product(&mut self, name: &str) -> Result<u8, String> {
        if let Some(number) =
            self.products.iter().position(|own| own == name || own.eq_ignore_ascii_case(name))
        {
            return Ok(number as u8);
        }
        check_product_count(self.products.len() + 1)?;
        self.products.push(name.into());
        Ok(self.products.len() as u8 - 1)
    }

    pub fn absorb(&mut self, table: &mut Names) -> Result<Renumbering, String> {
        let groups = table.groups.iter().map(|group| self.group(group));
        Ok(Renumbering {
            groups: groups.collect::<Result<_, _>>()?,
            products: table
                .products
                .iter()
                .map(|name| self.product(name))
                .collect::<Result<_, _>>()?,
            campaigns: self.campaigns.absorb(mem::take(&mut table.campaigns)),
            recipients: self.recipients.absorb(mem::take(&mut table.recipients)),
        })
    }
}

impl Renumbering {
    #[inline]
    pub fn campaign(&self, number: NonZeroU32) -> NonZeroU32 {
        renumber(&self.campaigns, number)
    }
}

#[inline]
fn renumber(numbers: &[NonZeroU32], number: NonZeroU32) -> NonZeroU32 {
    numbers.get(number.get() as usize - 1).copied().unwrap_or(number)
}

impl Numbers {
    #[inline]
    fn of_text(&mut self, text: &str) -> Option<NonZeroU32> {
        (!text.is_empty()).then(|| self.of_key(Key::of(text.as_bytes()).0))
    }

    fn of_key(&mut self, key: Key) -> NonZeroU32 {
        let next = NonZeroU32::MIN.saturating_add(self.0.len() as u32);
        *self.0.entry(key).or_insert(next)
    }

    fn absorb(&mut self, other: Numbers) -> Vec<NonZeroU32> {
        if self.0.is_empty() {
            *self = other;
            return Vec::new();
        }
        // In the table's own order, so that the numbers are the same on every run.
        let mut keys = vec![Key(0, 0); other.0.len()];
        other.0.into_iter().for_each(|(key, number)| keys[number.get() as usize - 1] = key);
        keys.into_iter().map(|key| self.of_key(key)).collect()
    }
}
