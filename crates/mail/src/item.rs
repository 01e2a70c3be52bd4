//! What a [`Reader`](crate::Reader) finds.

use std::{fmt, io, sync::Arc};

use mailtrial_model::Label;

use crate::{
    Filing,
    limits::{self, MEGABYTE},
};

#[derive(Debug)]
pub struct Item {
    pub place: Place,
    pub found: Found,
}

#[derive(Debug)]
pub enum Found {
    Mail(Mail),
    Skipped(Skip),
    Failed(Problem),
}

#[derive(Clone, Debug, Default)]
pub struct Mail {
    pub bytes: Vec<u8>,
    pub filing: Arc<Filing>,
    /// Made from an Outlook item's properties: not the bytes that were sent.
    pub rebuilt: bool,
    /// From a TREC index.
    pub label: Option<Label>,
    /// The time on the mbox separator, in milliseconds since the Unix epoch.
    pub filed: Option<i64>,
    /// How many `>From ` lines lost a `>`.
    pub unquoted_lines: u64,
}

/// Written `samples.zip/inbox.mbox#3@10412`, and with `+2` for the second message attached there.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Place {
    /// The file, and then the names inside its archives.
    pub path: Arc<str>,
    /// In a mailbox or an index, from 1.
    pub number: Option<u64>,
    /// Of the separator line, in an mbox.
    pub offset: Option<u64>,
    pub attachment: Option<u64>,
}

/// Why an item is no sample.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Skip {
    NotMail,
    Empty,
    Housekeeping,
    Deleted,
    Link,
    OutlookItem,
    Index,
    NothingAttached,
    InlineForward,
}

/// Why an item that may hold mail could not be read.
#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error("could not be read: {0}")]
    Io(io::Error),
    #[error("is damaged: {0}")]
    Damaged(String),
    #[error("is {0}")]
    Unsupported(String),
    #[error("is named or filed as mail, but does not start with mail headers")]
    NoHeaders,
    #[error("needs a password. Put it in a variable and name that with --password-env")]
    NoPassword,
    #[error("did not open: the password is wrong")]
    WrongPassword,
    #[error("is larger than the limit of {} MB for a message", limits::MESSAGE_BYTES / MEGABYTE)]
    MessageSize,
    #[error("has a line longer than the limit of {} MB", limits::LINE_BYTES / MEGABYTE)]
    LineLength,
    #[error("has MIME parts nested deeper than the limit of {}", limits::MIME_DEPTH)]
    MimeDepth,
    #[error("has archives nested deeper than the limit of {}", limits::ARCHIVE_DEPTH)]
    ArchiveDepth,
    #[error(
        "expands past the limit of {} times its size, as an archive bomb does. If you trust it, \
         unpack it first",
        limits::EXPANSION_RATIO
    )]
    Expansion,
    #[error(
        "is past the limit of {} MB for a zip or Outlook file inside an archive or a pipe. Give it \
         as a file of its own",
        limits::HELD_BYTES / MEGABYTE
    )]
    HeldSize,
}

impl Skip {
    pub fn reason(self) -> &'static str {
        match self {
            Skip::NotMail => "not mail",
            Skip::Empty => "empty",
            Skip::Housekeeping => "a program's own file",
            Skip::Deleted => "marked as deleted",
            Skip::Link => "a link or a device",
            Skip::OutlookItem => "an Outlook item that is not mail",
            Skip::Index => "a TREC index that was not named",
            Skip::NothingAttached => "no mail attached",
            Skip::InlineForward => "forwarded inline, without its headers",
        }
    }
}

impl Problem {
    pub(crate) fn damaged(what: &str) -> Self {
        Problem::Damaged(what.into())
    }
}

/// A problem may have travelled through a decoder, inside an I/O error.
impl From<io::Error> for Problem {
    fn from(error: io::Error) -> Self {
        use io::ErrorKind::{InvalidData, InvalidInput, UnexpectedEof};
        error.downcast().unwrap_or_else(|error| match error.kind() {
            UnexpectedEof => Problem::damaged("it is cut short"),
            InvalidData | InvalidInput => Problem::Damaged(error.to_string()),
            // The zip library finds out at the first read that it lacks a method.
            _ => error.downcast::<zip::result::ZipError>().map_or_else(Problem::Io, Problem::from),
        })
    }
}

impl Place {
    pub(crate) fn of(path: &str) -> Self {
        Place { path: path.into(), ..Place::default() }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.path)?;
        for (mark, number) in [('#', self.number), ('@', self.offset), ('+', self.attachment)] {
            if let Some(number) = number {
                write!(formatter, "{mark}{number}")?;
            }
        }
        Ok(())
    }
}
