//! Outlook keeps a message as a set of properties. `.msg` and `.pst` are two ways to store them.

pub(crate) mod msg;
pub(crate) mod pst;
mod rebuild;
mod rtf;

use std::collections::BTreeMap;

use encoding_rs::{Encoding, UTF_16LE, WINDOWS_1252};

/// Property ids, from MS-OXPROPS.
mod id {
    pub const CLASS: u16 = 0x001A;
    pub const SUBJECT: u16 = 0x0037;
    pub const SUBMIT_TIME: u16 = 0x0039;
    pub const TRANSPORT_HEADERS: u16 = 0x007D;
    pub const RECIPIENT_KIND: u16 = 0x0C15;
    pub const DELIVERY_TIME: u16 = 0x0E06;
    pub const FLAGS: u16 = 0x0E07;
    pub const PLAIN_BODY: u16 = 0x1000;
    pub const RTF_BODY: u16 = 0x1009;
    pub const HTML_BODY: u16 = 0x1013;
    pub const MESSAGE_ID: u16 = 0x1035;
    pub const REFERENCES: u16 = 0x1039;
    pub const IN_REPLY_TO: u16 = 0x1042;
    pub const DISPLAY_NAME: u16 = 0x3001;
    pub const MAIL_FOLDERS: u16 = 0x35E0;
    pub const OUTBOX: u16 = 0x35E2;
    pub const TRASH: u16 = 0x35E3;
    pub const SENT: u16 = 0x35E4;
    pub const ITEM_COUNT: u16 = 0x3602;
    pub const DRAFTS: u16 = 0x36D7;
    pub const MORE_FOLDERS: u16 = 0x36D8;
    pub const ATTACHMENT_DATA: u16 = 0x3701;
    pub const SHORT_FILE_NAME: u16 = 0x3704;
    pub const ATTACHMENT_METHOD: u16 = 0x3705;
    pub const FILE_NAME: u16 = 0x3707;
    pub const MIME_TYPE: u16 = 0x370E;
    pub const CONTENT_ID: u16 = 0x3712;
    pub const INTERNET_CODE_PAGE: u16 = 0x3FDE;
    pub const LOCALE: u16 = 0x3FF1;
    pub const CODE_PAGE: u16 = 0x3FFD;
    /// Each is a name, an SMTP address, and an address that may be an Exchange directory name.
    pub const AUTHOR: [u16; 3] = [0x0042, 0x5D02, 0x0065];
    pub const SENDER: [u16; 3] = [0x0C1A, 0x5D01, 0x0C1F];
    pub const RECIPIENT: [u16; 3] = [0x3001, 0x39FE, 0x3003];
}

/// Property types.
const EIGHT_BIT_STRING: u16 = 0x001E;
const WIDE_STRING: u16 = 0x001F;
const BINARY: u16 = 0x0102;

/// The [`id::ATTACHMENT_METHOD`] of an attached Outlook item.
const EMBEDDED: u64 = 5;

#[derive(Default)]
pub(crate) struct Item {
    properties: Properties,
    recipients: Vec<Properties>,
    attachments: Vec<Attachment>,
}

struct Attachment {
    properties: Properties,
    item: Option<Item>,
}

/// By id, each with its type and its bytes.
#[derive(Default)]
struct Properties(BTreeMap<u16, (u16, Vec<u8>)>);

impl Item {
    pub fn is_mail(&self) -> bool {
        let class = self.class();
        let is_kind = |kind: &&str| {
            class.strip_prefix(kind).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        matches!(&*class, "" | "ipm")
            || ["ipm.note", "report", "ipm.schedule.meeting", "ipm.taskrequest", "ipm.sharing"]
                .iter()
                .any(is_kind)
    }

    pub fn is_unsent(&self) -> bool {
        self.properties.number(id::FLAGS).is_some_and(|flags| flags & 0x8 != 0)
    }

    fn class(&self) -> String {
        self.properties.text(id::CLASS, WINDOWS_1252).unwrap_or_default().to_lowercase()
    }

    /// Of the item's 8-bit strings.
    fn encoding(&self) -> &'static Encoding {
        let number = |id| {
            self.properties.number(id).map(|number| number as u16).filter(|number| *number != 0)
        };
        // Mail that travelled as ISO-2022-JP or EUC-JP is stored in Windows' own Japanese code page.
        let stored = |page| if matches!(page, 50220..=50222 | 51932) { 932 } else { page };
        (number(id::CODE_PAGE).and_then(encoding))
            .or_else(|| encoding(code_page_of(number(id::LOCALE)?)))
            .or_else(|| encoding(stored(number(id::INTERNET_CODE_PAGE)?)))
            .unwrap_or(WINDOWS_1252)
    }
}

fn encoding(code_page: u16) -> Option<&'static Encoding> {
    codepage::to_encoding_no_replacement(code_page)
        .filter(|encoding| encoding.output_encoding() == *encoding)
}

/// The code page that Windows uses for a locale, whose low ten bits are its language.
fn code_page_of(locale: u16) -> u16 {
    match (locale, locale & 0x3FF) {
        (0x0404 | 0x0C04 | 0x1404, _) => 950,
        (0x0C1A | 0x1C1A | 0x281A, _) => 1251,
        (_, 0x04) => 936,
        (_, 0x11) => 932,
        (_, 0x12) => 949,
        (_, 0x1E) => 874,
        (_, 0x05 | 0x0E | 0x15 | 0x18 | 0x1A | 0x1B | 0x1C | 0x24) => 1250,
        (_, 0x02 | 0x19 | 0x22 | 0x23 | 0x2F | 0x3F) => 1251,
        (_, 0x08) => 1253,
        (_, 0x1F | 0x2C) => 1254,
        (_, 0x0D) => 1255,
        (_, 0x01 | 0x20 | 0x29) => 1256,
        (_, 0x25..=0x27) => 1257,
        (_, 0x2A) => 1258,
        _ => 1252,
    }
}

impl Properties {
    fn bytes(&self, id: u16) -> Option<&[u8]> {
        self.0.get(&id).map(|(_, bytes)| &bytes[..])
    }

    fn number(&self, id: u16) -> Option<u64> {
        let (kind, bytes) = self.0.get(&id)?;
        little_endian(bytes, 0, fixed_size(*kind)?)
    }

    /// Without trailing NULs, and `None` if nothing else is there.
    fn text(&self, id: u16, eight_bit: &'static Encoding) -> Option<String> {
        let (kind, bytes) = self.0.get(&id)?;
        let encoding = match *kind {
            WIDE_STRING => UTF_16LE,
            EIGHT_BIT_STRING | BINARY => eight_bit,
            _ => return None,
        };
        let text = encoding.decode_with_bom_removal(bytes).0;
        Some(text.trim_end_matches('\0').to_owned()).filter(|text| !text.is_empty())
    }
}

/// The size of a property of this type, if it is a number or a time.
fn fixed_size(kind: u16) -> Option<usize> {
    match kind {
        0x000B => Some(1),
        0x0002 => Some(2),
        0x0003 | 0x0004 | 0x000A => Some(4),
        0x0005..=0x0007 | 0x0014 | 0x0040 => Some(8),
        _ => None,
    }
}

fn little_endian(bytes: &[u8], at: usize, size: usize) -> Option<u64> {
    let bytes = bytes.get(at..)?.get(..size)?;
    Some(bytes.iter().rev().fold(0, |number, byte| number << 8 | u64::from(*byte)))
}
