//! A product's points under the plan's scoring table.

use serde::{Serialize, Serializer};

use crate::{Label, Outcome, Tallies, Unresolved, plan};

#[derive(Clone, Debug, Serialize)]
pub struct Points {
    #[serde(flatten)]
    pub total: Rating,
    pub protection: Rating,
    pub legitimate: Rating,
    /// The product used one flagged outcome at most, so its points say as much about the word for
    /// that outcome as about the product.
    pub yes_or_no: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Rating {
    #[serde(serialize_with = "whole")]
    pub earned: f64,
    #[serde(serialize_with = "whole")]
    pub possible: f64,
    /// `earned / possible`. It can be negative.
    pub rating: Option<f64>,
    /// What a filter that flags nothing would earn on the same mail.
    #[serde(serialize_with = "whole")]
    pub flag_nothing: f64,
    /// What a filter that blocks everything would earn.
    #[serde(serialize_with = "whole")]
    pub flag_everything: f64,
}

impl Points {
    /// From the tallies of the attacks and of the good mail.
    pub fn new(attack: &Tallies, legit: &Tallies, table: &plan::Points) -> Points {
        let protection = Rating::new(attack, Label::Attack, table);
        let legitimate = Rating::new(legit, Label::Legit, table);
        let is_used =
            |outcome: &Outcome| attack.last.outcome(*outcome) + legit.last.outcome(*outcome) > 0;
        Points {
            total: Rating::from_sums(
                protection.earned + legitimate.earned,
                protection.possible + legitimate.possible,
                protection.flag_nothing + legitimate.flag_nothing,
                protection.flag_everything + legitimate.flag_everything,
            ),
            protection,
            legitimate,
            yes_or_no: Outcome::ALL
                .into_iter()
                .filter(|outcome| outcome.is_flagged())
                .filter(is_used)
                .count()
                < 2,
        }
    }
}

impl Rating {
    /// Unresolved mail earns nothing, and stays in what was possible.
    pub fn new(tallies: &Tallies, label: Label, table: &plan::Points) -> Rating {
        let earned = |outcome: Outcome| {
            let usual = table.of(label, outcome);
            let late_worth =
                table.late_catch.filter(|_| label == Label::Attack).map_or(usual, |worth| worth.0);
            let late = tallies.late_to(outcome);
            (tallies.last.outcome(outcome) - late) as f64 * usual + late as f64 * late_worth
        };
        let unresolved: u64 =
            Unresolved::ALL.map(|reason| tallies.last.unresolved(reason)).iter().sum();
        let messages = (tallies.last.judged() + unresolved) as f64;
        Rating::from_sums(
            Outcome::ALL.map(earned).iter().sum(),
            messages * table.best(label),
            messages * table.of(label, Outcome::Inbox),
            messages * table.of(label, Outcome::Blocked),
        )
    }

    fn from_sums(earned: f64, possible: f64, flag_nothing: f64, flag_everything: f64) -> Rating {
        Rating {
            earned,
            possible,
            rating: (possible > 0.0).then(|| earned / possible),
            flag_nothing,
            flag_everything,
        }
    }
}

/// Writes 41610 and not 41610.0, for readers that expect whole points to be integers.
fn whole<S: Serializer>(points: &f64, serializer: S) -> Result<S::Ok, S::Error> {
    match points.fract() == 0.0 && points.abs() < 1e15 {
        true => serializer.serialize_i64(*points as i64),
        false => serializer.serialize_f64(*points),
    }
}
