//! Splits an mbox. A `From ` line separates only where it and the lines after it are believable.

use std::sync::{Arc, LazyLock};

use jiff::civil::Date;
use memchr::memmem::{self, Finder};

use super::{
    Origin, Reader,
    format::{HEAD_BYTES, stated_length},
    window::Window,
};
use crate::{
    Found, Mail, Place, Problem, Skip,
    header::{BYTE_ORDER_MARK, MAIL_HEADERS, field_name, first_line, is_blank, starts_like_mail},
    headers,
    identity::from_quotes,
    limits::{self, MEGABYTE},
    mime::{self, Part},
};

/// How far to look for the rest of a MIME part that seems to hold a separator.
const PART_LOOKAHEAD: usize = MEGABYTE;
/// The largest `Content-Length` that is followed up. A false one must not fill the memory.
const TRUSTED_LENGTH: usize = 64 * MEGABYTE;
const SEPARATOR_BYTES: usize = 1000;
const WEEKDAYS: [&str; 7] = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];
const MONTHS: [&str; 12] =
    ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
/// The fixed date on the first line of every patch that git writes.
const PATCH_DATE: &str = "Mon Sep 17 00:00:00 2001";

static FROM: LazyLock<Finder> = LazyLock::new(|| Finder::new("From"));

/// Which lines the program that wrote an mbox put a `>` before.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Quoting {
    /// `From `, `>From `, `>>From ` and so on.
    #[default]
    Mboxrd,
    /// Only `From `.
    Mboxo,
    None,
}

/// What a `From ` line looks like.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Shape {
    Envelope,
    Patch,
    Prose,
}

/// The shape of the first line, if it is a `From ` line with a believable header block after it.
fn separator(text: &[u8]) -> Option<Shape> {
    let rest = text
        .strip_prefix(b"From")
        .filter(|rest| matches!(rest.first(), Some(b' ' | b'\r' | b'\n')))?;
    let line = first_line(&rest[..rest.len().min(SEPARATOR_BYTES)]);
    if !line.ends_with(b"\n") || field_name(text).is_some() {
        return None;
    }
    let mut block = &rest[line.len()..rest.len().min(HEAD_BYTES)];
    if block.starts_with(b">From ") {
        block = &block[first_line(block).len()..];
    }
    // After a whole separator, one broken line does not make the headers unbelievable.
    let is_field = |line: &[u8]| field_name(line).is_some();
    let is_broken = !is_field(block);
    if is_broken {
        block = Some(&block[first_line(block).len()..]).filter(|next| is_field(next))?;
    }
    let line = String::from_utf8_lossy(line);
    let words = || line.split_ascii_whitespace().map(|word| word.trim_end_matches(','));
    let is_iso_date = |word: &str| word.get(..10).is_some_and(|date| date.parse::<Date>().is_ok());
    let is_usual =
        words().any(|word| WEEKDAYS.contains(&word)) && words().any(|word| MONTHS.contains(&word));
    let is_dated = line.contains(':')
        && (is_usual || words().count() <= 4 && words().skip(1).any(is_iso_date));
    let has_sender = words().next().is_some_and(|word| !WEEKDAYS.contains(&word));
    let could_break = is_dated && has_sender && words().count() <= 7;
    let mut may_break = could_break;
    if is_broken && !std::mem::take(&mut may_break) {
        return None;
    }
    let is_prose = |word: &str| {
        word.contains(char::is_lowercase)
            && !word.contains(|letter: char| letter == '@' || letter.is_ascii_digit())
    };

    // Only a run of fields counts, which also keeps the search for separators linear.
    let (mut end, mut fields, mut has_mail_field, mut has_transport_field) = (0, 0, false, false);
    for field in headers(block) {
        let is_past_one_line = field.range.start == end + first_line(&block[end..]).len();
        if field.range.start != end && !(is_past_one_line && std::mem::take(&mut may_break))
            || has_mail_field && (is_dated || has_transport_field)
        {
            break;
        }
        (end, fields) = (field.range.end, fields + 1);
        has_mail_field |= field.is_among(MAIL_HEADERS);
        has_transport_field |= field.is_among(&["Message-ID", "Received", "Return-Path", "Date"]);
    }
    let is_intact = is_usual && may_break == could_break;
    if !(has_mail_field || is_dated && is_intact && (fields > 1 || has_transport_field)) {
        return None;
    }
    let is_sender_alone =
        words().count() == 1 && line.trim().ends_with(char::is_alphanumeric) && has_transport_field;
    Some(if line.trim_end().ends_with(PATCH_DATE) {
        Shape::Patch
    } else if is_dated || is_sender_alone || !words().any(is_prose) {
        Shape::Envelope
    } else {
        Shape::Prose
    })
}

pub(crate) fn starts_with_separator(text: &[u8]) -> bool {
    separator(text).is_some()
        || text.starts_with(b"From ") && field_name(text).is_none() && starts_like_mail(text)
}

