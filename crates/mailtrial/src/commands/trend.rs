use std::path::PathBuf;

use anyhow::Result;
use mailtrial_model::{Instant, trend};

use crate::{
    context::{Context, Exit, note},
    output::save,
    render,
};

/// Show misses, false alarms and late catches week by week, and say when they really changed
#[derive(clap::Args)]
#[command(after_help = "Example:\n  mailtrial trend --html trend.html --csv trend.csv")]
pub struct Trend {
    /// Also write it as a web page, with charts
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,

    /// Also write a row for each product and week
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,

    /// As things stood at this time [default: the latest time in the evidence]
    #[arg(long, value_name = "TIME")]
    as_of: Option<Instant>,
}

impl Trend {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let trial = context.open()?;
        let loaded = trial.load(self.as_of.map(Instant::millis))?;
        let trend = trend::Trend::new(&loaded.rows, &trial.times(&loaded)?, &trial.plan);
        let document = render::trend::document(&trend, trial.plan.confidence);
        if let Some(path) = &self.html {
            save(path, render::html::render(&document).as_bytes())?;
        }
        if let Some(path) = &self.csv {
            save(path, &render::trend::csv(&trend))?;
        }
        context.print(&trend, || document)?;
        for path in self.html.iter().chain(&self.csv) {
            note(&format!("Wrote {}", path.display()));
        }
        Ok(Exit::Done)
    }
}
