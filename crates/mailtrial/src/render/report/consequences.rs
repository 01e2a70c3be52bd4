//! What the rates mean in the user's traffic and in other labs' terms, and which rules are at fault.

use mailtrial_model::{
    figures::{percent, rounded},
    report::{Measures, ProductReport, Report, RuleHits},
};
use mailtrial_stats::compare::Estimate;

use crate::render::Document;

fn measured(report: &Report) -> impl Iterator<Item = (&String, &Measures)> {
    report.products.iter().filter_map(|one| Some((&one.name, one.measures.as_ref()?)))
}

pub fn daily(document: &mut Document, report: &Report) {
    let daily = measured(report).filter_map(|(name, measures)| {
        Some(vec![
            name.clone(),
            per_day(measures.daily_misses?),
            per_day(measures.daily_false_alarms?),
        ])
    });
    let daily: Vec<_> = daily.collect();
    if !daily.is_empty() {
        document.subheading("In your traffic");
        document.table(&["Product", "Misses a day", "False alarms a day"], 1, daily);
    }
}

pub fn write(document: &mut Document, report: &Report) {
    document.details("Precision, lam and TCR", |details| {
        let row = measured(report).map(|(name, measures)| {
            let cells = [
                Some(name.clone()),
                Some(percent(measures.attack_share)),
                measures.precision.map(percent),
                measures.lam.map(percent),
                measures.tcr.map(|ratio| format!("{ratio:.2}")),
            ];
            cells.map(|cell| cell.unwrap_or("none".into())).into()
        });
        details.table(&["Product", "Attack share", "Precision", "lam", "TCR"], 1, row);
        if let Some((_, measures)) = measured(report).next() {
            details.paragraph(format!(
                "Precision is the share of flagged mail that is an attack, at that attack share: set yours \
                 under [traffic] in the plan. TREC's lam averages the two rates, and lower is better. \
                 SpamAssassin's TCR is above 1 if the filter costs less than none, on this sample, with a \
                 false alarm as bad as {} misses.",
                rounded(measures.false_alarm_cost),
            ));
        }
    });
    document.details("The rules behind false alarms", |details| {
        report.products.iter().for_each(|product| rules(details, product));
    });
}

fn per_day(estimate: Estimate) -> String {
    format!("{} ({} to {})", rounded(estimate.value), rounded(estimate.low), rounded(estimate.high))
}

fn rules(document: &mut Document, product: &ProductReport) {
    let row = |hits: &RuleHits| {
        vec![
            hits.rule.clone(),
            percent(hits.of_false_alarms),
            percent(hits.of_legit),
            hits.of_attacks.map(percent).unwrap_or_default(),
            hits.s_over_o.map(|ratio| format!("{ratio:.2}")).unwrap_or_default(),
        ]
    };
    let title = format!("Rule of {}", product.name);
    let header = [&title, "Of false alarms", "Of good mail", "Of attacks", "S/O"];
    document.table(&header, 1, product.false_alarm_rules.iter().map(row));
}
