//! Message trace, from Graph, PowerShell or the admin centre. It shows delivery alone.

use jiff::tz::TimeZone;
use mailtrial_model::{Cover, Observed};

use super::{PRODUCT, copy};
use crate::{
    Account, Delivery, Entry, Event, Options, Result, Role, Table,
    cell::lower_case,
    error::Fault,
    layout::{Layout, export::*},
    reader::Output,
    row::{Header, Row},
};

const STATUSES: &[(&str, Observed)] = &[
    ("delivered", INBOX),
    ("filteredasspam", JUNK),
    ("quarantined", QUARANTINE),
    // The trace does not say whether the filter refused it, or the address was wrong.
    ("failed", ERROR),
    ("pending", ERROR),
    ("gettingstatus", ERROR),
    ("recalled", MISSING),
];

struct Trace {
    export: Export,
    time: Time,
    id: Column,
    network: Column,
    sender: Column,
    recipient: Column,
    subject: Column,
    status: Column,
    next_hop: Column,
    statuses: Vocabulary<Observed>,
    domains: Vec<String>,
}

pub(in crate::layout) fn recognise(
    header: &Header,
    table: &Table,
    options: &Options,
) -> Result<Option<Box<dyn Layout>>> {
    let finder = Finder { header, options, export: "a message trace" };
    let times = ["Received", "receivedDateTime"];
    let is_trace =
        ["SenderAddress", "RecipientAddress", "Status"].iter().all(|name| finder.has(&[name]));
    if table.labels_only || !is_trace || !finder.has(&times) {
        return Ok(None);
    }
    Ok(Some(Box::new(Trace {
        export: Export::new(&finder, table, PRODUCT, &[1_000, 5_000, 10_000]),
        time: finder.time(&times, Some(TimeZone::UTC))?,
        id: finder.need(Role::Id, &["MessageId"])?,
        network: finder.find(&["MessageTraceId", "id"]),
        sender: finder.find(&["SenderAddress"]),
        recipient: finder.find(&["RecipientAddress"]),
        subject: finder.find(&["Subject"]),
        status: finder.role(Role::Outcome, &["Status"]),
        next_hop: finder.find(&["ToIP"]),
        statuses: Vocabulary::new(options, STATUSES),
        domains: options.domains.clone(),
    })))
}

impl Layout for Trace {
    fn read(&mut self, row: Row, output: &mut Output) -> Result<(), Fault> {
        let time = self.time.read(row, output)?;
        let (said, network) = (row.get(self.status), row.get(self.network));
        if is(said, "expanded") || is(said, "resolved") {
            return Err(Fault::Skip("a group or alias, whose members have their own rows"));
        }
        let address = lower_case(text(row.get(self.recipient))?);
        let sender = String::from_utf8_lossy(row.get(self.sender));
        self.check_direction(&sender, &address, text(row.get(self.next_hop))?)?;
        output.remark(NO_BYPASS);
        let observed = self.statuses.read(said, output).unwrap_or(ERROR);
        let event = Event::new(&self.export.product, observed);
        let (sender, subject) = (row.get(self.sender), row.get(self.subject));
        output.emit(&Entry {
            id: first_of([row.get(self.id), network]),
            event: Some(Event { recipient: copy(address, network), said, ..event }),
            delivery: Some(Delivery { time, campaign: "", sender, subject }),
            ..Entry::default()
        })
    }

    fn finish(&self, account: &mut Account) -> Result<()> {
        self.export.finish(account, &[Cover::DELIVERIES], account.rows)
    }
}

impl Trace {
    /// A trace has no direction, so the addresses must tell. The status plays no part: that would
    /// keep the forgeries that were caught, and drop those that were missed.
    fn check_direction(&self, sender: &str, recipient: &str, next_hop: &str) -> Result<(), Fault> {
        let [from, to] =
            [sender, recipient].map(|address| address.rsplit('@').next().unwrap_or_default());
        let is_own = |domain: &str| self.domains.iter().any(|own| own.eq_ignore_ascii_case(domain));
        if from.eq_ignore_ascii_case(to) || is_own(from) && is_own(to) {
            Err(Fault::Skip("from your own domain: internal mail, or a forgery of it"))
        } else if is_own(from) || !next_hop.is_empty() && !is_own(to) {
            Err(OUTBOUND)
        } else {
            Ok(())
        }
    }
}
