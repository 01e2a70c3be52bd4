//! The buyer's question about a product that sits behind another: what does it add?

use serde::Serialize;

use super::{Counts, ProductReport, Report, stream::Estimates};
use crate::{
    Campaigns, Column, Label, Outcome, Plan, ProductTally, Rows, Verdict, Verdicts,
    figures::{counted, messages, percent},
    stream::Stream,
};

/// A product alone, and with each of those behind it, all on the same messages.
#[derive(Debug, Serialize)]
pub struct Stack {
    pub incumbent: String,
    pub alone: Counts,
    pub with: Vec<Addition>,
}

#[derive(Debug, Serialize)]
pub struct Addition {
    pub name: String,
    pub together: Counts,
    pub extra_catches: u64,
    pub extra_false_alarms: u64,
    /// Whether those two are of a few labelled messages only, which are no random sample.
    pub is_floor: bool,
    /// Flagged by this product where the incumbent has no verdict, as behind an allow list.
    pub flagged_outside: u64,
    /// Let through by the incumbent, and without a verdict from this product. It counts as delivered.
    pub unjudged: u64,
    /// From delivery to the verdict, over the extra catches that are labelled. `None` without times.
    pub median_seconds: Option<f64>,
    pub p95_seconds: Option<f64>,
}

/// Marks what each product that is behind another never got to see.
pub fn mask_unseen(columns: &mut [Column], plan: &Plan) {
    for index in 0..columns.len() {
        // Along the whole chain, and no further than there are products, in case it is a loop.
        let fronts =
            std::iter::successors(plan.front(&columns[index].name), |name| plan.front(name));
        for name in fronts.take(columns.len()) {
            let front = columns.iter().position(|column| column.name == name);
            let Some(Ok([front, column])) =
                front.map(|front| columns.get_disjoint_mut([front, index]))
            else {
                continue;
            };
            for (message, (before, own)) in
                front.verdicts.iter().zip(&mut column.verdicts).enumerate()
            {
                // Where only some copies were let through, the label decides which copy counts.
                let as_attack = front.either.get(&message).map_or(*before, |either| either[0]);
                if as_attack.delivery.outcome().is_some_and(Outcome::is_flagged) {
                    *own = Verdicts::at_once(Verdict::Unseen);
                    column.either.remove(&message);
                }
            }
            column
                .timeline
                .stays
                .retain(|(message, _)| column.verdicts[*message].last != Verdict::Unseen);
        }
    }
}

pub fn find(report: &Report, rows: &Rows, campaigns: &Campaigns, plan: &Plan) -> Vec<Stack> {
    let behind = |front: usize| {
        (0..rows.products.len()).filter(move |index| {
            plan.front(&rows.products[*index].name) == Some(&rows.products[front].name)
        })
    };
    let pairs: Vec<_> = (0..rows.products.len())
        .flat_map(|front| behind(front).map(move |index| [front, index]))
        .collect();
    if pairs.is_empty() {
        return Vec::new();
    }
    // The products stay among the rows, so that a stream keeps its strata.
    let mut stacked = rows.clone();
    stacked
        .products
        .extend(pairs.iter().map(|pair| together(pair.map(|index| &rows.products[index]))));
    let is_live = report.stream.as_ref().is_some_and(|stream| stream.leads);
    let stream =
        is_live.then(|| Stream::of(&stacked, campaigns)).flatten().filter(Stream::is_sampled);
    let counts = |index: usize| match &stream {
        Some(stream) => Estimates::new(stream, index, plan.confidence).last,
        None => {
            ProductReport::new(
                &ProductTally::new(&stacked, campaigns, &stacked.products[index]),
                &stacked,
                plan,
            )
            .last
        }
    };
    let mut stacks: Vec<Stack> = Vec::new();
    for (number, pair) in pairs.iter().enumerate() {
        let [front, added] = pair.map(|index| &rows.products[index]);
        if stacks.last().is_none_or(|stack| stack.incumbent != front.name) {
            stacks.push(Stack {
                incumbent: front.name.clone(),
                alone: counts(pair[0]),
                with: Vec::new(),
            });
        }
        let stack = stacks.last_mut().expect("one was just pushed");
        stack.with.push(Addition::new(
            rows,
            [front, added],
            &stack.alone,
            counts(rows.products.len() + number),
        ));
    }
    stacks
}

