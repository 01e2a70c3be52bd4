//! The two rates turned into other labs' figures, and into the user's own traffic.

use mailtrial_stats::{compare::Estimate, measures};
use serde::Serialize;

use super::{Counts, Rate};
use crate::Plan;

#[derive(Debug, Serialize)]
pub struct Measures {
    /// TREC's logistic average misclassification.
    pub lam: Option<f64>,
    /// SpamAssassin's total cost ratio, on this sample's mix, at `false_alarm_cost`.
    pub tcr: Option<f64>,
    pub false_alarm_cost: f64,
    /// The plan's, or else the sample's.
    pub attack_share: f64,
    /// The share of flagged mail that is an attack, at `attack_share`.
    pub precision: Option<f64>,
    /// These two need both keys of the plan's traffic.
    pub daily_misses: Option<Estimate>,
    pub daily_false_alarms: Option<Estimate>,
}

impl Measures {
    /// `None` unless both rates were measured.
    pub(super) fn new(counts: &Counts, plan: &Plan) -> Option<Self> {
        let (fnr, fpr) = (counts.fnr?, counts.fpr?);
        let attack_share = plan.traffic.attack_share_or(fnr.n, fpr.n);
        let per_day = plan.traffic.attack_share.and(plan.traffic.messages_per_day);
        let daily = |rate: Rate, share: f64| {
            let mail = per_day?.get() as f64 * share;
            // Copies make the bounds by message too narrow, so those by campaign may widen them.
            let once = rate.campaigns.unwrap_or(rate.messages);
            let (low, high) = (rate.low.min(once.low), rate.high.max(once.high));
            Some(Estimate { value: rate.rate * mail, low: low * mail, high: high * mail })
        };
        let false_alarm_cost = plan.false_alarm_cost();
        Some(Measures {
            lam: measures::lam(fnr.k, fnr.n, fpr.k, fpr.n),
            tcr: measures::total_cost_ratio(fnr.k, fnr.n, fpr.k, false_alarm_cost),
            false_alarm_cost,
            attack_share,
            precision: measures::precision(fnr.rate, fpr.rate, attack_share),
            daily_misses: daily(fnr, attack_share),
            daily_false_alarms: daily(fpr, 1.0 - attack_share),
        })
    }
}
