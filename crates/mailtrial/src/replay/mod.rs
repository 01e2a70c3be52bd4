//! Sends stored mail through a filter, in parallel, and records what it says.

mod controls;
mod delivery;
mod drain;
mod order;
mod prepare;
mod queue;
mod rescan;
mod until_decided;
mod worker;

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    ops::ControlFlow,
    sync::atomic::Ordering,
    time::Instant,
};

use anyhow::{Context as _, Result};
use indicatif::{ProgressBar, ProgressStyle};
use mailtrial_connectors::Filter;
use mailtrial_ledger::{Check, Loaded, PackReader, Trial};
use mailtrial_model::Observed;
use serde::Serialize;

pub use order::{Shard, is_left, planned_order};
pub use until_decided::Decided;

use self::{
    controls::Finding,
    drain::Sink,
    prepare::Tracking,
    queue::Queue,
    rescan::Rescans,
    worker::{Scanned, Worker},
};
use crate::render::text::inert;

pub struct Replay<'a> {
    pub trial: &'a Trial,
    pub loaded: &'a Loaded,
    pub name: &'a str,
    pub filter: &'a Filter,
    pub jobs: usize,
}

#[derive(Default, Serialize)]
pub struct Replayed {
    pub name: String,
    pub judged: u64,
    pub errors: u64,
    pub not_run: u64,
    pub seconds: f64,
    /// What went wrong with the first message that failed.
    pub first_error: Option<String>,
    /// Why the run gave up on the filter.
    pub stopped: Option<String>,
    /// What was changed in the stored bytes, each with the number of messages.
    pub changes: BTreeMap<String, u64>,
    /// Taken by a mail server, which is no verdict yet.
    pub accepted: u64,
    /// Accepted, in this run or an earlier one, and not in the mailbox. `None` if none was read.
    pub unseen: Option<u64>,
    /// Why nothing shows that a mail server's filter was switched on.
    pub unproven: Option<String>,
    /// `None` if the product is not given them.
    pub origins: Option<Origins>,
}

/// For how many messages each was recovered from the headers.
#[derive(Default, Serialize)]
pub struct Origins {
    pub clients: u64,
    pub senders: u64,
}

/// Which rows to scan, where that depends on the results so far.
trait Rounds {
    /// The rows of the next round, in order. `None` ends the run.
    fn next(&mut self) -> Option<Vec<usize>>;

    /// Takes a result as it finishes, and may end the round. Scans under way are still recorded.
    fn on_result(&mut self, _message: usize, _observed: Observed) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }
}

/// One round, fixed beforehand.
impl Rounds for Option<&[usize]> {
    fn next(&mut self) -> Option<Vec<usize>> {
        self.take().map(Vec::from)
    }
}

