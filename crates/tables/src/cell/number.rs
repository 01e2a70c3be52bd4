//! Scores, with a decimal point or a decimal comma.

use crate::error::{Fault, quoted};

/// The decimal mark of a table, once a number has shown it. `1,234` alone is read as a decimal, so
/// a table in which it meant a thousand stops at its first decimal point, and is not misread.
#[derive(Default)]
pub(crate) struct Decimals {
    mark: Option<u8>,
}

impl Decimals {
    /// `None` for what is no number.
    #[inline]
    pub fn number(&mut self, cell: &[u8]) -> Result<Option<f64>, Fault> {
        let mark = cell.iter().copied().rfind(|byte| matches!(byte, b'.' | b','));
        let text = str::from_utf8(cell).unwrap_or_default();
        let number = text.parse().ok().or_else(|| localised(text, mark));
        let Some(number) = number.filter(|number: &f64| number.is_finite()) else {
            return Ok(None);
        };
        if mark.is_some_and(|mark| *self.mark.get_or_insert(mark) != mark) {
            return Err(Fault::Stop(format!(
                "the score {} has another decimal mark than those above it. Save the scores \
                 without thousands separators, or leave them out with --column score=",
                quoted(cell)
            )));
        }
        Ok(Some(number))
    }
}

#[cold]
fn localised(text: &str, mark: Option<u8>) -> Option<f64> {
    let thousands = if mark == Some(b',') { '.' } else { ',' };
    let digits = text.replace([thousands, '\u{a0}', '\u{202f}'], "");
    digits.replace(',', ".").replace('\u{2212}', "-").parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn either_decimal_mark_is_read() {
        for text in ["-1234.5", "-1234,5", "-1,234.5", "-1.234,5", "−1\u{a0}234,5", "-1.2345E3"] {
            assert_eq!(Decimals::default().number(text.as_bytes()), Ok(Some(-1234.5)), "{text}");
        }
        for text in ["inf", "1,2,3", "high", "5/15"] {
            assert_eq!(Decimals::default().number(text.as_bytes()), Ok(None));
        }
    }

    #[test]
    fn a_thousands_separator_is_not_taken_for_a_decimal_mark() {
        let mut decimals = Decimals::default();
        decimals.number(b"7.25").unwrap();
        assert!(matches!(decimals.number(b"1,234"), Err(Fault::Stop(_))));
    }
}
