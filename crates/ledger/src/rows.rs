//! Reduces the ledger to one row per message.

use std::hash::BuildHasher;

use mailtrial_model::{
    Actor, Background, Column, Delivered, Label, Moment, Monitor, Observation, Observed, Outcome,
    Plan, Row, Rows, Sketch, Timing, Unresolved, Verdict, Verdicts, campaigns,
    plan::{ACCEPTED, Product},
    score,
};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::{Check, Key, Number, Result, SentCopy, Stored, Trial, imported::moment, labels::text};

/// The rows of a trial, with what ties each back to the ledger. All are in the same order.
pub struct Loaded {
    pub rows: Rows,
    /// Ascending.
    pub numbers: Vec<Number>,
    pub keys: Vec<Key>,
    pub stored: Vec<Option<Stored>>,
    pub backgrounds: Vec<Background>,
}

/// A product's observations, each with the number of its message. A column takes them in that order.
type Observations = Vec<(Number, Observation)>;

impl Trial {
    /// The rows of the products in the plan. `as_of` is in milliseconds since the Unix epoch, and
    /// defaults to the latest time in the evidence. A watched product is never taken past the time
    /// that its own evidence covers.
    pub fn load(&self, as_of: Option<i64>) -> Result<Loaded> {
        let mut loaded = self.load_labels()?;
        loaded.rows.products = self.columns(&self.plan, &loaded, as_of)?;
        Ok(loaded)
    }

    /// The verdicts of the products of this plan, under its window and mappings.
    pub(crate) fn columns(
        &self,
        plan: &Plan,
        loaded: &Loaded,
        as_of: Option<i64>,
    ) -> Result<Vec<Column>> {
        let mut observed = self.observations(plan)?;
        observed.iter_mut().for_each(|own| own.sort_unstable_by_key(|(number, _)| *number));
        let times =
            observed.iter().flatten().filter_map(|(_, observation)| observation.moment.time());
        let (deliveries, covers) = (self.deliveries()?, self.covers()?);
        let times = times.chain(deliveries.iter().map(|(_, time)| *time));
        let latest = as_of.or_else(|| times.max()).unwrap_or(i64::MAX);
        let monitor =
            |(name, product): (&String, &Product)| Monitor::new(&covers, name, product.absent);
        let monitors: Vec<_> = plan.products.iter().map(monitor).collect();
        let mut deliveries: Vec<_> = deliveries
            .into_iter()
            .map(|(number, time)| (number, Delivered { time, copies: 0 }))
            .collect();
        for (_, observations) in monitors.iter().zip(&observed).filter(|(one, _)| one.is_tenant) {
            for own in observations.chunk_by(|a, b| a.0 == b.0) {
                if let Ok(index) = deliveries.binary_search_by_key(&own[0].0, |(number, _)| *number)
                {
                    deliveries[index].1.count(own.iter().map(|(_, observation)| *observation));
                }
            }
        }
        let mut columns = Vec::new();
        for ((name, observations), monitor) in plan.products.keys().zip(observed).zip(monitors) {
            let covered = self.covered(name)?.or(monitor.seen_until());
            let covered = covered.map(|covered| covered.min(as_of.unwrap_or(covered)));
            let timing = plan.timing(covered.unwrap_or(latest));
            let (product, copies) = (&plan.products[name], self.copies(name)?);
            let mut column = column(
                name,
                product,
                observations,
                &copies,
                loaded,
                &timing,
                (&monitor, &deliveries),
            );
            if product.is_taught() {
                column.timeline.taught = self.date_order(loaded)?;
                column
                    .timeline
                    .taught
                    .retain(|message| column.verdicts[*message].last != Verdict::NotRun);
            }
            column.spared = self.spared(&column, loaded)?;
            columns.push(column);
        }
        mailtrial_model::report::mask_unseen(&mut columns, plan);
        Ok(columns)
    }

    /// The rows, oldest first by their own date. Those without one come last.
    pub fn date_order(&self, loaded: &Loaded) -> Result<Vec<usize>> {
        let numbers: Vec<Number> =
            self.select("SELECT id FROM messages ORDER BY date NULLS LAST, key", [], |row| {
                row.get(0)
            })?;
        Ok(numbers.iter().filter_map(|number| loaded.numbers.binary_search(number).ok()).collect())
    }

