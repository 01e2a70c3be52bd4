//! CSV and its relatives.
//!
//! The parser is our own for the sake of stray quotation marks, which subjects are full of. By the
//! usual rules a cell that opens with one swallows the rows below it, up to the next.

use std::ops::Range;

use mailtrial_model::figures::counted;
use memchr::memchr;
use wide::u8x16;

use super::{ROWS_ABOVE_HEADER, window::Window};
use crate::{
    Error, Result,
    reader::Reader,
    row::{Header, MOST_COLUMNS, Row, RowBuffer, check_width},
};

const SEPARATORS: [u8; 4] = *b",;\t|";

pub(super) fn read(window: &mut Window, reader: &mut Reader) -> Result<()> {
    let Some((mut splitter, mut number)) = find_header(window, reader)? else { return Ok(()) };
    // The header may end in empty cells, which a row may or may not have.
    let (named, all) = (reader.header.names.len(), splitter.cells.len());
    loop {
        let text = window.rest();
        if text.is_empty() && window.is_last {
            return Ok(());
        }
        let Some(length) = splitter.split(text, window.is_last) else {
            window.extend(number + 1)?;
            continue;
        };
        number += 1;
        check_width(number, splitter.cells.len())?;
        if !splitter.escaped.is_empty() {
            splitter.escaped.retain(|column| reader.header.is_used(*column));
        }
        let row = splitter.row(text);
        let (cells, width) = (row.cells.len(), row.width());
        if width > 0 && cells >= named && width <= all {
            reader.row(number, row)?;
        } else if width > 0 {
            reader.fail(
                number,
                format!(
                    "it has {} where the header has {named}",
                    counted(cells as u64, "cell", "cells")
                ),
            );
        }
        window.consume(length);
    }
}

/// Takes the first row that is a known header under some separator, and gives its number.
fn find_header(window: &mut Window, reader: &mut Reader) -> Result<Option<(Splitter, u64)>> {
    let text = window.rest();
    let separators = match text.strip_prefix(b"\"").unwrap_or(text) {
        [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', separator, ..] => vec![*separator],
        _ => SEPARATORS.into(),
    };
    let mut tries: Vec<_> = separators.into_iter().map(|by| (Splitter::new(by), 0)).collect();
    for number in 1..=ROWS_ABOVE_HEADER as u64 {
        let mut headers = Vec::new();
        for (index, (splitter, start)) in tries.iter_mut().enumerate() {
            let rest = &text[*start..];
            if let Some(length) = splitter.split(rest, window.is_last) {
                headers.push((index, Header::of(splitter.row(rest))));
                *start += length;
            }
        }
        if number == 1 && headers.is_empty() {
            return Err(Error::at(1, "the first row is longer than 256 kB, so it is no header"));
        }
        // Under the wrong separator, `message;id` is one cell that folds to a known name.
        headers.sort_by_key(|(_, header)| std::cmp::Reverse(header.names.len()));
        for (index, header) in headers {
            if reader.offer(header)? {
                let (splitter, start) = tries.swap_remove(index);
                window.consume(start);
                return Ok(Some((splitter, number)));
            }
        }
    }
    Ok(None)
}

struct Splitter {
    separator: u8,
    cells: Vec<Range<usize>>,
    /// The cells that hold doubled quotation marks.
    escaped: Vec<usize>,
    unescaped: RowBuffer,
}

enum Quoting {
    /// The cell's content ends at `close`, and the cell at `end`.
    Sound { close: usize, end: usize, is_escaped: bool },
    /// The opening mark is just a character.
    Stray,
}

impl Splitter {
    fn new(separator: u8) -> Self {
        Splitter {
            separator,
            cells: Vec::new(),
            escaped: Vec::new(),
            unescaped: RowBuffer::default(),
        }
    }

    /// Finds the cells of the first row, and gives its length. `None` if it takes more text to say.
    #[inline(always)]
    fn split(&mut self, text: &[u8], is_last: bool) -> Option<usize> {
        self.cells.clear();
        self.escaped.clear();
        let (mut start, mut offset) = (0, 0);
        // Up to the first quotation mark, every separator ends a cell.
        while let Some(block) = text[offset..].first_chunk()
            && self.cells.len() < MOST_COLUMNS - 32
        {
            let mut marks = marks(block, [self.separator, b'\r', b'\n', b'"']);
            while marks != 0 {
                let end = offset + marks.trailing_zeros() as usize;
                let length = match text[end..] {
                    [b'\n', ..] => Some(end + 1),
                    [b'\r', b'\n', ..] => Some(end + 2),
                    [b'\r' | b'"', ..] => return self.split_from(start, text, is_last),
                    _ => None,
                };
                self.cells.push(start..end);
                if length.is_some() {
                    return length;
                }
                (start, marks) = (end + 1, marks & (marks - 1));
            }
            offset += 32;
        }
        self.split_from(start, text, is_last)
    }

    /// The same for the rest of a row, from the start of a cell, with quoting.
    fn split_from(&mut self, mut start: usize, text: &[u8], is_last: bool) -> Option<usize> {
        loop {
            let open = self.past_spaces(text, start);
            let quoting = match text.get(open) {
                Some(b'"') => self.quoting(text, open + 1, is_last)?,
                _ => Quoting::Stray,
            };
            let (cell, end) = match quoting {
                Quoting::Sound { close, end, is_escaped } => {
                    if is_escaped {
                        self.escaped.push(self.cells.len());
                    }
                    (open + 1..close, end)
                }
                Quoting::Stray => {
                    let end = self.end_of_cell(text, start);
                    (start..end, end)
                }
            };
            self.cells.push(cell);
            match text[end..] {
                _ if self.cells.len() > MOST_COLUMNS => return Some(end),
                [] | [b'\r'] => return is_last.then_some(text.len()),
                [b'\r', b'\n', ..] => return Some(end + 2),
                [b'\r' | b'\n', ..] => return Some(end + 1),
                _ => start = end + 1,
            }
        }
    }

    /// Most cells are so short that calling `memchr3` for each costs more than its search.
    #[inline]
    fn end_of_cell(&self, text: &[u8], mut position: usize) -> usize {
        let ends = [self.separator, b'\r', b'\n'];
        while let Some(block) = text[position..].first_chunk() {
            match marks(block, ends) {
                0 => position += 32,
                found => return position + found.trailing_zeros() as usize,
            }
        }
        text[position..]
            .iter()
            .position(|byte| ends.contains(byte))
            .map_or(text.len(), |length| position + length)
    }

    /// Quoting is sound where the closing mark ends the cell.
    fn quoting(&self, text: &[u8], content: usize, is_last: bool) -> Option<Quoting> {
        let (mut next, mut is_escaped) = (content, false);
        loop {
            let Some(close) = memchr(b'"', &text[next..]).map(|length| next + length) else {
                return is_last.then_some(Quoting::Stray);
            };
            if text.get(close + 1) == Some(&b'"') {
                (next, is_escaped) = (close + 2, true);
                continue;
            }
            let end = self.past_spaces(text, close + 1);
            let ends_cell = |byte: &u8| [self.separator, b'\r', b'\n'].contains(byte);
            return Some(match text.get(end).is_none_or(ends_cell) {
                true => Quoting::Sound { close, end, is_escaped },
                false => Quoting::Stray,
            });
        }
    }

    #[inline]
    fn past_spaces(&self, text: &[u8], mut position: usize) -> usize {
        while text.get(position) == Some(&b' ') && self.separator != b' ' {
            position += 1;
        }
        position
    }

    /// The row that was last split from this text.
    #[inline(always)]
    fn row<'a>(&'a mut self, text: &'a [u8]) -> Row<'a> {
        match self.escaped.is_empty() {
            true => Row { bytes: text, cells: &self.cells },
            false => self.unescaped_row(text),
        }
    }

    fn unescaped_row(&mut self, text: &[u8]) -> Row<'_> {
        self.unescaped.clear();
        for (column, range) in self.cells.iter().enumerate() {
            self.unescaped.set(column, &text[range.clone()]);
        }
        for &column in &self.escaped {
            let mut cell = text[self.cells[column].clone()].to_vec();
            let mut is_second = true;
            cell.retain(|byte| {
                is_second ^= *byte == b'"';
                *byte != b'"' || is_second
            });
            self.unescaped.set(column, &cell);
        }
        self.unescaped.row()
    }
}

