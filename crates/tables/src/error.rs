//! Why a table could not be read.

use std::{fmt, io};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub struct Error {
    /// `None` where the trouble lies between tables.
    pub table: Option<String>,
    /// Counted as a spreadsheet counts, from the top of the file.
    pub row: Option<u64>,
    /// What is wrong, and what to do about it.
    pub problem: String,
}

impl Error {
    pub(crate) fn new(problem: impl ToString) -> Self {
        Error { table: None, row: None, problem: problem.to_string() }
    }

    pub(crate) fn at(row: u64, problem: impl ToString) -> Self {
        Error { row: Some(row), ..Error::new(problem) }
    }

    pub(crate) fn within(self, table: &str) -> Self {
        Error { table: Some(table.into()), ..self }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.table, self.row) {
            (Some(table), Some(row)) => write!(formatter, "{table}, row {row}: {}", self.problem),
            (Some(table), None) => write!(formatter, "{table}: {}", self.problem),
            (None, _) => formatter.write_str(&self.problem),
        }
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::UnexpectedEof => Error::new("the file is cut short. Fetch it again"),
            _ => Error::new(error),
        }
    }
}

/// Why a row gave no entry.
#[derive(Debug, PartialEq)]
pub(crate) enum Fault {
    /// The row is sound, but says nothing that is measured. The reason follows "skipped: ".
    Skip(&'static str),
    /// The row is damaged. Reading goes on.
    Fail(String),
    /// Every row like it would be lost, which would bias the rates. Reading stops.
    Stop(String),
    /// This date reads either way round. The row is tried again once another settles the order.
    DateOrder(String),
}

/// A cell as a message quotes it: in quotation marks, and cut if it is long.
pub(crate) fn quoted(cell: &[u8]) -> String {
    format!("{:?}", shortened(cell))
}

pub(crate) fn shortened(cell: &[u8]) -> String {
    const LENGTH: usize = 120;
    let text = String::from_utf8_lossy(&cell[..cell.len().min(LENGTH)]);
    if cell.len() > LENGTH { format!("{text}...") } else { text.into() }
}
