//! Stops an archive bomb: what comes out of one file is measured against what went in.

use std::{
    cell::Cell,
    io::{self, Read, Seek, SeekFrom},
    rc::Rc,
};

use crate::{Problem, limits};

#[derive(Clone, Default)]
pub(crate) struct Budget(Rc<Counts>);

#[derive(Default)]
struct Counts {
    read: Cell<u64>,
    expanded: Cell<u64>,
    /// Reading a part of the file again earns nothing.
    file_size: Option<u64>,
}

/// The file itself, whose bytes earn the budget.
pub(crate) struct Earning<R>(pub R, pub Budget);

/// Expanded bytes, which spend it.
pub(crate) struct Spending<R>(pub R, pub Budget);

impl Budget {
    pub fn new(file_size: Option<u64>) -> Self {
        Budget(Rc::new(Counts { file_size, ..Counts::default() }))
    }

    pub fn bytes_read(&self) -> u64 {
        self.0.read.get().min(self.0.file_size.unwrap_or(u64::MAX))
    }

    pub fn spend(&self, bytes: usize) -> Result<(), Problem> {
        self.0.expanded.update(|expanded| expanded + bytes as u64);
        if self.is_spent() { Err(Problem::Expansion) } else { Ok(()) }
    }

    pub fn is_spent(&self) -> bool {
        self.0.expanded.get()
            > limits::EXPANSION_ALLOWANCE + limits::EXPANSION_RATIO * self.bytes_read()
    }
}

impl<R: Read> Read for Earning<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(into)?;
        self.1.0.read.update(|read| read + count as u64);
        Ok(count)
    }
}

impl<R: Seek> Seek for Earning<R> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.0.seek(to)
    }
}

impl<R: Read> Read for Spending<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(into)?;
        self.1.spend(count).map_err(io::Error::other)?;
        Ok(count)
    }
}
