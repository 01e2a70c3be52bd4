//! Products pair by pair.

use mailtrial_model::{
    Label,
    figures::{count, rounded},
    report::{Comparison, Report, Test},
};

use crate::render::Document;

/// Past this many rows, the table of pairs is no longer for a first reading.
const SHORT: usize = 12;

pub fn write(document: &mut Document, report: &Report) {
    let overall: Vec<_> = report.comparisons.iter().filter(|one| one.category.is_none()).collect();
    if overall.is_empty() {
        return;
    }
    document.subheading("Which is better");
    document.paragraph(
        "Each pair is compared on the mail that both judged, with each campaign once. \"Only A\" \
         counts the errors that A alone made. A winner's lead \
         is more than chance explains, allowing for the number of comparisons.",
    );
    let pairs = || overall.chunk_by(|x, y| (&x.a, &x.b) == (&y.a, &y.b));
    if overall.len() <= SHORT {
        let rows = pairs().flat_map(|pair| {
            let titles = [title(pair[0]), String::new()];
            let row = |(title, one): (String, &&Comparison)| {
                [vec![title, one.label.errors_name().into()], result(one)].concat()
            };
            titles.into_iter().zip(pair).map(row)
        });
        document.table(&["A against B", "Errors", "Better", "Only A", "Only B"], 3, rows);
    }
    document.details("Every comparison, with its test", |details| {
        pairs().for_each(|pair| in_full(details, pair[0], report));
        details.paragraph(
            "The difference is A's rate less B's, in percentage points, with its bounds. p is from the \
             exact McNemar test (its sequential form after an early stop), with Holm's \
             correction; * marks Fisher's test on different mail.",
        );
    });
    document.details("One product behind another", |details| stacking(details, &overall));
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
