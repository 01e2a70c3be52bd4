use std::path::PathBuf;

use anyhow::Result;
use mailtrial_ledger::bundle_file;

use crate::{
    context::{Context, Exit, note},
    output::Output,
};

/// Check a bundle, and recompute its report with no trial at hand
#[derive(clap::Args)]
#[command(after_help = "Example:\n  mailtrial verify spring.bundle --html report.html")]
pub struct Verify {
    /// A bundle from `export`
    file: PathBuf,

    #[command(flatten)]
    output: Output,
}

impl Verify {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let (bundle, checksum) = bundle_file::read(&self.file)?;
        self.output.write(context, &bundle.report())?;
        note(&format!(
            "The bundle is whole, and its fingerprints match its plan and labels. Check that its SHA-256 is \
             the one that the tester published: {checksum}"
        ));
        Ok(Exit::Done)
    }
}
