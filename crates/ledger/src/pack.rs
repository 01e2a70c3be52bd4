//! `mail.pack`: each message as a zstd frame of its own, one after another, so that any one can be
//! read or overwritten alone.

use std::{
    fs::File,
    io::{self, BufWriter, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
    thread::{self, JoinHandle},
};

use crate::{Error, Result};

pub(crate) const NAME: &str = "mail.pack";
const EARLY_SYNC_BYTES: u64 = 16 << 20;

/// Where a message is in the pack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stored {
    pub offset: u64,
    pub length: usize,
    /// Before compression.
    pub size: usize,
}

/// A message that is ready for the pack.
pub struct Packed {
    frame: Vec<u8>,
    size: usize,
}

/// Prepares messages for the pack. Each thread needs its own.
pub struct Compressor(zstd::bulk::Compressor<'static>);

impl Default for Compressor {
    fn default() -> Self {
        let mut zstd = zstd::bulk::Compressor::new(1).expect("level 1 is valid");
        zstd.include_checksum(true).expect("zstd has checksums");
        Compressor(zstd)
    }
}

impl Compressor {
    pub fn pack(&mut self, message: &[u8]) -> Packed {
        // Below level 1 zstd builds no Huffman table, which is much of the work for a short message.
        let level = if message.len() < 64 * 1024 { -3 } else { 1 };
        self.0
            .set_parameter(zstd::zstd_safe::CParameter::CompressionLevel(level))
            .expect("the level is valid");
        let frame = self.0.compress(message).expect("the buffer is sized for the worst case");
        Packed { frame, size: message.len() }
    }
}

pub(crate) struct PackWriter {
    path: PathBuf,
    file: BufWriter<File>,
    pub length: u64,
    /// Writes to disk what has been appended so far, so that less is left for the commit.
    early_sync: Option<JoinHandle<io::Result<()>>>,
}

impl PackWriter {
    /// Opens the pack at its committed length, and drops whatever an interrupted write left.
    pub fn open(folder: &Path, length: u64) -> Result<Self> {
        let path = folder.join(NAME);
        let mut options = File::options();
        let mut file = options
            .write(true)
            .create(true)
            .truncate(false)
            .open(&path)
            .map_err(Error::at(&path))?;
        if file.metadata().map_err(Error::at(&path))?.len() < length {
            return Err(Error::Damaged(format!("{NAME} is cut short")));
        }
        file.set_len(length)
            .and_then(|()| file.seek(SeekFrom::End(0)))
            .map_err(Error::at(&path))?;
        Ok(PackWriter {
            path,
            file: BufWriter::with_capacity(1 << 20, file),
            length,
            early_sync: None,
        })
    }

    pub fn append(&mut self, packed: &Packed) -> Result<Stored> {
        self.file.write_all(&packed.frame).map_err(Error::at(&self.path))?;
        let stored = Stored { offset: self.length, length: packed.frame.len(), size: packed.size };
        self.length += stored.length as u64;
        if stored.offset / EARLY_SYNC_BYTES < self.length / EARLY_SYNC_BYTES
            && self.early_sync.as_ref().is_none_or(JoinHandle::is_finished)
        {
            let file = self.end_early_sync().and_then(|()| self.file.get_ref().try_clone());
            let file = file.map_err(Error::at(&self.path))?;
            self.early_sync = Some(thread::spawn(move || file.sync_data()));
        }
        Ok(stored)
    }

    pub fn sync(&mut self) -> Result<()> {
        let flushed = self.end_early_sync().and_then(|()| self.file.flush());
        flushed.and_then(|()| self.file.get_ref().sync_data()).map_err(Error::at(&self.path))
    }

    /// The system reports a failed write only once, so that of an early sync must not be dropped.
    fn end_early_sync(&mut self) -> io::Result<()> {
        self.early_sync.take().map_or(Ok(()), |sync| sync.join().expect("a sync does not panic"))
    }
}

/// Holds packed mail that may yet be added, in a nameless file in the trial's private folder.
pub struct Shelf {
    folder: PathBuf,
    file: File,
}

impl Shelf {
    pub fn new(folder: &Path) -> Result<Self> {
        let file = tempfile::tempfile_in(folder).map_err(Error::at(folder))?;
        Ok(Shelf { folder: folder.into(), file })
    }

    pub fn put(&mut self, packed: &Packed) -> Result<Stored> {
        let offset = self.file.seek(SeekFrom::End(0)).map_err(Error::at(&self.folder))?;
        self.file.write_all(&packed.frame).map_err(Error::at(&self.folder))?;
        Ok(Stored { offset, length: packed.frame.len(), size: packed.size })
    }

    pub fn take(&mut self, stored: Stored) -> Result<Packed> {
        let mut frame = vec![0; stored.length];
        (self.file.seek(SeekFrom::Start(stored.offset)))
            .and_then(|_| self.file.read_exact(&mut frame))
            .map_err(Error::at(&self.folder))?;
        Ok(Packed { frame, size: stored.size })
    }
}

/// Reads stored mail. Each thread needs its own.
pub struct PackReader {
    file: File,
    zstd: zstd::bulk::Decompressor<'static>,
    frame: Vec<u8>,
}

impl PackReader {
    pub fn open(folder: &Path) -> Result<Self> {
        let path = folder.join(NAME);
        let file = File::open(&path).map_err(Error::at(&path))?;
        let zstd = zstd::bulk::Decompressor::new().map_err(Error::at(&path))?;
        Ok(PackReader { file, zstd, frame: Vec::new() })
    }

    pub fn read(&mut self, stored: Stored) -> Result<Vec<u8>> {
        let mut read = || -> io::Result<Vec<u8>> {
            self.frame.resize(stored.length, 0);
            self.file.seek(SeekFrom::Start(stored.offset))?;
            self.file.read_exact(&mut self.frame)?;
            self.zstd.decompress(&self.frame, stored.size)
        };
        read().map_err(|error| Error::Damaged(format!("{NAME} at byte {}: {error}", stored.offset)))
    }
}
