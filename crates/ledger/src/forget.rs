//! Removes mail for good: from the pack, the ledger, its free pages and its journal.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
};

use mailtrial_model::Act;
use rusqlite::params;

use crate::{Error, Number, Result, Trial, pack};

/// What to remove.
#[derive(Default)]
pub struct Forgetting {
    pub messages: Vec<Number>,
    /// A source whose labels go too, even from messages that stay because another source has them.
    pub source: Option<String>,
    /// Drops the stored mail and the filters' replies, and keeps labels and verdicts.
    pub bodies_only: bool,
}

const DOOMED: &str = "(SELECT value FROM json_each(?1))";

impl Trial {
    /// The messages that this source holds, each with whether another source holds it too.
    pub fn messages_of_source(&self, name: &str) -> Result<Vec<(Number, bool)>> {
        let query =
            "SELECT message, max(name != ?1) FROM labels JOIN sources ON sources.id = source
                     GROUP BY message HAVING max(name = ?1)";
        self.select(query, [name], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    /// The messages that were observed for this recipient.
    pub fn messages_observed_for(&self, address: &str) -> Result<Vec<Number>> {
        // Microsoft's copies have their network id after the address.
        let query = "SELECT DISTINCT message FROM observations
                     WHERE substr(recipient || ' ', 1, length(?1) + 1) = ?1 || ' ' COLLATE NOCASE";
        self.select(query, [address], |row| row.get(0))
    }

    /// The messages from before this time. When it was delivered, added or dated: whichever is the
    /// earliest counts, so that a forged or missing date cannot keep a message for ever.
    pub fn messages_before(&self, time: i64) -> Result<Vec<Number>> {
        let query = "SELECT id FROM messages WHERE date < ?1
                     UNION SELECT message FROM observations WHERE time < ?1
                     UNION SELECT message FROM deliveries WHERE time < ?1
                     UNION SELECT message FROM labels WHERE time < ?1";
        self.select(query, [time], |row| row.get(0))
    }

    pub fn forget(&self, Forgetting { messages, source, bodies_only }: &Forgetting) -> Result<()> {
        let mut writer = self.writer()?;
        let numbers = format!("{messages:?}");
        let execute = |statement: String| self.ledger.execute(&statement, [&numbers]);
        let observed = format!("(SELECT id FROM observations WHERE message IN {DOOMED})");
        // A reason may quote the message.
        execute(format!(
            "UPDATE events SET act = json_set(act, '$.reason', 'forgotten with its mail')
             WHERE act ->> 'kind' = 'relabel'
             AND act ->> 'reason' IN (SELECT reason FROM labels WHERE message IN {DOOMED})"
        ))?;
        if *bodies_only {
            execute(format!("UPDATE labels SET reason = NULL WHERE message IN {DOOMED}"))?;
            execute(format!(
                "UPDATE deliveries SET sender = NULL, subject = NULL WHERE message IN {DOOMED}"
            ))?;
            // A reply or a problem may quote the message.
            execute(format!(
                "UPDATE evidence SET raw = NULL, problem = NULL WHERE observation IN {observed}"
            ))?;
            execute(format!(
                "UPDATE messages SET size = NULL, pack_offset = NULL, pack_length = NULL WHERE id IN {DOOMED}"
            ))?;
        } else {
            execute(format!("DELETE FROM evidence WHERE observation IN {observed}"))?;
            // Asked of the schema, so that a new table cannot be overlooked.
            let query = "SELECT tables.name FROM sqlite_schema AS tables, pragma_table_info(tables.name) AS columns
                         WHERE tables.type = 'table' AND columns.name = 'message'";
            for table in self.select(query, [], |row| row.get::<_, String>(0))? {
                execute(format!("DELETE FROM {table} WHERE message IN {DOOMED}"))?;
            }
            execute(format!("DELETE FROM messages WHERE id IN {DOOMED}"))?;
            let of_source =
                "DELETE FROM labels WHERE source IN (SELECT id FROM sources WHERE name = ?)";
            self.ledger.execute(of_source, params![source])?;
            self.ledger.execute("DELETE FROM sources WHERE id NOT IN (SELECT source FROM labels WHERE source NOT NULL)", [])?;
        }
        self.ledger.execute("UPDATE pack SET needs_scrub = 1", [])?;
        writer.log([Act::Forget { messages: messages.len() as u64, bodies_only: *bodies_only }])?;
        writer.commit()?;
        drop(writer);
        self.scrub()
    }

    /// Erases the bytes that `forget` left behind. If that is interrupted, the next command that
    /// writes finishes it.
    pub(crate) fn scrub(&self) -> Result<()> {
        if !self.ledger.query_row("SELECT needs_scrub FROM pack", [], |row| row.get(0))? {
            return Ok(());
        }
        let cache = self.folder.join(crate::cache::NAME);
        if cache.exists() {
            std::fs::remove_file(&cache).map_err(Error::at(&cache))?;
        }
        let query = "SELECT pack_offset, pack_length FROM messages WHERE pack_offset NOT NULL";
        let mut kept: Vec<(u64, u64)> =
            self.select(query, [], |row| Ok((row.get(0)?, row.get(1)?)))?;
        kept.sort_unstable();
        let path = self.folder.join(pack::NAME);
        let zero_gaps = || -> io::Result<()> {
            let mut file = File::options().write(true).open(&path)?;
            let mut position = 0;
            for (offset, length) in kept.iter().copied().chain([(file.metadata()?.len(), 0)]) {
                if offset > position {
                    file.seek(SeekFrom::Start(position))?;
                    io::copy(&mut io::repeat(0).take(offset - position), &mut file)?;
                }
                position = offset + length;
            }
            file.sync_data()
        };
        zero_gaps().map_err(Error::at(&path))?;
        // VACUUM's scratch copy has only what is kept, and is too large for memory.
        self.ledger
            .execute_batch("PRAGMA temp_store = FILE; VACUUM; PRAGMA temp_store = MEMORY")?;
        if self.ledger.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))? {
            return Err(Error::StillRead);
        }
        self.ledger.execute("UPDATE pack SET needs_scrub = 0", [])?;
        Ok(())
    }
}
