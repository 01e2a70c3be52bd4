//! A uniform sample in one pass: the messages whose keys, hashed with the seed, are least. It is the
//! same in any order of input, and a larger sample holds every smaller one.

use std::{collections::BTreeMap, mem};

use anyhow::Result;
use mailtrial_ledger::{Shelf, Stored, Trial};

use super::{Account, Chosen, account::NOT_DRAWN};

pub struct Sample<'a> {
    size: u64,
    seed: u64,
    /// By rank, each message with its duplicates.
    least: BTreeMap<[u8; 32], Vec<(Chosen<'a>, Option<Stored>)>>,
    /// Their mail, which might not fit in memory.
    shelf: Shelf,
}

impl<'a> Sample<'a> {
    pub fn new(size: u64, trial: &Trial) -> Result<Self> {
        Ok(Sample {
            size,
            seed: trial.plan.seed,
            least: BTreeMap::new(),
            shelf: Shelf::new(&trial.folder)?,
        })
    }

    pub fn offer(&mut self, mut chosen: Chosen<'a>, account: &mut Account) -> Result<()> {
        let mut hasher = blake3::Hasher::new_derive_key("mailtrial sample");
        let rank =
            hasher.update(&self.seed.to_le_bytes()).update(&chosen.message.key).finalize().into();
        let is_full = self.least.len() as u64 == self.size;
        if is_full && self.least.last_key_value().is_some_and(|(last, _)| rank > *last) {
            account.skip(NOT_DRAWN, &chosen.place);
            return Ok(());
        }
        let packed = mem::take(&mut chosen.message.packed);
        let shelved = packed.map(|packed| self.shelf.put(&packed)).transpose()?;
        self.least.entry(rank).or_default().push((chosen, shelved));
        if self.least.len() as u64 > self.size {
            for (dropped, _) in self.least.pop_last().into_iter().flat_map(|(_, copies)| copies) {
                account.skip(NOT_DRAWN, &dropped.place);
            }
        }
        Ok(())
    }

    pub fn drawn(self) -> impl Iterator<Item = Result<Chosen<'a>>> {
        let mut shelf = self.shelf;
        self.least.into_values().flatten().map(move |(mut chosen, shelved)| {
            chosen.message.packed = shelved.map(|stored| shelf.take(stored)).transpose()?;
            Ok(chosen)
        })
    }
}
