//! Zip, tar and compression. Entries are streamed, and nothing is written to disk.

use std::io::{self, BufReader, Read};

use zip::{ZipArchive, read::ZipReadOptions, result::ZipError};

use super::{
    Origin, Reader, Seeking,
    budget::Spending,
    format::{Compression, HEAD_BYTES},
};
use crate::{
    Found, Problem, Skip,
    limits::{self, MEGABYTE},
};

/// Twice what the strongest presets of xz need.
const XZ_MEMORY_KILOBYTES: u32 = 130 * 1024;
/// What opening an entry counts for, so that a bomb of empty entries also runs out.
const ENTRY_BYTES: usize = 1024;
/// The tar library holds an entry's long name and attributes in memory.
const TAR_HEADER_BYTES: u64 = 4 * MEGABYTE as u64;

impl Reader<'_> {
    pub(super) fn compressed(
        &mut self,
        origin: &Origin,
        compression: Compression,
        input: &mut dyn Read,
    ) -> Result<(), Problem> {
        let decoder: Box<dyn Read> = match compression {
            Compression::Gzip => Box::new(flate2::read::MultiGzDecoder::new(input)),
            Compression::Bzip2 => Box::new(bzip2::read::MultiBzDecoder::new(input)),
            Compression::Xz => {
                Box::new(lzma_rust2::XzReader::new_mem_limit(input, true, XZ_MEMORY_KILOBYTES))
            }
            Compression::Zstd => Box::new(zstd::Decoder::new(input)?),
        };
        self.content(&origin.decoded(), &mut Spending(decoder, self.budget.clone()))
    }

    pub(super) fn tar(&mut self, origin: &Origin, input: &mut dyn Read) -> Result<(), Problem> {
        let allowed = std::cell::Cell::new(0);
        let mut archive = tar::Archive::new(Rationed { input, allowed: &allowed });
        // Tar files are often joined end to end.
        archive.set_ignore_zeros(true);
        let mut entries = archive.entries()?;
        while !self.is_over() {
            allowed.set(TAR_HEADER_BYTES);
            let Some(mut entry) = entries.next().transpose()? else { break };
            allowed.set(u64::MAX);
            self.budget.spend(ENTRY_BYTES)?;
            let inner = origin.entry(&String::from_utf8_lossy(&entry.path_bytes()));
            let kind = entry.header().entry_type();
            let mut content = Whole { left: entry.size(), input: &mut entry };
            if kind.is_file() || kind.is_contiguous() {
                self.item(&inner, |reader| reader.content(&inner, &mut content));
            } else if kind.is_gnu_sparse() {
                return Err(Problem::Unsupported(
                    "a tar file with sparse entries. Unpack it first".into(),
                ));
            } else if !kind.is_dir() && !kind.is_pax_global_extensions() {
                self.emit(inner.place(), Found::Skipped(Skip::Link));
            }
            if !self.is_over() {
                io::copy(&mut content, &mut io::sink())?;
            }
        }
        Ok(())
    }

    pub(super) fn zip(&mut self, origin: &Origin, input: &mut dyn Seeking) -> Result<(), Problem> {
        let mut archive = ZipArchive::new(BufReader::new(input))?;
        if archive.has_overlapping_files()? {
            return Err(Problem::Expansion);
        }
        for index in 0..archive.len() {
            if self.is_over() {
                break;
            }
            self.budget.spend(ENTRY_BYTES)?;
            let entry = archive.by_index_data(index)?;
            if entry.is_dir() {
                continue;
            }
            let name = entry.name().unwrap_or_else(|_| String::from_utf8_lossy(entry.name_raw()));
            let inner = origin.entry(&name);
            let (size, is_locked) = (entry.size(), entry.encrypted());
            let is_bomb = size > limits::LINE_BYTES as u64
                && size / limits::EXPANSION_RATIO > entry.compressed_size();
            self.item(&inner, |reader| {
                if is_bomb {
                    return Err(Problem::Expansion);
                }
                let password = reader.options.password.as_deref().filter(|_| is_locked);
                let options = || ZipReadOptions::new().password(password);
                let unlocked = |problem| match problem {
                    Problem::Damaged(_) | Problem::Io(_) if is_locked => Problem::WrongPassword,
                    other => other,
                };
                // One wrong password in 256 passes the first check, and shows only in the checksum
                // at the end. A small entry is read that far before its format is told.
                if is_locked && size >= HEAD_BYTES as u64 {
                    let entry = archive.by_index_with_options(index, options())?;
                    io::copy(&mut Spending(entry, reader.budget.clone()), &mut io::sink())
                        .map_err(|error| unlocked(error.into()))?;
                }
                let entry = archive.by_index_with_options(index, options())?;
                let read = reader.content(&inner, &mut Spending(entry, reader.budget.clone()));
                if size < HEAD_BYTES as u64 { read.map_err(unlocked) } else { read }
            });
        }
        if archive.has_duplicate_names() {
            return Err(Problem::damaged(
                "several entries have the same name, and only one of each was read. Unpack it, keeping them all",
            ));
        }
        Ok(())
    }
}

/// Fails once more than the allowed bytes have been read.
struct Rationed<'a> {
    input: &'a mut dyn Read,
    allowed: &'a std::cell::Cell<u64>,
}

impl Read for Rationed<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(into)?;
        let left = self.allowed.get().checked_sub(count as u64);
        self.allowed.set(
            left.ok_or_else(|| {
                io::Error::other(Problem::damaged("a tar header is megabytes long"))
            })?,
        );
        Ok(count)
    }
}

/// A tar entry that fails where the archive is cut short. The library would just end it.
struct Whole<'a> {
    input: &'a mut dyn Read,
    left: u64,
}

impl Read for Whole<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(into)?;
        if count == 0 && self.left > 0 && !into.is_empty() {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        self.left = self.left.saturating_sub(count as u64);
        Ok(count)
    }
}

impl From<ZipError> for Problem {
    fn from(error: ZipError) -> Self {
        let unsupported = |what| {
            Problem::Unsupported(format!(
                "packed by an unsupported method ({what}). Pack it again with deflate"
            ))
        };
        match error {
            ZipError::Io(error) => error.into(),
            ZipError::InvalidPassword => Problem::WrongPassword,
            ZipError::UnsupportedArchive(ZipError::PASSWORD_REQUIRED) => Problem::NoPassword,
            ZipError::UnsupportedArchive(what) => unsupported(what.to_owned()),
            ZipError::CompressionMethodNotSupported(method) => {
                unsupported(format!("number {method}"))
            }
            other => Problem::Damaged(other.to_string()),
        }
    }
}
