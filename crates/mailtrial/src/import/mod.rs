//! Puts entries into the ledger, wherever they come from: files, an API, or the mail's own headers.

mod labels;
mod live;
mod names;
mod stamps;
mod verdicts;

use std::{borrow::Cow, collections::BTreeMap, path::Path};

use anyhow::Result;
use mailtrial_ledger::{Added, Check, NewLabel, NewMessage, Number, Trial, Writer, key_of_id};
use mailtrial_model::{Selection, Source, plan::Product};
use mailtrial_tables::{Account, Entry, Example, Findings, LabelFindings, Options, Table};
use serde::Serialize;

pub use names::normal;

use self::{
    labels::{Labels, Stated},
    names::{Match, Names},
    verdicts::ProductImport,
};

/// One transaction. Nothing is saved before [`Importer::finish`].
pub struct Importer<'a> {
    trial: &'a Trial,
    options: &'a Options,
    /// For whatever must be saved together with the entries.
    pub writer: Writer<'a>,
    names: Names,
    labels: Labels,
    products: Vec<ProductImport>,
    accounts: Vec<Account>,
    imported: Imported,
    /// Rows about mail that the trial does not know are skipped.
    adds_no_mail: bool,
}

/// The first four add up to the rows.
#[derive(Default, Serialize)]
pub struct Imported {
    pub added: u64,
    pub duplicates: u64,
    pub skipped: u64,
    /// Unreadable, or with an id that several messages have.
    pub failed: u64,
    /// Those that the trial did not know.
    pub new_messages: u64,
    pub join: Findings,
}

/// Gives a source's id. It is recorded only once a message or a label needs it.
type RecordSource<'a> = dyn FnMut(&mut Writer) -> Result<i64> + 'a;

/// A row, and its table's place among the accounts.
#[derive(Clone, Copy)]
struct Place {
    table: usize,
    row: u64,
}

impl<'a> Importer<'a> {
    pub fn new(trial: &'a Trial, options: &'a Options) -> Result<Self> {
        Ok(Importer {
            trial,
            options,
            writer: trial.writer()?,
            names: Names::of(trial)?,
            labels: Labels::of(trial)?,
            products: Vec::new(),
            accounts: Vec::new(),
            imported: Imported::default(),
            adds_no_mail: false,
        })
    }

    /// `source` names where the table's messages came from, and defaults to the name of its file or
    /// folder.
    pub fn read(
        &mut self,
        table: &Table,
        source: Option<&str>,
        selection: Selection,
    ) -> Result<()> {
        let named = table.folder.as_ref().unwrap_or(&table.name);
        let file = file_name(named);
        let source = Source { name: source.unwrap_or(&file).into(), selection };
        let (index, options) = (self.accounts.len(), self.options);
        self.accounts.push(Account { table: table.name.clone(), ..Account::default() });
        let mut source_id = None;
        self.accounts[index] = mailtrial_tables::read(table, options, &mut |row, id, entry| {
            let mut source = |writer: &mut Writer| match source_id {
                Some(id) => Ok(id),
                None => {
                    let reported =
                        entry.reported_to.map(|product| Selection::MissedBy(product.into()));
                    let selection = reported.unwrap_or_else(|| source.selection.clone());
                    Ok(*source_id.insert(writer.source(&Source { selection, ..source.clone() })?))
                }
            };
            let place = Place { table: index, row };
            self.take(id, entry, place, &mut source).map_err(|error| format!("{error:#}"))
        })?;
        Ok(())
    }

    fn take(
        &mut self,
        id: &[u8],
        entry: &Entry,
        place: Place,
        source: &mut RecordSource,
    ) -> Result<()> {
        let id = String::from_utf8_lossy(id);
        let stated = entry.labelled.as_ref().map(Stated::of).transpose()?;
        let found = match self.names.find(&id) {
            Match::None if !entry.other_id.is_empty() => self.names.find(&normal(entry.other_id)),
            found => found,
        };
        let example = || Example {
            table: Some(self.accounts[place.table].table.clone()),
            row: Some(place.row),
            id: Some(id.to_string()),
            problem: None,
        };
        let (message, mut is_new) = match found {
            Match::One(message) => (message, false),
            Match::Several(messages) => return self.leave_out(entry, &messages, place, example()),
            Match::None if self.adds_no_mail => {
                self.imported.skipped += 1;
                return Ok(());
            }
            Match::None => {
                let new = NewMessage {
                    key: key_of_id(&id),
                    message_id: Some(&id),
                    ..NewMessage::default()
                };
                let source = Some(source(&mut self.writer)?);
                let label =
                    NewLabel { source, ..stated.as_ref().map(Stated::label).unwrap_or_default() };
                let cluster = entry
                    .delivery
                    .map(|delivery| delivery.campaign)
                    .filter(|name| !name.is_empty());
                let label = NewLabel { campaign: label.campaign.or(cluster), ..label };
                let (Added::New(message) | Added::Duplicate(message)) =
                    self.writer.add(&new, &label)?;
                self.names.add(&id, message);
                self.imported.new_messages += 1;
                (message, true)
            }
        };
        if let Some(stated) = &stated {
            self.labels.take(message, stated, entry.event.is_none(), example);
            if !is_new {
                let source = match self.labels.selected_source(message) {
                    Some(source) => source,
                    None => source(&mut self.writer)?,
                };
                let label = NewLabel { source: Some(source), ..stated.label() };
                is_new = self.writer.label(message, &label)?;
            }
        }
        if let Some(delivery) = &entry.delivery {
            let is_known = !is_new && !delivery.campaign.is_empty();
            self.deliver(message, delivery, is_known.then_some(source))?;
        }
        if let Some(event) = &entry.event {
            let product = self.product(event.product)?;
            is_new |= self.products[product].take(&mut self.writer, message, event, place)?;
        }
        self.count(is_new);
        Ok(())
    }

