//! The rules for live mail, which a tenant's log has delivered and other products see beside it.

use std::collections::BTreeSet;

use crate::{
    Actor, Cover, Label, Moment, Observation, Observed, Outcome, Plan, Spans, Timing, Verdict,
    Verdicts,
};

/// A product whose verdicts come from its log or its feed.
#[derive(Clone, Debug, Default)]
pub struct Monitor {
    /// Whether its own rows are the deliveries.
    pub is_tenant: bool,
    /// What it means that a message has no row.
    pub absent: Option<Observed>,
    /// The times for which all that it did is known. Empty where its evidence does not say.
    seen: Spans,
    /// The times that its tables were probably exported for. Empty where it has no tables.
    plausible: Spans,
    /// Whether a tenant's log says which mail there was for it to see.
    has_stream: bool,
}

/// What a tenant did with one message.
#[derive(Clone, Copy, Debug)]
pub struct Delivered {
    /// Of its first copy, in milliseconds since the Unix epoch.
    pub time: i64,
    /// How many copies it put in an inbox.
    pub copies: usize,
}

impl Delivered {
    /// Counts the copies in the tenant's own observations of the message.
    pub fn count(&mut self, observations: impl Iterator<Item = Observation>) {
        let inboxes = observations.filter(|one| {
            (one.actor, one.observed) == (Actor::Product, Observed::Outcome(Outcome::Inbox))
                && matches!(one.moment, Moment::At(_))
        });
        self.copies = self.copies.max(recipients(inboxes));
    }
}

fn recipients(observations: impl Iterator<Item = Observation>) -> usize {
    observations.map(|one| one.recipient).collect::<BTreeSet<_>>().len()
}

impl Monitor {
    /// Fewer rows than this may all be about mail that the tenant never got.
    pub const FEW_ROWS: u64 = 5;

    pub fn new(covers: &[Cover], product: &str, absent: Option<Observed>, plan: &Plan) -> Self {
        // What a gateway blocks never reaches the tenant behind it.
        let is_behind =
            |log: &Cover| log.log == Cover::DELIVERIES && plan.front(&log.product) == Some(product);
        let spans = |logs: &[&str]| Cover::spans(covers, product, logs);
        let is_stated = spans(&[Cover::LATER]).extent().is_some();
        Monitor {
            is_tenant: spans(&[Cover::DELIVERIES]).extent().is_some(),
            absent,
            plausible: Cover::plausible_times(covers, product),
            has_stream: Cover::delivered(covers).is_some() && !covers.iter().any(is_behind),
            seen: if is_stated {
                spans(&[Cover::LATER, Cover::SOME_LATER])
            } else {
                Spans::default()
            },
        }
    }

    /// The time that its evidence runs to, where that says so.
    pub fn seen_until(&self) -> Option<i64> {
        self.seen.extent().map(|seen| seen.end)
    }

    /// The verdicts on a message that is in no tenant's log. Such mail may be internal, a simulation
    /// or a slip in an id, and is in no rate of a list: counting only what it names would flatter it.
    #[inline]
    pub fn verdicts_without_delivery(
        &self,
        label: Label,
        observations: &mut [Observation],
        timing: &Timing,
    ) -> Verdicts {
        match self.has_stream && self.absent.is_some() {
            true => Verdicts::at_once(Observed::MISSING.into()),
            false => Verdicts::of_imported(label, observations, self.absent, timing),
        }
    }

