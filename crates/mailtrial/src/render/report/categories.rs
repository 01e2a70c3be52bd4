//! The rates in each category, so that plentiful spam cannot hide a weakness against BEC.

use std::collections::BTreeSet;

use mailtrial_model::{
    Label,
    figures::{list, percent},
    report::{ProductReport, Rate, Report},
};

use super::product::{range, share};
use crate::render::{
    Block, Document,
    chart::{Axis, Chart, Interval, Intervals},
};

/// Past this many rows, a terminal gives only the weakest category of each product.
const SHORT: usize = 40;
/// Past this many categories, a page does the same with its chart.
const MOST_DRAWN: usize = 24;

pub fn write(document: &mut Document, report: &Report) {
    let slices = report.products.iter().flat_map(|product| &product.categories);
    if slices.clone().all(|slice| slice.last.is_none()) {
        return;
    }
    let categories: BTreeSet<_> = slices.map(|slice| (slice.label, slice.name.as_str())).collect();
    document.subheading("By category");
    if categories.len() > MOST_DRAWN {
        document.paragraph(format!(
            "There are {} categories: see \"Each product in full\".",
            categories.len()
        ));
    } else {
        chart(document, report, &categories);
        tables(document, report, &categories);
    }
    let blended = report
        .products
        .iter()
        .filter_map(|product| Some(format!("{} {}", product.name, percent(product.weighted_fnr?))));
    let blended = list(blended);
    if !blended.is_empty() {
        let weights = report.weights.iter().map(|(name, weight)| format!("{name} {weight}"));
        document.paragraph(format!(
            "Blended miss rate: {blended}, with the weights {}.",
            list(weights)
        ));
    }
}

fn rate(product: &ProductReport, (label, name): (Label, &str)) -> Option<Rate> {
    product
        .categories
        .iter()
        .find(|slice| (slice.label, slice.name.as_str()) == (label, name))?
        .last
}

/// One product has a panel for each rate. Several have one for each category.
fn chart(document: &mut Document, report: &Report, categories: &BTreeSet<(Label, &str)>) {
    let is_alone = report.products.len() == 1;
    let interval = |name: &str, rate: Option<Rate>| Interval {
        name: name.into(),
        bounds: rate.map(|rate| rate.messages),
        campaigns: rate.and_then(|rate| rate.campaigns).filter(|_| is_alone),
        is_estimate: rate.is_some_and(|rate| rate.estimated),
    };
    let mut panels = Vec::new();
    for label in Label::ALL {
        let of_label = categories.iter().copied().filter(|category| category.0 == label);
        let titled: Vec<(String, Vec<_>)> = match &report.products[..] {
            [only] => vec![(
                label.errors_title().into(),
                of_label.map(|one| interval(one.1, rate(only, one))).collect(),
            )],
            all => {
                let rows = |one| {
                    all.iter().map(|product| interval(&product.name, rate(product, one))).collect()
                };
                of_label
                    .map(|one| (format!("{}: {}", label.errors_title(), one.1), rows(one)))
                    .collect()
            }
        };
        let rows = titled.iter().flat_map(|(_, rows)| rows);
        let axis = Axis::for_bounds(rows.flat_map(|row| [row.bounds, row.campaigns]).flatten());
        let titled = titled.into_iter().filter(|(_, rows)| !rows.is_empty());
        panels.extend(titled.map(|(title, rows)| Intervals { title, rows, axis: axis.clone() }));
    }
    let mut caption = format!(
        "Further left is better. A dot is the rate, and its bar the {} bounds.",
        report.confidence
    );
    if panels.iter().flat_map(|panel| &panel.rows).any(|row| row.campaigns.is_some()) {
        caption += " A thin bar with a ring counts each campaign once.";
    }
    if panels.iter().any(|panel| panel.axis.is_logarithmic) {
        caption += " Mind the axes that go in tenfold steps.";
    }
    document.push(Block::Chart(Chart::Intervals { panels, caption }));
}

fn tables(document: &mut Document, report: &Report, categories: &BTreeSet<(Label, &str)>) {
    if categories.len() * report.products.len() > SHORT {
        let weakest = |product: &ProductReport| {
            let attacks = product.categories.iter().filter(|slice| slice.label == Label::Attack);
            let rates = attacks.filter_map(|slice| Some((&slice.name, slice.last?)));
            let (name, rate) = rates.max_by(|a, b| a.1.rate.total_cmp(&b.1.rate))?;
            Some([vec![product.name.clone(), name.clone()], figures(Some(rate)).into()].concat())
        };
        let header =
            ["Product", "Most missed", "Count", "Rate", &format!("{} bounds", report.confidence)];
        document.in_place_of_chart(|text| {
            text.table(&header, 2, report.products.iter().filter_map(weakest))
        });
        return;
    }
    let is_alone = report.products.len() == 1;
    let cells = |first: &str, second: &str, rest: [String; 3]| -> Vec<String> {
        [first.into()].into_iter().chain((!is_alone).then(|| second.into())).chain(rest).collect()
    };
    for label in Label::ALL {
        let rows = categories.iter().filter(|category| category.0 == label).flat_map(|&category| {
            report.products.iter().enumerate().map(move |(index, product)| {
                cells(
                    if index == 0 { category.1 } else { "" },
                    &product.name,
                    figures(rate(product, category)),
                )
            })
        });
        let header = cells(
            label.errors_title(),
            "Product",
            ["Count".into(), "Rate".into(), format!("{} bounds", report.confidence)],
        );
        let header: Vec<_> = header.iter().map(String::as_str).collect();
        document.in_place_of_chart(|text| text.table(&header, header.len() - 3, rows));
    }
}

fn figures(rate: Option<Rate>) -> [String; 3] {
    let Some(rate) = rate else { return ["not measured", "", ""].map(String::from) };
    let about = if rate.estimated { "about " } else { "" };
    [format!("{about}{}", share(&rate)), percent(rate.rate), range(&rate)]
}
