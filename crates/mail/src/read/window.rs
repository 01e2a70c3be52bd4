//! A stream that can be looked into before it is read.

use std::io::{self, Read};

use crate::Problem;

/// How much to read past what is wanted, so that small steps share one read.
const READ_AHEAD: usize = 256 * 1024;

pub(crate) struct Window<'a> {
    /// `None` once it has ended or failed.
    input: Option<&'a mut dyn Read>,
    buffer: Vec<u8>,
    start: usize,
    /// Kept until the bytes before it have been used.
    error: Option<io::Error>,
    /// Of the first byte not yet consumed.
    pub offset: u64,
}

impl<'a> Window<'a> {
    pub fn new(input: &'a mut dyn Read) -> Self {
        Window {
            input: Some(input),
            buffer: Vec::with_capacity(16 * 1024),
            start: 0,
            error: None,
            offset: 0,
        }
    }

    /// What is not yet consumed: at least `wanted` bytes, unless the stream ends sooner.
    pub fn fill(&mut self, wanted: usize) -> &[u8] {
        let held = self.buffer.len() - self.start;
        if let Some(input) = self.input.as_mut().filter(|_| held < wanted) {
            if self.start >= held {
                self.buffer.drain(..self.start);
                self.start = 0;
            }
            let count = wanted - held + READ_AHEAD;
            match input.take(count as u64).read_to_end(&mut self.buffer) {
                Ok(read) if read == count => {}
                ended => (self.input, self.error) = (None, ended.err()),
            }
        }
        self.held()
    }

    pub fn held(&self) -> &[u8] {
        &self.buffer[self.start..]
    }

    pub fn consume(&mut self, count: usize) {
        self.start += count;
        self.offset += count as u64;
    }

    /// Fails if the stream broke off, and did not end.
    pub fn check(&mut self) -> Result<(), Problem> {
        self.error.take().map_or(Ok(()), |error| Err(error.into()))
    }

    /// All the rest, or `None` if that is more than `limit` bytes.
    pub fn rest(mut self, limit: usize) -> Result<Option<Vec<u8>>, Problem> {
        if self.fill(limit + 1).len() > limit {
            return Ok(None);
        }
        self.check()?;
        self.buffer.drain(..self.start);
        self.buffer.shrink_to_fit();
        Ok(Some(self.buffer))
    }
}

impl Read for Window<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = self.fill(1).read(into)?;
        self.consume(count);
        match self.error.take_if(|_| count == 0 && !into.is_empty()) {
            Some(error) => Err(error),
            None => Ok(count),
        }
    }
}
