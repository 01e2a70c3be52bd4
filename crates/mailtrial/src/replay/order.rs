//! Which messages a replay sends, and in what order.

use mailtrial_ledger::Loaded;
use mailtrial_model::{Unresolved, Verdict};

/// The rows that have stored mail, in an order that depends only on the seed and their keys. So any
/// first part of it is a random sample, and more mail does not reshuffle what was there.
pub fn planned_order(loaded: &Loaded, seed: u64) -> Vec<usize> {
    let stored = (0..loaded.keys.len()).filter(|&message| loaded.stored[message].is_some());
    let mut ranked: Vec<_> = stored
        .map(|message| (xxhash_rust::xxh3::xxh3_64_with_seed(&loaded.keys[message], seed), message))
        .collect();
    ranked.sort_unstable();
    ranked.into_iter().map(|(_, message)| message).collect()
}

/// Whether a message with this verdict at delivery is still to be sent.
pub fn is_left(verdict: Verdict) -> bool {
    matches!(verdict, Verdict::NotRun | Verdict::Unresolved(Unresolved::Error))
}

/// One of several parts of the mail, the same on every machine.
#[derive(Clone, Copy)]
pub struct Shard {
    index: u64,
    count: u64,
}

impl Shard {
    pub fn holds(self, key: &mailtrial_model::Key) -> bool {
        (u128::from_be_bytes(*key) >> 64) as u64 % self.count == self.index
    }
}

impl std::str::FromStr for Shard {
    type Err = &'static str;

    /// Schedulers count from 0 or from 1, so shard 0 is shard N.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parts = text
            .split_once('/')
            .and_then(|(index, count)| index.parse::<u64>().ok().zip(count.parse().ok()));
        let valid = parts.filter(|(index, count)| index <= count && *count > 0);
        valid
            .map(|(index, count)| Shard { index: index % count, count })
            .ok_or("write I/N, with I from 1 to N, such as 2/8")
    }
}
