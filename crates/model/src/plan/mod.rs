//! The plan of a trial: what people write in `trial.toml`.

mod live;
mod money;
mod points;
mod policy;
mod product;
mod provenance;
mod terms;

use indexmap::IndexMap;
use mailtrial_stats::Confidence;
use serde::{Deserialize, Serialize};

pub use live::{Feed, Tenant};
pub use money::Money;
pub use points::Points;
pub use policy::{CategoryLimits, Limits, Scope, Traffic};
pub use product::{ACCEPTED, Lists, Product};
pub use provenance::{About, Source};
pub use terms::{Change, changes};

use crate::{Duration, Selection, Timing};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Plan {
    pub title: Option<String>,
    pub confidence: Confidence,
    /// Fixes every random choice, such as the order of a replay.
    pub seed: u64,
    pub window: Duration,
    pub grace: Duration,
    /// By category of attack, for the blended miss rate.
    pub weights: IndexMap<String, Amount>,
    pub points: Points,
    pub money: Option<Money>,
    /// Mail older than this is pointed out.
    pub stale_after: Duration,
    /// The key of the hashes in fingerprints and bundles.
    pub salt: Option<String>,
    pub about: About,
    pub limits: Limits,
    pub traffic: Traffic,
    pub false_alarm_cost: Option<Amount>,
    pub sources: IndexMap<String, Source>,
    pub products: IndexMap<String, Product>,
}

/// A finite number that is not negative.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "f64")]
pub struct Amount(pub f64);

impl Default for Plan {
    fn default() -> Self {
        Plan {
            title: None,
            confidence: Confidence::default(),
            seed: 1,
            window: Duration::from_seconds(48 * 3600),
            grace: Duration::from_seconds(60),
            weights: IndexMap::new(),
            points: Points::default(),
            money: None,
            stale_after: Duration::from_seconds(183 * 86_400),
            salt: None,
            about: About::default(),
            limits: Limits::default(),
            traffic: Traffic::default(),
            false_alarm_cost: None,
            sources: IndexMap::new(),
            products: IndexMap::new(),
        }
    }
}

impl Plan {
    /// The error quotes the line at fault.
    pub fn parse(text: &str) -> Result<Self, toml::de::Error> {
        let plan: Plan = toml::from_str(text)?;
        for name in plan.products.keys() {
            if let Some(front) = plan
                .front(name)
                .filter(|front| front == name || !plan.products.contains_key(*front))
            {
                let problem =
                    format!("{name} is behind {front}, which is no other product of the plan");
                return Err(serde::de::Error::custom(problem));
            }
        }
        Ok(plan)
    }

    /// Whether a plain `replay` runs this product. Once it has been run again under another name,
    /// its filter no longer has the settings that its verdicts stand for.
    pub fn is_replayed(&self, name: &str) -> bool {
        self.products.get(name).is_some_and(Product::can_replay)
            && self.products.values().all(|other| other.rerun_of.as_deref() != Some(name))
    }

    /// What the plan's `labelled_by` makes of a source that was added as a plain sample.
    pub fn selection(&self, source: &str) -> Selection {
        match self.sources.get(source).and_then(|source| source.labelled_by.as_deref()) {
            Some("filter") => Selection::LabelledBy(None),
            Some(name)
                if self.products.keys().any(|product| product.eq_ignore_ascii_case(name)) =>
            {
                Selection::LabelledBy(Some(name.into()))
            }
            _ => Selection::Sample,
        }
    }

    /// The product that this one sits behind.
    pub fn front(&self, name: &str) -> Option<&str> {
        self.products.get(name)?.behind.as_deref()
    }

    /// `as_of` is in milliseconds since the Unix epoch.
    pub fn timing(&self, as_of: i64) -> Timing {
        Timing { window: self.window.millis(), grace: self.grace.millis(), as_of }
    }
}

impl TryFrom<f64> for Amount {
    type Error = String;

    fn try_from(number: f64) -> Result<Self, String> {
        match number.is_finite() && number >= 0.0 {
            true => Ok(Amount(number)),
            false => Err(format!("{number} must be a number of 0 or more")),
        }
    }
}
