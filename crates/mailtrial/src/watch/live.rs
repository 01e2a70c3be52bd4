//! Reads people's own mailboxes, and hands a copy of each new message to the filters that scan.

use std::{collections::HashSet, time::Duration};

use anyhow::{Context as _, Result, bail, ensure};
use jiff::Timestamp;
use mailtrial_connectors::{Filter, Mailbox, Sighting, live::Live, open_mailbox};
use mailtrial_ledger::{Compressor, NewLabel, NewMessage, Number, Stream, Trial};
use mailtrial_mail::{headers, identity, inspect};
use mailtrial_model::{Actor, Cover, Observed, Source, Verdict, plan::Product};
use mailtrial_tables::{
    Delivery, Entry, Event, Options,
    stamps::{STAMPERS, Trust},
};
use xxhash_rust::xxh3::xxh3_64;

use super::{Look, Watcher};
use crate::{import::Importer, replay::Replay};

const PAUSE: Duration = Duration::from_secs(60);
/// After this long, a folder may show what a user or a purge did, and not the delivery.
const FRESH: i64 = 5 * 60_000;

struct Mailboxes {
    name: String,
    /// Each with its URL.
    mailboxes: Vec<(String, Box<dyn Mailbox>)>,
    since: Option<i64>,
}

/// One look at one product's mailboxes.
struct Reading<'a> {
    trial: &'a Trial,
    options: &'a Options,
    name: &'a str,
    product: &'a Product,
    /// Made once there is something to record, which for a large trial takes seconds.
    importer: Option<Importer<'a>>,
    /// The copies whose delivery has been judged from a mailbox.
    judged: HashSet<(Number, u64)>,
    stores_mail: bool,
}

pub fn open(trial: &Trial, name: &str, since: Option<i64>) -> Result<Option<Box<dyn Watcher>>> {
    let product = &trial.plan.products[name];
    let urls = if product.is_monitored() { Live::of(product)?.mailboxes } else { Vec::new() };
    let open = |url: String| open_mailbox(&url, product).map(|mailbox| (url, mailbox));
    let mailboxes = urls.into_iter().map(open).collect::<Result<Vec<_>, _>>()?;
    Ok((!mailboxes.is_empty())
        .then(|| Box::new(Mailboxes { name: name.into(), mailboxes, since }) as _))
}

impl Watcher for Mailboxes {
    fn look(&mut self, trial: &Trial) -> Result<Look> {
        let takers: Vec<_> = trial
            .plan
            .products
            .iter()
            .filter(|(name, product)| {
                product.live && !product.is_delivered() && trial.plan.is_replayed(name)
            })
            .collect();
        let mut reading = Reading {
            trial,
            options: &Options::default(),
            name: &self.name,
            product: &trial.plan.products[&self.name],
            importer: None,
            judged: HashSet::new(),
            stores_mail: !takers.is_empty(),
        };
        // One mailbox that is refused must neither stop the others nor pass for an empty one.
        let mut problems = Vec::new();
        for (url, mailbox) in &mut self.mailboxes {
            problems.extend(
                reading
                    .read(url, &mut **mailbox, self.since)
                    .err()
                    .map(|error| format!("{url}: {error:#}")),
            );
        }
        let mut observations = reading.importer.take().map_or(0, |importer| importer.added());
        for (name, product) in takers {
            match hand_over(trial, name, product) {
                Ok(scanned) => observations += scanned,
                Err(error) => problems.push(format!("handing live mail to {name}: {error:#}")),
            }
        }
        ensure!(problems.is_empty(), problems.join("; "));
        Ok(Look { observations, pending: None, again: Some(PAUSE) })
    }
}

