//! Finds the messages of a trial by the ids that tables give them.

use anyhow::Result;
use mailtrial_ledger::{Number, Trial};
use mailtrial_model::normal_id;
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_128;

#[derive(Default)]
pub struct Names {
    /// By the hash of the id.
    by_id: FxHashMap<u128, Number>,
    /// The further messages of an id that several have.
    sharing: FxHashMap<u128, Vec<Number>>,
    /// By the name of the file, with the folders above it.
    by_file: std::collections::HashMap<String, Vec<(Vec<String>, Number)>>,
}

pub enum Match {
    None,
    One(Number),
    Several(Vec<Number>),
}

pub fn normal(id: &[u8]) -> String {
    String::from_utf8_lossy(&normal_id(id)).into()
}

impl Names {
    pub fn of(trial: &Trial) -> Result<Names> {
        let mut names = Names::default();
        trial.each_outside_id(|number, id| names.add(id, number))?;
        trial.each_place(|number, place| {
            let mut parts = path_parts(&as_mass_check_names(place));
            if let Some(file) = parts.pop() {
                names.by_file.entry(file).or_default().push((parts, number));
            }
        })?;
        Ok(names)
    }

    pub fn add(&mut self, id: &str, number: Number) {
        let id = xxh3_128(id.as_bytes());
        if *self.by_id.entry(id).or_insert(number) != number {
            self.sharing.entry(id).or_default().push(number);
        }
    }

    /// By Message-ID or key, or else by the path of a file. The id is normalised.
    pub fn find(&self, id: &str) -> Match {
        let hash = xxh3_128(id.as_bytes());
        match (self.by_id.get(&hash), self.sharing.get(&hash)) {
            (Some(number), None) => Match::One(*number),
            (Some(number), Some(others)) => Match::Several([&[*number], &others[..]].concat()),
            (None, _) if self.by_file.is_empty() => Match::None,
            (None, _) => self.find_file(id),
        }
    }

    /// Tools run in different folders, so either path may lack the start of the other.
    fn find_file(&self, path: &str) -> Match {
        let mut folders = path_parts(path);
        let files = folders.pop().and_then(|file| self.by_file.get(&file));
        let same = files
            .into_iter()
            .flatten()
            .filter(|(own, _)| own.ends_with(&folders) || folders.ends_with(own));
        let mut numbers: Vec<Number> = same.map(|(_, number)| *number).collect();
        numbers.sort_unstable();
        numbers.dedup();
        match numbers[..] {
            [] => Match::None,
            [number] => Match::One(number),
            _ => Match::Several(numbers),
        }
    }
}

/// `inbox.mbox#3@10412` is `inbox.mbox.10412` there.
fn as_mass_check_names(place: &str) -> String {
    let in_mbox = place.rsplit_once('#').and_then(|(path, position)| {
        let offset: u64 = position.split_once('@')?.1.parse().ok()?;
        Some(format!("{path}.{offset}"))
    });
    in_mbox.unwrap_or_else(|| place.into())
}

/// mass-check writes an underscore for each space.
fn path_parts(path: &str) -> Vec<String> {
    let parts = path.split(['/', '\\']).filter(|part| !matches!(*part, "" | "." | ".."));
    parts.map(|part| part.replace(' ', "_")).collect()
}
