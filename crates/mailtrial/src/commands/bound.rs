use anyhow::{Result, ensure};
use mailtrial_model::{
    Count,
    figures::{counted, messages, one_in, percent},
    report::Rate,
};
use mailtrial_stats::{Bounds, Confidence};

use crate::{
    context::{Context, Exit},
    render::Document,
};

/// Say what K errors in N messages show about the true error rate
#[derive(clap::Args)]
#[command(
    allow_negative_numbers = true,
    after_help = "Examples:\n  mailtrial bound 6 400\n  mailtrial bound 0 750,000 --confidence 99%"
)]
pub struct Bound {
    /// The errors: misses, or false alarms
    k: Count,

    /// The messages that could have been such errors: attacks, or good messages
    n: Count,

    /// How sure the bounds are, from 0.5 to 0.999999
    #[arg(long, value_name = "C", default_value = "0.95")]
    confidence: Confidence,
}

impl Bound {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let Bound { k, n, confidence } = self;
        ensure!(k <= n, "K ({k} errors) is above N ({n} messages): give the errors first");
        let Some(messages) = Bounds::new(k.get(), n.get(), confidence) else {
            anyhow::bail!("N is 0: with no messages there is no rate");
        };
        let rate = Rate { messages, campaigns: None, unresolved: 0, worst: None, estimated: false };
        context.print(&rate, || document(&messages, confidence))?;
        Ok(Exit::Done)
    }
}

fn document(bounds: &Bounds, confidence: Confidence) -> Document {
    let both = |rate: f64| format!("{} ({})", percent(rate), one_in(rate));
    let found = format!("{} in {}", counted(bounds.k, "error", "errors"), messages(bounds.n));
    let mut document = Document::saying(match bounds.k {
        0 => format!(
            "{found} does not mean a rate of zero. With {confidence} confidence, the true rate is \
             below {}.",
            both(bounds.upper),
        ),
        _ => format!(
            "{found} is a rate of {}. With {confidence} confidence, the true rate is between {} and {}.",
            both(bounds.rate),
            both(bounds.low),
            both(bounds.high),
        ),
    });
    let mut rows = vec![
        ("Measured", bounds.rate),
        ("Two-sided, low", bounds.low),
        ("Two-sided, high", bounds.high),
        ("One-sided upper bound", bounds.upper),
    ];
    if bounds.k == 0 && bounds.n >= 30 && confidence == Confidence::default() {
        rows.push(("Rule of thumb, 3/n", 3.0 / bounds.n as f64));
    }
    let row = |(name, rate): (&str, f64)| vec![name.into(), percent(rate), one_in(rate)];
    document.table(&["", "Rate", "About"], 1, rows.into_iter().map(row));
    document.paragraph(
        "This holds for a random sample. If many of the messages are copies of each other, count \
         each campaign once.",
    );
    document
}
