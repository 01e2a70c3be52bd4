//! For `status`: which times a product's logs cover, and what they lack.

use anyhow::Result;
use indexmap::IndexMap;
use jiff::Timestamp;
use mailtrial_ledger::{Gap, Trial};
use mailtrial_model::{
    Cover,
    figures::{count, list},
};
use serde::Serialize;

use crate::{context::Context, render::Document};

const MOST_LISTED: usize = 10;

#[derive(Serialize)]
pub struct LogStanding {
    name: String,
    /// Of the deliveries that have been read, or of a feed's rows.
    from: Timestamp,
    to: Timestamp,
    last_window_closes: Timestamp,
    missing: Vec<Gap>,
    /// Rows that stay out of the rates, by reason. An import counts its own.
    left_out: IndexMap<String, u64>,
    /// The product's words that give no verdict, each with its number of rows.
    unresolved_words: IndexMap<String, u64>,
    #[serde(skip)]
    advice: String,
}

impl LogStanding {
    pub fn all(trial: &Trial, context: &Context) -> Result<Vec<LogStanding>> {
        let (covers, mut all) = (trial.covers()?, Vec::new());
        for (name, product) in &trial.plan.products {
            let extent = |log| Cover::spans(&covers, name, &[log]).extent();
            let Some(read) = extent(Cover::DELIVERIES).or(extent(Cover::LATER)) else { continue };
            let time = Timestamp::from_millisecond;
            let mut unresolved_words = IndexMap::from_iter(trial.unresolved_words(name)?);
            unresolved_words.retain(|word: &String, _| !product.outcomes.contains_key(word));
            all.push(LogStanding {
                name: name.clone(),
                from: time(read.start)?,
                to: time(read.end)?,
                last_window_closes: time(read.end + trial.plan.window.millis())?,
                missing: trial.gaps(name)?,
                left_out: trial.left_out(name)?.into_iter().collect(),
                unresolved_words,
                advice: match product.is_monitored() {
                    true => format!("Run `{}` until then.", context.command("watch")),
                    false => "Export up to then, before the tenant drops its rows (Microsoft does after 30 days). \
                              `mailtrial queries` writes the queries."
                        .into(),
                },
            });
        }
        Ok(all)
    }

    pub fn describe(&self, document: &mut Document) {
        let LogStanding { name, from, to, last_window_closes, advice, .. } = self;
        document.paragraph(format!(
            "The logs of {name} run from {from:.0} to {to:.0}. The last window closes on {}. {advice}",
            last_window_closes.strftime("%A %Y-%m-%d at %H:%M UTC"),
        ));
        let counts = |all: &IndexMap<String, u64>, name: fn(&String) -> String| {
            let listed = all
                .iter()
                .take(MOST_LISTED)
                .map(|(what, rows)| format!("{} ({})", count(*rows), name(what)));
            (!all.is_empty()).then(|| list(listed))
        };
        let mut lines: Vec<_> =
            self.missing.iter().take(MOST_LISTED).map(|gap| format!("Missing: {gap}.")).collect();
        lines.extend(
            (self.missing.len() > MOST_LISTED)
                .then(|| format!("--json lists all {} missing spans.", self.missing.len())),
        );
        lines.extend(
            counts(&self.left_out, String::clone)
                .map(|rows| format!("Rows kept out of the rates: {rows}.")),
        );
        lines.extend(counts(&self.unresolved_words, |word| format!("{word:?}")).map(|rows| {
            format!("Rows whose word gives no verdict: {rows}. The product's outcomes in trial.toml can say what a word means.")
        }));
        document.list(lines);
    }
}
