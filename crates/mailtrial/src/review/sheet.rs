//! The review through a spreadsheet.

use std::{collections::HashMap, path::Path};

use anyhow::{Context as _, Result, bail};
use mailtrial_ledger::{Key, Trial};
use mailtrial_model::{Part, Truth, normal_id};
use mailtrial_tables::{Answer as Said, AnswerRow, read_answers};
use serde::Serialize;

use super::{Answer, Review, exhibit::Exhibits};
use crate::{lookup::short_id, output::save, render::csv};

const HEADER: [&str; 10] =
    ["id", "label", "category", "date", "from", "subject", "text", "links", "attachments", "key"];
/// In characters. More would make the rows too tall to read.
const LONGEST_CELL: usize = 1000;

#[derive(Default, Serialize)]
pub struct Imported {
    pub labelled: u64,
    pub unsure: u64,
    /// Blank, with an answer further down.
    pub skipped: u64,
    /// Blank, after the last answer.
    pub blank: u64,
    pub unchanged: u64,
}

/// Writes the next `count` messages, and says how many there were.
pub fn export(review: &mut Review, path: &Path, count: usize) -> Result<usize> {
    let picks = review.next(&review.progress(), count);
    let (trial, mut source) = (Trial::open(&review.folder)?, Exhibits::new());
    refuse_to_lose_answers(review, &trial, path)?;
    let exhibits = picks.iter().map(|pick| source.get(review, &trial, pick.message));
    let exhibits = exhibits.collect::<Result<Vec<_>>>()?;
    let ids: Vec<_> = exhibits.iter().filter_map(|exhibit| exhibit.message_id.as_deref()).collect();
    let bearers = trial.numbers_of_each(&ids)?;
    let rows = picks.iter().zip(&exhibits).map(|(pick, exhibit)| {
        let (key, reading) = (&review.loaded.keys[pick.message], &exhibit.reading);
        let id = exhibit
            .message_id
            .clone()
            .filter(|id| bearers.get(id).is_some_and(|all| all.len() == 1));
        let shown = [
            reading.field("Date").into(),
            reading.field("From").into(),
            reading.field("Subject").into(),
            reading.texts.join(" ").split_whitespace().collect::<Vec<_>>().join(" "),
            reading.links.join(" "),
            reading
                .attachments
                .iter()
                .map(|file| format!("{} ({})", file.name, file.sha256))
                .collect::<Vec<_>>()
                .join(", "),
        ];
        // Addresses are broken on purpose, since a spreadsheet would make live links of them.
        let shown = shown.map(|cell: String| {
            cell.replace("://", "[://]")
                .replace("www.", "www[.]")
                .chars()
                .take(LONGEST_CELL)
                .collect()
        });
        let answer = [id.unwrap_or_else(|| short_id(key)), String::new(), String::new()];
        answer.into_iter().chain(shown).chain([key_cell(key)]).collect()
    });
    let content = csv::render(&HEADER, rows);
    drop(trial);
    review.save(&picks, &[])?;
    save(path, &content)?;
    Ok(picks.len())
}

/// Saves every answer in the file, or none if any row is at fault.
pub fn import(review: &mut Review, path: &Path) -> Result<Imported> {
    let rows = read_answers(path)?;
    let messages = find(review, &Trial::open(&review.folder)?, &rows)
        .with_context(|| path.display().to_string())?;
    let last_answer = rows.iter().rposition(|row| row.answer != Said::Blank);
    let (mut imported, mut answers, mut seen) = (Imported::default(), Vec::new(), HashMap::new());
    for (index, (row, &message)) in rows.iter().zip(&messages).enumerate() {
        let earlier = if row.answer == Said::Blank {
            None
        } else {
            seen.insert(message, (row.answer, &row.category))
        };
        if earlier.is_some_and(|earlier| earlier != (row.answer, &row.category)) {
            bail!("{}: two rows give different answers for {}. Keep one", path.display(), row.id);
        }
        let is_unasked = matches!(review.loaded.rows.part(message), Some(Part::Drawn(_)))
            && review.loaded.rows.label(message).is_none()
            && !seen.contains_key(&message);
        let (tally, label, reason) = match row.answer {
            Said::Blank if is_unasked && Some(index) < last_answer => {
                (&mut imported.skipped, None, "skipped")
            }
            Said::Blank => {
                imported.blank += 1;
                continue;
            }
            _ if earlier.is_some() || is_saved(review, row, message) => {
                imported.unchanged += 1;
                continue;
            }
            Said::Unsure => (&mut imported.unsure, None, "unsure"),
            Said::Label(label) => (&mut imported.labelled, Some(label), "review"),
        };
        *tally += 1;
        answers.push(Answer {
            message,
            label,
            category: label.and(row.category.as_deref()),
            reason,
        });
    }
    review.save(&[], &answers)?;
    Ok(imported)
}

