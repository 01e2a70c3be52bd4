//! Reads the value in a cell. What one cell leaves open, others in its table may settle, so each
//! reader lives as long as the table.

mod number;
mod time;
mod word;

use std::borrow::Cow;

pub(crate) use number::Decimals;
pub(crate) use time::Clock;
pub(crate) use word::{Word, Words};

use crate::error::{Fault, quoted};

/// What spreadsheets, databases and data frames write for "no value".
#[inline]
pub(crate) fn is_blank(cell: &[u8]) -> bool {
    matches!(
        cell,
        b"" | b"-"
            | b"NA"
            | b"N/A"
            | b"n/a"
            | b"#N/A"
            | b"NaN"
            | b"nan"
            | b"NULL"
            | b"null"
            | b"\\N"
    )
}

/// Empty for a blank.
#[inline]
pub(crate) fn text(cell: &[u8]) -> Result<&str, Fault> {
    decoded(cell).map_err(Fault::Stop)
}

#[inline]
pub(crate) fn decoded(cell: &[u8]) -> Result<&str, String> {
    if is_blank(cell) {
        return Ok("");
    }
    str::from_utf8(cell)
        .map_err(|_| format!("{} is not UTF-8. Save the table again as CSV UTF-8", quoted(cell)))
}

#[inline]
pub(crate) fn lower_case(text: &str) -> Cow<'_, str> {
    match text.bytes().any(|byte| byte.is_ascii_uppercase() || !byte.is_ascii()) {
        true => text.to_lowercase().into(),
        false => text.into(),
    }
}
