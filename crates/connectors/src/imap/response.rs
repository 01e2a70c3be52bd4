//! IMAP's responses, as words, strings and lists. Libraries refuse a whole response for one item
//! that they do not know, such as SAVEDATE (RFC 8514), which says when a message was moved.

use std::io;

use crate::link::Link;

/// A list of some ten million UIDs, or one large message.
const MAX_RESPONSE: usize = 128 << 20;
const MAX_DEPTH: usize = 32;

#[derive(Debug, PartialEq, Eq)]
pub enum Value {
    Word(String),
    Text(Vec<u8>),
    List(Vec<Value>),
}

/// One response. Each literal stands in the line as `{}`.
#[derive(Default)]
pub struct Response {
    line: Vec<u8>,
    literals: Vec<Vec<u8>>,
}

impl Response {
    pub fn read(link: &mut Link) -> io::Result<Response> {
        let (mut response, mut room) = (Response::default(), MAX_RESPONSE);
        link.renew();
        loop {
            let start = response.line.len();
            link.line(&mut response.line, room)?;
            let part = response.line[start..].trim_ascii_end();
            let literal = part.strip_suffix(b"}").and_then(|part| {
                let open = memchr::memrchr(b'{', part)?;
                Some((open, str::from_utf8(&part[open + 1..]).ok()?.parse::<usize>().ok()?))
            });
            let Some((open, length)) = literal else { return Ok(response) };
            room = room
                .checked_sub(length)
                .ok_or_else(|| io::Error::other("the reply is too long"))?;
            response.line.truncate(start + open);
            response.line.extend_from_slice(b"{} ");
            response.literals.push(link.bytes(length)?);
        }
    }

    pub fn text(&self) -> std::borrow::Cow<'_, str> {
        String::from_utf8_lossy(self.line.trim_ascii_end())
    }

    pub fn values(self) -> Vec<Value> {
        let (mut rest, mut literals) = (self.line.as_slice(), self.literals.into_iter());
        let (mut values, mut outer) = (Vec::new(), Vec::new());
        while let [first, after @ ..] = rest {
            rest = match first {
                b'(' if outer.len() < MAX_DEPTH => {
                    outer.push(std::mem::take(&mut values));
                    after
                }
                b')' => {
                    if let Some(parent) = outer.pop() {
                        let list = std::mem::replace(&mut values, parent);
                        values.push(Value::List(list));
                    }
                    after
                }
                b'"' => {
                    let (mut text, mut bytes) = (Vec::new(), after.iter());
                    while let Some(&byte) = bytes.next().filter(|byte| **byte != b'"') {
                        text.extend(if byte == b'\\' { bytes.next().copied() } else { Some(byte) });
                    }
                    values.push(Value::Text(text));
                    bytes.as_slice()
                }
                b' ' | b'\r' | b'\n' | b'(' => after,
                _ => {
                    let end = rest.iter().position(|byte| b" ()\r\n".contains(byte));
                    let (word, after) = rest.split_at(end.unwrap_or(rest.len()));
                    values.push(match word {
                        b"{}" => Value::Text(literals.next().unwrap_or_default()),
                        _ => Value::Word(String::from_utf8_lossy(word).into()),
                    });
                    after
                }
            };
        }
        values
    }
}

impl Value {
    pub fn is(&self, word: &str) -> bool {
        matches!(self, Value::Word(own) if own.eq_ignore_ascii_case(word))
    }

    /// Empty for a list.
    pub fn bytes(&self) -> &[u8] {
        match self {
            Value::Word(word) => word.as_bytes(),
            Value::Text(text) => text,
            Value::List(_) => &[],
        }
    }

    pub fn text(&self) -> std::borrow::Cow<'_, str> {
        String::from_utf8_lossy(self.bytes())
    }
}

/// A string for a command. What could end the command is left out.
pub fn quoted(text: &str) -> String {
    format!(
        "\"{}\"",
        text.replace(['\r', '\n', '\0'], "").replace('\\', "\\\\").replace('"', "\\\"")
    )
}

#[cfg(test)]
mod tests {
    use super::{Value::*, *};

    #[test]
    fn strings_lists_and_literals_are_told_apart() {
        let line = br#"* LIST (\Junk (a)) "b\" (c" {} "#.into();
        let values = Response { line, literals: vec![b") x".into()] }.values();
        let flags = List(vec![Word("\\Junk".into()), List(vec![Word("a".into())])]);
        assert_eq!(values[2..], [flags, Text(b"b\" (c".into()), Text(b") x".into())]);
    }

    #[test]
    fn a_name_cannot_end_its_command() {
        assert_eq!(quoted("a\"\r\nb\\"), r#""a\"b\\""#);
    }
}
