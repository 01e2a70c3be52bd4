//! Audits a vendor's figures: what they mean, what their sample could show, and whether the user's
//! own counts bear them out.

use std::str::FromStr;

use mailtrial_stats::{Bounds, Confidence, measures::over_legit, size::Design};
use serde::{Deserialize, Serialize};

use super::{Check, Decision};
use crate::{
    Count, Fraction, Label, Limit, UnknownWord,
    figures::{count, one_in, percent},
};

/// Where a vendor does not say how much of its mail was unwanted, it is taken to be at most this.
const MOST_ATTACK_SHARE: f64 = 0.99;

/// What a vendor has stated.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Claim {
    pub vendor: Option<String>,
    pub fnr: Option<Fraction>,
    pub catch_rate: Option<Fraction>,
    pub fpr: Option<Fraction>,
    pub fpr_of: Option<Denominator>,
    pub attack_share: Option<Limit>,
    pub attacks: Option<Count>,
    pub legit: Option<Count>,
    /// Attacks and good mail together.
    pub messages: Option<Count>,
    pub misses: Option<Count>,
    pub false_alarms: Option<Count>,
    pub origin: Option<String>,
    pub curation: Option<String>,
    pub differences: Option<String>,
}

/// What the false alarms were divided by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum Denominator {
    Legit,
    All,
    Unknown,
}

#[derive(Debug, thiserror::Error)]
pub enum BadClaim {
    #[error("there is nothing to audit: give fnr, catch-rate or fpr, or the counts behind them")]
    Empty,
    #[error("{0}")]
    Contradiction(&'static str),
}

#[derive(Debug, Serialize)]
pub struct Audit {
    pub vendor: Option<String>,
    /// On all the claimed rates together. `None` without counts of the user's own.
    pub verdict: Option<Support>,
    pub fnr: Option<Figure>,
    pub fpr: Option<Figure>,
    /// Whether the vendor has stated enough for its figures to be set beside the user's.
    pub comparable: bool,
    /// What is still to be asked for in writing.
    pub ask: Vec<&'static str>,
}

/// One claimed rate.
#[derive(Debug, Serialize)]
pub struct Figure {
    pub claimed: f64,
    /// The least and the most that the claim can mean, as a share of attacks or of good mail.
    pub means: [f64; 2],
    /// The vendor's attacks or good messages.
    pub sample: Option<u64>,
    /// The lowest rate that so much mail could show: the upper bound with no errors.
    pub best_provable: Option<f64>,
    /// The bounds from the vendor's own counts, or from those that its rate implies.
    pub vendor_bounds: Option<Bounds>,
    /// The error-free messages that it takes to show the claim.
    pub messages_needed: Option<u64>,
    pub verdict: Option<Support>,
    /// The user's counts against the claim.
    pub own: Option<Check>,
    pub findings: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Support {
    Supported,
    TooLittleEvidence,
    Refuted,
}

impl Claim {
    /// The error quotes the line at fault.
    pub fn parse(text: &str) -> Result<Self, toml::de::Error> {
        toml::from_str(text)
    }

    /// `own` holds the user's evidence on a rate against a limit, if there is any.
    pub fn audit(
        &self,
        own: Option<&dyn Fn(Label, f64) -> Check>,
        confidence: Confidence,
    ) -> Result<Audit, BadClaim> {
        self.validate()?;
        let [fnr, fpr] = Label::ALL.map(|label| {
            let mut figure = self.figure(label, confidence)?;
            if let Some(own) = own {
                figure.set_beside(figure.means.map(|limit| own(label, limit)));
            }
            Some(figure)
        });
        if fnr.is_none() && fpr.is_none() {
            return Err(BadClaim::Empty);
        }
        let ask = self.to_ask();
        let verdict = fnr.iter().chain(&fpr).filter_map(|figure| figure.verdict).max();
        Ok(Audit {
            vendor: self.vendor.clone(),
            verdict,
            fnr,
            fpr,
            comparable: ask.is_empty(),
            ask,
        })
    }

