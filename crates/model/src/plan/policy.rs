//! What the user will accept of a filter, and what their mail is like.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::{Money, Plan};
use crate::{Count, Label, Limit};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    pub max_fnr: Option<Limit>,
    pub max_fpr: Option<Limit>,
    /// The chance that a sequential run does not give up on a filter at half of every limit.
    pub power: Option<Limit>,
    pub categories: IndexMap<String, CategoryLimits>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CategoryLimits {
    pub max_fnr: Option<Limit>,
    pub max_fpr: Option<Limit>,
}

/// The user's real stream, which a sample seldom mirrors.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Traffic {
    /// Attacks and good mail together.
    pub messages_per_day: Option<Count>,
    pub attack_share: Option<Limit>,
    /// How many mailboxes receive it.
    pub mailboxes: Option<Count>,
}

/// The mail behind one rate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scope<'a> {
    pub label: Label,
    pub category: Option<&'a str>,
}

impl Limits {
    /// The overall limits first.
    pub fn iter(&self) -> impl Iterator<Item = (Scope<'_>, f64)> {
        let categories = self.categories.iter();
        let named = categories.map(|(name, of)| (Some(name.as_str()), of.max_fnr, of.max_fpr));
        [(None, self.max_fnr, self.max_fpr)].into_iter().chain(named).flat_map(
            |(category, max_fnr, max_fpr)| {
                Label::ALL.into_iter().filter_map(move |label| {
                    Some((Scope { label, category }, label.pick(max_fnr, max_fpr)?.get()))
                })
            },
        )
    }

    pub fn is_empty(&self) -> bool {
        self.iter().next().is_none()
    }

    pub fn set(&mut self, scope: Scope, limit: Limit) {
        let (max_fnr, max_fpr) = match scope.category {
            None => (&mut self.max_fnr, &mut self.max_fpr),
            Some(name) => {
                let known = self.categories.keys().find(|known| scope.has_category(Some(known)));
                let name = known.map_or(name, String::as_str).to_owned();
                let limits = self.categories.entry(name).or_default();
                (&mut limits.max_fnr, &mut limits.max_fpr)
            }
        };
        *scope.label.pick(max_fnr, max_fpr) = Some(limit);
    }
}

impl Scope<'_> {
    pub fn has_category(&self, category: Option<&str>) -> bool {
        self.category.is_none_or(|wanted| {
            category.is_some_and(|name| name.to_lowercase() == wanted.to_lowercase())
        })
    }

    /// `miss rate`, `miss rate in bec`
    pub fn rate_name(&self) -> String {
        let category = self.category.map(|name| format!(" in {name}")).unwrap_or_default();
        format!("{}{category}", self.label.rate_name())
    }
}

impl Plan {
    /// How many misses are as bad as one false alarm: as stated, or as the money table has it, or else
    /// SpamAssassin's default.
    pub fn false_alarm_cost(&self) -> f64 {
        let in_money = |money: &Money| {
            let dearer =
                money.categories.values().map(|of| of.share.get() * (of.miss.0 - money.miss.0));
            Some(money.false_alarm.0 / (money.miss.0 + dearer.sum::<f64>()))
                .filter(|cost| cost.is_finite())
        };
        let stated = self.false_alarm_cost.map(|cost| cost.0);
        stated.or(self.money.as_ref().and_then(in_money)).unwrap_or(50.0)
    }
}

impl Traffic {
    /// The stated share, or else that of a sample of this size.
    pub fn attack_share_or(&self, attacks: u64, legit: u64) -> f64 {
        self.attack_share.map_or(attacks as f64 / (attacks + legit) as f64, Limit::get)
    }
}
