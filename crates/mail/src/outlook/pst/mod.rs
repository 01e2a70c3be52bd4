//! A `.pst` file (MS-PST): its folders and their items.
//!
//! Microsoft's `outlook-pst` crate cannot open an item that is attached to another, which is the
//! form that reported mail has.

mod cipher;
mod heap;
mod nodes;

use std::collections::{BTreeMap, HashMap};

use encoding_rs::WINDOWS_1252;

use self::{
    heap::Heap,
    nodes::{Node, Nodes},
};
use super::{Attachment, EMBEDDED, Item, Properties, id, little_endian};
use crate::{Problem, Role, filing, limits, read::Seeking};

/// The low five bits of a node's id are its kind.
const FOLDER: u32 = 0x02;
const MESSAGE: u32 = 0x04;
const ATTACHMENT: u32 = 0x05;

const STORE: u32 = 0x21;
const ROOT_FOLDER: u32 = 0x122;
const RECIPIENTS: u32 = 0x692;

const FOLDER_DEPTH: usize = 300;

pub(crate) struct Pst<'a> {
    nodes: Nodes<'a>,
    all: BTreeMap<u32, Node>,
    /// Set if some items could not even be listed.
    pub damage: Option<Problem>,
}

#[derive(Default)]
pub(crate) struct Folder {
    /// Below the top of the mail folders.
    pub path: Vec<filing::Folder>,
    /// Outlook keeps items of its own outside the folders that it shows.
    pub is_shown: bool,
    pub stated_count: u64,
    pub items: Vec<u32>,
}

impl<'a> Pst<'a> {
    pub fn open(input: &'a mut dyn Seeking) -> Result<Self, Problem> {
        let mut nodes = Nodes::open(input)?;
        let (all, damage) = nodes.all();
        Ok(Pst { nodes, all, damage })
    }

    /// Special folders are known by what the file says of them, since their names are translated.
    pub fn folders(&mut self) -> Vec<Folder> {
        let store = self.properties(STORE);
        let top = store.bytes(id::MAIL_FOLDERS).and_then(node_of).unwrap_or(ROOT_FOLDER);
        let mut roles = HashMap::new();
        let mut note = |entry: Option<&[u8]>, role| {
            roles.extend(entry.and_then(node_of).map(|node| (node, role)))
        };
        for (id, role) in
            [(id::OUTBOX, Role::Sent), (id::SENT, Role::Sent), (id::TRASH, Role::Trash)]
        {
            note(store.bytes(id), role);
        }
        let (mut folders, mut names, mut inboxes) =
            (BTreeMap::<u32, Folder>::new(), HashMap::new(), Vec::new());
        for folder in self.ids(FOLDER) {
            let properties = self.properties(folder);
            // The inbox and the root hold the ids of the other special folders.
            note(properties.bytes(id::DRAFTS), Role::Drafts);
            note(properties.bytes(id::MORE_FOLDERS).and_then(junk_entry), Role::Junk);
            if properties.bytes(id::DRAFTS).is_some() {
                inboxes.push((folder, Role::Inbox));
            }
            let name = properties.text(id::DISPLAY_NAME, WINDOWS_1252).unwrap_or_default();
            names.insert(folder, name.chars().take(255).collect::<String>());
            folders.entry(folder).or_default().stated_count =
                properties.number(id::ITEM_COUNT).unwrap_or(0);
        }
        roles.extend(inboxes);
        for item in self.ids(MESSAGE) {
            folders.entry(self.all[&item].parent).or_default().items.push(item);
        }
        folders.retain(|_, folder| folder.stated_count > 0 || !folder.items.is_empty());
        for (id, folder) in &mut folders {
            let parents = std::iter::successors(Some(*id), |id| Some(self.all.get(id)?.parent));
            for id in parents.take(FOLDER_DEPTH) {
                folder.is_shown |= id == top;
                if id == top || id == ROOT_FOLDER {
                    break;
                }
                let named = filing::Folder::named(names.get(&id).map_or("", |name| name));
                folder
                    .path
                    .push(filing::Folder { role: roles.get(&id).copied().or(named.role), ..named });
            }
            folder.path.reverse();
        }
        folders.into_values().collect()
    }

    /// The item, and how many bytes it took to read.
    pub fn item(&mut self, id: u32) -> (Result<Item, Problem>, usize) {
        self.nodes.left = limits::MESSAGE_BYTES;
        let item = self.item_in(self.all[&id], 0);
        (item, limits::MESSAGE_BYTES - self.nodes.left)
    }

    fn item_in(&mut self, node: Node, depth: usize) -> Result<Item, Problem> {
        if depth > limits::MIME_DEPTH / 2 {
            return Err(Problem::MimeDepth);
        }
        let heap = Heap::open(&mut self.nodes, node)?;
        let mut item = Item { properties: heap.properties(&mut self.nodes)?, ..Item::default() };
        if !item.is_mail() {
            return Ok(item);
        }
        if let Some(table) = heap.subnodes.get(&RECIPIENTS) {
            item.recipients = Heap::open(&mut self.nodes, *table)?.rows(&mut self.nodes)?;
        }
        for node in heap.subnodes.values().filter(|node| node.id & 0x1F == ATTACHMENT) {
            let heap = Heap::open(&mut self.nodes, *node)?;
            let mut attachment =
                Attachment { properties: heap.properties(&mut self.nodes)?, item: None };
            if attachment.properties.number(id::ATTACHMENT_METHOD) == Some(EMBEDDED) {
                let embedded = number(
                    attachment.properties.bytes(id::ATTACHMENT_DATA).unwrap_or_default(),
                    0,
                    4,
                )?;
                attachment.item = Some(self.item_in(heap.subnode(embedded)?, depth + 1)?);
            }
            item.attachments.push(attachment);
        }
        Ok(item)
    }

    fn ids(&self, kind: u32) -> Vec<u32> {
        self.all.keys().copied().filter(|id| id & 0x1F == kind).collect()
    }

    /// A folder that cannot be read still has items that can.
    fn properties(&mut self, id: u32) -> Properties {
        let node = self.all.get(&id).copied().unwrap_or_default();
        let read =
            Heap::open(&mut self.nodes, node).and_then(|heap| heap.properties(&mut self.nodes));
        read.unwrap_or_else(|problem| {
            self.damage.get_or_insert(problem);
            Properties::default()
        })
    }
}

/// An entry id ends with the id of its node.
fn node_of(entry: &[u8]) -> Option<u32> {
    little_endian(entry, 20, 4).map(|id| id as u32)
}

/// The fifth in a list of entry ids, which opens with a count and the offset of each.
fn junk_entry(list: &[u8]) -> Option<&[u8]> {
    let count = little_endian(list, 0, 4).filter(|count| *count >= 5)?;
    let end = if count > 5 { little_endian(list, 24, 4)? as usize } else { list.len() };
    list.get(little_endian(list, 20, 4)? as usize..end)
}

fn number(bytes: &[u8], at: usize, size: usize) -> Result<u64, Problem> {
    little_endian(bytes, at, size).ok_or_else(|| Problem::damaged("a record is cut short"))
}
