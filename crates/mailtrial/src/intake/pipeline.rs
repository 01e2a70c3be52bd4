//! One thread reads, several hash and compress, and the caller gets the items in their order.

use std::{
    io, mem,
    ops::ControlFlow,
    path::{Path, PathBuf},
    sync::{
        Arc, Mutex,
        mpsc::{self, Receiver, Sender},
    },
    thread,
};

use anyhow::Result;
use mailtrial_ledger::{Compressor, Key, Packed};
use mailtrial_mail::{
    Filing, Found, Inspection, Item, Options, Place, Problem, Reader, Skip, identity, inspect,
};
use mailtrial_model::Label;

const BATCH_BYTES: usize = 512 * 1024;
/// What an item takes in memory besides its mail.
const ITEM_BYTES: usize = 1024;
/// Reading waits while this much is not yet stored.
const WAITING_BYTES: usize = 16 << 20;
const MOST_WORKERS: usize = 8;

pub enum Prepared {
    Ready(Box<Ready>),
    Skipped(Skip),
    Failed(Problem),
}

/// A message with all that the ledger keeps of it.
pub struct Ready {
    pub key: Key,
    pub inspection: Inspection,
    pub packed: Option<Packed>,
    pub filing: Arc<Filing>,
    pub label: Option<Label>,
    pub rebuilt: bool,
    pub unquoted_lines: u64,
}

/// Mail from elsewhere than files, each with its place. One that could not be had fails when read.
pub type Fetched = Box<dyn Iterator<Item = (String, Box<dyn io::Read>)> + Send>;

type Batch = Vec<(Place, Prepared)>;
type Job = (Vec<Item>, Sender<Batch>);

pub fn run(
    paths: &[PathBuf],
    fetched: Option<Fetched>,
    options: &Options,
    packs: bool,
    take: &mut dyn FnMut(Place, Prepared) -> Result<()>,
) -> Result<()> {
    let (jobs, queue) = mpsc::channel::<Job>();
    let queue = Mutex::new(queue);
    thread::scope(|scope| {
        let (promises, promised) = mpsc::channel();
        let (stored, room) = mpsc::channel();
        let mut feeder = Feeder { jobs, promises, room, items: Vec::new(), bytes: 0, waiting: 0 };
        scope.spawn(move || {
            let mut sink = |item| feeder.push(item);
            let mut reader = Reader::new(options, &mut sink);
            for path in paths {
                match path == Path::new("-") {
                    true => reader.stream("stdin", &mut io::stdin().lock()),
                    false => reader.path(path),
                }
            }
            for (name, mut mail) in fetched.into_iter().flatten() {
                reader.stream(&name, &mut mail);
            }
            let _ = feeder.send();
        });
        for _ in 0..thread::available_parallelism().map_or(1, usize::from).min(MOST_WORKERS) {
            scope.spawn(|| work(&queue, packs));
        }
        // Leaving early drops both channels, which stops the reader and with it the workers.
        for (batch, bytes) in promised {
            batch.recv()?.into_iter().try_for_each(|(place, prepared)| take(place, prepared))?;
            let _ = stored.send(bytes);
        }
        Ok(())
    })
}

struct Feeder {
    jobs: Sender<Job>,
    /// Where each batch will arrive, and its size, in the order of reading.
    promises: Sender<(Receiver<Batch>, usize)>,
    /// The size of each batch that has been stored.
    room: Receiver<usize>,
    items: Vec<Item>,
    bytes: usize,
    waiting: usize,
}

impl Feeder {
    fn push(&mut self, item: Item) -> ControlFlow<()> {
        self.bytes += ITEM_BYTES;
        if let Found::Mail(mail) = &item.found {
            self.bytes += mail.bytes.len();
        }
        self.items.push(item);
        match self.bytes < BATCH_BYTES || self.send().is_some() {
            true => ControlFlow::Continue(()),
            false => ControlFlow::Break(()),
        }
    }

    /// `None` once the caller has given up.
    fn send(&mut self) -> Option<()> {
        let (result, promise) = mpsc::channel();
        self.promises.send((promise, self.bytes)).ok()?;
        self.jobs.send((mem::take(&mut self.items), result)).ok()?;
        self.waiting += mem::take(&mut self.bytes);
        while self.waiting > WAITING_BYTES {
            self.waiting -= self.room.recv().ok()?;
        }
        Some(())
    }
}

fn work(queue: &Mutex<Receiver<Job>>, packs: bool) {
    let mut compressor = packs.then(Compressor::default);
    let next = || queue.lock().ok()?.recv().ok();
    while let Some((items, result)) = next() {
        let batch =
            items.into_iter().map(|item| (item.place, prepare(item.found, compressor.as_mut())));
        let _ = result.send(batch.collect());
    }
}

fn prepare(found: Found, compressor: Option<&mut Compressor>) -> Prepared {
    let mail = match found {
        Found::Mail(mail) => mail,
        Found::Skipped(skip) => return Prepared::Skipped(skip),
        Found::Failed(problem) => return Prepared::Failed(problem),
    };
    match inspect(&mail.bytes) {
        Ok(inspection) => Prepared::Ready(Box::new(Ready {
            key: identity(&mail.bytes),
            inspection: Inspection { date: inspection.date.or(mail.filed), ..inspection },
            packed: compressor.map(|compressor| compressor.pack(&mail.bytes)),
            filing: mail.filing,
            label: mail.label,
            rebuilt: mail.rebuilt,
            unquoted_lines: mail.unquoted_lines,
        })),
        Err(problem) => Prepared::Failed(problem),
    }
}
