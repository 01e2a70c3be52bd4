//! Replays only as much mail as it takes to decide the gate.

use std::ops::ControlFlow;

use anyhow::Result;
use mailtrial_model::{
    Observed, Plan, Verdict,
    figures::{count, messages},
    gate::{Decision, Walk},
};
use serde::Serialize;

use super::{Replay, Replayed, Rounds, is_left};
use crate::{
    context::{Context, Exit},
    gate::{self, Standing},
    render::Document,
};

#[derive(Serialize)]
pub struct Decided {
    #[serde(flatten)]
    standing: Standing,
    /// How many messages of the planned order the decision rests on.
    messages: u64,
    available: u64,
    /// By this command. It is fewer after a resume, and more where scans were under way at the end.
    scanned: u64,
    first_error: Option<String>,
    /// Why the run gave up on the filter.
    stopped: Option<String>,
}

struct Gate<'a> {
    walk: Walk<'a>,
    /// By row: the verdict, once it needs no further scan.
    known: Vec<Option<Verdict>>,
}

impl Rounds for Gate<'_> {
    fn next(&mut self) -> Option<Vec<usize>> {
        self.walk.decision.is_none().then(|| self.walk.needed(&self.known))
    }

    fn on_result(&mut self, message: usize, observed: Observed) -> ControlFlow<()> {
        self.known[message] = Some(observed.into());
        self.walk.advance(|message| self.known[message]);
        self.walk.decision.map_or(ControlFlow::Continue(()), |_| ControlFlow::Break(()))
    }
}

impl Replay<'_> {
    /// `plan` holds the limits, and `order` is the whole planned order.
    pub fn until_decided(&self, plan: &Plan, order: &[usize]) -> Result<Decided> {
        let rows = &self.loaded.rows;
        let column = rows.products.iter().find(|column| column.name == self.name);
        let column = column.expect("the name is from the plan");
        let known: Vec<_> =
            column.verdicts.iter().map(|v| (!is_left(v.delivery)).then_some(v.last)).collect();
        let walk = Walk::new(rows, column, plan, order, &known);

        // Before the first scan, so that not even a killed run is read with exact bounds.
        let mut writer = self.trial.writer()?;
        writer.start_run(self.name, "until-decided", &self.filter.product.deciding_settings())?;
        writer.commit()?;
        drop(writer);

        let mut gate = Gate { walk, known };
        let Replayed { judged, errors, first_error, stopped, .. } = self.run_rounds(&mut gate)?;
        let (walk, scanned) = (gate.walk, judged + errors);
        let [fnr, fpr] = walk.rates();
        let decision = walk.decision.unwrap_or(Decision::Undecided);
        let standing =
            Standing { name: self.name.into(), decision, fnr, fpr, checks: walk.checks() };
        let (messages, available) = (walk.taken as u64, order.len() as u64);
        let stopped = stopped.filter(|_| walk.decision.is_none());
        Ok(Decided { standing, messages, available, scanned, first_error, stopped })
    }
}

impl Decided {
    pub fn print(all: &[Decided], context: &Context) -> Result<Exit> {
        let json = serde_json::json!({
            "decision": all.iter().map(|one| one.standing.decision).max(),
            "messages": all.iter().map(|one| one.messages).max(),
            "products": all,
        });
        context.print(&json, || {
            let mut document = Document::default();
            all.iter().for_each(|one| one.describe(&mut document));
            document
        })?;
        Ok(match all.iter().all(|one| one.stopped.is_some() && one.scanned == 0) {
            true => Exit::CouldNotRun,
            false => gate::exit(all.iter().map(|one| &one.standing)),
        })
    }

    fn describe(&self, document: &mut Document) {
        let after = format!("after {} of {}", count(self.messages), messages(self.available));
        let is_over = gate::exit([&self.standing].into_iter()) == Exit::LimitBroken;
        let opening = match (self.standing.decision, &self.stopped) {
            (_, Some(reason)) => format!(
                "is undecided {after}, where the run stopped: {reason}. Put that right, and the same \
                 command goes on from there."
            ),
            (Decision::Pass, _) => format!("passes, {after}."),
            _ if is_over => format!("is over a limit, {after}."),
            (Decision::Fail, _) => format!(
                "fails {after}: it is not shown to be under the limit, and a filter at half of it \
                 would seldom have erred so often. It is not shown to be over the limit either. \
                 `mailtrial replay` does the rest, to measure it closely."
            ),
            (Decision::Undecided, _) => {
                format!(
                    "is undecided {after}: the mail ran out. Add more, and run the same command."
                )
            }
        };
        self.standing.describe(document, &opening);
        if let Some(error) = &self.first_error {
            document.paragraph(format!("Failed scans count against a pass. The first: {error}."));
        }
    }
}
