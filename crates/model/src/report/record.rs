//! The part of a report that answers a dispute: the lock, amendments, changed labels and provenance.

use jiff::Timestamp;
use serde::Serialize;

use super::{Points, ProductReport, Rate};
use crate::{
    Act, Campaigns, History, Label, Log, Plan, ProductTally, Rows,
    plan::{self, Change},
};

#[derive(Debug, Serialize)]
pub struct Record {
    /// Of the plan as it stands.
    pub plan_fingerprint: String,
    /// Of the mail and labels as they stand, in a locked trial.
    pub corpus_fingerprint: Option<String>,
    pub lock: Option<Lock>,
    pub amendments: Vec<Amendment>,
    /// Each product's result under the plan as it was locked. Empty without amendments.
    pub original: Vec<Original>,
    pub relabelled: u64,
    pub relabelling: Vec<Relabelling>,
    /// Messages that were forgotten, and so are in no count.
    pub withdrawn: u64,
    pub sources: Vec<SourceRecord>,
    pub products: Vec<ProductRecord>,
    pub log: Vec<Logged>,
}

#[derive(Debug, Serialize)]
pub struct Lock {
    pub time: Timestamp,
    pub before_first_verdict: bool,
    pub plan_fingerprint: String,
    pub corpus_fingerprint: Option<String>,
    pub messages_added_since: u64,
    pub products_added_since: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Amendment {
    pub time: Timestamp,
    pub reason: String,
    pub changes: Vec<Change>,
}

#[derive(Debug, Serialize)]
pub struct Original {
    pub name: String,
    pub fnr: Option<Rate>,
    pub fpr: Option<Rate>,
    pub weighted_fnr: Option<f64>,
    pub points: Points,
}

/// What changed labels did to one product.
#[derive(Debug, Serialize)]
pub struct Relabelling {
    pub name: String,
    pub errors_removed: u64,
    pub errors_added: u64,
}

#[derive(Debug, Serialize)]
pub struct SourceRecord {
    pub name: String,
    pub messages: u64,
    pub has_legit: bool,
    #[serde(flatten)]
    pub provenance: plan::Source,
}

#[derive(Debug, Serialize)]
pub struct ProductRecord {
    pub name: String,
    pub version: Option<String>,
    pub settings: Option<String>,
    pub differences: Option<String>,
    pub vendor_supplied_samples: Option<bool>,
    pub vendor_saw_samples: Option<bool>,
}

#[derive(Debug, Serialize)]
pub struct Logged {
    pub time: Timestamp,
    #[serde(flatten)]
    pub act: Act,
    /// To the terms, since the event before.
    pub changes: Vec<Change>,
    pub plan_fingerprint: String,
    pub corpus_fingerprint: Option<String>,
}

impl Record {
    /// `public` is the public form of `plan`.
    pub fn new(rows: &Rows, plan: &Plan, public: &Plan, history: &History) -> Record {
        let log = Log(&history.events);
        let amendment = |(index, (event, plan)): (usize, (&crate::Event, &Plan))| {
            let Act::Amend { reason } = event.act.public() else { return None };
            let changes = Log(&history.events[..index]).departures(plan);
            Some(Amendment { time: event.time, reason, changes })
        };
        let product = |(name, product): (&String, &plan::Product)| ProductRecord {
            name: name.clone(),
            version: product.version.clone(),
            settings: product.settings.clone(),
            differences: product.differences.clone(),
            vendor_supplied_samples: product.vendor_supplied_samples,
            vendor_saw_samples: product.vendor_saw_samples,
        };
        let relabelled: Vec<_> = (history.backgrounds.iter().enumerate())
            .filter_map(|(message, background)| Some((message, background.first_label?)))
            .collect();
        Record {
            plan_fingerprint: public.fingerprint(),
            corpus_fingerprint: None,
            lock: lock(log, rows, plan),
            amendments: log.with_plans().enumerate().filter_map(amendment).collect(),
            original: original(rows, history),
            relabelled: relabelled.len() as u64,
            relabelling: relabelling(rows, &relabelled),
            withdrawn: withdrawn(&history.events),
            sources: sources(rows, plan),
            products: plan.products.iter().map(product).collect(),
            log: logged(log),
        }
    }
}

fn lock(log: Log, rows: &Rows, plan: &Plan) -> Option<Lock> {
    let (event, locked) = log.lock()?;
    let Act::Lock { messages, had_verdicts } = event.act else { return None };
    let since = log.0.iter().skip_while(|earlier| *earlier != event);
    Some(Lock {
        time: event.time,
        before_first_verdict: !had_verdicts,
        plan_fingerprint: event.plan_fingerprint.clone(),
        corpus_fingerprint: event.corpus_fingerprint.clone(),
        messages_added_since: (rows.messages.len() as u64 + withdrawn(since))
            .saturating_sub(messages),
        products_added_since: plan
            .products
            .keys()
            .filter(|name| !locked.products.contains_key(*name))
            .cloned()
            .collect(),
    })
}

fn withdrawn<'a>(events: impl IntoIterator<Item = &'a crate::Event>) -> u64 {
    let messages = |event: &crate::Event| match event.act {
        Act::Forget { messages, bodies_only: false } => messages,
        _ => 0,
    };
    events.into_iter().map(messages).sum()
}

