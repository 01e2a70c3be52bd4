//! Makes a MIME message from an Outlook item. The same item always gives the same bytes.

use encoding_rs::{Encoding, WINDOWS_1252};
use mail_builder::{
    headers::{
        Header, address::Address, content_type::ContentType, date::Date, raw::Raw, text::Text,
    },
    mime::{BodyPart, MimePart},
};

use super::{Attachment, BINARY, Item, Properties, id, rtf};
use crate::{Problem, header::first_line, headers, limits};

/// They described the body that was sent, and would misdescribe the rebuilt one.
const BODY_HEADERS: &[&str] = &[
    "MIME-Version",
    "Content-Type",
    "Content-Transfer-Encoding",
    "Content-Disposition",
    "Content-Length",
    "Content-MD5",
];

/// From 1601, where Windows counts from, to 1970.
const EPOCH_SECONDS: i64 = 11_644_473_600;

impl Item {
    pub fn rebuild(&self) -> Result<Vec<u8>, Problem> {
        let mut message = self.headers();
        message.extend_from_slice(b"MIME-Version: 1.0\r\n");
        let boundary = blake3::hash(&message).to_hex();
        self.body(&boundary[..24])?.write_part(&mut message);
        if message.len() > limits::MESSAGE_BYTES { Err(Problem::MessageSize) } else { Ok(message) }
    }

    fn text(&self, id: u16) -> Option<String> {
        self.properties.text(id, self.encoding())
    }

    /// The stored headers, in their order. Mail that never travelled has none, or only a few.
    fn headers(&self) -> Vec<u8> {
        let stored = self.text(id::TRANSPORT_HEADERS).unwrap_or_default();
        let stored = stored.trim_start().as_bytes();
        let mut block = Vec::new();
        for field in headers(stored).filter(|field| !field.is_among(BODY_HEADERS)) {
            let mut rest = &stored[field.range];
            while !rest.is_empty() {
                let line = first_line(rest);
                rest = &rest[line.len()..];
                let line = line.strip_suffix(b"\n").unwrap_or(line);
                block.extend_from_slice(line.strip_suffix(b"\r").unwrap_or(line));
                block.extend_from_slice(b"\r\n");
            }
        }
        // A header that delivered mail lacked is evidence to a filter, and is not made up.
        if headers(stored).first("From").is_none() {
            self.headers_from_properties(&mut block);
        }
        block
    }

    fn headers_from_properties(&self, block: &mut Vec<u8>) {
        let encoding = self.encoding();
        let author = [id::AUTHOR, id::SENDER].map(|ids| self.properties.person(ids, encoding));
        let author = author
            .iter()
            .flatten()
            .find(|(_, address)| address.is_some())
            .or(author.iter().flatten().next());
        write(block, "From", author.cloned().map(address));
        for (name, kind) in [("To", 1), ("Cc", 2)] {
            let of_kind = |recipient: &&Properties| {
                recipient.number(id::RECIPIENT_KIND).unwrap_or(1) & 0xF == kind
            };
            let people = self
                .recipients
                .iter()
                .filter(of_kind)
                .filter_map(|recipient| recipient.person(id::RECIPIENT, encoding));
            let people: Vec<Address> = people.map(address).collect();
            write(block, name, (!people.is_empty()).then(|| Address::new_list(people)));
        }
        // In a .pst, two characters ahead of the subject give the length of its prefix.
        let subject = self.text(id::SUBJECT).map(|text| match text.strip_prefix('\u{1}') {
            Some(rest) => rest.chars().skip(1).collect(),
            None => text,
        });
        write(block, "Subject", subject.map(|text| Text::new(one_line(&text))));
        let ticks =
            self.properties.number(id::SUBMIT_TIME).or(self.properties.number(id::DELIVERY_TIME));
        write(
            block,
            "Date",
            ticks.map(|ticks| Date::new((ticks / 10_000_000) as i64 - EPOCH_SECONDS)),
        );
        for (name, id) in [
            ("Message-ID", id::MESSAGE_ID),
            ("In-Reply-To", id::IN_REPLY_TO),
            ("References", id::REFERENCES),
        ] {
            write(block, name, self.text(id).map(|text| Raw::new(one_line(&text))));
        }
    }