    fn count(&mut self, is_new: bool) {
        *if is_new { &mut self.imported.added } else { &mut self.imported.duplicates } += 1;
    }

    /// The row is about one of these messages, so none of them may pass for absent from the list.
    fn leave_out(
        &mut self,
        entry: &Entry,
        messages: &[Number],
        place: Place,
        example: Example,
    ) -> Result<()> {
        self.imported.failed += 1;
        if entry.labelled.is_some() {
            self.labels.findings.ambiguous.add(|| example.clone());
        }
        let Some(event) = &entry.event else { return Ok(()) };
        let product = self.product(event.product)?;
        let product = &mut self.products[product];
        product.findings.ambiguous.add(|| example);
        for &message in messages {
            product.hold_back(&mut self.writer, message, place)?;
        }
        Ok(())
    }

    /// Its place in `products`. A name in another letter case is the same product.
    fn product(&mut self, name: &str) -> Result<usize> {
        let is_same = |other: &str| other.eq_ignore_ascii_case(name);
        if let Some(index) = self.products.iter().position(|own| is_same(&own.findings.name)) {
            return Ok(index);
        }
        mailtrial_tables::check_product_count(self.products.len() + 1)
            .map_err(anyhow::Error::msg)?;
        let in_plan = self.trial.plan.products.keys().find(|own| is_same(own));
        let own = in_plan.map_or(name, String::as_str);
        self.products.push(ProductImport::new(self.trial, own, self.options.absent(name))?);
        Ok(self.products.len() - 1)
    }

    /// Saves everything, unless the result would mislead. [`Imported::register`] comes next.
    pub fn finish(mut self) -> Result<Imported> {
        let labelled = self.labels.labelled();
        let example = |message, place: Option<Place>| {
            let place = place.filter(|place| place.row > 0);
            Example {
                table: place.map(|place| self.accounts[place.table].table.clone()),
                row: place.map(|place| place.row),
                id: self
                    .trial
                    .message(message)
                    .ok()
                    .and_then(|record| record.message_id)
                    .or_else(|| Some("one with no Message-ID".into())),
                problem: None,
            }
        };
        let delivered: Vec<_> =
            self.trial.deliveries()?.iter().map(|(number, _)| *number).collect();
        let products = self.products.into_iter();
        let products = products.map(|product| product.finish(&labelled, &delivered, example));
        let join = Findings {
            products: products.collect::<Result<_>>()?,
            has_deliveries: !delivered.is_empty(),
            account: Account::total(&self.accounts),
            labels: LabelFindings { messages: labelled.len() as u64, ..self.labels.findings },
        };
        let names: Vec<&str> = join.products.iter().map(|product| product.name.as_str()).collect();
        self.options.check_all_used(&self.accounts, &names)?;
        join.check(&self.accounts)?;
        for cover in &join.account.covers {
            let name = names.iter().find(|name| name.eq_ignore_ascii_case(&cover.product));
            self.writer.cover(name.unwrap_or(&&*cover.product), &cover.log, cover.span.clone())?;
        }
        let mut failed = BTreeMap::<_, u64>::new();
        for account in &self.accounts {
            for product in account.products() {
                *failed.entry((product, file_name(&account.table))).or_default() +=
                    account.failed.count;
            }
        }
        for ((product, file), rows) in failed {
            self.writer.record_failed_rows(product, &file, rows)?;
        }
        for product in join.products.iter().filter(|product| product.contradicted.count > 0) {
            self.writer.record_check(&product.name, Check::Contradicted, "")?;
        }
        self.writer.commit()?;
        Ok(Imported {
            skipped: join.account.skipped.values().sum(),
            failed: self.imported.failed + join.account.failed.count,
            join,
            ..self.imported
        })
    }
}

fn file_name(table: &str) -> Cow<'_, str> {
    Path::new(table).file_name().unwrap_or_default().to_string_lossy()
}

impl Imported {
    /// Gives each product its entry in the plan. `adjust` may set more in it.
    pub fn register(&self, trial: &mut Trial, adjust: impl Fn(&mut Product)) -> Result<()> {
        for findings in &self.join.products {
            let before = trial.plan.products.get(&findings.name);
            let mut product = before.cloned().unwrap_or_default();
            product.absent = findings.absent;
            adjust(&mut product);
            if before != Some(&product) {
                trial.set_product(&findings.name, &product)?;
                // A writer logs the change, which otherwise the next command would.
                trial.writer()?.commit()?;
            }
        }
        Ok(())
    }
}
