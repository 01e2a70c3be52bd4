//! Gmail's log events with their numeric codes, as BigQuery and the Reports API hold them.

use mailtrial_model::{Cover, Observed};
use serde_json::Value;

use super::{CLASSES, Kind, Logged, NO_VERDICT, PRODUCT};
use crate::{
    Account, Options, Result, Role, Table,
    cell::is_blank,
    error::Fault,
    layout::{Layout, export::*},
    reader::Output,
    row::{Header, Row},
};

// The values of `message_set.type`.
const IS_INBOUND: i64 = 1;
const IS_OUTBOUND: i64 = 2;
const IS_SPAM: i64 = 7;
const IS_INTERNAL: i64 = 10;
const FILTER_BYPASSED: i64 = 46;

struct Events {
    export: Export,
    time: Time,
    id: Column,
    event: Column,
    action: Column,
    success: Column,
    is_spam: Column,
    is_for_sender: Column,
    is_internal: Column,
    sets: Column,
    destinations: Column,
    flattened: Column,
    disposition: Column,
    reason: Column,
    allowed_address: Column,
    rules: Column,
    reply: Column,
    sender: Column,
    subject: Column,
    classes: Vocabulary<Observed>,
}

pub(in crate::layout) fn recognise(
    header: &Header,
    table: &Table,
    options: &Options,
) -> Result<Option<Box<dyn Layout>>> {
    let finder = Finder { header, options, export: "Gmail's log events" };
    let has = |name| finder.has(&[name]);
    if table.labels_only
        || !(has("mail_event_type") || has("action_type") && has("rfc2822_message_id"))
    {
        return Ok(None);
    }
    // BigQuery's table has the records of other apps too.
    let find =
        |name| finder.find(&[&format!("message_info.{name}"), &format!("event_info.{name}"), name]);
    Ok(Some(Box::new(Events {
        export: Export::new(&finder, table, PRODUCT, &[]),
        time: finder
            .time(&["event_info.timestamp_usec", "timestamp_usec", "time_usec", "time"], None)?,
        // JSON leaves out what is null, so any of these may first appear far down.
        id: finder.role(Role::Id, &["rfc2822_message_id"]),
        event: find("mail_event_type"),
        action: find("action_type"),
        success: find("success"),
        is_spam: find("is_spam"),
        is_for_sender: find("is_policy_check_for_sender"),
        is_internal: find("is_internal"),
        sets: find("message_set"),
        destinations: find("destination"),
        flattened: find("flattened_destinations"),
        disposition: find("disposition"),
        reason: find("classification_reason"),
        allowed_address: find("ip_whitelist_entry"),
        rules: find("triggered_rule_info"),
        reply: find("smtp_reply_code"),
        sender: find("from_header_address"),
        subject: find("subject"),
        classes: Vocabulary::new(options, CLASSES),
    })))
}

