//! Reads and edits `trial.toml`, keeping what people wrote in it.

use std::{fs, io::Write, path::Path};

use mailtrial_model::{
    Plan,
    plan::{Product, Source},
};
use serde::Serialize;
use toml_edit::{DocumentMut, Item, Table};

use crate::{Error, Result, Trial};

pub const NAME: &str = "trial.toml";

pub fn create(folder: &Path) -> Result<()> {
    match folder.join(NAME).exists() {
        true => read(folder).map(drop),
        false => write(folder, &include_str!("trial.toml").replace("{salt}", &new_salt(folder)?)),
    }
}

fn new_salt(folder: &Path) -> Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes)
        .map_err(|error| Error::at(folder)(std::io::Error::other(error.to_string())))?;
    Ok(mailtrial_model::hex(&bytes))
}

pub fn read(folder: &Path) -> Result<Plan> {
    Plan::parse(&text(folder)?).map_err(|error| invalid(folder, error))
}

fn text(folder: &Path) -> Result<String> {
    let path = folder.join(NAME);
    let bytes = fs::read(&path).map_err(Error::at(&path))?;
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(text.into_owned()),
        _ => Err(invalid(folder, "it is not UTF-8. Save it again as UTF-8")),
    }
}

fn write(folder: &Path, text: &str) -> Result<()> {
    let path = folder.join(NAME);
    let save = || {
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        draft.write_all(text.as_bytes())?;
        draft.as_file().sync_data()?;
        draft.persist(&path).map(drop).map_err(|failure| failure.error)
    };
    save().map_err(Error::at(&path))
}

fn invalid(folder: &Path, problem: impl ToString) -> Error {
    Error::Plan { path: folder.join(NAME), problem: problem.to_string().trim_end().into() }
}

impl Trial {
    /// Writes a salt into a plan that has none.
    pub fn ensure_salt(&mut self) -> Result<()> {
        if self.plan.salt.is_none() {
            let salt = format!("salt = \"{}\"\n", new_salt(&self.folder)?);
            write(&self.folder, &(salt + &text(&self.folder)?))?;
            self.plan = read(&self.folder)?;
        }
        Ok(())
    }

    /// Writes the product into the plan, in place of any other of its name.
    pub fn set_product(&mut self, name: &str, product: &Product) -> Result<()> {
        self.set_in_plan("products", name, Some(product))
    }

    /// Takes the product out of the plan, and so out of reports. Its observations stay.
    pub fn remove_product(&mut self, name: &str) -> Result<()> {
        self.set_in_plan("products", name, None::<&Product>)
    }

    /// Takes out whose consent covered a source, once its mail is gone.
    pub fn remove_consent(&mut self, name: &str) -> Result<()> {
        let Some(source) = self.plan.sources.get(name) else { return Ok(()) };
        let rest = Source { consent: None, consent_until: None, ..source.clone() };
        self.set_in_plan("sources", name, Some(&rest).filter(|rest| **rest != Source::default()))
    }

    /// Writes or removes the table `[section.name]`.
    fn set_in_plan(
        &mut self,
        section: &str,
        name: &str,
        value: Option<&impl Serialize>,
    ) -> Result<()> {
        assert!(self.lock.is_some(), "the trial was opened to read");
        let folder = &self.folder;
        let parse =
            |text: &str| text.parse::<DocumentMut>().map_err(|error| invalid(folder, error));
        let mut document = parse(&text(folder)?)?;
        let mut implicit = Table::new();
        implicit.set_implicit(true);
        // Comments at the end of the file belong above what is added.
        let trailing = document.trailing().as_str().unwrap_or_default().to_owned();
        let entries = document.entry(section).or_insert(Item::Table(implicit));
        let entries = entries
            .as_table_like_mut()
            .ok_or_else(|| invalid(folder, format!("{section} is not a table")))?;
        match value {
            Some(value) => {
                let written =
                    toml_edit::ser::to_document(value).map_err(|error| invalid(folder, error))?;
                let mut table = Table::new();
                for (key, item) in written.iter() {
                    let inner = item.as_inline_table().map(|inner| inner.clone().into_table());
                    table.insert(key, inner.map_or_else(|| item.clone(), Item::Table));
                }
                table.decor_mut().set_prefix(trailing + "\n");
                entries.insert(name, Item::Table(table));
                document.set_trailing("");
            }
            None => {
                let removed = entries.remove(name);
                let above =
                    removed.as_ref().and_then(|item| item.as_table()?.decor().prefix()?.as_str());
                document.set_trailing(
                    above.unwrap_or_default().trim_end_matches(' ').to_owned() + &trailing,
                );
            }
        }
        let text = document.to_string();
        self.plan = Plan::parse(&text).map_err(|error| invalid(folder, error))?;
        write(folder, &text)
    }
}
