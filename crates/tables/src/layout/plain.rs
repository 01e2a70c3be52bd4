//! Our own layout: `id` with `label`, with `outcome`, or with both.

use jiff::tz::TimeZone;
use mailtrial_model::{Actor, Label, Moment, Observed, Outcome, Unresolved};

use super::{Layout, coverage::Coverage, export::addresses};
use crate::{
    Account, Entry, Error, Event, Example, Found, Labelled, Options, Result, Role, Table,
    cell::{Clock, Words, is_blank, lower_case, text},
    error::Fault,
    reader::Output,
    row::{Header, Row, fold},
};

struct Plain {
    /// By [`Role`].
    columns: [Option<usize>; Role::ALL.len()],
    other_id: Option<usize>,
    /// Of a table without a product column.
    product: String,
    /// Whether the user named the product, so that a product column must agree.
    is_named: bool,
    /// The outcome of a table without an outcome column.
    listed: Option<Outcome>,
    zone: Option<TimeZone>,
    labels: Words<Label>,
    outcomes: Words<Observed>,
    actors: Words<Actor>,
    coverage: Coverage,
    /// About columns that are not read, and look as if they should be.
    remarks: Vec<String>,
}

const NO_TIME: &str =
    "the time is blank. Where the copy has timed rows too, the worse reading counts";
const NO_RECIPIENT: &str = "the recipient is blank, so the row is about a copy of its own";

const LABEL_ROLES: [Role; 4] = [Role::Label, Role::Category, Role::Technique, Role::Campaign];
/// `Time` comes after `Final`, which rules out its synonyms.
const VERDICT_ROLES: [Role; 7] = [
    Role::Outcome,
    Role::Product,
    Role::Recipient,
    Role::Score,
    Role::Final,
    Role::Time,
    Role::Actor,
];

/// Folded. A name that could as well mean something else, such as `date` or `class`, is left out.
fn synonyms(role: Role) -> &'static [&'static str] {
    match role {
        Role::Id => &["messageid", "internetmessageid", "msgid", "mid", "key"],
        Role::Label => &["truth", "groundtruth", "truelabel", "actual"],
        Role::Technique => &["techniqueid"],
        Role::Campaign => &["campaignid"],
        Role::Outcome => {
            &["verdict", "action", "disposition", "result", "prediction", "predicted", "flagged"]
        }
        Role::Product => &["vendor"],
        Role::Recipient => &[
            "recipients",
            "recipientaddress",
            "recipientemailaddress",
            "recipientemail",
            "toaddress",
            "envelopeto",
            "rcpt",
            "to",
        ],
        Role::Score => &["spamscore"],
        Role::Final => &["finaloutcome", "finalverdict"],
        Role::Time => &["timestamp", "eventtime", "datetime"],
        Role::Category | Role::Actor => &[],
    }
}

pub(super) fn recognise(
    header: &Header,
    table: &Table,
    options: &Options,
) -> Result<Option<Box<dyn Layout>>> {
    let finder = Finder { header, options, labels_only: table.labels_only };
    let has = |role| !finder.candidates(role, true).is_empty();
    let only_ids = header.names.len() == 1 && !options.absent.is_empty();
    let listed = options.listed.or(only_ids.then_some(Outcome::Junk));
    let listed = listed.filter(|_| !has(Role::Outcome) && !has(Role::Label) && !table.labels_only);
    let has_verdicts = listed.is_some() || has(Role::Outcome) && !table.labels_only;
    if !has(Role::Id) || !has(Role::Label) && !has_verdicts {
        return Ok(None);
    }

    let label_roles = LABEL_ROLES.into_iter().filter(|_| has(Role::Label));
    let verdict_roles = VERDICT_ROLES.into_iter().filter(|_| has_verdicts);
    let mut columns = [None; Role::ALL.len()];
    for role in [Role::Id].into_iter().chain(label_roles).chain(verdict_roles) {
        let by_synonym = role != Role::Time || columns[Role::Final as usize].is_none();
        columns[role as usize] = finder.column(role, by_synonym)?;
    }
    let time = columns[Role::Time as usize];
    if time.is_some() && columns[Role::Final as usize].is_some() {
        return Err(Error::new(
            "it has both final and time, which are two ways to say what happened later. Leave one \
             out with --column time= or --column final=",
        ));
    }
    let implied = || header.product.map_or_else(|| table.implied_product(), String::from);
    let is_open = |role: Role| {
        has_verdicts
            && columns[role as usize].is_none()
            && options.columns.iter().all(|(stated, _)| *stated != role)
    };
    Ok(Some(Box::new(Plain {
        remarks: unread_columns(header, is_open, listed.is_some()),
        coverage: Coverage::new(options),
        columns,
        other_id: header.find("mid"),
        product: table.product.clone().unwrap_or_else(implied),
        is_named: table.product.is_some(),
        listed,
        zone: time.and_then(|column| Clock::zone_in(&header.names[column])),
        labels: Words::new(header, options),
        outcomes: Words::new(header, options),
        actors: Words::new(header, options),
    })))
}

