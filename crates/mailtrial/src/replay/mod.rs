//! Sends stored mail through a filter, in parallel, and records what it says.

mod order;
mod rescan;
mod until_decided;
mod worker;

use std::{
    ops::ControlFlow,
    sync::{atomic::Ordering, mpsc},
    thread,
    time::{Duration, Instant},
};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use mailtrial_connectors::Filter;
use mailtrial_ledger::{Loaded, NewObservation, PackReader, Run, Trial, Writer};
use mailtrial_model::{Actor, Moment, Observed, Purpose};
use serde::Serialize;

pub use order::{Shard, is_left, planned_order};
pub use until_decided::Decided;

use self::{
    rescan::Rescans,
    worker::{Queue, Scanned, Worker},
};
use crate::{context::note, render::text::inert};

/// A kill loses the scans since the last commit.
const COMMIT_EVERY: Duration = Duration::from_millis(100);
/// Results are collected in batches: waking for each would cost more than a fast scan.
const COLLECT_EVERY: Duration = Duration::from_millis(10);
const BACKLOG: usize = 4096;
const SILENCE: Duration = Duration::from_secs(5);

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
    /// The headers that were stripped, each with the number of messages.
    pub changes: std::collections::BTreeMap<String, u64>,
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
        self.run_rounds(&mut Some(messages))
    }

    fn run_rounds(&self, rounds: &mut impl Rounds) -> Result<Replayed> {
        let started = Instant::now();
        let mut writer = self.trial.writer()?;
        let run =
            writer.start_run(self.name, "replay", &self.filter.product.deciding_settings())?;
        writer.commit()?;
        let mut replayed = Replayed { name: self.name.into(), ..Replayed::default() };
        let mut rescans = Rescans::default();
        let bar = progress_bar(self.name, 0);
        while let Some(messages) = replayed.stopped.is_none().then(|| rounds.next()).flatten() {
            let queue = Queue::new(&messages);
            bar.inc_length(messages.len() as u64);
            replayed.not_run += messages.len() as u64;
            self.drain(&queue, messages.len(), &mut writer, run, &bar, |scanned| {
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
        if replayed.stopped.is_none() {
            let (again, probes) = (Queue::new(&[]), rescans.messages());
            again.rescan(probes.clone());
            self.drain(
                &again,
                probes.len(),
                &mut writer,
                run,
                &ProgressBar::hidden(),
                |scanned| {
                    rescans.take(scanned);
                },
            )?;
        }
        writer.log(rescans.act(self.name))?;
        writer.commit()?;
        replayed.not_run -= replayed.judged + replayed.errors;
        replayed.seconds = started.elapsed().as_secs_f64();
        Ok(replayed)
    }

    /// Runs workers until the queue is empty or closed, and records what they find.
    fn drain(
        &self,
        queue: &Queue,
        length: usize,
        writer: &mut Writer,
        run: Run,
        bar: &ProgressBar,
        mut on_scanned: impl FnMut(&Scanned),
    ) -> Result<()> {
        thread::scope(|scope| {
            // Leaving this closure drops the receiver, which ends the workers.
            let (sender, receiver) = mpsc::sync_channel(BACKLOG);
            for index in 0..self.jobs.min(length) {
                let worker = Worker {
                    queue,
                    filter: self.filter,
                    stored: &self.loaded.stored,
                    pack: PackReader::open(&self.trial.folder)?,
                    scanners: self.filter.scanners()?,
                    endpoint: index,
                };
                let sender = sender.clone();
                scope.spawn(move || worker.run(&sender));
            }
            drop(sender);
            let (mut committed, mut has_warned, mut done) = (Instant::now(), false, 0);
            loop {
                match receiver.try_recv() {
                    Ok(scanned) => {
                        let scanned: Scanned = scanned?;
                        writer.observe(run, &observation(&scanned, self.loaded))?;
                        on_scanned(&scanned);
                        done += u64::from(!scanned.is_rescan);
                    }
                    Err(mpsc::TryRecvError::Empty) => thread::sleep(COLLECT_EVERY),
                    Err(mpsc::TryRecvError::Disconnected) => return Ok(writer.commit()?),
                }
                if committed.elapsed() >= COMMIT_EVERY {
                    writer.commit()?;
                    committed = Instant::now();
                    bar.set_position(done);
                    if done == 0 && bar.length().is_some() && bar.elapsed() > SILENCE && !has_warned
                    {
                        has_warned = true;
                        let silence = format!(
                            "{} has not answered yet, and may be stuck. Waiting for its timeout.",
                            self.name
                        );
                        bar.suspend(|| note(&silence));
                    }
                }
            }
        })
    }
}

impl Replayed {
    fn count(&mut self, scanned: &Scanned) {
        if scanned.observed == Observed::ERROR {
            self.errors += 1;
            self.first_error = self.first_error.take().or_else(|| scanned.evidence.problem.clone());
        } else {
            self.judged += 1;
        }
        for change in &scanned.evidence.changes {
            *self.changes.entry(change.clone()).or_default() += 1;
        }
    }
}

fn observation<'a>(scanned: &'a Scanned, loaded: &Loaded) -> NewObservation<'a> {
    NewObservation {
        message: loaded.numbers[scanned.message],
        observed: scanned.observed,
        said: scanned.said.as_deref(),
        score: scanned.score,
        recipient: None,
        actor: Actor::Product,
        moment: Moment::Delivery,
        purpose: if scanned.is_rescan { Purpose::Rescan } else { Purpose::Trial },
        evidence: Some(&scanned.evidence),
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
