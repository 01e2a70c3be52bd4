//! Runs the workers, and records what they find.

use std::{
    collections::HashSet,
    mem,
    sync::{atomic::Ordering, mpsc},
    thread,
    time::{Duration, Instant},
};

use anyhow::Result;
use indicatif::ProgressBar;
use mailtrial_ledger::{NewObservation, Run, Writer};
use mailtrial_model::{Actor, Moment, Purpose};

use super::{
    Replay,
    delivery::Lookout,
    queue::Queue,
    worker::{Scanned, Worker},
};
use crate::context::note;

/// A kill loses the scans since the last commit.
const COMMIT_EVERY: Duration = Duration::from_millis(100);
/// Results are collected in batches: waking for each would cost more than a fast scan.
const COLLECT_EVERY: Duration = Duration::from_millis(10);
const BACKLOG: usize = 4096;
const SILENCE: Duration = Duration::from_secs(5);

/// Where the results of a run go.
pub struct Sink<'a> {
    pub writer: Writer<'a>,
    pub run: Run,
    pub lookout: Option<Lookout>,
    /// Rows that are sent only to teach the filter, and not recorded.
    pub rehearsed: HashSet<usize>,
}

impl Replay<'_> {
    /// Until the queue is empty or closed. `on_scanned` is told of each message after its last try.
    pub(super) fn drain(
        &self,
        queue: &Queue,
        workers: &mut [Worker],
        sink: &mut Sink,
        bar: &ProgressBar,
        on_scanned: impl FnMut(&Scanned),
    ) -> Result<()> {
        thread::scope(|scope| {
            let (sender, receiver) = mpsc::sync_channel(BACKLOG);
            for worker in workers {
                let (sender, collector) = (sender.clone(), thread::current());
                scope.spawn(move || {
                    worker.run(queue, &sender);
                    drop(sender);
                    collector.unpark();
                });
            }
            drop(sender);
            // What cannot be recorded must not be sent.
            let collected = self.collect(receiver, sink, bar, on_scanned);
            collected.inspect_err(|_| queue.is_closed.store(true, Ordering::Relaxed))
        })
    }

    fn collect(
        &self,
        receiver: mpsc::Receiver<mailtrial_ledger::Result<Scanned>>,
        sink: &mut Sink,
        bar: &ProgressBar,
        mut on_scanned: impl FnMut(&Scanned),
    ) -> Result<()> {
        let (started, mut committed, mut has_warned, mut done) =
            (Instant::now(), Instant::now(), false, 0);
        let mut warn = |what: &str| {
            if !mem::replace(&mut has_warned, true) {
                bar.suspend(|| note(&format!("{} {what}", self.name)));
            }
        };
        loop {
            match receiver.try_recv() {
                Ok(scanned) => {
                    let scanned = scanned?;
                    done += u64::from(!scanned.is_rescan && !scanned.is_put_off);
                    if sink.rehearsed.contains(&scanned.message) {
                        continue;
                    }
                    self.record(&scanned, sink)?;
                    match scanned.evidence.problem.as_ref().filter(|_| scanned.is_put_off) {
                        Some(problem) => warn(&format!(
                            "put a message off ({problem}). Such mail is tried again."
                        )),
                        None => on_scanned(&scanned),
                    }
                }
                Err(mpsc::TryRecvError::Empty) => thread::park_timeout(COLLECT_EVERY),
                Err(mpsc::TryRecvError::Disconnected) => return Ok(sink.writer.commit()?),
            }
            if committed.elapsed() >= COMMIT_EVERY {
                sink.writer.commit()?;
                if let Some(lookout) = &mut sink.lookout {
                    lookout.look_if_due(self, &mut sink.writer)?;
                }
                committed = Instant::now();
                bar.set_position(done);
                if done == 0 && bar.length().is_some() && started.elapsed() > SILENCE {
                    warn("has not answered yet, and may be stuck. Waiting for its timeout.");
                }
            }
        }
    }

    fn record(&self, scanned: &Scanned, sink: &mut Sink) -> Result<()> {
        let message = self.loaded.numbers[scanned.message];
        if scanned.is_accepted() {
            sink.writer.copy_was_sent(self.name, message, scanned.first_try.as_millisecond())?;
        }
        let observation = NewObservation {
            message,
            observed: scanned.observed,
            said: scanned.said.as_deref(),
            score: scanned.score,
            recipient: None,
            actor: Actor::Product,
            moment: Moment::Delivery,
            purpose: if scanned.is_rescan { Purpose::Rescan } else { Purpose::Trial },
            evidence: Some(&scanned.evidence),
        };
        Ok(sink.writer.observe(sink.run, &observation)?)
    }
}
