//! Outlook files of our own making. Those that Outlook wrote are read in the `real` tests.

use std::io::{Cursor, Write};

use mail_parser::MessageParser;
use mailtrial_mail::Role;

use super::{wrappers::unwrapped, *};

/// Properties by tag, which is an id and a type.
#[derive(Clone, Default)]
struct Object {
    properties: Vec<(u32, Vec<u8>)>,
    attached: Option<Box<Object>>,
}

impl Object {
    fn with(mut self, tag: u32, value: impl AsRef<[u8]>) -> Self {
        self.properties.push((tag, value.as_ref().into()));
        self
    }

    fn text(self, id: u32, text: &str) -> Self {
        self.with(
            id << 16 | 0x1F,
            text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
        )
    }

    fn number(self, id: u32, number: u32) -> Self {
        self.with(id << 16 | 0x03, number.to_le_bytes())
    }
}

fn note(subject: &str) -> Object {
    Object::default().text(0x001A, "IPM.Note\0").text(0x0037, subject).text(0x0C1F, "a@example.org")
}

fn report() -> Object {
    Object { attached: Some(note("attack").text(0x1000, "Pay now.").into()), ..note("report") }
}

fn msg(item: &Object) -> Vec<u8> {
    fn store(
        file: &mut cfb::CompoundFile<Cursor<Vec<u8>>>,
        path: &str,
        header: usize,
        object: &Object,
    ) {
        let mut short = vec![0; header];
        for (tag, value) in &object.properties {
            match tag & 0xFFFF {
                0x03 => short.extend([&tag.to_le_bytes()[..], &[0; 4], value, &[0; 4]].concat()),
                _ => file
                    .create_stream(format!("{path}/__substg1.0_{tag:08X}"))
                    .unwrap()
                    .write_all(value)
                    .unwrap(),
            }
        }
        file.create_stream(format!("{path}/__properties_version1.0"))
            .unwrap()
            .write_all(&short)
            .unwrap();
        if let Some(attached) = &object.attached {
            let attachment = format!("{path}/__attach_version1.0_#00000000");
            let inner = format!("{attachment}/__substg1.0_3701000D");
            file.create_storage_all(&inner).unwrap();
            store(file, &attachment, 8, &Object::default().number(0x3705, 5));
            store(file, &inner, 24, attached);
        }
    }
    let mut file = cfb::CompoundFile::create(Cursor::new(Vec::new())).unwrap();
    store(&mut file, "", 32, item);
    file.into_inner().into_inner()
}

/// Writes the least that a reader needs of a `.pst`: each B-tree is one page.
struct Pst {
    width: usize,
    bytes: Vec<u8>,
    blocks: Vec<u8>,
}

impl Pst {
    /// Each node is an id, its parent's id and its object.
    fn write(width: usize, nodes: &[(u32, u32, Object)]) -> Vec<u8> {
        let mut pst = Pst { width, bytes: vec![0; 1024], blocks: Vec::new() };
        let mut entries = Vec::new();
        for (id, parent, object) in nodes {
            let (data, subnodes) = pst.object(object);
            entries.extend(pst.words(&[*id as usize, data, subnodes, *parent as usize]));
        }
        let (node_root, block_root) = (pst.page(entries, 4), pst.page(pst.blocks.clone(), 3));
        let (roots, at) =
            (pst.words(&[node_root, 0, block_root]), if width == 8 { 224 } else { 188 });
        pst.bytes[..11].copy_from_slice(if width == 8 {
            b"!BDN\0\0\0\0SM\x17"
        } else {
            b"!BDN\0\0\0\0SM\x0e"
        });
        pst.bytes[at..at + roots.len()].copy_from_slice(&roots);
        pst.bytes
    }

    fn words(&self, words: &[usize]) -> Vec<u8> {
        words
            .iter()
            .flat_map(|word| (*word as u64).to_le_bytes().into_iter().take(self.width))
            .collect()
    }

    /// Appends the data, padded to `size`, with its checksum in the trailer.
    fn append(&mut self, data: &[u8], size: usize) -> usize {
        let start = self.bytes.len();
        let mut checksum = crc32fast::Hasher::new_with_initial(u32::MAX);
        checksum.update(data);
        self.bytes.extend(data);
        self.bytes.resize(start + size, 0);
        let at = start + size - if self.width == 8 { 12 } else { 4 };
        self.bytes[at..at + 4].copy_from_slice(&(!checksum.finalize()).to_le_bytes());
        start
    }

    fn page(&mut self, mut entries: Vec<u8>, words: usize) -> usize {
        let counts =
            [(entries.len() / (words * self.width)) as u8, 0, (words * self.width) as u8, 0];
        entries.resize(if self.width == 8 { 488 } else { 496 }, 0);
        entries.extend(counts);
        entries.resize(504 - self.width, 0);
        self.append(&entries, 512)
    }

    fn block(&mut self, data: &[u8], is_internal: bool) -> usize {
        let offset = self.append(data, (data.len() + 8 + self.width).next_multiple_of(64));
        let id = offset + if is_internal { 2 } else { 0 };
        self.blocks.extend(self.words(&[id, offset, data.len()]));
        id
    }

    fn subnode(&mut self, id: usize, (data, subnodes): (usize, usize)) -> usize {
        self.block(&self.words(&[0x0001_0002, id, data, subnodes]), true)
    }

