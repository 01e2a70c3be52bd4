//! Follows replayed mail in a test mailbox, where every move is the product's.

use std::{
    collections::{HashMap, HashSet},
    time::Duration,
};

use anyhow::{Context as _, Result, bail};
use jiff::Timestamp;
use mailtrial_connectors::{Mailbox, Sighting, open_mailbox};
use mailtrial_ledger::{
    Check, Evidence, NewObservation, PackReader, Place, SentCopy, Stream, Trial, Writer,
};
use mailtrial_mail::{TOKEN_HEADER, headers};
use mailtrial_model::{Actor, Moment, Observed, Purpose, Unresolved, plan::Product};
use mailtrial_tables::stamps::{STAMPERS, Stamp, Trust};

use super::{Look, Watcher, moves::Interval};
use crate::import::normal;

const STREAM: &str = "mailbox";
/// The first look goes back this far, to learn which Message-IDs the mailbox would drop as repeats.
const FIRST_LOOK: i64 = 30 * 24 * 3600 * 1000;

pub struct TestMailbox {
    name: String,
    mailbox: Box<dyn Mailbox>,
    /// By token: where each control was last seen.
    pub controls: HashMap<String, Option<Sighting>>,
    /// While this is `Some`, it collects the Message-IDs of mail that is not this product's.
    pub other_ids: Option<HashSet<String>>,
}

pub fn open(trial: &Trial, name: &str, _: Option<i64>) -> Result<Option<Box<dyn Watcher>>> {
    if trial.last_replay(name)?.is_none() {
        return Ok(None);
    }
    Ok(TestMailbox::open(name, &trial.plan.products[name])?.map(|mailbox| Box::new(mailbox) as _))
}

impl Watcher for TestMailbox {
    fn look(&mut self, trial: &Trial) -> Result<Look> {
        let observations = self.read(trial, &mut trial.writer()?)?;
        let window = trial.plan.window.millis();
        let covered = trial.stream(&self.name, STREAM)?.covered.unwrap_or_default();
        let pending = trial.underway(&self.name, covered - window)?.open;
        let pause = Duration::from_millis((window / 100).clamp(200, 30_000) as u64);
        Ok(Look {
            observations,
            pending: Some(pending),
            again: Some(pause).filter(|_| pending > 0),
        })
    }
}

impl TestMailbox {
    pub fn open(name: &str, product: &Product) -> Result<Option<TestMailbox>> {
        let Some(url) = product.mailbox.as_ref().filter(|_| product.is_delivered()) else {
            return Ok(None);
        };
        let mailbox = open_mailbox(url, product)?;
        Ok(Some(TestMailbox {
            name: name.into(),
            mailbox,
            controls: HashMap::new(),
            other_ids: None,
        }))
    }

    /// Records what has changed since the last look, and says how many observations that made.
    pub fn read(&mut self, trial: &Trial, writer: &mut Writer) -> Result<u64> {
        let name = self.name.clone();
        let account = account(&trial.plan.products[&name]);
        let accounts = trial.checks(Check::Mailbox)?;
        if let Some((_, earlier)) = accounts.iter().find(|one| one.0 == name && one.1 != account) {
            bail!(
                "its mailbox, which was that of {earlier}. In another, all its mail would seem to have \
                 been removed. Undo the change in trial.toml, or add a new product"
            );
        }
        let mut stream = trial.stream(&name, STREAM)?;
        let now =
            Timestamp::now().as_millisecond().max(stream.covered.map_or(0, |covered| covered + 1));
        let window = trial.plan.window.millis();
        let underway =
            trial.underway(&name, stream.covered.map_or(0, |covered| covered - window))?;
        let since = underway.first_sent.unwrap_or(now) - FIRST_LOOK;
        loop {
            let page =
                self.mailbox.changes(stream.cursor.as_deref(), since).context("its mailbox")?;
            if page.has_restarted {
                writer.remove_places(&name, None)?;
            }
            for id in &page.gone {
                writer.remove_places(&name, Some(id))?;
            }
            for sighting in page.found {
                self.place(sighting, trial, writer)?;
            }
            stream.cursor = Some(page.cursor);
            if !page.has_more {
                break;
            }
            writer.save_stream(&name, STREAM, &stream)?;
            writer.commit()?;
        }

        // Only now, with every folder read, does a copy that has no place count as removed.
        let interval = Interval {
            last_look: stream.covered,
            now,
            plan: &trial.plan,
            product: &trial.plan.products[&name],
        };
        let run = trial.last_replay(&name)?.expect("a mailbox is read only for a replay");
        let (mut observations, mut is_in_doubt) = (0, false);
        for mut copy in trial.moved_copies(&name)? {
            let places = trial.places(&name, copy.message)?;
            let events = interval.events(&mut copy, &places);
            is_in_doubt |= interval.hides_close(&copy, &events);
            for event in events {
                let evidence = Evidence {
                    problem: event.problem,
                    listed: event.listed,
                    ..Evidence::default()
                };
                let observation = NewObservation {
                    message: copy.message,
                    observed: event.observed,
                    said: event.folder.as_deref(),
                    score: None,
                    recipient: None,
                    actor: Actor::Product,
                    moment: if event.is_final { Moment::Final } else { Moment::At(event.time) },
                    purpose: Purpose::Trial,
                    evidence: Some(&evidence),
                };
                writer.observe(run, &observation)?;
                observations += 1;
            }
            writer.copy_was_observed(&name, &copy)?;
        }
        if let Some(start) = stream.covered.or(underway.first_sent).filter(|_| underway.open > 0) {
            let lost = match is_in_doubt {
                true => Some(
                    "some mail moved, and the mailbox does not say whether before its window closed",
                ),
                false => (now - start > (window / 10).max(2000))
                    .then_some("a move that was undone would have left no trace"),
            };
            if let Some(lost) = lost {
                writer.record_gap(
                    &name,
                    start,
                    now,
                    &format!("the mailbox was not looked at: {lost}"),
                )?;
            }
        }
        if observations > 0 {
            writer.record_check(&name, Check::Mailbox, &account)?;
        }
        writer.save_stream(&name, STREAM, &Stream { covered: Some(now), ..stream })?;
        writer.commit()?;
        Ok(observations)
    }