/// Names each column that is not read, and looks like a role that `is_open`.
fn unread_columns(header: &Header, is_open: impl Fn(Role) -> bool, is_list: bool) -> Vec<String> {
    let suspects: [(_, &[&str], _, _); 4] = [
        (Role::Recipient, &["recipient", "rcpt"], true, "copies are not told apart"),
        (Role::Campaign, &["campaign"], true, "copies count apart. It is read only beside a label"),
        (Role::Time, &["time", "date"], is_list, "every row counts as prompt"),
        (Role::Outcome, &["status", "state"], is_list, "every row counts as flagged"),
    ];
    let remark = |(role, marks, applies, effect): (Role, &[&str], bool, &str)| {
        let alike = header.matching(|name| marks.iter().any(|mark| name.contains(mark)));
        let name = &header.names[alike.into_iter().find(|column| !header.is_used(*column))?];
        (applies && is_open(role)).then(|| {
            format!(
                "the column {name:?} is not read, so {effect}. Name it with --column {0}=NAME, or \
                 confirm with --column {0}=",
                role.name()
            )
        })
    };
    suspects.into_iter().filter_map(remark).collect()
}

struct Finder<'a> {
    header: &'a Header,
    options: &'a Options,
    labels_only: bool,
}

impl Finder<'_> {
    fn column(&self, role: Role, by_synonym: bool) -> Result<Option<usize>> {
        match self.candidates(role, by_synonym)[..] {
            [] => Ok(None),
            [column] => Ok(Some(self.header.take(column))),
            [first, second, ..] => Err(Error::new(format!(
                "the columns {:?} and {:?} could each be the {2}. Choose with --column {2}=NAME, \
                 or rename one",
                self.header.names[first],
                self.header.names[second],
                role.name()
            ))),
        }
    }

    /// The columns that the user named for the role, or else those of its own name, or else those
    /// of a synonym.
    fn candidates(&self, role: Role, by_synonym: bool) -> Vec<usize> {
        let stated = || self.options.columns.iter().map(|(role, name)| (*role, fold(name)));
        let is_stated = |name: &str| stated().any(|(own, stated)| own == role && stated == name);
        if is_stated("") {
            return Vec::new();
        }
        // A vendor may call its verdict `label`, while the table of labels means it.
        let is_taken = |name: &str| {
            stated().any(|(other, stated)| {
                stated == name && !(self.labels_only && VERDICT_ROLES.contains(&other))
            })
        };
        let is = |names: &[&str], name: &str| {
            let without_zone = name.split("utc").next().filter(|_| role == Role::Time);
            !is_taken(name) && names.contains(&without_zone.unwrap_or(name))
        };
        let ranks = [
            self.header.matching(is_stated),
            self.header.matching(|name| is(&[role.name()], name)),
            self.header.matching(|name| by_synonym && is(synonyms(role), name)),
        ];
        ranks.into_iter().find(|columns| !columns.is_empty()).unwrap_or_default()
    }
}

