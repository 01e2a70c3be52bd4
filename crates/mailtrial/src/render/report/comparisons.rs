//! Products pair by pair.

use mailtrial_model::{
    Label,
    figures::{count, rounded},
    report::{Comparison, Report, Test},
};

use super::overlap;
use crate::render::{Block, Document};

/// Past this many rows, the table of pairs is no longer for a first reading.
const SHORT: usize = 12;

pub fn write(document: &mut Document, report: &Report) {
    let overall: Vec<_> = report.comparisons.iter().filter(|one| one.category.is_none()).collect();
    if overall.is_empty() {
        return;
    }
    document.subheading("Which is better");
    document.paragraph(
        "Each pair is compared on the mail that both judged, with each campaign once. What counts \
         is the errors that only one of the two made. A winner's lead \
         is more than chance explains, allowing for the number of comparisons.",
    );
    let pairs = || overall.chunk_by(|x, y| (&x.a, &x.b) == (&y.a, &y.b));
    let rows = pairs().flat_map(|pair| {
        let titles = [title(pair[0]), String::new()];
        let row = |(title, one): (String, &&Comparison)| {
            [vec![title, one.label.errors_name().into()], result(one)].concat()
        };
        titles.into_iter().zip(pair).map(row)
    });
    let header = ["A against B", "Errors", "Better", "Only A", "Only B"];
    if overall.len() > SHORT {
        document.push(Block::Chart(overlap::matrices(report, &overall)));
        document.in_place_of_chart(|text| standings(text, report, &overall));
    } else if overall.iter().any(|one| one.test == Test::Fisher) {
        // On different mail there is no overlap to draw.
        document.table(&header, 3, rows);
    } else {
        document.push(Block::Chart(overlap::bars(&overall)));
        document.in_place_of_chart(|text| text.table(&header, 3, rows));
    }
    document.details("Every comparison, with its test", |details| {
        pairs().for_each(|pair| in_full(details, pair[0], report));
        details.paragraph(
            "The difference is A's rate less B's, in percentage points, with its bounds. p is from the \
             exact McNemar test (its sequential form after an early stop or a review), with Holm's \
             correction; * marks Fisher's test on different mail.",
        );
    });
    if overall.iter().all(|one| one.test != Test::Sample) {
        document.details("One product behind another", |details| stacking(details, &overall));
    }
}

/// How many of the others each product beats, and loses to.
fn standings<'a>(
    document: &'a mut Document,
    report: &Report,
    overall: &[&Comparison],
) -> &'a mut Document {
    let row = |name: &String| {
        let of_rate = |label| {
            let of_label = overall.iter().filter(move |one| one.label == label);
            let wins = of_label.clone().filter(|one| one.better.as_ref() == Some(name)).count();
            let losses = of_label.filter(|one| one.worse() == Some(name)).count();
            format!("beats {wins}, loses to {losses}")
        };
        [name.clone()].into_iter().chain(Label::ALL.map(of_rate)).collect()
    };
    let names = report.products.iter().map(|product| &product.name);
    document.table(&["Product", "On misses", "On false alarms"], 3, names.map(row))
}

fn title(one: &Comparison) -> String {
    format!("{} against {}", one.a, one.b)
}

fn result(one: &Comparison) -> Vec<String> {
    let better = match (&one.better, one.withheld) {
        (Some(better), _) => better,
        (None, Some(_)) => "not named",
        (None, None) => "too close to call",
    };
    vec![better.into(), count(one.tested.only_a), count(one.tested.only_b)]
}

/// One pair's table: each rate, and under it its categories.
fn in_full(document: &mut Document, pair: &Comparison, report: &Report) {
    let of_pair = |one: &&Comparison| (&one.a, &one.b) == (&pair.a, &pair.b);
    let mut comparisons: Vec<_> = report.comparisons.iter().filter(of_pair).collect();
    comparisons.sort_by_key(|one| one.label);
    let row = |one: &Comparison| {
        let points = |rate: f64| rounded(rate * 100.0);
        let name = one
            .category
            .as_ref()
            .map_or(one.label.errors_name().into(), |name| format!("  {name}"));
        let test = [
            one.difference
                .map(|d| format!("{} ({} to {})", points(d.value), points(d.low), points(d.high)))
                .unwrap_or_default(),
            p_value(one.p_corrected) + if one.test == Test::Fisher { "*" } else { "" },
        ];
        [vec![name], result(one), test.into()].concat()
    };
    document.paragraph(format!("{} (A) against {} (B):", pair.a, pair.b));
    let header = ["Errors", "Better", "Only A", "Only B", "Difference", "p"];
    document.table(&header, 2, comparisons.into_iter().map(row));
}

fn p_value(p: f64) -> String {
    if p < 0.001 { "<0.001".into() } else { format!("{p:.3}") }
}

/// The second product catches what the first alone misses, and adds the false alarms that it alone
/// raises.
fn stacking(document: &mut Document, overall: &[&Comparison]) {
    let rows = |pair: &[&Comparison]| {
        let of = |label| pair.iter().find(|one| one.label == label).map(|one| one.messages);
        let (attacks, legit) =
            of(Label::Attack).zip(of(Label::Legit)).filter(|(a, l)| a.n.min(l.n) > 0)?;
        let together = [
            format!("{} of {}", count(attacks.both), count(attacks.n)),
            format!("{} of {}", count(legit.both + legit.only_a + legit.only_b), count(legit.n)),
        ];
        let row = |second: &str, first: &str, catches, false_alarms| {
            let added = [format!("{second} behind {first}"), count(catches), count(false_alarms)];
            added.into_iter().chain(together.clone()).collect()
        };
        let Comparison { a, b, .. } = pair[0];
        Some([row(b, a, attacks.only_a, legit.only_b), row(a, b, attacks.only_b, legit.only_a)])
    };
    let pairs = overall.chunk_by(|x, y| (&x.a, &x.b) == (&y.a, &y.b));
    let header = ["Stack", "Catches added", "False alarms added", "Both miss", "Either flags"];
    document.table(&header, 1, pairs.filter_map(rows).flatten());
}
