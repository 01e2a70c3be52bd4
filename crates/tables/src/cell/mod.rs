//! Reads the value in a cell. What one cell leaves open, others in its table may settle, so each
//! reader lives as long as the table.

mod number;
mod time;
mod word;

use std::borrow::Cow;

pub(crate) use number::Decimals;
pub(crate) use time::Clock;
pub(crate) use word::Words;

use crate::error::{Fault, quoted};

/// What spreadsheets, databases and data frames write for "no value".
#[inline]
pub(crate) fn is_blank(cell: &[u8]) -> bool {
    const BLANKS: [&[u8]; 6] = [b"-", b"n/a", b"#n/a", b"nan", b"null", b"\\n"];
    match cell.first() {
        None => true,
        Some(b'-' | b'n' | b'N' | b'#' | b'\\') => {
            cell == b"NA" || BLANKS.iter().any(|blank| cell.eq_ignore_ascii_case(blank))
        }
        Some(_) => false,
    }
}

/// Empty for a blank.
#[inline]
pub(crate) fn text(cell: &[u8]) -> Result<&str, Fault> {
    if is_blank(cell) {
        return Ok("");
    }
    str::from_utf8(cell).map_err(|_| {
        Fault::Stop(format!("{} is not UTF-8. Save the table again as CSV UTF-8", quoted(cell)))
    })
}

#[inline]
pub(crate) fn lower_case(text: &str) -> Cow<'_, str> {
    match text.bytes().any(|byte| byte.is_ascii_uppercase() || !byte.is_ascii()) {
        true => text.to_lowercase().into(),
        false => text.into(),
    }
}

#[inline]
pub(crate) fn upper_case(text: &str) -> Cow<'_, str> {
    match text.bytes().any(|byte| byte.is_ascii_lowercase()) {
        true => text.to_ascii_uppercase().into(),
        false => text.into(),
    }
}
