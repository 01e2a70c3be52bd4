use std::path::PathBuf;

use anyhow::{Context as _, Result};
use mailtrial_ledger::bundle_file;

use crate::{
    context::{Context, Exit, note},
    output::Output,
};

/// Join the bundles of shards into one report, counting nothing twice
#[derive(clap::Args)]
#[command(after_help = "Example, on each of 8 copies of a trial:
  mailtrial replay --shard 3/8 && mailtrial export part3.bundle
and then:
  mailtrial merge part*.bundle --export whole.bundle")]
pub struct Merge {
    /// The bundles of the shards
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,

    /// Also write the joined bundle
    #[arg(long, value_name = "FILE")]
    export: Option<PathBuf>,

    #[command(flatten)]
    output: Output,
}

impl Merge {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let (first, rest) = self.files.split_first().expect("a file is required");
        let (mut whole, _) = bundle_file::read(first)?;
        for file in rest {
            let (shard, _) = bundle_file::read(file)?;
            whole.merge(shard).with_context(|| {
                format!("cannot merge {} with {}", file.display(), first.display())
            })?;
        }
        if let Some(path) = &self.export {
            let checksum = super::export::write(path, &whole)?;
            note(&format!("Wrote {}, with the SHA-256 {checksum}", path.display()));
        }
        let report = whole.report();
        self.output.write(context, &report)?;
        let is_whole = report.products.iter().all(|product| product.not_run == 0);
        Ok(if is_whole { Exit::Done } else { Exit::Incomplete })
    }
}
