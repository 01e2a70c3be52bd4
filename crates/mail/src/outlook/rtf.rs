//! Recovers a body from RTF: the HTML that Outlook wrapped in it (MS-OXRTFEX), or else its text.

use encoding_rs::Encoding;

use super::little_endian;
use crate::{Problem, limits};

/// Groups that hold no text of the message.
const HIDDEN: &[&[u8]] =
    &[b"fonttbl", b"colortbl", b"stylesheet", b"info", b"pict", b"object", b"header", b"footer"];
const GROUP_DEPTH: usize = 1000;

#[derive(Debug, PartialEq)]
pub(super) enum Body {
    Html(String),
    Plain(String),
}

/// The library trusts the sizes in the header, so they are checked here.
pub(super) fn decompress(stream: &[u8]) -> Result<Vec<u8>, Problem> {
    let damaged = || Problem::damaged("its RTF body does not decompress");
    let size = |at| little_endian(stream, at, 4).map(|size| size as usize).ok_or_else(damaged);
    let stream = stream
        .get(..size(0)?.saturating_add(4))
        .filter(|stream| stream.len() >= 16)
        .ok_or_else(damaged)?;
    if &stream[8..12] == b"MELA" {
        return Ok(stream[16..].into());
    }
    // Compression is by at most eight times.
    if stream.len() > limits::MESSAGE_BYTES / 8 || size(4)? > limits::MESSAGE_BYTES {
        return Err(Problem::MessageSize);
    }
    // The library gives each byte as a character.
    Ok(compressed_rtf::decompress_rtf(stream)
        .map_err(|_| damaged())?
        .chars()
        .map(|byte| byte as u8)
        .collect())
}

/// What a group inherits from the one around it.
#[derive(Clone, Copy)]
struct Group {
    is_hidden: bool,
    /// Between `\htmlrtf` and `\htmlrtf0`, which only RTF readers should see.
    is_rtf_only: bool,
    /// How many characters after a `\u` stand in for it.
    stand_ins: i32,
    encoding: &'static Encoding,
}

struct Parser {
    group: Group,
    is_html: bool,
    default_encoding: &'static Encoding,
    /// The fonts that have a character set of their own, and the one that was last named.
    fonts: std::collections::HashMap<i32, &'static Encoding>,
    font: i32,
    /// Stand-ins still to drop.
    dropping: i32,
    /// Bytes not yet decoded, since a character may take two.
    pending: Vec<u8>,
    text: Vec<u16>,
}

pub(super) fn body(mut rtf: &[u8], encoding: &'static Encoding) -> Body {
    let group = Group { is_hidden: false, is_rtf_only: false, stand_ins: 1, encoding };
    let mut parser = Parser {
        group,
        is_html: false,
        default_encoding: encoding,
        fonts: Default::default(),
        font: 0,
        dropping: 0,
        pending: Vec::new(),
        text: Vec::new(),
    };
    let mut outer = Vec::new();
    loop {
        rtf = match rtf {
            [] => break,
            [b'{', rest @ ..] => {
                if outer.len() < GROUP_DEPTH {
                    outer.push(parser.group);
                }
                rest
            }
            [b'}', rest @ ..] => {
                parser.flush();
                (parser.group, parser.dropping) = (outer.pop().unwrap_or(group), 0);
                rest
            }
            [b'\\', b'\'', high, low, rest @ ..] => {
                let digit = |byte: &u8| char::from(*byte).to_digit(16).unwrap_or(0) as u8;
                parser.byte(digit(high) << 4 | digit(low));
                rest
            }
            [b'\\', b'*', rest @ ..] => {
                parser.group.is_hidden |= !rest.starts_with(b"\\htmltag");
                rest
            }
            [b'\\', letter, ..] if letter.is_ascii_alphabetic() => parser.control(&rtf[1..]),
            [b'\\', symbol, rest @ ..] => {
                match symbol {
                    b'\\' | b'{' | b'}' => parser.byte(*symbol),
                    b'~' => parser.write("\u{a0}"),
                    b'_' => parser.write("-"),
                    b'\r' | b'\n' => parser.write("\r\n"),
                    _ => {}
                }
                rest
            }
            [b'\r' | b'\n' | 0, rest @ ..] => rest,
            [byte, rest @ ..] => {
                parser.byte(*byte);
                rest
            }
        };
    }
    parser.flush();
    let text = String::from_utf16_lossy(&parser.text);
    if parser.is_html { Body::Html(text) } else { Body::Plain(text) }
}

