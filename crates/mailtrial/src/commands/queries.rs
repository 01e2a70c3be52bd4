use anyhow::{Result, ensure};
use jiff::Timestamp;
use mailtrial_connectors::live::{bigquery_export_query, hunting_export_query};
use mailtrial_model::{Duration, Instant};
use serde::Serialize;
use serde_json::json;

use crate::{
    context::{Context, Exit},
    render::Document,
};

const MOST_SLICES: i64 = 1000;

/// Write the queries that export a tenant's log, in slices small enough for its portal
///
/// They are for Microsoft's advanced hunting, or with --bigquery for Google's log export. Each adds a
/// row with its own count, so `import` can tell whether the file is whole.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  mailtrial queries --from 2027-01-04 --to 2027-01-20
  mailtrial queries --from 2027-01-04 --to 2027-01-20 --slice 12h --bigquery my-project.workspace_logs")]
pub struct Queries {
    /// The start of the trial, such as 2027-01-04 or 2027-01-04T09:00+01:00
    #[arg(long, value_name = "TIME")]
    from: Instant,

    /// The end of the trial, and then its window, for late catches [default: now]
    #[arg(long, value_name = "TIME")]
    to: Option<Instant>,

    /// How much time one query covers
    #[arg(long, value_name = "DURATION", default_value = "24h")]
    slice: Duration,

    /// The dataset of Google Workspace's log export
    #[arg(long, value_name = "PROJECT.DATASET")]
    bigquery: Option<String>,
}

#[derive(Serialize)]
struct Slice {
    start: Timestamp,
    end: Timestamp,
    query: String,
}

impl Queries {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let (from, length) = (self.from.millis(), self.slice.millis());
        let to = self.to.map_or(Timestamp::now().as_second() * 1000, Instant::millis);
        ensure!(from < to, "--from must be earlier than --to");
        ensure!(
            length > 0 && (to - from) / length < MOST_SLICES,
            "that makes over 1,000 queries. Give a longer --slice, or use `mailtrial watch`"
        );
        let mut slices = Vec::new();
        for start in (from..to).step_by(length as usize) {
            let span = start..to.min(start + length);
            let query = match &self.bigquery {
                Some(dataset) => bigquery_export_query(dataset, span.clone())?,
                None => hunting_export_query(span.clone()),
            };
            slices.push(Slice {
                start: Timestamp::from_millisecond(span.start)?,
                end: Timestamp::from_millisecond(span.end)?,
                query,
            });
        }
        context.print(&json!({ "slices": slices }), || {
            let mut document = Document::saying("Run each query on its own, export its result as CSV, and give all the files to `mailtrial import`.");
            for Slice { start, end, query } in &slices {
                document.subheading(format!("{start} to {end}")).lines(query.lines().map(String::from));
            }
            document
        })?;
        Ok(Exit::Done)
    }
}
