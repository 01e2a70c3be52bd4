//! Hashes that identify a plan, a corpus or a message without giving it away.

use sha2::{Digest, Sha256};

use crate::{Label, Rows};

/// A message's identity, from its content or else from its outside id.
pub type Key = [u8; 16];

/// The key of a trial's keyed hashes. Whoever lacks it cannot test a guess against them.
pub struct Salt([u8; 32]);

impl Salt {
    pub fn new(text: &str) -> Salt {
        Salt(blake3::derive_key("mailtrial 2027 keyed hashes", text.as_bytes()))
    }

    pub fn hide(&self, bytes: &[u8]) -> Key {
        *blake3::keyed_hash(&self.0, bytes).as_bytes().first_chunk().expect("a hash has 32 bytes")
    }

    /// Stands for a source's name, which is often a path or an address.
    pub fn source_name(&self, name: &str) -> String {
        format!("source-{}", hex(&self.hide(name.as_bytes())[..4]))
    }

    /// Shows whether two salts are the same.
    pub fn check(&self) -> String {
        hex(&self.hide(b"")[..8])
    }
}

pub fn sha256(bytes: &[u8]) -> String {
    hex(&Sha256::digest(bytes))
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Of the messages with their labels and categories, in any order. `hidden` has each row's keyed hash.
pub fn corpus_fingerprint(rows: &Rows, hidden: &[Key]) -> String {
    let line = |group: &crate::Group| {
        let label = group.truth.label().map_or("", Label::name);
        format!("{label},{}\n", group.category.as_deref().unwrap_or_default())
    };
    let lines: Vec<_> = rows.groups.iter().map(line).collect();
    let mut messages: Vec<_> = hidden
        .iter()
        .zip(&rows.messages)
        .map(|(key, row)| (u128::from_be_bytes(*key), row.group))
        .collect();
    messages.sort_unstable();
    let mut hash = Sha256::new();
    for (key, group) in messages {
        hash.update(key.to_be_bytes());
        hash.update(&lines[group as usize]);
    }
    hex(&hash.finalize())
}
