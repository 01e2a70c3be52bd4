//! The settings of products that are watched on live mail.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::Product;
use crate::Duration;

/// How to reach a Microsoft 365 or Google Workspace tenant, for its logs or its mailboxes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Tenant {
    /// Of the app that is registered in Microsoft Entra.
    pub client_id: Option<String>,
    /// A place: `env:NAME` or `file:PATH`. Without it a person signs in with a device code.
    pub client_secret: Option<String>,
    /// The file that keeps that person's sign-in between runs.
    pub token_file: Option<std::path::PathBuf>,
    /// The place of a Google service account's JSON key.
    pub key: Option<String>,
    /// The admin whom the service account acts as, for the Reports API.
    pub admin: Option<String>,
    /// `PROJECT.DATASET`, of the log export.
    pub bigquery: Option<String>,
    /// Which logs to read, in place of the usual one. `none` reads only mailboxes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub logs: Vec<String>,
    /// The addresses of those who have agreed to their mail being read.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub mailboxes: Vec<String>,
    /// The tenant's own, for logs that give no direction.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub domains: Vec<String>,
    pub login_url: Option<String>,
    pub api_url: Option<String>,
}

/// Where a vendor's paged JSON holds what. Places in a reply are JSON pointers.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Feed {
    /// The lists of rows.
    pub rows: Vec<String>,
    /// The next page's link, number or token.
    pub next: Option<String>,
    /// By role: id, outcome, time, recipient and score.
    pub fields: IndexMap<String, String>,
    /// Where each row is a campaign: the URL of its messages, with `{/pointer}` for a value of the row.
    pub detail: Option<String>,
    pub detail_rows: Option<String>,
    /// The most time that one query may span.
    pub longest: Option<Duration>,
    /// How long the vendor keeps its rows.
    pub keeps: Option<Duration>,
}

impl Product {
    /// Whether `watch` reads its verdicts on live mail, from a tenant, a feed or mailboxes.
    pub fn is_monitored(&self) -> bool {
        const KINDS: [&str; 6] = ["m365", "google", "feed+https", "feed+http", "imap", "imaps"];
        self.kind().is_some_and(|kind| KINDS.iter().any(|own| kind.eq_ignore_ascii_case(own)))
    }

    /// Whether it is monitored through mailboxes alone, which lack what it withheld.
    pub fn has_only_mailboxes(&self) -> bool {
        self.kind().is_some_and(|kind| kind.to_lowercase().starts_with("imap"))
            || self.tenant.as_ref().is_some_and(|tenant| tenant.logs == ["none"])
    }
}
