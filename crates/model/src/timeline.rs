//! When things happened to the mail, for the products and messages where that is known.

use crate::{Actor, Label, Moment, Observation, Observed, Timing, Verdict, Verdicts};

/// Messages are indices into [`crate::Rows::messages`], and lengths of time are in milliseconds.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub struct Timeline {
    /// From the first try at sending a message to its arrival in the inbox.
    pub delays: Vec<(usize, i64)>,
    /// How long an attack that was caught late stayed in an inbox.
    pub stays: Vec<(usize, i64)>,
    /// For a filter that was told each label after its verdict: the order in which it saw the mail.
    pub taught: Vec<usize>,
}

impl Timeline {
    /// Notes the stay of a late catch, which is that of its slowest copy. The observations are as
    /// [`Verdicts::fold`] leaves them.
    #[inline]
    pub fn note(
        &mut self,
        message: usize,
        label: Option<Label>,
        verdicts: Verdicts,
        observations: &[Observation],
        timing: &Timing,
    ) {
        if verdicts.is_late() && label == Some(Label::Attack) {
            let copies = observations.chunk_by(|a, b| a.recipient == b.recipient);
            self.stays.extend(
                copies.filter_map(|copy| stay(copy, timing)).max().map(|stay| (message, stay)),
            );
        }
    }
}

/// Until it left the inbox for the last time within its window.
fn stay(copy: &[Observation], timing: &Timing) -> Option<i64> {
    let moves = copy.iter().filter(|one| one.actor == Actor::Product).filter_map(|one| {
        Some((one.moment.time()?, Verdict::from(one.observed).outcome()?.is_flagged()))
    });
    let opened = moves.clone().next()?.0;
    let mut within = moves.filter(|(time, _)| time - opened <= timing.window);
    let last_in_inbox = within.clone().rfind(|(_, is_flagged)| !is_flagged)?.0;
    within.find(|(time, _)| *time > last_in_inbox).map(|(time, _)| time - opened)
}

impl Verdicts {
    /// Folds what is known of a message that was handed to a mail server. `silence` is what the plan
    /// makes of mail that was accepted and never seen, and `watched_from` is when it was sent, if a
    /// mailbox is watched for it.
    pub fn of_delivered(
        label: Label,
        observations: &mut Vec<Observation>,
        silence: Option<Observed>,
        watched_from: Option<i64>,
        timing: &Timing,
    ) -> Self {
        // Acceptance supersedes a deferral, and the mailbox supersedes what was said on the way.
        if observations.iter().any(|one| one.observed != Observed::ERROR) {
            observations.retain(|one| one.observed != Observed::ERROR);
        }
        let is_seen =
            |one: &Observation| one.moment.time().is_some_and(|time| time <= timing.as_of);
        if observations.iter().any(|one| is_seen(one) && one.observed != Observed::MISSING) {
            observations.retain(|one| one.moment != Moment::Delivery);
        }
        let is_silent = !observations.is_empty()
            && observations
                .iter()
                .all(|one| (one.moment, one.observed) == (Moment::Delivery, Observed::MISSING));
        let was_looked_for = watched_from.is_none_or(|sent| sent < timing.as_of);
        match silence.filter(|_| is_silent && was_looked_for).map(Verdict::from) {
            // It may yet arrive. Counted before the mail that did, it would also bias the rates.
            Some(delivery @ Verdict::Outcome(_))
                if watched_from
                    .is_some_and(|sent| sent.saturating_add(timing.window) > timing.as_of) =>
            {
                Verdicts { delivery, last: Verdict::Pending }
            }
            Some(verdict) => Verdicts::at_once(verdict),
            None => Verdicts::fold(label, observations, timing),
        }
    }
}
