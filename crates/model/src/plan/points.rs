//! The scoring table: what each outcome earns for each label.

use serde::{Deserialize, Serialize};

use crate::{Label, Outcome};
use std::collections::BTreeMap;

/// Holds only what the plan changes. The rest follows SE Labs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Points {
    pub attack: BTreeMap<Outcome, Worth>,
    pub legit: BTreeMap<Outcome, Worth>,
    /// What a late catch earns. Without it, what its final outcome earns.
    pub late_catch: Option<Worth>,
}

/// A finite number of points.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "f64")]
pub struct Worth(pub f64);

impl Points {
    pub fn of(&self, label: Label, outcome: Outcome) -> f64 {
        let usual = match outcome {
            Outcome::Inbox => -10.0,
            Outcome::Junk => 5.0,
            Outcome::Quarantine => 6.0,
            Outcome::AdminQuarantine | Outcome::Blocked => 10.0,
        };
        let stated = label.pick(&self.attack, &self.legit).get(&outcome);
        stated.map_or(label.pick(usual, -usual), |worth| worth.0)
    }

    /// With every cell of the table stated.
    pub fn in_full(&self) -> Points {
        let cells =
            |label| Outcome::ALL.map(|outcome| (outcome, Worth(self.of(label, outcome)))).into();
        Points { attack: cells(Label::Attack), legit: cells(Label::Legit), ..*self }
    }

    /// The most that a message can earn.
    pub fn best(&self, label: Label) -> f64 {
        let late =
            self.late_catch.filter(|_| label == Label::Attack).map_or(f64::MIN, |worth| worth.0);
        Outcome::ALL.into_iter().map(|outcome| self.of(label, outcome)).fold(late, f64::max)
    }
}

impl TryFrom<f64> for Worth {
    type Error = String;

    fn try_from(number: f64) -> Result<Self, String> {
        number
            .is_finite()
            .then_some(Worth(number))
            .ok_or_else(|| format!("{number} is not a number of points"))
    }
}
