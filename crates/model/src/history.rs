//! What a trial knows beyond its rows: what was done to it and when, and what the lock holds fixed.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    Column, Label, Plan,
    figures::without_addresses,
    plan::{Change, changes},
    report::Caveat,
};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct History {
    /// Oldest first.
    pub events: Vec<Event>,
    /// In the order of the rows.
    pub backgrounds: Vec<Background>,
    /// The verdicts under the plan as it was locked, if it has been amended.
    pub original: Vec<Column>,
    /// Doubts that only the ledger shows.
    pub caveats: Vec<Caveat>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    pub time: Timestamp,
    #[serde(flatten)]
    pub act: Act,
    /// In its public form. `None` where it had not changed since the event before.
    pub plan: Option<Plan>,
    pub plan_fingerprint: String,
    /// `None` for an act that does not depend on the mail.
    pub corpus_fingerprint: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Act {
    PlanChanged,
    Run {
        product: String,
    },
    /// How a product answered when it was sent some messages again.
    Rescan {
        product: String,
        messages: u64,
        changed_verdicts: u64,
        changed_scores: u64,
    },
    Lock {
        messages: u64,
        had_verdicts: bool,
    },
    Amend {
        reason: String,
    },
    Relabel {
        messages: u64,
        reason: String,
    },
    Forget {
        messages: u64,
        bodies_only: bool,
    },
    Export,
}

impl Act {
    /// Without any address in its reason.
    pub fn public(&self) -> Act {
        let mut act = self.clone();
        if let Act::Amend { reason } | Act::Relabel { reason, .. } = &mut act {
            *reason = without_addresses(reason);
        }
        act
    }
}

/// What a trial knows of a message besides its row.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Background {
    /// From an Outlook item's properties.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_rebuilt: bool,
    /// Older than the plan's `stale_after` when the filters saw it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_stale: bool,
    /// After the lock, and with its label unchanged, it got another category, campaign or source.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_regrouped: bool,
    /// The label that it had before a review changed it, or after the lock a source did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_label: Option<Label>,
}

/// The events of a trial, oldest first.
#[derive(Clone, Copy)]
pub struct Log<'a>(pub &'a [Event]);

impl<'a> Log<'a> {
    /// Each event with the plan as it stood then.
    pub fn with_plans(self) -> impl Iterator<Item = (&'a Event, &'a Plan)> {
        let mut plan = None;
        self.0.iter().filter_map(move |event| {
            plan = event.plan.as_ref().or(plan);
            Some((event, plan?))
        })
    }

    pub fn lock(self) -> Option<(&'a Event, &'a Plan)> {
        self.with_plans().find(|(event, _)| matches!(event.act, Act::Lock { .. }))
    }

    /// The plan as it was locked, with each later product as it was at its first run.
    pub fn original(self) -> Option<Plan> {
        self.settle(false)
    }

    /// The plan as last locked or amended, with each later product as it was at its first run.
    pub fn agreed(self) -> Option<Plan> {
        self.settle(true)
    }

    fn settle(self, with_amendments: bool) -> Option<Plan> {
        let (mut agreed, mut have_run) = (None::<Plan>, Vec::new());
        for (event, plan) in self.with_plans() {
            match (&event.act, &mut agreed) {
                (Act::Lock { .. }, None) => agreed = Some(plan.clone()),
                (Act::Amend { .. }, Some(_)) if with_amendments => agreed = Some(plan.clone()),
                (Act::Run { product }, Some(_)) => have_run.push(product),
                _ => {}
            }
            // An import writes its product into the plan just after the run.
            have_run.retain(|name| {
                let Some((agreed, product)) = agreed.as_mut().zip(plan.products.get(*name)) else {
                    return true;
                };
                agreed.products.entry(name.to_string()).or_insert_with(|| product.clone());
                false
            });
        }
        agreed
    }

    /// How a public plan departs from the agreed one. A product that is new is no departure.
    pub fn departures(self, plan: &Plan) -> Vec<Change> {
        let Some(agreed) = self.agreed() else { return Vec::new() };
        let mut plan = plan.clone();
        plan.products.retain(|name, _| agreed.products.contains_key(name));
        changes(&agreed, &plan)
    }
}
