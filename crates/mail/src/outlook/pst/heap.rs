//! The middle layer of a `.pst` (MS-PST, 2.3): a node's data as a heap, which holds either a set of
//! properties or a table of them.

use std::collections::BTreeMap;

use super::{
    nodes::{Node, Nodes},
    number,
};
use crate::{
    Problem,
    outlook::{Properties, fixed_size},
};

pub(super) struct Heap {
    blocks: Vec<Vec<u8>>,
    pub subnodes: BTreeMap<u32, Node>,
}

impl Heap {
    pub fn open(nodes: &mut Nodes, node: Node) -> Result<Self, Problem> {
        let blocks = nodes.data(node)?;
        if blocks.first().and_then(|block| block.get(2)) != Some(&0xEC) {
            return Err(Problem::damaged("an item has no properties"));
        }
        Ok(Heap { blocks, subnodes: nodes.subnodes(node)? })
    }

    pub fn properties(&self, nodes: &mut Nodes) -> Result<Properties, Problem> {
        let mut properties = Properties::default();
        for record in self.records(nodes, number(&self.blocks[0], 4, 4)?)? {
            let (id, kind) = (number(record, 0, 2)? as u16, number(record, 2, 2)? as u16);
            let value = match fixed_size(kind) {
                Some(..=4) => record[4..].into(),
                // Named properties are each program's own, and none is part of a message.
                _ if id >= 0x8000 => continue,
                _ => self.value(nodes, number(record, 4, 4)?)?.concat(),
            };
            properties.0.insert(id, (kind, value));
        }
        Ok(properties)
    }

    pub fn rows(&self, nodes: &mut Nodes) -> Result<Vec<Properties>, Problem> {
        let table = self.allocation(number(&self.blocks[0], 4, 4)?)?;
        let (present, row_bytes) =
            (number(table, 6, 2)? as usize, number(table, 8, 2)?.max(1) as usize);
        let columns = table.get(22..).unwrap_or_default().chunks_exact(8).take(table[1].into());
        let blocks = self.value(nodes, number(table, 14, 4)?)?;
        // A row never spans two blocks.
        let per_block = blocks.first().map_or(1, |block| block.len() / row_bytes).max(1);
        let records = self.records(nodes, number(table, 10, 4)?)?;
        let index_bytes = nodes.width / 2;
        let mut indexes = records
            .iter()
            .map(|record| number(record, 4, index_bytes))
            .collect::<Result<Vec<_>, _>>()?;
        indexes.sort_unstable();
        let mut rows = Vec::new();
        for index in indexes {
            let block = blocks.get(index as usize / per_block);
            let row = block
                .and_then(|block| block.chunks_exact(row_bytes).nth(index as usize % per_block));
            let row = row.ok_or_else(|| Problem::damaged("a table lacks a row"))?;
            let mut properties = Properties::default();
            for column in columns.clone() {
                nodes.spend(64)?;
                let (kind, id) = (number(column, 0, 2)? as u16, number(column, 2, 2)? as u16);
                let (at, bit) = (number(column, 4, 2)? as usize, usize::from(column[7]));
                if number(row, present + bit / 8, 1)? & 0x80 >> (bit % 8) != 0 {
                    let value = match fixed_size(kind) {
                        Some(size) => number(row, at, size)?.to_le_bytes().into(),
                        None => self.value(nodes, number(row, at, 4)?)?.concat(),
                    };
                    properties.0.insert(id, (kind, value));
                }
            }
            rows.push(properties);
        }
        Ok(rows)
    }

    pub fn subnode(&self, id: u64) -> Result<Node, Problem> {
        self.subnodes
            .get(&(id as u32))
            .copied()
            .ok_or_else(|| Problem::damaged("a part of an item is missing"))
    }

    /// A short value is in the heap, and a long one in the blocks of a subnode.
    fn value(&self, nodes: &mut Nodes, id: u64) -> Result<Vec<Vec<u8>>, Problem> {
        if id & 0x1F != 0 {
            return nodes.data(self.subnode(id)?);
        }
        let bytes = self.allocation(id)?;
        nodes.spend(bytes.len())?;
        Ok(vec![bytes.into()])
    }

    fn allocation(&self, id: u64) -> Result<&[u8], Problem> {
        let Some(index) = (id as usize >> 5 & 0x7FF).checked_sub(1) else { return Ok(&[]) };
        let block = self.blocks.get(id as usize >> 16).map_or(&[][..], |block| block);
        let offsets = number(block, 0, 2)? as usize + 4 + 2 * index;
        let range = number(block, offsets, 2)? as usize..number(block, offsets + 2, 2)? as usize;
        block.get(range).ok_or_else(|| Problem::damaged("a value lies outside its block"))
    }

    /// The leaves of a B-tree in the heap, each a key and its value.
    fn records(&self, nodes: &mut Nodes, header: u64) -> Result<Vec<&[u8]>, Problem> {
        let header = self.allocation(header)?;
        let mut pages = vec![number(header, 4, 4)?];
        let (key_bytes, value_bytes) = (usize::from(header[1]), usize::from(header[2]));
        let mut split = |pages: &[u64], size: usize| {
            let mut records = Vec::new();
            for page in pages {
                let bytes = self.allocation(*page)?;
                nodes.spend(64 * (1 + bytes.len() / size))?;
                records.extend(bytes.chunks_exact(size));
            }
            Ok::<_, Problem>(records)
        };
        for _ in 0..header[3] {
            pages = split(&pages, key_bytes + 4)?
                .iter()
                .map(|record| number(record, key_bytes, 4))
                .collect::<Result<_, _>>()?;
        }
        split(&pages, (key_bytes + value_bytes).max(1))
    }
}
