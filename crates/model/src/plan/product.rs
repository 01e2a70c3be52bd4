//! A filter under test, as the plan describes it.

use std::{num::NonZeroUsize, path::PathBuf};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::{Duration, Observed, Salt};

/// A product with neither `endpoints` nor `command` has only imported verdicts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Product {
    /// URLs of servers that all run this filter with the same settings.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub endpoints: Vec<String>,
    pub command: Option<String>,
    /// Finds the filter's word in the command's output. Without it the exit code is the word.
    pub pattern: Option<String>,
    /// With `pattern`: the exit codes besides 0 that are no failure.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub allow_exit: Vec<i32>,
    pub score_pattern: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub verbatim: bool,
    /// The product that this one runs again, after a change in the filter itself.
    pub rerun_of: Option<String>,
    pub version: Option<String>,
    /// How the filter is set up, in words.
    pub settings: Option<String>,
    /// How it differs from the product as shipped.
    pub differences: Option<String>,
    pub vendor_supplied_samples: Option<bool>,
    pub vendor_saw_samples: Option<bool>,
    /// The sources of this trial that the filter has learned from.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub trained_on: Vec<String>,
    pub timeout: Option<Duration>,
    pub retries: Option<u32>,
    pub jobs: Option<NonZeroUsize>,
    /// In bytes. Larger mail is not sent.
    pub max_size: Option<usize>,
    /// The authorities to trust for TLS, in place of the system's.
    pub ca_file: Option<PathBuf>,
    /// For `smtp://`: the one recipient of all mail.
    pub to: Option<String>,
    /// The URL of the mailbox where that recipient's mail ends up.
    pub mailbox: Option<String>,
    /// This and the other secrets are places: `env:NAME` or `file:PATH`.
    pub mailbox_password: Option<String>,
    /// An OAuth access token, in place of the password.
    pub mailbox_token: Option<String>,
    /// For imported verdicts: what it means that a message has no row. By default it is missing.
    pub absent: Option<Observed>,
    /// Its verdicts were read from delivered mail, which lacks what it rejected or quarantined.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub survivors_only: bool,
    /// What each of the filter's own words means. It is applied when verdicts are counted, so a
    /// change takes no new run.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub outcomes: IndexMap<String, Observed>,
}

impl Product {
    pub fn is_imported(&self) -> bool {
        self.command.is_none() && self.endpoints.is_empty() && self.mailbox.is_none()
    }

    pub fn can_replay(&self) -> bool {
        self.command.is_some() || !self.endpoints.is_empty()
    }

    /// Where the filter is, for people to read.
    pub fn address(&self) -> String {
        match &self.command {
            Some(command) => command.clone(),
            None if self.endpoints.is_empty() => "imported verdicts".into(),
            None => self.endpoints.join(" "),
        }
    }

    /// The settings that decide how this product's verdicts are scored. A lock holds them fixed.
    pub(super) fn terms(&self) -> Product {
        Product { verbatim: self.verbatim, outcomes: self.outcomes.clone(), ..Product::default() }
    }

    /// The terms and the description, and of the filter's address only its kind.
    pub(super) fn public(&self, salt: &Salt) -> Product {
        Product {
            endpoints: self.kind().into_iter().collect(),
            command: self.command.as_ref().map(|_| "withheld".into()),
            rerun_of: self.rerun_of.clone(),
            version: self.version.clone(),
            settings: self.settings.clone(),
            differences: self.differences.clone(),
            vendor_supplied_samples: self.vendor_supplied_samples,
            vendor_saw_samples: self.vendor_saw_samples,
            trained_on: self.trained_on.iter().map(|name| salt.source_name(name)).collect(),
            ..self.terms()
        }
    }

    /// The scheme of its URLs, or the whole name of a baseline.
    fn kind(&self) -> Option<String> {
        Some(self.endpoints.first()?.split("://").next()?.into())
    }

    /// The settings that decide what the filter says. Verdicts under different ones must not be
    /// mixed. A server may move, so only the kind of each endpoint is among them.
    pub fn deciding_settings(&self) -> String {
        let deciding = Product {
            endpoints: self.kind().into_iter().collect(),
            command: self.command.clone(),
            pattern: self.pattern.clone(),
            score_pattern: self.score_pattern.clone(),
            verbatim: self.verbatim,
            ..Product::default()
        };
        toml::to_string(&deciding).expect("a product has only values that TOML can hold")
    }
}
