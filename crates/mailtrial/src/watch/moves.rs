//! From the places where a copy now is to what must have happened to it, and when. A server's own
//! times are believed as far as they fall between our two looks.

use mailtrial_ledger::{Place, SentCopy};
use mailtrial_model::{Observed, Outcome, Plan, plan::Product};

/// Stands for the folder of mail that is no longer in the mailbox.
const REMOVED: &str = "(removed)";
/// Servers keep times to the second.
const SECOND: i64 = 1000;

/// The time between two looks, in milliseconds since the Unix epoch.
pub struct Interval<'a> {
    pub last_look: Option<i64>,
    pub now: i64,
    pub plan: &'a Plan,
    pub product: &'a Product,
}

#[derive(Debug)]
pub struct Event {
    pub time: i64,
    /// It says where the copy ended up, and not when it got there.
    pub is_final: bool,
    pub observed: Observed,
    pub folder: Option<String>,
    pub listed: Option<String>,
    pub problem: Option<String>,
}

impl Interval<'_> {
    /// Also brings the copy's arrival and folder up to date.
    pub fn events(&self, copy: &mut SentCopy, places: &[Place]) -> Vec<Event> {
        // A copy that is still in the inbox has not been taken out of it, wherever else it is.
        let place = places.iter().rev().min_by_key(|place| match self.meaning(place) {
            Observed::INBOX => 0,
            Observed::Outcome(_) => 1,
            Observed::Unresolved(_) => 2,
        });
        let folder = place.map_or(REMOVED, |place| &place.folder);
        let events = match (copy.arrived, place) {
            (None, None) => return Vec::new(),
            (None, Some(place)) => self.arrival(copy.sent, place),
            _ if copy.folder.as_deref() == Some(folder) => Vec::new(),
            (Some(_), place) => self.movement(place),
        };
        copy.arrived = copy.arrived.or(events.first().map(|event| event.time));
        copy.folder = Some(folder.into());
        events
    }

    /// Whether the events leave it unknown where the copy was when its window closed.
    pub fn hides_close(&self, copy: &SentCopy, events: &[Event]) -> bool {
        let close = copy.arrived.unwrap_or_default() + self.plan.window.millis();
        matches!(events, [unseen, seen] if unseen.observed == Observed::MISSING && !seen.is_final && (unseen.time..seen.time).contains(&close))
    }

    fn arrival(&self, sent: Option<i64>, place: &Place) -> Vec<Event> {
        let earliest = sent.max(self.last_look).unwrap_or(0).min(self.now);
        let time = place.arrived.unwrap_or(self.now).clamp(earliest, self.now);
        let filed_after =
            place.filed.zip(place.arrived).map_or(0, |(filed, arrived)| filed - arrived);
        let filed = (time + filed_after).min(self.now);
        let mut events = match (&place.mark, self.meaning(place)) {
            (Some((mark, held @ Observed::Outcome(_))), _) => {
                vec![Event::inferred(
                    time,
                    *held,
                    format!("its headers say that it was released: {mark}"),
                )]
            }
            (_, Observed::Outcome(outcome))
                if outcome.is_flagged() && filed - time > self.plan.grace.millis().max(SECOND) =>
            {
                // Dovecot renews that time when a folder is merely opened, so it shows only that the
                // copy was there by then.
                let problem =
                    "first seen late, and the mailbox does not say where it was delivered";
                let by_the_close = Event { is_final: true, ..Event::at(filed, Some(place)) };
                let mut events = vec![Event::inferred(time, Observed::MISSING, problem.into())];
                events.extend((filed - time <= self.plan.window.millis()).then_some(by_the_close));
                events
            }
            _ => vec![Event::at(time, Some(place))],
        };
        events[0].listed = place
            .mark
            .clone()
            .filter(|(_, observed)| matches!(observed, Observed::Unresolved(_)))
            .map(|(mark, _)| mark);
        events
    }

    fn movement(&self, place: Option<&Place>) -> Vec<Event> {
        let earliest = self.last_look.map_or(0, |look| look + 1).min(self.now);
        match place
            .and_then(|place| place.filed)
            .filter(|filed| (earliest - SECOND..=self.now + 60 * SECOND).contains(filed))
        {
            Some(filed) => vec![Event::at(filed.clamp(earliest, self.now), place)],
            None if earliest == self.now => vec![Event::at(self.now, place)],
            None => {
                let problem =
                    "it moved between this time and the next, and the mailbox does not say when";
                vec![
                    Event::inferred(earliest, Observed::MISSING, problem.into()),
                    Event::at(self.now, place),
                ]
            }
        }
    }

    fn meaning(&self, place: &Place) -> Observed {
        self.product.outcomes.get(&place.folder).copied().unwrap_or(place.observed)
    }
}

impl Event {
    fn at(time: i64, place: Option<&Place>) -> Event {
        let (folder, observed) = place
            .map_or((REMOVED, Observed::Outcome(Outcome::Blocked)), |place| {
                (&place.folder, place.observed)
            });
        let problem = (observed == Observed::MISSING)
            .then(|| format!("the folder {folder:?} is not known: give it an outcome in the plan"));
        Event {
            time,
            is_final: false,
            observed,
            folder: Some(folder.into()),
            listed: None,
            problem,
        }
    }

    fn inferred(time: i64, observed: Observed, why: String) -> Event {
        Event { time, is_final: false, observed, folder: None, listed: None, problem: Some(why) }
    }
}