impl Replay<'_> {
    /// Scans these rows of `loaded`, starting them in this order.
    pub fn run(&self, messages: &[usize]) -> Result<Replayed> {
        let started = Instant::now();
        let mut sink = self.start()?;
        let (mut order, mut tracking) = (messages.to_vec(), HashMap::new());
        if self.filter.product.is_delivered() {
            tracking = self.plan_copies(messages, &mut sink)?;
            order.retain(|message| tracking.contains_key(message));
        } else if self.filter.product.is_taught() {
            // Each run starts the filter afresh, so it is taught again what it has already judged.
            let wanted: HashSet<_> = messages.iter().collect();
            order = self.trial.date_order(self.loaded)?;
            order.retain(|message| self.loaded.stored[*message].is_some());
            order.truncate(
                order
                    .iter()
                    .rposition(|message| wanted.contains(message))
                    .map_or(0, |last| last + 1),
            );
            sink.rehearsed =
                order.iter().copied().filter(|message| !wanted.contains(message)).collect();
        }
        let mut replayed = self.scan(&mut Some(&order[..]), &tracking, &mut sink)?;
        if let Some(lookout) = sink.lookout.as_mut().filter(|_| replayed.accepted > 0) {
            replayed.unseen = Some(self.await_arrivals(lookout, &mut sink.writer)?);
        }
        Ok(Replayed { seconds: started.elapsed().as_secs_f64(), ..replayed })
    }

    /// For a filter whose verdicts come at once and in any order.
    fn run_rounds(&self, rounds: &mut impl Rounds) -> Result<Replayed> {
        self.scan(rounds, &HashMap::new(), &mut self.start()?)
    }

    fn start(&self) -> Result<Sink<'_>> {
        let mut writer = self.trial.writer()?;
        let run =
            writer.start_run(self.name, "replay", &self.filter.product.deciding_settings())?;
        let lookout = self
            .open_mailbox(&mut writer)
            .with_context(|| format!("nothing was sent to {}", self.name))?;
        writer.commit()?;
        Ok(Sink { writer, run, lookout, rehearsed: HashSet::new() })
    }

    fn scan(
        &self,
        rounds: &mut impl Rounds,
        tracking: &HashMap<usize, Tracking>,
        sink: &mut Sink,
    ) -> Result<Replayed> {
        let origins = self.filter.takes_origin().then(Origins::default);
        let mut replayed = Replayed { name: self.name.into(), origins, ..Replayed::default() };
        let mut workers = Vec::new();
        let mut rescans = Rescans::default();
        let bar = progress_bar(self.name, 0);
        while let Some(messages) = replayed.stopped.is_none().then(|| rounds.next()).flatten() {
            let queue = Queue::new(&messages, self.filter.per_minute());
            let is_first = workers.is_empty();
            let jobs = if self.filter.product.is_taught() { 1 } else { self.jobs };
            for endpoint in workers.len()..jobs.min(messages.len()) {
                let (pack, scanners) =
                    (PackReader::open(&self.trial.folder)?, self.filter.scanners()?);
                workers.push(Worker {
                    filter: self.filter,
                    loaded: self.loaded,
                    tracking,
                    pack,
                    scanners,
                    endpoint,
                });
            }
            if let Some(worker) = workers.first_mut().filter(|_| is_first) {
                match self.check_path(worker, sink)? {
                    Finding::Stop(reason) => queue.stop(reason),
                    Finding::Unproven(reason) if self.filter.may_learn() => {
                        sink.writer.record_check(self.name, Check::Unproven, &reason)?;
                        replayed.unproven =
                            Some(reason).filter(|_| self.filter.product.is_delivered());
                    }
                    Finding::Unproven(_) | Finding::Caught => {}
                }
            }
            bar.inc_length(messages.len() as u64);
            replayed.not_run += (messages.len() - sink.rehearsed.len()) as u64;
            self.drain(&queue, &mut workers, sink, &bar, |scanned| {
                if self.filter.is_rescanned() && rescans.take(scanned) {
                    queue.rescan(rescans.messages());
                }
                if !scanned.is_rescan {
                    replayed.count(scanned);
                    if rounds.on_result(scanned.message, scanned.observed).is_break() {
                        queue.is_closed.store(true, Ordering::Relaxed);
                    }
                }
            })?;
            replayed.stopped = queue.stopped.into_inner();
        }
        bar.finish_and_clear();
        if replayed.stopped.is_none() && !rescans.messages().is_empty() {
            let again = Queue::new(&[], self.filter.per_minute());
            again.rescan(rescans.messages());
            self.drain(&again, &mut workers, sink, &ProgressBar::hidden(), |scanned| {
                rescans.take(scanned);
            })?;
        }
        sink.writer.log(rescans.act(self.name))?;
        sink.writer.commit()?;
        replayed.not_run -= replayed.judged + replayed.accepted + replayed.errors;
        Ok(replayed)
    }
}

impl Replayed {
    fn count(&mut self, scanned: &Scanned) {
        if scanned.observed == Observed::ERROR {
            self.errors += 1;
            self.first_error = self.first_error.take().or_else(|| scanned.evidence.problem.clone());
        } else if scanned.is_accepted() {
            self.accepted += 1;
        } else {
            self.judged += 1;
        }
        if let Some(origins) = &mut self.origins {
            origins.clients += u64::from(scanned.has_client);
            origins.senders += u64::from(scanned.has_sender);
        }
        for change in &scanned.evidence.changes {
            *self.changes.entry(change.clone()).or_default() += 1;
        }
    }
}

fn progress_bar(name: &str, messages: usize) -> ProgressBar {
    let style = ProgressStyle::with_template(
        "{prefix} {wide_bar} {human_pos}/{human_len}, {per_sec:0}, {eta} left",
    );
    ProgressBar::new(messages as u64)
        .with_style(style.expect("the template is valid"))
        .with_prefix(inert(name))
}