    fn body(&self, boundary: &str) -> Result<MimePart<'_>, Problem> {
        let class = self.class();
        // Signed mail keeps its original body, with the headers that describe it, as an attachment.
        if let [only] = &self.attachments[..]
            && class.ends_with(".smime.multipartsigned")
            && let Some(entity) = only.properties.bytes(id::ATTACHMENT_DATA)
        {
            return Ok(MimePart::raw(entity));
        }
        let multipart = |kind: &str, mut parts: Vec<_>| match parts.len() {
            1 => parts.remove(0),
            _ => MimePart::new(
                ContentType::new(format!("multipart/{kind}"))
                    .attribute("boundary", format!("{kind}-{boundary}")),
                BodyPart::Multipart(parts),
            ),
        };
        let (plain, html) = self.texts()?;
        let (mut related, mut mixed) = (Vec::new(), Vec::new());
        for attachment in &self.attachments {
            let content_id = attachment.properties.text(id::CONTENT_ID, self.encoding());
            let content_id = content_id
                .filter(|id| html.as_ref().is_some_and(|html| html.contains(&format!("cid:{id}"))));
            match (attachment.part(self.encoding())?, content_id) {
                (Some(part), Some(id)) => related.push(part.cid(one_line(&id))),
                (part, _) => mixed.extend(part),
            }
        }
        let plain = plain.or(html.is_none().then(String::new));
        let texts =
            [("text/plain", plain), ("text/html", html)].into_iter().filter_map(|(kind, text)| {
                Some(MimePart::new(ContentType::new(kind).attribute("charset", "utf-8"), text?))
            });
        related.insert(0, multipart("alternative", texts.collect()));
        mixed.insert(0, multipart("related", related));
        Ok(multipart("mixed", mixed))
    }

    /// The plain and the HTML body. RTF stands in for either, and never becomes an attachment.
    fn texts(&self) -> Result<(Option<String>, Option<String>), Problem> {
        let html_encoding = match self.properties.0.get(&id::HTML_BODY) {
            Some((BINARY, _)) => self
                .properties
                .number(id::INTERNET_CODE_PAGE)
                .and_then(|page| codepage::to_encoding_no_replacement(page as u16)),
            _ => None,
        };
        let html = self.properties.text(id::HTML_BODY, html_encoding.unwrap_or(self.encoding()));
        let plain = self.text(id::PLAIN_BODY);
        let Some(compressed) =
            self.properties.bytes(id::RTF_BODY).filter(|bytes| html.is_none() && !bytes.is_empty())
        else {
            return Ok((plain, html));
        };
        Ok(match rtf::body(&rtf::decompress(compressed)?, WINDOWS_1252) {
            rtf::Body::Html(html) => (plain, Some(html)),
            rtf::Body::Plain(text) => (plain.or(Some(text)), None),
        })
    }
}

impl Attachment {
    /// `None` for a link to a file, or an OLE object.
    fn part(&self, encoding: &'static Encoding) -> Result<Option<MimePart<'_>>, Problem> {
        let text = |id| self.properties.text(id, encoding).map(|text| one_line(&text));
        let part = match (&self.item, self.properties.0.get(&id::ATTACHMENT_DATA)) {
            (Some(item), _) if item.is_mail() => {
                MimePart::new("message/rfc822", item.rebuild()?).transfer_encoding("8bit")
            }
            (None, Some((BINARY, bytes))) => {
                // A file is encoded, which these two types forbid.
                let is_plain = |kind: &String| {
                    kind.bytes().all(|byte| byte.is_ascii_graphic())
                        && !kind.starts_with("message/")
                        && !kind.starts_with("multipart/")
                };
                let kind = text(id::MIME_TYPE).map(|kind| kind.to_lowercase()).filter(is_plain);
                MimePart::new(kind.unwrap_or("application/octet-stream".into()), &bytes[..])
            }
            _ => return Ok(None),
        };
        Ok(Some(
            match [id::FILE_NAME, id::SHORT_FILE_NAME, id::DISPLAY_NAME].into_iter().find_map(text)
            {
                Some(name) => part.attachment(name),
                None => part,
            },
        ))
    }
}

/// A name and an address, of which at least one is there.
type Person = (Option<String>, Option<String>);

impl Properties {
    fn person(&self, ids: [u16; 3], encoding: &'static Encoding) -> Option<Person> {
        let [name, smtp, other] = ids.map(|id| self.text(id, encoding).map(|text| one_line(&text)));
        let is_address = |text: &String| {
            text.contains('@') && !text.starts_with('/') && !text.contains([' ', '<', '>'])
        };
        let address = smtp.filter(is_address).or(other.filter(is_address));
        let name = name.filter(|name| Some(name) != address.as_ref());
        (name.is_some() || address.is_some()).then_some((name, address))
    }
}

/// An empty group is how a header names someone who has no address.
fn address((name, address): Person) -> Address<'static> {
    match address {
        Some(address) => Address::new_address(name, address),
        None => Address::new_group(name, Vec::new()),
    }
}

/// Writes the field, unless the block has it already.
fn write(block: &mut Vec<u8>, name: &str, value: Option<impl Header>) {
    if let Some(value) = value.filter(|_| headers(block).first(name).is_none()) {
        block.extend_from_slice(format!("{name}: ").as_bytes());
        value.write_header(block, name.len() + 2);
    }
}

/// A property must not start a header of its own.
fn one_line(text: &str) -> String {
    text.replace(char::is_control, " ")
}
