//! The part of a text that has been read and not yet parsed. Parsers work on it in place.

use std::io::Read;

use crate::{Error, Result, row::LONGEST_ROW};

/// Enough to find a header in, and small enough to stay in the processor's cache.
const SIZE: usize = 256 << 10;

pub(super) struct Window<'a> {
    source: &'a mut dyn Read,
    bytes: Vec<u8>,
    start: usize,
    /// Past this, `bytes` is only room to read into.
    end: usize,
    /// Whether the text ends where the window does.
    pub is_last: bool,
}

impl<'a> Window<'a> {
    pub fn new(source: &'a mut dyn Read) -> Result<Self> {
        let mut window = Window { source, bytes: Vec::new(), start: 0, end: 0, is_last: false };
        window.extend(1)?;
        Ok(window)
    }

    #[inline]
    pub fn rest(&self) -> &[u8] {
        &self.bytes[self.start..self.end]
    }

    #[inline]
    pub fn consume(&mut self, length: usize) {
        self.start += length;
    }

    /// Reads on, because this row goes past the window. A long row doubles the window, so that
    /// parsing it again and again takes linear time in all.
    pub fn extend(&mut self, row: u64) -> Result<()> {
        let kept = self.end - self.start;
        self.bytes.copy_within(self.start..self.end, 0);
        (self.start, self.end) = (0, kept);
        if kept >= LONGEST_ROW {
            return Err(Error::at(
                row,
                "the row is longer than 64 MB, which is the limit. Look for a quotation mark that \
                 is never closed",
            ));
        }
        let wanted = kept.max(SIZE).min(LONGEST_ROW - kept);
        self.bytes.resize(kept + wanted, 0);
        while self.end < self.bytes.len() && !self.is_last {
            let read = self.source.read(&mut self.bytes[self.end..])?;
            self.end += read;
            self.is_last = read == 0;
        }
        Ok(())
    }

    /// The length of the next line with its line feed, or `None` at the end of the text.
    pub fn line(&mut self, row: u64) -> Result<Option<usize>> {
        loop {
            match memchr::memchr(b'\n', self.rest()) {
                Some(end) => return Ok(Some(end + 1)),
                None if self.is_last => return Ok(Some(self.rest().len()).filter(|left| *left > 0)),
                None => self.extend(row)?,
            }
        }
    }
}
