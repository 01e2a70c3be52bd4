//! Holds rates against limits. `check`, `claim` and `replay --until-decided` all judge the same
//! [`Evidence`] by the same rule.

pub mod claim;
mod evidence;
mod sequential;

use mailtrial_stats::{
    Bounds, Confidence,
    size::{self, Design},
};
use serde::Serialize;

pub use evidence::Evidence;
pub use sequential::Walk;

use self::evidence::{NOT_RUN, UNRESOLVED};
use crate::{
    Column, Plan, Rows,
    figures::{count, messages, percent},
    plan::Scope,
    report::Rate,
};

/// Ordered so that the greatest of several is the decision on them all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Decision {
    Pass,
    Undecided,
    Fail,
}

/// One product's rate against one limit.
#[derive(Clone, Debug, Serialize)]
pub struct Check {
    pub measure: &'static str,
    pub category: Option<String>,
    pub limit: f64,
    pub decision: Decision,
    pub rate: Option<Rate>,
    /// What must clear the limit for a pass: the highest one-sided bound, by message or by
    /// campaign, with every gap an error.
    pub upper: f64,
    /// What must be above the limit for a fail: the lowest `low`, with no gap an error.
    pub low: f64,
    /// About how many more independent messages would decide, if errors keep their rate.
    pub more_messages: Option<u64>,
    /// The decision and its reason, in plain sentences.
    pub message: String,
}

impl Decision {
    fn between(low: f64, upper: f64, limit: f64) -> Decision {
        match () {
            () if upper <= limit => Decision::Pass,
            () if low > limit => Decision::Fail,
            () => Decision::Undecided,
        }
    }
}

impl Check {
    /// The product against every limit in the plan.
    pub fn all(rows: &Rows, column: &Column, plan: &Plan) -> Vec<Check> {
        let check =
            |(scope, limit)| Check::new(&Evidence::of(rows, column, scope), limit, plan.confidence);
        plan.limits.iter().map(check).collect()
    }

    pub fn new(evidence: &Evidence, limit: f64, confidence: Confidence) -> Check {
        let upper = evidence.weakest(UNRESOLVED | NOT_RUN, confidence).map_or(1.0, |b| b.upper);
        let low = evidence.low(confidence);
        let decision = Decision::between(low, upper, limit);
        let mut check = Check {
            measure: evidence.scope.label.measure(),
            category: evidence.scope.category.map(String::from),
            limit,
            decision,
            rate: evidence.rate(confidence),
            upper,
            low,
            more_messages: None,
            message: String::new(),
        };
        check.message = check.finding(evidence, confidence);
        if decision == Decision::Undecided {
            let (more_messages, remedy) = remedy(evidence, limit, confidence);
            check.more_messages = more_messages;
            check.message = [check.message, remedy].join(" ").trim_end().into();
        }
        check
    }

    /// The same for a rate that was estimated from a review of live mail.
    pub fn of_estimate(
        scope: Scope,
        rate: Option<Rate>,
        limit: f64,
        confidence: Confidence,
    ) -> Check {
        let all = || {
            rate.iter().flat_map(|rate| [Some(rate.messages), rate.campaigns, rate.worst]).flatten()
        };
        let upper = all().map(|bounds| bounds.upper).reduce(f64::max).unwrap_or(1.0);
        // Mail without a verdict could lower the rate too, by an amount that is not estimated.
        let low = all()
            .map(|bounds| bounds.low)
            .reduce(f64::min)
            .filter(|_| rate.is_some_and(|rate| rate.worst.is_none()));
        let low = low.unwrap_or(0.0);
        let decision = Decision::between(low, upper, limit);
        let (standing, remedy) = match decision {
            Decision::Pass => ("is under", ""),
            Decision::Fail => ("is over", ""),
            Decision::Undecided => {
                ("is not shown to be under", " `mailtrial review --goal rates` narrows that.")
            }
        };
        Check {
            measure: scope.label.measure(),
            category: scope.category.map(String::from),
            limit,
            decision,
            rate,
            upper,
            low,
            more_messages: None,
            message: format!(
                "The {} {standing} {}: from the review of live mail it is between {} and {}, at {confidence} confidence.{remedy}",
                scope.rate_name(),
                percent(limit),
                percent(low),
                percent(upper),
            ),
        }
    }

