//! The lowest layer of a `.pst` (MS-PST, 2.2): two B-trees that lead to nodes and to their blocks.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    io::SeekFrom,
};

use super::{cipher::Cipher, number};
use crate::{Problem, limits, read::Seeking};

const PAGE_BYTES: usize = 512;
const CACHED_PAGES: usize = 16 * 1024;
const TREE_DEPTH: usize = 16;

#[derive(Clone, Copy, Default)]
pub(super) struct Node {
    pub id: u32,
    pub parent: u32,
    data: u64,
    subnodes: u64,
}

pub(super) struct Nodes<'a> {
    input: &'a mut dyn Seeking,
    /// Of ids and offsets: 8 bytes, or 4 in files from before Outlook 2003.
    pub width: usize,
    cipher: Cipher,
    node_root: u64,
    block_root: u64,
    pages: HashMap<u64, Page>,
    /// How many more bytes the item being read may take. Blocks can be named over and over.
    pub left: usize,
}

struct Page {
    is_leaf: bool,
    entry_bytes: usize,
    entries: Vec<u8>,
}

impl<'a> Nodes<'a> {
    pub fn open(input: &'a mut dyn Seeking) -> Result<Self, Problem> {
        let mut header = [0; 514];
        input.read_exact(&mut header)?;
        let (width, roots, cipher) = match number(&header, 10, 2)? {
            14 | 15 => (4, 188, header[461]),
            21 | 23 => (8, 224, header[513]),
            _ => {
                return Err(Problem::Unsupported(
                    "an .ost cache of Outlook 2013 or later. Export its mail to a .pst".into(),
                ));
            }
        };
        let cipher = match cipher {
            0 => Cipher::None,
            1 => Cipher::Permuted,
            2 => Cipher::Cyclic,
            _ => {
                return Err(Problem::Unsupported(
                    "protected by Windows. Export it without protection".into(),
                ));
            }
        };
        let (node_root, block_root) =
            (number(&header, roots, width)?, number(&header, roots + 2 * width, width)?);
        Ok(Nodes {
            input,
            width,
            cipher,
            node_root,
            block_root,
            pages: HashMap::new(),
            left: limits::MESSAGE_BYTES,
        })
    }

    /// Every node by id, and the first problem if a part of the tree could not be read.
    pub fn all(&mut self) -> (BTreeMap<u32, Node>, Option<Problem>) {
        let (mut nodes, mut problem) = (BTreeMap::new(), None);
        let (mut waiting, mut seen, width) = (vec![self.node_root], HashSet::new(), self.width);
        while let Some(offset) = waiting.pop() {
            let mut read = || {
                let page = self.page(offset)?;
                for entry in page.entries.chunks_exact(page.entry_bytes) {
                    if page.is_leaf {
                        let node = Node {
                            parent: number(entry, 3 * width, 4)? as u32,
                            ..node(entry, width)?
                        };
                        nodes.insert(node.id, node);
                    } else {
                        waiting.extend(
                            Some(number(entry, 2 * width, width)?)
                                .filter(|child| seen.insert(*child)),
                        );
                    }
                }
                Ok(())
            };
            let failure = read().err();
            problem = problem.or(failure);
        }
        (nodes, problem)
    }

    /// The blocks that hold a node's data, in order.
    pub fn data(&mut self, node: Node) -> Result<Vec<Vec<u8>>, Problem> {
        let mut blocks = Vec::new();
        if node.data != 0 {
            self.gather(node.data, 2, &mut blocks)?;
        }
        Ok(blocks)
    }

    fn gather(&mut self, id: u64, levels: usize, blocks: &mut Vec<Vec<u8>>) -> Result<(), Problem> {
        let block = self.block(id)?;
        if !is_internal(id) {
            blocks.push(block);
            return Ok(());
        }
        let levels = levels.checked_sub(1).ok_or_else(too_deep)?;
        (0..number(&block, 2, 2)? as usize).try_for_each(|index| {
            self.gather(number(&block, 8 + index * self.width, self.width)?, levels, blocks)
        })
    }

    pub fn subnodes(&mut self, node: Node) -> Result<BTreeMap<u32, Node>, Problem> {
        let mut subnodes = BTreeMap::new();
        if node.subnodes != 0 {
            self.gather_subnodes(node.subnodes, 1, &mut subnodes)?;
        }
        Ok(subnodes)
    }