    /// The blocks of the object's heap and of its subnodes.
    fn object(&mut self, object: &Object) -> (usize, usize) {
        let mut values = vec![vec![0xB5, 2, 6, 0, 0x40, 0, 0, 0], Vec::new()];
        for (tag, value) in &object.properties {
            let held = if tag & 0xFFFF == 0x03 {
                value.clone()
            } else {
                (32 * (values.len() as u32 + 1)).to_le_bytes().into()
            };
            values[1].extend([&tag.rotate_left(16).to_le_bytes()[..], &held].concat());
            values.push(value.clone());
        }
        let (mut heap, mut map) =
            (vec![0, 0, 0xEC, 0xBC, 0x20, 0, 0, 0, 0, 0, 0, 0], vec![values.len() as u16, 0, 12]);
        for value in values {
            heap.extend(value);
            map.push(heap.len() as u16);
        }
        heap.splice(..2, map[map.len() - 1].to_le_bytes());
        heap.extend(map.into_iter().flat_map(u16::to_le_bytes));
        let subnodes = object.attached.as_ref().map_or(0, |attached| {
            let attachment =
                Object::default().with(0x3701_000D, [0x44, 0, 0, 0, 0, 0, 0, 0]).number(0x3705, 5);
            let (item, (data, _)) = (self.object(attached), self.object(&attachment));
            let inner = self.subnode(0x44, item);
            self.subnode(0x25, (data, inner))
        });
        (self.block(&heap, false), subnodes)
    }
}

fn mailbox(width: usize, stated: u32) -> Vec<u8> {
    let entry = |node: u32| [&[0; 20][..], &node.to_le_bytes()].concat();
    let folder = |name, count| Object::default().text(0x3001, name).number(0x3602, count);
    let nodes = [
        (
            0x21,
            0,
            Object::default().with(0x35E0_0102, entry(0x8022)).with(0x35E4_0102, entry(0x8062)),
        ),
        (0x8022, 0x122, folder("Efst", 0)),
        (0x8042, 0x8022, folder("Tilkynnt", stated)),
        (0x8062, 0x8022, folder("Sendur póstur", 1)),
        (0x20_0024, 0x8042, report()),
        (0x20_0044, 0x8042, Object::default().text(0x001A, "IPM.Contact")),
        (0x20_0064, 0x8062, note("\u{1}\u{5}RE: own")),
    ];
    Pst::write(width, &nodes)
}

#[test]
fn a_pst_of_either_width_gives_its_mail_and_knows_its_folders_in_any_language() {
    for width in [4, 8] {
        let items = read(mailbox(width, 2));
        assert_eq!(outline(&items), ["report", "OutlookItem", "RE: own"]);
        assert_eq!(items[0].place.to_string(), "input/Tilkynnt#1");
        assert_eq!(mail(&items[2]).filing.role(), Some(Role::Sent));
    }
}

#[test]
fn a_folder_that_lacks_items_and_a_changed_byte_are_failures() {
    assert_eq!(outline(&read(mailbox(8, 3))), ["report", "OutlookItem", "Damaged", "RE: own"]);
    let mut pst = mailbox(8, 2);
    let at = pst.windows(5).position(|bytes| bytes == b"P\0a\0y").unwrap();
    pst[at] = b'S';
    assert_eq!(outline(&read(pst)), ["Damaged", "OutlookItem", "RE: own"]);
}

#[test]
fn an_embedded_item_unwraps_to_the_same_mail_from_either_file() {
    let (from_msg, from_pst) = (unwrapped(msg(&report())), unwrapped(mailbox(8, 2)));
    assert_eq!(outline(&from_msg), ["attack"]);
    assert!(mail(&from_msg[0]).rebuilt);
    assert_eq!(texts(&from_msg), texts(&from_pst[..1]));
}

#[test]
fn stored_headers_stay_in_order_and_the_mime_ones_describe_the_new_body() {
    let kept = "Received: b\r\nReceived: a\r\n\tfolded\r\nFrom: x@example.org\r\n";
    let stored = format!(
        "{kept}Content-Type: application/ms-tnef\r\nContent-Transfer-Encoding: binary\r\n\r\n\0"
    );
    let rtf = br"{\rtf1\fromhtml1 {\*\htmltag <p>}caf\'e9}";
    let size = rtf.len() as u32;
    let rtf =
        [&(size + 12).to_le_bytes(), &size.to_le_bytes(), b"MELA", &[0; 4], &rtf[..]].concat();
    let text = &texts(&read(msg(&note("unused").text(0x007D, &stored).with(0x1009_0102, rtf))))[0];
    assert!(
        text.starts_with(&format!("{kept}MIME-Version: 1.0\r\nContent-Type: text/html")),
        "{text}"
    );
    let parsed = MessageParser::new().parse(text).unwrap();
    assert_eq!((&*parsed.body_html(0).unwrap(), parsed.attachment_count()), ("<p>café", 0));
}

#[test]
fn headers_are_built_from_properties_in_the_items_own_code_page() {
    let item = Object::default()
        .number(0x3FF1, 0x419)
        .with(0x0037_001E, b"\xd1\xf7\xb8\xf2\0")
        .text(0x0C1A, "Ann")
        .text(0x0C1F, "/O=EXAMPLE/CN=ann@example.org")
        .text(0x1035, "<1@example.org>\r\nBcc: x\0");
    let items = read(msg(&item));
    let text = &texts(&items)[0];
    assert_eq!(outline(&items), ["Счёт"]);
    assert!(
        text.contains("Ann")
            && !text.contains("/O=")
            && !text.contains("\nBcc")
            && !text.contains('\0'),
        "{text}"
    );
}