/// Scans the live mail that this filter has not been given yet.
fn hand_over(trial: &Trial, name: &str, product: &Product) -> Result<u64> {
    if !trial.has_live_mail_for(name)? {
        return Ok(0);
    }
    if trial.has_verdicts_under_other_settings(name, &product.deciding_settings())? {
        bail!("its settings have changed since it gave verdicts. Add it again under a new name");
    }
    let mut loaded = trial.load(None)?;
    trial.withhold_lapsed(&mut loaded)?;
    let column = loaded
        .rows
        .products
        .iter()
        .find(|column| column.name == name)
        .context("it has left the plan")?;
    let delivered = trial
        .deliveries()?
        .into_iter()
        .filter_map(|(number, _)| loaded.numbers.binary_search(&number).ok());
    let is_due = |message: &usize| {
        loaded.stored[*message].is_some() && column.verdicts[*message].delivery == Verdict::NotRun
    };
    let due: Vec<_> = delivered.filter(is_due).collect();
    if due.is_empty() {
        return Ok(0);
    }
    let filter = Filter::new(product)?;
    let replay = Replay { trial, loaded: &loaded, name, filter: &filter, jobs: filter.jobs() };
    let replayed = replay.run(&due)?;
    match replayed.stopped {
        Some(reason) => bail!(reason),
        None => Ok(replayed.judged + replayed.errors),
    }
}

impl<'a> Reading<'a> {
    fn read(&mut self, url: &str, mailbox: &mut dyn Mailbox, since: Option<i64>) -> Result<()> {
        let (trial, name, now) = (self.trial, self.name, Timestamp::now().as_millisecond());
        let stream = format!("mailbox {:016x}", xxh3_64(url.as_bytes()));
        let before = trial.spans(name, &stream)?.extent();
        let start = before.iter().map(|read| read.start).chain(since).min().unwrap_or(now);
        let is_same_start = before.as_ref().is_some_and(|read| read.start == start);
        let mut cursor = trial.stream(name, &stream)?.cursor.filter(|_| is_same_start);
        loop {
            let page = mailbox.changes(cursor.as_deref(), start)?;
            for sighting in
                page.found.iter().filter(|one| one.arrived.is_none_or(|time| time >= start))
            {
                self.record(url, mailbox, sighting)?;
            }
            let mut own_writer;
            let writer = match &mut self.importer {
                Some(importer) => &mut importer.writer,
                None => {
                    own_writer = trial.writer()?;
                    &mut own_writer
                }
            };
            if let (true, Some(read)) = (page.has_restarted, &before) {
                writer.record_gap(
                    name,
                    read.end,
                    now,
                    "a mailbox's record of changes had expired, so what came and went was not seen",
                )?;
            }
            let read = start..if page.has_more { start } else { now };
            writer.cover(name, &stream, read.clone())?;
            if self.product.has_only_mailboxes() {
                writer.cover(name, Cover::DELIVERIES, read)?;
            }
            cursor = Some(page.cursor);
            writer.save_stream(name, &stream, &Stream { cursor: cursor.clone(), covered: None })?;
            writer.commit()?;
            if !page.has_more {
                return Ok(());
            }
        }
    }

