//! Other tools' results, which have no header: each line is made into a row of the plain layout.

use super::window::Window;
use crate::{
    Options, Result,
    reader::Reader,
    row::{Header, RowBuffer},
};

pub(super) struct Log {
    /// Follows "it is not a line of".
    name: &'static str,
    parse: for<'a> fn(&'a str) -> Option<Line<'a>>,
    columns: &'static [&'static str],
    words: &'static [(&'static str, &'static str)],
    product: Option<&'static str>,
    /// Whether `ham.log` and `spam.log` hold mail of that label.
    is_labelled_by_name: bool,
}

#[derive(Default)]
struct Line<'a> {
    id: &'a str,
    outcome: &'a str,
    score: &'a str,
    label: &'a str,
    message_id: &'a str,
    skip: Option<&'static str>,
    remark: Option<&'static str>,
}

/// Each log has the first few of these.
const COLUMNS: [&str; 5] = ["id", "outcome", "score", "label", "mid"];

/// Greylisted mail is accepted when it is sent again. A soft reject is still deferred.
pub(crate) const RSPAMD_ACTIONS: &[(&str, &str)] = &[
    ("no action", "inbox"),
    ("greylist", "inbox"),
    ("add header", "junk"),
    ("rewrite subject", "junk"),
    ("quarantine", "admin-quarantine"),
    ("discard", "blocked"),
    ("soft reject", "error"),
];

const LOGS: [Log; 3] = [
    Log {
        name: "a mass-check log",
        parse: mass_check,
        columns: &COLUMNS,
        words: &[("Y", "junk"), (".", "inbox")],
        product: Some("spamassassin"),
        is_labelled_by_name: true,
    },
    Log {
        name: "a corpus_test log",
        parse: corpus_test,
        columns: COLUMNS.split_at(4).0,
        words: RSPAMD_ACTIONS,
        product: None,
        is_labelled_by_name: false,
    },
    Log {
        name: "a TREC result file",
        parse: trec,
        columns: COLUMNS.split_at(4).0,
        words: &[],
        product: None,
        is_labelled_by_name: false,
    },
];

const ID_LIST: Log = Log {
    name: "a list of Message-IDs",
    parse: message_id,
    columns: COLUMNS.split_at(1).0,
    words: &[],
    product: None,
    is_labelled_by_name: false,
};

pub(super) fn recognise(text: &[u8], options: &Options) -> Option<Log> {
    let first = text.split(|byte| *byte == b'\n').find(|line| !is_comment(line))?;
    let first = String::from_utf8_lossy(first);
    let may_be_list = options.listed.is_some() || !options.absent.is_empty();
    let mut logs = LOGS.into_iter().chain(may_be_list.then_some(ID_LIST));
    logs.find(|log| (log.parse)(first.trim()).is_some())
}

fn is_comment(line: &[u8]) -> bool {
    matches!(line.trim_ascii_start(), [] | [b'#', ..])
}

impl Log {
    pub fn read(&self, window: &mut Window, reader: &mut Reader) -> Result<()> {
        let mut header = Header::new(self.columns.iter().copied());
        (header.words, header.product) = (self.words, self.product);
        if !reader.offer(header)? {
            return Ok(());
        }
        let stem = reader.table.stem().to_lowercase();
        let by_name =
            if self.is_labelled_by_name && matches!(&*stem, "ham" | "spam") { &stem } else { "" };
        let (mut number, mut row) = (0, RowBuffer::default());
        while let Some(length) = window.line(number + 1)? {
            number += 1;
            let bytes = &window.rest()[..length];
            if !is_comment(bytes) {
                let text = str::from_utf8(bytes)
                    .map_or_else(|_| String::from_utf8_lossy(bytes), Into::into);
                match (self.parse)(text.trim()) {
                    None => reader.fail(number, format!("it is not a line of {}", self.name)),
                    Some(Line { skip: Some(reason), .. }) => reader.skip(reason),
                    Some(line) => {
                        let label = if line.label.is_empty() { by_name } else { line.label };
                        row.clear();
                        for (column, cell) in
                            [line.id, line.outcome, line.score, label, line.message_id]
                                .iter()
                                .enumerate()
                        {
                            row.set(column, cell.as_bytes());
                        }
                        reader.row(number, row.row())?;
                        if let Some(remark) = line.remark {
                            reader.output.remark(remark);
                        }
                    }
                }
            }
            window.consume(length);
        }
        Ok(())
    }
}

/// `Y 12 /mail/spam/1 RULE,RULE time=1,mid=<a@b>`
fn mass_check(line: &str) -> Option<Line<'_>> {
    let mut fields = line.split_ascii_whitespace();
    let outcome = fields.next().filter(|mark| matches!(*mark, "Y" | "."))?;
    let score = fields.next().filter(|score| score.parse::<f64>().is_ok())?;
    let id = fields.next()?;
    let extras = line.rsplit(' ').next()?;
    let message_id = extras.split(',').find_map(|extra| extra.strip_prefix("mid="));
    Some(Line { id, outcome, score, message_id: message_id.unwrap_or_default(), ..Line::default() })
}

/// `SPAM 9.50 add_header SYMBOL SYMBOL 0.012 results.log:/mail/spam/1`
fn corpus_test(line: &str) -> Option<Line<'_>> {
    let mut fields = line.splitn(4, ' ');
    let label = fields.next().filter(|label| matches!(*label, "HAM" | "SPAM"))?;
    let score = fields.next().filter(|score| score.parse::<f64>().is_ok())?;
    let outcome = fields.next()?;
    // No symbol holds a colon, but the log's name may, after a drive letter.
    let rest = fields.next()?;
    let is_drive = |at: usize| {
        rest[..at].rsplit(' ').next().is_some_and(|name| name.len() == 1)
            && rest[at..].starts_with(":\\")
    };
    let colon = rest.match_indices(':').map(|(at, _)| at).find(|at| !is_drive(*at))?;
    Some(Line { id: &rest[colon + 1..], outcome, score, label, ..Line::default() })
}

/// `file=../data/1 judge=spam class=spam score=0.99 user= genre= runid=a`, or with a bare path.
fn trec(text: &str) -> Option<Line<'_>> {
    let mut fields = text.split_ascii_whitespace();
    let path = fields.next()?;
    let label = fields.next()?.strip_prefix("judge=")?;
    let outcome = fields.next()?.strip_prefix("class=")?;
    let score = fields.find_map(|field| field.strip_prefix("score=")).unwrap_or_default();
    Some(Line {
        id: path.strip_prefix("file=").unwrap_or(path),
        outcome,
        score,
        label: if label == "unknown" { "" } else { label },
        message_id: "",
        skip: matches!(label, "HAM" | "SPAM").then_some("late feedback, not a test"),
        remark: ((outcome, score) == ("ham", "0")).then_some(
            "class=ham score=0 is counted as inbox, but the TREC toolkit also writes it for a \
             filter that crashed or ran out of time. Check the run's own log",
        ),
    })
}

fn message_id(line: &str) -> Option<Line<'_>> {
    let is_id = line.contains('@') && !line.contains([' ', '\t', ',', ';', '|', '\r']);
    is_id.then(|| Line { id: line.trim_matches('"'), ..Line::default() })
}
