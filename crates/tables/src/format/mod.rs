//! Cuts a table's bytes into a header and rows. The format is known by content, never by name.

mod delimited;
mod json;
mod logs;
mod packing;
#[cfg(feature = "parquet")]
mod parquet;
mod window;
mod xlsx;

use std::{
    fs::File,
    io::{self, Cursor, Read, Seek},
};

use bytes::Bytes;
use encoding_rs_io::DecodeReaderBytesBuilder;

pub(crate) use self::logs::RSPAMD_ACTIONS;
use self::window::Window;
use crate::{Error, Result, reader::Reader, table::Origin};

/// How far down a header is looked for, below titles and the details of an export.
const ROWS_ABOVE_HEADER: usize = 50;
/// How many times a table may be compressed.
const DEEPEST: usize = 3;

pub(crate) fn read(reader: &mut Reader) -> Result<()> {
    match &reader.table.origin {
        Origin::File(path) if path.is_dir() => {
            Err(Error::new("it is a folder. Name the tables in it"))
        }
        Origin::File(path) => {
            let file = File::open(path)?;
            let seekable = file.metadata()?.is_file().then(|| file.try_clone()).transpose()?;
            read_stream(Box::new(file), seekable, 0, reader)
        }
        Origin::StandardInput => read_stream(Box::new(io::stdin()), None, 0, reader),
        Origin::Memory(bytes) => read_stream(Box::new(&bytes[..]), None, 0, reader),
    }
}

/// `file` holds the same bytes as the stream, and spares reading it all into memory.
fn read_stream(
    mut stream: Box<dyn Read + '_>,
    file: Option<File>,
    depth: usize,
    reader: &mut Reader,
) -> Result<()> {
    if depth > DEEPEST {
        return Err(Error::new("it is compressed more than 3 times over, which is the limit"));
    }
    let mut magic = Vec::new();
    stream.by_ref().take(8).read_to_end(&mut magic)?;
    let stream = Cursor::new(magic.clone()).chain(stream);
    match (&magic[..], file) {
        #[cfg(feature = "parquet")]
        ([b'P', b'A', b'R', b'1', ..], Some(file)) => parquet::read(file, reader),
        #[cfg(feature = "parquet")]
        ([b'P', b'A', b'R', b'1', ..], None) => parquet::read(in_memory(stream)?, reader),
        ([b'P', b'K', 3, 4, ..], Some(file)) => read_zip(io::BufReader::new(file), depth, reader),
        ([b'P', b'K', 3, 4, ..], None) => read_zip(Cursor::new(in_memory(stream)?), depth, reader),
        ([0xd0, 0xcf, 0x11, 0xe0, ..], _) => Err(Error::new(
            "it is an old .xls workbook, or one with a password. Save it as .xlsx or CSV, without \
             a password",
        )),
        _ => match packing::Packing::of(&magic) {
            Some(packing) => read_stream(packing.unpack(stream)?, None, depth + 1, reader),
            None => read_text(stream, reader),
        },
    }
}

fn in_memory(mut stream: impl Read) -> Result<Bytes> {
    let mut bytes = Vec::new();
    stream.read_to_end(&mut bytes)?;
    Ok(bytes.into())
}

/// A workbook, or an archive of one table.
fn read_zip(source: impl Read + Seek, depth: usize, reader: &mut Reader) -> Result<()> {
    let damaged = |error| Error::new(format!("the zip file cannot be read: {error}"));
    let mut archive = zip::ZipArchive::new(source).map_err(damaged)?;
    let (mut packed, mut unpacked, mut files) = (0_u64, 0_u64, Vec::new());
    for index in 0..archive.len() {
        let entry = archive.by_index_raw(index).map_err(damaged)?;
        packed = packed.saturating_add(entry.compressed_size());
        unpacked = unpacked.saturating_add(entry.size());
        if entry.is_file() && !entry.name_raw().starts_with(b"__MACOSX/") {
            files.push(index);
        }
    }
    packing::check_expansion(packed, unpacked)?;
    if archive.index_for_name("[Content_Types].xml").is_some() {
        return xlsx::read(archive.into_inner(), reader);
    }
    let [index] = files[..] else {
        let problem =
            format!("the zip file holds {} files. Unpack it, and name the tables", files.len());
        return Err(Error::new(problem));
    };
    let entry = archive.by_index(index).map_err(damaged)?;
    read_stream(Box::new(entry), None, depth + 1, reader)
}

fn read_text(stream: impl Read, reader: &mut Reader) -> Result<()> {
    let mut decoded =
        DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(stream);
    let mut window = Window::new(&mut decoded)?;
    if let Some(start) = json::start(window.rest()) {
        window.consume(start);
        json::read(&mut window, reader)
    } else if let Some(log) = logs::recognise(window.rest(), reader.options) {
        log.read(&mut window, reader)
    } else {
        delimited::read(&mut window, reader)
    }
}
