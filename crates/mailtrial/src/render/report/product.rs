//! One product's rates in full.

use mailtrial_model::{
    Label,
    figures::{count, one_in, percent},
    report::{ProductReport, Rate, Report, Slice},
};
use mailtrial_stats::Bounds;

use crate::render::Document;

pub fn write(document: &mut Document, product: &ProductReport, report: &Report) {
    if Label::ALL.iter().all(|label| product.delivery.rate(*label).is_none()) {
        return;
    }
    document.subheading(match &product.version {
        Some(version) => format!("{} ({version})", product.name),
        None => product.name.clone(),
    });
    let bounds = format!("{} bounds", percent(report.confidence.get()));
    let is_estimate = product.delivery.is_estimate();
    let header = |title| {
        [title, if is_estimate { "Estimated count" } else { "Count" }, "Rate", "About", &bounds]
    };
    let overall = Label::ALL.map(|label| {
        rows(label.errors_title(), product.last.rate(label), product.delivery.rate(label))
    });
    document.table(&header("All mail"), 1, overall.concat());
    let tables = [
        ("Misses by category", &product.categories, Label::Attack),
        ("False alarms by category", &product.categories, Label::Legit),
        ("Misses by technique", &product.techniques, Label::Attack),
        ("False alarms by technique", &product.techniques, Label::Legit),
    ];
    for (title, slices, label) in tables {
        let of_label = slices.iter().filter(|slice| slice.label == label);
        let rows = |slice: &Slice| {
            rows(
                &slice.title.map_or(slice.name.clone(), |title| format!("{} {title}", slice.name)),
                slice.last.as_ref(),
                slice.delivery.as_ref(),
            )
        };
        document.table(&header(title), 1, of_label.flat_map(rows));
    }
    let unresolved = &product.unresolved;
    let mut sentences = vec![format!(
        "No verdict: {} error, {} bypassed, {} missing.",
        count(unresolved.error),
        count(unresolved.bypassed),
        count(unresolved.missing),
    )];
    sentences.extend(product.accuracy.as_ref().map(|accuracy| {
        format!(
            "Accuracy is {}, where a filter that flags nothing would score {}.",
            percent(accuracy.product),
            percent(accuracy.flag_nothing),
        )
    }));
    document.paragraph(sentences.join(" "));
}

/// A row for the rate, and under it one for each other way of counting that changes it.
fn rows(name: &str, last: Option<&Rate>, delivery: Option<&Rate>) -> Vec<Vec<String>> {
    let row = |name: String, bounds: &Bounds| {
        vec![name, share(bounds), percent(bounds.rate), one_in(bounds.rate), range(bounds)]
    };
    let mut rows = Vec::new();
    match last {
        Some(rate) => {
            rows.push(row(name.into(), rate));
            rows.extend(rate.campaigns.map(|once| row("  each campaign once".into(), &once)));
            let worst = format!("  at worst, +{} unresolved", count(rate.unresolved));
            rows.extend(rate.worst.map(|bounds| row(worst, &bounds)));
        }
        None => rows.push([name, "not measured", "", "", ""].map(String::from).into()),
    }
    if let Some(delivery) =
        delivery.filter(|rate| Some(rate.messages) != last.map(|last| last.messages))
    {
        rows.push(row("  at delivery".into(), delivery));
    }
    rows
}

pub fn share(bounds: &Bounds) -> String {
    format!("{} of {}", count(bounds.k), count(bounds.n))
}

pub fn range(bounds: &Bounds) -> String {
    format!("{} to {}", percent(bounds.low), percent(bounds.high))
}