    /// The messages that a sequential run drew from, and that are still not run. Mail added since
    /// was in no draw, so the run says nothing of it.
    fn spared(&self, column: &Column, loaded: &Loaded) -> Result<Vec<bool>> {
        let last: Option<Number> = self.ledger.query_row(
            "SELECT max(last_message) FROM runs JOIN products ON products.id = product
             WHERE name = ? AND kind = 'until-decided'",
            [&column.name],
            |row| row.get(0),
        )?;
        let Some(last) = last else { return Ok(Vec::new()) };
        let is_spared = |message: usize| {
            loaded.numbers[message] <= last
                && loaded.stored[message].is_some()
                && column.verdicts[message].delivery == Verdict::NotRun
        };
        let spared: Vec<_> = (0..loaded.numbers.len()).map(is_spared).collect();
        Ok(if spared.contains(&true) { spared } else { Vec::new() })
    }

    /// The rows without any product.
    pub fn load_labels(&self) -> Result<Loaded> {
        let last =
            self.ledger
                .query_row("SELECT coalesce(max(id), 0) FROM messages", [], |row| row.get(0))?;
        let mut labels = self.labels(last)?;
        let (mut numbers, mut keys, mut stored) = (Vec::new(), Vec::new(), Vec::new());
        let mut rows = Rows::default();
        let mut backgrounds = Vec::new();
        let last_run: Option<i64> =
            self.ledger.query_row("SELECT max(started) FROM runs", [], |row| row.get(0))?;
        let stale_before = last_run.unwrap_or(jiff::Timestamp::now().as_millisecond())
            - self.plan.stale_after.millis();
        let mut groups = FxHashMap::default();
        let (mut sketches, mut sketched) = (Vec::new(), Vec::new());
        let is_independent = |name| self.plan.sources.get(name).is_some_and(|own| own.independent);
        let independent: Vec<bool> =
            labels.sources.iter().map(|source| is_independent(&source.name)).collect();
        let mut query = self.ledger.prepare(
            "SELECT id, key, pack_offset, pack_length, size, rebuilt, date, sketch
             FROM messages ORDER BY id",
        )?;
        let mut found = query.query([])?;
        while let Some(row) = found.next()? {
            let (number, key): (Number, Key) = (row.get(0)?, row.get(1)?);
            let (settled, campaign) = labels.settled[number as usize];
            let group = *groups.entry(settled).or_insert_with(|| {
                rows.groups.push(labels.group(settled));
                rows.groups.len() as u32 - 1
            });
            let lot = u32::from_le_bytes([key[0], key[1], key[2], key[3]]);
            let is_independent = independent.get(rows.groups[group as usize].source) == Some(&true);
            let campaign = campaign.filter(|_| !is_independent);
            if let Some(Ok(sketch)) = row.get_ref(7)?.as_blob_or_null()?.map(TryInto::try_into)
                && campaign.is_none()
                && !is_independent
            {
                sketches.push(Sketch(sketch));
                sketched.push(rows.messages.len());
            }
            rows.messages.push(Row { lot, group, campaign });
            numbers.push(number);
            keys.push(key);
            stored.push(Stored::in_row(row, 2)?);
            let label = rows.groups[group as usize].truth.label();
            backgrounds.push(Background {
                is_rebuilt: row.get(5)?,
                is_stale: row.get::<_, Option<i64>>(6)?.is_some_and(|date| date < stale_before),
                is_regrouped: labels.regrouped.contains(&number),
                first_label: labels
                    .replaced
                    .get(&number)
                    .copied()
                    .filter(|first| Some(*first) != label),
            });
        }
        // Found campaigns are numbered after the stated ones.
        let stated = rows.messages.iter().filter_map(|row| row.campaign).max().map_or(0, u32::from);
        for (message, campaign) in sketched.into_iter().zip(campaigns(&sketches)) {
            rows.messages[message].campaign = campaign.map(|number| number.saturating_add(stated));
        }
        rows.sources = labels.sources;
        rows.lost =
            self.checks(Check::Lost)?.iter().flat_map(|(_, lost)| lost.parse::<u64>()).sum();
        let mut loaded = Loaded { rows, numbers, keys, stored, backgrounds };
        self.set_stream_aside(&mut loaded, &mut labels.arrivals)?;
        Ok(loaded)
    }

