//! A length of time as people type it: `48h`, `60s`, `2 days`.

use std::{fmt, str::FromStr};

use jiff::{SignedDuration, Span, SpanRelativeTo};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Duration {
    millis: i64,
}

#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not a length of time: write it with a unit, such as 48h, 10m or 30s")]
pub struct BadDuration(String);

impl Duration {
    pub const fn from_millis(millis: i64) -> Self {
        Duration { millis }
    }

    pub const fn from_seconds(seconds: i64) -> Self {
        Duration { millis: seconds * 1000 }
    }

    pub fn millis(self) -> i64 {
        self.millis
    }
}

impl From<Duration> for std::time::Duration {
    fn from(duration: Duration) -> Self {
        std::time::Duration::from_millis(duration.millis.unsigned_abs())
    }
}

impl FromStr for Duration {
    type Err = BadDuration;

    fn from_str(text: &str) -> Result<Self, BadDuration> {
        let span = text.trim().to_lowercase().parse::<Span>();
        match span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours())) {
            Ok(length) if !length.is_negative() => {
                Ok(Duration { millis: length.as_millis() as i64 })
            }
            _ => Err(BadDuration(text.into())),
        }
    }
}

impl fmt::Display for Duration {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:#}", SignedDuration::from_millis(self.millis))
    }
}

impl TryFrom<String> for Duration {
    type Error = BadDuration;

    fn try_from(text: String) -> Result<Self, BadDuration> {
        text.parse()
    }
}

impl From<Duration> for String {
    fn from(duration: Duration) -> Self {
        duration.to_string()
    }
}
