//! Reads a tenant's logs or a vendor's feed, slice by slice of time.
//!
//! Each slice is committed together with the record that it has been read, so a kill loses nothing
//! and counts nothing twice. A recent slice is read once more later, for rows that came late.

use std::{ops::Range, time::Duration};

use anyhow::{Context as _, Result, ensure};
use jiff::Timestamp;
use mailtrial_connectors::{
    Failure, Fault,
    live::{About, Holds, Live, Log},
};
use mailtrial_ledger::{Stream, Trial};
use mailtrial_model::{Cover, Observed, figures::counted};
use mailtrial_tables::{Account, Options, Table};

use super::{Look, Watcher};
use crate::import::Importer;

const DAY: i64 = 24 * 3_600_000;
/// Samples of Microsoft's rows were published up to 21 minutes late.
const USUAL_LAG: i64 = 3_600_000;

struct Logs {
    name: String,
    logs: Vec<Box<dyn Log>>,
    since: Option<i64>,
}

/// One look at one log.
struct Reading<'a, 'b> {
    trial: &'a Trial,
    importer: &'a mut Importer<'b>,
    product: &'a str,
    about: About,
    now: i64,
    /// From the start of the trial to the newest time that the log can be trusted for.
    wanted: Range<i64>,
    /// How much later a slice is read again.
    settling: i64,
    /// Whether a tenant's log says which mail there was.
    has_stream: bool,
}

pub fn open(trial: &Trial, name: &str, since: Option<i64>) -> Result<Option<Box<dyn Watcher>>> {
    let product = &trial.plan.products[name];
    let logs = if product.is_monitored() { Live::of(product)?.logs } else { Vec::new() };
    Ok((!logs.is_empty()).then(|| Box::new(Logs { name: name.into(), logs, since }) as _))
}

/// How `watch` and `product test` read a product's rows.
pub fn options(trial: &Trial, name: &str) -> Options {
    let product = &trial.plan.products[name];
    Options {
        words: product
            .outcomes
            .iter()
            .map(|(word, observed)| (word.clone(), observed.to_string()))
            .collect(),
        unknown: Some(Observed::ERROR),
        domains: product.tenant.iter().flat_map(|tenant| tenant.domains.clone()).collect(),
        ..Options::default()
    }
}

impl Watcher for Logs {
    fn look(&mut self, trial: &Trial) -> Result<Look> {
        let lag = trial.plan.products[&self.name].lag.map_or(USUAL_LAG, |lag| lag.millis());
        let again = Some(Duration::from_millis((lag / 4).clamp(1000, 900_000) as u64));
        let now = Timestamp::now().as_millisecond();
        let Some((wanted, has_stream)) = self.wanted(trial, now - lag)? else {
            return Ok(Look { observations: 0, pending: None, again });
        };
        let options = options(trial, &self.name);
        let mut importer = Importer::new(trial, &options)?;
        // First of all, so that no log's windows close while another is yet to be read.
        for is_reading in [false, true] {
            for log in &mut self.logs {
                let (about, window) = (log.about(), trial.plan.window.millis());
                // A feed may go by the time of delivery, and change its rows until the window closes.
                let settling = if about.holds == Holds::Verdicts { window } else { window / 2 };
                let (importer, wanted) = (&mut importer, wanted.clone());
                let mut reading = Reading {
                    trial,
                    importer,
                    product: &self.name,
                    about,
                    now,
                    wanted,
                    settling,
                    has_stream,
                };
                let done =
                    if is_reading { reading.catch_up(&mut **log) } else { reading.save_progress() };
                done.with_context(|| format!("reading {}", about.name))?;
            }
        }
        Ok(Look { observations: importer.added(), pending: None, again })
    }
}

impl Logs {
    /// The times to read, and whether there is a tenant's stream. `None` while a feed waits for that.
    fn wanted(&self, trial: &Trial, end: i64) -> Result<Option<(Range<i64>, bool)>> {
        let first = self.logs[0].about();
        let own = trial.spans(&self.name, first.name)?.extent().map(|read| read.start);
        let start = own.into_iter().chain(self.since).min();
        if first.holds != Holds::Verdicts {
            return Ok(Some((start.unwrap_or(end)..end, true)));
        }
        let (mut stream, mut is_due) = (None::<Range<i64>>, false);
        for (name, product) in &trial.plan.products {
            is_due |= product.is_monitored() && product.feed.is_none();
            if let Some(read) = trial.spans(name, Cover::DELIVERIES)?.extent() {
                let end = if product.is_monitored() { read.end } else { end };
                stream =
                    Some(stream.map_or(read.start..end, |all| {
                        all.start.min(read.start)..all.end.min(end)
                    }));
            }
        }
        Ok(match stream {
            Some(stream) => Some((stream.start..stream.end.min(end), true)),
            None => (!is_due).then(|| (start.unwrap_or(end)..end, false)),
        })
    }
}

impl Reading<'_, '_> {
    fn catch_up(&mut self, log: &mut dyn Log) -> Result<()> {
        let (start, settled) = (self.wanted.start, self.wanted.end - self.settling);
        for hole in self.trial.spans(self.product, self.about.name)?.holes(self.wanted.clone()) {
            self.read(log, hole, true)?;
        }
        if self.about.holds != Holds::Labels {
            for hole in
                self.trial.spans(self.product, &self.second_reading())?.holes(start..settled)
            {
                self.read(log, hole, false)?;
            }
        }
        Ok(())
    }

