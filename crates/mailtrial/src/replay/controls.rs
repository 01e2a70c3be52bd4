//! Before a run, checks that good mail gets through the path and that the filter is switched on.
//! Controls are no messages of the trial, and so in no rate.

use std::{
    fs, thread,
    time::{Duration, Instant},
};

use anyhow::{Context as _, Result};
use mailtrial_connectors::{Fault, Pattern, Sighting, good_control};
use mailtrial_ledger::{Check, Writer};
use mailtrial_mail::{strip_for_delivery, with_token};
use mailtrial_model::{Observed, Origin, Outcome, Unresolved, plan::ACCEPTED};

use super::{
    Replay,
    delivery::{Lookout, new_id, new_token},
    drain::Sink,
    worker::Worker,
};
use crate::{
    context::note,
    watch::{path_stamp, stamps},
};

/// Filters that are known to flag GTUBE, by the name of their stamp.
const HONOUR_GTUBE: [&str; 3] = ["spamassassin", "rspamd", "microsoft"];

pub enum Finding {
    /// The control was flagged.
    Caught,
    /// The run may go ahead, but nothing shows that the filter is on. Reports quote the reason.
    Unproven(String),
    /// The run must not go ahead.
    Stop(String),
}

/// The control that must be flagged.
enum Bait {
    Pattern(Pattern),
    File(Vec<u8>),
}

/// What became of a control.
enum Fate {
    Judged {
        observed: Observed,
        how: String,
        /// The reply, or the headers with which it was delivered.
        said: Vec<u8>,
    },
    /// Accepted, and not seen.
    Silent,
    Failed(Fault, String),
}

struct Path<'a, 'b, 'c> {
    replay: &'a Replay<'a>,
    worker: &'a mut Worker<'b>,
    lookout: Option<&'a mut Lookout>,
    writer: &'a mut Writer<'c>,
}

impl Replay<'_> {
    pub(super) fn check_path(&self, worker: &mut Worker, sink: &mut Sink) -> Result<Finding> {
        let bait = match self.filter.product.control.as_deref() {
            None => self.filter.usual_pattern().map(Bait::Pattern),
            Some("none") => None,
            Some("gtube") => Some(Bait::Pattern(Pattern::Gtube)),
            Some("eicar") => Some(Bait::Pattern(Pattern::Eicar)),
            Some(file) => {
                let mail = fs::read(self.trial.folder.join(file)).with_context(|| {
                    format!(
                        "the control of {} is neither gtube, eicar, none nor a file: {file}",
                        self.name
                    )
                })?;
                Some(Bait::File(strip_for_delivery(&mail).0.into()))
            }
        };
        match bait {
            Some(bait) => Path {
                replay: self,
                worker,
                lookout: sink.lookout.as_mut(),
                writer: &mut sink.writer,
            }
            .check(&bait),
            None => Ok(Finding::Unproven("no control was sent".into())),
        }
    }
}

