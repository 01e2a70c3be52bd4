mod folder;

use std::{collections::BTreeMap, fs, path::PathBuf};

use anyhow::{Context as _, Result, ensure};
use clap::builder::RangedU64ValueParser;
use mailtrial_model::figures::counted;
use mailtrial_tables::shards;
use serde_json::json;

use self::folder::{Description, Folder, parse_score};
use crate::{
    context::{Context, Exit, quoted},
    render::Document,
};

/// Do what `score` does in steps that may run on many machines
///
/// The steps share a folder, which `prepare` makes. A step that failed can be run again. The report
/// is the one that `score` gives. On Apache Spark, spark/mailtrial_job.py runs these steps.
#[derive(clap::Args)]
#[command(after_help = "Example:
  mailtrial cluster prepare job --shards 8 -- logs/vendor --labels labels/ --html report.html
  mailtrial cluster split job 17      for each table
  mailtrial cluster join job 3        then for each shard
  mailtrial cluster merge job         then once")]
pub struct Cluster {
    #[command(subcommand)]
    step: Step,
}

#[derive(clap::Subcommand)]
enum Step {
    /// Check the arguments of `score`, and write them into a folder as a job
    Prepare {
        #[arg(value_name = "DIR")]
        folder: PathBuf,

        /// How many shards to split the messages into, from 1 to 512
        #[arg(long, value_name = "N",
              value_parser = RangedU64ValueParser::<usize>::new().range(1..=shards::MOST as u64))]
        shards: usize,

        /// For tables on another file system: a JSON object that has, for each folder that `paths`
        /// prints, the path within it of every file below it
        #[arg(long, value_name = "FILE")]
        listing: Option<PathBuf>,

        /// The arguments of `mailtrial score`
        #[arg(last = true, required = true)]
        arguments: Vec<String>,
    },

    /// Read one table into a parcel for each shard, as DIR/parcels/SHARD/TABLE
    Split {
        #[arg(value_name = "DIR")]
        folder: PathBuf,

        /// Its number, from 1
        table: usize,

        /// Read this copy of the table, and not its own path
        #[arg(long, value_name = "FILE")]
        copy: Option<PathBuf>,
    },

    /// Join a shard's parcels into its partial result, as DIR/partials/SHARD
    Join {
        #[arg(value_name = "DIR")]
        folder: PathBuf,

        /// Its number, from 1
        shard: usize,
    },

    /// Report on the partial results of all the shards
    Merge {
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },

    /// Print the files and folders that the arguments of `score` name, for `prepare --listing`
    Paths {
        /// The arguments of `mailtrial score`
        #[arg(last = true, required = true)]
        arguments: Vec<String>,
    },
}

impl Cluster {
    pub fn run(self, context: &Context) -> Result<Exit> {
        match self.step {
            Step::Prepare { folder, shards, listing, arguments } => {
                prepare(&Folder(folder), shards, listing, arguments, context)?
            }
            Step::Split { folder, table, copy } => {
                let folder = Folder(folder);
                let (job, _) = folder.job()?;
                let parcels =
                    job.split(index(table, job.tables.len(), "table")?, copy.as_deref())?;
                let save = |(parcel, shard): (&Vec<u8>, _)| {
                    folder::save_in(&folder.parcels(shard), &table.to_string(), parcel)
                };
                wrote(&parcels.iter().zip(1..).map(save).collect::<Result<Vec<_>>>()?, context)?
            }
            Step::Join { folder, shard } => {
                let folder = Folder(folder);
                let (job, _) = folder.job()?;
                let index = index(shard, job.shards, "shard")?;
                let partial = job.join(index, &folder::files(&folder.parcels(shard))?)?;
                wrote(
                    &[folder::save_in(&folder.partials(), &shard.to_string(), &partial)?],
                    context,
                )?
            }
            Step::Merge { folder } => {
                let folder = Folder(folder);
                let (job, score) = folder.job()?;
                let joined = job.merge(&folder::files(&folder.partials())?)?;
                return score.report(joined, &job.plan, context);
            }
            Step::Paths { arguments } => {
                let tables = parse_score(&arguments)?.tables.named();
                let paths: Vec<_> = tables.into_iter().map(|table| table.name).collect();
                context.print(&json!({ "paths": paths }), || {
                    let mut document = Document::default();
                    document.lines(paths.clone());
                    document
                })?
            }
        }
        Ok(Exit::Done)
    }
}

fn prepare(
    folder: &Folder,
    shards: usize,
    listing: Option<PathBuf>,
    arguments: Vec<String>,
    context: &Context,
) -> Result<()> {
    let score = parse_score(&arguments)?;
    let tables = match listing {
        Some(path) => {
            let read = || anyhow::Ok(serde_json::from_slice(&fs::read(&path)?)?);
            let listing: BTreeMap<String, Vec<String>> =
                read().with_context(|| format!("could not read {}", path.display()))?;
            score.tables.listed_by(|table| Ok(listing.get(&table.name).cloned()))?
        }
        None => score.tables.tables()?,
    };
    folder.create(&Description::new(arguments, &score, &tables, shards)?)?;
    let names: Vec<_> = tables.iter().map(|table| &table.name).collect();
    context.print(&json!({ "tables": names, "shards": shards }), || {
        let folder = quoted(&folder.0.to_string_lossy());
        let mut document = Document::saying(format!(
            "The job has {} and {}. Finish each line before the next:",
            counted(names.len() as u64, "table", "tables"),
            counted(shards as u64, "shard", "shards"),
        ));
        document.lines([
            format!("mailtrial cluster split {folder} I    for I from 1 to {}", names.len()),
            format!("mailtrial cluster join {folder} I     for I from 1 to {shards}"),
            format!("mailtrial cluster merge {folder}"),
        ]);
        document
    })
}

fn index(number: usize, count: usize, what: &str) -> Result<usize> {
    ensure!(
        (1..=count).contains(&number),
        "there is no {what} {number}: give one from 1 to {count}"
    );
    Ok(number - 1)
}

fn wrote(files: &[PathBuf], context: &Context) -> Result<()> {
    let files: Vec<_> = files.iter().map(|file| file.to_string_lossy()).collect();
    context.print(&json!({ "files": files }), || {
        Document::saying(format!("Wrote {}.", counted(files.len() as u64, "file", "files")))
    })
}
