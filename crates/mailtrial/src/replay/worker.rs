//! One thread of a replay: takes the next message, scans it, and decides what a failure means.

use std::{
    collections::HashMap,
    sync::{atomic::Ordering::Relaxed, mpsc::SyncSender},
    thread,
    time::{Duration, Instant},
};

use jiff::Timestamp;
use mailtrial_connectors::{Failure, Fault, Filter, Scan, Scanner, good_control};
use mailtrial_ledger::{Evidence, Loaded, PackReader};
use mailtrial_model::{Observed, Origin, Unresolved, figures::count, plan::ACCEPTED, rule_names};

use super::{
    delivery::new_token,
    prepare::{Prepared, Tracking, prepare},
    queue::{Job, Queue},
};

/// After this many failures in a row, a plain message tells a broken filter from awkward mail.
const SUSPICION: u32 = 24;
/// A timeout has cost so long that it counts for several.
const TIMEOUT_SUSPICION: u32 = 3;
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const KEPT_REPLY: usize = 64 << 10;

pub struct Worker<'a> {
    pub filter: &'a Filter,
    pub loaded: &'a Loaded,
    /// By row. Empty unless the mail goes to a mail server.
    pub tracking: &'a HashMap<usize, Tracking>,
    pub pack: PackReader,
    /// One for each endpoint.
    pub scanners: Vec<Box<dyn Scanner>>,
    /// The one in use. A worker moves on to the next after a failure.
    pub endpoint: usize,
}

pub struct Scanned {
    pub message: usize,
    pub is_rescan: bool,
    /// It was deferred, and will be tried again. Until then it is an error.
    pub is_put_off: bool,
    pub first_try: Timestamp,
    pub has_client: bool,
    pub has_sender: bool,
    pub observed: Observed,
    pub said: Option<String>,
    pub score: Option<f64>,
    pub evidence: Evidence,
}

impl Scanned {
    pub fn is_accepted(&self) -> bool {
        self.said.as_deref() == Some(ACCEPTED)
            && self.observed == Observed::Unresolved(Unresolved::Missing)
    }
}

