//! Everything that needs MIME decoding, and so the only file that knows the MIME library.

use mail_parser::{HeaderValue, parsers::MessageStream};

use crate::{Field, headers};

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
        let line = [self.value, b"\n"].concat();
        match MessageStream::new(&line).parse_unstructured() {
            HeaderValue::Text(text) => text.into_owned(),
            _ => String::new(),
        }
    }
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