    /// The verdicts on a message that the tenant delivered.
    pub fn verdicts(
        &self,
        label: Label,
        Delivered { time: delivered, copies }: Delivered,
        observations: &mut Vec<Observation>,
        timing: &Timing,
    ) -> Verdicts {
        let seen = self.seen_until();
        let as_of = seen.map_or(timing.as_of, |end| end.min(timing.as_of));
        let timing = Timing { as_of, ..*timing };
        let is_list = matches!(self.absent, Some(Observed::Outcome(_)));
        if !self.is_tenant {
            // A list that names fewer recipients than got the message has left some copies alone.
            // They are counted and not matched, since the two sides may use different aliases.
            if let (Some(observed @ Observed::Outcome(_)), false) =
                (self.absent, observations.is_empty())
                && observations.iter().all(|one| one.recipient != 0)
                && recipients(observations.iter().copied()) < copies
            {
                let (moment, actor) = (Moment::Delivery, Actor::Product);
                observations.push(Observation {
                    recipient: 0,
                    observed,
                    moment,
                    actor,
                    score: None,
                });
            }
            open_at(delivered, observations);
        }
        let mut verdicts = match observations.iter().any(|one| one.actor == Actor::Product) {
            true => Verdicts::fold(label, observations, &timing),
            false if delivered > as_of && seen.is_some() => Verdicts::default(),
            false => Verdicts::at_once(self.absent.unwrap_or(Observed::MISSING).into()),
        };
        let closes = delivered.saturating_add(timing.window);
        let has_window = is_list || observations.iter().any(|one| one.moment.time().is_some());
        let is_unseen = |end| seen.is_some() && !self.seen.holds(delivered..end);
        let is_beyond_its_tables = seen.is_none()
            && self.plausible.extent().is_some()
            && !self.plausible.holds(delivered..delivered);
        // Whatever the outcome so far: leaving out only the mail that passed would flatter.
        if is_list && delivered > as_of {
            verdicts = Verdicts::default();
        } else if is_list && (is_unseen(delivered) || is_beyond_its_tables) {
            verdicts = Verdicts::at_once(Observed::MISSING.into());
        } else if is_list && closes > as_of {
            verdicts.last = Verdict::Pending;
        } else if has_window && verdicts.last.outcome().is_some() && is_unseen(closes) {
            verdicts.last = Observed::MISSING.into();
        }
        verdicts
    }
}

/// A copy lay in the inbox from its delivery until the product's first word on it.
fn open_at(delivered: i64, observations: &mut Vec<Observation>) {
    observations.sort_by_key(|one| (one.recipient, one.moment));
    let copies = observations.chunk_by(|a, b| a.recipient == b.recipient);
    let waits = copies.filter_map(|copy| {
        let first = copy.iter().find(|one| decides(one))?;
        let is_later = matches!(first.moment, Moment::At(time) if time > delivered);
        (is_later && matches!(first.observed, Observed::Outcome(_))).then_some(Observation {
            observed: Observed::Outcome(Outcome::Inbox),
            moment: Moment::At(delivered),
            score: None,
            ..*first
        })
    });
    observations.extend(waits.collect::<Vec<_>>());
}

fn decides(observation: &Observation) -> bool {
    observation.actor == Actor::Product
        && ![Observed::ERROR, Observed::MISSING].contains(&observation.observed)
}

/// Turns each [`Moment::After`] of one copy, whose observations are sorted, into what it comes to.
/// What must not count is given an unknown actor.
pub(crate) fn place_later_events(copy: &mut [Observation], timing: &Timing) {
    if !copy.iter().any(|one| matches!(one.moment, Moment::After(_))) {
        return;
    }
    let opened = match copy.iter().find(|one| decides(one)).map(|one| one.moment) {
        Some(Moment::At(time)) => Some(time),
        _ => None,
    };
    for one in copy.iter_mut() {
        match (one.moment, opened) {
            (Moment::After(_), None) => one.actor = Actor::Unknown,
            // It was moved, and the log does not say where to in any known word.
            (Moment::After(time), Some(opened))
                if one.observed == Observed::MISSING && time - opened <= timing.window =>
            {
                one.moment = Moment::Final;
            }
            (Moment::After(time), Some(opened)) => one.moment = Moment::At(time.max(opened + 1)),
            // A repeated delivery row shows the new place, but not who moved the message there.
            (Moment::At(time), Some(opened)) if time - opened > timing.grace => {
                one.actor = Actor::Unknown;
            }
            _ => {}
        }
    }
    copy.sort_by_key(|one| one.moment);
}
