//! The ids by which users name the messages of a trial.

use anyhow::{Result, bail};
use mailtrial_ledger::{Key, Loaded, Trial};
use mailtrial_model::{figures::list, normal_id};

/// The start of the key in hex, as `list` prints it.
pub fn short_id(key: &Key) -> String {
    format!("{:012x}", u128::from_be_bytes(*key) >> 80)
}

/// The row of the message with this Message-ID, table id, or id from `list`.
pub fn find(trial: &Trial, loaded: &Loaded, id: &str) -> Result<usize> {
    let numbers = trial.numbers_of(&String::from_utf8_lossy(&normal_id(id.as_bytes())))?;
    let mut found: Vec<_> =
        numbers.iter().filter_map(|number| loaded.numbers.binary_search(number).ok()).collect();
    if let (true, 6..=32, Ok(start)) = (found.is_empty(), id.len(), u128::from_str_radix(id, 16)) {
        let starts_so = |key: &Key| u128::from_be_bytes(*key) >> (128 - 4 * id.len()) == start;
        found.extend((0..loaded.keys.len()).filter(|&message| starts_so(&loaded.keys[message])));
    }
    match found[..] {
        [message] => Ok(message),
        [] => {
            bail!("no message has the id {id}. Give a Message-ID, or an id from `mailtrial list`")
        }
        _ => bail!(
            "{} messages have the id {id}. Name one by its own: {}",
            found.len(),
            list(found.iter().take(10).map(|&message| short_id(&loaded.keys[message]))),
        ),
    }
}
