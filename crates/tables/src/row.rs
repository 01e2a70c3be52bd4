//! A header and its rows, as every format gives them: cells of bytes that nothing has interpreted.

use std::{cell::Cell, fmt::Display, io::Write, ops::Range};

use crate::{Error, Result};

/// In bytes. Real rows, even with a whole message in a cell, stay far below it.
pub(crate) const LONGEST_ROW: usize = 64 << 20;
/// As many as a spreadsheet holds.
pub(crate) const MOST_COLUMNS: usize = 16_384;

#[derive(Clone, Debug, Default)]
pub(crate) struct Header {
    pub names: Vec<String>,
    folded: Vec<String>,
    used: Vec<Cell<bool>>,
    /// What the format's own words stand for, unless the user says otherwise.
    pub words: &'static [(&'static str, &'static str)],
    /// The product, where the format implies it.
    pub product: Option<&'static str>,
}

#[derive(Clone, Copy)]
pub(crate) struct Row<'a> {
    pub bytes: &'a [u8],
    pub cells: &'a [Range<usize>],
}

/// A row whose cells are not lying in the file as text.
#[derive(Clone, Default)]
pub(crate) struct RowBuffer {
    bytes: Vec<u8>,
    cells: Vec<Range<usize>>,
}

/// Only letters and digits tell names apart: `Message-ID`, `message_id` and `#MessageId` are one.
pub(crate) fn fold(name: &str) -> String {
    name.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

impl Header {
    pub fn new(names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let names: Vec<String> = names.into_iter().map(Into::into).collect();
        Header {
            folded: names.iter().map(|name| fold(name)).collect(),
            used: vec![Cell::new(false); names.len()],
            names,
            ..Header::default()
        }
    }

    /// A row taken as a header, without the empty cells at its end.
    pub fn of(row: Row) -> Self {
        Header::new((0..row.width()).map(|column| String::from_utf8_lossy(row.get(column))))
    }

    /// The columns whose names, once folded, pass the test.
    pub fn matching(&self, test: impl Fn(&str) -> bool) -> Vec<usize> {
        (0..self.names.len()).filter(|column| test(&self.folded[*column])).collect()
    }

    /// The column of this name, which the format will then fill.
    pub fn find(&self, name: &str) -> Option<usize> {
        let name = fold(name);
        self.folded.iter().position(|own| *own == name).map(|column| self.take(column))
    }

    /// Marks a column as used. A format may leave the others empty.
    pub fn take(&self, column: usize) -> usize {
        self.used[column].set(true);
        column
    }

    pub fn is_used(&self, column: usize) -> bool {
        self.used.get(column).is_some_and(Cell::get)
    }

    pub fn used(&self) -> impl Iterator<Item = usize> {
        (0..self.names.len()).filter(|column| self.is_used(*column))
    }
}

impl<'a> Row<'a> {
    /// Without the space around it. Empty where there is no such column.
    #[inline(always)]
    pub fn get(&self, column: impl Into<Option<usize>>) -> &'a [u8] {
        let Some(range) = column.into().and_then(|column| self.cells.get(column)) else {
            return b"";
        };
        match &self.bytes[range.clone()] {
            cell @ [b'!'..=0xff, .., b'!'..=0xff] => cell,
            cell => trimmed(cell),
        }
    }

    /// The number of cells up to the last that holds something.
    #[inline]
    pub fn width(&self) -> usize {
        (0..self.cells.len())
            .rfind(|column| !self.get(*column).is_empty())
            .map_or(0, |last| last + 1)
    }

    /// A copy of the cells that the header's layout uses.
    pub fn kept(&self, header: &Header) -> RowBuffer {
        let mut buffer = RowBuffer::default();
        header.used().for_each(|column| buffer.set(column, self.get(column)));
        buffer
    }
}

impl RowBuffer {
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.cells.clear();
    }

    pub fn set(&mut self, column: usize, cell: &[u8]) {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(cell);
        self.close(column, start);
    }

    pub fn write(&mut self, column: usize, value: impl Display) {
        let start = self.bytes.len();
        write!(self.bytes, "{value}").expect("writing to memory does not fail");
        self.close(column, start);
    }

    fn close(&mut self, column: usize, start: usize) {
        if self.cells.len() <= column {
            self.cells.resize(column + 1, 0..0);
        }
        self.cells[column] = start..self.bytes.len();
    }

    pub fn row(&self) -> Row<'_> {
        Row { bytes: &self.bytes, cells: &self.cells }
    }
}

#[inline(never)]
fn trimmed(cell: &[u8]) -> &[u8] {
    cell.trim_ascii()
}

#[inline]
pub(crate) fn check_width(row: u64, columns: usize) -> Result<()> {
    match columns > MOST_COLUMNS {
        true => Err(Error::at(row, "it has more than 16,384 columns, which is the limit")),
        false => Ok(()),
    }
}
