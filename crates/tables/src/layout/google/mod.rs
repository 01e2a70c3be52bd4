//! Google Workspace's logs and exports, and the words that they share.

pub(super) mod events;
pub(super) mod investigation;
pub(super) mod search;

use mailtrial_model::{Actor, Moment, Observed};

use super::export::*;
use crate::{Delivery, Entry, Event, error::Fault, reader::Output};

const PRODUCT: &str = "google-workspace";

/// By the investigation tool's word, and by the log's code.
const CLASSES: &[(&str, Observed)] = &[
    ("clean", INBOX),
    ("disposition1", INBOX),
    ("spam", JUNK),
    ("disposition2", JUNK),
    ("phishing", JUNK),
    ("disposition3", JUNK),
    ("malware", JUNK),
    ("disposition5", JUNK),
    // It may mean Spam, or only a banner in the inbox.
    ("suspicious", MISSING),
    ("disposition4", MISSING),
];

const NO_VERDICT: Fault = Fault::Skip("an event that is no verdict, such as opening");

/// What a row of Gmail's log events is about.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Delivery,
    /// Gmail's own, after delivery.
    Reclassification,
    UsersMark,
    Release,
    Unknown,
}

/// One row of log events, in any of its forms.
struct Logged<'a> {
    id: &'a [u8],
    time: i64,
    kind: Kind,
    observed: Observed,
    said: &'a [u8],
    sender: &'a [u8],
    subject: &'a [u8],
}

impl Logged<'_> {
    fn emit(&self, product: &str, recipients: &[u8], output: &mut Output) -> Result<(), Fault> {
        let Logged { id, time, kind, observed, said, sender, subject } = *self;
        let (moment, actor) = match kind {
            Kind::Delivery | Kind::Unknown => (Moment::At(time), Actor::Product),
            Kind::Reclassification => (Moment::After(time), Actor::Product),
            Kind::UsersMark => (Moment::After(time), Actor::User),
            Kind::Release => (Moment::After(time), Actor::Admin),
        };
        for recipient in addresses(recipients)? {
            output.emit(&Entry {
                id,
                event: Some(Event {
                    recipient,
                    said,
                    moment,
                    actor,
                    // A later delivery is a release, even where the export lacks that event.
                    last: Some(observed)
                        .filter(|_| kind == Kind::Delivery && observed == ADMIN_QUARANTINE),
                    ..Event::new(product, observed)
                }),
                delivery: (kind == Kind::Delivery).then_some(Delivery {
                    time,
                    campaign: "",
                    sender,
                    subject,
                }),
                ..Entry::default()
            })?;
        }
        Ok(())
    }
}
