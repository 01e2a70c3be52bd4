//! A whole table of labels at once, for labelling mail as it is added.

use std::path::Path;

use mailtrial_model::Label;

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
    let mut rows = Vec::new();
    let account = read(&table, options, &mut |_, id, entry| {
        if let Some(labelled) = &entry.labelled {
            rows.push(LabelRow {
                id: id.into(),
                label: labelled.label,
                category: labelled.category()?,
                technique: labelled.technique()?,
                campaign: Some(labelled.campaign.to_owned()).filter(|text| !text.is_empty()),
            });
        }
        Ok(())
    })?;
    match account.failed.count {
        0 => Ok(rows),
        _ => Err(Error::new(account.failed.listed())),
    }
}