/// Where mail ends up with both. It has a verdict wherever the incumbent has one.
fn together([front, added]: [&Column; 2]) -> Column {
    let join = |front: Verdict, added: Verdict| match (front.outcome(), added.outcome()) {
        (Some(Outcome::Inbox), Some(_)) => added,
        _ => front,
    };
    let both = |front: Verdicts, added: Verdicts| Verdicts {
        delivery: join(front.delivery, added.delivery),
        last: join(front.last, added.last),
    };
    let either = |message: &usize| {
        let of = |column: &Column| {
            column.either.get(message).copied().unwrap_or([column.verdicts[*message]; 2])
        };
        (*message, [0, 1].map(|label| both(of(front)[label], of(added)[label])))
    };
    Column {
        // Mail that the incumbent's verdicts selected gives the pair no rate either.
        name: front.name.clone(),
        verdicts: front
            .verdicts
            .iter()
            .zip(&added.verdicts)
            .map(|(front, added)| both(*front, *added))
            .collect(),
        either: front.either.keys().chain(added.either.keys()).map(either).collect(),
        survivors_only: front.survivors_only || added.survivors_only,
        ..Column::default()
    }
}

impl Addition {
    fn new(
        rows: &Rows,
        [front, added]: [&Column; 2],
        alone: &Counts,
        together: Counts,
    ) -> Addition {
        let passed = (0..rows.messages.len())
            .filter(|message| front.verdicts[*message].last == Verdict::Outcome(Outcome::Inbox));
        let outcome = |message: &usize| added.verdicts[*message].last.outcome();
        let stays: std::collections::HashMap<_, _> = added.timeline.stays.iter().copied().collect();
        let mut waits: Vec<_> = (passed.clone())
            .filter(|message| added.has_window && rows.label(*message) == Some(Label::Attack))
            .filter(|message| outcome(message).is_some_and(Outcome::is_flagged))
            .filter_map(|message| {
                if added.verdicts[message].is_late() {
                    stays.get(&message).copied()
                } else {
                    Some(0)
                }
            })
            .collect();
        waits.sort_unstable();
        let percentile = |percent: usize| {
            Some(*waits.get((waits.len() * percent).div_ceil(100).checked_sub(1)?)? as f64 / 1e3)
        };
        Addition {
            name: added.name.clone(),
            extra_catches: together.tp.saturating_sub(alone.tp),
            extra_false_alarms: together.fp.saturating_sub(alone.fp),
            is_floor: !together.has_rate(),
            flagged_outside: (0..rows.messages.len())
                .filter(|message| matches!(front.verdicts[*message].last, Verdict::Unresolved(_)))
                .filter(|message| outcome(message).is_some_and(Outcome::is_flagged))
                .count() as u64,
            together,
            unjudged: passed.filter(|message| outcome(message).is_none()).count() as u64,
            median_seconds: percentile(50),
            p95_seconds: percentile(95),
        }
    }
}

impl Stack {
    pub fn paragraph(&self) -> String {
        let rates = |counts: &Counts| {
            let [fnr, fpr] = [counts.fnr, counts.fpr]
                .map(|rate| rate.map_or("an unknown share".into(), |rate| percent(rate.rate)));
            format!("{fnr} of attacks are missed and {fpr} of good mail is flagged")
        };
        let about = if self.alone.is_estimate() { "about " } else { "" };
        let incumbent = &self.incumbent;
        let mut sentences = vec![match self.alone.has_rate() {
            true => format!("With {incumbent} alone, {}.", rates(&self.alone)),
            false => format!(
                "What each product adds to {incumbent} is not measured, since the labelled mail is no \
                 random sample. For live mail, `mailtrial review --goal rates` labels one."
            ),
        }];
        for added in &self.with {
            let Addition { name, unjudged, .. } = added;
            let extras = format!(
                "{} and {}",
                counted(added.extra_catches, "catch", "catches"),
                counted(added.extra_false_alarms, "false alarm", "false alarms"),
            );
            sentences.push(match added.is_floor {
                true => format!("Among the labelled mail alone, {name} adds {extras}."),
                false => {
                    format!(
                        "{name} behind it adds {about}{extras}: then {}.",
                        rates(&added.together)
                    )
                }
            });
            if added.flagged_outside > 0 {
                sentences.push(format!(
                    "It also flagged {} on which {incumbent} gave no verdict, such as allow-listed mail.",
                    messages(added.flagged_outside),
                ));
            }
            if *unjudged > 0 {
                sentences.push(format!(
                    "It has no verdict on {}, which count as delivered.",
                    messages(*unjudged)
                ));
            }
        }
        sentences.join(" ")
    }
}
