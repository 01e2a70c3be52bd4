//! The advanced hunting tables EmailEvents and EmailPostDeliveryEvents, apart or in one file.

use mailtrial_model::{Actor, Cover, Moment, Observed};

use super::{
    Arrival, LOCATIONS, PRODUCT, check_direction, copy, is_flagged, is_partners, who_releases,
};
use crate::{
    Account, Delivery, Entry, Error, Event, Options, Result, Role, Table,
    cell::{is_blank, lower_case},
    error::Fault,
    layout::{Layout, export::*},
    reader::Output,
    row::{Header, Row},
};

const CAPS: &[u64] = &[10_000, 30_000, 100_000];

const ACTORS: &[(&str, Actor)] = &[
    ("phishzap", Actor::Product),
    ("malwarezap", Actor::Product),
    ("spamzap", Actor::Product),
    ("zap", Actor::Product),
    ("manualremediation", Actor::Admin),
    // An investigation proposes it, and an admin approves.
    ("automatedremediation", Actor::Admin),
    ("quarantinerelease", Actor::Admin),
    ("dynamicdelivery", Actor::Unknown),
    ("redelivery", Actor::Unknown),
    ("reprocessed", Actor::Unknown),
];

/// An error is an action that moved nothing.
const ACTIONS: &[(&str, Observed)] = &[
    ("movedtoquarantine", QUARANTINE),
    ("movedtojunkfolder", JUNK),
    ("movedtojunk", JUNK),
    ("softdelete", BLOCKED),
    ("harddelete", BLOCKED),
    ("quarantinerelease", INBOX),
    ("none", ERROR),
    ("addmessageinfoonly", ERROR),
    ("reprocessed", ERROR),
];

/// Of an action that did not succeed.
const RESULTS: &[(&str, Observed)] = &[("error", ERROR), ("failed", ERROR), ("failure", ERROR)];

struct Hunting {
    export: Export,
    has_deliveries: bool,
    time: Time,
    id: Column,
    network: Column,
    recipient: Column,
    direction: Column,
    delivery_action: Column,
    location: Column,
    overrides: [Column; 2],
    sources: [Column; 2],
    /// As they were at delivery, and as they are now.
    threats: [Column; 2],
    confidence: [Column; 2],
    methods: [Column; 2],
    policy: Column,
    cluster: Column,
    sender: Column,
    subject: Column,
    action: Column,
    action_type: Column,
    result: Column,
    locations: Vocabulary<Observed>,
    actors: Vocabulary<Actor>,
    actions: Vocabulary<Observed>,
    results: Vocabulary<Observed>,
}

pub(in crate::layout) fn recognise(
    header: &Header,
    table: &Table,
    options: &Options,
) -> Result<Option<Box<dyn Layout>>> {
    let finder = Finder { header, options, export: "an export from advanced hunting" };
    let has = |name| finder.has(&[name]);
    let has_later = has("ActionType");
    let has_deliveries = has("DeliveryLocation") && (has("DeliveryAction") || !has_later);
    if table.labels_only || !has("RecipientEmailAddress") || !(has_later || has_deliveries) {
        return Ok(None);
    }
    let find = |name| finder.find(&[name]);
    let need = |name| find(name).map(Some).ok_or_else(|| finder.lacks(name));
    Ok(Some(Box::new(Hunting {
        export: Export::new(&finder, table, PRODUCT, CAPS),
        has_deliveries,
        time: finder.time(&["Timestamp", "TimeGenerated"], None)?,
        id: finder.need(Role::Id, &["InternetMessageId"])?,
        network: need("NetworkMessageId")?,
        recipient: find("RecipientEmailAddress"),
        direction: find("EmailDirection"),
        delivery_action: find("DeliveryAction"),
        location: find("DeliveryLocation"),
        overrides: ["OrgLevelAction", "UserLevelAction"].map(find),
        sources: ["OrgLevelPolicy", "UserLevelPolicy"].map(find),
        threats: ["OriginalThreatTypes", "ThreatTypes"].map(find),
        confidence: ["OriginalConfidenceLevel", "ConfidenceLevel"].map(find),
        methods: ["OriginalDetectionMethods", "DetectionMethods"].map(find),
        policy: find("EmailActionPolicy"),
        cluster: find("EmailClusterId"),
        sender: find("SenderFromAddress"),
        subject: find("Subject"),
        action: find("Action"),
        action_type: find("ActionType"),
        result: if has_later { need("ActionResult")? } else { None },
        locations: Vocabulary::new(options, LOCATIONS),
        actors: Vocabulary::new(options, ACTORS),
        actions: Vocabulary::new(options, ACTIONS),
        results: Vocabulary::new(options, RESULTS),
    })))
}

