//! Tells a format from the first bytes of a file, whatever it is called.

use super::{index, mbox};
use crate::header::{first_line, starts_like_mail};

/// How much of a file is looked at.
pub(crate) const HEAD_BYTES: usize = 64 * 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Message,
    Mbox,
    /// Apple Mail's file for one message: a line with its length, the message, and a property list.
    Emlx,
    Index,
    Utf16,
    /// Text with the line ends of classic Mac OS.
    CarriageReturns,
    Compressed(Compression),
    Tar,
    Seekable(Seekable),
    /// The twin in which macOS keeps a file's attributes.
    AppleDouble,
    Unsupported(&'static str),
    Empty,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Compression {
    Gzip,
    Bzip2,
    Xz,
    Zstd,
}

/// Formats that cannot be read front to back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Seekable {
    Zip,
    Msg,
    Pst,
}

const SIGNATURES: &[(&[u8], Format)] = &[
    (b"\x1f\x8b", Format::Compressed(Compression::Gzip)),
    (b"BZh", Format::Compressed(Compression::Bzip2)),
    (b"\xfd7zXZ\0", Format::Compressed(Compression::Xz)),
    (b"\x28\xb5\x2f\xfd", Format::Compressed(Compression::Zstd)),
    // Parallel zstd opens with a frame that decoders skip.
    (b"\x50\x2a\x4d\x18", Format::Compressed(Compression::Zstd)),
    (b"PK\x03\x04", Format::Seekable(Seekable::Zip)),
    (b"PK\x05\x06", Format::Seekable(Seekable::Zip)),
    (b"PK\x07\x08", Format::Seekable(Seekable::Zip)),
    (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", Format::Seekable(Seekable::Msg)),
    (b"!BDN", Format::Seekable(Seekable::Pst)),
    (b"\0\x05\x16\x07", Format::AppleDouble),
    (b"\xff\xfe", Format::Utf16),
    (b"\xfe\xff", Format::Utf16),
    (b"7z\xbc\xaf\x27\x1c", Format::Unsupported("a 7z archive. Unpack it, or pack it as zip")),
    (b"Rar!\x1a\x07", Format::Unsupported("a RAR archive. Unpack it, or pack it as zip")),
];

impl Format {
    pub fn of(head: &[u8]) -> Format {
        let head = &head[..head.len().min(HEAD_BYTES)];
        if matches!(head.get(257..263), Some(b"ustar\0" | b"ustar ")) && head[..257].contains(&0) {
            return Format::Tar;
        }
        if let Some((_, format)) = SIGNATURES.iter().find(|(start, _)| head.starts_with(start)) {
            return *format;
        }
        let text = &head[lead_length(head)..];
        let line = first_line(text);
        if text.trim_ascii().is_empty() && head.len() < HEAD_BYTES {
            Format::Empty
        } else if has_only_returns(text) {
            Format::CarriageReturns
        } else if mbox::starts_with_separator(text) {
            Format::Mbox
        } else if starts_like_mail(text) {
            Format::Message
        } else if stated_length(line).is_some() && starts_like_mail(&text[line.len()..]) {
            Format::Emlx
        } else if index::index_entry(line).is_some() {
            Format::Index
        } else if !text.contains(&0) && mbox::holds_separator(text) {
            Format::Mbox
        } else {
            Format::Other
        }
    }
}

/// A last line feed, as an editor adds, does not count.
fn has_only_returns(text: &[u8]) -> bool {
    let text = text.trim_ascii_end();
    !text.contains(&b'\n') && text.contains(&b'\r')
}

/// The length of a byte-order mark and blank lines, which editors leave ahead of mail.
pub(crate) fn lead_length(head: &[u8]) -> usize {
    let text = head.strip_prefix(crate::header::BYTE_ORDER_MARK).unwrap_or(head);
    head.len() - text.len() + text.iter().take_while(|byte| matches!(byte, b'\r' | b'\n')).count()
}

pub(crate) fn stated_length(line: &[u8]) -> Option<usize> {
    str::from_utf8(line).ok()?.trim().parse().ok()
}
