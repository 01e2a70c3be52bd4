//! What the layouts of vendors' exports share.

use std::{borrow::Cow, ops::Range};

use jiff::tz::TimeZone;
use mailtrial_model::{Cover, Observed, Outcome, Unresolved, figures::count};

use crate::{
    Account, Error, Options, Result, Role, Table,
    cell::{Clock, Word, is_blank, lower_case},
    error::{Fault, shortened},
    reader::Output,
    row::{Header, Row, fold},
};

pub(super) use crate::cell::text;

pub(crate) const INBOX: Observed = Observed::Outcome(Outcome::Inbox);
pub(crate) const JUNK: Observed = Observed::Outcome(Outcome::Junk);
pub(super) const QUARANTINE: Observed = Observed::Outcome(Outcome::Quarantine);
pub(super) const ADMIN_QUARANTINE: Observed = Observed::Outcome(Outcome::AdminQuarantine);
pub(super) const BLOCKED: Observed = Observed::Outcome(Outcome::Blocked);
pub(super) const ERROR: Observed = Observed::ERROR;
pub(crate) const BYPASSED: Observed = Observed::Unresolved(Unresolved::Bypassed);
pub(super) const MISSING: Observed = Observed::Unresolved(Unresolved::Missing);

pub(super) const OUTBOUND: Fault = Fault::Skip("outbound mail");
pub(super) const INTERNAL: Fault = Fault::Skip("internal mail");
pub(super) const SIMULATION: Fault = Fault::Skip("simulated phishing");
pub(super) const STAGE: Fault = Fault::Skip("a stage on the way, not a verdict");

pub(super) const NO_BYPASS: &str =
    "the export does not show allow and block lists, so bypass was not checked";
pub(super) const NO_DIRECTION: &str = "the export gives no direction, so outbound and internal \
     mail may be among them. Export that column too";

/// A column of free text must not fill the report.
const MOST_NAMED: usize = 20;

pub(super) type Column = Option<usize>;

/// Whether the cell is this word, which is written folded. Vendors' data and documentation differ
/// in letter case and punctuation.
pub(super) fn is(cell: &[u8], word: &str) -> bool {
    letters(cell).eq(word.bytes())
}

/// Whether the cell holds this word, which is written folded.
pub(super) fn has(cell: &[u8], word: &str) -> bool {
    cell.len() >= word.len()
        && memchr::memmem::find(&letters(cell).collect::<Vec<_>>(), word.as_bytes()).is_some()
}

fn letters(cell: &[u8]) -> impl Iterator<Item = u8> {
    cell.iter()
        .filter(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii())
        .map(|byte| byte.to_ascii_lowercase())
}

/// What a vendor's words mean: first as the user says, then as the layout does.
pub(super) struct Vocabulary<T: 'static> {
    stated: Vec<(String, T)>,
    usual: &'static [(&'static str, T)],
}

impl<T: Word> Vocabulary<T> {
    pub fn new(options: &Options, usual: &'static [(&'static str, T)]) -> Self {
        let words = options.words.iter().rev();
        let stated = words.filter_map(|(word, meaning)| Some((fold(word), T::parse(meaning)?)));
        Vocabulary { stated: stated.collect(), usual }
    }

    pub fn stated(&self, cell: &[u8]) -> Option<T> {
        self.stated.iter().find(|(word, _)| is(cell, word)).map(|(_, meaning)| *meaning)
    }

    pub fn get(&self, cell: &[u8]) -> Option<T> {
        let usual =
            || self.usual.iter().find(|(word, _)| is(cell, word)).map(|(_, meaning)| *meaning);
        self.stated(cell).or_else(usual)
    }

    /// The same, and names a word that is not known.
    pub fn read(&self, cell: &[u8], output: &mut Output) -> Option<T> {
        let meaning = self.get(cell);
        if meaning.is_none() {
            let remark = format!(
                "{0:?} is not {1} that mailtrial knows, so it is not counted as one. Say what it means with --word {2:?}",
                shortened(cell),
                T::KIND,
                shortened(cell) + "=MEANING"
            );
            let is_listed = output.account.remarks.len() < MOST_NAMED
                || output.account.remarks.contains_key(&remark);
            output.remark(if is_listed {
                &remark
            } else {
                "there are more words that mailtrial does not know"
            });
        }
        meaning
    }
}

/// Finds columns by the names that a vendor has used for them.
pub(super) struct Finder<'a> {
    pub header: &'a Header,
    pub options: &'a Options,
    /// What the export is called, for messages.
    pub export: &'static str,
}

