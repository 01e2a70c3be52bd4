//! What the plan records about the test itself and about where its mail came from.

use jiff::civil::Date;
use serde::{Deserialize, Deserializer, Serialize, de::Error};

/// What a test plan tells the vendors, beyond the scoring.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct About {
    pub tester: Option<String>,
    pub purpose: Option<String>,
    pub schedule: Option<String>,
    pub environment: Option<String>,
    /// Who pays, and any conflict of interest.
    pub funding: Option<String>,
    /// The policy on versions, settings and updates.
    pub configuration: Option<String>,
    pub disputes: Option<String>,
    pub opting_out: Option<String>,
}

/// What the plan says about the source of this name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Source {
    /// Drawn at random from a stream, so that its copies are independent evidence.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub independent: bool,
    /// No verdict chose what was labelled, so it gives rates even among mostly unlabelled mail.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub fair_sample: bool,
    pub origin: Option<String>,
    pub curation: Option<String>,
    /// `person`, `model`, `filter`, or the name of a product.
    pub labelled_by: Option<String>,
    pub collected: Option<String>,
    /// Whose consent covers the mail.
    pub consent: Option<String>,
    /// The last day on which the mail may be sent to a filter.
    #[serde(deserialize_with = "date")]
    pub consent_until: Option<Date>,
}

impl About {
    /// Each item with its key in the plan and its title.
    pub fn items(&self) -> [(&'static str, &'static str, Option<&str>); 8] {
        [
            ("tester", "Tester", self.tester.as_deref()),
            ("purpose", "Purpose and scope", self.purpose.as_deref()),
            ("schedule", "Schedule", self.schedule.as_deref()),
            ("environment", "Environment", self.environment.as_deref()),
            ("funding", "Funding and conflicts of interest", self.funding.as_deref()),
            ("configuration", "Versions, settings and updates", self.configuration.as_deref()),
            ("disputes", "Disputes", self.disputes.as_deref()),
            ("opting_out", "Opting out", self.opting_out.as_deref()),
        ]
    }
}

impl Source {
    /// Without the names of those who consented.
    pub fn public(&self) -> Source {
        Source { consent: self.consent.as_ref().map(|_| "on record".into()), ..self.clone() }
    }

    pub fn has_lapsed(&self, today: Date) -> bool {
        self.consent_until.is_some_and(|last| last < today)
    }
}

/// TOML's own dates, and dates in quotes.
fn date<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Date>, D::Error> {
    let parse = |value: toml::Value| {
        let text = value.as_str().map_or_else(|| value.to_string(), String::from);
        text.trim()
            .parse()
            .map_err(|_| D::Error::custom(format!("{text} is not a date such as 2027-06-30")))
    };
    Option::<toml::Value>::deserialize(deserializer)?.map(parse).transpose()
}
