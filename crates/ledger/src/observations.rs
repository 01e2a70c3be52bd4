//! Reads every observation, which is most of the work of a report.

use std::{
    hash::BuildHasher,
    sync::atomic::{AtomicI64, Ordering},
};

use mailtrial_model::{Actor, Observation, Observed, Plan, Unresolved, plan::ACCEPTED};
use rusqlite::Row;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::{Number, Result, Trial, imported::moment, labels::text};

/// A product's observations, each with the number of its message.
pub(crate) type Observations = Vec<(Number, Observation)>;

/// Runs of observations' ids, each for the first thread that asks.
pub(crate) struct Shares {
    next: AtomicI64,
    last: i64,
}

impl Shares {
    const SIZE: i64 = 20_000;

    pub fn of(trial: &Trial) -> Result<Shares> {
        let query = "SELECT coalesce(max(id), 0) FROM observations";
        let last = trial.ledger.query_row(query, [], |row| row.get(0))?;
        Ok(Shares { next: AtomicI64::new(0), last })
    }

    pub fn are_several(&self) -> bool {
        self.last >= Shares::SIZE
    }

    /// The first id and the last.
    fn take(&self) -> Option<[i64; 2]> {
        let first = self.next.fetch_add(Shares::SIZE, Ordering::Relaxed);
        (first <= self.last).then_some([first, first + Shares::SIZE - 1])
    }
}

impl Trial {
    /// For each product in the plan, with the filter's own words mapped as the plan says now.
    pub(crate) fn observations(&self, plan: &Plan, shares: &Shares) -> Result<Vec<Observations>> {
        let read = |row: &Row| Ok((row.get::<_, i64>(0)?, row.get::<_, String>(1)?));
        let products = self.select("SELECT id, name FROM products", [], read)?;
        let in_plan = |(id, name): &(i64, String)| {
            let (index, _, product) = plan.products.get_full(name)?;
            Some((*id, (index, product, product.is_delivered())))
        };
        let in_plan: FxHashMap<_, _> = products.iter().filter_map(in_plan).collect();
        let mut observed = vec![Observations::new(); plan.products.len()];
        let mut query = self.ledger.prepare(
            "SELECT product, message, outcome, said, score, recipient, actor, time, final, listed
             FROM observations WHERE purpose IS NULL AND id BETWEEN ? AND ?",
        )?;
        while let Some(share) = shares.take() {
            let mut rows = query.query(share)?;
            while let Some(row) = rows.next()? {
                let Some(&(index, product, is_delivered)) = in_plan.get(&row.get(0)?) else {
                    continue;
                };
                let said = if product.outcomes.is_empty() { None } else { text(row, 3)? };
                // What the plan makes of acceptance applies only to mail that is then never seen.
                let said = said.filter(|said| !(is_delivered && *said == ACCEPTED));
                let is_bypassed = product.counts_lists_as_bypassed() && text(row, 9)?.is_some();
                let observation = Observation {
                    observed: match said.and_then(|said| product.outcomes.get(said)) {
                        _ if is_bypassed => Observed::Unresolved(Unresolved::Bypassed),
                        Some(mapped) => *mapped,
                        None => Observed::from_name(row.get_ref(2)?.as_str()?)?,
                    },
                    score: row.get(4)?,
                    // A replay has one recipient, however an export spells it.
                    recipient: text(row, 5)?
                        .filter(|_| !is_delivered)
                        .map_or(0, |address| (FxBuildHasher.hash_one(address) >> 32) as u32 | 1),
                    actor: text(row, 6)?.map_or(Ok(Actor::Product), Actor::from_name)?,
                    moment: moment(row, 7)?,
                };
                observed[index].push((row.get(1)?, observation));
            }
        }
        Ok(observed)
    }
}
