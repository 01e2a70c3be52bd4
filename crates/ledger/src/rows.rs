//! Reduces the ledger to one row per message.

use std::thread;

use mailtrial_model::{
    Background, Column, Delivered, Label, Moment, Monitor, Observation, Outcome, Plan, Row, Rows,
    Sketch, Timing, Verdict, Verdicts, campaigns,
    plan::{ACCEPTED, Product},
    score,
};
use rustc_hash::FxHashMap;

use crate::{
    Key, Number, Result, SentCopy, Stored, Trial,
    observations::{Observations, Shares},
};

/// The rows of a trial, with what ties each back to the ledger. All are in the same order.
pub struct Loaded {
    pub rows: Rows,
    /// Ascending.
    pub numbers: Vec<Number>,
    pub keys: Vec<Key>,
    pub stored: Vec<Option<Stored>>,
    pub backgrounds: Vec<Background>,
}

impl Trial {
    /// The rows of the products in the plan. `as_of` is in milliseconds since the Unix epoch, and
    /// defaults to the latest time in the evidence. A watched product is never taken past the time
    /// that its own evidence covers.
    pub fn load(&self, as_of: Option<i64>) -> Result<Loaded> {
        // Two threads read observations until none is left, and one of them starts with the labels.
        let (plan, shares) = (&self.plan, Shares::of(self)?);
        let read = |trial: &Trial| trial.observations(plan, &shares);
        let twin = if shares.are_several() { self.twin()? } else { None };
        let (mut loaded, observed) = thread::scope(|scope| -> Result<_> {
            let other = twin.map(|twin| scope.spawn(move || read(&twin)));
            let (loaded, mut observed) = (self.load_labels()?, read(self)?);
            if let Some(other) = other {
                let more = other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
                observed.iter_mut().zip(more).for_each(|(own, more)| own.extend(more));
            }
            Ok((loaded, observed))
        })?;
        loaded.rows.products = self.columns_of(plan, observed, &loaded, as_of)?;
        Ok(loaded)
    }

    /// The verdicts of the products of this plan, under its window and mappings.
    pub(crate) fn columns(
        &self,
        plan: &Plan,
        loaded: &Loaded,
        as_of: Option<i64>,
    ) -> Result<Vec<Column>> {
        self.columns_of(plan, self.observations(plan, &Shares::of(self)?)?, loaded, as_of)
    }

    fn columns_of(
        &self,
        plan: &Plan,
        mut observed: Vec<Observations>,
        loaded: &Loaded,
        as_of: Option<i64>,
    ) -> Result<Vec<Column>> {
        thread::scope(|scope| {
            for own in &mut observed {
                scope.spawn(|| own.sort_unstable_by_key(|(number, _)| *number));
            }
        });
        let times =
            observed.iter().flatten().filter_map(|(_, observation)| observation.moment.time());
        let (deliveries, covers) = (self.deliveries()?, self.covers()?);
        let times = times.chain(deliveries.iter().map(|(_, time)| *time));
        let latest = as_of.or_else(|| times.max()).unwrap_or(i64::MAX);
        let monitor = |((name, product), own): ((&String, &Product), &Observations)| {
            let is_delivered =
                |number| deliveries.binary_search_by_key(number, |one| one.0).is_ok();
            // A list that names mail otherwise than the tenant would seem to have flagged nothing.
            let is_foreign = !deliveries.is_empty()
                && own.len() as u64 >= Monitor::FEW_ROWS
                && !own.iter().any(|(number, _)| is_delivered(number));
            let mut monitor = Monitor::new(&covers, name, product.absent, plan);
            monitor.absent = monitor.absent.filter(|_| !is_foreign || product.is_monitored());
            monitor
        };
        let monitors: Vec<_> = plan.products.iter().zip(&observed).map(monitor).collect();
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
            column.failed_rows = self.failed_rows(name)?.iter().map(|(_, rows)| rows).sum();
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
        let mut loaded = Loaded { rows, numbers, keys, stored, backgrounds };
        self.set_stream_aside(&mut loaded, &mut labels.arrivals)?;
        Ok(loaded)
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
    let (is_imported, is_delivered) = (product.is_imported(), product.is_delivered());
    let is_fed = product.is_monitored() && !deliveries.is_empty();
    let fold = |label, number: Number, copies: &mut Vec<Observation>| match is_imported {
        false => Verdicts::fold(label, copies, timing),
        true => match deliveries.binary_search_by_key(&number, |(number, _)| *number) {
            Ok(index) => monitor.verdicts(label, deliveries[index].1, copies, timing),
            // A feed says nothing of mail that did not come through the tenant.
            Err(_) if is_fed => Verdicts::fold(label, copies, timing),
            Err(_) => monitor.verdicts_without_delivery(label, copies, timing),
        },
    };
    let mut column = Column {
        survivors_only: product.survivors_only || product.has_only_mailboxes(),
        name: name.into(),
        verdicts: Vec::with_capacity(messages),
        scores: vec![f64::NAN; if has_scores { messages } else { 0 }],
        spared: Vec::new(),
        has_window: observations
            .iter()
            .any(|(_, observation)| observation.moment != Moment::Delivery),
        ..Column::default()
    };
    let mut copies = Vec::new();
    let mut by_message = observations.chunk_by(|a, b| a.0 == b.0).peekable();
    for (message, &number) in loaded.numbers.iter().enumerate() {
        while by_message.next_if(|own| own[0].0 < number).is_some() {}
        let Some(of_message) = by_message.next_if(|own| own[0].0 == number) else {
            column.verdicts.push(fold(Label::Legit, number, &mut Vec::new()));
            continue;
        };
        copies.clear();
        copies.extend(of_message.iter().map(|(_, observation)| *observation));
        // Without a label, a message counts as flagged if any copy was.
        let mut label = loaded.rows.label(message).unwrap_or(Label::Legit);
        let copy = sent.get(&number);
        let verdicts = match is_delivered {
            false => fold(label, number, &mut copies),
            true => {
                let silence = product.outcomes.get(ACCEPTED).copied();
                let watched_from = product.mailbox.as_ref().and_then(|_| copy?.sent);
                Verdicts::of_delivered(label, &mut copies, silence, watched_from, timing)
            }
        };
        column.verdicts.push(verdicts);
        column.timeline.note(message, Some(label), verdicts, &copies, timing);
        if let Some(SentCopy { sent: Some(sent), arrived: Some(arrived), .. }) = copy
            && verdicts.delivery == Verdict::Outcome(Outcome::Inbox)
        {
            column.timeline.delays.push((message, (arrived - sent).max(0)));
        }
        // A label must not move a message to another stratum, by its verdicts or by its score.
        if copies.len() > 1 && !is_delivered && loaded.rows.part(message).is_some() {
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
