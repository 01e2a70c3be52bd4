//! A folder of part files, as Spark, Hive and warehouse exports write a large table.

use std::{fs, io, path::Path};

use crate::{Error, Result, Role, Table, table::Origin};

/// Folders that say which of the files beside them still count.
const TRANSACTION_LOGS: [&str; 2] = ["_delta_log", ".hoodie"];

impl Table {
    /// If it is a folder on this machine: the path within it of every file below it.
    pub fn files(&self) -> Result<Option<Vec<String>>> {
        let Origin::File(path) = &self.origin else { return Ok(None) };
        let files = path.is_dir().then(|| files_below(path)).transpose();
        files.map_err(|error| Error::new(error).within(&self.name))
    }

    /// The part files of this folder, in order of their names. `files` is as [`Table::files`] gives it.
    pub fn part_files(&self, mut files: Vec<String>) -> Result<Vec<Table>> {
        let refusal = |problem: String| Error::new(problem).within(&self.name);
        files.iter().try_for_each(|file| check(file)).map_err(refusal)?;
        files.retain(|file| !file.split('/').any(is_hidden));
        if files.is_empty() {
            return Err(refusal("the folder has no table in it".into()));
        }
        files.sort();
        let part = |file: &String| {
            let name = format!("{}/{file}", self.name.trim_end_matches('/'));
            let (origin, folder) = (Origin::File(name.clone().into()), Some(self.name.clone()));
            Table { name, origin, folder, ..self.clone() }
        };
        Ok(files.iter().map(part).collect())
    }
}

fn files_below(folder: &Path) -> io::Result<Vec<String>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let (path, name) = (entry.path(), entry.file_name());
        let name = name.to_string_lossy();
        match path.is_dir() {
            true => files.extend(files_below(&path)?.iter().map(|file| format!("{name}/{file}"))),
            false => files.push(name.into()),
        }
    }
    Ok(files)
}

/// Such as `_SUCCESS` and checksums. `_day=1` is a folder of rows.
fn is_hidden(name: &str) -> bool {
    name.starts_with('.') || name.starts_with('_') && !name.contains('=')
}

/// Refuses a folder whose files are not the whole table, or are more than it.
fn check(file: &str) -> Result<(), String> {
    if file.ends_with("._COPYING_") || file.split('/').any(|name| name == "_temporary") {
        return Err(format!(
            "{file} shows that it is still being written, or that the writing failed. Wait, or \
             write it again"
        ));
    }
    for folder in file.rsplit('/').skip(1) {
        if TRANSACTION_LOGS.contains(&folder) {
            return Err(format!(
                "it has a {folder} folder, so its files may hold rows that were deleted or \
                 replaced. Write the table out as plain Parquet"
            ));
        }
        let column = folder.split_once('=').map_or("", |(column, _)| column);
        if column.eq_ignore_ascii_case("vendor") || column.parse::<Role>().is_ok() {
            return Err(format!(
                "its column {column} is in the names of folders, such as {folder}, and those are \
                 not read. Write that column into the files, or for products name each folder as \
                 PRODUCT=FOLDER"
            ));
        }
    }
    Ok(())
}
