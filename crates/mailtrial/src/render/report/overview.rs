//! The first screen: the answer in sentences, and all products side by side.

use mailtrial_model::{
    Label,
    figures::{count, messages, one_in, percent},
    report::{ProductReport, Rate, Report},
};
use mailtrial_stats::Bounds;

use super::product::{range, share};
use crate::render::{
    Block, Document,
    chart::{Chart, Cross, Scatter},
};

pub fn write(document: &mut Document, report: &Report) {
    document.heading(report.title.as_deref().unwrap_or("Email filter trial"));
    let is_in_table = |paragraph: &String| {
        let has_one = report.products.len() == 1;
        !has_one
            && report
                .products
                .iter()
                .any(|product| product.summary == *paragraph && is_plain(product))
    };
    document.push(Block::Lead(
        report.summary.iter().filter(|paragraph| !is_in_table(paragraph)).cloned().collect(),
    ));

    if !report.stacks.is_empty() {
        super::stacks::write(document, report);
        document.subheading("Each product on the mail that reached it");
    }
    let has_rate = |product: &&ProductReport| product.last.has_rate();
    let mut sides = Document::default();
    let [misses, false_alarms] = Label::ALL.map(Label::errors_title);
    let header = [&format!("With {} bounds", report.confidence), misses, false_alarms];
    let measured = report.products.iter().filter(has_rate);
    sides.table(&header, 1, measured.flat_map(|product| rows(product, report.products.len() == 1)));
    let cross = |product: &ProductReport| {
        let (misses, false_alarms) = (product.last.fnr?.messages, product.last.fpr?.messages);
        // The rates of a product behind another are of other mail, and have no place on one plot.
        product.behind.is_none().then(|| Cross { name: product.name.clone(), misses, false_alarms })
    };
    let products: Vec<_> = report.products.iter().filter_map(cross).collect();
    if !products.is_empty() {
        sides.blocks.insert(0, Block::Chart(Chart::Scatter(Scatter { products })));
    }
    document.push(Block::Beside(sides.blocks));
}

/// What was tested.
pub fn mail(report: &Report) -> String {
    match report.stream.as_ref().filter(|stream| stream.leads) {
        Some(stream) => format!("{} of live mail", messages(stream.messages + stream.undrawn)),
        None => format!(
            "{} and {}",
            Label::Attack.counted(report.mail.attack),
            Label::Legit.counted(report.mail.legit)
        ),
    }
}

/// Whether the table says all that the product's paragraph of the summary does.
fn is_plain(product: &ProductReport) -> bool {
    let counts = &product.last;
    counts.fnr.and(counts.fpr).is_some()
        && product.known_misses.is_empty()
        && !counts.flags_all_or_nothing()
}

/// The rates, their counts, and each other way of counting that changes them.
fn rows(product: &ProductReport, is_alone: bool) -> Vec<Vec<String>> {
    let row = |name: &str, cell: &dyn Fn(Label, &Rate) -> Option<String>| {
        let cells = Label::ALL.map(|label| cell(label, product.last.rate(label)?));
        let is_empty = cells.iter().all(Option::is_none);
        let absent = if name.starts_with(' ') { "" } else { "not measured" };
        (!is_empty).then(|| {
            [name.into()]
                .into_iter()
                .chain(cells.map(|cell| cell.unwrap_or(absent.into())))
                .collect()
        })
    };
    let figure = |bounds: &Bounds| format!("{} ({})", percent(bounds.rate), range(bounds));
    let is_estimate = product.last.is_estimate();
    let unresolved: u64 =
        Label::ALL.iter().filter_map(|label| Some(product.last.rate(*label)?.unresolved)).sum();
    let name = product.name.clone()
        + &product.behind.as_ref().map(|front| format!(", behind {front}")).unwrap_or_default();
    let rows = [
        row(&name, &|_, rate| Some(figure(rate))),
        row(if is_estimate { "  estimated count" } else { "  count" }, &|_, rate| {
            Some(share(rate))
        }),
        row("  about", &|_, rate| is_alone.then(|| one_in(rate.rate))),
        row("  each campaign once", &|_, rate| rate.campaigns.as_ref().map(figure)),
        row("  at delivery", &|label, rate| {
            product
                .delivery
                .rate(label)
                .filter(|early| early.k != rate.k)
                .map(|early| figure(early))
        }),
        row(&format!("  at worst, +{} unresolved", count(unresolved)), &|_, rate| {
            rate.worst.as_ref().map(figure)
        }),
    ];
    rows.into_iter().flatten().collect()
}
