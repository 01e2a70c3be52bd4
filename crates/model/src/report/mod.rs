//! The report: everything that mailtrial concludes from the rows. Its JSON is a public contract.

mod caveats;
mod product;
mod rate;
mod summary;

use mailtrial_stats::Confidence;
use serde::Serialize;

pub use caveats::{Caveat, CaveatKind};
pub use product::{Accuracy, Counts, KnownMisses, ProductReport, Slice, UnresolvedCounts};
pub use rate::Rate;

use crate::{Campaigns, Label, Plan, ProductTally, Rows, Truth};

#[derive(Debug, Serialize)]
pub struct Report {
    pub schema: u32,
    pub title: Option<String>,
    pub confidence: Confidence,
    /// The result in plain sentences, a paragraph each.
    pub summary: Vec<String>,
    pub mail: Mail,
    pub products: Vec<ProductReport>,
    pub weights: indexmap::IndexMap<String, f64>,
    pub caveats: Vec<Caveat>,
}

/// How many messages there are, whatever was done with them.
#[derive(Debug, Default, Serialize)]
pub struct Mail {
    pub attack: u64,
    pub legit: u64,
    pub unlabelled: u64,
    /// Given both labels.
    pub conflicts: u64,
}

impl Report {
    pub fn new(rows: &Rows, plan: &Plan) -> Report {
        let campaigns = Campaigns::of(rows);
        let tallies: Vec<_> = rows
            .products
            .iter()
            .map(|column| ProductTally::new(rows, &campaigns, column))
            .collect();
        let mut report = Report {
            schema: 1,
            title: plan.title.clone(),
            confidence: plan.confidence,
            summary: Vec::new(),
            mail: Mail::of(rows),
            products: tallies.iter().map(|tally| ProductReport::new(tally, rows, plan)).collect(),
            weights: plan.weights.iter().map(|(name, weight)| (name.clone(), weight.0)).collect(),
            caveats: Vec::new(),
        };
        report.caveats = caveats::find(&report, rows, &campaigns, plan);
        report.summary = summary::write(&report);
        report
    }
}

impl Mail {
    pub fn of(rows: &Rows) -> Mail {
        let mut mail = Mail::default();
        for (group, size) in rows.groups.iter().zip(rows.group_sizes()) {
            *match (group.truth, group.truth.label()) {
                (_, Some(Label::Attack)) => &mut mail.attack,
                (_, Some(Label::Legit)) => &mut mail.legit,
                (Truth::Conflict, None) => &mut mail.conflicts,
                (_, None) => &mut mail.unlabelled,
            } += size;
        }
        mail
    }

    pub fn labelled(&self, label: Label) -> u64 {
        match label {
            Label::Attack => self.attack,
            Label::Legit => self.legit,
        }
    }
}
