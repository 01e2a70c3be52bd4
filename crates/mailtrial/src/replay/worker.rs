//! One thread of a replay: takes the next message, scans it, and decides what a failure means.

use std::{
    borrow::Cow,
    sync::{
        Mutex, OnceLock,
        atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering::Relaxed},
        mpsc::SyncSender,
    },
    thread,
    time::{Duration, Instant},
};

use mailtrial_connectors::{Failure, Fault, Filter, Scan, Scanner};
use mailtrial_ledger::{Evidence, PackReader, Stored};
use mailtrial_model::{Observed, figures::count};

/// After this many failures in a row, a plain message tells a broken filter from awkward mail.
const SUSPICION: u32 = 24;
/// A timeout has cost so long that it counts for several.
const TIMEOUT_SUSPICION: u32 = 3;
const PLAIN_MESSAGE: &[u8] = b"From: ann@example.com\nTo: bob@example.com\nSubject: Lunch\n\
    Date: Mon, 4 Jan 2027 12:00:00 +0000\nMessage-ID: <lunch@example.com>\n\nShall we meet at noon?\n";
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const KEPT_REPLY: usize = 64 << 10;

/// What the workers of one run share.
pub struct Queue<'a> {
    messages: &'a [usize],
    next: AtomicUsize,
    /// Messages to send again, ahead of the rest.
    rescans: Mutex<Vec<usize>>,
    suspicion: AtomicU32,
    pub is_closed: AtomicBool,
    /// Why the run gave up on the filter.
    pub stopped: OnceLock<String>,
}

pub struct Worker<'a> {
    pub queue: &'a Queue<'a>,
    pub filter: &'a Filter,
    pub stored: &'a [Option<Stored>],
    pub pack: PackReader,
    /// One for each endpoint.
    pub scanners: Vec<Box<dyn Scanner>>,
    /// The one in use. A worker moves on to the next after a failure.
    pub endpoint: usize,
}

pub struct Scanned {
    pub message: usize,
    pub is_rescan: bool,
    pub observed: Observed,
    pub said: Option<String>,
    pub score: Option<f64>,
    pub evidence: Evidence,
}

impl<'a> Queue<'a> {
    pub fn new(messages: &'a [usize]) -> Self {
        Queue {
            messages,
            next: 0.into(),
            rescans: Mutex::default(),
            suspicion: 0.into(),
            is_closed: false.into(),
            stopped: OnceLock::new(),
        }
    }

    pub fn rescan(&self, messages: Vec<usize>) {
        *self.rescans.lock().expect("no holder panics") = messages;
    }

    /// The next message, and whether it is a rescan.
    fn take(&self) -> Option<(usize, bool)> {
        let rescan = self.rescans.lock().expect("no holder panics").pop();
        let message =
            rescan.or_else(|| self.messages.get(self.next.fetch_add(1, Relaxed)).copied());
        Some((message?, rescan.is_some())).filter(|_| !self.is_closed.load(Relaxed))
    }

    fn stop(&self, reason: String) {
        let _ = self.stopped.set(reason);
        self.is_closed.store(true, Relaxed);
    }
}

