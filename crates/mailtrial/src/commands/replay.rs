use std::{cmp::Reverse, num::NonZeroUsize};

use anyhow::{Context as _, Result, bail, ensure};
use mailtrial_connectors::Filter;
use mailtrial_ledger::{Check, Loaded, Trial};
use mailtrial_model::{
    Label, Verdict,
    figures::{count, list, messages, percent},
    plan::Product,
};
use serde_json::json;

use super::product;
use crate::{
    context::{Context, Exit, confirm, note, quoted},
    gate::LimitFlags,
    render::Document,
    replay::{self, Decided, Replayed, Shard, is_left, planned_order},
};

/// Send the trial's mail through its filters. Run it again to do only what is left
#[derive(clap::Args)]
#[command(after_help = "Examples:
  mailtrial replay
  mailtrial replay --product rspamd --jobs 16
  mailtrial replay --product rspamd --as rspamd-tuned     after changing rspamd's settings
  mailtrial replay --product rspamd --until-decided --max-fpr 1/2500 --max-fnr 10%")]
pub struct Replay {
    /// Only this product
    #[arg(long, value_name = "NAME")]
    product: Option<String>,

    /// Run the product again under a new name, beside its old result
    #[arg(long = "as", value_name = "NEW", requires = "product")]
    new_name: Option<String>,

    /// Scans at once [default: 8 for each server, or one for each core for a command]
    #[arg(long, value_name = "N", value_parser = product::jobs)]
    jobs: Option<NonZeroUsize>,

    /// Send only part I of N, on this copy of the trial. `export` and `merge` join the parts
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,

    /// Stop as soon as the filter is shown to be under the limits, or is unlikely to be. The limits
    /// are the flags below and those in trial.toml. Exits as `check` does
    #[arg(long, conflicts_with = "shard")]
    until_decided: bool,

    /// Send mail to a host that is not this machine without asking
    #[arg(long)]
    yes: bool,

    #[command(flatten)]
    limits: LimitFlags,
}

impl Replay {
    pub fn run(self, context: &Context) -> Result<Exit> {
        crate::context::stop_programs_on_interrupt()?;
        let mut trial = context.open_to_write()?;
        ensure!(
            self.until_decided || !self.limits.are_given(),
            "--max-fnr and --max-fpr need --until-decided. After a full replay, give them to `mailtrial check`"
        );
        let gate = self.until_decided.then(|| self.limits.laid_over(&trial.plan)).transpose()?;
        let names = self.products(&mut trial, context)?;
        let mut loaded = trial.load(None)?;
        let lapsed = trial.withhold_lapsed(&mut loaded)?;
        for (source, size) in &lapsed {
            note(&format!(
                "The consent for {source} has lapsed, so it is not sent ({}).",
                messages(*size)
            ));
        }
        let mut order = planned_order(&loaded, trial.plan.seed);
        ensure!(
            !order.is_empty() || !lapsed.is_empty(),
            "this trial has no mail to replay. Add some: {}",
            context.command("add PATH --label attack|legit"),
        );
        order.retain(|&message| self.shard.is_none_or(|shard| shard.holds(&loaded.keys[message])));
        let mut work = Vec::new();
        for name in &names {
            work.push(Work::plan(name, &trial, &loaded, &order, context)?);
        }
        for one in &work {
            let product = &one.filter.product;
            ensure!(
                gate.is_none() || !product.is_delivered() && !product.is_taught(),
                "--until-decided needs verdicts that come at once and in random order, and those of {} do \
                 not. Replay it in full, and use `mailtrial check`",
                one.name,
            );
            one.ask_first(&trial, &loaded, self.yes)?;
        }
        // So that a filter that is down is not first noticed after an hour on the others.
        for later in work.iter().filter(|work| !work.left.is_empty()).skip(1) {
            let failures: Vec<_> =
                later.filter.scanners()?.iter_mut().map(|one| one.reach().err()).collect();
            for failure in failures.into_iter().flatten() {
                note(&format!("{} may be down: {failure}.", later.name));
            }
        }
        let (mut results, mut decided) = (Vec::new(), Vec::new());
        for Work { name, filter, left } in
            work.iter().filter(|work| gate.is_some() || !work.left.is_empty())
        {
            if filter.may_learn() && !trial.runs()?.iter().any(|run| run.product == *name) {
                note(&product::learning_notice(name));
            }
            let left = &let_through(&trial, name, left)?;
            let jobs = self.jobs.map_or(filter.jobs(), usize::from);
            let replay = replay::Replay { trial: &trial, loaded: &loaded, name, filter, jobs };
            match &gate {
                Some(plan) => decided.push(replay.until_decided(plan, &order)?),
                None => results.push(replay.run(left)?),
            }
        }
        if gate.is_some() {
            return Decided::print(&decided, context);
        }
        context
            .print(&json!({ "products": results }), || document(&results, &names[0], context))?;
        Ok(exit(&results))
    }

