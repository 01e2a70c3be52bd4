//! The keys and numbers that stand for ids and other texts in records.

use std::{
    hash::{Hash, Hasher},
    mem,
    num::NonZeroU32,
};

use foldhash::HashMap;
use mailtrial_model::{Group, Truth};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use crate::{Labelled, check_product_count};

pub(super) const PARTITIONS: usize = 512;
const MOST_GROUPS: usize = 10_000;

/// With the partition, 105 bits of an id's hash. Among a billion ids, two share them with a chance
/// of 1 in 10^13.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(Rust, packed(4))]
pub(super) struct Key(pub u64, pub u32);

/// What the numbers in records stand for.
pub(super) struct Names {
    pub groups: Vec<Group>,
    pub products: Vec<String>,
    group_numbers: HashMap<Group, u16>,
    /// The same by a hash of the cells as they are spelt.
    spellings: HashMap<u64, u16>,
    pub campaigns: Numbers,
    pub recipients: Numbers,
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
pub(super) struct Numbers(HashMap<Key, NonZeroU32>);

impl Hash for Key {
    #[inline]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write_u64(self.0);
    }
}

impl Key {
    /// With its partition.
    #[inline]
    pub fn of(bytes: &[u8]) -> (Key, usize) {
        let hash = xxh3_128(bytes);
        (Key(hash as u64, (hash >> 64) as u32), (hash >> 96) as usize % PARTITIONS)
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
    pub fn group_of(&mut self, labelled: &Labelled, is_reported: bool) -> Result<u16, String> {
        let Labelled { label, category, technique, .. } = *labelled;
        let hash = |cell: &[u8]| if cell.is_empty() { 0 } else { xxh3_64(cell) };
        let spelling = hash(category)
            ^ hash(technique).rotate_left(1)
            ^ label as u64
            ^ u64::from(is_reported) << 1;
        if let Some(number) = self.spellings.get(&spelling) {
            return Ok(*number);
        }
        self.learn_group(labelled, is_reported, spelling)
    }

    #[cold]
    fn learn_group(
        &mut self,
        labelled: &Labelled,
        is_reported: bool,
        spelling: u64,
    ) -> Result<u16, String> {
        let (category, technique) = (labelled.category()?, labelled.technique()?);
        let number = self.group(&Group {
            truth: Truth::Labelled(labelled.label),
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

    #[inline(always)]
    pub fn product(&mut self, name: &str) -> Result<u8, String> {
        match self.products.iter().position(|own| own == name || own.eq_ignore_ascii_case(name)) {
            Some(number) => Ok(number as u8),
            None => self.add_product(name),
        }
    }

    #[cold]
    fn add_product(&mut self, name: &str) -> Result<u8, String> {
        check_product_count(self.products.len() + 1)?;
        self.products.push(name.into());
        Ok(self.products.len() as u8 - 1)
    }

    /// The same groups and products, with no campaign or recipient yet.
    pub fn bare(&self) -> Names {
        Names { groups: self.groups.clone(), products: self.products.clone(), ..Names::default() }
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

    #[inline]
    pub fn recipient(&self, number: NonZeroU32) -> NonZeroU32 {
        renumber(&self.recipients, number)
    }
}

#[inline]
pub(super) fn renumber(numbers: &[NonZeroU32], number: NonZeroU32) -> NonZeroU32 {
    numbers.get(number.get() as usize - 1).copied().unwrap_or(number)
}

impl Numbers {
    #[inline]
    pub fn of_text(&mut self, text: &str) -> Option<NonZeroU32> {
        (!text.is_empty()).then(|| self.of_key(Key::of(text.as_bytes()).0))
    }

    pub fn of_key(&mut self, key: Key) -> NonZeroU32 {
        let next = NonZeroU32::MIN.saturating_add(self.0.len() as u32);
        *self.0.entry(key).or_insert(next)
    }

    pub fn absorb(&mut self, other: Numbers) -> Vec<NonZeroU32> {
        if self.0.is_empty() {
            *self = other;
            return Vec::new();
        }
        // In the table's own order, so that the numbers are the same on every run.
        other.keys().into_iter().map(|key| self.of_key(key)).collect()
    }

    /// The reverse of [`Numbers::keys`].
    pub fn of_keys(keys: Vec<Key>) -> Self {
        Numbers(keys.into_iter().zip((1..).filter_map(NonZeroU32::new)).collect())
    }

    /// In the order of their numbers.
    pub fn keys(&self) -> Vec<Key> {
        let mut keys = vec![Key(0, 0); self.0.len()];
        self.0.iter().for_each(|(key, number)| keys[number.get() as usize - 1] = *key);
        keys
    }
}
