//! Joins the records of one partition.

use std::{collections::hash_map::Entry, iter::successors, num::NonZeroU32};

use foldhash::{HashMap, HashMapExt};
use mailtrial_model::{
    Actor, Column, Delivered, Group, Label, Moment, Monitor, Observation, Row, Timing, Verdict,
    Verdicts, score,
};

use super::{
    counts::{Counts, Place, ProductCounts},
    gather::Part,
    names::{Key, Names, Renumbering},
};

pub(super) struct Rules<'a> {
    pub timing: Timing,
    /// By product.
    pub monitors: Vec<Monitor>,
    pub names: &'a Names,
    /// By table.
    pub renumberings: &'a [Renumbering],
}

/// One partition's share of the result.
pub(super) struct Piece {
    pub messages: Vec<Row>,
    pub columns: Vec<Column>,
    pub counts: Counts,
}

struct Message {
    lot: u32,
    group: u16,
    campaign: Option<NonZeroU32>,
    /// Of its first label, or of its first verdict if it has no label.
    place: Place,
    /// Whether a row has given its label and no verdict.
    is_listed: bool,
}

/// An event, in the chain of those of one message at one product.
struct Link {
    table: u32,
    index: u32,
    next: u32,
}

const END: u32 = u32::MAX;

/// `parts` has one part for each table.
pub(super) fn join(parts: &[Part], rules: &Rules) -> Piece {
    let products = rules.monitors.len();
    let mut counts = Counts::new(products);
    let (mut messages, mut by_key) = labelled(parts, rules, &mut counts);

    let mut links = Vec::with_capacity(parts.iter().map(|part| part.events.len()).sum());
    let mut chains = vec![END; messages.len() * products];
    for ((part, renumbering), table) in parts.iter().zip(rules.renumberings).zip(0..) {
        for (event, index) in part.events.iter().zip(0..) {
            let known = by_key.get(&event.key).copied();
            let message = known.unwrap_or_else(|| {
                by_key.insert(event.key, messages.len() as u32);
                let place = Place { table, row: event.row };
                let group = Names::UNLABELLED;
                messages.push(Message {
                    lot: event.key.1,
                    group,
                    campaign: None,
                    place,
                    is_listed: false,
                });
                chains.resize(messages.len() * products, END);
                messages.len() as u32 - 1
            });
            let product = usize::from(renumbering.products[usize::from(event.product)]);
            let chain = &mut chains[message as usize * products + product];
            links.push(Link { table, index, next: *chain });
            *chain = links.len() as u32 - 1;
        }
    }

    let mut delivered: HashMap<usize, Delivered> = HashMap::new();
    for (part, renumbering) in parts.iter().zip(rules.renumberings) {
        for (key, time, campaign) in &part.deliveries {
            let index = by_key[key] as usize;
            let first = delivered.entry(index).or_insert(Delivered { time: *time, copies: 0 });
            first.time = first.time.min(*time);
            let own = &mut messages[index].campaign;
            *own = own.or(campaign.map(|number| renumbering.campaign(number)));
        }
    }

    let chain = |message: usize, product: usize| {
        let link = |index: u32| links.get(index as usize);
        let all = successors(link(chains[message * products + product]), move |own| link(own.next));
        all.map(|&Link { table, index, .. }| {
            let (part, index) = (&parts[table as usize], index as usize);
            let observation = part.observation(index, &rules.renumberings[table as usize]);
            (observation, Place { table, row: part.events[index].row })
        })
    };
    for tenant in (0..products).filter(|product| rules.monitors[*product].is_tenant) {
        for (message, delivered) in &mut delivered {
            delivered.count(chain(*message, tenant).map(|(observation, _)| observation));
        }
    }

    let mut observations = Vec::new();
    let mut columns = vec![Column::default(); products];
    for (product, (column, counts)) in columns.iter_mut().zip(&mut counts.products).enumerate() {
        column.verdicts.reserve_exact(messages.len());
        for (index, message) in messages.iter().enumerate() {
            observations.clear();
            let label = rules.names.groups[usize::from(message.group)].truth.label();
            let delivered = delivered.get(&index).copied();
            let mut place = message.place;
            for (observation, own) in chain(index, product) {
                place = own;
                counts.count(&observation, label.is_none() && delivered.is_none(), place);
                observations.push(observation);
            }
            column.has_window |= observations.iter().any(|one| one.moment != Moment::Delivery);
            let judged = Judged { label, monitor: &rules.monitors[product], delivered, place };
            let verdicts = judged.verdicts(&mut observations, &rules.timing, counts);
            column.verdicts.push(verdicts);
            column.timeline.note(index, label, verdicts, &observations, &rules.timing);
            if let Some(score) = score(label.unwrap_or(Label::Legit), &observations) {
                column.scores.resize(index, f64::NAN);
                column.scores.push(score);
            }
        }
    }
    let rows = messages.iter().map(|message| Row {
        lot: message.lot,
        group: message.group.into(),
        campaign: message.campaign,
    });
    Piece { messages: rows.collect(), columns, counts }
}