pub(crate) fn holds_separator(text: &[u8]) -> bool {
    memmem::find_iter(text, "\nFrom ").any(|at| separator(&text[at + 1..]) == Some(Shape::Envelope))
}

impl Reader<'_> {
    pub(super) fn mbox(&mut self, origin: &Origin, window: Window) -> Result<(), Problem> {
        let mut splitter = Splitter { own_shape: separator(window.held()), window };
        let filing = Arc::new(origin.filing(true));
        for number in 1.. {
            let offset = splitter.window.offset;
            let place = Place { number: Some(number), offset: Some(offset), ..origin.place() };
            let length = splitter.next_length();
            let window = &mut splitter.window;
            let is_last = window.fill(length + 1).len() == length;
            if is_last {
                window.check()?;
            }
            let piece = &window.held()[..length];
            if window.offset != offset || length > limits::MESSAGE_BYTES {
                self.emit(place, Found::Failed(Problem::MessageSize));
            } else if number == 1 && !starts_with_separator(piece) && !starts_like_mail(piece) {
                let problem = Problem::damaged(
                    "it has text before its first message, which may be the end of another",
                );
                self.emit(place, Found::Failed(problem));
            } else if let Some(skip) = mark(piece) {
                self.emit(place, Found::Skipped(skip));
            } else if number == 1 && is_last && !origin.is_named_mailbox() {
                // The one message in a folder of Thunderbird's is still in that folder.
                let is_folder = !origin
                    .name()
                    .contains(|letter: char| letter == '.' || letter.is_ascii_digit());
                let mail = Mail {
                    bytes: piece.into(),
                    filed: filed(piece),
                    filing: origin.filing(is_folder).into(),
                    ..Mail::default()
                };
                self.message(origin, origin.place(), mail);
            } else {
                let mail = Mail { filing: filing.clone(), ..unpack(piece, self.options.quoting) };
                self.message(origin, place, mail);
            }
            splitter.window.consume(length);
            if is_last || self.is_over() {
                break;
            }
        }
        Ok(())
    }
}

struct Splitter<'a> {
    window: Window<'a>,
    /// Of the file's first line. A file of patches is separated by the lines that open patches.
    own_shape: Option<Shape>,
}

impl Splitter<'_> {
    /// The distance to the next separator or to the end. The start of a message that is past the
    /// limit on size is consumed on the way.
    fn next_length(&mut self) -> usize {
        let head = self.window.fill(HEAD_BYTES);
        let head = &head[..head.len().min(HEAD_BYTES)];
        let (mut length, mut content_type) = (None, None);
        let mut fields = headers(head);
        for field in fields.by_ref() {
            if field.is("Content-Length") {
                length = length.or(stated_length(field.value));
            } else if field.is("Content-Type") {
                content_type.get_or_insert(field.range);
            }
        }
        let body = fields.end();
        let body = body + first_line(&head[body..]).len();
        let mut delimiter = content_type
            .and_then(|range| Part::new(&head[range]).boundary)
            .map(|boundary| format!("\n--{boundary}"));
        if let Some(end) = length
            .filter(|length| *length <= TRUSTED_LENGTH)
            .and_then(|length| self.landing(body + length))
        {
            return end;
        }

        let (mut from, mut inside_to, mut is_too_large) = (1, 0, false);
        loop {
            is_too_large |= from > limits::MESSAGE_BYTES;
            if is_too_large && from > HEAD_BYTES {
                // Enough stays to tell whether the next `From` opens a line.
                self.window.consume(from - 8);
                (from, delimiter) = (8, None);
            }
            let text = self.window.fill(from + HEAD_BYTES);
            let Some(at) = FROM.find(&text[from.min(text.len())..]).map(|at| from + at) else {
                let held = text.len();
                if held < from + HEAD_BYTES {
                    return held;
                }
                from = held - "From".len();
                continue;
            };
            from = at + 1;
            let before = text[..at].strip_suffix(BYTE_ORDER_MARK).unwrap_or(&text[..at]);
            // Files that were joined by `cat` may lack the line feed, but quoted separators must stay.
            let line = &text[at..text.len().min(at + HEAD_BYTES)];
            let ends_a_word = |byte: &u8| byte.is_ascii_alphanumeric() || b".!?)".contains(byte);
            let may_be_joined = before.last().is_some_and(ends_a_word)
                && !before.ends_with(b"=3E")
                && line.starts_with(b"From ")
                && filed(&line[..line.len().min(SEPARATOR_BYTES)]).is_some()
                && starts_like_mail(line);
            if !(before.ends_with(b"\n") || may_be_joined) || !self.separates(at) {
                continue;
            }
            match delimiter.as_deref().and_then(|delimiter| self.part_end(delimiter, inside_to, at))
            {
                Some(end) => (from, inside_to) = (end, end),
                None => return at,
            }
        }
    }

    fn separates(&mut self, at: usize) -> bool {
        let shape = separator(&self.window.fill(at + HEAD_BYTES)[at..]);
        shape.is_some() && (shape == Some(Shape::Envelope) || shape == self.own_shape)
    }

    /// Where the next message starts, if a body that ends at `end` is followed by one or by nothing.
    fn landing(&mut self, end: usize) -> Option<usize> {
        let text = self.window.fill(end + HEAD_BYTES);
        let rest = text.get(end..)?;
        let next =
            end + rest.iter().take(4).take_while(|byte| matches!(byte, b'\r' | b'\n')).count();
        (next == text.len() || text[..next].ends_with(b"\n") && self.separates(next))
            .then_some(next)
    }

    /// If `at` is inside a MIME part, as an attached mbox is, where that part ends.
    fn part_end(&mut self, delimiter: &str, searched: usize, at: usize) -> Option<usize> {
        let boundary = &delimiter["\n--".len()..];
        let before = &self.window.held()[searched..at];
        let last = memmem::rfind(before, delimiter.as_bytes())?;
        if before[last + delimiter.len()..].starts_with(b"--") {
            return None;
        }
        let ahead = &self.window.fill(at + PART_LOOKAHEAD)[at..];
        let ahead = &ahead[..ahead.len().min(PART_LOOKAHEAD)];
        let end = memmem::find(ahead, delimiter.as_bytes())?;
        // This message may be cut short, and a later one may declare the same boundary.
        let is_declared = memmem::find_iter(&ahead[..end], boundary)
            .any(|at| matches!(ahead[..at].last(), Some(b'=' | b'"')));
        let rest = first_line(&ahead[end + delimiter.len()..]).trim_ascii();
        (!is_declared && matches!(rest, b"" | b"--")).then_some(at + end)
    }
}

