//! A filter under test, as the plan describes it.

use std::{
    num::{NonZeroU32, NonZeroUsize},
    path::PathBuf,
};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::{Duration, Observed, Salt};

/// A mail server's word for mail that it took. As a key of `outcomes`, it says what silence means.
pub const ACCEPTED: &str = "accepted";

/// How mail counts that an allow or block list decided.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Lists {
    Verdicts,
    Bypassed,
}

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
    /// It sees only what that product let through.
    pub behind: Option<String>,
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
    pub password: Option<String>,
    pub token: Option<String>,
    /// The envelope sender of all mail.
    pub from: Option<String>,
    pub helo: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub xclient: bool,
    /// How long accepted mail may take to show in the mailbox.
    pub wait: Option<Duration>,
    /// Whether copies get new Message-IDs. By default only those do that would be repeats.
    pub new_ids: Option<bool>,
    pub per_minute: Option<NonZeroU32>,
    /// How long deferred mail is tried again.
    pub retry_for: Option<Duration>,
    /// What the filter must flag before a run: `gtube`, `eicar` or a file. `none` sends no controls.
    pub control: Option<String>,
    pub lists: Option<Lists>,
    /// Whether a scan is given the original envelope and client. By default, unless it is verbatim.
    pub origin: Option<bool>,
    /// The user's own relays that have public addresses, and so are not the original client.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub own_hosts: Vec<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub shift_dates: bool,
    /// The command stays running, and speaks JSON Lines.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub json_lines: bool,
    /// For HTTP: the template of a request, and where the reply has its verdict and score.
    pub body: Option<String>,
    pub verdict_pointer: Option<String>,
    pub score_pointer: Option<String>,
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub headers: IndexMap<String, String>,
    /// For imported verdicts: what it means that a message has no row. By default it is missing.
    pub absent: Option<Observed>,
    /// Its verdicts were read from delivered mail, which lacks what it rejected or quarantined.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub survivors_only: bool,
    /// For a filter that scans: `watch` hands it a copy of the mail that arrives in watched mailboxes.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub live: bool,
    /// How long a log takes to show what has happened.
    pub lag: Option<Duration>,
    pub tenant: Option<super::Tenant>,
    pub feed: Option<super::Feed>,
    /// Only in the public form: a keyed hash of the settings that decide what the filter says.
    pub settings_hash: Option<String>,
    /// What each of the filter's own words means. It is applied when verdicts are counted, so a
    /// change takes no new run.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub outcomes: IndexMap<String, Observed>,
}

impl Product {
    pub fn is_imported(&self) -> bool {
        self.is_monitored()
            || self.command.is_none() && self.endpoints.is_empty() && self.mailbox.is_none()
    }

    /// Whether its mail is handed to a mail server, so that verdicts show only afterwards.
    pub fn is_delivered(&self) -> bool {
        self.has_scheme("smtp")
    }

    /// Whether it sees the mail in date order, and is told each label after its verdict.
    pub fn is_taught(&self) -> bool {
        self.has_scheme("trec")
    }

    fn has_scheme(&self, start: &str) -> bool {
        let own = self.endpoints.first().and_then(|url| url.get(..start.len()));
        own.is_some_and(|own| own.eq_ignore_ascii_case(start))
    }

    /// The envelope sender. By default bounces stay in the recipient's own domain.
    pub fn sender(&self) -> Option<String> {
        self.from
            .clone()
            .or_else(|| Some(format!("mailtrial@{}", self.to.as_ref()?.rsplit('@').next()?)))
    }

    /// On a delivery path a list lets mail round the filter. A scanner's lists are among its settings.
    pub fn counts_lists_as_bypassed(&self) -> bool {
        self.lists.map_or(self.is_delivered(), |lists| lists == Lists::Bypassed)
    }

    pub fn can_replay(&self) -> bool {
        self.command.is_some() || !self.endpoints.is_empty() && !self.is_monitored()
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
        Product {
            behind: self.behind.clone(),
            verbatim: self.verbatim,
            shift_dates: self.shift_dates,
            origin: self.origin,
            xclient: self.xclient,
            lists: self.lists,
            absent: self.absent,
            survivors_only: self.survivors_only || self.has_only_mailboxes(),
            outcomes: self.outcomes.clone(),
            ..Product::default()
        }
    }

    /// The terms and the description, and of the filter's address only its kind.
    pub(super) fn public(&self, salt: &Salt) -> Product {
        Product {
            endpoints: self.kind().into_iter().collect(),
            command: self.command.as_ref().map(|_| "withheld".into()),
            mailbox: self.mailbox.as_ref().map(|_| "withheld".into()),
            settings_hash: Some(crate::fingerprint::hex(
                &salt.hide(self.deciding_settings().as_bytes()),
            )),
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
    pub(super) fn kind(&self) -> Option<String> {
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
            xclient: self.xclient,
            origin: self.origin,
            shift_dates: self.shift_dates,
            json_lines: self.json_lines,
            to: self.to.clone(),
            from: self.from.clone(),
            own_hosts: self.own_hosts.clone(),
            body: self.body.clone(),
            verdict_pointer: self.verdict_pointer.clone(),
            score_pointer: self.score_pointer.clone(),
            headers: self.headers.clone(),
            ..Product::default()
        };
        toml::to_string(&deciding).expect("a product has only values that TOML can hold")
    }
}
