//! A TREC index: lines such as `spam ../data/inmail.1`.

use std::{
    io::{BufRead, BufReader, Read},
    path::{Component, Path, PathBuf},
};

use mailtrial_model::Label;

use super::{Origin, Reader};
use crate::{Found, Place, Problem};

const LINE_BYTES: u64 = 8 * 1024;

/// The label and the path on a line of a TREC index.
pub fn index_entry(line: &[u8]) -> Option<(Label, &str)> {
    let (label, path) =
        str::from_utf8(line).ok()?.trim().trim_start_matches('\u{feff}').split_once([' ', '\t'])?;
    let is_label = label.eq_ignore_ascii_case("spam") || label.eq_ignore_ascii_case("ham");
    Some((label.parse().ok().filter(|_| is_label)?, path.trim()))
}

impl Reader<'_> {
    pub(super) fn index(&mut self, origin: &Origin, input: &mut dyn Read) -> Result<(), Problem> {
        let folder = Path::new(&*origin.path).parent().unwrap_or(Path::new(""));
        let (mut lines, mut line) = (BufReader::new(input), Vec::new());
        for number in 1.. {
            line.clear();
            if self.is_stopped || lines.by_ref().take(LINE_BYTES).read_until(b'\n', &mut line)? == 0
            {
                break;
            }
            if line.len() as u64 == LINE_BYTES {
                return Err(Problem::Damaged(format!(
                    "line {number} is too long for a TREC index"
                )));
            }
            match index_entry(&line) {
                Some((label, path)) => {
                    let path = resolve(folder, path);
                    let origin =
                        Origin { label: Some(label), ..Origin::new(&path.to_string_lossy(), &[]) };
                    self.file(&path, &origin);
                }
                None if line.trim_ascii().is_empty() => {}
                None => self.emit(
                    Place { number: Some(number), ..origin.place() },
                    Found::Failed(Problem::damaged(
                        "a line of a TREC index is `spam` or `ham` and a path",
                    )),
                ),
            }
        }
        Ok(())
    }
}

/// The path from the index's folder, without `..` where that leads to the same file.
fn resolve(folder: &Path, path: &str) -> PathBuf {
    let mut resolved = folder.to_owned();
    for part in Path::new(path).components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if resolved.file_name().is_some() && !resolved.is_symlink() => {
                resolved.pop();
            }
            _ => resolved.push(part),
        }
    }
    resolved
}
