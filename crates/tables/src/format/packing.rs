//! Compressed tables.

use std::{
    cell::Cell,
    io::{self, BufReader, Read},
    rc::Rc,
};

#[derive(Clone, Copy)]
pub(super) enum Packing {
    Gzip,
    Bzip2,
    Xz,
    Zstd,
}

/// In KiB, for the dictionary of an xz stream. `xz -9` needs 65 MiB.
const XZ_MEMORY: u32 = 256 << 10;

impl Packing {
    pub fn of(magic: &[u8]) -> Option<Packing> {
        match magic {
            [0x1f, 0x8b, ..] => Some(Packing::Gzip),
            [b'B', b'Z', b'h', b'1'..=b'9', ..] => Some(Packing::Bzip2),
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some(Packing::Xz),
            [0x28, 0xb5, 0x2f, 0xfd, ..] => Some(Packing::Zstd),
            _ => None,
        }
    }

    pub fn unpack<'a>(self, stream: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
        let packed = Rc::new(Cell::new(0));
        let tally = Rc::clone(&packed);
        let counted = Watched::new(stream, move |total| {
            tally.set(total);
            Ok(())
        });
        let stream = BufReader::with_capacity(64 << 10, counted);
        let unpacked: Box<dyn Read> = match self {
            Packing::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(stream)),
            Packing::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(stream)),
            Packing::Xz => Box::new(lzma_rust2::XzReader::new_mem_limit(stream, true, XZ_MEMORY)),
            Packing::Zstd => Box::new(zstd::Decoder::with_buffer(stream)?),
        };
        Ok(Box::new(Watched::new(unpacked, move |total| check_expansion(packed.get(), total))))
    }
}

/// Real tables shrink up to about a hundredfold.
pub(super) fn check_expansion(packed: u64, unpacked: u64) -> io::Result<()> {
    match unpacked > (32 << 20) && unpacked / 500 > packed {
        true => Err(io::Error::other(
            "it unpacks to more than 500 times its size, which is the limit. If it is a real \
             table, unpack it first",
        )),
        false => Ok(()),
    }
}

/// Tells `watch` how many bytes have been read so far.
struct Watched<R, F> {
    inner: R,
    total: u64,
    watch: F,
}

impl<R, F: FnMut(u64) -> io::Result<()>> Watched<R, F> {
    fn new(inner: R, watch: F) -> Self {
        Watched { inner, total: 0, watch }
    }
}

impl<R: Read, F: FnMut(u64) -> io::Result<()>> Read for Watched<R, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.inner.read(buffer)?;
        self.total += length as u64;
        (self.watch)(self.total)?;
        Ok(length)
    }
}
