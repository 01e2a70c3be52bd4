//! A moment as people type it on a command line or in the plan.

use std::str::FromStr;

use jiff::Timestamp;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Instant(pub Timestamp);

#[derive(Debug, thiserror::Error)]
#[error(
    "{0:?} is not a time with a zone, such as 2027-01-31T12:00Z or 2027-01-31T12:00+01:00, or a date \
     such as 2027-01-31 (which starts at midnight UTC)"
)]
pub struct BadInstant(String);

impl Instant {
    /// Since the Unix epoch.
    pub fn millis(self) -> i64 {
        self.0.as_millisecond()
    }
}

impl FromStr for Instant {
    type Err = BadInstant;

    fn from_str(text: &str) -> Result<Self, BadInstant> {
        let text = text.trim();
        let midnight = || format!("{text}T00:00Z").parse().ok();
        text.parse().ok().or_else(midnight).map(Instant).ok_or_else(|| BadInstant(text.into()))
    }
}