impl Path<'_, '_, '_> {
    fn check(&mut self, bait: &Bait) -> Result<Finding> {
        let (replay, product) = (self.replay, &self.replay.filter.product);
        let (from, to) = replay.filter.control_envelope();
        let stop = |what: String| {
            Ok(Finding::Stop(format!(
                "a plainly good control {what}. Every false alarm would be the fault of this path, so mend it first"
            )))
        };
        let good_headers = match self.send(|token| good_control(&from, &to, token), false)? {
            Fate::Judged { observed: Observed::Outcome(Outcome::Inbox), said, .. } => said,
            Fate::Judged { observed: Observed::Unresolved(Unresolved::Bypassed), how, .. } => {
                return Ok(Finding::Stop(allow_listed(&format!(
                    "a list decided on the good control ({how})"
                ))));
            }
            Fate::Judged { how, .. } => return stop(format!("did not reach the inbox ({how})")),
            Fate::Silent if self.lookout.is_none() => Vec::new(),
            Fate::Silent => {
                return stop(
                    "was accepted, and did not show in the mailbox within the product's wait"
                        .into(),
                );
            }
            Fate::Failed(Fault::Down, problem) => return Ok(Finding::Stop(problem)),
            Fate::Failed(_, problem) if product.is_delivered() => {
                return stop(format!("was {problem}"));
            }
            // A scan that fails is no verdict, and the run has its own way with those.
            Fate::Failed(..) => {
                return Ok(Finding::Unproven("the good control got no verdict".into()));
            }
        };

        self.check_bait(bait, &good_headers, product.control.is_some())
    }

    /// `is_known` says that the filter must flag it, whatever else is known of the filter.
    fn check_bait(&mut self, bait: &Bait, good_headers: &[u8], is_known: bool) -> Result<Finding> {
        let replay = self.replay;
        let (from, to) = replay.filter.control_envelope();
        let (name, fate) = match bait {
            Bait::Pattern(pattern) => {
                (pattern.name(), self.send(|token| pattern.control(&from, &to, token), true)?)
            }
            Bait::File(mail) => ("that the plan names", self.send(|_| mail.clone(), true)?),
        };
        let place = format!("{name} at {}", replay.filter.product.address());
        let unproven = |what: &str| Ok(Finding::Unproven(format!("the control {name} {what}")));
        let is_flagged = |observed: &Observed| matches!(observed, Observed::Outcome(outcome) if outcome.is_flagged());
        let (is_flagged, how, said) = match fate {
            Fate::Silent
                if self.lookout.as_ref().is_none_or(|lookout| lookout.problem.is_some()) =>
            {
                return unproven("was accepted, and there was no mailbox to look in");
            }
            // It may only be slow.
            Fate::Silent
                if !replay.filter.product.outcomes.get(ACCEPTED).is_some_and(is_flagged) =>
            {
                return unproven(
                    "was accepted and not seen, and the plan does not say what that means",
                );
            }
            Fate::Silent => (true, String::new(), Vec::new()),
            Fate::Failed(..) => return unproven("got no verdict"),
            Fate::Judged { observed, how, said } => (is_flagged(&observed), how, said),
        };
        let honours_pattern = self.worker.scanner().honours_pattern();
        if is_flagged {
            self.writer.record_check(replay.name, Check::Caught, &place)?;
            // rspamd refuses GTUBE with these words before it reads its settings, and so even from a
            // sender for whom they switch it off.
            let proves_little =
                !honours_pattern && String::from_utf8_lossy(&said).contains("5.7.1 Gtube pattern");
            return match bait {
                Bait::Pattern(Pattern::Gtube) if proves_little => {
                    self.check_bait(&Bait::Pattern(Pattern::Lookalike), good_headers, true)
                }
                _ => Ok(Finding::Caught),
            };
        }
        let is_stamped = |headers: &[u8]| {
            stamps(headers).iter().any(|(filter, _)| HONOUR_GTUBE.contains(filter))
        };
        let was_caught =
            replay.trial.checks(Check::Caught)?.iter().any(|(_, earlier)| *earlier == place);
        match is_known
            || honours_pattern
            || is_stamped(good_headers)
            || is_stamped(&said)
            || was_caught
        {
            true => Ok(Finding::Stop(allow_listed(&format!(
                "the control {name} was not flagged ({how})"
            )))),
            false => unproven("was not flagged, but this filter is not known to flag it"),
        }
    }

    /// `make` is given the token.
    fn send(&mut self, make: impl Fn(&str) -> Vec<u8>, is_bait: bool) -> Result<Fate> {
        let (filter, token) = (self.replay.filter, new_token());
        let mut mail = make(&token);
        if filter.product.is_delivered() {
            let id = new_id(&token, &filter.control_envelope().0);
            mail = with_token(&mail, &format!("{token}.0"), Some(&id)).0;
        }
        let (started, mut deferrals) = (Instant::now(), 0);
        let scan = loop {
            let failure = match self.worker.scan(&mail, &Origin::default()).0 {
                Ok(scan) => break scan,
                Err(failure) => failure,
            };
            deferrals += 1;
            let Some(pause) = filter.pause_after(failure.fault, deferrals, started.elapsed())
            else {
                return Ok(Fate::Failed(failure.fault, failure.problem));
            };
            if deferrals == 1 {
                note(&format!(
                    "A control for {} was {failure}. Trying again, as for greylisting.",
                    self.replay.name
                ));
            }
            thread::sleep(pause);
        };
        if filter.product.is_delivered() && scan.said == ACCEPTED {
            return Ok(self
                .find(&token, is_bait)?
                .map_or(Fate::Silent, |sighting| self.fate(sighting)));
        }
        Ok(match self.worker.meaning(&scan) {
            Ok(observed) => {
                let reply = String::from_utf8_lossy(&scan.raw);
                let how = if filter.product.is_delivered() { reply.trim() } else { &scan.said };
                Fate::Judged {
                    observed,
                    how: format!("the answer was {how:?}"),
                    said: scan.raw.clone(),
                }
            }
            Err(problem) => Fate::Failed(Fault::Refused, problem),
        })
    }

    fn find(&mut self, token: &str, is_bait: bool) -> Result<Option<Sighting>> {
        let (filter, plan) = (self.replay.filter, &self.replay.trial.plan);
        let Some(lookout) = &mut self.lookout else { return Ok(None) };
        lookout.mailbox.controls.insert(token.into(), None);
        // A cloud product may take mail out of the inbox a moment after it arrives.
        let grace = if is_bait && filter.is_outside() { plan.grace.into() } else { Duration::ZERO };
        let (started, mut has_said) = (Instant::now(), false);
        while started.elapsed() <= filter.wait() {
            lookout.look_next(self.replay, self.writer)?;
            match &lookout.mailbox.controls[token] {
                Some(seen)
                    if seen.outcome != Some(Outcome::Inbox) || started.elapsed() >= grace =>
                {
                    break;
                }
                _ if started.elapsed().as_secs() >= 3
                    && !std::mem::replace(&mut has_said, true) =>
                {
                    note("Waiting to see where a control ends up.");
                }
                _ => {}
            }
        }
        Ok(lookout.mailbox.controls.remove(token).flatten())
    }

    fn fate(&self, Sighting { folder, outcome, headers, .. }: Sighting) -> Fate {
        let product = &self.replay.filter.product;
        let in_folder = product.outcomes.get(&folder).copied().or(outcome.map(Observed::Outcome));
        let (observed, how) = match (
            path_stamp(&headers).filter(|_| product.counts_lists_as_bypassed()),
            in_folder,
        ) {
            (Some(stamp), _) => (stamp.observed, format!("its headers say {}", stamp.said)),
            (None, Some(observed)) => (observed, format!("it is in {folder:?}")),
            (None, None) => {
                (Observed::ERROR, format!("it is in {folder:?}, which has no outcome in the plan"))
            }
        };
        Fate::Judged { observed, how, said: headers }
    }
}

fn allow_listed(what: &str) -> String {
    format!(
        "{what}. So the filter is probably switched off for this mail: an allow list, a trusted network or a \
         rule lets this sender, machine or recipient past it, and a run would measure that list. Take the \
         test off such lists, or name another control in trial.toml (docs/delivery.md)"
    )
}
