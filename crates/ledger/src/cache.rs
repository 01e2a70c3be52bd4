//! `status.cache`: one answer that took all of the ledger to work out, until anything changes.

use std::{fs, io::Write};

use crate::{Result, Trial};

pub(crate) const NAME: &str = "status.cache";

impl Trial {
    /// What `compute` gives, or gave for this ledger and plan. `key` is all else that it depends on.
    pub fn cached<E: From<crate::Error>>(
        &self,
        key: &str,
        compute: impl FnOnce() -> Result<String, E>,
    ) -> Result<String, E> {
        let state = format!("{} {:?} {key}", self.revision()?, self.plan);
        let (stamp, path) = (blake3::hash(state.as_bytes()).to_hex(), self.folder.join(NAME));
        if let Some(answer) = fs::read_to_string(&path).unwrap_or_default().strip_prefix(&*stamp) {
            return Ok(answer.into());
        }
        let answer = compute()?;
        // A folder that cannot be written to goes without.
        let _ = tempfile::NamedTempFile::new_in(&self.folder).and_then(|mut draft| {
            draft.write_all(format!("{stamp}{answer}").as_bytes())?;
            Ok(draft.persist(path)?)
        });
        Ok(answer)
    }

    pub(crate) fn revision(&self) -> Result<i64> {
        Ok(self.ledger.query_row("SELECT number FROM revision", [], |row| row.get(0))?)
    }
}
