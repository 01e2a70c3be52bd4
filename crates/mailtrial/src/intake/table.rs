//! Joins a table of labels to the mail, on Message-ID or on file name.

use std::{
    collections::{BTreeMap, HashMap},
    fs::{self, File},
    io::Read,
    path::Path,
};

use anyhow::{Context, Result};
use mailtrial_ledger::{NewLabel, Number, Writer};
use mailtrial_mail::{Place, index_entry};
use mailtrial_model::Label;
use mailtrial_tables::{LabelRow, Options, read_labels};

use super::{Account, account::TableAccount};

pub struct LabelTable {
    /// The first for each id, and whether a later one contradicts it.
    rows: Vec<(LabelRow, bool)>,
    by_id: HashMap<String, usize>,
}

/// What has matched so far.
pub struct Join<'a> {
    table: &'a LabelTable,
    is_seen: Vec<bool>,
    /// By row: each message, with its folder and its place.
    matches: BTreeMap<usize, Vec<(Number, usize, String)>>,
}

impl LabelTable {
    pub fn read(path: &Path) -> Result<Self> {
        let mut table = LabelTable { rows: Vec::new(), by_id: HashMap::new() };
        let rows = match index_rows(path)? {
            Some(rows) => rows,
            None => read_labels(path, &Options::default())?,
        };
        for row in rows {
            // A path is matched by its end, so what leads up and out of a folder says nothing.
            let id = String::from_utf8_lossy(&row.id).replace('\\', "/");
            let id = id.trim_start_matches("../").trim_start_matches("./");
            let index = *table.by_id.entry(id.into()).or_insert(table.rows.len());
            match table.rows.get_mut(index) {
                Some((first, is_contradicted)) => *is_contradicted |= first.label != row.label,
                None => table.rows.push((row, false)),
            }
        }
        Ok(table)
    }
}

/// `None` unless the file is a TREC index.
fn index_rows(path: &Path) -> Result<Option<Vec<LabelRow>>> {
    let mut head = Vec::new();
    let is_read = path.is_file()
        && File::open(path).and_then(|file| file.take(64).read_to_end(&mut head)).is_ok();
    if !is_read || head.split(|byte| *byte == b'\n').next().and_then(index_entry).is_none() {
        return Ok(None);
    }
    let text = fs::read(path)?;
    let lines = (1..)
        .zip(text.split(|byte| *byte == b'\n'))
        .filter(|(_, line)| !line.trim_ascii().is_empty());
    let rows = lines.map(|(number, line)| {
        let (label, id) = index_entry(line).with_context(|| {
            format!("{}, line {number}: expected `spam` or `ham` and a path", path.display())
        })?;
        Ok(LabelRow { id: id.into(), label, category: None, technique: None, campaign: None })
    });
    rows.collect::<Result<_>>().map(Some)
}

impl<'a> Join<'a> {
    pub fn new(table: &'a LabelTable) -> Self {
        Join { table, is_seen: vec![false; table.rows.len()], matches: BTreeMap::new() }
    }

    /// The row for the longest end of the message's path, or else for its Message-ID, or else for
    /// its file's name without the extension.
    pub fn row(&mut self, place: &Place, message_id: Option<&str>) -> Option<usize> {
        let path = Place { offset: None, ..place.clone() }.to_string().replace('\\', "/");
        let ends = path.match_indices('/').map(|(at, _)| &path[at + 1..]);
        let stem = Path::new(&path)
            .file_stem()
            .and_then(|stem| stem.to_str())
            .filter(|_| place.number.is_none());
        let message_id = message_id.map(|id| id.replace('\\', "/"));
        let mut ids = [&*path].into_iter().chain(ends).chain(message_id.as_deref()).chain(stem);
        let row = *ids.find_map(|id| self.table.by_id.get(id))?;
        self.is_seen[row] = true;
        Some(row)
    }

    pub fn note(&mut self, row: usize, message: Number, folder: usize, place: String) {
        self.matches.entry(row).or_default().push((message, folder, place));
    }

    /// Labels the mail of each row that fits one message and has one label. Other mail that matched
    /// stays unlabelled.
    pub fn label(self, writer: &mut Writer, usual: NewLabel, account: &mut Account) -> Result<()> {
        let mut joined = TableAccount::default();
        let id = |row: &LabelRow| String::from_utf8_lossy(&row.id).into_owned();
        for ((row, _), _) in
            self.table.rows.iter().zip(&self.is_seen).filter(|(_, is_seen)| !**is_seen)
        {
            joined.unmatched.note(id(row));
        }
        for (index, messages) in &self.matches {
            let (row, is_contradicted) = &self.table.rows[*index];
            let is_ambiguous =
                *is_contradicted || messages.iter().any(|(number, ..)| *number != messages[0].0);
            match is_ambiguous {
                true => joined.ambiguous.note(id(row)),
                false => joined.matched += 1,
            }
            for (number, folder, place) in messages {
                let label = NewLabel {
                    label: Some(row.label),
                    category: row.category.as_deref().or(usual.category),
                    technique: row
                        .technique
                        .as_deref()
                        .or(usual.technique.filter(|_| row.label == Label::Attack)),
                    campaign: row.campaign.as_deref(),
                    place: Some(place),
                    ..usual
                };
                account.count_label(*folder, label.label.filter(|_| !is_ambiguous));
                if !is_ambiguous {
                    writer.label(*number, &label)?;
                }
            }
        }
        account.table = Some(joined);
        Ok(())
    }
}