fn original(rows: &Rows, history: &History) -> Vec<Original> {
    let Some(plan) = Log(&history.events).original().filter(|_| !history.original.is_empty())
    else {
        return Vec::new();
    };
    let campaigns = Campaigns::of(rows);
    let result = |column| {
        let ProductReport { name, last, weighted_fnr, points, .. } =
            ProductReport::new(&ProductTally::new(rows, &campaigns, column), rows, &plan);
        Original { name, fnr: last.fnr, fpr: last.fpr, weighted_fnr, points }
    };
    history.original.iter().map(result).collect()
}

fn relabelling(rows: &Rows, relabelled: &[(usize, Label)]) -> Vec<Relabelling> {
    let effect = |column: &crate::Column| {
        let count = |was_error: bool| {
            let had = |(message, first): &&(usize, Label)| {
                // Mail with both labels is nobody's error.
                column.verdicts[*message].last.is_error(*first) == Some(was_error)
                    && (was_error || rows.label(*message).is_some())
            };
            relabelled.iter().filter(had).count() as u64
        };
        Relabelling {
            name: column.name.clone(),
            errors_removed: count(true),
            errors_added: count(false),
        }
    };
    rows.products.iter().filter(|_| !relabelled.is_empty()).map(effect).collect()
}

fn sources(rows: &Rows, plan: &Plan) -> Vec<SourceRecord> {
    let mut sources = indexmap::IndexMap::new();
    for (group, size) in rows.groups.iter().zip(rows.group_sizes()) {
        let name = &rows.sources[group.source].name;
        let source = sources.entry(name).or_insert_with(|| SourceRecord {
            name: name.clone(),
            messages: 0,
            has_legit: false,
            provenance: plan.sources.get(name).map(plan::Source::public).unwrap_or_default(),
        });
        source.messages += size;
        source.has_legit |= group.truth.label() == Some(Label::Legit);
    }
    sources.into_values().collect()
}

fn logged(log: Log) -> Vec<Logged> {
    let mut before = None;
    let entry = |(event, plan): (&crate::Event, _)| Logged {
        time: event.time,
        act: event.act.public(),
        changes: (before.replace(plan).filter(|_| event.plan.is_some()))
            .map_or(Vec::new(), |before| plan::changes(before, plan)),
        plan_fingerprint: event.plan_fingerprint.clone(),
        corpus_fingerprint: event.corpus_fingerprint.clone(),
    };
    log.with_plans().map(entry).collect()
}
