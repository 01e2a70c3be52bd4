//! Creates and opens the trial folder.

use std::{
    fs::{self, File, TryLockError},
    path::{Path, PathBuf},
    thread,
    time::Duration,
};

use mailtrial_model::Plan;
use rusqlite::{Connection, OpenFlags};

use crate::{Error, Result, plan_file};

const FORMAT: u32 = 1;
const LEDGER: &str = "ledger.sqlite";
const LOCK: &str = "write.lock";
/// Long enough for a short command to end, and short enough that a refusal is prompt.
const LOCK_WAIT: Duration = Duration::from_secs(2);

pub struct Trial {
    pub folder: PathBuf,
    pub plan: Plan,
    pub(crate) ledger: Connection,
    /// Held by the one command that may write. The system releases it if that command dies.
    pub(crate) lock: Option<File>,
}

impl Trial {
    /// Starts a trial in a folder that is new, empty, or holds only a plan.
    pub fn create(folder: &Path) -> Result<Trial> {
        if Trial::is_in(folder) {
            return Err(Error::Exists(folder.into()));
        }
        fs::create_dir_all(folder).map_err(Error::at(folder))?;
        for entry in fs::read_dir(folder).map_err(Error::at(folder))? {
            let name = entry.map_err(Error::at(folder))?.file_name();
            if name != plan_file::NAME && !name.to_string_lossy().starts_with('.') {
                return Err(Error::NotEmpty(folder.into()));
            }
        }
        #[cfg(unix)]
        fs::set_permissions(folder, std::os::unix::fs::PermissionsExt::from_mode(0o700))
            .map_err(Error::at(folder))?;
        plan_file::create(folder)?;

        // Built under another name, so that no ledger is ever half made.
        let draft = tempfile::NamedTempFile::new_in(folder).map_err(Error::at(folder))?;
        let draft = draft.into_temp_path();
        Connection::open(&draft)?.execute_batch(&format!(
            "PRAGMA page_size = 8192; BEGIN; {} PRAGMA user_version = {FORMAT}; COMMIT;
             PRAGMA journal_mode = WAL;",
            include_str!("schema.sql")
        ))?;
        draft.persist(folder.join(LEDGER)).map_err(|failure| Error::at(folder)(failure.error))?;
        Trial::open_to_write(folder)
    }

    pub fn is_in(folder: &Path) -> bool {
        folder.join(LEDGER).is_file()
    }

    /// The canonical paths of the files that make up the trial.
    pub fn own_files(&self) -> Vec<PathBuf> {
        files_in(&fs::canonicalize(&self.folder).unwrap_or_else(|_| self.folder.clone()))
    }

    /// Whether this is one of the files that make up some trial.
    pub fn owns(path: &Path) -> bool {
        let Ok(path) = path.canonicalize() else { return false };
        path.parent().is_some_and(|folder| Trial::is_in(folder) && files_in(folder).contains(&path))
    }

    /// Opens the trial as it stands now. Later changes by other commands are not seen.
    pub fn open(folder: &Path) -> Result<Trial> {
        Trial::open_as_edited(folder)?.unless_departed()
    }

    /// Opens to read even if a locked plan has been edited, for those who will say so.
    pub fn open_as_edited(folder: &Path) -> Result<Trial> {
        let trial = Trial::connect(folder, None)?;
        trial.ledger.execute_batch("BEGIN")?;
        Ok(trial)
    }

    pub fn open_to_write(folder: &Path) -> Result<Trial> {
        Trial::open_to_amend(folder)?.unless_departed()
    }

    /// Opens to write even if a locked plan has been edited.
    pub fn open_to_amend(folder: &Path) -> Result<Trial> {
        if !Trial::is_in(folder) {
            return Err(Error::NoTrial(folder.into()));
        }
        let path = folder.join(LOCK);
        let lock = File::create(&path).map_err(Error::at(&path))?;
        for _ in 0..100 {
            match lock.try_lock() {
                Ok(()) => {
                    let trial = Trial::connect(folder, Some(lock))?;
                    return trial.scrub().map(|()| trial);
                }
                Err(TryLockError::WouldBlock) => thread::sleep(LOCK_WAIT / 100),
                Err(TryLockError::Error(error)) => return Err(Error::at(&path)(error)),
            }
        }
        Err(Error::Busy)
    }

    /// A connection for another thread, if one can see just what this one does.
    pub(crate) fn twin(&self) -> Result<Option<Trial>> {
        let twin = Trial::open_as_edited(&self.folder)?;
        let has_unsaved = self.lock.is_some() && !self.ledger.is_autocommit();
        Ok((!has_unsaved && twin.revision()? == self.revision()?).then_some(twin))
    }

    fn connect(folder: &Path, lock: Option<File>) -> Result<Trial> {
        if !Trial::is_in(folder) {
            return Err(Error::NoTrial(folder.into()));
        }
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let ledger = Connection::open_with_flags(folder.join(LEDGER), flags)?;
        match ledger.pragma_query_value(None, "user_version", |row| row.get(0))? {
            FORMAT => {}
            0 => return Err(Error::Damaged(format!("{LEDGER} is not a ledger"))),
            found => return Err(Error::Newer { found, known: FORMAT }),
        }
        // With a write-ahead log, NORMAL survives a killed process and stays whole in a power cut.
        ledger.execute_batch(
            "PRAGMA synchronous = NORMAL; PRAGMA temp_store = MEMORY; PRAGMA wal_autocheckpoint = 8000",
        )?;
        if lock.is_some() {
            ledger.execute_batch("PRAGMA cache_size = -65536")?;
        }
        ledger.set_prepared_statement_cache_capacity(64);
        Ok(Trial { folder: folder.into(), plan: plan_file::read(folder)?, ledger, lock })
    }
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let logs = ["-wal", "-shm"].map(|ending| folder.join(format!("{LEDGER}{ending}")));
    let files = [LEDGER, LOCK, plan_file::NAME, crate::pack::NAME, crate::cache::NAME]
        .map(|name| folder.join(name));
    files.into_iter().chain(logs).collect()
}
