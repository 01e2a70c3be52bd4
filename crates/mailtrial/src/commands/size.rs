use anyhow::{Context as _, Result, ensure};
use mailtrial_model::{
    Count, Fraction, Limit,
    figures::{count, counted, messages, one_in, percent},
};
use mailtrial_stats::{
    Confidence, MAX_MESSAGES,
    size::{self, Design, MAX_ERRORS},
};
use serde::Serialize;

use crate::{
    context::{Context, Exit},
    render::Document,
};

const DEFAULT_POWER: f64 = 0.9;

/// Say how much mail a test needs
///
/// The mail is of one kind: good messages for a false alarm rate, attacks for a miss rate.
#[derive(clap::Args)]
#[command(
    allow_negative_numbers = true,
    after_help = "\
Examples:
  mailtrial size --rate 1/250,000 --per-day 20,000    show that a rate is below this
  mailtrial size --rate 1/2500 --allow 3              the same, with 3 errors allowed
  mailtrial size --rate 1/2500 --true-rate 1/5000     so that a filter this good passes
  mailtrial size --rate 2% --width 1%                 measure a rate this closely
  mailtrial size --rate 2% --versus 1%                tell two products apart"
)]
pub struct Size {
    /// The rate to get below. With --width or --versus, the rate that you expect
    #[arg(long, value_name = "R")]
    rate: Limit,

    /// The errors that a filter may make and still pass [default: 0]
    #[arg(long, value_name = "K", conflicts_with = "power")]
    allow: Option<Count>,

    /// The rate of a good filter, which should pass [default with --power: half of --rate]
    #[arg(long, value_name = "R")]
    true_rate: Option<Fraction>,

    /// The chance that the good filter passes, or that the better product wins [default: 0.9]
    #[arg(long, value_name = "P")]
    power: Option<Limit>,

    /// The greatest distance from the low bound to the high one
    #[arg(long, value_name = "W", conflicts_with_all = ["allow", "true_rate", "power", "versus"])]
    width: Option<Limit>,

    /// The rate of a second product, which judges the same mail
    #[arg(long, value_name = "R", conflicts_with_all = ["allow", "true_rate"])]
    versus: Option<Fraction>,

    /// The share of the better product's errors that the other makes too [default: 0, which needs
    /// the most mail]
    #[arg(long, value_name = "SHARE", requires = "versus")]
    shared: Option<Fraction>,

    /// How many such messages you get in a day
    #[arg(long, value_name = "N", alias = "daily")]
    per_day: Option<Count>,

    /// How sure the result must be, from 0.5 to 0.999999
    #[arg(long, value_name = "C", default_value = "0.95")]
    confidence: Confidence,
}

#[derive(Default, Serialize)]
struct Needed {
    messages: u64,
    allow: Option<u64>,
    /// 3 / rate, which is for 95% confidence and no errors.
    rule_of_thumb: Option<u64>,
    true_rate: Option<f64>,
    /// The chance of a pass at `true_rate`, or that the better product wins.
    power: Option<f64>,
    days: Option<u64>,
}

impl Size {
    pub fn run(self, context: &Context) -> Result<Exit> {
        ensure!(self.per_day != Some(Count::default()), "--per-day must be at least 1");
        let (mut needed, mut document) = match (self.width, self.versus) {
            (Some(width), _) => self.for_width(width.get())?,
            (_, Some(versus)) => self.to_tell_apart(versus.get())?,
            _ => self.to_clear()?,
        };
        if let Some(per_day) = self.per_day {
            let days = needed.messages.div_ceil(per_day.get());
            needed.days = Some(days);
            let time = counted(days, "day", "days");
            document.paragraph(format!("At {per_day} such messages a day, that takes {time}."));
        }
        document.paragraph(
            "Count only good messages for a false alarm rate, and only attacks for a miss rate. \
             Copies of one message count once.",
        );
        context.print(&needed, || document)?;
        Ok(Exit::Done)
    }

    fn power(&self) -> f64 {
        self.power.map_or(DEFAULT_POWER, Limit::get)
    }