/// Whether the program that wrote the mbox no longer counts this as a message in it.
fn mark(piece: &[u8]) -> Option<Skip> {
    const EXPUNGED: u32 = 0x8;
    const DELETED_ON_SERVER: u32 = 0x20_0000;
    // These marks are put on top. One below a `Received` came with the message.
    headers(piece).take_while(|field| !field.is("Received")).find_map(|field| {
        let has =
            |flag| u32::from_str_radix(&field.unfolded(), 16).is_ok_and(|flags| flags & flag != 0);
        match field.name() {
            "X-Mozilla-Status" if has(EXPUNGED) => Some(Skip::Deleted),
            "X-Mozilla-Status2" if has(DELETED_ON_SERVER) => Some(Skip::Deleted),
            "X-IMAP" if memmem::find(piece, b"FOLDER INTERNAL DATA").is_some() => {
                Some(Skip::Housekeeping)
            }
            _ => None,
        }
    })
}

/// The message as it was before it went into the mbox.
fn unpack(piece: &[u8], quoting: Quoting) -> Mail {
    let mut message = piece.strip_suffix(BYTE_ORDER_MARK).unwrap_or(piece);
    if field_name(message).is_none() {
        message = &message[first_line(message).len()..];
        let (first, rest) = message.split_at(first_line(message).len());
        if is_blank(first) && starts_like_mail(rest) {
            message = rest;
        }
    }
    let last_line = message.strip_suffix(b"\n").and_then(|text| memchr::memrchr(b'\n', text));
    if let Some(end) = last_line.filter(|end| is_blank(&message[end + 1..])) {
        message = &message[..=end];
    }
    let mut mail =
        Mail { bytes: Vec::with_capacity(message.len()), filed: filed(piece), ..Mail::default() };
    let mut quoted = from_quotes(message)
        .filter(|quotes| quoting == Quoting::Mboxrd || quotes.len() == 1)
        .peekable();
    let mut copied = 0;
    // A bare `From ` line in the message shows that its writer quoted nothing.
    if quoting != Quoting::None
        && quoted.peek().is_some()
        && memmem::find(message, b"\nFrom ").is_none()
    {
        for quotes in quoted {
            mail.bytes.extend_from_slice(&message[copied..quotes.start]);
            copied = quotes.start + 1;
            mail.unquoted_lines += 1;
        }
    }
    mail.bytes.extend_from_slice(&message[copied..]);
    mail
}

/// The time on a separator, which is in UTC unless a zone stands before or after the year.
fn filed(piece: &[u8]) -> Option<i64> {
    let words: Vec<&str> =
        str::from_utf8(first_line(piece)).ok()?.split_ascii_whitespace().collect();
    let month = words.iter().rposition(|word| MONTHS.contains(word))?;
    let [month, day, time, rest @ ..] = &words[month..] else { return None };
    let year = rest.iter().find(|word| word.starts_with(|letter: char| letter.is_ascii_digit()))?;
    let zone = rest.iter().find(|word| word.starts_with(['+', '-'])).unwrap_or(&"+0000");
    mime::date(format!("{day} {month} {year} {time} {zone}").as_bytes())
}
