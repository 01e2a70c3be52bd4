//! The join of some partitions of all the tables. That of every partition is the whole result.

use std::collections::BTreeMap;

use mailtrial_model::{Column, Cover, Group, Monitor, Plan, Row, Rows, Selection, Source};

use super::{
    Joined,
    counts::{Counts, Place, Places},
    gather::{Gathered, Part},
    in_order,
    names::{Names, Numbers, renumber},
    partition::{self, Rules},
};
use crate::{
    Account, Error, Example, Findings, Found, LabelFindings, Options, ProductFindings, Result,
};

pub(super) struct Partial {
    pub messages: Vec<Row>,
    /// By product.
    pub columns: Vec<Column>,
    pub counts: Counts,
    /// What the campaigns of `messages` stand for.
    pub campaigns: Numbers,
    /// The ids at the places in `counts`.
    pub ids: BTreeMap<Place, String>,
    pub overview: Overview,
}

/// What is known of the tables as a whole, and so is the same in every partial.
#[derive(Default)]
pub(super) struct Overview {
    pub accounts: Vec<Account>,
    pub groups: Vec<Group>,
    /// The first table that lists a product's reported errors, and that product.
    pub reported: Option<(String, String)>,
}

impl Partial {
    /// `gathered` has every table, each with the same partitions.
    pub fn of(
        mut gathered: Vec<Gathered>,
        options: &Options,
        plan: &Plan,
        as_of: Option<i64>,
    ) -> Result<Partial> {
        let mut names = Names::default();
        let renumberings = gathered.iter_mut().map(|table| names.absorb(&mut table.names));
        let renumberings = renumberings.collect::<Result<Vec<_>, _>>().map_err(Error::new)?;
        let accounts: Vec<_> = gathered.iter().map(|table| table.account.clone()).collect();
        let products: Vec<_> = names.products.iter().map(String::as_str).collect();
        options.check_all_used(&accounts, &products)?;

        let account = Account::total(&accounts);
        let as_of = as_of.or(account.span.last_time).unwrap_or(i64::MAX);
        let monitor = |name: &&str| Monitor::new(&account.covers, name, options.absent(name), plan);
        let rules = Rules {
            timing: plan.timing(as_of),
            monitors: products.iter().map(monitor).collect(),
            names: &names,
            renumberings: &renumberings,
        };
        let mut partitions: Vec<Vec<Part>> = Vec::new();
        for table in &mut gathered {
            partitions.resize_with(table.parts.len(), Vec::new);
            let own = std::mem::take(&mut table.parts);
            partitions.iter_mut().zip(own).for_each(|(parts, part)| parts.push(part));
        }
        let reported = gathered
            .iter()
            .find_map(|table| Some((table.account.table.clone(), table.reported_to.clone()?)));
        let column = |name: &&str| Column { name: name.to_string(), ..Column::default() };
        let mut partial = Partial {
            messages: Vec::new(),
            columns: products.iter().map(column).collect(),
            counts: Counts::new(products.len()),
            campaigns: Numbers::default(),
            ids: BTreeMap::new(),
            overview: Overview { accounts, groups: names.groups.clone(), reported },
        };
        in_order(
            partitions.into_iter(),
            |parts| partition::join(&parts, &rules),
            |piece| partial.append(piece.messages, piece.columns, &piece.counts),
        );
        let id =
            |place: Place| Some((place, gathered[place.table as usize].ids.of_row(place.row)?));
        partial.ids = partial.counts.places().filter_map(id).collect();
        partial.campaigns = names.campaigns;
        Ok(partial)
    }

    /// Takes the partial of the partitions that follow its own.
    pub fn absorb(&mut self, mut next: Partial) {
        let numbers = self.campaigns.absorb(next.campaigns);
        for row in &mut next.messages {
            row.campaign = row.campaign.map(|number| renumber(&numbers, number));
        }
        self.ids.append(&mut next.ids);
        self.append(next.messages, next.columns, &next.counts);
    }

    fn append(&mut self, messages: Vec<Row>, columns: Vec<Column>, counts: &Counts) {
        let before = self.messages.len();
        for (column, part) in self.columns.iter_mut().zip(columns) {
            column.verdicts.extend(part.verdicts);
            let stays = part.timeline.stays.iter();
            column.timeline.stays.extend(stays.map(|(message, stay)| (before + message, *stay)));
            column.has_window |= part.has_window;
            if !(column.scores.is_empty() && part.scores.is_empty()) {
                column.scores.resize(before, f64::NAN);
                column.scores.extend(part.scores);
                column.scores.resize(column.verdicts.len(), f64::NAN);
            }
        }
        self.messages.extend(messages);
        self.counts.absorb(counts);
    }

    /// Only for the partial of every partition.
    pub fn finish(mut self, options: &Options) -> Result<Joined> {
        for column in &mut self.columns {
            let is_own = |name: &&str| name.is_empty() || name.eq_ignore_ascii_case(&column.name);
            let own = self.overview.accounts.iter().filter(|one| one.products().iter().any(is_own));
            column.failed_rows = own.map(|account| account.failed.count).sum();
        }
        let findings = self.findings(options);
        check(&findings)?;
        findings.check(&self.overview.accounts)?;
        let sample = Source { name: "tables".into(), ..Source::default() };
        let reported = self
            .overview
            .reported
            .map(|(name, product)| Source { name, selection: Selection::MissedBy(product) });
        let rows = Rows {
            messages: self.messages,
            groups: self.overview.groups,
            sources: [sample].into_iter().chain(reported).collect(),
            products: self.columns,
            ..Rows::default()
        };
        Ok(Joined { rows, findings })
    }

    fn findings(&self, options: &Options) -> Findings {
        let (counts, accounts) = (&self.counts, &self.overview.accounts);
        let found = |places: &Places| {
            let examples = places.earliest.iter().map(|place| Example {
                table: Some(accounts[place.table as usize].table.clone()),
                row: Some(place.row.into()),
                id: self.ids.get(place).cloned(),
                problem: None,
            });
            Found { count: places.count, examples: examples.collect() }
        };
        let products = counts.products.iter().zip(&self.columns);
        let products = products.map(|(counts, Column { name, .. })| ProductFindings {
            name: name.clone(),
            rows: counts.rows,
            matched: counts.rows - counts.unmatched.count,
            unmatched: found(&counts.unmatched),
            ambiguous: Found::default(),
            contradicted: found(&counts.contradicted),
            messages: counts.matched_messages,
            without_row: found(&counts.without_row),
            absent: options.absent(name),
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
        let account = Account::total(accounts);
        let has_deliveries = account.has_cover(Cover::DELIVERIES);
        Findings { account, labels, products: products.collect(), has_deliveries }
    }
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