    fn to_clear(&self) -> Result<(Needed, Document)> {
        let (rate, confidence) = (self.rate.get(), self.confidence);
        let good = self.true_rate.map_or(rate / 2.0, Fraction::get);
        ensure!(
            good < rate,
            "--true-rate must be below --rate: a filter that is no better should not pass"
        );
        let allow = self.allow.unwrap_or_default().get();
        ensure!(allow <= MAX_ERRORS, "--allow is above the most, {}", count(MAX_ERRORS));
        let fewest = Design::allowing(allow, rate, confidence).with_context(|| {
            format!("--rate is too small: it needs more than {}", messages(MAX_MESSAGES))
        })?;
        let with_power = Design::with_power(rate, good, self.power(), confidence);
        let design = match self.allow.is_none()
            && (self.true_rate.is_some() || self.power.is_some())
        {
            true => with_power.with_context(|| too_large("--true-rate is too close to --rate"))?,
            false => fewest,
        };
        let passes = design.pass_chance(good);
        let rule_of_thumb = (3.0 / rate).round() as u64;
        let mut opening = format!(
            "To show with {confidence} confidence that a rate is below {} ({}), test {} and find {}.",
            percent(rate),
            one_in(rate),
            messages(design.messages),
            allowed(design),
        );
        if confidence == Confidence::default() {
            opening += &format!(
                " The rule of thumb for no errors, 3/rate, says {}.",
                count(rule_of_thumb)
            );
        }
        let mut document = Document::saying(opening);
        let mut chances = format!(
            "A filter whose true rate is {} ({}) passes this test {}{:.0}% of the time.",
            percent(good),
            if self.true_rate.is_some() { one_in(good) } else { "half of that".into() },
            if passes < 0.5 { "only " } else { "" },
            if good > 0.0 { (passes * 100.0).min(99.0) } else { 100.0 },
        );
        if let Some(larger) = with_power.filter(|_| passes < self.power()) {
            chances += &format!(
                " For it to pass {} of the time, test {} and accept {}.",
                percent(self.power()),
                messages(larger.messages),
                allowed(larger),
            );
        }
        document.paragraph(chances);
        let needed = Needed {
            messages: design.messages,
            allow: Some(design.allow),
            rule_of_thumb: Some(rule_of_thumb),
            true_rate: Some(good),
            power: Some(passes),
            days: None,
        };
        Ok((needed, document))
    }

    fn for_width(&self, width: f64) -> Result<(Needed, Document)> {
        let expected = size::for_width(self.rate.get(), width, self.confidence)
            .with_context(|| too_large("--width is too narrow"))?;
        let document = Document::saying(format!(
            "To measure a rate near {} with {} bounds no more than {} apart, test about {}. With {}, \
             the bounds would be {} and {}.",
            self.rate,
            self.confidence,
            percent(width),
            messages(expected.n),
            counted(expected.k, "error", "errors"),
            percent(expected.low),
            percent(expected.high),
        ));
        Ok((Needed { messages: expected.n, ..Needed::default() }, document))
    }

    fn to_tell_apart(&self, versus: f64) -> Result<(Needed, Document)> {
        let (better, worse) = (versus.min(self.rate.get()), versus.max(self.rate.get()));
        ensure!(better < worse, "--versus equals --rate: no test can tell equal products apart");
        let both = (better * self.shared.map_or(0.0, Fraction::get)).max(better + worse - 1.0);
        // A report compares two rates at once, and Holm's correction halves the risk for the first.
        let risk = self.confidence.risk() / 2.0;
        let needed = size::to_tell_apart(better - both, worse - both, self.power(), risk)
            .with_context(|| too_large("--versus is too close to --rate"))?;
        let mut document = Document::saying(format!(
            "To tell a product with a rate of {} from one with {}, have both judge the same {}. The \
             report then names the better one about {} of the time, with {} confidence.",
            percent(better),
            percent(worse),
            messages(needed),
            percent(self.power()),
            self.confidence,
        ));
        if self.shared.is_none() && better > 0.0 {
            document.paragraph(
                "This supposes that they err on different messages. If their errors overlap, less \
                 mail will do: give --shared.",
            );
        }
        Ok((Needed { messages: needed, power: Some(self.power()), ..Needed::default() }, document))
    }
}

fn allowed(design: Design) -> String {
    match design.allow {
        0 => "no error".into(),
        allow => format!("at most {}", counted(allow, "error", "errors")),
    }
}

fn too_large(cause: &str) -> String {
    format!(
        "{cause}: the test would need more than {} or {} errors",
        messages(MAX_MESSAGES),
        count(MAX_ERRORS)
    )
}
