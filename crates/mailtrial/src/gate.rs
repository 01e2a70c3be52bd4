//! What `check`, `claim` and `replay --until-decided` share: the limits as flags, and how a
//! product's standing is told.

use std::str::FromStr;

use anyhow::{Result, ensure};
use mailtrial_model::{
    BadNumber, Label, Limit, Plan,
    figures::{count, percent},
    gate::{Check, Decision},
    plan::Scope,
    report::{ProductReport, Rate},
};
use serde::Serialize;

use crate::{context::Exit, render::Document};

#[derive(clap::Args)]
pub struct LimitFlags {
    /// The highest miss rate to accept, such as 2%, or bec=1% for one category. May be repeated
    #[arg(long, value_name = "R", allow_negative_numbers = true)]
    max_fnr: Vec<LimitFlag>,

    /// The highest false alarm rate to accept, such as 1/2500, or bulk=1%. May be repeated
    #[arg(long, value_name = "R", allow_negative_numbers = true)]
    max_fpr: Vec<LimitFlag>,
}

#[derive(Clone)]
struct LimitFlag {
    category: Option<String>,
    limit: Limit,
}

/// One product against all the limits.
#[derive(Serialize)]
pub struct Standing {
    pub name: String,
    pub decision: Decision,
    pub fnr: Option<Rate>,
    pub fpr: Option<Rate>,
    pub checks: Vec<Check>,
}

impl FromStr for LimitFlag {
    type Err = BadNumber;

    fn from_str(text: &str) -> Result<Self, BadNumber> {
        let (category, limit) = text.rsplit_once('=').unwrap_or(("", text));
        let category = Some(category.trim()).filter(|name| !name.is_empty()).map(String::from);
        Ok(LimitFlag { category, limit: limit.parse()? })
    }
}

impl LimitFlags {
    pub fn are_given(&self) -> bool {
        !self.max_fnr.is_empty() || !self.max_fpr.is_empty()
    }

    /// The plan with each flag in place of the same limit. Its other limits still hold.
    pub fn laid_over(&self, plan: &Plan) -> Result<Plan> {
        let mut plan = plan.clone();
        for label in Label::ALL {
            for flag in label.pick(&self.max_fnr, &self.max_fpr) {
                plan.limits.set(Scope { label, category: flag.category.as_deref() }, flag.limit);
            }
        }
        ensure!(
            !plan.limits.is_empty(),
            "there is no limit to hold a filter to: give --max-fnr or --max-fpr, such as --max-fpr 0.1%, \
             or set them under [limits] in trial.toml"
        );
        Ok(plan)
    }
}

impl Standing {
    pub fn of(product: ProductReport) -> Standing {
        Standing {
            decision: product.decision().unwrap_or(Decision::Undecided),
            name: product.name,
            fnr: product.last.fnr,
            fpr: product.last.fpr,
            checks: product.checks,
        }
    }

    /// Says how the product stands with each limit, and then both of its rates.
    pub fn describe(&self, document: &mut Document, opening: &str) {
        document.paragraph(format!("{} {opening}", self.name));
        document.list(self.checks.iter().map(|check| check.message.clone()));
        document.paragraph(both_rates("It", self.fnr, self.fpr));
    }
}

/// A limit on one rate is met by flagging everything or nothing, so both are always told.
pub fn both_rates(subject: &str, fnr: Option<Rate>, fpr: Option<Rate>) -> String {
    let [misses, false_alarms] = Label::ALL.map(|label| match label.pick(fnr, fpr) {
        Some(rate) => format!(
            "{} {}{} of {} ({}; {} to {})",
            label.error_verb(),
            if rate.estimated { "an estimated " } else { "" },
            count(rate.k),
            label.counted(rate.n),
            percent(rate.rate),
            percent(rate.low),
            percent(rate.high),
        ),
        None => format!("has no measured {}", label.rate_name()),
    });
    format!("{subject} {misses} and {false_alarms}.")
}

/// Only a rate that is shown to be over its limit exits with 1.
pub fn exit<'a>(standings: impl Iterator<Item = &'a Standing> + Clone) -> Exit {
    let mut checks = standings.clone().flat_map(|standing| &standing.checks);
    if checks.any(|check| check.decision == Decision::Fail) {
        Exit::LimitBroken
    } else if standings.map(|standing| standing.decision).max() == Some(Decision::Pass) {
        Exit::Done
    } else {
        Exit::Incomplete
    }
}
