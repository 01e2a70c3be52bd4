//! Joins tables on their ids, into one row per message.
//!
//! Each table is read on a thread into compact records, keyed by a hash of the id and sorted into
//! partitions as they come. A partition is small enough to be joined within the processor's cache.
//! [`join`] takes every partition at once, and [`shards`] spreads them over machines.

mod counts;
mod gather;
mod names;
mod partial;
mod partition;
pub mod shards;
mod wire;

use std::{
    collections::BTreeMap,
    num::NonZeroUsize,
    sync::{Mutex, mpsc},
    thread,
};

use mailtrial_model::{Plan, Rows};

use self::{gather::Gathered, partial::Partial};
use crate::{Findings, Options, Result, Table};

pub struct Joined {
    pub rows: Rows,
    pub findings: Findings,
}

/// `as_of` is in milliseconds since the Unix epoch, and defaults to the latest time in the tables.
pub fn join(
    tables: &[Table],
    options: &Options,
    plan: &Plan,
    as_of: Option<i64>,
) -> Result<Joined> {
    Table::check_together(tables)?;
    let mut gathered = Vec::new();
    in_order(tables.iter(), |table| Gathered::read(table, options), |one| gathered.push(one));
    let gathered = gathered.into_iter().collect::<Result<_>>()?;
    Partial::of(gathered, options, plan, as_of)?.finish(options)
}

/// Does the work on every core, and takes the results in the order of the items.
fn in_order<T: Send, R: Send>(
    items: impl ExactSizeIterator<Item = T> + Send,
    work: impl Fn(T) -> R + Sync,
    mut take: impl FnMut(R),
) {
    let workers = thread::available_parallelism().map_or(1, NonZeroUsize::get).min(items.len());
    let items = Mutex::new(items.enumerate());
    let next = || items.lock().expect("taking an item does not panic").next();
    let (sender, receiver) = mpsc::channel();
    thread::scope(|scope| {
        for sender in vec![sender; workers] {
            let (next, work) = (&next, &work);
            scope.spawn(move || {
                while let Some((index, item)) = next() {
                    let _ = sender.send((index, work(item)));
                }
            });
        }
        let (mut early, mut taken) = (BTreeMap::new(), 0);
        for (index, result) in receiver {
            early.insert(index, result);
            while let Some(result) = early.remove(&taken) {
                take(result);
                taken += 1;
            }
        }
    });
}
