//! JSON: an array of objects, an object a line, or such an array inside an API's reply.
//!
//! Each key is a column. A nested object's keys are columns too, as `outer.inner`, and an array is
//! a cell that holds its JSON.

use std::{borrow::Cow, fmt};

use foldhash::HashMap;
use serde::{
    Deserialize, Deserializer,
    de::{IgnoredAny, MapAccess, Visitor},
};
use serde_json::value::RawValue;

use super::window::Window;
use crate::{
    Error, Result,
    reader::Reader,
    row::{Header, RowBuffer, check_width},
};

const DEEPEST: usize = 8;
/// Each change of header costs time in proportion to its width.
const MOST_LATE_CHANGES: usize = 1000;

/// Where the JSON starts, if the text is JSON: below any comments or a code fence.
pub(super) fn start(text: &[u8]) -> Option<usize> {
    let is_preamble =
        |line: &&[u8]| [&b"#"[..], b"//", b"```"].iter().any(|mark| line.starts_with(mark));
    let start =
        text.split_inclusive(|byte| *byte == b'\n').take_while(is_preamble).map(<[u8]>::len).sum();
    is_json(&text[start..]).then_some(start)
}

fn is_json(text: &[u8]) -> bool {
    let mut marks = text.iter().filter(|byte| !byte.is_ascii_whitespace());
    matches!(
        (marks.next(), marks.next()),
        (Some(b'{'), Some(b'"' | b'}')) | (Some(b'['), Some(b'{' | b']'))
    )
}

pub(super) fn read(window: &mut Window, reader: &mut Reader) -> Result<()> {
    let Some((start, mut columns)) = find_rows(window.rest(), reader)? else { return Ok(()) };
    let mut around = window.rest()[..start].to_vec();
    window.consume(start);
    let (mut number, mut open_arrays, mut changes) = (0, 0_u64, 0);
    loop {
        match window.rest().first() {
            None if window.is_last && open_arrays == 0 => return Ok(()),
            None if window.is_last => return Err(cut_short(number)),
            None => window.extend(number + 1)?,
            Some(b'[') => {
                open_arrays += 1;
                window.consume(1);
            }
            Some(b']') if open_arrays == 1 && start > 0 => {
                around.push(b'[');
                return check_reply(around, window, number);
            }
            Some(b']') if open_arrays > 0 => {
                open_arrays -= 1;
                window.consume(1);
            }
            Some(byte) if *byte == b',' || byte.is_ascii_whitespace() => window.consume(1),
            Some(_) => {
                let known = columns.names.len();
                match columns.object(window.rest(), Some(&reader.header)) {
                    Err(error) if error.is_eof() && !window.is_last => window.extend(number + 1)?,
                    Ok(length) if columns.names.len() == known => {
                        number += 1;
                        reader.row(number, columns.row.row())?;
                        window.consume(length);
                    }
                    Ok(_) => {}
                    // Only where each object has a line of its own is it clear where the next starts.
                    Err(error) if open_arrays == 0 && error.line() <= 3 => {
                        number += 1;
                        reader
                            .fail(number, format!("it is not a JSON object ({})", reason(&error)));
                        let length = window.line(number)?.unwrap_or_default();
                        window.consume(length);
                    }
                    Err(error) if error.is_eof() => return Err(cut_short(number)),
                    Err(error) => {
                        return Err(Error::at(
                            number + 1,
                            format!("it is not a JSON object ({})", reason(&error)),
                        ));
                    }
                }
                // A key may first appear in any row, which is then read again under the new header.
                if columns.names.len() > known {
                    changes += 1;
                    check_width(number + 1, columns.names.len())?;
                    if changes > MOST_LATE_CHANGES {
                        return Err(Error::at(
                            number + 1,
                            "over 1,000 rows bring new keys, which is the limit",
                        ));
                    }
                    reader.offer(Header::new(&columns.names))?;
                }
            }
        }
    }
}

fn cut_short(rows: u64) -> Error {
    Error::at(rows + 1, "the JSON is cut short. Fetch it again")
}

/// Without the line and column, which count from the start of the row.
fn reason(error: &serde_json::Error) -> String {
    error.to_string().split(" at line").next().unwrap_or_default().into()
}

