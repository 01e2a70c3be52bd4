//! Sources of evidence that are asked, again and again, what has happened since the last time.
//!
//! A new source is a file with an `open` function, and a line in `SOURCES`.

mod live;
mod logs;
mod mailbox;
mod moves;

use std::time::Duration;

use anyhow::{Context as _, Result};
use mailtrial_ledger::Trial;

pub use logs::options as log_options;
pub use mailbox::{TestMailbox, path_stamp, stamps};

pub trait Watcher {
    /// Reads all that is new. The trial is open to write for this look alone, so a watcher keeps
    /// nothing of it between looks but its connection. Each commit saves data and cursor together
    /// (`Writer::save_stream`), and what cannot be had any more is a gap (`Writer::record_gap`).
    fn look(&mut self, trial: &Trial) -> Result<Look>;
}

pub struct Look {
    /// How many observations it recorded.
    pub observations: u64,
    /// How many messages still have an open window, where the source knows.
    pub pending: Option<u64>,
    /// How soon to look again. `None` once there is nothing left to wait for.
    pub again: Option<Duration>,
}

/// Gives the watcher of the named product, if the product has a source of this kind. The last
/// argument is `--since`, in milliseconds since the Unix epoch.
type Open = fn(&Trial, &str, Option<i64>) -> Result<Option<Box<dyn Watcher>>>;

const SOURCES: &[Open] = &[mailbox::open, logs::open, live::open];

/// Each watcher with the name of its product.
pub fn watchers(trial: &Trial, since: Option<i64>) -> Result<Vec<(String, Box<dyn Watcher>)>> {
    let mut watchers = Vec::new();
    // A feed is read for the mail that a tenant delivered, so it comes after.
    let mut names: Vec<_> = trial.plan.products.keys().collect();
    names.sort_by_key(|name| trial.plan.products[*name].feed.is_some());
    for name in names {
        for open in SOURCES {
            let watcher = open(trial, name, since)
                .with_context(|| format!("product {name} in trial.toml"))?;
            watchers.extend(watcher.map(|watcher| (name.clone(), watcher)));
        }
    }
    Ok(watchers)
}
