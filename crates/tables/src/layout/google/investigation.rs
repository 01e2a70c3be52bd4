//! Gmail's log events in words, as the admin console's investigation tool exports them.

use mailtrial_model::{Cover, Observed};

use super::{CLASSES, Kind, Logged, NO_VERDICT, PRODUCT};
use crate::{
    Account, Options, Result, Role, Table,
    cell::is_blank,
    error::Fault,
    layout::{Layout, export::*},
    reader::Output,
    row::{Header, Row},
};

/// Each with its outcome, where the row's classification does not give that.
const EVENTS: &[(&str, Kind, Option<Observed>)] = &[
    ("receive", Kind::Delivery, None),
    ("received", Kind::Delivery, None),
    ("quarantine", Kind::Delivery, Some(ADMIN_QUARANTINE)),
    ("quarantined", Kind::Delivery, Some(ADMIN_QUARANTINE)),
    ("bounce", Kind::Delivery, Some(ERROR)),
    ("latespamclassification", Kind::Reclassification, Some(JUNK)),
    ("userspamclassification", Kind::UsersMark, None),
    ("releasefromquarantine", Kind::Release, Some(INBOX)),
    ("release", Kind::Release, Some(INBOX)),
];

/// Parts of the names of what users do with mail.
const USES: [&str; 12] = [
    "open",
    "read",
    "reply",
    "forward",
    "move",
    "click",
    "attachment",
    "archive",
    "delete",
    "view",
    "draft",
    "drive",
];

struct Investigation {
    export: Export,
    time: Time,
    id: Column,
    event: Column,
    recipients: [Column; 2],
    source: Column,
    class: Column,
    reason: Column,
    sender: Column,
    subject: Column,
    classes: Vocabulary<Observed>,
}

pub(in crate::layout) fn recognise(
    header: &Header,
    table: &Table,
    options: &Options,
) -> Result<Option<Box<dyn Layout>>> {
    let finder = Finder { header, options, export: "an export of Gmail log events" };
    let own = ["Spam classification", "To (Envelope)", "From (Header address)"];
    if table.labels_only || !finder.has(&["Event"]) || !finder.has(&own) {
        return Ok(None);
    }
    Ok(Some(Box::new(Investigation {
        export: Export::new(&finder, table, PRODUCT, &[100_000]),
        time: finder.time(&["Date"], None)?,
        id: finder.need(Role::Id, &["Message ID"])?,
        event: finder.find(&["Event"]),
        recipients: [finder.role(Role::Recipient, &["Owner"]), finder.find(&["To (Envelope)"])],
        source: finder.find(&["Traffic source"]),
        class: finder.need(Role::Outcome, &["Spam classification"])?,
        reason: finder.find(&["Spam classification reason"]),
        sender: finder.find(&["From (Header address)", "From (Envelope)"]),
        subject: finder.find(&["Subject"]),
        classes: Vocabulary::new(options, CLASSES),
    })))
}

impl Layout for Investigation {
    fn read(&mut self, row: Row, output: &mut Output) -> Result<(), Fault> {
        let time = self.time.read(row, output)?;
        let (event, class) = (row.get(self.event), row.get(self.class));
        if is(event, "send") || is(event, "sent") {
            return Err(OUTBOUND);
        }
        if is(row.get(self.source), "internal") {
            return Err(INTERNAL);
        }
        let (kind, usual, said) = match EVENTS.iter().find(|(word, ..)| is(event, word)) {
            Some(&(_, kind, Some(observed))) => (kind, observed, event),
            Some(&(_, Kind::UsersMark, _)) => {
                (Kind::UsersMark, self.classes.get(class).unwrap_or(JUNK), event)
            }
            Some(_) if is(class, "clean") && has(row.get(self.reason), "custom") => {
                (Kind::Delivery, BYPASSED, row.get(self.reason))
            }
            Some(_) if is_blank(class) => (Kind::Delivery, MISSING, &b"unclassified"[..]),
            Some(_) => (Kind::Delivery, self.classes.read(class, output).unwrap_or(ERROR), class),
            None if USES.iter().any(|word| has(event, word)) => return Err(NO_VERDICT),
            None => (Kind::Unknown, self.classes.read(event, output).unwrap_or(ERROR), event),
        };
        if kind == Kind::Delivery {
            output.remark(NO_BYPASS);
            if self.source.is_none() {
                output.remark(NO_DIRECTION);
            }
        }
        let observed = self.classes.stated(said).unwrap_or(usual);
        let (id, sender, subject) = (row.get(self.id), row.get(self.sender), row.get(self.subject));
        let recipients = first_of(self.recipients.map(|column| row.get(column)));
        Logged { id, time, kind, observed, said, sender, subject }.emit(
            &self.export.product,
            recipients,
            output,
        )
    }

    fn finish(&self, account: &mut Account) -> Result<()> {
        self.export.finish(account, &[Cover::DELIVERIES, Cover::LATER], account.rows)
    }
}