    fn place(&mut self, sighting: Sighting, trial: &Trial, writer: &mut Writer) -> Result<()> {
        let field = |name| headers(&sighting.headers).first(name);
        let message_id = field("Message-ID").map(|field| normal(field.value)).unwrap_or_default();
        let mark = field(TOKEN_HEADER).map(|field| field.unfolded());
        let (token, attempt) = mark.as_deref().and_then(|mark| mark.split_once('.')).unzip();
        // A control's Message-ID starts with its token.
        if let Some(seen) =
            token.or(message_id.split('@').next()).and_then(|token| self.controls.get_mut(token))
        {
            *seen = Some(sighting);
            return Ok(());
        }
        let copy = match token {
            Some(token) => trial.copy_with_token(&self.name, token)?,
            // Some gateways drop headers that they do not know. The original may be here too.
            None => trial
                .copy_with_id(&self.name, &message_id)?
                .filter(|copy| is_of_this_run(copy, &sighting)),
        };
        let Some(mut copy) = copy else {
            if let Some(ids) = &mut self.other_ids {
                ids.insert(message_id);
            }
            return Ok(());
        };
        let attempt = attempt.and_then(|attempt| attempt.parse().ok());
        if copy.attempt.is_some() && attempt.is_some() && copy.attempt != attempt {
            return Ok(());
        }
        copy.attempt = copy.attempt.or(attempt);
        let mut stamp = path_stamp(&sighting.headers);
        if stamp.is_some()
            && trial.plan.products[&self.name].verbatim
            && let Some(stored) = trial.message(copy.message)?.stored
            && stamp == path_stamp(&PackReader::open(&trial.folder)?.read(stored)?)
        {
            // It was in the sample already.
            stamp = None;
        }
        let place = Place {
            folder: sighting.folder,
            observed: sighting
                .outcome
                .map_or(Observed::Unresolved(Unresolved::Missing), Observed::Outcome),
            arrived: sighting.arrived,
            filed: sighting.filed,
            mark: stamp.map(|stamp| (stamp.said, stamp.observed)),
        };
        Ok(writer.add_place(&self.name, &sighting.id, &copy, &place)?)
    }
}

/// Whose mailbox it is, whichever host and port serve it.
fn account(product: &Product) -> String {
    let url =
        product.mailbox.as_deref().and_then(|url| url.split_once("://")).unwrap_or_default().1;
    let (server, path) = url.split_once('/').unwrap_or((url, ""));
    let named = [server.rsplit_once('@').map(|(user, _)| user), Some(path), product.to.as_deref()];
    named.into_iter().flatten().find(|name| !name.is_empty()).unwrap_or_default().to_lowercase()
}

/// Allows for a server's clock that is an hour behind.
fn is_of_this_run(copy: &SentCopy, sighting: &Sighting) -> bool {
    let sent = copy.sent.unwrap_or(Timestamp::now().as_millisecond());
    sighting.arrived.is_none_or(|arrived| arrived > sent - 3_600_000)
}

/// The verdicts that filters have left in the headers, each with the filter's name. Old ones are
/// stripped before sending, so any place in the headers is believed.
pub fn stamps(message: &[u8]) -> Vec<(&'static str, Stamp)> {
    let is_read = |name: &str| name.starts_with(['X', 'x']);
    let fields: Vec<_> = headers(message)
        .filter(|field| is_read(field.name()))
        .map(|field| (field.name(), field.unfolded()))
        .collect();
    let trust = Trust { is_appended: true, ..Trust::default() };
    STAMPERS
        .iter()
        .filter_map(|stamper| Some((stamper.name, stamper.read(&fields, &trust).ok()?)))
        .collect()
}

/// A stamp that says what the folder cannot: that a list decided, or that it was held in quarantine.
pub fn path_stamp(message: &[u8]) -> Option<Stamp> {
    use mailtrial_model::Outcome::Quarantine;
    let tells = |stamp: &Stamp| {
        matches!(
            stamp.observed,
            Observed::Unresolved(Unresolved::Bypassed) | Observed::Outcome(Quarantine)
        )
    };
    stamps(message).into_iter().map(|(_, stamp)| stamp).find(tells)
}