impl Layout for Hunting {
    fn read(&mut self, row: Row, output: &mut Output) -> Result<(), Fault> {
        self.export.check_slice(row, output)?;
        let time = self.time.read(row, output)?;
        let is_later =
            [self.action_type, self.result].iter().any(|column| !is_blank(row.get(*column)));
        let (moment, actor, (observed, said)) = match is_later || !self.has_deliveries {
            true => {
                let (actor, verdict) = self.later(row, output)?;
                (Moment::After(time), actor, verdict)
            }
            false => (
                Moment::At(time),
                Actor::Product,
                self.arrival(row).judge(&self.locations, output)?,
            ),
        };
        let network = row.get(self.network);
        let recipient = copy(lower_case(text(row.get(self.recipient))?), network);
        let cluster = text(row.get(self.cluster))?;
        output.emit(&Entry {
            id: first_of([row.get(self.id), network]),
            event: Some(Event {
                recipient,
                said,
                moment,
                actor,
                ..Event::new(&self.export.product, observed)
            }),
            delivery: matches!(moment, Moment::At(_)).then(|| Delivery {
                time,
                // A spreadsheet rounds a long number, which would join unrelated mail.
                campaign: if cluster == "0" || cluster.contains(['E', 'e']) { "" } else { cluster },
                sender: row.get(self.sender),
                subject: row.get(self.subject),
            }),
            ..Entry::default()
        })
    }

    fn finish(&self, account: &mut Account) -> Result<()> {
        let has_later = self.action_type.is_some();
        let logs = [(self.has_deliveries, Cover::DELIVERIES), (has_later, Cover::LATER)];
        let mut logs: Vec<_> =
            logs.into_iter().filter_map(|(has, log)| has.then_some(log)).collect();
        logs.extend((!has_later).then_some(Cover::LATER_DUE));
        self.export.finish(account, &logs, account.rows)?;
        match has_later && !account.cut_short.is_empty() {
            true => Err(Error::new(
                "it stops exactly at the portal's limit on rows, so it is cut short, and late catches \
                 would pass for misses. Export it in slices, as `mailtrial queries` writes them",
            )),
            false => Ok(()),
        }
    }
}

impl Hunting {
    fn arrival<'a>(&self, row: Row<'a>) -> Arrival<'a> {
        let cells = |columns: [Column; 2]| columns.map(|column| row.get(column));
        let original = |columns| first_of(cells(columns));
        Arrival {
            direction: self.direction.map(|column| row.get(column)),
            action: row.get(self.delivery_action),
            location: row.get(self.location),
            overrides: self.overrides.iter().any(Option::is_some).then(|| cells(self.overrides)),
            sources: cells(self.sources),
            reasons: [original(self.threats), original(self.confidence), row.get(self.policy)],
            methods: original(self.methods),
        }
    }

    /// Who acted, to what effect, and the word that decided it. What is not understood is `missing`
    /// and the product's, which leaves the final verdict open.
    fn later<'a>(
        &self,
        row: Row<'a>,
        output: &mut Output,
    ) -> Result<(Actor, (Observed, &'a [u8])), Fault> {
        check_direction(row.get(self.direction))?;
        let [action, result, location] =
            [self.action, self.result, self.location].map(|column| row.get(column));
        let kind = first_of([row.get(self.action_type), action]);
        let actor = match is_partners(row.get(self.methods[1])) {
            true => Some(Actor::Unknown),
            false => self.actors.read(kind, output),
        };
        if !is(result, "success") {
            let failure = self.results.read(result, output).unwrap_or(MISSING);
            return Ok((actor.unwrap_or(Actor::Product), (failure, result)));
        }
        let Some(actor) = actor else { return Ok((Actor::Product, (MISSING, kind))) };
        let (observed, said) = match self.actions.get(action) {
            Some(observed) => (observed, action),
            None => (self.locations.read(location, output).unwrap_or(MISSING), location),
        };
        // A purge never brings mail back.
        let observed = match actor == Actor::Product && observed != MISSING && !is_flagged(observed)
        {
            true => ERROR,
            false => who_releases(observed, [kind, row.get(self.threats[1]), b""]),
        };
        Ok((actor, (observed, said)))
    }
}
