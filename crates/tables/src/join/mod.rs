//! Joins tables on their ids, into one row per message.
//!
//! Each table is read on a thread into compact records, keyed by a hash of the id and sorted into
//! partitions as they come. A partition is small enough to be joined within the processor's cache.

mod counts;
mod gather;
mod partition;

use std::{
    collections::BTreeMap,
    num::NonZeroUsize,
    sync::{Mutex, mpsc},
    thread,
};

use mailtrial_model::{Column, Monitor, Plan, Rows, Selection, Source};

use self::{
    counts::{Counts, Places},
    gather::{Gathered, Names, PARTITIONS, Part},
    partition::{Piece, Rules},
};
use crate::{
    Account, Error, Example, Findings, Found, LabelFindings, Options, ProductFindings, Result,
    Table,
};

pub struct Joined {
    pub rows: Rows,
    pub findings: Findings,
}

/// `as_of` is in milliseconds since the Unix epoch, and defaults to the latest time in the tables.
pub fn join(
    tables: &[Table],
    options: &Options,
    plan: &Plan,
    as_of: Option<i64>,
) -> Result<Joined> {
    Table::check_together(tables)?;
    let mut gathered = Vec::new();
    in_order(tables.iter(), |table| Gathered::read(table, options), |one| gathered.push(one));
    let mut gathered = gathered.into_iter().collect::<Result<Vec<_>>>()?;

    let mut names = Names::default();
    let renumberings = gathered.iter_mut().map(|table| names.absorb(&mut table.names));
    let renumberings = renumberings.collect::<Result<Vec<_>, _>>().map_err(Error::new)?;
    let accounts: Vec<_> = gathered.iter().map(|table| table.account.clone()).collect();
    options.check_all_used(
        &accounts,
        &names.products.iter().map(String::as_str).collect::<Vec<_>>(),
    )?;

    let account = Account::total(&accounts);
    let as_of = as_of.or(account.span.last_time).unwrap_or(i64::MAX);
    let monitor = |name: &String| Monitor::new(&account.covers, name, options.absent(name));
    let rules = Rules {
        timing: plan.timing(as_of),
        monitors: names.products.iter().map(monitor).collect(),
        names: &names,
        renumberings: &renumberings,
    };
    let mut partitions: Vec<Vec<Part>> = (0..PARTITIONS).map(|_| Vec::new()).collect();
    for table in &mut gathered {
        partitions.iter_mut().zip(table.parts.drain(..)).for_each(|(parts, part)| parts.push(part));
    }
    let columns =
        names.products.iter().map(|name| Column { name: name.clone(), ..Column::default() });
    let mut rows = Rows {
        messages: Vec::new(),
        groups: names.groups.clone(),
        sources: vec![Source { name: "tables".into(), ..Source::default() }],
        products: columns.collect(),
        ..Rows::default()
    };
    let reports = gathered.iter().find_map(|table| {
        let selection = Selection::MissedBy(table.reported_to.clone()?);
        Some(Source { name: table.account.table.clone(), selection })
    });
    rows.sources.extend(reports);
    let mut counts = Counts::new(names.products.len());
    in_order(
        partitions.into_iter(),
        |parts| partition::join(&parts, &rules),
        |piece| {
            counts.absorb(&piece.counts);
            append(&mut rows, piece);
        },
    );
    let findings = findings(&counts, &gathered, &rules, account);
    check(&findings)?;
    findings.check(&accounts)?;
    Ok(Joined { rows, findings })
}

fn append(rows: &mut Rows, piece: Piece) {
    for (column, part) in rows.products.iter_mut().zip(piece.columns) {
        column.verdicts.extend(part.verdicts);
        let stays = part.timeline.stays.iter();
        column
            .timeline
            .stays
            .extend(stays.map(|(message, stay)| (rows.messages.len() + message, *stay)));
        column.has_window |= part.has_window;
        if !(column.scores.is_empty() && part.scores.is_empty()) {
            column.scores.resize(rows.messages.len(), f64::NAN);
            column.scores.extend(part.scores);
            column.scores.resize(column.verdicts.len(), f64::NAN);
        }
    }
    rows.messages.extend(piece.messages);
}

fn findings(counts: &Counts, gathered: &[Gathered], rules: &Rules, account: Account) -> Findings {
    let found = |places: &Places| {
        let examples = places.earliest.iter().map(|place| {
            let table = &gathered[place.table as usize];
            Example {
                table: Some(table.account.table.clone()),
                row: Some(place.row.into()),
                id: table.id(place.row),
                problem: None,
            }
        });
        Found { count: places.count, examples: examples.collect() }
    };
    let products = counts.products.iter().zip(&rules.names.products).zip(&rules.monitors);
    let products = products.map(|((counts, name), monitor)| ProductFindings {
        name: name.clone(),
        rows: counts.rows,
        matched: counts.rows - counts.unmatched.count,
        unmatched: found(&counts.unmatched),
        ambiguous: Found::default(),
        contradicted: found(&counts.contradicted),
        messages: counts.matched_messages,
        without_row: found(&counts.without_row),
        absent: monitor.absent,
        span: counts.span,
        has_inbox: counts.has_inbox,
    });
    let labels = LabelFindings {
        messages: counts.labelled,
        conflicts: found(&counts.conflicts),
        repeated: found(&counts.repeated),
        differing: found(&counts.differing),
        ambiguous: Found::default(),
    };
    Findings { account, labels, products: products.collect() }
}

/// Unlike a trial, which may get its other side later, a join needs both.
fn check(findings: &Findings) -> Result<()> {
    if findings.products.is_empty() {
        return Err(Error::new(
            "the tables hold labels but no verdicts. Add a table with the columns id and outcome, \
             or name the column with --column outcome=NAME",
        ));
    }
    if findings.labels.messages + findings.labels.conflicts.count == 0 {
        return Err(Error::new(
            "the tables hold verdicts but no labels. Give a table with the columns id and label \
             as --labels TABLE, or name the column with --column label=NAME",
        ));
    }
    findings.products.iter().try_for_each(ProductFindings::check_matched)
}

/// Does the work on every core, and takes the results in the order of the items.
fn in_order<T: Send, R: Send>(
    items: impl ExactSizeIterator<Item = T> + Send,
    work: impl Fn(T) -> R + Sync,
    mut take: impl FnMut(R),
) {
    let workers = thread::available_parallelism().map_or(1, NonZeroUsize::get).min(items.len());
    let items = Mutex::new(items.enumerate());
    let next = || items.lock().expect("taking an item does not panic").next();
    let (sender, receiver) = mpsc::channel();
    thread::scope(|scope| {
        for sender in vec![sender; workers] {
            let (next, work) = (&next, &work);
            scope.spawn(move || {
                while let Some((index, item)) = next() {
                    let _ = sender.send((index, work(item)));
                }
            });
        }
        let (mut early, mut taken) = (BTreeMap::new(), 0);
        for (index, result) in receiver {
            early.insert(index, result);
            while let Some(result) = early.remove(&taken) {
                take(result);
                taken += 1;
            }
        }
    });
}
