//! Doubts about the way that mail reached a product, or verdicts the trial, which only the ledger knows.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use mailtrial_connectors::rule_scores;
use mailtrial_ledger::{Check, Loaded, Trial};
use mailtrial_model::{
    Column, Cover, Label, Outcome,
    figures::{count, counted, list, messages},
    plan::Product,
    report::{Caveat, CaveatKind},
    rule_names::is_swayed_by_replay,
};

/// The most false alarms of one product whose evidence is read.
const SAMPLE: usize = 1000;

pub fn find(trial: &Trial, loaded: &Loaded) -> Result<Vec<Caveat>> {
    let mut caveats = unproven(trial)?;
    caveats.extend(imports(trial, loaded)?);
    let mut covers = trial.covers()?;
    covers
        .retain(|cover| trial.plan.products.get(&cover.product).is_some_and(Product::is_imported));
    caveats
        .extend(Cover::without_tenant(&covers, |name| trial.plan.products[name].absent.is_some()));
    for column in &loaded.rows.products {
        caveats.extend(gaps(trial, &column.name)?);
        if trial.plan.products.get(&column.name).is_some_and(|product| product.can_replay()) {
            caveats.extend(own_lists(trial, &column.name)?);
            caveats.extend(swayed(trial, loaded, column)?);
        }
    }
    Ok(caveats)
}

/// A bundle carries these, so they name no file. `status` does.
pub fn imports(trial: &Trial, loaded: &Loaded) -> Result<Vec<Caveat>> {
    let failed = |column: &Column| {
        let message = format!(
            "The result of {} is incomplete: {} could not be imported. Mend the table, and import it \
             again under the same file name.",
            column.name,
            counted(column.failed_rows, "row", "rows"),
        );
        (column.failed_rows > 0).then(|| Caveat::new(CaveatKind::FailedRows, message))
    };
    let mut caveats: Vec<_> = loaded.rows.products.iter().filter_map(failed).collect();
    for (name, _) in trial.checks(Check::Contradicted)? {
        let message = format!(
            "Rows of {name} both flag and pass the same mail, and the worse counts. If they are recipients \
             or later events, import them under a new name with --column recipient=NAME or time=NAME."
        );
        let is_in_plan = trial.plan.products.contains_key(&name);
        caveats.extend(is_in_plan.then(|| Caveat::new(CaveatKind::AmbiguousRows, message)));
    }
    Ok(caveats)
}

fn unproven(trial: &Trial) -> Result<Vec<Caveat>> {
    let mut by_reason = BTreeMap::<String, Vec<String>>::new();
    for (name, reason) in trial.checks(Check::Unproven)? {
        if trial.plan.products.contains_key(&name) {
            by_reason.entry(reason).or_default().push(name);
        }
    }
    let caveat = |(reason, names)| {
        let message = format!(
            "Bypass was not checked for {}: {reason}. So nothing shows that the filter was switched on \
             for this mail. Give the product a `control` that it must flag, and run it again.",
            list::<String>(names),
        );
        Caveat::new(CaveatKind::BypassNotChecked, message)
    };
    Ok(by_reason.into_iter().map(caveat).collect())
}

fn gaps(trial: &Trial, name: &str) -> Result<Option<Caveat>> {
    let gaps = trial.gaps(name)?;
    let which =
        if gaps.len() > 1 { format!("the last of {} gaps is ", gaps.len()) } else { String::new() };
    let remedy = match trial.plan.products[name].is_imported()
        && !trial.plan.products[name].is_monitored()
    {
        true => "Export what is lacking, and import it",
        false => "Keep `mailtrial watch` running, or run it more often",
    };
    Ok(gaps.last().map(|last| {
        let message = format!("The evidence of {name} is incomplete: {which}{last}. {remedy}.");
        Caveat::new(CaveatKind::Gap, message)
    }))
}

fn own_lists(trial: &Trial, name: &str) -> Result<Option<Caveat>> {
    if trial.plan.products[name].counts_lists_as_bypassed() {
        return Ok(None);
    }
    Ok(trial.listed(name)?.map(|(listed, mark)| {
        let message = format!(
            "An allow or block list of {name} decided on {} (such as: {mark}). Its lists are among the \
             settings under test, so those count as verdicts. To leave them out, give the product \
             `lists = \"bypassed\"`.",
            messages(listed),
        );
        Caveat::new(CaveatKind::OwnLists, message)
    }))
}

/// False alarms with rules that fire because the mail was replayed. Where the reply gives each rule's
/// score, one hangs on them if without them it scores no more than mail that was let through.
fn swayed(trial: &Trial, loaded: &Loaded, column: &Column) -> Result<Option<Caveat>> {
    let rows = &loaded.rows;
    let all = 0..rows.messages.len();
    let is_false_alarm = |message: &usize| {
        column.verdicts[*message].last.is_error(Label::Legit) == Some(true)
            && rows.label(*message) == Some(Label::Legit)
    };
    let mut false_alarms: Vec<_> = all.clone().filter(is_false_alarm).collect();
    false_alarms.sort_unstable_by_key(|message| rows.messages[*message].lot);
    let numbers: Vec<_> =
        false_alarms.iter().take(SAMPLE).map(|message| loaded.numbers[*message]).collect();
    if numbers.is_empty() {
        return Ok(None);
    }
    let passed =
        all.filter(|message| column.verdicts[*message].last.outcome() == Some(Outcome::Inbox));
    let highest_passed = passed.filter_map(|message| column.score(message)).reduce(f64::max);
    let (mut rules, mut hanging, mut may_hang) = (BTreeSet::new(), 0, 0);
    for observation in trial.observations_of(&numbers)? {
        let fired: Vec<_> =
            observation.rules.iter().filter(|rule| is_swayed_by_replay(rule)).collect();
        if observation.product != column.name || observation.purpose != "trial" || fired.is_empty()
        {
            continue;
        }
        let scores = observation.raw.as_deref().and_then(rule_scores);
        let sway =
            scores.map(|scores| fired.iter().filter_map(|rule| scores.get(*rule)).sum::<f64>());
        match observation.score.zip(sway).zip(highest_passed) {
            Some(((score, sway), highest)) if score - sway > highest + 1e-9 => continue,
            Some(_) => hanging += 1,
            None => may_hang += 1,
        }
        rules.extend(fired.into_iter().cloned());
    }
    let share = match false_alarms.len() > SAMPLE {
        true => format!("a sample of {} false alarms", count(SAMPLE as u64)),
        false => format!("the {}", counted(numbers.len() as u64, "false alarm", "false alarms")),
    };
    let message = format!(
        "Of {share} of {}, {} {} on rules that a replay can set off, since the mail is old, changed, or comes \
         by another way: {}. Catches can hang on them too. Use fresh mail, or run it again with \
         `shift_dates = true` or without those rules.",
        column.name,
        count(hanging + may_hang),
        if may_hang > 0 {
            "may hang"
        } else if hanging == 1 {
            "hangs"
        } else {
            "hang"
        },
        list(&rules),
    );
    Ok((!rules.is_empty()).then(|| Caveat::new(CaveatKind::ReplayRules, message)))
}