/// The messages that have a label, and the number of each by its key.
fn labelled(
    parts: &[Part],
    rules: &Rules,
    counts: &mut Counts,
) -> (Vec<Message>, HashMap<Key, u32>) {
    let rows = parts.iter().map(|part| part.labels.len()).sum();
    let (mut messages, mut by_key) = (Vec::with_capacity(rows), HashMap::with_capacity(rows));
    for ((part, renumbering), table) in parts.iter().zip(rules.renumberings).zip(0..) {
        for record in &part.labels {
            let message = Message {
                lot: record.key.1,
                group: renumbering.groups[usize::from(record.group)],
                campaign: record.campaign.map(|number| renumbering.campaign(number)),
                place: Place { table, row: record.row },
                is_listed: !record.has_event,
            };
            match by_key.entry(record.key) {
                Entry::Vacant(slot) => {
                    slot.insert(messages.len() as u32);
                    counts.labelled += 1;
                    messages.push(message);
                }
                Entry::Occupied(slot) => {
                    messages[*slot.get() as usize].absorb(message, rules.names, counts)
                }
            }
        }
    }
    (messages, by_key)
}

impl Message {
    /// Takes a later row that labels the same id. As in a trial, what it states stands.
    fn absorb(&mut self, later: Message, names: &Names, counts: &mut Counts) {
        let [own, other] = [self.group, later.group].map(|group| &names.groups[usize::from(group)]);
        if self.group == Names::CONFLICT {
            return;
        }
        if own.truth != other.truth {
            self.group = Names::CONFLICT;
            counts.labelled -= 1;
            return counts.conflicts.add(later.place);
        }
        fn differ<T: PartialEq>(a: &Option<T>, b: &Option<T>) -> bool {
            a.is_some() && b.is_some() && a != b
        }
        if differ(&own.category, &other.category)
            || differ(&own.technique, &other.technique)
            || differ(&self.campaign, &later.campaign)
        {
            counts.differing.add(later.place);
        } else if self.is_listed && later.is_listed {
            counts.repeated.add(later.place);
        }
        let detail = |group: &Group| (group.category.is_some(), group.technique.is_some());
        // A reported error that is also in a true sample belongs to that sample.
        if (own.source, detail(other)) >= (other.source, detail(own)) {
            self.group = later.group;
        }
        self.campaign = later.campaign.or(self.campaign);
        self.is_listed |= later.is_listed;
    }
}

/// One message at one product.
struct Judged<'a> {
    label: Option<Label>,
    monitor: &'a Monitor,
    delivered: Option<Delivered>,
    /// Of its first verdict, or of its label if it has no verdict.
    place: Place,
}

impl Judged<'_> {
    #[inline]
    fn verdicts(
        &self,
        observations: &mut Vec<Observation>,
        timing: &Timing,
        counts: &mut ProductCounts,
    ) -> Verdicts {
        // Without a label, a message counts as flagged if any copy was.
        let label = self.label.unwrap_or(Label::Legit);
        let verdicts = match self.delivered {
            Some(delivered) => self.monitor.verdicts(label, delivered, observations, timing),
            None => self.monitor.verdicts_without_delivery(label, observations, timing),
        };
        if self.label.is_none() {
            return verdicts;
        }
        match observations.len() {
            0 => counts.without_row.add(self.place),
            _ => counts.matched_messages += 1,
        }
        if observations.len() > 1 && disagree(observations) {
            counts.contradicted.add(self.place);
        }
        verdicts
    }
}

/// Whether the product is said to have both flagged and passed one copy at one moment. The
/// observations are sorted by recipient and moment.
fn disagree(observations: &[Observation]) -> bool {
    observations.chunk_by(|a, b| (a.recipient, a.moment) == (b.recipient, b.moment)).any(|same| {
        let own = same.iter().filter(|one| one.actor == Actor::Product);
        let mut flags = own.filter_map(|one| {
            Verdict::from(one.observed).outcome().map(|outcome| outcome.is_flagged())
        });
        flags.next().is_some_and(|first| flags.any(|flag| flag != first))
    })
}
