//! A `.msg` file (MS-OXMSG): a compound file with a stream for each long property.

use std::{
    io::{Read, Seek},
    path::{Path, PathBuf},
};

use cfb::CompoundFile;

use super::{Attachment, EMBEDDED, Item, Properties, fixed_size, id};
use crate::{Problem, limits};

const SHORT_PROPERTIES: &str = "__properties_version1.0";

/// `None` for another kind of compound file, such as an old Word document.
pub(crate) fn read(input: impl Read + Seek) -> Result<Option<Item>, Problem> {
    let file = CompoundFile::open(input)?;
    if !file.is_stream(SHORT_PROPERTIES) {
        return Ok(None);
    }
    Msg { file, left: limits::MESSAGE_BYTES }.item(Path::new("/"), 0).map(Some)
}

struct Msg<F> {
    file: CompoundFile<F>,
    /// How many more bytes the item may hold.
    left: usize,
}

impl<F: Read + Seek> Msg<F> {
    fn item(&mut self, storage: &Path, depth: usize) -> Result<Item, Problem> {
        if depth > limits::MIME_DEPTH / 2 {
            return Err(Problem::MimeDepth);
        }
        let properties = self.properties(storage, if depth == 0 { 32 } else { 24 })?;
        let mut item = Item { properties, ..Item::default() };
        for (name, path) in self.children(storage)? {
            if name.starts_with("__recip_version1.0_") {
                item.recipients.push(self.properties(&path, 8)?);
            } else if name.starts_with("__attach_version1.0_") {
                let properties = self.properties(&path, 8)?;
                let embedded = (properties.number(id::ATTACHMENT_METHOD) == Some(EMBEDDED))
                    .then(|| self.item(&path.join("__substg1.0_3701000D"), depth + 1));
                item.attachments.push(Attachment { properties, item: embedded.transpose()? });
            }
        }
        Ok(item)
    }

    /// `header` is the number of bytes ahead of the short properties, which are 16 bytes each.
    fn properties(&mut self, storage: &Path, header: usize) -> Result<Properties, Problem> {
        let mut properties = Properties::default();
        for (name, path) in self.children(storage)? {
            if name == SHORT_PROPERTIES {
                for entry in self.stream(&path)?.get(header..).unwrap_or_default().chunks_exact(16)
                {
                    let kind = u16::from_le_bytes([entry[0], entry[1]]);
                    if fixed_size(kind).is_some() {
                        properties.0.insert(
                            u16::from_le_bytes([entry[2], entry[3]]),
                            (kind, entry[8..].into()),
                        );
                    }
                }
            } else if let Some(Ok(tag)) =
                name.strip_prefix("__substg1.0_").map(|tag| u32::from_str_radix(tag, 16))
                && self.file.is_stream(&path)
            {
                properties.0.insert((tag >> 16) as u16, (tag as u16, self.stream(&path)?));
            }
        }
        Ok(properties)
    }

    fn children(&mut self, storage: &Path) -> Result<Vec<(String, PathBuf)>, Problem> {
        let entries = self.file.read_storage(storage)?;
        let children: Vec<_> =
            entries.map(|entry| (entry.name().into(), entry.path().into())).collect();
        self.left = self.left.checked_sub(128 * children.len()).ok_or(Problem::MessageSize)?;
        Ok(children)
    }

    fn stream(&mut self, path: &Path) -> Result<Vec<u8>, Problem> {
        let mut stream = self.file.open_stream(path)?;
        let size = usize::try_from(stream.len()).unwrap_or(usize::MAX);
        self.left = self.left.checked_sub(size).ok_or(Problem::MessageSize)?;
        let mut bytes = vec![0; size];
        stream.read_exact(&mut bytes)?;
        Ok(bytes)
    }
}
