//! What the workers of one run share: which message is next, and when it may go.

use std::{
    cmp::Reverse,
    collections::BinaryHeap,
    sync::{
        Mutex, MutexGuard, OnceLock,
        atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering::Relaxed},
    },
    thread,
    time::{Duration, Instant},
};

use jiff::Timestamp;

/// How often a waiting worker checks whether the run has been stopped.
const WAKE_EVERY: Duration = Duration::from_millis(50);

pub struct Queue<'a> {
    messages: &'a [usize],
    next: AtomicUsize,
    /// Rescans and deferred messages, each with when it is due. They go ahead of the rest.
    waiting: Mutex<BinaryHeap<Reverse<(Instant, Job)>>>,
    /// Nothing is sent before this time.
    next_turn: Mutex<Instant>,
    between_turns: Duration,
    pub suspicion: AtomicU32,
    pub is_closed: AtomicBool,
    /// Why the run gave up on the filter.
    pub stopped: OnceLock<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Job {
    pub message: usize,
    pub is_rescan: bool,
    pub deferrals: u32,
    pub first_try: Option<Timestamp>,
}

impl<'a> Queue<'a> {
    pub fn new(messages: &'a [usize], per_minute: Option<u32>) -> Self {
        Queue {
            messages,
            next: 0.into(),
            waiting: Mutex::default(),
            next_turn: Mutex::new(Instant::now()),
            between_turns: per_minute.map_or(Duration::ZERO, |most| Duration::from_secs(60) / most),
            suspicion: 0.into(),
            is_closed: false.into(),
            stopped: OnceLock::new(),
        }
    }

    pub fn rescan(&self, messages: Vec<usize>) {
        for message in messages {
            self.put_off(Job { message, is_rescan: true, ..Job::default() }, Duration::ZERO);
        }
    }

    pub fn put_off(&self, job: Job, pause: Duration) {
        lock(&self.waiting).push(Reverse((Instant::now() + pause, job)));
    }

    /// Holds back all messages, for a server that has asked for that.
    pub fn hold(&self, pause: Duration) {
        let mut next_turn = lock(&self.next_turn);
        *next_turn = (*next_turn).max(Instant::now() + pause);
    }

    /// Waits until there is a job and it may go. `None` when there are no more.
    pub fn take(&self) -> Option<Job> {
        while !self.is_closed.load(Relaxed) {
            let now = Instant::now();
            let mut waiting = lock(&self.waiting);
            let due = waiting.peek().map(|Reverse((due, _))| *due);
            let job = match due.is_some_and(|due| due <= now) {
                true => waiting.pop().map(|Reverse((_, job))| job),
                false => self
                    .messages
                    .get(self.next.fetch_add(1, Relaxed))
                    .map(|&message| Job { message, ..Job::default() }),
            };
            drop(waiting);
            match job {
                Some(job) => return self.wait_for_turn().then_some(job),
                None => thread::sleep(WAKE_EVERY.min(due? - now)),
            }
        }
        None
    }

    /// Says whether the run goes on.
    fn wait_for_turn(&self) -> bool {
        while !self.is_closed.load(Relaxed) {
            let mut next_turn = lock(&self.next_turn);
            let now = Instant::now();
            if *next_turn <= now {
                *next_turn = now + self.between_turns;
                return true;
            }
            let pause = WAKE_EVERY.min(*next_turn - now);
            drop(next_turn);
            thread::sleep(pause);
        }
        false
    }

    pub fn stop(&self, reason: String) {
        let _ = self.stopped.set(reason);
        self.is_closed.store(true, Relaxed);
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("no holder panics")
}