    /// The products to run. With `--as`, the new one is written into the plan first.
    fn products(&self, trial: &mut Trial, context: &Context) -> Result<Vec<String>> {
        let products = &trial.plan.products;
        let Some(name) = &self.product else {
            let names: Vec<_> =
                products.keys().filter(|name| trial.plan.is_replayed(name)).cloned().collect();
            ensure!(
                !names.is_empty(),
                "this trial has no filter to replay into. Add one: {}",
                context.command("product add NAME URL")
            );
            return Ok(names);
        };
        let old = product::find(&trial.plan, name)?;
        ensure!(
            old.can_replay(),
            "{name} has only imported verdicts: it has no URL or command to replay into"
        );
        let Some(new_name) = &self.new_name else { return Ok(vec![name.clone()]) };
        if products.get(new_name).is_none_or(|new| new.rerun_of.as_ref() != Some(name)) {
            let new = Product { rerun_of: Some(name.clone()), ..old.clone() };
            product::add(trial, new_name, &new)?;
        }
        Ok(vec![new_name.clone()])
    }
}

/// What one product has left to do.
struct Work<'a> {
    name: &'a str,
    filter: Filter,
    left: Vec<usize>,
}

impl<'a> Work<'a> {
    fn plan(
        name: &'a str,
        trial: &Trial,
        loaded: &Loaded,
        order: &[usize],
        context: &Context,
    ) -> Result<Self> {
        let (index, _, product) =
            trial.plan.products.get_full(name).expect("the name is from the plan");
        let filter =
            Filter::new(product).with_context(|| format!("product {name} in trial.toml"))?;
        let verdict = |message: usize| loaded.rows.products[index].verdicts[message].delivery;
        let mut left: Vec<_> =
            order.iter().copied().filter(|message| is_left(verdict(*message))).collect();
        // Mail that failed before may fail again, and must not hold up the rest.
        left.sort_by_key(|message| verdict(*message) != Verdict::NotRun);
        if !left.is_empty()
            && trial.has_verdicts_under_other_settings(name, &product.deciding_settings())?
        {
            bail!(
                "the settings of {name} have changed since it gave verdicts, and the two must not be mixed. \
                 Undo the change in trial.toml, or run it under a new name: {}",
                again(name, context),
            );
        }
        Ok(Work { name, filter, left })
    }

    /// Before mail first leaves this machine for someone else's.
    fn ask_first(&self, trial: &Trial, loaded: &Loaded, yes: bool) -> Result<()> {
        let Work { name, filter, left } = self;
        let mut place = filter.product.address();
        if let (Some(to), Some(from)) = (&filter.product.to, filter.product.sender()) {
            place += &format!(", from {from} to {to} alone");
        }
        let is_agreed = trial.checks(Check::Agreed)?.contains(&(name.to_string(), place.clone()));
        if left.is_empty() || !filter.is_outside() || is_agreed {
            return Ok(());
        }
        let attacks =
            left.iter().filter(|message| loaded.rows.label(**message) == Some(Label::Attack));
        let pace =
            filter.per_minute().map(|most| format!(", at most {} a minute", count(most.into())));
        let warning = format!(
            "This sends {} through {place}{}. Among them are {} and whatever is private in the rest. Make \
             sure that the server's owner has agreed.",
            messages(left.len() as u64),
            pace.unwrap_or_default(),
            Label::Attack.counted(attacks.count() as u64),
        );
        confirm(yes, &warning)?;
        let mut writer = trial.writer()?;
        writer.record_check(name, Check::Agreed, &place)?;
        Ok(writer.commit()?)
    }
}

