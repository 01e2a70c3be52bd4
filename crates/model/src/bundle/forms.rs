//! How the parts that every message has are written in a bundle: as short lists.

use std::num::NonZeroU32;

use crate::{Row, Verdict, Verdicts};

impl From<Row> for (u32, u32, Option<NonZeroU32>) {
    fn from(row: Row) -> Self {
        (row.lot, row.group, row.campaign)
    }
}

impl From<(u32, u32, Option<NonZeroU32>)> for Row {
    fn from((lot, group, campaign): (u32, u32, Option<NonZeroU32>)) -> Self {
        Row { lot, group, campaign }
    }
}

impl From<Verdicts> for [Verdict; 2] {
    fn from(verdicts: Verdicts) -> Self {
        [verdicts.delivery, verdicts.last]
    }
}

impl From<[Verdict; 2]> for Verdicts {
    fn from([delivery, last]: [Verdict; 2]) -> Self {
        Verdicts { delivery, last }
    }
}

/// JSON has no NaN, so a message without a score is written as null.
pub fn scores<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Vec<f64>, D::Error> {
    let scores: Vec<Option<f64>> = serde::Deserialize::deserialize(deserializer)?;
    Ok(scores.into_iter().map(|score| score.unwrap_or(f64::NAN)).collect())
}
