use anyhow::Result;
use mailtrial_ledger::{Loaded, Trial};
use mailtrial_model::{
    Instant,
    figures::messages,
    report::{self, Caveat, CaveatKind},
};

use crate::{
    context::{Context, Exit},
    output::Output,
};

/// Show each filter's miss rate and false alarm rate, with their bounds
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  mailtrial report\n  mailtrial report --html report.html")]
pub struct Report {
    /// Report as things stood at this time, such as 2027-01-31T12:00Z [default: the latest time in
    /// the evidence]
    #[arg(long, value_name = "TIME")]
    as_of: Option<Instant>,

    #[command(flatten)]
    output: Output,
}

impl Report {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let trial = context.open()?;
        let loaded = trial.load(self.as_of.map(Instant::millis))?;
        self.output.write(context, &of_trial(&trial, &loaded)?)?;
        Ok(Exit::Done)
    }
}

/// The report of the rows, with what only the ledger knows.
pub fn of_trial(trial: &Trial, loaded: &Loaded) -> Result<report::Report> {
    let mut report = report::Report::new(&loaded.rows, &trial.plan);
    if loaded.rebuilt > 0 {
        let message = format!(
            "Rebuilt from Outlook items, and so not the bytes that were sent: {}. Signatures such as DKIM \
             will not verify, which can sway a filter. Use .eml files where you can.",
            messages(loaded.rebuilt),
        );
        report.caveats.push(Caveat::new(CaveatKind::RebuiltMail, message));
    }
    Ok(report)
}
