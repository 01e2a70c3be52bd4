//! The words that every part of mailtrial shares, and their usual spellings.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

/// The truth about a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "&str")]
pub enum Label {
    Attack,
    Legit,
}

/// Where a message ended up, ordered from nearest the user to furthest away.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "&str")]
pub enum Outcome {
    Inbox,
    Junk,
    Quarantine,
    AdminQuarantine,
    Blocked,
}

/// Why a message that was attempted has no outcome.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Unresolved {
    Error,
    Bypassed,
    Missing,
}

/// What one observation found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "&str")]
pub enum Observed {
    Outcome(Outcome),
    Unresolved(Unresolved),
}

/// Who moved a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Actor {
    Product,
    User,
    Admin,
    Unknown,
}

/// Why a message was sent to a product. Only the trial's own observations count in the rates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Trial,
    Control,
    Rescan,
}

/// How a message stands with a product, at delivery or when its window closes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "&str", into = "&str")]
pub enum Verdict {
    #[default]
    NotRun,
    /// The product sits behind another, which did not let the message through.
    Unseen,
    /// The window is still open.
    Pending,
    Outcome(Outcome),
    Unresolved(Unresolved),
}

#[derive(Debug, thiserror::Error)]
#[error("{word:?} is not {expected}")]
pub struct UnknownWord {
    pub word: String,
    pub expected: &'static str,
}

impl Label {
    pub const ALL: [Label; 2] = [Label::Attack, Label::Legit];

    pub fn name(self) -> &'static str {
        match self {
            Label::Attack => "attack",
            Label::Legit => "legit",
        }
    }

    /// `attacks` or `good messages`
    pub fn plural(self) -> &'static str {
        self.pick("attacks", "good messages")
    }

    /// `1 attack`, `4,000 good messages`
    pub fn counted(self, number: u64) -> String {
        crate::figures::counted(number, self.pick("attack", "good message"), self.plural())
    }

    pub fn rate_name(self) -> &'static str {
        self.pick("miss rate", "false alarm rate")
    }

    /// The name of the rate in JSON.
    pub fn measure(self) -> &'static str {
        self.pick("fnr", "fpr")
    }

    pub fn errors_name(self) -> &'static str {
        self.pick("misses", "false alarms")
    }

    pub fn errors_title(self) -> &'static str {
        self.pick("Attacks missed", "Good mail flagged")
    }

    pub fn error_verb(self) -> &'static str {
        self.pick("missed", "flagged")
    }

    pub fn pick<T>(self, for_attack: T, for_legit: T) -> T {
        match self {
            Label::Attack => for_attack,
            Label::Legit => for_legit,
        }
    }

    /// Whether the outcome is a miss or a false alarm for mail with this label.
    pub fn is_error(self, outcome: Outcome) -> bool {
        outcome.is_flagged() == (self == Label::Legit)
    }

    /// Whether mail that is unresolved for this reason could hide an error. Good mail that a list
    /// let past the filter cannot be the filter's false alarm.
    pub fn could_be_error(self, reason: Unresolved) -> bool {
        (self, reason) != (Label::Legit, Unresolved::Bypassed)
    }
}

impl Outcome {
    pub const ALL: [Outcome; 5] = [
        Outcome::Inbox,
        Outcome::Junk,
        Outcome::Quarantine,
        Outcome::AdminQuarantine,
        Outcome::Blocked,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Outcome::Inbox => "inbox",
            Outcome::Junk => "junk",
            Outcome::Quarantine => "quarantine",
            Outcome::AdminQuarantine => "admin-quarantine",
            Outcome::Blocked => "blocked",
        }
    }

    pub fn is_flagged(self) -> bool {
        self != Outcome::Inbox
    }
}

impl Unresolved {
    pub const ALL: [Unresolved; 3] = [Unresolved::Error, Unresolved::Bypassed, Unresolved::Missing];

    pub fn name(self) -> &'static str {
        match self {
            Unresolved::Error => "error",
            Unresolved::Bypassed => "bypassed",
            Unresolved::Missing => "missing",
        }
    }
}

impl Actor {
    pub const ALL: [Actor; 4] = [Actor::Product, Actor::User, Actor::Admin, Actor::Unknown];

    pub fn name(self) -> &'static str {
        match self {
            Actor::Product => "product",
            Actor::User => "user",
            Actor::Admin => "admin",
            Actor::Unknown => "unknown",
        }
    }
}

impl Purpose {
    pub fn name(self) -> &'static str {
        match self {
            Purpose::Trial => "trial",
            Purpose::Control => "control",
            Purpose::Rescan => "rescan",
        }
    }
}

impl Observed {
    pub const ALL: [Observed; 8] = [
        Observed::Outcome(Outcome::Inbox),
        Observed::Outcome(Outcome::Junk),
        Observed::Outcome(Outcome::Quarantine),
        Observed::Outcome(Outcome::AdminQuarantine),
        Observed::Outcome(Outcome::Blocked),
        Observed::Unresolved(Unresolved::Error),
        Observed::Unresolved(Unresolved::Bypassed),
        Observed::Unresolved(Unresolved::Missing),
    ];
    pub const INBOX: Observed = Observed::Outcome(Outcome::Inbox);
    pub const ERROR: Observed = Observed::Unresolved(Unresolved::Error);
    pub const MISSING: Observed = Observed::Unresolved(Unresolved::Missing);

