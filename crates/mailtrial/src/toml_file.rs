//! Reads a TOML file that is named on the command line.

use std::{fs, path::Path};

use anyhow::{Context, Result, ensure};

pub fn read<T, E: Into<anyhow::Error>>(path: &Path, parse: fn(&str) -> Result<T, E>) -> Result<T> {
    let read = || {
        let bytes = fs::read(path)?;
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
        ensure!(!is_malformed, "it is not UTF-8. Save it again as UTF-8");
        parse(&text).map_err(Into::into)
    };
    read().with_context(|| format!("could not read {}", path.display()))
}