/// A bit for each byte of the block that is one of these.
#[inline(always)]
fn marks<const N: usize>(block: &[u8; 32], wanted: [u8; N]) -> u32 {
    let half = |index: usize| {
        let bytes = u8x16::from_array(block.as_chunks().0[index]);
        let found = wanted.map(|byte| bytes.simd_eq(u8x16::splat(byte)));
        found.into_iter().fold(u8x16::splat(0), |all, one| all | one).to_bitmask()
    };
    half(0) | half(1) << 16
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rows(mut text: &[u8]) -> Vec<Vec<Vec<u8>>> {
        let (mut splitter, mut rows) = (Splitter::new(b','), Vec::new());
        while !text.is_empty() {
            let length = splitter.split(text, true).unwrap();
            let row = splitter.row(text);
            rows.push(row.cells.iter().map(|cell| row.bytes[cell.clone()].to_vec()).collect());
            text = &text[length..];
        }
        rows
    }

    fn random_text(random: &mut fastrand::Rng, longest: usize) -> Vec<u8> {
        let length = random.usize(..longest);
        (0..length).map(|_| *random.choice(b"a \",\r\n\xff").unwrap()).collect()
    }

    #[test]
    fn whatever_the_csv_crate_writes_is_read_back() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let table: Vec<Vec<Vec<u8>>> =
                (0..3).map(|_| (0..3).map(|_| random_text(&mut random, 6)).collect()).collect();
            let ending = [csv::Terminator::CRLF, csv::Terminator::Any(b'\n')][random.usize(..2)];
            let mut writer = csv::WriterBuilder::new().terminator(ending).from_writer(Vec::new());
            table.iter().for_each(|row| writer.write_record(row).unwrap());
            assert_eq!(rows(&writer.into_inner().unwrap()), table);
        }
    }

    #[test]
    fn a_row_is_split_alike_wherever_the_window_ends() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..3000 {
            let text = [
                random_text(&mut random, 8),
                vec![b'x'; random.usize(..70)],
                random_text(&mut random, 8),
            ]
            .concat();
            let (mut whole, mut part) = (Splitter::new(b','), Splitter::new(b','));
            let length = whole.split(&text, true);
            for end in 0..text.len() {
                if let Some(early) = part.split(&text[..end], false) {
                    assert_eq!((Some(early), &part.cells), (length, &whole.cells), "{text:?}");
                }
            }
        }
    }

    #[test]
    fn a_stray_quotation_mark_swallows_no_row() {
        let rows = rows(b"a,\"Free offer,junk\nb,\"Hi\" there,inbox\nc,\"last,junk");
        let outcomes: Vec<&[u8]> = rows.iter().map(|row| &row[2][..]).collect();
        assert_eq!(outcomes, [&b"junk"[..], b"inbox", b"junk"]);
    }
}
