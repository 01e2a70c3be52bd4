//! What a replay to a mail server needs beyond a scan: copies that can be found again, and a mailbox
//! that is read while the run goes on.

use std::{
    collections::HashMap,
    thread,
    time::{Duration, Instant},
};

use anyhow::Result;
use mailtrial_ledger::{SentCopy, Writer};

use super::{Replay, drain::Sink, prepare::Tracking};
use crate::{context::note, watch::TestMailbox};

/// Reads a test mailbox now and then, and never for more than a fifth of the time.
pub struct Lookout {
    pub mailbox: TestMailbox,
    every: Duration,
    due: Instant,
    /// Why the last look failed.
    pub problem: Option<String>,
}

/// Says nothing of the message.
pub fn new_token() -> String {
    format!("{:032x}", fastrand::u128(..))
}

impl Replay<'_> {
    /// Looks once, which finds the copies that a killed run sent and did not record.
    pub(super) fn open_mailbox(&self, writer: &mut Writer) -> Result<Option<Lookout>> {
        let Some(mut mailbox) = TestMailbox::open(self.name, &self.filter.product)? else {
            return Ok(None);
        };
        mailbox.other_ids = Some(Default::default());
        mailbox.read(self.trial, writer)?;
        let every = Duration::from_millis(if self.filter.is_outside() { 2000 } else { 200 });
        Ok(Some(Lookout { mailbox, every, due: Instant::now(), problem: None }))
    }

    /// Saves a copy for each of the messages that lacks one. Gives how to mark those that have not
    /// arrived yet, by their row.
    pub(super) fn plan_copies(
        &self,
        messages: &[usize],
        Sink { writer, run, lookout, .. }: &mut Sink,
    ) -> Result<HashMap<usize, Tracking>> {
        let product = &self.filter.product;
        let recipient = product.to.as_deref().unwrap_or_default();
        let in_mailbox = lookout
            .as_mut()
            .and_then(|lookout| lookout.mailbox.other_ids.take())
            .unwrap_or_default();
        let mut copies = self.trial.copies(self.name)?;
        let mut rows = messages.to_vec();
        rows.sort_unstable();
        let mut planned = HashMap::with_capacity(rows.len());
        for row in rows {
            let message = self.loaded.numbers[row];
            let own_id = self.trial.message(message)?.message_id.unwrap_or_default();
            let known = copies.remove(&message);
            let mut copy = known.clone().unwrap_or_else(|| SentCopy {
                message,
                token: new_token(),
                message_id: own_id.clone(),
                ..SentCopy::default()
            });
            if copy.arrived.is_some() {
                continue;
            }
            // A new Message-ID breaks signatures, so the message keeps its own if it can.
            let is_renewed = copy.message_id == own_id
                && match product.new_ids {
                    _ if own_id.is_empty() => true,
                    Some(is_wanted) => is_wanted,
                    None => {
                        in_mailbox.contains(&own_id)
                            || self.trial.is_id_taken(self.name, recipient, &copy)?
                    }
                };
            if is_renewed {
                copy.message_id = new_id(&copy.token, &own_id);
            }
            if is_renewed || known.is_none() {
                writer.plan_copy(self.name, recipient, &copy)?;
            }
            let new_id = Some(copy.message_id).filter(|id| *id != own_id);
            planned.insert(row, Tracking { token: format!("{}.{}", copy.token, run.id), new_id });
        }
        writer.commit()?;
        Ok(planned)
    }

    /// Reads the mailbox until all accepted mail is there, or none has come for the product's `wait`.
    /// Says how much is not there.
    pub(super) fn await_arrivals(&self, lookout: &mut Lookout, writer: &mut Writer) -> Result<u64> {
        let (mut unseen, mut since, mut has_said) = (u64::MAX, Instant::now(), false);
        while unseen > 0 && since.elapsed() <= self.filter.wait() {
            lookout.look_next(self, writer)?;
            let left = self.trial.underway(self.name, 0)?.unseen;
            if left < unseen {
                (unseen, since) = (left, Instant::now());
            } else if since.elapsed().as_secs() >= 3 && !std::mem::replace(&mut has_said, true) {
                note(
                    "Waiting for the rest of the mail to arrive. It is safe to stop this: `mailtrial watch` goes on looking.",
                );
            }
        }
        Ok(unseen)
    }
}

impl Lookout {
    /// A mailbox that fails does not stop the sending: `watch` can read it later.
    pub fn look_if_due(&mut self, replay: &Replay, writer: &mut Writer) -> Result<()> {
        let started = Instant::now();
        if started < self.due {
            return Ok(());
        }
        let problem = match self.mailbox.read(replay.trial, writer) {
            Err(error) if error.is::<mailtrial_ledger::Error>() => return Err(error),
            read => read.err().map(|error| format!("Could not look at {error:#}.")),
        };
        if let Some(new) = problem.as_ref().filter(|_| self.problem.is_none()) {
            note(new);
        }
        let least = if problem.is_some() { Duration::from_secs(10) } else { self.every };
        self.due = Instant::now() + least.max(started.elapsed() * 4);
        self.problem = problem;
        Ok(())
    }

    pub fn look_next(&mut self, replay: &Replay, writer: &mut Writer) -> Result<()> {
        thread::sleep(self.due.saturating_duration_since(Instant::now()));
        self.look_if_due(replay, writer)
    }
}

/// In the domain of the old one, which filters compare with the sender's.
pub fn new_id(token: &str, old: &str) -> String {
    let is_domain = |text: &&str| {
        !text.is_empty()
            && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte))
    };
    format!(
        "{token}@{}",
        old.rsplit_once('@')
            .map(|(_, domain)| domain)
            .filter(is_domain)
            .unwrap_or("mailtrial.invalid")
    )
}
