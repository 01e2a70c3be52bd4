use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use mailtrial_model::{Duration, Instant, Plan, Report};
use mailtrial_tables::{Findings, Joined, join};
use serde::Serialize;

use crate::{
    context::{Context, Exit},
    gate::{self, Standing},
    output::Output,
    render::Document,
    tables::{Tables, describe},
    toml_file,
};

/// Report on tables of labels and verdicts, with no trial
///
/// A table has the columns id and label (and perhaps category, technique, campaign), or id and
/// outcome (and perhaps product, recipient, score, actor, and either final or time), or both sets.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  mailtrial score results.csv
  mailtrial score vendor-a.csv vendor-b.xlsx --labels labels.csv --html report.html
  mailtrial score threats.csv --labels labels.csv --listed quarantine --absent inbox
  mailtrial score ham.log spam.log")]
pub struct Score {
    #[command(flatten)]
    pub tables: Tables,

    /// A file like trial.toml, for confidence, weights, points, limits, costs and traffic. With
    /// limits, it exits as `check` does
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,

    /// How long after delivery a removal still counts as a catch [default: 48h]
    #[arg(long, value_name = "DURATION")]
    window: Option<Duration>,

    /// What a product does this soon after delivery counts as delivery [default: 60s]
    #[arg(long, value_name = "DURATION")]
    grace: Option<Duration>,

    /// Report as things stood at this time, such as 2027-01-31T12:00Z [default: the latest time in
    /// the tables]
    #[arg(long, value_name = "TIME")]
    as_of: Option<Instant>,

    #[command(flatten)]
    output: Output,
}

pub const NO_TABLE: &str = "name a table to score. `mailtrial score --help` has examples";

#[derive(Serialize)]
struct Scored<'a> {
    #[serde(flatten)]
    report: &'a Report,
    join: &'a Findings,
}

impl Score {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let tables = self.tables.tables()?;
        ensure!(!tables.is_empty(), NO_TABLE);
        self.output.spare(tables.iter().map(|table| Path::new(&table.name)))?;
        let plan = self.plan()?;
        let joined = join(&tables, &self.tables.options(&tables, None), &plan, self.as_of())?;
        self.report(joined, &plan, context)
    }

    pub fn plan(&self) -> Result<Plan> {
        let plan = self.plan.as_deref().map(|path| toml_file::read(path, Plan::parse));
        let mut plan = plan.transpose()?.unwrap_or_default();
        plan.window = self.window.unwrap_or(plan.window);
        plan.grace = self.grace.unwrap_or(plan.grace);
        Ok(plan)
    }

    pub fn as_of(&self) -> Option<i64> {
        self.as_of.map(Instant::millis)
    }

    pub fn report(&self, joined: Joined, plan: &Plan, context: &Context) -> Result<Exit> {
        let Joined { mut rows, findings } = joined;
        mailtrial_model::report::mask_unseen(&mut rows.products, plan);
        let mut report = Report::new(&rows, plan);
        report.caveats.splice(..0, findings.gaps().chain(findings.caveats()));
        let mut appendix = Document::default();
        if !plan.limits.is_empty() {
            appendix.subheading("Against the limits").list(report.products.iter().flat_map(
                |product| {
                    product
                        .checks
                        .iter()
                        .map(|check| format!("{}: {}", product.name, check.message))
                },
            ));
        }
        describe(appendix.subheading("How the tables joined"), &findings);
        let scored = Scored { report: &report, join: &findings };
        self.output.write_with(context, &report, &scored, appendix)?;
        let standings: Vec<_> = report.products.into_iter().map(Standing::of).collect();
        let exit = if plan.limits.is_empty() { Exit::Done } else { gate::exit(standings.iter()) };
        Ok(if exit == Exit::Done && findings.is_incomplete() { Exit::Incomplete } else { exit })
    }
}
