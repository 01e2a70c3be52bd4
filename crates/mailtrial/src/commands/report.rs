use anyhow::Result;
use mailtrial_ledger::{Loaded, Trial};
use mailtrial_model::{
    History, Instant,
    report::{self, Caveat, CaveatKind},
    trend::Trend,
};

use crate::{
    context::{Context, Exit},
    output::Output,
    rules,
};

/// Show each filter's miss rate and false alarm rate, with their bounds
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  mailtrial report\n  mailtrial report --html report.html\n  mailtrial report --markdown report.md --csv figures"
)]
pub struct Report {
    /// Report as things stood at this time, such as 2027-01-31T12:00Z [default: the latest time in
    /// the evidence]
    #[arg(long, value_name = "TIME")]
    pub as_of: Option<Instant>,

    #[command(flatten)]
    pub output: Output,
}

impl Report {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let trial = context.open()?;
        let as_of = self.as_of.map(Instant::millis);
        let loaded = trial.load(as_of)?;
        let mut report = of_trial(&trial, &loaded, as_of)?;
        rules::add_to(&mut report, &trial, &loaded)?;
        // The weeks of a scanned corpus are only when its mail was written.
        if self.output.html.is_some() && loaded.rows.products.iter().any(|column| column.has_window)
        {
            report.trend = Some(Trend::new(&loaded.rows, &trial.times(&loaded)?, &trial.plan));
        }
        self.output.write(context, &report)?;
        Ok(Exit::Done)
    }
}

/// The report of the rows, with what only the ledger knows.
pub fn of_trial(trial: &Trial, loaded: &Loaded, as_of: Option<i64>) -> Result<report::Report> {
    let history = history(trial, loaded, as_of)?;
    let (plan, corpus) = (&trial.plan, || trial.corpus_fingerprint(loaded));
    Ok(report::Report::of_trial(&loaded.rows, plan, &plan.public(), &history, corpus))
}

/// What only the ledger knows. Bundles carry it, so its caveats must hold nothing private.
pub fn history(trial: &Trial, loaded: &Loaded, as_of: Option<i64>) -> Result<History> {
    let mut history = trial.history(loaded, as_of)?;
    if loaded.rows.sources.iter().any(|source| source.name == crate::demo::SOURCE) {
        history.caveats.push(Caveat::new(
            CaveatKind::MadeUpMail,
            "The mail is made up, so the figures say nothing of real filters. Run `mailtrial init` to measure yours.",
        ));
    }
    history.caveats.extend(crate::ledger_caveats::find(trial, loaded)?);
    Ok(history)
}
