//! The folder that the steps of a job share: `job.json`, `parcels/SHARD/` and `partials/`.

use std::{
    fs,
    io::ErrorKind,
    path::{Path, PathBuf},
};

use anyhow::{Context as _, Result, anyhow, ensure};
use clap::Parser;
use mailtrial_model::Plan;
use mailtrial_tables::{Table, shards};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::{
    commands::score::{NO_TABLE, Score},
    output::save,
};

const DESCRIPTION: &str = "job.json";
const VERSION: &str = env!("CARGO_PKG_VERSION");

pub struct Folder(pub PathBuf);

/// A job as it is stored. Whatever the arguments leave to the machine that they were typed on is
/// settled here, so that every step reads them alike.
#[derive(Serialize, Deserialize)]
pub struct Description {
    version: String,
    arguments: Vec<String>,
    shards: usize,
    plan: Plan,
    as_of: Option<i64>,
    tables: Vec<StoredTable>,
}

#[derive(Serialize, Deserialize)]
struct StoredTable {
    name: String,
    product: Option<String>,
    folder: Option<String>,
    labels_only: bool,
}

impl Description {
    pub fn new(
        arguments: Vec<String>,
        score: &Score,
        tables: &[Table],
        shards: usize,
    ) -> Result<Self> {
        ensure!(!tables.is_empty(), NO_TABLE);
        ensure!(
            !tables.iter().any(Table::is_standard_input),
            "a job cannot read standard input. Save that table as a file"
        );
        let stored = |table: &Table| {
            let Table { name, product, folder, labels_only, .. } = table.clone();
            StoredTable { name, product, folder, labels_only }
        };
        let (plan, as_of) = (score.plan()?, score.as_of());
        let tables = tables.iter().map(stored).collect();
        Ok(Description { version: VERSION.into(), arguments, shards, plan, as_of, tables })
    }
}

impl Folder {
    /// Refuses a folder that is in use, whose results could pass for those of the new job.
    pub fn create(&self, description: &Description) -> Result<()> {
        ensure!(
            files(&self.0)?.is_empty(),
            "{} is not empty. Give each job a new folder",
            self.0.display()
        );
        save_in(&self.0, DESCRIPTION, &serde_json::to_vec(description)?).map(drop)
    }

    pub fn job(&self) -> Result<(shards::Job, Score)> {
        let path = self.0.join(DESCRIPTION);
        let unreadable =
            || format!("could not read {}, which `cluster prepare` writes", path.display());
        let bytes = fs::read(&path).with_context(unreadable)?;
        let Description { version, arguments, shards, plan, as_of, tables } =
            serde_json::from_slice(&bytes).with_context(unreadable)?;
        ensure!(
            version == VERSION,
            "mailtrial {version} prepared this job, and this is {VERSION}. Use one version for every step"
        );
        ensure!((1..=shards::MOST).contains(&shards), unreadable());
        let table = |stored: StoredTable| {
            let mut table = Table::from_path(Path::new(&stored.name));
            (table.product, table.folder) = (stored.product, stored.folder);
            table.labels_only = stored.labels_only;
            table
        };
        let tables: Vec<_> = tables.into_iter().map(table).collect();
        let score = parse_score(&arguments)?;
        let (fingerprint, options) = (xxh3_64(&bytes), score.tables.options(&[], None));
        Ok((shards::Job { fingerprint, tables, shards, options, plan, as_of }, score))
    }

    pub fn parcels(&self, shard: usize) -> PathBuf {
        self.0.join("parcels").join(shard.to_string())
    }

    pub fn partials(&self) -> PathBuf {
        self.0.join("partials")
    }
}

pub fn parse_score(arguments: &[String]) -> Result<Score> {
    #[derive(Parser)]
    #[command(name = "mailtrial score", no_binary_name = true)]
    struct Arguments {
        #[command(flatten)]
        score: Score,
    }

    let parsed = Arguments::try_parse_from(arguments);
    let parsed =
        parsed.map_err(|error| anyhow!("{}", error.to_string().trim_start_matches("error: ")))?;
    Ok(parsed.score)
}

/// All that is in a folder, but for the drafts of a step that was killed.
pub fn files(folder: &Path) -> Result<Vec<PathBuf>> {
    let listed = fs::read_dir(folder).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let mut entries = match listed {
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        listed => listed.with_context(|| format!("could not read {}", folder.display()))?,
    };
    entries.retain(|entry| !entry.file_name().to_string_lossy().starts_with('.'));
    entries.sort_by_key(fs::DirEntry::file_name);
    Ok(entries.iter().map(fs::DirEntry::path).collect())
}

pub fn save_in(folder: &Path, name: &str, content: &[u8]) -> Result<PathBuf> {
    fs::create_dir_all(folder)
        .with_context(|| format!("could not make the folder {}", folder.display()))?;
    let path = folder.join(name);
    save(&path, content).map(|()| path)
}
