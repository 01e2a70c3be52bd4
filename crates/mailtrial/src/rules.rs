//! Finds the rules behind each product's false alarms, in the evidence that the ledger keeps.

use anyhow::Result;
use mailtrial_ledger::{Loaded, Trial};
use mailtrial_model::{
    Label,
    report::{Report, RuleHits},
};

/// Of each kind of mail. It gives a share to within 3 points, at any size of trial.
const SAMPLE: usize = 1000;

pub fn add_to(report: &mut Report, trial: &Trial, loaded: &Loaded) -> Result<()> {
    let rows = &loaded.rows;
    for (product, column) in report.products.iter_mut().zip(&rows.products) {
        let sample = |label: Label, only_errors: bool| {
            let is_wanted = |message: &usize| {
                let is_error = column.verdicts[*message].last.is_error(label);
                is_error.is_some_and(|is_error| is_error || !only_errors)
                    && rows.label(*message) == Some(label)
            };
            let mut drawn: Vec<_> = (0..rows.messages.len()).filter(is_wanted).collect();
            if drawn.len() > SAMPLE {
                drawn.select_nth_unstable_by_key(SAMPLE, |message| rows.messages[*message].lot);
            }
            drawn
                .into_iter()
                .take(SAMPLE)
                .map(|message| loaded.numbers[message])
                .collect::<Vec<_>>()
        };
        if product.last.fp == 0 {
            continue;
        }
        let samples =
            [sample(Label::Legit, true), sample(Label::Legit, false), sample(Label::Attack, false)];
        let fired = trial.rules_fired(&product.name, &samples.concat())?;
        let [false_alarms, legit, attacks] = samples.map(|numbers| {
            numbers
                .iter()
                .map(|number| fired.get(number).map_or("", String::as_str))
                .collect::<Vec<_>>()
        });
        product.false_alarm_rules = RuleHits::rank(&false_alarms, &legit, &attacks);
    }
    Ok(())
}
