//! Folds what was observed of one message at one product into its two verdicts.

use crate::{Actor, Label, Observed, Outcome, Unresolved, Verdict};

/// What happened to one message for one recipient at one product.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Observation {
    /// Tells this message's recipients apart; 0 where none is named.
    pub recipient: u32,
    pub observed: Observed,
    pub moment: Moment,
    pub actor: Actor,
    /// Higher is more suspect.
    pub score: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Moment {
    /// A scan, a refusal or a row without a time. It has no window.
    Delivery,
    /// Milliseconds since the Unix epoch. A recipient's earliest outcome opens its window.
    At(i64),
    /// Where the message was when its window closed, as a table's `final` column gives it.
    Final,
}

impl Moment {
    pub fn time(self) -> Option<i64> {
        match self {
            Moment::At(time) => Some(time),
            Moment::Delivery | Moment::Final => None,
        }
    }
}

/// All in milliseconds.
#[derive(Clone, Copy, Debug)]
pub struct Timing {
    pub window: i64,
    /// What a product does this soon after delivery counts as delivery.
    pub grace: i64,
    /// Since the Unix epoch. Later events have not happened yet.
    pub as_of: i64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Verdicts {
    pub delivery: Verdict,
    pub last: Verdict,
}

impl Verdicts {
    /// The verdicts of a message that has no window.
    pub fn at_once(verdict: Verdict) -> Self {
        Verdicts { delivery: verdict, last: verdict }
    }

    /// In the inbox at delivery and flagged later: a late catch, or a late false alarm.
    pub fn is_late(self) -> bool {
        self.delivery == Verdict::Outcome(Outcome::Inbox)
            && self.last.outcome().is_some_and(Outcome::is_flagged)
    }

    /// Folds the observations of one message at one product, given in any order. Among its
    /// recipients the worst copy counts.
    pub fn fold(label: Label, observations: &mut [Observation], timing: &Timing) -> Self {
        if let [only @ Observation { moment: Moment::Delivery, actor: Actor::Product, .. }] =
            observations
        {
            return Verdicts::at_once(only.observed.into());
        }
        observations.sort_by_key(|observation| (observation.recipient, observation.moment));
        observations
            .chunk_by(|a, b| a.recipient == b.recipient)
            .map(|copy| Verdicts::of_copy(label, copy, timing))
            .fold(Verdicts::default(), |a, b| Verdicts {
                delivery: worst(label, a.delivery, b.delivery),
                last: worst(label, a.last, b.last),
            })
    }

    fn of_copy(label: Label, sorted: &[Observation], timing: &Timing) -> Self {
        let known = sorted.iter().filter(|observation| {
            observation.actor == Actor::Product
                && !matches!(observation.moment, Moment::At(time) if time > timing.as_of)
        });
        // A verdict supersedes failures, and a failed removal changes nothing.
        let decided = known.clone().filter(|observation| {
            !matches!(
                observation.observed,
                Observed::Unresolved(Unresolved::Error | Unresolved::Missing)
            )
        });
        // Observations of one moment have no order, so the worst of them stands.
        let at = |moment: Moment| {
            worst_of(label, decided.clone().filter(|observation| observation.moment == moment))
        };
        let first = decided.clone().map(|o| o.moment).find(|moment| *moment != Moment::Final);
        let verdicts = match first {
            None => Verdicts::at_once(worst_of(
                label,
                known.clone().filter(|observation| observation.moment != Moment::Final),
            )),
            Some(opened @ Moment::At(time)) if at(opened).outcome().is_some() => {
                let within = |span: i64| {
                    let end = Moment::At(time.saturating_add(span));
                    let moves =
                        decided.clone().filter(|o| matches!(o.observed, Observed::Outcome(_)));
                    at(moves.map(|o| o.moment).rfind(|moment| *moment <= end).unwrap_or(opened))
                };
                let closed = time.saturating_add(timing.window) <= timing.as_of;
                Verdicts {
                    delivery: within(timing.grace.min(timing.window)),
                    last: if closed { within(timing.window) } else { Verdict::Pending },
                }
            }
            Some(moment) => Verdicts::at_once(at(moment)),
        };
        let stated = match at(Moment::Final) {
            Verdict::NotRun => worst_of(label, known.filter(|o| o.moment == Moment::Final)),
            decided => decided,
        };
        match stated {
            Verdict::NotRun => verdicts,
            last => Verdicts { last, ..verdicts },
        }
    }
}

/// The score of the message's worst copy: the lowest for an attack, the highest for good mail.
pub fn score(label: Label, observations: &[Observation]) -> Option<f64> {
    let judged = observations.iter().filter(|o| matches!(o.observed, Observed::Outcome(_)));
    let scores = judged.filter_map(|observation| observation.score);
    scores.reduce(if label == Label::Attack { f64::min } else { f64::max })
}

fn worst_of<'a>(label: Label, observations: impl Iterator<Item = &'a Observation>) -> Verdict {
    observations.fold(Verdict::NotRun, |a, b| worst(label, a, b.observed.into()))
}

/// An open window outranks all else, since leaving out only some outcomes of pending mail would
/// bias the rate. Then comes a known error, then a copy that could hide one.
fn worst(label: Label, a: Verdict, b: Verdict) -> Verdict {
    let harm = |outcome: Outcome| match label {
        Label::Attack => -(outcome as i8),
        Label::Legit => outcome as i8,
    };
    std::cmp::max_by_key(a, b, |verdict| match *verdict {
        Verdict::Pending => (5, 0),
        Verdict::Outcome(outcome) if label.is_error(outcome) => (4, harm(outcome)),
        Verdict::Unresolved(reason) if label.could_be_error(reason) => (3, -(reason as i8)),
        Verdict::Outcome(outcome) => (2, harm(outcome)),
        Verdict::Unresolved(_) => (1, 0),
        Verdict::NotRun => (0, 0),
    })
}
