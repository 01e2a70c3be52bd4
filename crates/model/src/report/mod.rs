//! The report: everything that mailtrial concludes from the rows. Its JSON is a public contract.

mod caveats;
mod comparisons;
mod leaders;
mod loss;
mod measures;
mod pairs;
mod points;
mod product;
mod ranking;
mod rate;
mod record;
mod rules;
mod soundness;
mod stacks;
mod stream;
mod summary;
mod thresholds;
mod timeline;
mod vbspam;

use mailtrial_stats::Confidence;
use serde::Serialize;

pub use caveats::{Caveat, CaveatKind};
pub use comparisons::{Comparison, Test, Withheld};
pub use leaders::{Leader, Table};
pub use loss::Loss;
pub use measures::Measures;
pub use pairs::Overlap;
pub use points::{Points, Rating};
pub use product::{Accuracy, Counts, KnownMisses, ProductReport, Slice, UnresolvedCounts};
pub use rate::Rate;
pub use record::{Lock, ProductRecord, Record, SourceRecord};
pub use rules::RuleHits;
pub use stacks::{Addition, Stack, mask_unseen};
pub use stream::{Estimates, Progress, Question, StratumReport, StreamReport};
pub use thresholds::{AtEqualFalseAlarms, AtFixedRate, Point, ScoreReport, Setting, Thresholds};
pub use timeline::{CatchRate, Delay, Stay, Stretch};
pub use vbspam::VbSpam;

use crate::{
    Campaigns, History, Label, Plan, ProductTally, Rows, Truth, figures::without_addresses,
};

#[derive(Debug, Serialize)]
pub struct Report {
    pub schema: u32,
    pub title: Option<String>,
    pub confidence: Confidence,
    /// The result in plain sentences, a paragraph each.
    pub summary: Vec<String>,
    pub mail: Mail,
    pub products: Vec<ProductReport>,
    pub comparisons: Vec<Comparison>,
    /// For each product that has others behind it.
    pub stacks: Vec<Stack>,
    pub thresholds: Thresholds,
    /// For a web page of a trial. `mailtrial trend` has its JSON.
    #[serde(skip)]
    pub trend: Option<crate::trend::Trend>,
    /// `None` where there is no live mail.
    pub stream: Option<StreamReport>,
    pub weights: indexmap::IndexMap<String, f64>,
    pub leaders: Vec<Leader>,
    /// The gravest first.
    pub caveats: Vec<Caveat>,
    /// `None` for tables, which have no history.
    pub record: Option<Record>,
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
        let comparisons = comparisons::all(rows, &campaigns, &tallies, plan);
        let mut report = Report {
            schema: 1,
            title: plan.title.clone(),
            confidence: plan.confidence,
            summary: Vec::new(),
            mail: Mail::of(rows),
            products: tallies.iter().map(|tally| ProductReport::new(tally, rows, plan)).collect(),
            thresholds: Thresholds::new(rows, &campaigns, &comparisons, plan),
            comparisons,
            stream: None,
            trend: None,
            stacks: Vec::new(),
            weights: plan.weights.iter().map(|(name, weight)| (name.clone(), weight.0)).collect(),
            leaders: Vec::new(),
            caveats: Vec::new(),
            record: None,
        };
        report.caveats = caveats::find(&report, rows, &campaigns, plan);
        report.add_caveats(soundness::of_rows(&report, rows, plan));
        report.add_caveats(loss::caveat(&report, plan));
        report.leaders = leaders::find(&report.products);
        report.add_caveats(comparisons::caveats(&report.comparisons));
        report.summary = [ranking::write(&report), summary::write(&mut report)].concat();
        report.add_stream(rows, &campaigns, plan);
        report.stacks = stacks::find(&report, rows, &campaigns, plan);
        report.summary.splice(0..0, report.stacks.iter().map(Stack::paragraph));
        report
    }

    /// With what a trial knows beyond its rows. `public` is the public form of `plan`. Only a locked
    /// trial needs the fingerprint of its `corpus`.
    pub fn of_trial(
        rows: &Rows,
        plan: &Plan,
        public: &Plan,
        history: &History,
        corpus: impl FnOnce() -> String,
    ) -> Report {
        let mut report = Report::new(rows, plan);
        let mut record = Record::new(rows, plan, public, history);
        record.corpus_fingerprint = record.lock.is_some().then(corpus);
        report.add_caveats(soundness::of_trial(&report, &record, rows, plan, history));
        report.add_caveats(history.caveats.clone());
        if history.caveats.iter().any(|caveat| caveat.kind == CaveatKind::MadeUpMail) {
            report.summary.insert(0, "This is a demo. All of its mail is made up.".into());
        }
        let names = record.sources.iter_mut().map(|source| &mut source.name);
        for text in names.chain(report.caveats.iter_mut().map(|caveat| &mut caveat.message)) {
            *text = without_addresses(text);
        }
        Report { record: Some(record), ..report }
    }

    pub fn add_caveats(&mut self, caveats: impl IntoIterator<Item = Caveat>) {
        for caveat in caveats {
            if !self.caveats.contains(&caveat) {
                self.caveats.push(caveat);
            }
        }
        self.caveats.sort_by_key(|caveat| caveat.kind);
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
