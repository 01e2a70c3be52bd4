//! Everything that needs MIME decoding, and so the only file that knows the MIME library.

use std::{borrow::Cow, ops::ControlFlow};

use encoding_rs::{Encoding, UTF_8};
use mail_parser::{
    DateTime, HeaderValue,
    decoders::{
        base64::base64_decode, html::html_to_text, quoted_printable::quoted_printable_decode,
    },
    parsers::MessageStream,
};
use memchr::memmem;

use crate::{Field, Problem, header::first_line, headers, limits};

/// No real field is near this long, and none is decoded past it.
const FIELD_BYTES: usize = 16 * 1024;

/// What a list of messages shows of each. The text is the sender's: make it inert before printing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    pub subject: String,
    pub from: String,
}

pub fn summary(message: &[u8]) -> Summary {
    let text = |name| headers(message).first(name).map(|field| field.decoded()).unwrap_or_default();
    Summary { subject: text("Subject"), from: text("From") }
}

impl Field<'_> {
    /// The value on one line, with its encoded words (RFC 2047) as text.
    pub fn decoded(&self) -> String {
        match MessageStream::new(&self.line()).parse_unstructured() {
            HeaderValue::Text(text) => text.into_owned(),
            _ => String::new(),
        }
    }

    fn line(&self) -> Vec<u8> {
        [&self.value[..self.value.len().min(FIELD_BYTES)], b"\n"].concat()
    }
}

/// A date as mail headers write it, in milliseconds since the Unix epoch.
pub(crate) fn date(text: &[u8]) -> Option<i64> {
    let date = DateTime::parse_rfc822(&String::from_utf8_lossy(&text[..text.len().min(200)]))?;
    date.is_valid().then(|| date.to_timestamp() * 1000)
}

/// A message or one of its parts, not yet decoded. The library's own tree would decode every
/// attachment, and has no limit on depth.
#[derive(Default)]
pub(crate) struct Part<'a> {
    /// In lower case, such as `text/plain`.
    pub kind: String,
    pub file_name: Option<String>,
    pub boundary: Option<String>,
    pub body: &'a [u8],
    charset: Option<String>,
    transfer_encoding: &'a [u8],
}

impl<'a> Part<'a> {
    pub fn new(entity: &'a [u8]) -> Self {
        Part::with_default_kind(entity, "text/plain")
    }

    fn with_default_kind(entity: &'a [u8], default: &str) -> Self {
        let mut part = Part::default();
        let mut fields = headers(entity);
        for field in fields.by_ref() {
            if field.is("Content-Transfer-Encoding") {
                part.transfer_encoding = field.value;
            } else if field.is("Content-Type") && part.kind.is_empty()
                || field.is("Content-Disposition")
            {
                part.describe(&field);
            }
        }
        if part.kind.is_empty() {
            part.kind = default.into();
        }
        let rest = &entity[fields.end()..];
        part.body = &rest[first_line(rest).len()..];
        part
    }

    fn describe(&mut self, field: &Field) {
        let line = field.line();
        let HeaderValue::ContentType(value) = MessageStream::new(&line).parse_content_type() else {
            return;
        };
        let attribute = |name| value.attribute(name).map(String::from);
        self.file_name = attribute("filename").or(self.file_name.take()).or(attribute("name"));
        if field.is("Content-Type") {
            self.kind = [value.ctype(), "/", value.subtype().unwrap_or_default()].concat();
            self.kind.make_ascii_lowercase();
            self.charset = attribute("charset");
            if self.kind.starts_with("multipart/") {
                self.boundary = attribute("boundary");
            }
        }
    }

    pub fn is_message(&self) -> bool {
        matches!(&*self.kind, "message/rfc822" | "message/global")
    }

