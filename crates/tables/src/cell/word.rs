//! Labels, outcomes and actors, in the table's own words.

use foldhash::HashMap;
use mailtrial_model::{Actor, Label, Observed, Outcome};
use xxhash_rust::xxh3::xxh3_64;

use super::is_blank;
use crate::{
    Options,
    error::{Fault, quoted, shortened},
    row::Header,
};

pub(crate) trait Word: Copy {
    /// Follows "is not".
    const KIND: &str;
    const CHOICES: &str;

    fn parse(word: &str) -> Option<Self>;
}

pub(crate) struct Words<T> {
    /// The user's words, then the format's.
    stated: Vec<(String, T)>,
    unknown: Option<T>,
    /// By the hash of each spelling: a column has few of those and many rows.
    seen: HashMap<u64, Option<T>>,
}

impl<T: Word> Words<T> {
    pub fn new(header: &Header, options: &Options) -> Self {
        let users = options.words.iter().rev().map(|(word, is)| (word.as_str(), is.as_str()));
        let stated = users.chain(header.words.iter().copied());
        Words {
            stated: stated.filter_map(|(word, is)| Some((plain(word), T::parse(is)?))).collect(),
            unknown: options.unknown.and_then(|observed| T::parse(observed.name())),
            seen: HashMap::default(),
        }
    }

    /// `None` for a blank.
    #[inline(always)]
    pub fn get(&mut self, cell: &[u8]) -> Result<Option<T>, Fault> {
        match self.seen.get(&xxh3_64(cell)) {
            Some(known) => Ok(*known),
            None => self.learn(cell),
        }
    }

    #[cold]
    fn learn(&mut self, cell: &[u8]) -> Result<Option<T>, Fault> {
        let word = plain(&String::from_utf8_lossy(cell));
        let stated = self.stated.iter().find(|(own, _)| *own == word).map(|(_, value)| *value);
        let value = stated.or_else(|| T::parse(&word)).or(self.unknown.filter(|_| !is_blank(cell)));
        if value.is_none() && !is_blank(cell) {
            return Err(Fault::Stop(format!(
                "{} is not {}. Say what it means with --word {:?}, where MEANING is {}",
                quoted(cell),
                T::KIND,
                shortened(cell) + "=MEANING",
                T::CHOICES,
            )));
        }
        self.seen.insert(xxh3_64(cell), value);
        Ok(value)
    }
}

fn plain(word: &str) -> String {
    word.trim().trim_end_matches('\0').to_lowercase().replace('_', " ")
}

impl Word for Label {
    const KIND: &str = "a label";
    const CHOICES: &str = "attack or legit";

    fn parse(word: &str) -> Option<Self> {
        word.parse().ok()
    }
}

impl Word for Observed {
    const KIND: &str = "an outcome";
    const CHOICES: &str = "inbox, junk, quarantine, admin-quarantine or blocked, or for no verdict \
                           error, bypassed or missing";

    /// A filter that answers with a label has said a plain yes or no.
    fn parse(word: &str) -> Option<Self> {
        word.parse().ok().or_else(|| match word.parse().ok()? {
            Label::Attack => Some(Observed::Outcome(Outcome::Junk)),
            Label::Legit => Some(Observed::Outcome(Outcome::Inbox)),
        })
    }
}

impl Word for Actor {
    const KIND: &str = "an actor";
    const CHOICES: &str = "product, user, admin or unknown";

    fn parse(word: &str) -> Option<Self> {
        match plain(word).as_str() {
            "product" | "filter" | "system" => Some(Actor::Product),
            "user" => Some(Actor::User),
            "admin" | "administrator" => Some(Actor::Admin),
            "unknown" => Some(Actor::Unknown),
            _ => None,
        }
    }
}