fn is_saved(review: &Review, row: &AnswerRow, message: usize) -> bool {
    let (rows, group) = (&review.loaded.rows, review.loaded.rows.group(message));
    match row.answer {
        Said::Label(label) => {
            group.truth == Truth::Reviewed(label)
                && (row.category.is_none() || row.category == group.category)
        }
        Said::Unsure => {
            review.stream.is_none() || matches!(rows.part(message), Some(Part::Unsure(_)))
        }
        Said::Blank => true,
    }
}

fn refuse_to_lose_answers(review: &Review, trial: &Trial, path: &Path) -> Result<()> {
    let rows = if path.is_file() { read_answers(path).unwrap_or_default() } else { Vec::new() };
    let messages = find(review, trial, &rows).unwrap_or_default();
    if rows.iter().zip(messages).any(|(row, message)| !is_saved(review, row, message)) {
        bail!(
            "{} holds answers that are not saved yet. Import it first, or export to another file",
            path.display()
        );
    }
    Ok(())
}

/// With a letter first, so that no spreadsheet takes it for a number.
fn key_cell(key: &Key) -> String {
    format!("k{}", short_id(key))
}

/// The message of each row: by its key, or else by its id.
fn find(review: &Review, trial: &Trial, rows: &[AnswerRow]) -> Result<Vec<usize>> {
    let id = |row: &AnswerRow| {
        String::from_utf8_lossy(&normal_id(csv::unguarded(&row.id).as_bytes())).into_owned()
    };
    let ids: Vec<_> = rows.iter().map(id).collect();
    let unkeyed = rows.iter().zip(&ids).filter(|(row, _)| row.key.is_empty());
    let bearers = trial.numbers_of_each(&unkeyed.map(|(_, id)| id.as_str()).collect::<Vec<_>>())?;
    let short_key = |row: &AnswerRow| {
        let hex = row.key.strip_prefix(['k', 'K']).unwrap_or(&row.id);
        u128::from_str_radix(hex, 16).ok().filter(|_| hex.len() == 12)
    };
    let mut keyed: HashMap<_, Vec<_>> =
        rows.iter().filter_map(short_key).map(|key| (key, Vec::new())).collect();
    for (message, key) in review.loaded.keys.iter().enumerate().take_while(|_| !rows.is_empty()) {
        keyed.entry(u128::from_be_bytes(*key) >> 80).and_modify(|found| found.push(message));
    }
    let find = |(row, id): (&AnswerRow, &String)| {
        let found = match bearers.get(id).filter(|_| row.key.is_empty()) {
            Some(numbers) => numbers
                .iter()
                .filter_map(|number| review.loaded.numbers.binary_search(number).ok())
                .collect(),
            None => short_key(row).map(|key| keyed[&key].clone()).unwrap_or_default(),
        };
        match found[..] {
            [message] => Ok(message),
            [] => bail!(
                "no message of this trial has the id {id:?}, so nothing was saved. Is the file from another trial?"
            ),
            _ => bail!(
                "several messages have the id {id:?}, so nothing was saved. Keep the column `key` of the export"
            ),
        }
    };
    rows.iter().zip(&ids).map(find).collect()
}