    fn second_reading(&self) -> String {
        format!("{}, again", self.about.name)
    }

    fn read(&mut self, log: &mut dyn Log, hole: Range<i64>, is_first: bool) -> Result<()> {
        let oldest = self.about.keeps.map_or(hole.start, |keeps| self.now - keeps);
        let mut start = oldest.clamp(hole.start, hole.end);
        if start > hole.start {
            if is_first {
                self.gap(
                    hole.start..start,
                    &format!("{} no longer had its rows", self.about.name),
                )?;
            }
            self.mark(hole.start..start, is_first)?;
        }
        let gives_mail = matches!(self.about.holds, Holds::Deliveries | Holds::Both);
        let mut awaits_mail =
            is_first && gives_mail && !self.trial.has_observations(self.product)?;
        while start < hole.end {
            let (end, account) =
                self.slice(log, start..hole.end.min(start + self.about.longest))?;
            if awaits_mail && account.rows > 0 && start - hole.start.max(oldest) >= 3 * DAY {
                self.gap(
                    hole.start.max(oldest)..start,
                    &format!("{} holds no mail at all", self.about.name),
                )?;
            }
            awaits_mail &= account.rows == 0;
            if is_first {
                self.count(start..end, &account)?;
            }
            self.mark(start..end, is_first)?;
            if !awaits_mail {
                self.save_progress()?;
            }
            start = end;
        }
        // Without its licence a log may be empty. Nothing is saved, so it is read again once mended.
        ensure!(
            !awaits_mail || hole.end - self.wanted.start < DAY,
            "it holds no mail at all. `mailtrial product test {}` checks the set-up",
            self.product
        );
        self.save_progress()
    }

    /// Gives the time that it reached.
    fn slice(&mut self, log: &mut dyn Log, span: Range<i64>) -> Result<(i64, Account)> {
        let adds_no_mail =
            self.has_stream && !matches!(self.about.holds, Holds::Deliveries | Holds::Both);
        let source = format!("{} of {}", self.about.name, self.product);
        let mut accounts = Vec::new();
        let end = log.read(span, &mut |page| {
            let page = Table::from_page(self.about.name, self.product, page);
            let account = self.importer.read_page(&page, &source, adds_no_mail);
            accounts
                .push(account.map_err(|error| Failure::new(Fault::Refused, format!("{error:#}")))?);
            Ok(())
        })?;
        Ok((end, Account::total(&accounts)))
    }

    /// Records what a slice's first reading left out, and what it has made known.
    fn count(&mut self, span: Range<i64>, account: &Account) -> Result<()> {
        let writer = &mut self.importer.writer;
        for (reason, rows) in &account.skipped {
            writer.leave_out(self.product, reason, *rows)?;
        }
        if matches!(self.about.holds, Holds::Deliveries | Holds::Both) {
            writer.cover(self.product, Cover::DELIVERIES, span.clone())?;
        }
        if let Some(problem) =
            account.failed.examples.first().and_then(|example| example.problem.as_ref())
        {
            let rows = counted(account.failed.count, "row", "rows");
            return self.gap(
                span,
                &format!("{rows} of {} could not be read ({problem})", self.about.name),
            );
        }
        if matches!(self.about.holds, Holds::LaterEvents | Holds::Both | Holds::Verdicts) {
            writer.cover(self.product, Cover::LATER, span)?;
        }
        Ok(())
    }

    fn gap(&mut self, span: Range<i64>, reason: &str) -> Result<()> {
        Ok(self.importer.writer.record_gap(self.product, span.start, span.end, reason)?)
    }

    /// What is old when it is first read needs no second reading.
    fn mark(&mut self, span: Range<i64>, is_first: bool) -> Result<()> {
        let settled = span.start..span.end.min(self.wanted.end - self.settling);
        if !settled.is_empty() {
            self.importer.writer.cover(self.product, &self.second_reading(), settled)?;
        }
        if is_first {
            self.importer.writer.cover(self.product, self.about.name, span)?;
        }
        Ok(())
    }

    fn save_progress(&mut self) -> Result<()> {
        let start = self.wanted.start;
        let reach = |log: &str| -> Result<i64> {
            let holes = self.trial.spans(self.product, log)?.holes(start..i64::MAX);
            Ok(holes.first().map_or(start, |hole| hole.start))
        };
        let covered = reach(self.about.name)?.min(reach(&self.second_reading())? + self.settling);
        let stream = Stream {
            cursor: None,
            covered: Some(covered).filter(|_| self.about.holds != Holds::Labels),
        };
        let writer = &mut self.importer.writer;
        // The start is kept even before anything has been read.
        writer.cover(self.product, self.about.name, start..start)?;
        if matches!(self.about.holds, Holds::Verdicts | Holds::LaterEvents | Holds::Both) {
            writer.cover(self.product, Cover::LATER, start..start)?;
        }
        writer.save_stream(self.product, self.about.name, &stream)?;
        Ok(writer.commit()?)
    }
}
