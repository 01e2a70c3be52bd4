//! The header fields of a message, as they lie in its bytes.

use std::ops::Range;

/// The fields in order, repeats included, after any leading `From ` line. A line that is no field
/// is passed over, since filters go on reading after one.
pub fn headers(message: &[u8]) -> Headers<'_> {
    Headers { message, position: envelope_length(message) }
}

#[derive(Clone)]
pub struct Headers<'a> {
    message: &'a [u8],
    position: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field<'a> {
    name: &'a [u8],
    /// Still folded and encoded, without the space around it.
    pub value: &'a [u8],
    /// The whole field in the message, with its last line end.
    pub range: Range<usize>,
}

impl<'a> Field<'a> {
    pub fn name(&self) -> &'a str {
        str::from_utf8(self.name).expect("a field's name is ASCII")
    }

    #[inline]
    pub fn is(&self, name: &str) -> bool {
        self.name.eq_ignore_ascii_case(name.as_bytes())
    }

    /// The value on one line, with each run of white space as one space.
    pub fn unfolded(&self) -> String {
        String::from_utf8_lossy(self.value).split_ascii_whitespace().collect::<Vec<_>>().join(" ")
    }

    /// Whether the name is one of these. A final `*` stands for any ending.
    #[inline(always)]
    pub(crate) fn is_among(&self, names: &[&str]) -> bool {
        names.iter().any(|name| match name.as_bytes() {
            [start @ .., b'*'] => {
                self.name.get(..start.len()).is_some_and(|own| own.eq_ignore_ascii_case(start))
            }
            _ => self.is(name),
        })
    }
}

impl<'a> Headers<'a> {
    /// The topmost field of this name, which is the one added last.
    pub fn first(mut self, name: &str) -> Option<Field<'a>> {
        self.find(|field| field.is(name))
    }

    /// Where the header block ends: at the blank line, or at the end of the message.
    pub fn end(mut self) -> usize {
        self.by_ref().for_each(drop);
        self.position
    }
}

impl<'a> Iterator for Headers<'a> {
    type Item = Field<'a>;

    fn next(&mut self) -> Option<Field<'a>> {
        loop {
            let start = self.position;
            let line = first_line(&self.message[start..]);
            if is_blank(line) {
                return None;
            }
            self.position += line.len();
            while let Some(b' ' | b'\t') = self.message.get(self.position) {
                self.position += first_line(&self.message[self.position..]).len();
            }
            if let Some((name, value_start)) = field_name(line) {
                let value = self.message[start + value_start..self.position].trim_ascii();
                return Some(Field { name, value, range: start..self.position });
            }
        }
    }
}

/// Whether the text opens with what could be the header block of a message.
pub(crate) fn starts_like_mail(text: &[u8]) -> bool {
    let is_plain =
        |name: &[u8]| name.iter().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(byte));
    let text = text.strip_prefix(b">").filter(|rest| rest.starts_with(b"From ")).unwrap_or(text);
    field_name(&text[envelope_length(text)..]).is_some_and(|(name, _)| is_plain(name))
        && headers(text).any(|field| field.is_among(MAIL_HEADERS))
}

/// Fields that mail has, and that web responses and settings files mostly lack.
pub(crate) const MAIL_HEADERS: &[&str] =
    &["From", "To", "Subject", "Received", "Message-ID", "Return-Path", "Delivered-To"];

/// The name of the field that opens this line, and where its value starts.
pub(crate) fn field_name(line: &[u8]) -> Option<(&[u8], usize)> {
    let length = line.iter().position(|&byte| byte == b':' || !byte.is_ascii_graphic())?;
    let spaces = line[length..].iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
    if length == 0 || line.get(length + spaces) != Some(&b':') {
        return None;
    }
    Some((&line[..length], length + spaces + 1))
}

/// Up to and including the first line feed.
pub(crate) fn first_line(bytes: &[u8]) -> &[u8] {
    memchr::memchr(b'\n', bytes).map_or(bytes, |end| &bytes[..=end])
}

pub(crate) fn is_blank(line: &[u8]) -> bool {
    line.iter().all(|byte| matches!(byte, b'\r' | b'\n'))
}

pub(crate) const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

/// The length of what a file may hold ahead of the first field: a byte-order mark and a `From `
/// line.
pub(crate) fn envelope_length(message: &[u8]) -> usize {
    let rest = message.strip_prefix(BYTE_ORDER_MARK).unwrap_or(message);
    let is_envelope = rest.starts_with(b"From ") && field_name(rest).is_none();
    message.len() - rest.len() + if is_envelope { first_line(rest).len() } else { 0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_come_in_order_with_their_bytes() {
        let message = b"From a@b Mon Jan 1\nA: 1\r\nno field\nB : 2\n\t3\nA:\n\nC: body\n";
        let fields: Vec<_> = headers(message)
            .map(|field| (field.name(), field.unfolded(), &message[field.range]))
            .collect();
        assert_eq!(
            fields,
            [
                ("A", "1".into(), &b"A: 1\r\n"[..]),
                ("B", "2 3".into(), b"B : 2\n\t3\n"),
                ("A", "".into(), b"A:\n")
            ]
        );
        assert_eq!(&message[headers(message).end()..], b"\nC: body\n");
    }
}
