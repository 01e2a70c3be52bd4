//! Pictures of the errors that products share, and of those that each makes alone.

use mailtrial_model::{
    Label,
    report::{Comparison, Report, Test},
};

use crate::render::chart::{Bar, Bars, Chart, Matrix, Part};

pub fn bars(overall: &[&Comparison]) -> Chart {
    let bar = |one: &&Comparison| {
        let parts = [
            (one.tested.only_a, format!("by {} alone", one.a), 4),
            (one.tested.both, "by both".into(), 0),
            (one.tested.only_b, format!("by {} alone", one.b), 2),
        ];
        let name = match (one.better.as_ref().zip(one.worse()), one.withheld) {
            (Some((better, worse)), _) => format!("{better} beats {worse}"),
            (None, Some(_)) => format!("{} and {}: no winner is named", one.a, one.b),
            (None, None) => format!("{} and {}: too close to call", one.a, one.b),
        };
        Bar { name, parts: parts.map(|(size, name, shade)| Part { size, name, shade }).into() }
    };
    let panel = |label: Label| Bars {
        title: format!("{}, and by whom", label.errors_title()),
        rows: overall.iter().filter(|one| one.label == label).map(bar).collect(),
    };
    Chart::Bars {
        panels: Label::ALL.map(panel).into_iter().filter(|panel| !panel.rows.is_empty()).collect(),
        caption: match overall.iter().any(|one| one.test == Test::Sample) {
            true => "These are counts in the sample of disagreements, not in the whole stream.",
            false => "An attack that only one of a pair missed is one that the other would catch behind it.",
        }
        .into(),
    }
}

pub fn matrices(report: &Report, overall: &[&Comparison]) -> Chart {
    let names: Vec<_> = report.products.iter().map(|product| product.name.clone()).collect();
    let panel = |label: Label| {
        let mut cells = vec![vec![None; names.len()]; names.len()];
        for one in overall.iter().filter(|one| one.label == label) {
            let [a, b] = [&one.a, &one.b].map(|name| names.iter().position(|own| own == name));
            let Some((a, b)) = a.zip(b) else { continue };
            cells[a][b] = Some((one.tested.only_a, one.worse() == Some(&one.a)));
            cells[b][a] = Some((one.tested.only_b, one.worse() == Some(&one.b)));
        }
        Matrix { title: label.errors_title().into(), names: names.clone(), cells }
    };
    Chart::Matrices {
        panels: Label::ALL.map(panel).into(),
        caption: "Each count is of the errors that the row's product made and the column's did not. Where it is \
                  bold and shaded, the column's product wins."
            .into(),
    }
}
