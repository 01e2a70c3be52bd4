use anyhow::{Result, ensure};
use mailtrial_model::{
    Instant,
    gate::Decision,
    report::{CaveatKind, Report},
};
use serde_json::json;

use super::product;
use crate::{
    context::{Context, Exit},
    gate::{self, LimitFlags, Standing},
    render::Document,
};

/// Hold filters to limits on their error rates, as a gate for a release
///
/// Exits with 0 only if every rate is shown to be under its limit, even if all the mail without a
/// verdict went the worst way. Exits with 1 if a rate is shown to be over, and otherwise with 3.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  mailtrial check --product rspamd --max-fnr 5% --max-fpr 1/2500
  mailtrial check --max-fnr bec=2%
  mailtrial check                      the limits in trial.toml")]
pub struct Check {
    /// Only this product [default: every product must pass]
    #[arg(long, value_name = "NAME")]
    product: Option<String>,

    #[command(flatten)]
    limits: LimitFlags,

    /// Check as things stood at this time [default: the latest time in the evidence]
    #[arg(long, value_name = "TIME")]
    as_of: Option<Instant>,
}

impl Check {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let trial = context.open()?;
        let plan = self.limits.laid_over(&trial.plan)?;
        let mut loaded = trial.load(self.as_of.map(Instant::millis))?;
        if let Some(name) = &self.product {
            product::find(&trial.plan, name)?;
        }
        ensure!(
            !loaded.rows.products.is_empty(),
            "this trial has no product to check. Add one: {}",
            context.command("product add NAME URL"),
        );
        // A gate has no use for other products, or for the analysis of thresholds, the slowest part
        // of a report. But the strata of a review rest on both.
        let is_wanted = |name: &String| self.product.as_ref().is_none_or(|wanted| wanted == name);
        if loaded.rows.sources.iter().all(|source| source.selection.part().is_none()) {
            loaded.rows.products.retain(|column| is_wanted(&column.name));
            loaded.rows.products.iter_mut().for_each(|column| column.scores.clear());
        }
        let mut report = Report::new(&loaded.rows, &plan);
        report.products.retain(|product| is_wanted(&product.name));
        // The checks speak of gaps and campaigns themselves. These say what they leave out.
        report.caveats.retain(|caveat| {
            use CaveatKind::{
                ConflictingLabels, FolderLabels, OneLabel, Pending, SelectedSource, StoppedEarly,
                Unlabelled,
            };
            [
                CaveatKind::NotSampled,
                CaveatKind::AfterTheDraw,
                OneLabel,
                ConflictingLabels,
                Unlabelled,
                StoppedEarly,
                Pending,
                SelectedSource,
                FolderLabels,
            ]
            .contains(&caveat.kind)
        });
        report.add_caveats(crate::ledger_caveats::imports(&trial, &loaded)?);
        let standings: Vec<_> = report.products.into_iter().map(Standing::of).collect();
        let decision = standings.iter().map(|standing| standing.decision).max();
        let json =
            json!({ "decision": decision, "products": standings, "caveats": report.caveats });
        context.print(&json, || {
            let mut document = Document::default();
            for standing in &standings {
                let opening = match standing.decision {
                    Decision::Pass => "passes.",
                    Decision::Fail => "fails.",
                    Decision::Undecided => "does not pass: there is too little evidence.",
                };
                standing.describe(&mut document, opening);
            }
            if !report.caveats.is_empty() {
                document.subheading("Before you rely on this");
                document.list(report.caveats.iter().map(|caveat| caveat.message.clone()));
            }
            document
        })?;
        Ok(gate::exit(standings.iter()))
    }
}
