//! Where a report goes: standard output, and the files that the user asks for.

use std::{
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{Context as _, Result, ensure};
use mailtrial_ledger::Trial;
use mailtrial_model::report::Report;
use serde::Serialize;

use crate::{
    context::{Context, note},
    render::{self, Document, html, markdown, sheets},
};

#[derive(clap::Args, Default)]
pub struct Output {
    /// Also write the report as one self-contained web page
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,

    /// Also write it as Markdown
    #[arg(long, value_name = "FILE")]
    pub markdown: Option<PathBuf>,

    /// Also write its figures as CSV files in this folder
    #[arg(long, value_name = "DIR")]
    pub csv: Option<PathBuf>,

    /// Also print what the web page folds away: every comparison, threshold and rule
    #[arg(long)]
    pub full: bool,
}

impl Output {
    /// Refuses to write over any of these.
    pub fn spare<'a>(&self, inputs: impl Iterator<Item = &'a Path>) -> Result<()> {
        let outputs = [&self.html, &self.markdown].into_iter().flatten();
        let outputs: Vec<_> = outputs.flat_map(|path| path.canonicalize()).collect();
        for input in inputs.filter(|_| !outputs.is_empty()) {
            let is_output = input.canonicalize().is_ok_and(|input| outputs.contains(&input));
            ensure!(
                !is_output,
                "{} is an input. Write the report to another file",
                input.display()
            );
        }
        Ok(())
    }

    pub fn write(&self, context: &Context, report: &Report) -> Result<()> {
        self.write_with(context, report, report, Document::default())
    }

    /// The same with more to say: `json` holds the report's fields, and `appendix` follows its text.
    pub fn write_with(
        &self,
        context: &Context,
        report: &Report,
        json: &impl Serialize,
        appendix: Document,
    ) -> Result<()> {
        let mut document = render::report::document(report);
        document.blocks.extend(appendix.blocks);
        if let Some(path) = &self.html {
            save(path, html::render(&document).as_bytes())?;
        }
        if let Some(path) = &self.markdown {
            save(path, markdown::render(&document).as_bytes())?;
        }
        if let Some(folder) = &self.csv {
            std::fs::create_dir_all(folder)
                .with_context(|| format!("could not make the folder {}", folder.display()))?;
            for (name, content) in sheets::render(report)? {
                save(&folder.join(name), &content)?;
            }
        }
        context.print(json, || if self.full { document.unfolded() } else { document })?;
        for path in [&self.html, &self.markdown, &self.csv].into_iter().flatten() {
            note(&format!("Wrote {}", path.display()));
        }
        Ok(())
    }
}

/// Saves the document in the format that the file's ending names.
pub fn save_document(path: &Path, document: &render::Document) -> Result<()> {
    let render = match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
        Some("html" | "htm") => html::render,
        Some("md") => markdown::render,
        _ => render::text::render,
    };
    save(path, render(document).as_bytes())
}

/// Replaces the file in one step, so that it is never seen half written.
pub fn save(path: &Path, content: &[u8]) -> Result<()> {
    ensure!(!Trial::owns(path), "{} is part of a trial. Write to another file", path.display());
    let write = || -> std::io::Result<()> {
        // A device or a pipe, such as /dev/stdout, must be written to and not replaced.
        if path.symlink_metadata().is_ok_and(|found| !found.is_file()) {
            return std::fs::write(path, content);
        }
        #[cfg_attr(not(unix), expect(unused_mut))]
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        let mut draft = builder.tempfile_in(path.parent().unwrap_or(Path::new(".")))?;
        draft.write_all(content)?;
        draft.persist(path).map(drop).map_err(|failure| failure.error)
    };
    write().with_context(|| format!("could not write {}", path.display()))
}