    fn validate(&self) -> Result<(), BadClaim> {
        let above = |errors: Option<Count>, label| {
            errors.zip(self.most_mail(label)).is_some_and(|(errors, most)| errors.get() > most)
        };
        let sum: u64 = [self.attacks, self.legit].into_iter().flatten().map(Count::get).sum();
        let has_both = self.attacks.and(self.legit).is_some();
        let faults = [
            (self.fnr.and(self.catch_rate).is_some(), "give fnr or catch-rate, not both"),
            (
                self.messages.is_some_and(|all| sum > all.get() || has_both && sum < all.get()),
                "attacks and legit do not add up to messages",
            ),
            (
                Label::ALL.into_iter().any(|label| self.most_mail(label) == Some(0)),
                "attacks, legit and messages must each leave at least 1 message of either kind",
            ),
            (above(self.misses, Label::Attack), "misses is above the number of attacks"),
            (above(self.false_alarms, Label::Legit), "false-alarms is above the good mail, legit"),
        ];
        faults
            .into_iter()
            .find(|fault| fault.0)
            .map_or(Ok(()), |f| Err(BadClaim::Contradiction(f.1)))
    }

    /// The vendor's attacks or good messages, as stated or as they follow from the rest.
    fn sample(&self, label: Label) -> Option<u64> {
        let (own, other) = label.pick((self.attacks, self.legit), (self.legit, self.attacks));
        own.map(Count::get).or_else(|| {
            let all = self.messages?.get();
            let share = self.attack_share.map(|share| label.pick(share.get(), 1.0 - share.get()));
            let rest = other.map(|other| all.saturating_sub(other.get()));
            rest.or(share.map(|share| (all as f64 * share).round() as u64))
        })
    }

    fn most_mail(&self, label: Label) -> Option<u64> {
        self.sample(label).or(self.messages.map(Count::get))
    }

    fn attack_share(&self) -> Option<f64> {
        let counted = self.sample(Label::Attack).zip(self.sample(Label::Legit));
        let share = counted.map(|(attacks, legit)| attacks as f64 / (attacks + legit) as f64);
        self.attack_share.map(Limit::get).or(share)
    }

    fn to_ask(&self) -> Vec<&'static str> {
        let is_stated = |text: &Option<String>| text.as_ref().is_some_and(|t| !t.trim().is_empty());
        let counts = [self.sample(Label::Attack), self.sample(Label::Legit)];
        let has_counts =
            counts.iter().all(Option::is_some) && self.misses.and(self.false_alarms).is_some();
        let items = [
            (is_stated(&self.origin), "Where the samples came from."),
            (
                is_stated(&self.curation),
                "How they were curated: who labelled them, and what was left out.",
            ),
            (
                has_counts,
                "Both error rates, with their counts and denominators: misses out of attacks, and false alarms out of good mail.",
            ),
            (is_stated(&self.differences), "How the tested product differs from the shipped one."),
        ];
        items.into_iter().filter(|(stated, _)| !stated).map(|(_, item)| item).collect()
    }

    fn figure(&self, label: Label, confidence: Confidence) -> Option<Figure> {
        let (sample, errors) = (self.sample(label), label.pick(self.misses, self.false_alarms));
        let counted = errors.zip(sample).map(|(errors, all)| errors.get() as f64 / all as f64);
        // Rounded, so that a catch rate of 99.9% is the very same number as a miss rate of 0.1%.
        let missed = self.catch_rate.map(|caught| ((1.0 - caught.get()) * 1e14).round() / 1e14);
        let stated =
            label.pick(self.fnr.map(Fraction::get).or(missed), self.fpr.map(Fraction::get));
        let claimed = stated.or(counted)?;
        let mut findings = Vec::new();
        let means = match (label, stated) {
            (Label::Legit, Some(1e-300..)) => self.over_legit(claimed, counted, &mut findings),
            _ => [claimed; 2],
        };
        if let Some(counted) = counted.filter(|rate| *rate > means[1] * 1.5) {
            findings.push(format!("The vendor's own counts give {}, not that.", both(counted)));
        }
        let implied = |n: u64| (means[0] * n as f64).round() as u64;
        let vendor_bounds =
            sample.filter(|_| errors.is_some() || means[0] == means[1]).and_then(|n| {
                Bounds::new(errors.map_or_else(|| implied(n), Count::get), n, confidence)
            });
        let most = self.most_mail(label);
        let best_provable = most.and_then(|n| Bounds::new(0, n, confidence)).map(|b| b.upper);
        let messages_needed = Design::allowing(0, means[0], confidence).map(|d| d.messages);
        if let Some((n, best)) = most.zip(best_provable) {
            findings.push(format!(
                "Even with no error, {}{} could show no better than {}, at {confidence} confidence{}.",
                if sample.is_none() { "at most " } else { "" },
                label.counted(n),
                both(best),
                if best > means[1] { ": that sample cannot bear the claim out" } else { "" },
            ));
        }
        if let Some(bounds) = vendor_bounds.filter(|bounds| bounds.k > 0) {
            findings.push(format!(
                "With {} of them wrong, the true rate could be as high as {}.",
                count(bounds.k),
                both(bounds.upper),
            ));
        }
        if claimed == 0.0 {
            findings.push("No test, however large, can show a rate of zero.".into());
        } else if best_provable.is_none_or(|best| best > means[0]) {
            findings.extend(messages_needed.map(|needed| {
                format!(
                    "To show {} takes {} with no error.",
                    percent(means[0]),
                    label.counted(needed)
                )
            }));
        }
        let (verdict, own) = (None, None);
        Some(Figure {
            claimed,
            means,
            sample,
            best_provable,
            vendor_bounds,
            messages_needed,
            verdict,
            own,
            findings,
        })
    }

