//! What became of every item. This is the JSON of `add`.

use std::collections::BTreeMap;

use mailtrial_ledger::Added;
use mailtrial_mail::{Forward, Place};
use mailtrial_model::{Label, Plan, Selection};
use serde::Serialize;

use super::{Intake, pipeline::Ready};

pub const SENT: &str = "sent mail";
pub const DRAFT: &str = "a draft";
pub const LEFT_OUT: &str = "left out by --folder";
pub const NO_RULE: &str = "in a folder that no --folder names";
pub const NO_ROW: &str = "no row in the table of labels";
pub const UNDATED: &str = "no date";
pub const OUTSIDE_DATES: &str = "outside the dates";
pub const SIMULATION: &str = "a phishing simulation";
pub const NOT_DRAWN: &str = "not drawn by --sample";

const EXAMPLES: usize = 5;
const LISTED_FAILURES: usize = 1000;

#[derive(Default, Serialize)]
pub struct Account {
    pub added: u64,
    pub duplicates: u64,
    pub skipped: u64,
    pub failed: u64,
    pub dry_run: bool,
    pub source: String,
    /// Of the added and the duplicates.
    pub labels: Labels,
    pub folders: Vec<FolderAccount>,
    pub skips: BTreeMap<&'static str, Examples>,
    pub failures: Vec<Failure>,
    /// The ids of messages that now have both labels.
    pub conflicts: Examples,
    pub table: Option<TableAccount>,
    pub unused_rules: Vec<String>,
    pub rebuilt: u64,
    pub simulations: u64,
    pub wrappers: u64,
    pub inline_forwards: u64,
    pub unquoted_lines: u64,
    pub labelled_by_a_filter: bool,
    #[serde(skip)]
    pub is_unwrapped: bool,
    #[serde(skip)]
    pub has_stated_selection: bool,
    /// Named as having selected the mail, and not in the plan.
    #[serde(skip)]
    pub unknown_product: Option<String>,
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Labels {
    pub attack: u64,
    pub legit: u64,
    pub unlabelled: u64,
}

#[derive(Serialize)]
pub struct FolderAccount {
    pub name: String,
    pub read: u64,
    #[serde(flatten)]
    pub labels: Labels,
}

#[derive(Default, Serialize)]
pub struct Examples {
    pub count: u64,
    pub examples: Vec<String>,
}

#[derive(Serialize)]
pub struct Failure {
    pub place: String,
    pub problem: String,
}

/// The ids in a table of labels.
#[derive(Default, Serialize)]
pub struct TableAccount {
    pub matched: u64,
    pub unmatched: Examples,
    pub ambiguous: Examples,
}

impl Account {
    pub(super) fn new(intake: &Intake, plan: &Plan) -> Self {
        let product = match &intake.selection {
            Some(Selection::MissedBy(product) | Selection::LabelledBy(Some(product))) => {
                Some(product)
            }
            _ => None,
        };
        Account {
            dry_run: intake.is_dry_run,
            source: intake.source_name(),
            is_unwrapped: intake.reading.unwrap,
            has_stated_selection: intake.selection.is_some(),
            unknown_product: product
                .filter(|product| !plan.products.contains_key(*product))
                .cloned(),
            ..Account::default()
        }
    }

    /// An import that is partial or empty is no success.
    pub fn is_complete(&self) -> bool {
        let is_ambiguous = self.table.as_ref().is_some_and(|table| table.ambiguous.count > 0);
        self.failed == 0 && self.added + self.duplicates > 0 && !is_ambiguous
    }

    pub(super) fn skip(&mut self, reason: &'static str, place: &Place) {
        self.skipped += 1;
        self.skips.entry(reason).or_default().note(place);
    }

    pub(super) fn fail(&mut self, place: &Place, problem: String) {
        self.failed += 1;
        if self.failures.len() < LISTED_FAILURES {
            self.failures.push(Failure { place: place.to_string(), problem });
        }
    }

    pub(super) fn count(&mut self, message: &Ready, added: Added) {
        match added {
            Added::New(_) => self.added += 1,
            Added::Duplicate(_) => self.duplicates += 1,
        }
        self.rebuilt += u64::from(message.rebuilt);
        self.simulations += u64::from(message.inspection.is_simulation);
        self.wrappers += u64::from(message.inspection.forward == Some(Forward::Attached));
        self.inline_forwards += u64::from(message.inspection.forward == Some(Forward::Inline));
        self.unquoted_lines += message.unquoted_lines;
    }

    pub(super) fn count_label(&mut self, folder: usize, label: Option<Label>) {
        for labels in [&mut self.labels, &mut self.folders[folder].labels] {
            *match label {
                Some(Label::Attack) => &mut labels.attack,
                Some(Label::Legit) => &mut labels.legit,
                None => &mut labels.unlabelled,
            } += 1;
        }
    }

    pub(super) fn new_folder(&mut self, name: &str) -> usize {
        self.folders.push(FolderAccount { name: name.into(), read: 0, labels: Labels::default() });
        self.folders.len() - 1
    }
}

impl Examples {
    pub(super) fn note(&mut self, example: impl ToString) {
        self.count += 1;
        if self.examples.len() < EXAMPLES {
            self.examples.push(example.to_string());
        }
    }
}