impl Layout for Events {
    fn read(&mut self, row: Row, output: &mut Output) -> Result<(), Fault> {
        self.export.check_slice(row, output)?;
        let number = |column: Column| text(row.get(column)).ok()?.parse::<i64>().ok();
        let flag = |column: Column| is(row.get(column), "true");
        let (event, action) = (number(self.event).unwrap_or(0), number(self.action).unwrap_or(0));
        let sets = codes(row.get(self.sets), "type");
        if event == 1
            || flag(self.is_for_sender)
            || sets.contains(&IS_OUTBOUND) && !sets.contains(&IS_INBOUND)
        {
            return Err(OUTBOUND);
        }
        if flag(self.is_internal) || sets.contains(&IS_INTERNAL) {
            return Err(INTERNAL);
        }
        let is_refused = is(row.get(self.success), "false");
        let named = |observed, word: &str| (observed, word.to_owned());
        let (kind, (usual, said)) = match (event, action) {
            (5, _) => (Kind::Delivery, named(ADMIN_QUARANTINE, "quarantined")),
            (6, _) => (Kind::Release, named(INBOX, "released")),
            (3..=4, _) | (0, 69..=70) if is_refused => return Err(NO_VERDICT),
            (3, _) | (0, 69) => {
                let is_cleared = number(self.disposition) == Some(1) && !flag(self.is_spam);
                (
                    Kind::UsersMark,
                    if is_cleared {
                        named(INBOX, "marked not spam")
                    } else {
                        named(JUNK, "marked spam")
                    },
                )
            }
            (4, _) | (0, 70) => (Kind::Reclassification, named(JUNK, "late spam classification")),
            (0 | 2, 19) => (Kind::Delivery, named(BLOCKED, "dropped")),
            (0 | 2, 14) => (Kind::Delivery, named(ERROR, "deferred")),
            (0 | 2, 18) => (Kind::Delivery, named(ERROR, "bounced")),
            (0 | 2, _) if is_refused => match number(self.reply) {
                Some(400..500) => (Kind::Delivery, named(ERROR, "deferred")),
                _ => (Kind::Delivery, named(BLOCKED, "rejected")),
            },
            (2, _) => (Kind::Delivery, self.verdict(row, &sets, output)),
            // An early stage has no verdict yet, which is not the same as clean.
            (0, 3) if number(self.disposition).is_some() || flag(self.is_spam) => {
                (Kind::Delivery, self.verdict(row, &sets, output))
            }
            (0, _) => return Err(STAGE),
            (7..=34, _) => return Err(NO_VERDICT),
            _ => {
                let said = format!("event {event}");
                self.classes.read(said.as_bytes(), output);
                (Kind::Unknown, (ERROR, said))
            }
        };
        let logged = Logged {
            id: row.get(self.id),
            time: self.time.read(row, output)?,
            kind,
            observed: self.classes.stated(said.as_bytes()).unwrap_or(usual),
            said: said.as_bytes(),
            sender: row.get(self.sender),
            subject: row.get(self.subject),
        };
        logged.emit(&self.export.product, self.recipients(row).as_bytes(), output)
    }

    fn finish(&self, account: &mut Account) -> Result<()> {
        self.export.finish(account, &[Cover::DELIVERIES, Cover::LATER], account.rows)
    }
}

impl Events {
    fn verdict(&self, row: Row, sets: &[i64], output: &mut Output) -> (Observed, String) {
        let [is_spam, disposition, reason] =
            [self.is_spam, self.disposition, self.reason].map(|column| row.get(column));
        let by_rule = codes(row.get(self.rules), "spam_label_modifier")
            .iter()
            .any(|code| [1, 2].contains(code));
        if self.sets.or(self.allowed_address).is_none() {
            output.remark(NO_BYPASS);
        }
        let (observed, said) = if !is_blank(row.get(self.allowed_address)) {
            (BYPASSED, "ip_whitelist_entry")
        } else if sets.contains(&FILTER_BYPASSED) {
            (BYPASSED, "spam filter bypassed")
        } else if by_rule || reason == b"6" && disposition == b"1" {
            (BYPASSED, "custom policy")
        } else if is(is_spam, "true") || sets.contains(&IS_SPAM) {
            (JUNK, "is_spam")
        } else if !is_blank(disposition) {
            let said = format!("disposition {}", String::from_utf8_lossy(disposition));
            return (self.classes.read(said.as_bytes(), output).unwrap_or(ERROR), said);
        } else if is(is_spam, "false") {
            (INBOX, "not is_spam")
        } else {
            output.remark("the log gives no classification, so they have no verdict");
            (MISSING, "unclassified")
        };
        (observed, said.into())
    }

    /// With commas between.
    fn recipients(&self, row: Row) -> String {
        let listed = records(row.get(self.destinations));
        let flattened = String::from_utf8_lossy(row.get(self.flattened));
        let all: Vec<_> = match listed.is_empty() {
            true => flattened.split(',').filter_map(|one| one.rsplit(':').next()).collect(),
            false => listed.iter().filter_map(|one| one["address"].as_str()).collect(),
        };
        all.join(",")
    }
}

/// A repeated field, whose cell holds its JSON.
fn records(cell: &[u8]) -> Vec<Value> {
    if cell.len() <= 2 { Vec::new() } else { serde_json::from_slice(cell).unwrap_or_default() }
}

/// BigQuery writes a number as text.
fn codes(cell: &[u8], key: &str) -> Vec<i64> {
    let code = |record: &Value| record[key].as_i64().or_else(|| record[key].as_str()?.parse().ok());
    records(cell).iter().filter_map(code).collect()
}
