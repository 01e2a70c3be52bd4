//! A table that is yet to be read: where its bytes are, and what the user said it holds.

use std::path::{Path, PathBuf};

use bytes::Bytes;

use crate::{Error, Result};

#[derive(Clone, Debug)]
pub struct Table {
    /// As the user typed it.
    pub name: String,
    /// The product that its verdicts belong to, where the user has named one.
    pub product: Option<String>,
    /// The folder that the user named, where this is one of its part files.
    pub folder: Option<String>,
    /// Any verdicts in it are left unread.
    pub labels_only: bool,
    /// Where its rows go, if it is a reviewer's spreadsheet.
    pub(crate) answers: Option<std::sync::mpsc::Sender<crate::AnswerRow>>,
    /// A page from an API, which no portal has cut short.
    pub(crate) is_page: bool,
    pub(crate) origin: Origin,
}

#[derive(Clone, Debug)]
pub(crate) enum Origin {
    File(PathBuf),
    StandardInput,
    Memory(Bytes),
}

const PACKINGS: [&str; 6] = ["gz", "bz2", "xz", "zst", "zstd", "zip"];

impl Table {
    /// From a command line: a path, `-` for standard input, or either after `PRODUCT=`.
    pub fn from_argument(argument: &Path) -> Table {
        let named = argument.to_str().and_then(|text| text.split_once('='));
        match named.filter(|(product, _)| !argument.exists() && !product.contains(['/', '\\'])) {
            Some((product, path)) => {
                Table { product: Some(product.into()), ..Table::from_path(Path::new(path)) }
            }
            None => Table::from_path(argument),
        }
    }

    pub fn from_path(path: &Path) -> Table {
        match path == Path::new("-") {
            true => Table::new("stdin", Origin::StandardInput),
            false => Table::new(&path.display().to_string(), Origin::File(path.into())),
        }
    }

    pub fn from_bytes(name: &str, bytes: impl Into<Bytes>) -> Table {
        Table::new(name, Origin::Memory(bytes.into()))
    }

    /// Rows of a product, as its API returns them.
    pub fn from_page(name: &str, product: &str, page: Vec<u8>) -> Table {
        Table { product: Some(product.into()), is_page: true, ..Table::from_bytes(name, page) }
    }

    pub fn for_labels(self) -> Table {
        Table { labels_only: true, ..self }
    }

    /// The same table under the same name, with its bytes in a copy.
    pub(crate) fn read_from(self, copy: &Path) -> Table {
        Table { origin: Origin::File(copy.into()), ..self }
    }

    fn new(name: &str, origin: Origin) -> Table {
        Table {
            name: name.into(),
            product: None,
            folder: None,
            labels_only: false,
            answers: None,
            is_page: false,
            origin,
        }
    }

    /// The file's name without its extensions: `a` for `logs/a.csv.gz`.
    pub fn stem(&self) -> String {
        let mut name = Path::new(&self.name);
        if name
            .extension()
            .is_some_and(|own| PACKINGS.iter().any(|is| own.eq_ignore_ascii_case(is)))
        {
            name = name.file_stem().map_or(name, Path::new);
        }
        name.file_stem().unwrap_or_default().to_string_lossy().into()
    }

    /// The product of its verdicts where nothing names one: its folder's name, or else its stem.
    pub(crate) fn implied_product(&self) -> String {
        match self.folder.as_deref().map(Path::new) {
            Some(folder) => {
                folder.file_name().unwrap_or(folder.as_os_str()).to_string_lossy().into()
            }
            None => self.stem(),
        }
    }

    pub fn is_standard_input(&self) -> bool {
        matches!(self.origin, Origin::StandardInput)
    }

    /// Refuses a set of tables that cannot all be read.
    pub fn check_together(tables: &[Table]) -> Result<()> {
        match tables.iter().filter(|table| table.is_standard_input()).count() {
            0 | 1 => Ok(()),
            _ => Err(Error::new("only one table can come from standard input")),
        }
    }
}
