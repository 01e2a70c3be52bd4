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
    /// The time of what a log lists apart from deliveries, such as a purge. It opens no window.
    After(i64),
    /// Where the message was when its window closed, as a table's `final` column gives it.
    Final,
}

impl Moment {
    pub fn time(self) -> Option<i64> {
        match self {
            Moment::At(time) | Moment::After(time) => Some(time),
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

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize,
)]
#[serde(from = "[Verdict; 2]", into = "[Verdict; 2]")]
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
    #[inline]
    pub fn fold(label: Label, observations: &mut [Observation], timing: &Timing) -> Self {
        match observations {
            [only @ Observation { moment: Moment::Delivery, actor: Actor::Product, .. }] => {
                Verdicts::at_once(only.observed.into())
            }
            _ => Verdicts::of_copies(label, observations, timing),
        }
    }

    fn of_copies(label: Label, observations: &mut [Observation], timing: &Timing) -> Self {
        observations.sort_by_key(|observation| (observation.recipient, observation.moment));
        observations
            .chunk_by_mut(|a, b| a.recipient == b.recipient)
            .map(|copy| {
                crate::monitor::place_later_events(copy, timing);
                Verdicts::of_copy(label, copy, timing)
            })
            .fold(Verdicts::default(), |a, b| a.or_worse(b, label))
    }

    fn or_worse(self, other: Verdicts, label: Label) -> Self {
        Verdicts {
            delivery: worst(label, self.delivery, other.delivery),
            last: worst(label, self.last, other.last),
        }
    }

    /// The same for a product whose verdicts are imported, where a message with no row is `absent`,
    /// or else missing.
    #[inline]
    pub(crate) fn of_imported(
        label: Label,
        observations: &mut [Observation],
        absent: Option<Observed>,
        timing: &Timing,
    ) -> Self {
        if observations.iter().all(|observation| observation.actor != Actor::Product) {
            return Verdicts::at_once(
                absent.map_or(Verdict::Unresolved(Unresolved::Missing), Verdict::from),
            );
        }
        match absent {
            // Unlisted mail has no time and is never pending. Were listed mail, the last days would
            // count their misses and not their catches.
            Some(Observed::Outcome(_)) => {
                Verdicts::fold(label, observations, &Timing { as_of: i64::MAX, ..*timing })
            }
            _ => Verdicts::fold(label, observations, timing),
        }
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
                // It went missing after delivery, and had not been found again by the close.
                let close = Moment::At(time.saturating_add(timing.window));
                let latest =
                    known.clone().rfind(|o| o.moment <= close && o.observed != Observed::ERROR);
                let lost = latest.filter(|o| at(o.moment) == Verdict::NotRun);
                let last = lost.map_or_else(|| within(timing.window), |lost| lost.observed.into());
                Verdicts {
                    delivery: within(timing.grace.min(timing.window)),
                    last: if closed { last } else { Verdict::Pending },
                }
            }
            // Nothing says whether a row without a time came before those with one.
            Some(Moment::Delivery) if decided.clone().any(|o| o.moment.time().is_some()) => {
                let timed = &sorted[sorted.partition_point(|o| o.moment == Moment::Delivery)..];
                Verdicts::of_copy(label, timed, timing)
                    .or_worse(Verdicts::at_once(at(Moment::Delivery)), label)
            }
            Some(moment) => Verdicts::at_once(at(moment)),
        };
        let stated = match at(Moment::Final) {
            Verdict::NotRun => worst_of(label, known.filter(|o| o.moment == Moment::Final)),
            decided => decided,
        };
        match stated {
            Verdict::NotRun => verdicts,
            _ if verdicts.last == Verdict::Pending => verdicts,
            last => Verdicts { last, ..verdicts },
        }
    }
}

/// The score of the message's worst copy: the lowest for an attack, the highest for good mail.
#[inline]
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
        Verdict::NotRun | Verdict::Unseen => (0, 0),
    })
}

#[cfg(test)]
mod tests {
    use Label::{Attack, Legit};

    use super::*;

    /// Each observation is `recipient outcome [minute|final] [actor]`. The window is 100 minutes,
    /// and the evidence runs to minute 1,000.
    #[track_caller]
    fn check(label: Label, observations: &str, expected: &str) {
        let read = |text: &str| {
            let words: Vec<_> = text.split_whitespace().collect();
            Observation {
                recipient: words[0].parse().unwrap(),
                observed: words[1].parse().unwrap(),
                moment: words.get(2).map_or(Moment::Delivery, |time| {
                    time.parse().map_or(Moment::Final, Moment::At)
                }),
                actor: words
                    .get(3)
                    .map_or(Actor::Product, |actor| Actor::from_name(actor).unwrap()),
                score: None,
            }
        };
        let mut observations: Vec<_> = observations.split(',').map(read).collect();
        for _ in 0..2 {
            let timing = Timing { window: 100, grace: 1, as_of: 1000 };
            let verdicts = Verdicts::fold(label, &mut observations.clone(), &timing);
            assert_eq!(format!("{}, {}", verdicts.delivery, verdicts.last), expected);
            observations.reverse();
        }
    }

    #[test]
    fn the_worst_copy_counts() {
        check(Attack, "1 blocked, 2 inbox", "inbox, inbox");
        check(Attack, "1 blocked, 2 junk", "junk, junk");
        check(Legit, "1 inbox, 2 quarantine, 3 junk", "quarantine, quarantine");
    }

    #[test]
    fn a_copy_without_a_verdict_may_hide_an_error() {
        check(Attack, "1 junk, 2 error", "error, error");
        check(Attack, "1 inbox, 2 error", "inbox, inbox");
        check(Legit, "1 inbox, 2 missing", "missing, missing");
        check(Legit, "1 inbox, 2 bypassed", "inbox, inbox");
    }

    #[test]
    fn a_verdict_supersedes_errors() {
        check(Attack, "1 error, 1 junk", "junk, junk");
        check(Attack, "1 error 0, 1 inbox 500, 1 junk 590", "inbox, junk");
    }

    #[test]
    fn a_removal_counts_by_when_it_came() {
        check(Attack, "1 inbox 0, 1 junk 1", "junk, junk");
        check(Attack, "1 inbox 0, 1 junk 100", "inbox, junk");
        check(Attack, "1 inbox 0, 1 junk 101", "inbox, inbox");
        check(Attack, "1 inbox 0, 1 junk 50, 2 inbox 0", "inbox, inbox");
        check(Legit, "1 inbox, 1 junk final", "inbox, junk");
    }

    #[test]
    fn a_failed_removal_or_a_move_by_a_person_is_no_late_catch() {
        check(Attack, "1 inbox 0, 1 error 50", "inbox, inbox");
        check(
            Attack,
            "1 inbox 0, 1 junk 50 user, 1 blocked 60 admin, 1 junk 70 unknown",
            "inbox, inbox",
        );
        check(Legit, "1 quarantine 0, 1 inbox 50 admin", "quarantine, quarantine");
    }

    #[test]
    fn beside_timed_rows_one_without_a_time_can_only_make_it_worse() {
        check(Attack, "1 inbox 0, 1 junk", "inbox, inbox");
        check(Legit, "1 inbox 0, 1 junk", "junk, junk");
    }

    #[test]
    fn an_open_window_is_pending_whatever_the_outcome_so_far() {
        check(Attack, "1 junk 901", "junk, pending");
        check(Attack, "1 inbox 900", "inbox, inbox");
        check(Attack, "1 inbox 1001", "not run, not run");
    }
}
