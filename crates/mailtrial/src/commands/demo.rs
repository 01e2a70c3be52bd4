use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use mailtrial_connectors::Filter;
use mailtrial_ledger::Trial;
use mailtrial_model::plan::Product;

use crate::{
    context::{Context, Exit, note},
    demo::{KINDS, SOURCE},
    intake::Intake,
    output::Output,
    replay::{Replay, is_left, planned_order},
};

const BASELINES: [&str; 3] = ["keywords", "keywords-strict", "flag-nothing"];
/// A second trial within the first, to try `review` on.
const LIVE: &str = "live";

/// Run a whole trial on made-up mail and built-in filters, and write DIR/report.html
#[derive(clap::Args)]
#[command(after_help = "Example:\n  mailtrial demo")]
pub struct Demo {
    /// A new or empty folder, or that of an earlier demo
    #[arg(default_value = "mailtrial-demo")]
    dir: PathBuf,
}

impl Demo {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let folder = context.trial.as_ref().map_or(self.dir.clone(), |base| base.join(&self.dir));
        let context = Context { trial: Some(folder.clone()), json: context.json };
        if Trial::is_in(&folder) {
            let is_demo =
                Trial::open(&folder)?.sources()?.iter().any(|(_, source)| source.name == SOURCE);
            ensure!(is_demo, "{} holds a trial of your own. Name another folder", folder.display());
        } else {
            create(&folder, true)?;
        }
        replay(&context.open_to_write()?)?;
        let live = Context { trial: Some(folder.join(LIVE)), json: context.json };
        if !Trial::is_in(&live.folder()?) {
            create(&live.folder()?, false)?;
        }
        replay(&live.open_to_write()?)?;
        let output = Output { html: Some(folder.join("report.html")), ..Output::default() };
        super::report::Report { as_of: None, output }.run(&context)?;
        note(&format!("It is a trial like any other. Try `{}`.", context.command("list --missed")));
        note("To see how few labels live mail needs, review the same mail without its labels:");
        note(&live.command("review"));
        Ok(Exit::Done)
    }
}

fn create(folder: &Path, is_labelled: bool) -> Result<()> {
    let mut trial = Trial::create(folder)?;
    add_mail(&trial, is_labelled)?;
    for name in &BASELINES[..if is_labelled { 3 } else { 2 }] {
        let product = Product { endpoints: vec![format!("builtin:{name}")], ..Product::default() };
        trial.set_product(name, &Filter::new(&product)?.product)?;
    }
    Ok(())
}

fn add_mail(trial: &Trial, is_labelled: bool) -> Result<()> {
    let scratch = tempfile::tempdir_in(&trial.folder)?;
    for kind in KINDS {
        let path = scratch.path().join(format!("{}.mbox", kind.category));
        std::fs::write(&path, kind.mbox(jiff::Timestamp::now()))?;
        let intake = Intake {
            paths: vec![path],
            label: is_labelled.then_some(kind.label),
            category: is_labelled.then(|| kind.category.into()),
            technique: kind.technique.filter(|_| is_labelled).map(String::from),
            takes_unlabelled: true,
            source: Some(SOURCE.into()),
            ..Intake::default()
        };
        intake.run(trial)?;
    }
    Ok(())
}

fn replay(trial: &Trial) -> Result<()> {
    let loaded = trial.load(None)?;
    for column in
        loaded.rows.products.iter().filter(|column| BASELINES.contains(&column.name.as_str()))
    {
        let filter = Filter::new(&trial.plan.products[&column.name])?;
        let mut left = planned_order(&loaded, trial.plan.seed);
        left.retain(|&message| is_left(column.verdicts[message].delivery));
        let replay = Replay {
            trial,
            loaded: &loaded,
            name: &column.name,
            filter: &filter,
            jobs: filter.jobs(),
        };
        replay.run(&left)?;
    }
    Ok(())
}