impl Parser {
    /// Obeys the control word that opens `rtf`, and gives what follows it.
    fn control<'a>(&mut self, rtf: &'a [u8]) -> &'a [u8] {
        let (word, rest) =
            rtf.split_at(rtf.iter().take_while(|byte| byte.is_ascii_alphabetic()).count());
        let sign = usize::from(rest.starts_with(b"-"));
        let (number, rest) = rest
            .split_at(sign + rest[sign..].iter().take_while(|byte| byte.is_ascii_digit()).count());
        let number: i32 =
            str::from_utf8(number).ok().and_then(|number| number.parse().ok()).unwrap_or(1);
        let rest = rest.strip_prefix(b" ").unwrap_or(rest);
        self.flush();
        match word {
            b"fromhtml" => self.is_html = true,
            b"htmlrtf" => self.group.is_rtf_only = number != 0,
            b"htmltag" => {
                (self.group.is_rtf_only, self.group.encoding) = (false, self.default_encoding)
            }
            b"ansicpg" => {
                self.default_encoding =
                    super::encoding(number as u16).unwrap_or(self.default_encoding);
                self.group.encoding = self.default_encoding;
            }
            b"f" => {
                self.font = number;
                self.group.encoding =
                    self.fonts.get(&number).copied().unwrap_or(self.default_encoding);
            }
            b"fcharset" => self.fonts.extend(
                font_code_page(number)
                    .and_then(super::encoding)
                    .map(|encoding| (self.font, encoding)),
            ),
            b"uc" => self.group.stand_ins = number,
            b"u" => {
                if self.is_shown() {
                    self.text.push(number as u16);
                }
                self.dropping = self.group.stand_ins;
            }
            b"bin" => return rest.get(number.max(0) as usize..).unwrap_or_default(),
            b"par" | b"line" | b"row" => self.write("\r\n"),
            b"tab" | b"cell" => self.write("\t"),
            b"lquote" => self.write("‘"),
            b"rquote" => self.write("’"),
            b"ldblquote" => self.write("“"),
            b"rdblquote" => self.write("”"),
            b"bullet" => self.write("•"),
            b"endash" => self.write("–"),
            b"emdash" => self.write("—"),
            _ => self.group.is_hidden |= HIDDEN.contains(&word),
        }
        rest
    }

    fn is_shown(&self) -> bool {
        !self.group.is_hidden && !self.group.is_rtf_only
    }

    fn byte(&mut self, byte: u8) {
        if self.dropping > 0 {
            self.dropping -= 1;
        } else if self.is_shown() {
            self.pending.push(byte);
        }
    }

    fn write(&mut self, text: &str) {
        self.flush();
        if self.is_shown() {
            self.text.extend(text.encode_utf16());
        }
    }

    fn flush(&mut self) {
        self.text.extend(
            self.group.encoding.decode_without_bom_handling(&self.pending).0.encode_utf16(),
        );
        self.pending.clear();
    }
}

fn font_code_page(character_set: i32) -> Option<u16> {
    Some(match character_set {
        128 => 932,
        129 => 949,
        134 => 936,
        136 => 950,
        161 => 1253,
        162 => 1254,
        163 => 1258,
        177 => 1255,
        178 => 1256,
        186 => 1257,
        204 => 1251,
        222 => 874,
        238 => 1250,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use encoding_rs::WINDOWS_1252;

    use super::*;

    #[test]
    fn wrapped_html_comes_back() {
        let rtf = br#"{\rtf1\ansi\ansicpg1252\fromhtml1 {\fonttbl{\f0 Arial;}}{\*\htmltag84 <a href="x">}
\htmlrtf {\field link\htmlrtf0 caf\'e9 \{\htmlrtf }\htmlrtf0 {\*\mhtmltag84 <b>}{\*\htmltag92 </a>}}"#;
        assert_eq!(body(rtf, WINDOWS_1252), Body::Html("<a href=\"x\">café {</a>".into()));
    }

    #[test]
    fn text_is_decoded_by_its_font_and_by_unicode_escapes() {
        let rtf = br"{\rtf1{\fonttbl{\f1\fcharset128 A;}}{\*\generator B;}{\f1 \'93\'fa}\'93\par\u-10179?\u-8704?!}";
        assert_eq!(body(rtf, WINDOWS_1252), Body::Plain("日“\r\n😀!".into()));
    }
}
