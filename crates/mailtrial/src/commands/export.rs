use std::path::{Path, PathBuf};

use anyhow::Result;
use mailtrial_ledger::bundle_file;
use mailtrial_model::{Act, Bundle, Instant, figures::messages, sha256};
use serde_json::json;

use crate::{
    context::{Context, Exit, quoted},
    output::save,
    render::Document,
};

/// Write a bundle from which anyone can recompute the report. It holds no mail, address or subject
#[derive(clap::Args)]
#[command(after_help = "Example:\n  mailtrial export spring.bundle")]
pub struct Export {
    /// Where to write it
    file: PathBuf,

    /// Take the verdicts as they stood at this time [default: the latest time in the evidence]
    #[arg(long, value_name = "TIME")]
    as_of: Option<Instant>,
}

impl Export {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let mut trial = context.open_to_write()?;
        trial.ensure_salt()?;
        let mut writer = trial.writer()?;
        writer.log([Act::Export])?;
        let as_of = self.as_of.map(Instant::millis);
        let loaded = trial.load(as_of)?;
        let history = super::report::history(&trial, &loaded, as_of)?;
        let bundle = Bundle::new(&trial.plan, loaded.rows, &loaded.keys, history);
        let checksum = write(&self.file, &bundle)?;
        writer.commit()?;
        let file = self.file.to_string_lossy();
        context.print(&json!({ "file": file, "messages": bundle.messages(), "sha256": checksum }), || {
            let mut document = Document::saying(format!(
                "Wrote the labels and verdicts of {} to {file}. `mailtrial verify {}` recomputes the report \
                 from it. Publish its SHA-256, so that readers can tell it from any other:",
                messages(bundle.messages()),
                quoted(&file),
            ));
            document.lines([checksum.clone()]);
            document
        })?;
        Ok(Exit::Done)
    }
}

/// Gives the file's SHA-256.
pub fn write(path: &Path, bundle: &Bundle) -> Result<String> {
    let bytes = bundle_file::encode(bundle)?;
    save(path, &bytes)?;
    Ok(sha256(&bytes))
}
