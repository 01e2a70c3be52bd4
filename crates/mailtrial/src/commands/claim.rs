use std::{path::PathBuf, str::FromStr};

use anyhow::{Context as _, Result, ensure};
use mailtrial_model::{
    Count, Fraction, Label, Limit, Plan, Report,
    figures::{one_in, percent},
    gate::Check,
    gate::{
        Evidence,
        claim::{self, Audit, Denominator, Support},
    },
    plan::Scope,
    report::Rate,
};
use mailtrial_stats::Confidence;
use serde::Serialize;

use super::product;
use crate::{
    context::{Context, Exit},
    gate::both_rates,
    render::Document,
    toml_file,
};

const VENDOR: &str = "What the vendor states";
const OWN: &str = "Your own evidence";

/// Audit a vendor's figures, and set them beside your own counts or trial
///
/// With evidence of your own, exits with 0 if it supports the claim, 1 if it refutes it, and 3 if it
/// is too little.
#[derive(clap::Args)]
#[command(
    allow_negative_numbers = true,
    after_help = "\
Examples:
  mailtrial claim --fpr 1/250,000 --legit 2,500
  mailtrial claim --fpr 0.23% --fpr-of all --attacks 3000 --legit 100
  mailtrial claim --catch-rate 99.9% --own-misses 6/400 --own-false-alarms 20/4000
  mailtrial claim acme.toml --product acme"
)]
pub struct Claim {
    /// A TOML file of what the vendor states, such as catch_rate = "99.9%". Flags override it
    file: Option<PathBuf>,

    /// Its name
    #[arg(long, value_name = "NAME", help_heading = VENDOR)]
    vendor: Option<String>,
    /// The miss rate
    #[arg(long, value_name = "R", help_heading = VENDOR, conflicts_with = "catch_rate")]
    fnr: Option<Fraction>,
    /// The catch rate, which is 100% less the miss rate
    #[arg(long, value_name = "R", help_heading = VENDOR)]
    catch_rate: Option<Fraction>,
    /// The false alarm rate
    #[arg(long, value_name = "R", help_heading = VENDOR)]
    fpr: Option<Fraction>,
    /// What the false alarms were divided by: legit or all [default: unknown]
    #[arg(long, value_name = "MAIL", help_heading = VENDOR)]
    fpr_of: Option<Denominator>,
    /// The share of its mail that was unwanted
    #[arg(long, value_name = "R", help_heading = VENDOR, alias = "spam-share")]
    attack_share: Option<Limit>,
    /// The attacks in its test
    #[arg(long, value_name = "N", help_heading = VENDOR)]
    attacks: Option<Count>,
    /// The good messages in its test
    #[arg(long, value_name = "N", help_heading = VENDOR)]
    legit: Option<Count>,
    /// All the messages in its test
    #[arg(long, value_name = "N", help_heading = VENDOR)]
    messages: Option<Count>,
    /// The attacks that it missed
    #[arg(long, value_name = "K", help_heading = VENDOR)]
    misses: Option<Count>,
    /// The good messages that it flagged
    #[arg(long, value_name = "K", help_heading = VENDOR)]
    false_alarms: Option<Count>,
    /// Where its samples came from
    #[arg(long, value_name = "TEXT", help_heading = VENDOR)]
    origin: Option<String>,
    /// How they were curated
    #[arg(long, value_name = "TEXT", help_heading = VENDOR)]
    curation: Option<String>,
    /// How the tested product differs from the shipped one
    #[arg(long, value_name = "TEXT", help_heading = VENDOR)]
    differences: Option<String>,

    /// This product's results in the trial
    #[arg(long, value_name = "NAME", help_heading = OWN, conflicts_with_all = ["own_misses", "own_false_alarms"])]
    product: Option<String>,
    /// Your misses and attacks, such as 6/400
    #[arg(long, value_name = "K/N", help_heading = OWN)]
    own_misses: Option<Errors>,
    /// Your false alarms and good messages, such as 20/4000
    #[arg(long, value_name = "K/N", help_heading = OWN)]
    own_false_alarms: Option<Errors>,
    /// How sure the answer must be [default: the trial's, or 0.95]
    #[arg(long, value_name = "C", help_heading = OWN)]
    confidence: Option<Confidence>,
}

#[derive(Clone, Copy, Default)]
struct Errors {
    k: u64,
    n: u64,
}

/// The user's evidence on one rate.
#[expect(clippy::large_enum_variant, reason = "there are only two")]
enum Own {
    Counted(Evidence<'static>),
    /// From a review of live mail.
    Estimated(Option<Rate>),
}

#[derive(Serialize)]
struct Audited {
    #[serde(flatten)]
    audit: Audit,
    own: Option<OwnRates>,
}

#[derive(Serialize)]
struct OwnRates {
    fnr: Option<Rate>,
    fpr: Option<Rate>,
}

impl FromStr for Errors {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let parts = text.split_once('/').or(text.split_once(" of ")).or(text.split_once(" in "));
        let (k, n) = parts.context("write the errors and the messages, such as 6/400")?;
        let (k, n) = (k.parse::<Count>()?.get(), n.parse::<Count>()?.get());
        ensure!(k <= n && n > 0, "write the errors first, then the messages, which are at least 1");
        Ok(Errors { k, n })
    }
}

