//! Email Log Search's export: several rows for each recipient, of which one is the delivery.

use foldhash::HashSet;
use mailtrial_model::{Cover, Observed};

use super::PRODUCT;
use crate::{
    Account, Delivery, Entry, Event, Options, Result, Role, Table,
    cell::lower_case,
    error::Fault,
    layout::{Layout, export::*},
    reader::Output,
    row::{Header, Row},
};

/// In messages, not rows.
const CAP: u64 = 1000;

/// Both statuses and, for mail that was delivered, targets.
const WORDS: &[(&str, Observed)] = &[
    ("gmailinbox", INBOX),
    ("gmailspam", JUNK),
    ("markedspam", JUNK),
    ("quarantined", ADMIN_QUARANTINE),
    ("dropped", BLOCKED),
    ("rejected", BLOCKED),
    ("bounced", ERROR),
    ("deferred", ERROR),
];
const RELAYS: [&str; 5] =
    ["smtpin", "smtpout", "listserver", "internalserver", "archivelistserver"];

struct Search {
    export: Export,
    time: Time,
    id: Column,
    direction: Column,
    recipient: Column,
    target: Column,
    status: Column,
    reply: [Column; 2],
    sender: Column,
    subject: Column,
    words: Vocabulary<Observed>,
    messages: HashSet<Vec<u8>>,
    quarantined: HashSet<Vec<u8>>,
}

pub(in crate::layout) fn recognise(
    header: &Header,
    table: &Table,
    options: &Options,
) -> Result<Option<Box<dyn Layout>>> {
    let finder = Finder { header, options, export: "an export from Email Log Search" };
    if table.labels_only || !finder.has(&["Event target"]) || !finder.has(&["Event status"]) {
        return Ok(None);
    }
    let find = |name| finder.find(&[name]);
    Ok(Some(Box::new(Search {
        export: Export::new(&finder, table, PRODUCT, &[CAP]),
        time: finder.time(&["Event date", "Start date"], None)?,
        id: finder.need(Role::Id, &["Message ID"])?,
        direction: find("Direction"),
        recipient: finder.need(Role::Recipient, &["Recipient address"])?,
        target: find("Event target"),
        status: find("Event status"),
        reply: [find("Event SMTP reply code"), find("Event description")],
        sender: find("Sender"),
        subject: find("Subject"),
        words: Vocabulary::new(options, WORDS),
        messages: HashSet::default(),
        quarantined: HashSet::default(),
    })))
}

impl Layout for Search {
    fn read(&mut self, row: Row, output: &mut Output) -> Result<(), Fault> {
        let [id, target, status] =
            [self.id, self.target, self.status].map(|column| row.get(column));
        if self.messages.len() as u64 <= CAP {
            self.messages.insert(id.into());
        }
        match row.get(self.direction) {
            direction if is(direction, "sent") => return Err(OUTBOUND),
            direction if is(direction, "mixed") => return Err(INTERNAL),
            _ if has(id, "smtpinaddedrejectsession") => {
                return Err(Fault::Skip("a refused session, whose message is unknown"));
            }
            _ => {}
        }
        let time = self.time.read(row, output)?;
        // Only a refusal on policy judges the message. Others are about the address.
        let replies = self.reply.map(|column| row.get(column));
        let mut codes = replies.iter().flat_map(|reply| reply.split(|byte| b" -(:".contains(byte)));
        let is_policy = !is(status, "deferred") && codes.any(|code| code.starts_with(b"5.7."));
        let (observed, said) = match self.words.get(status) {
            Some(ERROR) if is_policy => (BLOCKED, &b"refused on policy"[..]),
            Some(observed) => (observed, status),
            None if RELAYS.iter().any(|relay| is(target, relay))
                && self.words.get(target).is_none() =>
            {
                return Err(STAGE);
            }
            None => {
                let word = if is(status, "delivered") || is(status, "") { target } else { status };
                (self.words.read(word, output).unwrap_or(ERROR), word)
            }
        };
        output.remark(NO_BYPASS);
        let recipient = lower_case(text(row.get(self.recipient))?);
        let (sender, subject) = (row.get(self.sender), row.get(self.subject));
        // A delivery of quarantined mail is an admin's release. It may be listed first, too.
        let copy = [id, b" ", recipient.as_bytes()].concat();
        let last = (observed == ADMIN_QUARANTINE).then_some(observed);
        if last.is_some() {
            self.quarantined.insert(copy);
        } else if self.quarantined.contains(&copy) {
            return Err(Fault::Skip("a release from quarantine"));
        }
        let event = Event::new(&self.export.product, observed);
        output.emit(&Entry {
            id,
            event: Some(Event { recipient, said, last, ..event }),
            delivery: Some(Delivery { time, campaign: "", sender, subject }),
            ..Entry::default()
        })
    }

    fn finish(&self, account: &mut Account) -> Result<()> {
        self.export.finish(account, &[Cover::DELIVERIES], self.messages.len() as u64)
    }
}
