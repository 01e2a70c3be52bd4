//! Reads rates and counts as people type them, on a command line or in a plan.

use std::{fmt, str::FromStr};

use mailtrial_stats::MAX_MESSAGES;
use serde::{Deserialize, Deserializer, Serialize, de};

use crate::figures;

/// A rate or share from 0 to 1, typed as `0.5%`, `0.005`, `1/200` or `1 in 200`.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize)]
pub struct Fraction(f64);

/// A [`Fraction`] above 0 and below 1, as a limit or a claimed rate must be: no sample can show that
/// a rate is 0, and none is needed to show that it is at most 1.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(try_from = "Fraction")]
pub struct Limit(f64);

/// A whole number up to 10^12, typed as `750000`, `750,000` or `7.5e5`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Count(u64);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadNumber {
    #[error("{0:?} is not a rate: write it as 0.5%, 0.005, 1/200 or 1 in 200")]
    NotARate(String),
    #[error("{0:?} is not a rate from 0 to 1: for a percentage add the sign, as in 5%")]
    OutOfRange(String),
    #[error("the rate must be above 0 and below 100%, such as 0.1% or 1/2,500")]
    NotALimit,
    #[error("{0:?} is not a count: write a whole number, such as 750000 or 750,000")]
    NotACount(String),
    #[error("{0:?} is above the largest count, 1,000,000,000,000")]
    TooLarge(String),
    #[error("in {0:?} the point may mark decimals or thousands: write the number without it")]
    AmbiguousPoint(String),
}

impl Fraction {
    pub fn get(self) -> f64 {
        self.0
    }
}

impl Limit {
    pub fn get(self) -> f64 {
        self.0
    }
}

impl Count {
    pub fn get(self) -> u64 {
        self.0
    }
}

/// A number that is not negative, whose whole part may be grouped in threes.
fn number(text: &str) -> Option<f64> {
    let text = text.trim();
    let (whole, rest) = text.split_at(text.find(['.', 'e', 'E']).unwrap_or(text.len()));
    let groups: Vec<&str> = whole.split([',', '_', ' ', '\'', '\u{a0}', '\u{202f}']).collect();
    // "0,005" and "1,5" have a decimal comma, and must not be read as 5 and 15.
    let grouped = (1..=3).contains(&groups[0].len())
        && !groups[0].starts_with('0')
        && groups[1..].iter().all(|group| group.len() == 3);
    let digits = groups.concat();
    if !digits.bytes().all(|byte| byte.is_ascii_digit()) || (groups.len() > 1 && !grouped) {
        return None;
    }
    (digits + rest).parse().ok()
}

/// Refuses `2.500`, which much of the world writes for two and a half thousand.
fn check_point(number: &str, typed: &str) -> Result<(), BadNumber> {
    match number.trim().split_once('.') {
        Some((whole, decimals))
            if (1..=3).contains(&whole.len())
                && !whole.starts_with('0')
                && decimals.len() == 3
                && decimals.bytes().all(|byte| byte.is_ascii_digit()) =>
        {
            Err(BadNumber::AmbiguousPoint(typed.into()))
        }
        _ => Ok(()),
    }
}

impl FromStr for Fraction {
    type Err = BadNumber;

    fn from_str(typed: &str) -> Result<Self, BadNumber> {
        let text = typed.trim().to_lowercase();
        let value = if let Some(percent) = text.strip_suffix('%') {
            // Moving the point in the text makes 0.07% the very same number as 0.0007.
            number(percent)
                .filter(|_| !percent.contains(','))
                .and_then(|value| format!("{value}e-2").parse().ok())
        } else if let Some((part, whole)) = text.split_once('/').or(text.split_once(" in ")) {
            check_point(whole, typed)?;
            number(part).zip(number(whole)).map(|(part, whole)| part / whole)
        } else {
            number(&text)
        };
        match value {
            Some(value) if (0.0..=1.0).contains(&value) => Ok(Fraction(value)),
            Some(_) => Err(BadNumber::OutOfRange(typed.into())),
            None => Err(BadNumber::NotARate(typed.into())),
        }
    }
}

impl TryFrom<Fraction> for Limit {
    type Error = BadNumber;

    fn try_from(Fraction(value): Fraction) -> Result<Self, BadNumber> {
        if value > 0.0 && value < 1.0 { Ok(Limit(value)) } else { Err(BadNumber::NotALimit) }
    }
}

impl FromStr for Limit {
    type Err = BadNumber;

    fn from_str(typed: &str) -> Result<Self, BadNumber> {
        typed.parse::<Fraction>()?.try_into()
    }
}

impl FromStr for Count {
    type Err = BadNumber;

    fn from_str(typed: &str) -> Result<Self, BadNumber> {
        check_point(typed, typed)?;
        match number(typed) {
            Some(value) if value > MAX_MESSAGES as f64 => Err(BadNumber::TooLarge(typed.into())),
            Some(value) if value.fract() == 0.0 => Ok(Count(value as u64)),
            _ => Err(BadNumber::NotACount(typed.into())),
        }
    }
}

/// Reads a string or a number by the same rules as a command line.
fn from_text_or_number<'de, D: Deserializer<'de>, T>(deserializer: D) -> Result<T, D::Error>
where
    T: FromStr<Err = BadNumber>,
{
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a number, or text such as \"0.5%\" or \"750,000\"")]
    enum Typed {
        Number(f64),
        Text(String),
    }
    let text = match Typed::deserialize(deserializer)? {
        Typed::Number(number) => number.to_string(),
        Typed::Text(text) => text,
    };
    text.parse().map_err(de::Error::custom)
}

impl<'de> Deserialize<'de> for Fraction {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        from_text_or_number(deserializer)
    }
}

impl<'de> Deserialize<'de> for Count {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        from_text_or_number(deserializer)
    }
}

impl fmt::Display for Fraction {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&figures::percent(self.0))
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        Fraction(self.0).fmt(formatter)
    }
}

impl fmt::Display for Count {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&figures::count(self.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_rate_is_the_same_number() {
        for text in ["0.04%", "0.04 %", ".0004", "4e-4", "1/2500", "1 / 2,500", " 1 In 2 500 "] {
            assert_eq!(text.parse(), Ok(Fraction(0.0004)), "{text}");
        }
    }

    #[test]
    fn doubtful_rates_are_refused() {
        let texts = ["", "%", "5", "101%", "-1%", "nan", "inf", "1/0", "0/0", "0,005", "1,5%"];
        for text in texts.into_iter().chain(["1,500%", "1/2.500", "1/25,00", "few"]) {
            assert!(text.parse::<Fraction>().is_err(), "{text}");
        }
        assert_eq!(
            ["0", "100%"].map(str::parse::<Limit>),
            [0, 1].map(|_| Err(BadNumber::NotALimit))
        );
    }

    #[test]
    fn counts_may_be_grouped() {
        for text in ["750000", "750,000", "750_000", "750 000", "7.5e5"] {
            assert_eq!(text.parse(), Ok(Count(750_000)), "{text}");
        }
        for text in ["", "-1", "1.5", "750.000", "75,00", "1e13", "many"] {
            assert!(text.parse::<Count>().is_err(), "{text}");
        }
    }

    #[test]
    fn a_plan_may_hold_text_or_numbers() {
        let rates: std::collections::BTreeMap<String, Fraction> =
            toml::from_str("a = '1/4'\nb = 0.25\nc = 1").unwrap();
        assert_eq!(rates.values().map(|rate| rate.get()).collect::<Vec<_>>(), [0.25, 0.25, 1.0]);
    }
}
