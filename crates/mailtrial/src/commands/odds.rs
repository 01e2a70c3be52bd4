use anyhow::{Result, ensure};
use mailtrial_model::{
    Count, Limit,
    figures::{count, counted, messages, one_in, percent},
};
use mailtrial_stats::{binomial::Binomial, size::MAX_ERRORS};
use serde::Serialize;

use crate::{
    context::{Context, Exit},
    render::Document,
};

const CHART_ROWS: usize = 15;
const BAR_WIDTH: f64 = 24.0;

/// Show the chances of 0, 1, 2... errors in a test, if the true rate is known
#[derive(clap::Args)]
#[command(
    allow_negative_numbers = true,
    after_help = "Examples:\n  mailtrial odds --rate 1/2500 --messages 2500\n  \
                  mailtrial odds --rate 0.5% --messages 4,000"
)]
pub struct Odds {
    /// The true error rate, such as 0.04% or 1/2500
    #[arg(long, value_name = "R")]
    rate: Limit,

    /// The size of the test
    #[arg(long, value_name = "N")]
    messages: Count,
}

#[derive(Serialize)]
struct Chances {
    /// Of each number of errors from 0, until the rest hold less than one in a billion.
    exactly: Vec<f64>,
    at_least_one: f64,
    expected: f64,
}

impl Odds {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let (rate, n) = (self.rate.get(), self.messages.get());
        ensure!(n > 0, "--messages is 0: a test needs at least one message");
        let expected = rate * n as f64;
        ensure!(
            expected <= MAX_ERRORS as f64,
            "--rate and --messages make more than {} errors, too many to list: use `mailtrial bound`",
            count(MAX_ERRORS),
        );
        let errors = Binomial::new(n, rate);
        let last = n.min((expected + 6.0 * expected.sqrt()) as u64 + 12);
        let exactly = (0..=last).map(|k| errors.exactly(k)).collect();
        let chances = Chances { exactly, at_least_one: errors.at_least(1), expected };
        context.print(&chances, || {
            let mut document = Document::saying(format!(
                "At a true rate of {} ({}), a test of {} shows no error {} of the time, and at least \
                 one {} of the time. {}",
                percent(rate),
                one_in(rate),
                messages(n),
                chance(chances.exactly[0]),
                chance(chances.at_least_one),
                match chances.exactly[0] > 0.05 {
                    true => "So a clean result would not show that a filter is better than this: \
                             `mailtrial size` says how much mail would."
                        .into(),
                    false => format!(
                        "Expect about {}.",
                        counted(expected.round() as u64, "error", "errors")
                    ),
                },
            ));
            document.table(&["Errors", "", "Chance", "This or more"], 2, chart(&chances, errors));
            document
        })?;
        Ok(Exit::Done)
    }
}

fn chance(chance: f64) -> String {
    match chance {
        ..1e-6 => "under 0.0001%".into(),
        0.999999.. => "over 99.9999%".into(),
        _ => percent(chance),
    }
}

/// A bar for each likely number of errors, or for each range of them where there are many.
fn chart(chances: &Chances, errors: Binomial) -> Vec<Vec<String>> {
    let exactly = &chances.exactly;
    let peak = exactly.iter().copied().fold(0.0, f64::max);
    let is_likely = |chance: &f64| *chance >= peak / 200.0;
    let first = exactly.iter().position(is_likely).unwrap_or(0);
    let last = exactly.iter().rposition(is_likely).unwrap_or(0).max(1);
    let step = (last + 1 - first).div_ceil(CHART_ROWS);
    let ranges = exactly[first..=last].chunks(step).zip((first as u64..).step_by(step));
    let tallest = ranges.clone().map(|(range, _)| range.iter().sum()).fold(0.0, f64::max);
    let row = |(range, from): (&[f64], u64)| {
        let sum: f64 = range.iter().sum();
        let name = match range.len() as u64 {
            1 => count(from),
            length => format!("{} to {}", count(from), count(from + length - 1)),
        };
        let bar = "#".repeat((sum / tallest * BAR_WIDTH).round() as usize);
        let or_more = if from == 0 { percent(1.0) } else { chance(errors.at_least(from)) };
        vec![name, bar, chance(sum), or_more]
    };
    ranges.map(row).collect()
}
