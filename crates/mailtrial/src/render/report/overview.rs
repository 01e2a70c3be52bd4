//! All products side by side.

use mailtrial_model::{
    Label,
    figures::{count, percent},
    report::{ProductReport, Report},
};

use super::product::{range, share};
use crate::render::{
    Block, Document,
    chart::{Chart, Interval, Intervals},
};

pub fn write(document: &mut Document, report: &Report) {
    if report.products.iter().all(|product| product.last.judged() == 0) {
        return;
    }
    document.subheading("Both error rates");
    let panels = Label::ALL.map(|label| Intervals {
        title: label.errors_title().into(),
        rows: report.products.iter().map(|product| interval(product, label)).collect(),
    });
    document.push(Block::Chart(Chart::Intervals {
        panels: panels.into(),
        caption: format!(
            "Further left is better. A dot is the measured rate and its bar the {} bounds. A thin bar \
             with a ring counts each campaign once.",
            percent(report.confidence.get()),
        ),
    }));
    let row = |product: &ProductReport, label: Label| {
        let name = if label == Label::Attack { product.name.clone() } else { String::new() };
        let figures = match product.last.rate(label) {
            Some(rate) => [share(rate), percent(rate.rate), range(rate)],
            None => ["not measured".into(), String::new(), String::new()],
        };
        let unresolved = product.last.rate(label).map(|rate| count(rate.unresolved));
        [name, label.errors_name().into()]
            .into_iter()
            .chain(figures)
            .chain([unresolved.unwrap_or_default()])
    };
    let bounds = format!("{} bounds", percent(report.confidence.get()));
    let mut header = vec!["Product", "Errors", "Count", "Rate", &bounds];
    if report.products.iter().any(|product| product.unresolved.total() > 0) {
        header.push("No verdict");
    }
    let rows =
        report.products.iter().flat_map(|product| Label::ALL.map(|label| row(product, label)));
    document.table(&header, 2, rows.map(|cells| cells.take(header.len()).collect()));
}

fn interval(product: &ProductReport, label: Label) -> Interval {
    let rate = product.last.rate(label);
    Interval {
        name: product.name.clone(),
        bounds: rate.map(|rate| rate.messages),
        campaigns: rate.and_then(|rate| rate.campaigns),
    }
}