    pub fn name(self) -> &'static str {
        Verdict::from(self).name()
    }
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Verdict::NotRun => "not run",
            Verdict::Unseen => "unseen",
            Verdict::Pending => "pending",
            Verdict::Outcome(outcome) => outcome.name(),
            Verdict::Unresolved(reason) => reason.name(),
        }
    }

    pub fn outcome(self) -> Option<Outcome> {
        match self {
            Verdict::Outcome(outcome) => Some(outcome),
            _ => None,
        }
    }

    /// Whether the product got the message wrong, or `None` if it has not judged it.
    pub fn is_error(self, label: Label) -> Option<bool> {
        self.outcome().map(|outcome| label.is_error(outcome))
    }
}

impl TryFrom<&str> for Verdict {
    type Error = UnknownWord;

    fn try_from(name: &str) -> Result<Self, UnknownWord> {
        let waiting = [Verdict::NotRun, Verdict::Unseen, Verdict::Pending]
            .into_iter()
            .find(|verdict| verdict.name() == name);
        waiting.map_or_else(|| Observed::from_name(name).map(Verdict::from), Ok)
    }
}

impl From<Observed> for Verdict {
    fn from(observed: Observed) -> Self {
        match observed {
            Observed::Outcome(outcome) => Verdict::Outcome(outcome),
            Observed::Unresolved(reason) => Verdict::Unresolved(reason),
        }
    }
}

/// Letter case and the choice of space, underscore or hyphen carry no meaning in a word.
fn fold(word: &str) -> String {
    word.trim().to_lowercase().replace([' ', '_'], "-")
}

impl FromStr for Label {
    type Err = UnknownWord;

    fn from_str(word: &str) -> Result<Self, UnknownWord> {
        match fold(word).as_str() {
            "attack" | "spam" | "phish" | "phishing" | "malicious" | "malware" => Ok(Label::Attack),
            "legit" | "legitimate" | "ham" | "safe" | "benign" | "clean" => Ok(Label::Legit),
            _ => Err(UnknownWord { word: word.into(), expected: "a label: use attack or legit" }),
        }
    }
}

impl FromStr for Outcome {
    type Err = UnknownWord;

    fn from_str(word: &str) -> Result<Self, UnknownWord> {
        match fold(word).as_str() {
            "inbox" | "ham" | "clean" | "no" | "false" | "0" => Ok(Outcome::Inbox),
            "junk" | "spam" | "flagged" | "yes" | "true" | "1" => Ok(Outcome::Junk),
            "quarantine" | "quarantined" => Ok(Outcome::Quarantine),
            "admin-quarantine" => Ok(Outcome::AdminQuarantine),
            "blocked" | "block" | "rejected" | "reject" | "dropped" => Ok(Outcome::Blocked),
            _ => Err(UnknownWord {
                word: word.into(),
                expected: "an outcome: use inbox, junk, quarantine, admin-quarantine or blocked",
            }),
        }
    }
}

impl FromStr for Observed {
    type Err = UnknownWord;

    fn from_str(word: &str) -> Result<Self, UnknownWord> {
        let folded = fold(word);
        if let Some(reason) = Unresolved::ALL.into_iter().find(|reason| reason.name() == folded) {
            return Ok(Observed::Unresolved(reason));
        }
        word.parse().map(Observed::Outcome).map_err(|_| UnknownWord {
            word: word.into(),
            expected: "an outcome: use inbox, junk, quarantine, admin-quarantine or blocked, \
                       or for no verdict error, bypassed or missing",
        })
    }
}

macro_rules! written_by_name {
    ($($word:ty),*) => {$(
        impl From<$word> for &'static str {
            fn from(word: $word) -> Self {
                word.name()
            }
        }

        impl fmt::Display for $word {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.pad(self.name())
            }
        }
    )*};
}
written_by_name!(Label, Outcome, Unresolved, Observed, Verdict);

macro_rules! read_by_name {
    ($($word:ty),*) => {$(
        impl $word {
            /// The reverse of `name`, for what mailtrial stored itself.
            pub fn from_name(name: &str) -> Result<Self, UnknownWord> {
                Self::ALL.into_iter().find(|word| word.name() == name).ok_or_else(|| UnknownWord {
                    word: name.into(),
                    expected: "a word that mailtrial writes",
                })
            }
        }
    )*};
}
read_by_name!(Label, Observed, Actor);

macro_rules! read_by_parsing {
    ($($word:ty),*) => {$(
        impl TryFrom<String> for $word {
            type Error = UnknownWord;

            fn try_from(word: String) -> Result<Self, UnknownWord> {
                word.parse()
            }
        }
    )*};
}
read_by_parsing!(Label, Outcome, Observed);
