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