    fn over_legit(
        &self,
        claimed: f64,
        counted: Option<f64>,
        findings: &mut Vec<String>,
    ) -> [f64; 2] {
        let share = self.attack_share();
        let most = over_legit(claimed, share.unwrap_or(MOST_ATTACK_SHARE));
        let denominator = match (self.fpr_of, counted) {
            (Some(stated @ (Denominator::Legit | Denominator::All)), _) => stated,
            // The counts say which it was.
            (_, Some(rate)) if share.is_some() && rate > claimed.midpoint(most) => Denominator::All,
            (_, Some(rate)) if share.is_some() || rate <= claimed * 1.05 => Denominator::Legit,
            _ => Denominator::Unknown,
        };
        let over_all = match share {
            Some(share) => format!(
                "With {} of the mail unwanted, it is {} of good mail.",
                percent(share),
                both(most),
            ),
            None => format!(
                "The share of unwanted mail is not stated. Over good mail the rate is {} if that share \
                 is a half, {} if it is 90%, and {} if it is {}.",
                percent(over_legit(claimed, 0.5)),
                percent(over_legit(claimed, 0.9)),
                percent(most),
                percent(MOST_ATTACK_SHARE),
            ),
        };
        let (opening, least) = match denominator {
            Denominator::Legit => return [claimed; 2],
            Denominator::All => (
                "That divides by all mail, so more spam makes it look better.",
                if share.is_some() { most } else { claimed },
            ),
            Denominator::Unknown => (
                "The vendor does not say what it divided by. Suppose that it was all mail, not good mail.",
                claimed,
            ),
        };
        findings.push(format!("{opening} {over_all}"));
        [least, most]
    }
}

impl Figure {
    /// Support needs the strictest reading of the claim, and refutation the most lenient.
    fn set_beside(&mut self, [strict, lenient]: [Check; 2]) {
        let (verdict, opening, check) = match (strict.decision, lenient.decision) {
            (Decision::Pass, _) => (Support::Supported, "Your counts support it.", strict),
            (_, Decision::Fail) => (Support::Refuted, "Your counts refute it.", lenient),
            (Decision::Fail, _) => (
                Support::TooLittleEvidence,
                "Your counts refute it as a share of good mail, but not in its most lenient \
                 reading: ask for the denominator.",
                strict,
            ),
            _ => (Support::TooLittleEvidence, "You have too little evidence to judge it.", strict),
        };
        self.findings.push(format!("{opening} {}", check.message));
        (self.verdict, self.own) = (Some(verdict), Some(check));
    }
}

fn both(rate: f64) -> String {
    format!("{} ({})", percent(rate), one_in(rate))
}

impl FromStr for Denominator {
    type Err = UnknownWord;

    fn from_str(word: &str) -> Result<Self, UnknownWord> {
        match word.trim().to_lowercase().as_str() {
            "all" | "total" => Ok(Denominator::All),
            "unknown" => Ok(Denominator::Unknown),
            _ if matches!(word.parse(), Ok(Label::Legit)) => Ok(Denominator::Legit),
            _ => Err(UnknownWord {
                word: word.into(),
                expected: "a denominator: use legit, all or unknown",
            }),
        }
    }
}

impl TryFrom<String> for Denominator {
    type Error = UnknownWord;

    fn try_from(word: String) -> Result<Self, UnknownWord> {
        word.parse()
    }
}