impl Finder<'_> {
    /// A name matches with the records around it (`properties.Timestamp`), and with a zone after it.
    fn position(&self, names: &[&str]) -> Column {
        let names_of = |own: &String| {
            let own = own.rsplit('.').next().unwrap_or(own);
            let bare = own.split(['(', '[']).next().filter(|_| Clock::zone_in(own).is_some());
            [fold(own), fold(bare.unwrap_or(own))]
        };
        let all: Vec<_> = self.header.names.iter().map(names_of).collect();
        names.iter().find_map(|name| {
            let folded = fold(name);
            match name.contains('.') {
                true => self.header.matching(|own| own.ends_with(&folded)).first().copied(),
                false => all.iter().position(|own| own.contains(&folded)),
            }
        })
    }

    pub fn has(&self, names: &[&str]) -> bool {
        self.position(names).is_some()
    }

    pub fn find(&self, names: &[&str]) -> Column {
        self.position(names).map(|column| self.header.take(column))
    }

    /// The column that the user gave this role, or else one of these names.
    pub fn role(&self, role: Role, names: &[&str]) -> Column {
        let stated =
            self.options.columns.iter().filter(|(own, name)| *own == role && !name.is_empty());
        stated.filter_map(|(_, name)| self.header.find(name)).next().or_else(|| self.find(names))
    }

    pub fn need(&self, role: Role, names: &[&str]) -> Result<Column> {
        self.role(role, names).map(Some).ok_or_else(|| self.lacks(names[0]))
    }

    pub fn lacks(&self, column: &str) -> Error {
        Error::new(format!(
            "it looks like {}, but lacks the column {column:?}. Export it again with that column",
            self.export
        ))
    }

    pub fn time(&self, names: &[&str], usual_zone: Option<TimeZone>) -> Result<Time> {
        let column = self.need(Role::Time, names)?;
        let zone = column.and_then(|column| Clock::zone_in(&self.header.names[column]));
        Ok(Time { column, zone: zone.or(usual_zone.filter(|_| self.options.zone.is_none())) })
    }
}

pub(super) struct Time {
    column: Column,
    zone: Option<TimeZone>,
}

impl Time {
    pub fn read(&self, row: Row, output: &mut Output) -> Result<i64, Fault> {
        let time = output.clock.time(row.get(self.column), self.zone.as_ref())?;
        time.ok_or_else(|| Fault::Fail("it has no time".into()))
    }
}

/// One export, as a whole.
pub(super) struct Export {
    pub product: String,
    /// The numbers of rows at which its portal stops.
    caps: &'static [u64],
    /// The row that our own queries add: the start and end of the slice, and its number of rows.
    slice: [Column; 3],
}

impl Export {
    pub fn new(finder: &Finder, table: &Table, product: &str, caps: &'static [u64]) -> Self {
        Export {
            product: table.product.clone().unwrap_or_else(|| product.into()),
            caps: if table.is_page { &[] } else { caps },
            slice: ["SliceStart", "SliceEnd", "SliceRows"].map(|name| finder.find(&[name])),
        }
    }

    /// Takes the row out if it describes the slice.
    pub fn check_slice(&self, row: Row, output: &mut Output) -> Result<(), Fault> {
        let [start, end, rows] = self.slice.map(|column| row.get(column));
        if is_blank(rows) {
            return Ok(());
        }
        let mut time = |cell| output.clock.time(cell, Some(&TimeZone::UTC));
        let (Some(start), Some(end), Ok(rows)) = (time(start)?, time(end)?, text(rows)?.parse())
        else {
            return Err(Fault::Fail("it does not give the slice's start, end and rows".into()));
        };
        output.account.slices.push((start..end.max(start), rows));
        Err(Fault::Skip("the query's own count"))
    }

    /// Says which times the export covers for each of these logs, unless it is cut short. `size` is
    /// what the portal's cap counts.
    pub fn finish(&self, account: &mut Account, logs: &[&'static str], size: u64) -> Result<()> {
        let slices = std::mem::take(&mut account.slices);
        let (due, found) =
            (slices.iter().map(|(_, rows)| rows).sum(), account.rows - slices.len() as u64);
        if found < due {
            return Err(Error::new(format!(
                "it is cut short: the query counted {} rows, and the file has {}. Export it again \
                 in shorter slices",
                count(due),
                count(found)
            )));
        }
        let is_exact = !slices.is_empty();
        if !is_exact && self.slice[2].is_some() {
            return Err(Error::new(
                "it is cut short: the query's own count is not among its rows. Export it again in shorter slices",
            ));
        }
        if !is_exact && self.caps.contains(&size) {
            account.cut_short.push(account.table.clone());
        }
        let spans: Vec<Range<i64>> = match (account.span.first_time, account.span.last_time) {
            _ if is_exact => slices.into_iter().map(|(span, _)| span).collect(),
            (first, last) => std::iter::once(first.unwrap_or(0)..last.unwrap_or(0)).collect(),
        };
        if !is_exact && logs == [Cover::LATER] && account.read > 0 {
            account.covers.push(Cover::plausible(
                &self.product,
                account.span.range(),
                account.read,
            ));
        }
        for span in spans {
            account.span.last_time = account.span.last_time.max(is_exact.then_some(span.end));
            let cover = |log| {
                let log = if log == Cover::LATER && !is_exact { Cover::SOME_LATER } else { log };
                Cover { product: self.product.clone(), log: log.into(), span: span.clone() }
            };
            account.covers.extend(logs.iter().copied().map(cover));
        }
        Ok(())
    }
}

/// The addresses in a cell that may list several.
pub(super) fn addresses(cell: &[u8]) -> Result<impl Iterator<Item = Cow<'_, str>>, Fault> {
    let listed = text(cell)?;
    let parts = listed.split([',', ';']).map(|part| part.trim_matches([' ', '[', ']', '"']));
    // `Doe, John <j@example.com>` is one.
    let has_address = listed.contains('@');
    let mut all = parts
        .filter(move |part| !part.is_empty() && part.contains('@') == has_address)
        .map(lower_case)
        .peekable();
    let unnamed = all.peek().is_none().then_some(Cow::Borrowed(""));
    Ok(all.chain(unnamed))
}

/// The first of the cells that holds something.
pub(super) fn first_of(cells: [&[u8]; 2]) -> &[u8] {
    cells.into_iter().find(|cell| !is_blank(cell) && *cell != b"<>").unwrap_or_default()
}
