//! What a product's errors would cost 1,000 mailboxes in a year.

use mailtrial_stats::Confidence;
use serde::Serialize;

use super::{Caveat, CaveatKind, Rate, Report};
use crate::{Group, Label, Plan, ProductTally};

#[derive(Clone, Debug, Serialize)]
pub struct Loss {
    pub currency: Option<String>,
    pub expected: f64,
    pub low: f64,
    pub high: f64,
    pub flag_nothing: f64,
    pub flag_everything: f64,
}

impl Loss {
    /// `None` unless the plan has costs and traffic, and every rate that they need was measured.
    pub fn new(tally: &ProductTally, plan: &Plan) -> Option<Loss> {
        let money = plan.money.as_ref()?;
        let traffic = &plan.traffic;
        let mailboxes = traffic.mailboxes?.get() as f64;
        let a_year = traffic.messages_per_day?.get() as f64 * 365.0 * 1000.0 / mailboxes;
        let attacks = a_year * traffic.attack_share?.get();
        let named_share: f64 = money.categories.values().map(|category| category.share.get()).sum();
        if mailboxes == 0.0 || named_share > 1.0 + 1e-9 {
            return None;
        }
        // What each kind of mail would cost if all of it were got wrong.
        let mut stakes = vec![
            (Label::Legit, (a_year - attacks) * money.false_alarm.0),
            (Label::Attack, attacks * (1.0 - named_share) * money.miss.0),
        ];
        stakes.extend(
            money
                .categories
                .values()
                .map(|of| (Label::Attack, attacks * of.share.get() * of.miss.0)),
        );
        let named = |group: &Group| {
            let category = group.category.as_ref()?;
            money.categories.keys().position(|name| name.to_lowercase() == category.to_lowercase())
        };
        let slices = tally.slices(stakes.len(), |label, group| {
            Some(label.pick(named(group).map_or(1, |index| index + 2), 0))
        });
        // The bounds of all the rates must hold together.
        let each = Confidence::try_from(
            (1.0 - plan.confidence.risk() / stakes.len() as f64).min(0.999999),
        )
        .ok()?;
        let currency = money.currency.clone();
        let mut loss = Loss {
            currency,
            expected: 0.0,
            low: 0.0,
            high: 0.0,
            flag_nothing: 0.0,
            flag_everything: 0.0,
        };
        for (&(label, stake), slice) in
            stakes.iter().zip(&slices).filter(|((_, stake), _)| *stake > 1e-6)
        {
            let rate = Rate::new(&slice.last, label, each)?;
            let views = [Some(rate.messages), rate.campaigns, rate.worst].into_iter().flatten();
            loss.expected += stake * rate.rate;
            loss.low += stake * views.clone().map(|bounds| bounds.low).fold(1.0, f64::min);
            loss.high += stake * views.map(|bounds| bounds.high).fold(0.0, f64::max);
            *label.pick(&mut loss.flag_nothing, &mut loss.flag_everything) += stake;
        }
        Some(loss)
    }
}

pub fn caveat(report: &Report, plan: &Plan) -> Option<Caveat> {
    let is_missing =
        report.products.iter().any(|product| product.last.judged() > 0 && product.loss.is_none());
    plan.money.as_ref().filter(|_| is_missing).map(|_| {
        Caveat::new(
            CaveatKind::NotMeasured,
            "The expected loss needs messages_per_day, attack_share and mailboxes under [traffic], shares under \
             [money] that add up to 100% at most, and judged mail of every kind that has a cost. One of these \
             is lacking.",
        )
    })
}
