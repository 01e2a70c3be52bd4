//! When two copies are one message.

use std::{borrow::Cow, sync::LazyLock};

use memchr::memmem::Finder;

use crate::{header::envelope_length, headers, strip::FOLDER_HEADERS};

/// Written by whatever stored the message, and different in each copy.
const MAILBOX_HEADERS: &[&str] = &[
    "Status",
    "X-Status",
    "Content-Length",
    "Lines",
    "X-UID",
    "X-UIDL",
    "X-TUID",
    "X-IMAP",
    "X-IMAPbase",
    "X-Mozilla-*",
    "X-Account-Key",
    "X-GM-THRID",
    "X-GM-MSGID",
    "X-Evolution*",
    "X-KMail-*",
    "X-OfflineIMAP*",
    "X-Apple-UUID",
];

/// A hash of the content. It ignores a leading `From ` line, mailbox headers, the style of line
/// ends, `>From ` quoting and blank lines at the end.
pub fn identity(message: &[u8]) -> [u8; 16] {
    let kept = without_mailbox_headers(message);
    let blank = kept.iter().rev().take_while(|byte| matches!(byte, b'\r' | b'\n')).count();
    let hash = blake3::hash(&unquoted(&with_line_feeds(&kept[..kept.len() - blank])));
    *hash.as_bytes().first_chunk().expect("a hash has 32 bytes")
}

fn without_mailbox_headers(message: &[u8]) -> Cow<'_, [u8]> {
    let (mut kept, mut copied) = (Vec::new(), envelope_length(message));
    for field in headers(message) {
        if field.is_among(MAILBOX_HEADERS) || field.is_among(FOLDER_HEADERS) {
            kept.extend_from_slice(&message[copied..field.range.start]);
            copied = field.range.end;
        }
    }
    if kept.is_empty() {
        return Cow::Borrowed(&message[copied..]);
    }
    kept.extend_from_slice(&message[copied..]);
    Cow::Owned(kept)
}

/// Without carriage returns at the ends of lines, however many conversions have piled them up.
fn with_line_feeds(text: &[u8]) -> Cow<'_, [u8]> {
    if memchr::memchr(b'\r', text).is_none() {
        return Cow::Borrowed(text);
    }
    let (mut kept, mut start) = (Vec::with_capacity(text.len()), 0);
    for end in memchr::memchr_iter(b'\n', text) {
        let returns = text[start..end].iter().rev().take_while(|byte| **byte == b'\r').count();
        kept.extend_from_slice(&text[start..end - returns]);
        start = end;
    }
    kept.extend_from_slice(&text[start..]);
    Cow::Owned(kept)
}

fn unquoted(text: &[u8]) -> Cow<'_, [u8]> {
    let (mut kept, mut copied) = (Vec::new(), 0);
    for quotes in from_quotes(text) {
        kept.extend_from_slice(&text[copied..quotes.start]);
        copied = quotes.end;
    }
    if copied == 0 {
        return Cow::Borrowed(text);
    }
    kept.extend_from_slice(&text[copied..]);
    Cow::Owned(kept)
}

/// The runs of `>` that stand between the start of a line and `From `.
pub(crate) fn from_quotes(text: &[u8]) -> impl Iterator<Item = std::ops::Range<usize>> {
    static QUOTED: LazyLock<Finder> = LazyLock::new(|| Finder::new(">From "));
    QUOTED.find_iter(text).filter_map(|last| {
        let before = text[..last].iter().rposition(|byte| *byte != b'>')?;
        (text[before] == b'\n').then_some(before + 1..last + 1)
    })
}

#[cfg(test)]
mod tests {
    use super::identity;

    const MESSAGE: &str = "To: a\nSubject: b\n\nHello\nFrom here on\n";

    #[test]
    fn what_a_mailbox_changes_is_no_difference() {
        for copy in [
            "From a@b Mon Jan  1 00:00:00 2024\nTo: a\nSubject: b\n\nHello\n>From here on\n\n",
            "To: a\r\nSubject: b\r\n\r\nHello\r\r\nFrom here on",
            "X-Gmail-Labels: Inbox,\n Work\nTo: a\nStatus: RO\nSubject: b\n\nHello\nFrom here on\n",
        ] {
            assert_eq!(identity(copy.as_bytes()), identity(MESSAGE.as_bytes()), "{copy:?}");
        }
    }

    #[test]
    fn anything_else_is() {
        for (old, new) in [("To: a", "To: c"), ("Hello", "Status: RO\nHello"), ("Hello", "Hel\rlo")]
        {
            assert_ne!(
                identity(MESSAGE.replace(old, new).as_bytes()),
                identity(MESSAGE.as_bytes())
            );
        }
    }
}