    fn gather_subnodes(
        &mut self,
        id: u64,
        levels: usize,
        subnodes: &mut BTreeMap<u32, Node>,
    ) -> Result<(), Problem> {
        let (block, width) = (self.block(id)?, self.width);
        for index in 0..number(&block, 2, 2)? as usize {
            if block[1] == 0 {
                let node = node(block.get(width + index * 3 * width..).unwrap_or_default(), width)?;
                subnodes.insert(node.id, node);
            } else {
                let child = number(&block, (2 + index * 2) * width, width)?;
                self.gather_subnodes(child, levels.checked_sub(1).ok_or_else(too_deep)?, subnodes)?;
            }
        }
        Ok(())
    }

    pub fn spend(&mut self, bytes: usize) -> Result<(), Problem> {
        self.left = self.left.checked_sub(bytes).ok_or(Problem::MessageSize)?;
        Ok(())
    }

    fn block(&mut self, id: u64) -> Result<Vec<u8>, Problem> {
        let (offset, size) = self.find_block(id & !1)?;
        self.spend(size.max(PAGE_BYTES))?;
        let mut block = self.read(offset, (size + 8 + self.width).next_multiple_of(64))?;
        check(&block[..size], &block[block.len() - if self.width == 8 { 12 } else { 4 }..])?;
        block.truncate(size);
        if !is_internal(id) {
            self.cipher.decode(&mut block, id as u32);
        }
        Ok(block)
    }

    /// The block's offset and size.
    fn find_block(&mut self, id: u64) -> Result<(u64, usize), Problem> {
        let (mut offset, width) = (self.block_root, self.width);
        for _ in 0..TREE_DEPTH {
            let page = self.page(offset)?;
            let key = |entry: &[u8]| number(entry, 0, width).unwrap_or(u64::MAX) & !1;
            let entry = page
                .entries
                .chunks_exact(page.entry_bytes)
                .take_while(|entry| key(entry) <= id)
                .last();
            match entry {
                Some(entry) if !page.is_leaf => offset = number(entry, 2 * width, width)?,
                Some(entry) if key(entry) == id => {
                    return Ok((
                        number(entry, width, width)?,
                        number(entry, 2 * width, 2)? as usize,
                    ));
                }
                _ => return Err(Problem::damaged("a block is missing")),
            }
        }
        Err(too_deep())
    }

    fn page(&mut self, offset: u64) -> Result<&Page, Problem> {
        if !self.pages.contains_key(&offset) {
            let mut bytes = self.read(offset, PAGE_BYTES)?;
            let (counts, checksum) = if self.width == 8 { (488, 500) } else { (496, 508) };
            check(&bytes[..PAGE_BYTES - 8 - self.width], &bytes[checksum..])?;
            let (entry_bytes, is_leaf) =
                (usize::from(bytes[counts + 2]).max(1), bytes[counts + 3] == 0);
            bytes.truncate(counts.min(usize::from(bytes[counts]) * entry_bytes));
            if self.pages.len() == CACHED_PAGES {
                self.pages.clear();
            }
            self.pages.insert(offset, Page { is_leaf, entry_bytes, entries: bytes });
        }
        Ok(&self.pages[&offset])
    }

    fn read(&mut self, offset: u64, size: usize) -> Result<Vec<u8>, Problem> {
        let mut bytes = vec![0; size];
        self.input.seek(SeekFrom::Start(offset))?;
        self.input.read_exact(&mut bytes)?;
        Ok(bytes)
    }
}

fn node(entry: &[u8], width: usize) -> Result<Node, Problem> {
    let (data, subnodes) = (number(entry, width, width)?, number(entry, 2 * width, width)?);
    Ok(Node { id: number(entry, 0, 4)? as u32, parent: 0, data, subnodes })
}

/// Such a block lists other blocks, and is not obscured.
fn is_internal(block: u64) -> bool {
    block & 2 != 0
}

/// The checksum is CRC-32 without its two inversions. A fuzzer could never get past it.
fn check(bytes: &[u8], stated: &[u8]) -> Result<(), Problem> {
    let mut checksum = crc32fast::Hasher::new_with_initial(u32::MAX);
    checksum.update(bytes);
    match cfg!(fuzzing) || u64::from(!checksum.finalize()) == number(stated, 0, 4)? {
        true => Ok(()),
        false => {
            Err(Problem::damaged("a checksum is wrong. Outlook's scanpst may repair the file"))
        }
    }
}

fn too_deep() -> Problem {
    Problem::damaged("a tree is deeper than the format allows")
}
