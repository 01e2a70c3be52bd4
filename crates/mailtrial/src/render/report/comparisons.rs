//! Products pair by pair.

use mailtrial_model::{
    Label,
    figures::{count, percent},
    report::{Comparison, Report, Test},
};

use crate::render::Document;

/// Past this many rows, the table of pairs is no longer for a first reading.
const SHORT: usize = 12;

pub fn write(document: &mut Document, report: &Report) {
    let (by_category, overall): (Vec<_>, Vec<_>) =
        report.comparisons.iter().partition(|one| one.category.is_some());
    if overall.is_empty() {
        return;
    }
    document.subheading("Which is better");
    document.paragraph(
        "Each pair is compared on the mail that both judged, with each campaign once. A winner's lead \
         is more than chance explains, allowing for the number of comparisons.",
    );
    if overall.len() <= SHORT {
        table(document, &overall, false);
    }
    document.details("Every comparison, with its test", |details| {
        table(details, &overall, true);
        if !by_category.is_empty() {
            details.paragraph("By category:");
        }
        table(details, &by_category, true);
        details.paragraph(
            "The difference is A's rate less B's, in percentage points, with its bounds. p is from the \
             exact McNemar test, after Holm's correction; * marks Fisher's test on different mail.",
        );
    });
    document.details("One product behind another", |details| stacking(details, &overall));
}

fn table(document: &mut Document, comparisons: &[&Comparison], with_test: bool) {
    let mut header = vec!["A against B", "Errors", "Better", "Only A", "Only B"];
    if with_test {
        header.extend(["Difference", "p"]);
    }
    let mut last_pair = None;
    let row = |one: &&Comparison| {
        let is_new = last_pair.replace((one.a.clone(), one.b.clone()))
            != Some((one.a.clone(), one.b.clone()));
        let errors = one.label.errors_name();
        let points = |rate: f64| percent(rate).replace('%', "");
        let cells = [
            if is_new { format!("{} against {}", one.a, one.b) } else { String::new() },
            one.category.as_ref().map_or(errors.into(), |name| format!("{errors}, {name}")),
            match (&one.better, one.withheld) {
                (Some(better), _) => better.clone(),
                (None, Some(_)) => "not named".into(),
                (None, None) => "too close to call".into(),
            },
            count(one.tested.only_a),
            count(one.tested.only_b),
            one.difference.map_or(String::new(), |d| {
                format!("{} ({} to {})", points(d.value), points(d.low), points(d.high))
            }),
            p_value(one.p_corrected) + if one.test == Test::Fisher { "*" } else { "" },
        ];
        cells[..header.len()].to_vec()
    };
    document.table(&header, 3, comparisons.iter().map(row).collect::<Vec<_>>());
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
