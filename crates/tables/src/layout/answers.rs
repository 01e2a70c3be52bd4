//! A reviewer's answers, in the spreadsheet that `review --export` wrote. Unlike other labels they
//! may be blank or "unsure", and the order of the rows matters.

use std::{path::Path, sync::mpsc};

use mailtrial_model::{Label, UnknownWord};

use super::Layout;
use crate::{
    Error, Options, Result, Table,
    error::{Fault, quoted},
    read,
    reader::Output,
    row::{Header, Row, fold},
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AnswerRow {
    pub id: String,
    /// The trial's own name for the message. A spreadsheet may reformat an id, but not this.
    pub key: String,
    pub answer: Answer,
    pub category: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    Label(Label),
    Unsure,
    Blank,
}

/// Every row, in order. One that cannot be read is an error.
pub fn read_answers(path: &Path) -> Result<Vec<AnswerRow>> {
    let (sender, rows) = mpsc::channel();
    let table = Table { answers: Some(sender), ..Table::from_path(path).for_labels() };
    let account = read(&table, &Options::default(), &mut |_, _, _| Ok(()))?;
    match account.failed.count {
        0 => Ok(rows.try_iter().collect()),
        _ => Err(Error::new(account.failed.listed())),
    }
}

struct Answers {
    columns: [Option<usize>; 4],
    rows: mpsc::Sender<AnswerRow>,
}

pub(super) fn recognise(
    header: &Header,
    rows: &mpsc::Sender<AnswerRow>,
) -> Result<Option<Box<dyn Layout>>> {
    let names = ["id", "key", "label", "category"];
    if let Some(name) = names.iter().find(|name| header.matching(|own| own == **name).len() > 1) {
        return Err(Error::new(format!("it has two columns named {name}. Remove one")));
    }
    let columns @ [id, key, label, _] = names.map(|name| header.find(name));
    Ok(id.or(key).and(label).map(|_| Box::new(Answers { columns, rows: rows.clone() }) as _))
}

impl Layout for Answers {
    fn read(&mut self, row: Row, _: &mut Output) -> Result<(), Fault> {
        let [id, key, label, category] =
            self.columns.map(|column| String::from_utf8_lossy(row.get(column)).trim().to_owned());
        let answer = match (&*label, &*fold(&label)) {
            ("", _) => Answer::Blank,
            ("?", _) | (_, "unsure" | "skip" | "skipped" | "unknown") => Answer::Unsure,
            _ => Answer::Label(label.parse().map_err(|_: UnknownWord| {
                Fault::Fail(format!(
                    "{} is not a label: use attack, legit or unsure",
                    quoted(label.as_bytes())
                ))
            })?),
        };
        match (id.is_empty() && key.is_empty(), answer) {
            (true, Answer::Blank) => return Err(Fault::Skip("no id")),
            (true, _) => return Err(Fault::Fail("it has a label but no id".into())),
            (false, _) => {}
        }
        let category = (!category.is_empty()).then(|| category.to_lowercase());
        let _ = self.rows.send(AnswerRow { id, key, answer, category });
        Ok(())
    }

    fn implied_product(&self) -> Option<String> {
        None
    }
}
