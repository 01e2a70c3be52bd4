//! Where each product's threshold could be.

use mailtrial_model::{
    figures::{count, list, messages, percent},
    report::{AtEqualFalseAlarms, Rate, Report, ScoreReport, Setting},
};

use super::product::{range, share};
use crate::render::{
    Block, Document,
    chart::{Chart, Curve, Roc},
};

pub fn write(document: &mut Document, report: &Report) {
    let scored = &report.thresholds.products;
    if scored.is_empty() {
        return;
    }
    document.subheading("Where to set the threshold");
    let cost = report.products.iter().find_map(|product| product.measures.as_ref());
    let advice: Vec<_> = scored.iter().filter_map(recommendation).collect();
    if let Some(cost) = cost.filter(|_| !advice.is_empty()) {
        document.paragraph(format!(
            "These cost least if a false alarm is as bad as {} misses and {} of mail is unwanted \
             (false_alarm_cost and attack_share in the plan). Each was chosen on one half of the mail \
             and measured on the other.",
            cost.false_alarm_cost,
            percent(cost.attack_share),
        ));
        document.list(advice);
    }
    if let Some(sentence) = at_equal_false_alarms(&report.thresholds.comparisons) {
        document.paragraph(sentence);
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
    document.details("Both rates at each threshold", |details| {
        scored.iter().for_each(|product| tables(details, product));
    });
}

fn recommendation(product: &ScoreReport) -> Option<String> {
    let Setting { threshold, fnr, fpr } = product.recommended?;
    let Some(threshold) = threshold else {
        return Some(format!("{}: no threshold costs less than flagging nothing.", product.name));
    };
    let figures =
        |rate: Rate| format!("{} ({}; {})", percent(rate.rate), share(&rate), range(&rate));
    Some(format!(
        "{}: flag from a score of {threshold}. That misses {} and flags {} of good mail.",
        product.name,
        figures(fnr),
        figures(fpr),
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
    let row = |setting: &Setting| {
        let threshold = setting.threshold.map_or("none".into(), |score| score.to_string());
        let cells = [setting.fnr, setting.fpr]
            .map(|rate| [format!("{} ({})", count(rate.k), percent(rate.rate)), range(&rate)]);
        [threshold].into_iter().chain(cells.concat()).collect::<Vec<_>>()
    };
    let header = ["Flag from", "Misses", "Bounds", "False alarms", "Bounds"];
    document.table(&header, 0, product.table.iter().map(row));
    let fixed = product
        .at_fixed_fpr
        .iter()
        .map(|at| [vec![percent(at.target_fpr)], row(&at.setting)].concat());
    document.table(&[&["Aim"], &header[..]].concat(), 0, fixed);
}