    /// For each product in the plan, with the filter's own words mapped as the plan says now.
    fn observations(&self, plan: &Plan) -> Result<Vec<Observations>> {
        let mut in_plan = FxHashMap::default();
        let mut query = self.ledger.prepare("SELECT id, name FROM products")?;
        for product in
            query.query_map([], |row| Ok((row.get::<_, i64>(0)?, row.get::<_, String>(1)?)))?
        {
            let (id, name) = product?;
            in_plan.extend(plan.products.get_index_of(&name).map(|index| (id, index)));
        }
        let mut observed = vec![Observations::new(); plan.products.len()];
        let mut query = self.ledger.prepare(
            "SELECT product, message, outcome, said, score, recipient, actor, time, final, listed
             FROM observations WHERE purpose IS NULL",
        )?;
        let mut rows = query.query([])?;
        while let Some(row) = rows.next()? {
            let Some(&index) = in_plan.get(&row.get(0)?) else { continue };
            let product = &plan.products[index];
            let is_delivered = product.is_delivered();
            // What the plan makes of acceptance applies only to mail that is then never seen.
            let said = text(row, 3)?.filter(|said| !(is_delivered && *said == ACCEPTED));
            let observation = Observation {
                observed: match said.and_then(|said| product.outcomes.get(said)) {
                    _ if text(row, 9)?.is_some() && product.counts_lists_as_bypassed() => {
                        Observed::Unresolved(Unresolved::Bypassed)
                    }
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
        Ok(observed)
    }
}

fn column(
    name: &str,
    product: &Product,
    observations: Observations,
    sent: &FxHashMap<Number, SentCopy>,
    loaded: &Loaded,
    timing: &Timing,
    (monitor, deliveries): (&Monitor, &[(Number, Delivered)]),
) -> Column {
    let messages = loaded.numbers.len();
    let has_scores = observations.iter().any(|(_, observation)| observation.score.is_some());
    let fold = |label, number: Number, copies: &mut Vec<Observation>| match product.is_imported() {
        false => Verdicts::fold(label, copies, timing),
        true => match deliveries.binary_search_by_key(&number, |(number, _)| *number) {
            Ok(index) => monitor.verdicts(label, deliveries[index].1, copies, timing),
            // A feed says nothing of mail that did not come through the tenant.
            Err(_) if product.is_monitored() && !deliveries.is_empty() => {
                Verdicts::fold(label, copies, timing)
            }
            Err(_) => monitor.verdicts_without_delivery(label, copies, timing),
        },
    };
    let mut column = Column {
        survivors_only: product.survivors_only || product.has_only_mailboxes(),
        name: name.into(),
        verdicts: loaded
            .numbers
            .iter()
            .map(|number| fold(Label::Legit, *number, &mut Vec::new()))
            .collect(),
        scores: vec![f64::NAN; if has_scores { messages } else { 0 }],
        spared: Vec::new(),
        has_window: observations
            .iter()
            .any(|(_, observation)| observation.moment != Moment::Delivery),
        ..Column::default()
    };
    let mut copies = Vec::new();
    let mut message = 0;
    for of_message in observations.chunk_by(|a, b| a.0 == b.0) {
        let number = of_message[0].0;
        while loaded.numbers.get(message).is_some_and(|known| *known < number) {
            message += 1;
        }
        if loaded.numbers.get(message) != Some(&number) {
            continue;
        }
        copies.clear();
        copies.extend(of_message.iter().map(|(_, observation)| *observation));
        // Without a label, a message counts as flagged if any copy was.
        let mut label = loaded.rows.label(message).unwrap_or(Label::Legit);
        let copy = sent.get(&number);
        let verdicts = match product.is_delivered() {
            false => fold(label, number, &mut copies),
            true => {
                let silence = product.outcomes.get(ACCEPTED).copied();
                let watched_from = product.mailbox.as_ref().and_then(|_| copy?.sent);
                Verdicts::of_delivered(label, &mut copies, silence, watched_from, timing)
            }
        };
        column.verdicts[message] = verdicts;
        column.timeline.note(message, Some(label), verdicts, &copies, timing);
        if let Some(SentCopy { sent: Some(sent), arrived: Some(arrived), .. }) = copy
            && verdicts.delivery == Verdict::Outcome(Outcome::Inbox)
        {
            column.timeline.delays.push((message, (arrived - sent).max(0)));
        }
        // A label must not move a message to another stratum, by its verdicts or by its score.
        if copies.len() > 1 && !product.is_delivered() && loaded.rows.part(message).is_some() {
            let either = Label::ALL.map(|label| fold(label, number, &mut copies));
            column.either.extend((either[0] != either[1]).then_some((message, either)));
            label = Label::Legit;
        }
        if let Some(score) = score(label, &copies) {
            column.scores[message] = score;
        }
    }
    column
}

impl Stored {
    /// From three columns, starting at `first`: offset, length and size.
    pub(crate) fn in_row(row: &rusqlite::Row, first: usize) -> rusqlite::Result<Option<Stored>> {
        let Some(offset) = row.get(first)? else { return Ok(None) };
        Ok(Some(Stored { offset, length: row.get(first + 1)?, size: row.get(first + 2)? }))
    }
}