/// Where the first objects with a known header start: at the top, or else in some key's array.
fn find_rows(text: &[u8], reader: &mut Reader) -> Result<Option<(usize, Columns)>> {
    let is_value =
        |at: &usize| text[..*at].trim_ascii_end().ends_with(b":") && is_json(&text[*at..]);
    for start in [0].into_iter().chain(memchr::memchr_iter(b'[', text).filter(is_value).take(20)) {
        let mut columns = Columns::default();
        let mut rest = text[start..].trim_ascii_start();
        rest = rest.strip_prefix(b"[").unwrap_or(rest);
        while let Ok(length) = columns.object(rest, None) {
            rest = rest[length..].trim_ascii_start();
            rest = rest.strip_prefix(b",").unwrap_or(rest);
        }
        check_width(1, columns.names.len())?;
        if reader.offer(Header::new(&columns.names))? {
            return Ok(Some((start, columns)));
        }
    }
    match Columns::default()
        .object(text.trim_ascii_start().strip_prefix(b"[").unwrap_or(text), None)
    {
        Err(error) if text.contains(&b'{') && !error.is_eof() => {
            Err(Error::at(1, format!("it is not a JSON object ({})", reason(&error))))
        }
        _ => Ok(None),
    }
}

/// What surrounds the rows must be one reply: the rows of a second would be lost.
fn check_reply(mut around: Vec<u8>, window: &mut Window, rows: u64) -> Result<()> {
    while !window.is_last {
        window.extend(rows + 1)?;
    }
    around.extend_from_slice(window.rest());
    match serde_json::from_slice::<IgnoredAny>(&around) {
        Ok(_) => Ok(()),
        Err(error) if error.is_eof() => Err(cut_short(rows)),
        Err(_) => {
            Err(Error::at(rows + 1, "more follows the first reply. Save each in a file of its own"))
        }
    }
}

#[derive(Default)]
struct Columns {
    names: Vec<String>,
    by_name: HashMap<Vec<u8>, usize>,
    /// The key being read, after those of the objects around it.
    path: Vec<u8>,
    /// Keys nearly always come in the same order.
    expected: usize,
    row: RowBuffer,
}

impl Columns {
    /// Reads the object at the start of the text into the row, and gives its length.
    fn object(&mut self, text: &[u8], header: Option<&Header>) -> serde_json::Result<usize> {
        self.parse(text, header).or_else(|_| {
            // Bytes that are not UTF-8 are common in subjects, and must not cost the row.
            let mut values = serde_json::Deserializer::from_slice(text).into_iter::<IgnoredAny>();
            values.next().transpose()?;
            let length = values.byte_offset();
            self.parse(String::from_utf8_lossy(&text[..length]).as_bytes(), header).map(|_| length)
        })
    }

    fn parse(&mut self, text: &[u8], header: Option<&Header>) -> serde_json::Result<usize> {
        self.row.clear();
        self.path.clear();
        self.expected = 0;
        let mut parser = serde_json::Deserializer::from_slice(text);
        parser.deserialize_map(Members { columns: self, header, depth: 0 })?;
        Ok(parser.into_iter::<IgnoredAny>().byte_offset())
    }

    fn column(&mut self) -> usize {
        let column = match self.names.get(self.expected) {
            Some(name) if name.as_bytes() == self.path => self.expected,
            _ => self.by_name.get(&self.path).copied().unwrap_or_else(|| {
                self.by_name.insert(self.path.clone(), self.names.len());
                self.names.push(String::from_utf8_lossy(&self.path).into());
                self.names.len() - 1
            }),
        };
        self.expected = column + 1;
        column
    }
}

struct Members<'a> {
    columns: &'a mut Columns,
    header: Option<&'a Header>,
    depth: usize,
}

#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'de> Visitor<'de> for Members<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        let Members { columns, header, depth } = self;
        let outer = columns.path.len();
        while let Some(Text(key)) = members.next_key()? {
            columns.path.truncate(outer);
            columns.path.extend_from_slice(key.as_bytes());
            let column = columns.column();
            let value = members.next_value::<&RawValue>()?.get();
            match value.as_bytes() {
                [b'{', ..] if depth < DEEPEST => {
                    columns.path.push(b'.');
                    let inner = Members { columns, header, depth: depth + 1 };
                    let mut parser = serde_json::Deserializer::from_str(value);
                    parser.deserialize_map(inner).map_err(serde::de::Error::custom)?;
                }
                _ if !header.is_some_and(|header| header.is_used(column)) => {}
                b"null" => {}
                [b'"', plain @ .., b'"'] if !plain.contains(&b'\\') => {
                    columns.row.set(column, plain)
                }
                [b'"', ..] => {
                    let Text(text) =
                        serde_json::from_str(value).map_err(serde::de::Error::custom)?;
                    columns.row.set(column, text.as_bytes());
                }
                literal => columns.row.set(column, literal),
            }
        }
        Ok(())
    }
}
