//! Where the mail ended up. With only one way to flag it, the rates have said that already.

use mailtrial_model::{
    Label, Outcome,
    figures::count,
    report::{ProductReport, Report},
};

use crate::render::{
    Block, Document,
    chart::{Bar, Bars, Chart, Part},
};

pub fn write(document: &mut Document, report: &Report) {
    let ended = |product: &ProductReport, label, outcome| {
        product.last.rate(label).map_or(0, |_| product.outcomes[&label][&outcome])
    };
    let has_any = |product: &ProductReport, outcome| {
        Label::ALL.iter().any(|label| ended(product, *label, outcome) > 0)
    };
    let is_used =
        |outcome: &Outcome| report.products.iter().any(|product| has_any(product, *outcome));
    let used: Vec<_> = Outcome::ALL.into_iter().filter(is_used).collect();
    if used.iter().filter(|outcome| outcome.is_flagged()).count() < 2 {
        return;
    }
    document.subheading("Where the mail ended up");
    let title = |label: Label| label.pick("Attacks", "Good mail");
    let measured =
        |label| report.products.iter().filter(move |product| product.last.rate(label).is_some());
    let panel = |label| {
        // The inbox would take all of the bar of good mail.
        let is_drawn = |outcome: &&Outcome| label == Label::Attack || outcome.is_flagged();
        let bar = |product: &ProductReport| {
            let part = |outcome: &Outcome| Part {
                size: ended(product, label, *outcome),
                name: outcome.to_string(),
                shade: *outcome as usize,
            };
            Bar {
                name: product.name.clone(),
                parts: used.iter().filter(is_drawn).map(part).collect(),
            }
        };
        Bars {
            title: label.pick("Attacks", "Good mail that did not reach the inbox").into(),
            rows: measured(label).map(bar).collect(),
        }
    };
    document.push(Block::Chart(Chart::Bars {
        panels: Label::ALL.map(panel).into_iter().filter(|panel| !panel.rows.is_empty()).collect(),
        caption:
            "Darker is further from the user, who can still open junk and release from quarantine."
                .into(),
    }));
    for label in Label::ALL {
        let header: Vec<_> =
            [title(label)].into_iter().chain(used.iter().map(|outcome| outcome.name())).collect();
        let row = |product: &ProductReport| {
            [product.name.clone()]
                .into_iter()
                .chain(used.iter().map(|outcome| count(ended(product, label, *outcome))))
                .collect()
        };
        document.in_place_of_chart(|text| text.table(&header, 1, measured(label).map(row)));
    }
}
