//! Threat Explorer's export: a row has the original and the latest place, but no time for the move.

use mailtrial_model::{Cover, Moment, Observed};

use super::{Arrival, LOCATIONS, PRODUCT, copy, is_flagged, is_partners, who_releases};
use crate::{
    Account, Delivery, Entry, Event, Options, Result, Role, Table,
    error::Fault,
    layout::{Layout, export::*},
    reader::Output,
    row::{Header, Row},
};

struct Explorer {
    export: Export,
    time: Time,
    id: Column,
    network: Column,
    recipients: Column,
    direction: Column,
    action: Column,
    original: Column,
    latest: Column,
    later_actions: Column,
    overrides: [Column; 2],
    sources: [Column; 2],
    threats: Column,
    methods: Column,
    sender: Column,
    subject: Column,
    locations: Vocabulary<Observed>,
}

pub(in crate::layout) fn recognise(
    header: &Header,
    table: &Table,
    options: &Options,
) -> Result<Option<Box<dyn Layout>>> {
    let finder = Finder { header, options, export: "an export from Threat Explorer" };
    let places = ["Original delivery location", "Latest delivery location"];
    if table.labels_only
        || !finder.has(&places)
        || !finder.has(&["Email date", "Date", "Recipients"])
    {
        return Ok(None);
    }
    let find = |name| finder.find(&[name]);
    Ok(Some(Box::new(Explorer {
        export: Export::new(&finder, table, PRODUCT, &[200_000]),
        time: finder.time(&["Email date", "Date"], None)?,
        id: finder.need(Role::Id, &["Internet message ID"])?,
        network: find("Network message ID"),
        recipients: finder.role(Role::Recipient, &["Recipients", "Recipient"]),
        direction: find("Directionality"),
        action: find("Delivery action"),
        original: finder.need(Role::Outcome, &places[..1])?,
        latest: finder.need(Role::Final, &places[1..])?,
        later_actions: finder.find(&["Additional actions", "Additional action"]),
        overrides: [
            finder.find(&["System overrides", "System override"]),
            find("Primary override"),
        ],
        sources: [
            finder.find(&["System overrides source", "Override source"]),
            find("Primary override source"),
        ],
        threats: finder.find(&["Threats", "Threat"]),
        methods: find("Detection technologies"),
        sender: find("Sender address"),
        subject: find("Subject"),
        locations: Vocabulary::new(options, LOCATIONS),
    })))
}

impl Layout for Explorer {
    fn read(&mut self, row: Row, output: &mut Output) -> Result<(), Fault> {
        let time = self.time.read(row, output)?;
        let cells = |columns: [Column; 2]| columns.map(|column| row.get(column));
        let arrival = Arrival {
            direction: self.direction.map(|column| row.get(column)),
            action: row.get(self.action),
            location: row.get(self.original),
            overrides: self.overrides.iter().any(Option::is_some).then(|| cells(self.overrides)),
            sources: cells(self.sources),
            reasons: [row.get(self.threats), b"", b""],
            methods: row.get(self.methods),
        };
        let (observed, said) = arrival.judge(&self.locations, output)?;
        let last = self.purged(row, observed, output);
        let network = row.get(self.network);
        // Without a network id, only its time tells a message that was sent again from a move.
        let moment = time.to_string();
        for address in addresses(row.get(self.recipients))? {
            let recipient = copy(address, first_of([network, moment.as_bytes()]));
            let event = Event::new(&self.export.product, observed);
            let (sender, subject) = (row.get(self.sender), row.get(self.subject));
            output.emit(&Entry {
                id: first_of([row.get(self.id), network]),
                event: Some(Event { recipient, said, moment: Moment::At(time), last, ..event }),
                delivery: Some(Delivery { time, campaign: "", sender, subject }),
                ..Entry::default()
            })?;
        }
        Ok(())
    }

    fn finish(&self, account: &mut Account) -> Result<()> {
        self.export.finish(account, &[Cover::DELIVERIES], account.rows)
    }
}

impl Explorer {
    /// Where auto purge put the message, if it moved it.
    fn purged(&self, row: Row, delivery: Observed, output: &mut Output) -> Option<Observed> {
        let (latest, actions) = (row.get(self.latest), row.get(self.later_actions));
        let is_open = [INBOX, JUNK].contains(&delivery) && !is_partners(row.get(self.methods));
        if !is_open {
            return None;
        }
        let quarantine = who_releases(QUARANTINE, [row.get(self.threats), b"", b""]);
        if has(actions, "zap") && has(actions, "release") {
            return Some(quarantine);
        }
        if self.locations.get(latest) == self.locations.get(row.get(self.original)) {
            return None;
        }
        if self.later_actions.is_some() && !has(actions, "zap") {
            return None;
        }
        match self.locations.read(latest, output) {
            None => Some(MISSING),
            Some(QUARANTINE) => Some(quarantine),
            // An admin has moved it on, from wherever auto purge did or did not put it.
            Some(_) if has(actions, "zap") && has(actions, "remediation") => Some(MISSING),
            // Auto purge does not delete.
            Some(place) if !is_flagged(place) || !has(latest, "junk") => None,
            Some(place) if has(actions, "zap") => Some(place),
            Some(_) => {
                output.remark(
                    "mail was moved to Junk, and the export does not say whether by auto purge or by \
                     an admin, so it has no final verdict. Export Additional actions too, or use \
                     advanced hunting");
                Some(MISSING)
            }
        }
    }
}