impl Worker<'_> {
    pub fn run(&mut self, queue: &Queue, results: &SyncSender<mailtrial_ledger::Result<Scanned>>) {
        while let Some(job) = queue.take() {
            let stored = self.loaded.stored[job.message].expect("only stored mail is planned");
            let scanned = self.pack.read(stored).map(|mail| self.judge(job, &mail, queue));
            let Some(scanned) = scanned.transpose() else { return };
            if results.send(scanned).is_err() {
                return;
            }
            if let Some(Err(failure)) =
                self.loaded.rows.label(job.message).map(|label| self.scanner().learn(label))
            {
                queue.stop(failure.problem);
            }
            if queue
                .suspicion
                .fetch_update(Relaxed, Relaxed, |n| (n >= SUSPICION).then_some(0))
                .is_ok()
            {
                self.check_filter(queue);
            }
        }
    }

    pub fn scanner(&mut self) -> &mut dyn Scanner {
        let endpoint = self.endpoint % self.scanners.len();
        &mut *self.scanners[endpoint]
    }

    /// `None` if the filter is down, which leaves the message not run.
    fn judge(&mut self, job: Job, stored: &[u8], queue: &Queue) -> Option<Scanned> {
        let first_try = job.first_try.unwrap_or_else(Timestamp::now);
        let Prepared { mail, origin, changes } =
            prepare(stored, self.filter, self.tracking.get(&job.message), first_try);
        let mut scanned = Scanned {
            message: job.message,
            is_rescan: job.is_rescan,
            is_put_off: false,
            first_try,
            has_client: origin.client.is_some(),
            has_sender: origin.sender.is_some(),
            observed: Observed::ERROR,
            said: None,
            score: None,
            evidence: Evidence { changes, ..Evidence::default() },
        };
        if mail.len() > self.filter.max_size() {
            let (size, limit) = (count(mail.len() as u64), count(self.filter.max_size() as u64));
            scanned.evidence.problem =
                Some(format!("not sent: {size} bytes is over the product's max_size of {limit}"));
            return Some(scanned);
        }
        let (result, took) = self.scan(&mail, &origin);
        let evidence = &mut scanned.evidence;
        evidence.micros = Some(took.as_micros() as u64);
        let suspicion = match result {
            Ok(scan) => {
                match self.meaning(&scan) {
                    Ok(observed) => scanned.observed = observed,
                    Err(problem) => evidence.problem = Some(problem),
                }
                evidence.listed = scan
                    .listed
                    .or_else(|| scan.rules.iter().find(|rule| rule_names::is_list(rule)).cloned());
                evidence.changes.extend(scan.changes);
                (scanned.said, scanned.score) = (Some(scan.said), scan.score);
                (evidence.rules, evidence.raw) = (scan.rules, scan.raw);
                1
            }
            Err(Failure { fault: Fault::Down, problem, .. }) => {
                queue.stop(problem);
                return None;
            }
            Err(Failure { fault, problem, raw }) => {
                (evidence.problem, evidence.raw) = (Some(problem), raw);
                let job = Job { deferrals: job.deferrals + 1, first_try: Some(first_try), ..job };
                let waited = Timestamp::now().duration_since(first_try).unsigned_abs();
                if let Some(pause) = self.filter.pause_after(fault, job.deferrals, waited) {
                    if matches!(fault, Fault::Throttled(_)) {
                        queue.hold(pause);
                    }
                    queue.put_off(job, pause);
                    scanned.is_put_off = true;
                }
                match fault {
                    Fault::Deferred | Fault::Throttled(_) => 0,
                    Fault::Timeout => TIMEOUT_SUSPICION,
                    _ => 1,
                }
            }
        };
        evidence.raw.truncate(KEPT_REPLY);
        if evidence.problem.is_some() {
            queue.suspicion.fetch_add(suspicion, Relaxed);
        } else {
            queue.suspicion.store(0, Relaxed);
        }
        Some(scanned)
    }

    /// Scans with retries, and gives the time that the last try took.
    pub fn scan(&mut self, mail: &[u8], origin: &Origin) -> (Result<Scan, Failure>, Duration) {
        let endpoints = self.scanners.len();
        let (mut retries, mut unreachable) = (0, 0);
        loop {
            let started = Instant::now();
            let result = self.scanner().scan(mail, origin);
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
    pub fn meaning(&self, Scan { said, raw, .. }: &Scan) -> Result<Observed, String> {
        let product = &self.filter.product;
        let answer = || match product.command.is_some()
            && product.pattern.is_none()
            && !product.json_lines
        {
            true => {
                let output = String::from_utf8_lossy(&raw[..raw.len().min(200)]);
                format!("the command exited with {said} (output {:?})", output.trim())
            }
            false => format!("the filter said {said:?}"),
        };
        match product.outcomes.get(said) {
            // What the plan makes of acceptance applies only to mail that is then never seen.
            _ if product.is_delivered() && said == ACCEPTED => {
                Ok(Observed::Unresolved(Unresolved::Missing))
            }
            Some(&Observed::ERROR) => {
                Err(format!("{}, which the plan counts as an error", answer()))
            }
            Some(observed) => Ok(*observed),
            None => Err(format!("{}, which has no outcome in the plan", answer())),
        }
    }

    fn check_filter(&mut self, queue: &Queue) {
        let (from, to) = self.filter.control_envelope();
        let result = match self.scan(&good_control(&from, &to, &new_token()), &Origin::default()).0
        {
            Err(Failure { fault: Fault::Deferred | Fault::Throttled(_), .. }) => return,
            result => result.map_err(|failure| failure.problem),
        };
        if let Err(problem) = result.and_then(|scan| self.meaning(&scan)) {
            queue.stop(format!("it fails on every message, even a plain one: {problem}"));
        }
    }
}