    fn finding(&self, evidence: &Evidence, confidence: Confidence) -> String {
        let Scope { label, .. } = evidence.scope;
        let (name, limit) = (evidence.scope.rate_name(), percent(self.limit));
        let Some(rate) = self.rate else {
            return format!("The {name} is not measured, so it is not shown to be under {limit}.");
        };
        let mut found =
            format!("{} of {} ({})", count(rate.k), label.counted(rate.n), percent(rate.rate));
        if let Some(once) = rate.campaigns {
            found +=
                &format!(", or {} of {} with each campaign once", count(once.k), count(once.n));
        }
        let at_worst = match evidence.gaps(UNRESOLVED | NOT_RUN) {
            0 => String::new(),
            gaps => format!(" if the {} without a verdict went the worst way", messages(gaps)),
        };
        let (low, upper) = (percent(self.low), percent(self.upper));
        let (standing, bound) = match self.decision {
            Decision::Pass => ("is under", format!("is at most {upper}{at_worst}")),
            Decision::Fail => ("is over", format!("is at least {low}")),
            Decision::Undecided => {
                ("is not shown to be under", format!("could be as high as {upper}{at_worst}"))
            }
        };
        format!("The {name} {standing} {limit}: {found}. At {confidence} confidence it {bound}.")
    }
}

/// What would decide, and the further messages that it takes if that is the way.
fn remedy(evidence: &Evidence, limit: f64, confidence: Confidence) -> (Option<u64>, String) {
    let plural = evidence.scope.label.plural();
    let (not_run, unresolved) = (evidence.gaps(NOT_RUN), evidence.gaps(UNRESOLVED));
    let judged = evidence.weakest(0, confidence);
    let gaps_decide = judged.is_none_or(|bounds| bounds.upper <= limit || bounds.low > limit);
    let bounds = match judged {
        _ if not_run > 0 => return (None, format!("Run the {} not yet run.", messages(not_run))),
        _ if unresolved > 0 && gaps_decide => {
            let advice = format!("Get verdicts for the {} unresolved.", messages(unresolved));
            return (None, advice);
        }
        _ if evidence.is_sequential => return (None, String::new()),
        None => return (None, format!("Add such {plural}, or wait for their windows to close.")),
        Some(bounds) if bounds.low > limit => {
            let advice = "The count by message and the count by campaign disagree, and a pass \
                          or a fail needs both. Add more varied mail.";
            return (None, advice.into());
        }
        Some(bounds) => bounds,
    };
    let Bounds { k, n, rate, .. } = bounds;
    let more = |total: u64| total.saturating_sub(n).max(1);
    let at_this_rate = size::to_settle(rate, limit, n, confidence).map(more);
    let worst = evidence.weakest(UNRESOLVED, confidence).unwrap_or(bounds);
    let if_clean = Design::allowing(worst.k, limit, confidence)
        .map(|design| design.messages.saturating_sub(worst.n).max(1));
    let unit = match evidence.has_copies {
        true => format!("more {plural} that are not copies"),
        false => format!("more {plural}"),
    };
    let mut advice: Vec<_> = if_clean
        .map(|more| format!("A pass takes {} {unit} with no further error.", count(more)))
        .into_iter()
        .collect();
    if unresolved > 0 {
        advice.push(format!(
            "It takes fewer once the {} unresolved have verdicts.",
            messages(unresolved)
        ));
    } else if k > 0 {
        advice.push(match at_this_rate {
            Some(more) => format!(
                "If errors keep their rate, about {} more would show it to be {}.",
                count(more),
                if rate < limit { "under" } else { "over" },
            ),
            None => "If errors keep their rate, it is too near the limit for any test.".into(),
        });
    }
    (at_this_rate.filter(|_| unresolved == 0), advice.join(" "))
}
