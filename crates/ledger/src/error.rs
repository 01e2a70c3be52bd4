use std::{
    io,
    path::{Path, PathBuf},
};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "there is no trial in {0}. Start one with `mailtrial init DIR`, or name one with `-C DIR`"
    )]
    NoTrial(PathBuf),
    #[error("{0} already holds a trial")]
    Exists(PathBuf),
    #[error(
        "{0} holds other files, and a trial's folder is made private. Name a new or empty folder"
    )]
    NotEmpty(PathBuf),
    #[error(
        "another mailtrial command is changing this trial. Wait for it to end, and run this again"
    )]
    Busy,
    #[error(
        "this trial has format {found}, and this mailtrial reads up to {known}. Upgrade mailtrial"
    )]
    Newer { found: u32, known: u32 },
    #[error("{path} is not a valid plan: {problem}")]
    Plan { path: PathBuf, problem: String },
    #[error(
        "the plan is locked, and trial.toml has changed {}. Undo that, or accept it with \
         `mailtrial amend --reason TEXT`",
        mailtrial_model::figures::list(.0.iter().map(ToString::to_string))
    )]
    Unamended(Vec<mailtrial_model::plan::Change>),
    #[error(
        "forgotten mail cannot be erased from the journal while another command reads the trial. \
         Wait for it to end, and run this again"
    )]
    StillRead,
    #[error(
        "trial.toml says that the consent for source {0:?} has lapsed, and the trial has no such source. \
         Correct the name, or remove the entry"
    )]
    UnknownSource(String),
    #[error("{path} fails the check: {problem}")]
    Bundle { path: PathBuf, problem: String },
    #[error("the trial is damaged: {0}. Restore it from a copy")]
    Damaged(String),
    #[error("the disk is full. What was saved is safe: free some space and run this again")]
    DiskFull,
    #[error("could not use {path}: {problem}")]
    File { path: PathBuf, problem: io::Error },
    #[error("could not use the trial's ledger: {0}")]
    Sqlite(rusqlite::Error),
}

impl Error {
    pub(crate) fn at(path: &Path) -> impl Fn(io::Error) -> Error + '_ {
        move |problem| match problem.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Error::DiskFull,
            _ => Error::File { path: path.into(), problem },
        }
    }
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(rusqlite::ErrorCode::DiskFull) => Error::DiskFull,
            Some(rusqlite::ErrorCode::DatabaseBusy) => Error::Busy,
            _ => Error::Sqlite(error),
        }
    }
}

impl From<rusqlite::types::FromSqlError> for Error {
    fn from(error: rusqlite::types::FromSqlError) -> Self {
        Error::Damaged(error.to_string())
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Error::Damaged(error.to_string())
    }
}

impl From<mailtrial_model::UnknownWord> for Error {
    fn from(error: mailtrial_model::UnknownWord) -> Self {
        Error::Damaged(error.to_string())
    }
}