    /// Visits the parts that hold content, in order, until `visit` breaks. An attached message is
    /// one part, though its depth counts.
    pub fn leaves(self, visit: &mut dyn FnMut(Part<'a>) -> ControlFlow<()>) -> Result<(), Problem> {
        self.descend(0, visit).map(drop)
    }

    fn descend(
        self,
        depth: usize,
        visit: &mut dyn FnMut(Part<'a>) -> ControlFlow<()>,
    ) -> Result<ControlFlow<()>, Problem> {
        if depth > limits::MIME_DEPTH {
            return Err(Problem::MimeDepth);
        }
        if self.is_message() {
            Part::new(self.body)
                .descend(depth + 1, &mut |_| ControlFlow::Continue(()))
                .map(drop)?;
        }
        let Some(boundary) = &self.boundary else { return Ok(visit(self)) };
        let default = if self.kind == "multipart/digest" { "message/rfc822" } else { "text/plain" };
        let mut has_parts = false;
        for entity in split(self.body, format!("--{boundary}").as_bytes()) {
            has_parts = true;
            if Part::with_default_kind(entity, default).descend(depth + 1, visit)?.is_break() {
                return Ok(ControlFlow::Break(()));
            }
        }
        // Spam often declares a boundary that it never uses.
        Ok(if has_parts {
            ControlFlow::Continue(())
        } else {
            visit(Part { kind: "text/plain".into(), ..self })
        })
    }

    /// The content of the body's first `limit` bytes. What does not decode is left as it is.
    pub fn decoded(&self, limit: usize) -> Cow<'a, [u8]> {
        let mut body = self.body;
        if body.len() > limit {
            body = &body[..memchr::memrchr(b'\n', &body[..limit]).map_or(limit, |end| end + 1)];
        }
        let decoded = if self.transfer_encoding.eq_ignore_ascii_case(b"base64") {
            base64_decode(body)
        } else if self.transfer_encoding.eq_ignore_ascii_case(b"quoted-printable") {
            quoted_printable_decode(body)
        } else {
            None
        };
        decoded.map_or(Cow::Borrowed(body), Cow::Owned)
    }

    /// The text in the body's first `limit` bytes, without markup.
    pub fn text(&self, limit: usize) -> String {
        let bytes = self.decoded(limit);
        let encoding = self.charset.as_ref().and_then(|name| Encoding::for_label(name.as_bytes()));
        let (text, ..) = encoding.unwrap_or(UTF_8).decode(&bytes);
        if self.kind == "text/html" { html_to_text(&text) } else { text.into_owned() }
    }
}

pub(crate) fn without_markup(html: &str) -> String {
    html_to_text(html)
}

/// The entities between a multipart body's delimiter lines.
fn split<'a, 'd>(
    body: &'a [u8],
    delimiter: &'d [u8],
) -> impl Iterator<Item = &'a [u8]> + use<'a, 'd> {
    let mut delimiters = memmem::find_iter(body, delimiter).filter_map(move |at| {
        if at > 0 && body[at - 1] != b'\n' {
            return None;
        }
        let rest = first_line(&body[at + delimiter.len()..]);
        let is_last = rest.starts_with(b"--");
        (is_last || rest.trim_ascii().is_empty()).then_some((
            at,
            at + delimiter.len() + rest.len(),
            is_last,
        ))
    });
    let mut current = delimiters.next();
    std::iter::from_fn(move || {
        let (_, start, false) = current? else { return None };
        current = delimiters.next();
        let Some((end, ..)) = current else { return Some(&body[start..]) };
        // The line end before a delimiter belongs to it.
        let entity = body[start..end].strip_suffix(b"\n").unwrap_or_default();
        Some(entity.strip_suffix(b"\r").unwrap_or(entity))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_summary_is_decoded() {
        let message =
            b"Subject: =?iso-8859-1?q?caf=E9?=\r\n au lait\r\nFrom: A <a@example.org>\r\n\r\n";
        let Summary { subject, from } = summary(message);
        assert_eq!((&*subject, &*from), ("café au lait", "A <a@example.org>"));
    }
}