/// Of these messages, those that reach the product now that the ones in front of it have run.
fn let_through(trial: &Trial, name: &str, messages: &[usize]) -> Result<Vec<usize>> {
    let mut messages = messages.to_vec();
    if let (Some(_), Some(index)) = (trial.plan.front(name), trial.plan.products.get_index_of(name))
    {
        let column = trial.load(None)?.rows.products.swap_remove(index);
        messages.retain(|message| column.verdicts[*message].delivery != Verdict::Unseen);
    }
    Ok(messages)
}

fn again(name: &str, context: &Context) -> String {
    context.command(&format!(
        "replay --product {} --as {}",
        quoted(name),
        quoted(&format!("{name}-new"))
    ))
}

fn exit(results: &[Replayed]) -> Exit {
    if results.iter().all(|result| result.errors + result.not_run == 0) {
        Exit::Done
    } else if results.iter().all(|result| result.judged + result.accepted + result.errors == 0) {
        Exit::CouldNotRun
    } else {
        Exit::Incomplete
    }
}

fn document(results: &[Replayed], first: &str, context: &Context) -> Document {
    let mut document = Document::default();
    if results.is_empty() {
        document.paragraph("Nothing left to do. After a change of a filter's settings, run it again beside the old result:");
        document.lines([again(first, context)]);
        return document;
    }
    for result in results {
        let Replayed { name, judged, errors, not_run, seconds, .. } = result;
        let mut sentences = vec![match result.accepted {
            0 => format!("{name} judged {} in {seconds:.1} s.", messages(*judged)),
            accepted => format!(
                "{name} accepted {} and blocked {} in {seconds:.1} s.",
                messages(accepted),
                count(*judged)
            ),
        }];
        sentences.extend(delivery(result));
        sentences.extend(
            result
                .first_error
                .as_ref()
                .map(|error| format!("{} failed; the first: {error}.", count(*errors))),
        );
        sentences.extend(
            result
                .stopped
                .as_ref()
                .map(|reason| format!("Stopped with {} not run: {reason}.", count(*not_run))),
        );
        let sent = judged + errors + result.accepted;
        sentences.extend(result.origins.as_ref().filter(|_| sent > 0).map(|origins| {
            let [clients, senders] = [origins.clients, origins.senders].map(|found| percent(found as f64 / sent as f64));
            format!("The headers gave the original client for {clients} of the mail, and the sender for {senders}.")
        }));
        sentences.extend(changes(result));
        document.paragraph(sentences.join(" "));
    }
    document.paragraph(match exit(results) {
        Exit::Done if results.iter().any(|result| result.unseen.is_some()) => format!(
            "Next: `{}` follows the mail until every window has closed. `{}` shows where it stands.",
            context.command("watch"),
            context.command("report"),
        ),
        Exit::Done => format!("Next: {}", context.command("report")),
        _ => format!(
            "Put that right, and `{}` does only what is left. A product's timeout, retries and \
             max_size are set in trial.toml.",
            context.command("replay"),
        ),
    });
    document
}

/// The commonest changes. `--json` and `show` have them all.
fn changes(result: &Replayed) -> Option<String> {
    const MOST: usize = 4;
    let mut changes: Vec<_> = result.changes.iter().collect();
    changes.sort_by_key(|(_, times)| Reverse(**times));
    let named = changes.iter().map(|(change, times)| format!("{change} ({})", count(**times)));
    let rest = changes.len().checked_sub(MOST).filter(|rest| *rest > 0);
    let phrases = named.take(MOST).chain(rest.map(|rest| format!("{rest} more")));
    (!changes.is_empty()).then(|| format!("Changed before sending: {}.", list(phrases)))
}

/// What is known so far of mail that a mail server accepted.
fn delivery(result: &Replayed) -> Vec<String> {
    let mut sentences = Vec::from_iter(match result.unseen {
        _ if result.accepted == 0 => None,
        Some(0) => Some("All that it accepted is in the mailbox.".into()),
        Some(unseen) => Some(format!(
            "Not in the mailbox, and so missing for now: {}. If such mail is in a quarantine, import its \
             export, or say so in the plan (docs/delivery.md).",
            messages(unseen),
        )),
        None => Some(
            "Acceptance is no verdict, and there is no mailbox to look in, so that mail is missing. Add the \
             product's mailbox to trial.toml and run `mailtrial watch`, or import its log."
                .into(),
        ),
    });
    sentences.extend(
        result.unproven.as_ref().map(|reason| format!("Bypass was not checked: {reason}.")),
    );
    sentences
}
