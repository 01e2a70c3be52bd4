//! What errors cost the user.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::Amount;
use crate::Limit;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Money {
    pub currency: Option<String>,
    /// The mean cost of one attack that reaches an inbox.
    pub miss: Amount,
    pub false_alarm: Amount,
    /// Categories of attack with a cost of their own.
    #[serde(default)]
    pub categories: IndexMap<String, Costly>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Costly {
    /// Of the attacks in the user's real traffic.
    pub share: Limit,
    pub miss: Amount,
}
