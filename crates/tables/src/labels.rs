//! A whole table of labels at once, for labelling mail as it is added.

use std::path::Path;

use mailtrial_model::{Label, normal_id};

use crate::{Error, Options, Result, Table, read};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LabelRow {
    /// Normalised.
    pub id: Vec<u8>,
    pub label: Label,
    pub category: Option<String>,
    pub technique: Option<String>,
    pub campaign: Option<String>,
}

/// Every labelled row, repeats included. A row that cannot be read is an error.
pub fn read_labels(path: &Path, options: &Options) -> Result<Vec<LabelRow>> {
    let table = Table::from_path(path).for_labels();
    let text = |text: &str| (!text.is_empty()).then(|| text.to_owned());
    let mut rows = Vec::new();
    let account = read(&table, options, &mut |_, entry| {
        rows.extend(entry.labelled.as_ref().map(|labelled| LabelRow {
            id: normal_id(entry.id).into(),
            label: labelled.label,
            category: text(&labelled.category),
            technique: text(&labelled.technique),
            campaign: text(labelled.campaign),
        }));
        Ok(())
    })?;
    match account.failed.count {
        0 => Ok(rows),
        _ => Err(Error::new(account.failed.listed())),
    }
}