    fn record(&mut self, url: &str, mailbox: &mut dyn Mailbox, sighting: &Sighting) -> Result<()> {
        let owner = owner(url);
        let inspection = inspect(&sighting.headers).unwrap_or_default();
        let fields: Vec<_> =
            headers(&sighting.headers).map(|field| (field.name(), field.unfolded())).collect();
        if inspection.is_simulation || is_internal(&fields, &owner) {
            return Ok(());
        }
        let id =
            inspection.message_id.unwrap_or_else(|| format!("{:016x}", xxh3_64(&sighting.headers)));
        let now = Timestamp::now().as_millisecond();
        let arrived = sighting.arrived.unwrap_or(now);
        self.prepare()?;
        let importer = self.importer.as_mut().expect("it has just been prepared");
        let copy = |importer: &Importer| {
            importer.message(&id).map(|message| (message, xxh3_64(owner.as_bytes())))
        };
        let is_verdict = self.product.has_only_mailboxes()
            && copy(importer).is_none_or(|copy| !self.judged.contains(&copy));
        let stamper =
            STAMPERS.iter().find(|stamper| stamper.name == "microsoft" && url.starts_with("m365"));
        let stamp = stamper.and_then(|stamper| stamper.read(&fields, &Trust::default()).ok());
        let (observed, said) = match &stamp {
            Some(stamp) if is_verdict => (stamp.observed, stamp.said.as_str()),
            _ if is_verdict && now - arrived > FRESH => (Observed::MISSING, "first seen late"),
            _ => (
                sighting.outcome.map_or(Observed::MISSING, Observed::Outcome),
                sighting.folder.as_str(),
            ),
        };
        // Whoever moved it, that is only a hint for the label.
        let actor = if is_verdict { Actor::Product } else { Actor::Unknown };
        let [sender, subject] = ["From", "Subject"].map(|name| field(&fields, name).as_bytes());
        let source = Source { name: format!("mailboxes of {}", self.name), ..Source::default() };
        let event = Event {
            recipient: (&owner).into(),
            said: said.as_bytes(),
            actor,
            ..Event::new(self.name, observed)
        };
        let delivery = Some(Delivery { time: arrived, campaign: "", sender, subject });
        importer.take_entry(
            &Entry { id: id.as_bytes(), event: Some(event), delivery, ..Entry::default() },
            &source,
        )?;
        self.judged.extend(copy(importer));

        // One copy stands for a message, however many mailboxes have it.
        if self.stores_mail
            && importer.writer.awaiting_mail([id.as_str()].into_iter())?.is_some()
            && let Some(mail) = mailbox.fetch(&sighting.id)?
        {
            let sketch = inspect(&mail).ok().and_then(|inspection| inspection.sketch);
            let message = NewMessage {
                key: identity(&mail),
                message_id: Some(&id),
                date: Some(arrived),
                mail: Some(&Compressor::default().pack(&mail)),
                rebuilt: url.starts_with("m365"),
                sketch: sketch.as_ref().map(|sketch| &sketch.0[..]),
            };
            let source = Some(importer.writer.source(&source)?);
            importer.writer.add(&message, &NewLabel { source, ..NewLabel::default() })?;
        }
        Ok(())
    }

    fn prepare(&mut self) -> Result<()> {
        if self.importer.is_none() {
            self.importer = Some(Importer::new(self.trial, self.options)?);
            if self.product.has_only_mailboxes() {
                self.trial.each_observation(self.name, |observation| {
                    self.judged.extend(
                        observation
                            .recipient
                            .map(|address| (observation.message, xxh3_64(address.as_bytes()))),
                    );
                })?;
            }
        }
        Ok(())
    }
}

/// The address in `m365://TENANT/ADDRESS`, or the user in `imaps://USER@HOST`.
fn owner(url: &str) -> String {
    let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
    let user =
        rest.split_once('/').map(|(_, address)| address).filter(|address| address.contains('@'));
    user.or(rest.rsplit_once('@').map(|(user, _)| user))
        .unwrap_or(rest)
        .replace("%40", "@")
        .to_lowercase()
}

/// The topmost of this name.
fn field<'a>(fields: &'a [(&str, String)], name: &str) -> &'a str {
    fields.iter().find(|(own, _)| own.eq_ignore_ascii_case(name)).map_or("", |(_, value)| value)
}

/// A forgery of the owner's domain comes from outside, is checked there, and does not pass.
fn is_internal(fields: &[(&str, String)], owner: &str) -> bool {
    let domain = |address: &str| {
        address.rsplit_once('@').map(|(_, domain)| domain.trim_end_matches('>').to_lowercase())
    };
    let checks = field(fields, "Authentication-Results");
    let is_own = domain(owner).is_some_and(|own| domain(field(fields, "From")) == Some(own));
    let is_exchange_internal = field(fields, "X-MS-Exchange-Organization-AuthAs") == "Internal";
    is_own && (is_exchange_internal || checks.contains("dmarc=pass"))
}
