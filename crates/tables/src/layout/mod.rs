//! What the columns of a table mean. A layout is one file, and one line in [`LAYOUTS`].

pub mod answers;
mod coverage;
pub(crate) mod export;
mod google;
mod microsoft;
mod plain;

use crate::{
    Account, Options, Result, Table,
    error::Fault,
    reader::Output,
    row::{Header, Row},
};

pub(crate) trait Layout {
    /// Emits the row's entries, or says why it has none.
    fn read(&mut self, row: Row, output: &mut Output) -> Result<(), Fault>;

    /// The product of every row, where neither a column nor the user named one.
    fn implied_product(&self) -> Option<String> {
        None
    }

    /// Checks the table as a whole, once its rows are counted.
    fn finish(&self, _: &mut Account) -> Result<()> {
        Ok(())
    }
}

/// Gives `None` for a header that is not its own. It finds its columns with [`Header::find`].
type Recognise = fn(&Header, &Table, &Options) -> Result<Option<Box<dyn Layout>>>;

/// The first that knows a header reads the table, so the plain layout stays last.
const LAYOUTS: &[Recognise] = &[
    microsoft::hunting::recognise,
    microsoft::explorer::recognise,
    microsoft::trace::recognise,
    microsoft::submissions::recognise,
    google::events::recognise,
    google::investigation::recognise,
    google::search::recognise,
    plain::recognise,
];

pub(crate) fn recognise(
    header: &Header,
    table: &Table,
    options: &Options,
) -> Result<Option<Box<dyn Layout>>> {
    if let Some(rows) = &table.answers {
        return answers::recognise(header, rows);
    }
    LAYOUTS.iter().find_map(|recognise| recognise(header, table, options).transpose()).transpose()
}