impl Layout for Plain {
    fn read(&mut self, row: Row, output: &mut Output) -> Result<(), Fault> {
        let columns = &self.columns;
        let has = |role: Role| columns[role as usize].is_some();
        let cell = |role: Role| row.get(columns[role as usize]);
        let text = |role: Role| match has(role) {
            true => text(cell(role)),
            false => Ok(""),
        };
        let mut entry =
            Entry { id: cell(Role::Id), other_id: row.get(self.other_id), ..Entry::default() };
        if has(Role::Label)
            && let Some(label) = self.labels.get(cell(Role::Label))?
        {
            entry.labelled = Some(Labelled {
                label,
                category: cell(Role::Category),
                technique: cell(Role::Technique),
                campaign: text(Role::Campaign)?,
            });
        }
        if has(Role::Outcome) || self.listed.is_some() {
            let observed = match self.listed {
                Some(outcome) => Some(Observed::Outcome(outcome)),
                None => self.outcomes.get(cell(Role::Outcome))?,
            };
            let last = if has(Role::Final) { self.outcomes.get(cell(Role::Final))? } else { None };
            let product = if has(Role::Product) { text(Role::Product)? } else { &self.product };
            let is_silent = observed.is_none() && last.is_none();
            if !is_silent || !product.is_empty() && (entry.labelled.is_some() || !has(Role::Label))
            {
                if has(Role::Product) {
                    self.check_product(product)?;
                }
                let time = match has(Role::Time) {
                    true => output.clock.time(cell(Role::Time), self.zone.as_ref())?,
                    false => None,
                };
                if has(Role::Time) && time.is_none() && observed.is_some() {
                    output.remark(NO_TIME);
                } else if time.is_some() && has(Role::Recipient) && is_blank(cell(Role::Recipient))
                {
                    output.remark(NO_RECIPIENT);
                }
                let moment = time.map_or(Moment::Delivery, Moment::At);
                entry.delivery = self.coverage.take(product, moment);
                let observed = observed.unwrap_or(Observed::Unresolved(Unresolved::Missing));
                let said = cell(Role::Outcome);
                let event = Event { said, moment, last, ..Event::new(product, observed) };
                let event = entry.event.insert(event);
                if has(Role::Actor) {
                    event.actor = self.actors.get(cell(Role::Actor))?.unwrap_or(Actor::Product);
                }
                if has(Role::Recipient) {
                    event.recipient = lower_case(text(Role::Recipient)?);
                }
                if has(Role::Score) {
                    event.score = output.score(cell(Role::Score))?;
                }
            }
        }
        if entry.labelled.is_none() && entry.event.is_none() {
            return Err(Fault::Skip("no label and no outcome"));
        }
        let Some(event) = entry
            .event
            .as_ref()
            .filter(|event| event.recipient.bytes().any(|byte| b",;".contains(&byte)))
        else {
            return output.emit(&entry);
        };
        addresses(cell(Role::Recipient))?.try_for_each(|recipient| {
            output
                .emit(&Entry { event: Some(Event { recipient, ..event.clone() }), ..entry.clone() })
        })
    }

    fn finish(&self, account: &mut Account) -> Result<()> {
        account.covers.extend(self.coverage.covers());
        for remark in &self.remarks {
            let table = Example { table: Some(account.table.clone()), ..Example::default() };
            account
                .remarks
                .insert(remark.clone(), Found { count: account.read, examples: vec![table] });
        }
        Ok(())
    }

    fn implied_product(&self) -> Option<String> {
        let is_implied = !self.is_named && self.columns[Role::Product as usize].is_none();
        is_implied.then(|| self.product.clone())
    }
}

impl Plain {
    fn check_product(&self, product: &str) -> Result<(), Fault> {
        if product.is_empty() {
            return Err(Fault::Fail("it names no product".into()));
        }
        if self.is_named && product != self.product {
            return Err(Fault::Stop(format!(
                "it names the product {product:?}, and you named {:?}. Give no name, or leave the \
                 column out with --column product=",
                self.product
            )));
        }
        Ok(())
    }
}
