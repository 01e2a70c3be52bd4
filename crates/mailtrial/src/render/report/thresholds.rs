//! Where each product's threshold could be.

use mailtrial_model::{
    Label,
    figures::{count, list, messages, percent, rounded},
    report::{AtEqualFalseAlarms, Report, ScoreReport, Setting},
};

use mailtrial_stats::Bounds;

use super::product::range;
use crate::render::{
    Block, Document,
    chart::{Chart, Curve, Roc},
};

/// With more products than this, the advice for each is folded away.
const FEW: usize = 4;

pub fn write(document: &mut Document, report: &Report) {
    let scored = &report.thresholds.products;
    if scored.is_empty() {
        return;
    }
    document.subheading("Where to set the threshold");
    if scored.len() <= FEW {
        advise(document, report);
    } else {
        document
            .in_place_of_chart(|text| text.paragraph("Add --full for the advice on each product."));
    }
    let curve = |product: &ScoreReport| {
        let now =
            report.products.iter().find(|one| one.name == product.name).map(|one| &one.delivery);
        Curve {
            name: product.name.clone(),
            points: product.curve.iter().map(|point| (point.fpr, point.fnr)).collect(),
            now: now.and_then(|counts| Some((counts.fpr?.rate, counts.fnr?.rate))),
        }
    };
    document.push(Block::Chart(Chart::Roc(Roc { curves: scored.iter().map(curve).collect() })));
    if scored.len() > FEW {
        document.details("The threshold that costs least", |details| advise(details, report));
    }
    document.details("Both rates at each threshold", |details| {
        scored.iter().for_each(|product| tables(details, product));
    });
}

fn advise(document: &mut Document, report: &Report) {
    let scored = &report.thresholds.products;
    let cost = report.products.iter().find_map(|product| product.measures.as_ref());
    let advice: Vec<_> = scored.iter().filter_map(recommendation).collect();
    if let Some(cost) = cost.filter(|_| !advice.is_empty()) {
        document.paragraph(format!(
            "These cost least if a false alarm is as bad as {} misses and {} of mail is unwanted \
             (false_alarm_cost and attack_share in the plan). Each was chosen on one half of the mail \
             and measured on the other.",
            rounded(cost.false_alarm_cost),
            percent(cost.attack_share),
        ));
        document.list(advice);
    }
    if let Some(sentence) = at_equal_false_alarms(&report.thresholds.comparisons) {
        document.paragraph(sentence);
    }
}

fn recommendation(product: &ScoreReport) -> Option<String> {
    let Setting { threshold, fnr, fpr } = product.recommended?;
    let Some(threshold) = threshold else {
        return Some(format!("{}: no threshold costs less than flagging nothing.", product.name));
    };
    let figures = |label: Label| {
        let rate = label.pick(fnr, fpr);
        let once = rate.campaigns.map(|once| format!("; by campaign {}", range(&once)));
        let bounds = range(&rate) + &once.unwrap_or_default();
        format!("{} of {} ({}; {bounds})", count(rate.k), label.counted(rate.n), percent(rate.rate))
    };
    Some(format!(
        "{}: flag from a score of {threshold}. That missed {} and flagged {}.",
        product.name,
        figures(Label::Attack),
        figures(Label::Legit),
    ))
}

fn at_equal_false_alarms(comparisons: &[AtEqualFalseAlarms]) -> Option<String> {
    let opening =
        format!("Set to the same false alarm rate, {}", percent(comparisons.first()?.fpr));
    let mut beaten = indexmap::IndexMap::<_, Vec<_>>::new();
    for one in comparisons {
        if let Some(better) = &one.better {
            beaten.entry(better).or_default().push(if *better == one.a { &one.b } else { &one.a });
        }
    }
    let wins: Vec<_> = beaten
        .iter()
        .map(|(name, worse)| format!("{name} misses less than {}", list(worse)))
        .collect();
    Some(match (wins.is_empty(), comparisons.iter().all(|one| one.better.is_some())) {
        (true, _) => format!("{opening}, no product is shown to miss less than another."),
        (_, true) => format!("{opening}, {}.", wins.join("; ")),
        (_, false) => format!("{opening}, {}. The other pairs have no winner.", wins.join("; ")),
    })
}

fn tables(document: &mut Document, product: &ScoreReport) {
    let area = product.one_minus_auc;
    let mut opening = format!(
        "{} scores an attack below a good message {} of the time (1-AUC; {} to {}).",
        product.name,
        percent(area.value),
        percent(area.low),
        percent(area.high),
    );
    if product.unscored > 0 {
        opening += &format!(
            " It judged {} without a score, which no threshold changes.",
            messages(product.unscored)
        );
    }
    document.paragraph(opening);
    // A row for the setting, and one under it where campaigns change a count.
    let rows = |aim: Option<f64>, &Setting { threshold, fnr, fpr }: &Setting| {
        let row = |name: String, rates: [Bounds; 2]| {
            let cells = rates
                .map(|rate| [format!("{} ({})", count(rate.k), percent(rate.rate)), range(&rate)]);
            [vec![name], cells.concat()].concat()
        };
        let threshold = threshold.map_or("none".into(), |score| score.to_string());
        let name = aim.map_or(threshold.clone(), |aim| format!("{}: {threshold}", percent(aim)));
        let once = fnr.campaigns.or(fpr.campaigns).map(|_| {
            row(
                "  by campaign".into(),
                [fnr, fpr].map(|rate| rate.campaigns.unwrap_or(rate.messages)),
            )
        });
        [row(name, [fnr.messages, fpr.messages])].into_iter().chain(once)
    };
    let header = |title| [title, "Misses", "Bounds", "False alarms", "Bounds"];
    document.table(
        &header("Flag from"),
        1,
        product.table.iter().flat_map(|setting| rows(None, setting)),
    );
    let fixed = product.at_fixed_fpr.iter().flat_map(|at| rows(Some(at.target_fpr), &at.setting));
    document.table(&header("Aim: flag from"), 1, fixed);
}