impl Worker<'_> {
    pub fn run(mut self, results: &SyncSender<mailtrial_ledger::Result<Scanned>>) {
        while let Some((message, is_rescan)) = self.queue.take() {
            let stored = self.stored[message].expect("only stored mail is planned");
            let scanned = self.pack.read(stored).map(|mail| self.judge(message, is_rescan, &mail));
            let Some(scanned) = scanned.transpose() else { return };
            if results.send(scanned).is_err() {
                return;
            }
            if self
                .queue
                .suspicion
                .fetch_update(Relaxed, Relaxed, |n| (n >= SUSPICION).then_some(0))
                .is_ok()
            {
                self.check_filter();
            }
        }
    }

    /// `None` if the filter is down, which leaves the message not run.
    fn judge(&mut self, message: usize, is_rescan: bool, mail: &[u8]) -> Option<Scanned> {
        let (mail, stripped) = match self.filter.product.verbatim {
            true => (Cow::Borrowed(mail), Vec::new()),
            false => mailtrial_mail::strip_verdicts(mail),
        };
        let changes = stripped.iter().map(|name| format!("stripped {name}")).collect();
        let evidence = Evidence { changes, ..Evidence::default() };
        let mut scanned = Scanned {
            message,
            is_rescan,
            observed: Observed::ERROR,
            said: None,
            score: None,
            evidence,
        };
        if mail.len() > self.filter.max_size() {
            let (size, limit) = (count(mail.len() as u64), count(self.filter.max_size() as u64));
            scanned.evidence.problem =
                Some(format!("not sent: {size} bytes is over the product's max_size of {limit}"));
            return Some(scanned);
        }
        let (result, took) = self.scan(&mail);
        let evidence = &mut scanned.evidence;
        evidence.micros = Some(took.as_micros() as u64);
        let suspicion = match result {
            Ok(scan) => {
                match self.meaning(&scan) {
                    Ok(observed) => scanned.observed = observed,
                    Err(problem) => evidence.problem = Some(problem),
                }
                (scanned.said, scanned.score) = (Some(scan.said), scan.score);
                (evidence.rules, evidence.raw) = (scan.rules, scan.raw);
                1
            }
            Err(Failure { fault: Fault::Down, problem, .. }) => {
                self.queue.stop(problem);
                return None;
            }
            Err(Failure { fault, problem, raw }) => {
                (evidence.problem, evidence.raw) = (Some(problem), raw);
                if fault == Fault::Timeout { TIMEOUT_SUSPICION } else { 1 }
            }
        };
        evidence.raw.truncate(KEPT_REPLY);
        if evidence.problem.is_some() {
            self.queue.suspicion.fetch_add(suspicion, Relaxed);
        } else {
            self.queue.suspicion.store(0, Relaxed);
        }
        Some(scanned)
    }

    /// Scans with retries, and gives the time that the last try took.
    fn scan(&mut self, mail: &[u8]) -> (Result<Scan, Failure>, Duration) {
        let endpoints = self.scanners.len();
        let (mut retries, mut unreachable) = (0, 0);
        loop {
            let started = Instant::now();
            let result = self.scanners[self.endpoint % endpoints].scan(mail, &Default::default());
            let took = started.elapsed();
            let Err(failure) = &result else { return (result, took) };
            self.endpoint += 1;
            if failure.fault == Fault::Down {
                unreachable += 1;
                if unreachable % endpoints != 0 {
                    continue;
                }
            }
            // A host that let a connection time out has been waited for long enough.
            let may_pass = failure.fault == Fault::Broken
                || failure.fault == Fault::Down && took.as_secs() == 0;
            if !may_pass || retries == self.filter.retries() {
                return (result, took);
            }
            thread::sleep(FIRST_PAUSE * 4u32.pow(retries.min(3)));
            retries += 1;
        }
    }

    /// What the plan makes of the filter's word, or why that is no verdict.
    fn meaning(&self, Scan { said, raw, .. }: &Scan) -> Result<Observed, String> {
        let product = &self.filter.product;
        let answer = || match product.command.is_some() && product.pattern.is_none() {
            true => {
                let output = String::from_utf8_lossy(&raw[..raw.len().min(200)]);
                format!("the command exited with {said} (output {:?})", output.trim())
            }
            false => format!("the filter said {said:?}"),
        };
        match product.outcomes.get(said) {
            Some(&Observed::ERROR) => {
                Err(format!("{}, which the plan counts as an error", answer()))
            }
            Some(observed) => Ok(*observed),
            None => Err(format!("{}, which has no outcome in the plan", answer())),
        }
    }

    fn check_filter(&mut self) {
        let result = self.scan(PLAIN_MESSAGE).0.map_err(|failure| failure.problem);
        if let Err(problem) = result.and_then(|scan| self.meaning(&scan)) {
            self.queue.stop(format!("it fails on every message, even a plain one: {problem}"));
        }
    }
}
