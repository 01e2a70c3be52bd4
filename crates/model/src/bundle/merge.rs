//! Joins the bundles of shards: copies of one trial that each ran part of the mail.

use rustc_hash::FxHashMap;

use super::{BadBundle, Bundle, require};
use crate::{Act, Column, Event, Log, Timeline, Unresolved, Verdict, figures::list, plan::changes};

impl Bundle {
    /// Takes from `other` the verdicts that this bundle lacks. No message counts twice.
    pub fn merge(&mut self, other: Bundle) -> Result<(), BadBundle> {
        self.check_is_shard(&other)?;
        let rows: FxHashMap<_, _> = self.ids.iter().zip(0..).collect();
        let places: Vec<usize> = other.ids.iter().map(|id| rows[id]).collect();
        merge_columns(&mut self.rows.products, other.rows.products, &places)?;
        merge_columns(&mut self.history.original, other.history.original, &places)?;
        for (name, product) in other.plan.products {
            self.plan.products.entry(name).or_insert(product);
        }
        self.history.events = merge_events(&self.history.events, &other.history.events);
        for caveat in other.history.caveats {
            if !self.history.caveats.contains(&caveat) {
                self.history.caveats.push(caveat);
            }
        }
        Ok(())
    }

    fn check_is_shard(&self, other: &Bundle) -> Result<(), BadBundle> {
        require(
            self.plan.salt == other.plan.salt,
            "they are of different trials. Make shards by copying the trial's folder, or its trial.toml",
        )?;
        let [ours, theirs] = [(self, other), (other, self)].map(|(one, another)| {
            let mut plan = one.plan.clone();
            plan.products.retain(|name, _| another.plan.products.contains_key(name));
            plan
        });
        let changes: Vec<_> = changes(&ours, &theirs).iter().map(ToString::to_string).collect();
        require(changes.is_empty(), &format!("their plans differ: {}", list(&changes)))?;
        for (name, ours) in &ours.products {
            let theirs = &theirs.products[name];
            require(
                (&ours.settings_hash, &ours.version) == (&theirs.settings_hash, &theirs.version),
                &format!("they ran {name} with different settings or versions"),
            )?;
        }
        let [ours, theirs] = [self, other].map(|bundle| {
            let formal = bundle
                .history
                .events
                .iter()
                .filter(|event| matches!(event.act, Act::Lock { .. } | Act::Amend { .. }));
            formal.map(|event| &event.plan_fingerprint).collect::<Vec<_>>()
        });
        require(ours == theirs, "they were not locked and amended alike")?;
        // Copies of one campaign in two corpora could not be found, and would count as independent.
        require(
            self.corpus_fingerprint == other.corpus_fingerprint,
            "their mail or labels differ. Give every shard all the mail, and split the work with `replay --shard`",
        )
    }
}

/// `places` has, for each row of the new columns, its row in the old ones.
fn merge_columns(
    columns: &mut Vec<Column>,
    new: Vec<Column>,
    places: &[usize],
) -> Result<(), BadBundle> {
    for from in new {
        let index =
            columns.iter().position(|column| column.name == from.name).unwrap_or_else(|| {
                let verdicts = vec![Default::default(); places.len()];
                columns.push(Column { name: from.name.clone(), verdicts, ..Column::default() });
                columns.len() - 1
            });
        merge_column(&mut columns[index], from, places)?;
    }
    Ok(())
}

fn merge_column(into: &mut Column, from: Column, places: &[usize]) -> Result<(), BadBundle> {
    // Taken apart in full, so that a new field cannot be overlooked.
    let Column {
        name,
        verdicts,
        scores,
        has_window,
        survivors_only,
        timeline,
        spared,
        either,
        failed_rows,
    } = from;
    let Timeline { delays, stays, taught } = timeline;
    require(
        spared.is_empty() && !into.stopped_early(),
        &format!("a run of {name} stopped early, and cannot be joined to another"),
    )?;
    if !scores.is_empty() {
        into.scores.resize(places.len(), f64::NAN);
    }
    let progress = |verdict: Verdict| match verdict {
        Verdict::NotRun => 0,
        Verdict::Unresolved(Unresolved::Missing) => 1,
        Verdict::Unresolved(Unresolved::Error) => 2,
        Verdict::Pending => 3,
        Verdict::Unresolved(Unresolved::Bypassed) | Verdict::Outcome(_) => 4,
        Verdict::Unseen => 5,
    };
    let mut is_taken = vec![false; places.len()];
    for (message, (&place, new)) in places.iter().zip(verdicts).enumerate() {
        let old = into.verdicts[place];
        if progress(old.last) == 4 && progress(new.last) == 4 && old != new {
            return Err(BadBundle(format!(
                "{name} gave one message two different verdicts, so these are not shards of one run"
            )));
        } else if progress(new.last) > progress(old.last) {
            is_taken[message] = true;
            into.verdicts[place] = new;
            if let Some(score) = into.scores.get_mut(place) {
                *score = scores.get(message).copied().unwrap_or(f64::NAN);
            }
        }
    }
    for (ours, theirs) in [(&mut into.timeline.delays, delays), (&mut into.timeline.stays, stays)] {
        ours.extend(
            theirs
                .into_iter()
                .filter(|(message, _)| is_taken[*message])
                .map(|(message, time)| (places[message], time)),
        );
        ours.sort_by_key(|(message, _)| *message);
        ours.dedup_by_key(|(message, _)| *message);
    }
    into.timeline.taught.extend(
        taught.into_iter().filter(|message| is_taken[*message]).map(|message| places[message]),
    );
    into.either.extend(
        either
            .into_iter()
            .filter(|(message, _)| is_taken[*message])
            .map(|(message, both)| (places[message], both)),
    );
    into.failed_rows = into.failed_rows.max(failed_rows);
    into.has_window |= has_window;
    into.survivors_only |= survivors_only;
    Ok(())
}

/// Our events, and their runs. What else they did has left the same plan and corpus.
fn merge_events(ours: &[Event], theirs: &[Event]) -> Vec<Event> {
    let in_full = |events| {
        Log(events)
            .with_plans()
            .map(|(event, plan)| Event { plan: Some(plan.clone()), ..event.clone() })
    };
    let mut events: Vec<_> = in_full(ours).collect();
    for event in in_full(theirs) {
        match event.act {
            Act::Run { .. } | Act::Rescan { .. } if !events.contains(&event) => events.push(event),
            Act::Lock { had_verdicts: true, .. } => events.iter_mut().for_each(|ours| {
                if let Act::Lock { had_verdicts, .. } = &mut ours.act {
                    *had_verdicts = true;
                }
            }),
            _ => {}
        }
    }
    events.sort_by_key(|event| event.time);
    events
}
