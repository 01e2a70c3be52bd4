//! The report as CSV files, with the names and values of its JSON.

use anyhow::Result;
use indexmap::{IndexMap, IndexSet};
use mailtrial_model::{
    Label,
    report::{Rate, Report},
};
use serde_json::{Value, json};

use super::csv;

/// Each file's name and content. All are always written, so that none is left from an older report.
pub fn render(report: &Report) -> Result<[(&'static str, Vec<u8>); 5]> {
    let whole = serde_json::to_value(report)?;
    let items = |items: &Value| items.as_array().cloned().unwrap_or_default();
    Ok([
        (
            "rates.csv",
            sheet(
                &["product", "measure", "category", "technique", "moment", "k", "n", "rate"],
                rates(report),
            ),
        ),
        ("products.csv", sheet(&["name"], items(&whole["products"]))),
        (
            "comparisons.csv",
            sheet(&["a", "b", "measure", "category", "better"], items(&whole["comparisons"])),
        ),
        ("strata.csv", sheet(&["name", "messages", "sampled"], items(&whole["stream"]["strata"]))),
        ("caveats.csv", sheet(&["kind", "message"], items(&whole["caveats"]))),
    ])
}

/// One for each product, slice of the mail and moment, measured or not.
fn rates(report: &Report) -> Vec<Value> {
    let mut rows = Vec::new();
    for product in &report.products {
        let mut add = |label: Label, slice: [Option<&str>; 2], rates: [Option<&Rate>; 2]| {
            rows.extend(["final", "delivery"].into_iter().zip(rates).map(|(moment, rate)| {
                json!({
                    "product": product.name, "measure": label.measure(), "category": slice[0],
                    "technique": slice[1], "moment": moment, "": rate,
                })
            }));
        };
        for label in Label::ALL {
            add(label, [None, None], [product.last.rate(label), product.delivery.rate(label)]);
        }
        for slice in &product.categories {
            add(
                slice.label,
                [Some(&slice.name), None],
                [slice.last.as_ref(), slice.delivery.as_ref()],
            );
        }
        for slice in &product.techniques {
            add(
                slice.label,
                [None, Some(&slice.name)],
                [slice.last.as_ref(), slice.delivery.as_ref()],
            );
        }
    }
    rows
}

/// A row for each object. The columns are `first`, and then every other that holds a value.
fn sheet(first: &[&str], objects: Vec<Value>) -> Vec<u8> {
    let mut rows = vec![IndexMap::new(); objects.len()];
    objects.iter().zip(&mut rows).for_each(|(object, row)| flatten("", object, row));
    let others = rows.iter().flat_map(|row| row.keys().map(String::as_str));
    let header: Vec<_> =
        first.iter().copied().chain(others).collect::<IndexSet<_>>().into_iter().collect();
    let cells = |row: &IndexMap<String, String>| {
        header.iter().map(|name| row.get(*name).cloned().unwrap_or_default()).collect()
    };
    csv::render(&header, rows.iter().map(cells))
}

/// `final.fnr.high` becomes the column `final_fnr_high`. Lists are left out.
fn flatten(path: &str, value: &Value, row: &mut IndexMap<String, String>) {
    match value {
        Value::Null | Value::Array(_) => {}
        Value::Object(fields) => {
            for (name, value) in fields {
                flatten(format!("{path}_{name}").trim_matches('_'), value, row);
            }
        }
        _ => drop(
            row.insert(path.into(), value.as_str().map_or_else(|| value.to_string(), String::from)),
        ),
    }
}