impl Claim {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let claim = self.stated()?;
        let (own, confidence) = self.own(context)?;
        let check = own.as_ref().map(|own| {
            move |label: Label, limit| match &own[label as usize] {
                Own::Counted(evidence) => Check::new(evidence, limit, confidence),
                Own::Estimated(rate) => {
                    Check::of_estimate(Scope { label, category: None }, *rate, limit, confidence)
                }
            }
        });
        let audited = Audited {
            audit: claim.audit(check.as_ref().map(|check| check as _), confidence)?,
            own: own.map(|own| {
                let [fnr, fpr] = own.map(|own| match own {
                    Own::Counted(evidence) => evidence.rate(confidence),
                    Own::Estimated(rate) => rate,
                });
                OwnRates { fnr, fpr }
            }),
        };
        context.print(&audited, || document(&audited))?;
        Ok(match audited.audit.verdict {
            None | Some(Support::Supported) => Exit::Done,
            Some(Support::Refuted) => Exit::LimitBroken,
            Some(Support::TooLittleEvidence) => Exit::Incomplete,
        })
    }

    fn stated(&self) -> Result<claim::Claim> {
        let file = self.file.as_deref().map(|path| toml_file::read(path, claim::Claim::parse));
        let file = file.transpose()?.unwrap_or_default();
        let has_miss_rate = self.fnr.or(self.catch_rate).is_some();
        Ok(claim::Claim {
            vendor: self.vendor.clone().or(file.vendor),
            fnr: if has_miss_rate { self.fnr } else { file.fnr },
            catch_rate: if has_miss_rate { self.catch_rate } else { file.catch_rate },
            fpr: self.fpr.or(file.fpr),
            fpr_of: self.fpr_of.or(file.fpr_of),
            attack_share: self.attack_share.or(file.attack_share),
            attacks: self.attacks.or(file.attacks),
            legit: self.legit.or(file.legit),
            messages: self.messages.or(file.messages),
            misses: self.misses.or(file.misses),
            false_alarms: self.false_alarms.or(file.false_alarms),
            origin: self.origin.clone().or(file.origin),
            curation: self.curation.clone().or(file.curation),
            differences: self.differences.clone().or(file.differences),
        })
    }

    fn own(&self, context: &Context) -> Result<(Option<[Own; 2]>, Confidence)> {
        let Some(name) = &self.product else {
            let evidence = Label::ALL.map(|label| {
                let Errors { k, n } =
                    label.pick(self.own_misses, self.own_false_alarms).unwrap_or_default();
                Own::Counted(Evidence::of_counts(label, k, n))
            });
            let is_given = self.own_misses.or(self.own_false_alarms).is_some();
            return Ok((is_given.then_some(evidence), self.confidence.unwrap_or_default()));
        };
        let trial = context.open()?;
        product::find(&trial.plan, name)?;
        let rows = trial.load(None)?.rows;
        let confidence = self.confidence.unwrap_or(trial.plan.confidence);
        let report = Report::new(&rows, &Plan { confidence, ..trial.plan.clone() });
        let is_live = report.stream.is_some_and(|stream| stream.leads);
        let found = rows.products.iter().zip(&report.products).find(|(own, _)| own.name == *name);
        let own = found.map(|(column, product)| {
            Label::ALL.map(|label| match is_live {
                true => Own::Estimated(
                    product.last.rate(label).copied().filter(|_| column.failed_rows == 0),
                ),
                false => Own::Counted(Evidence::of(&rows, column, Scope { label, category: None })),
            })
        });
        Ok((own, confidence))
    }
}

fn document(Audited { audit, own }: &Audited) -> Document {
    let whose = audit.vendor.as_ref().map_or("the vendor's".into(), |name| format!("{name}'s"));
    let mut opening = vec![match audit.verdict {
        Some(Support::Supported) => format!("Your evidence supports {whose} claim."),
        Some(Support::Refuted) => format!("Your evidence refutes {whose} claim."),
        Some(Support::TooLittleEvidence) => {
            format!("You have too little evidence to judge {whose} claim.")
        }
        None => format!(
            "This audits {whose} claim on its own terms. To test it, give --product, or --own-misses \
             and --own-false-alarms."
        ),
    }];
    opening.extend(own.as_ref().map(|own| both_rates("On your mail it", own.fnr, own.fpr)));
    let mut document = Document::saying(opening.join(" "));
    for label in Label::ALL {
        let Some(figure) = label.pick(&audit.fnr, &audit.fpr) else {
            document.paragraph(format!(
                "No {} is claimed, and one rate alone is half a result: a filter that flags {} \
                 would meet the other.",
                label.rate_name(),
                label.pick("nothing", "everything"),
            ));
            continue;
        };
        let (rate, about) = (percent(figure.claimed), one_in(figure.claimed));
        document.paragraph(format!("The claimed {} is {rate} ({about}).", label.rate_name()));
        document.list(figure.findings.iter().cloned());
    }
    document.paragraph(match audit.comparable {
        true => "The vendor has stated all that it takes to set its figures beside yours.",
        false => "Its figures cannot be set beside your own until you have these in writing:",
    });
    document.list(audit.ask.iter().map(|item| item.to_string()));
    document
}
