//! Live mail: the logs and mailboxes of tenants, and vendors' feeds.
//!
//! A [`Log`] only fetches. Its rows are JSON, which the reader of tables interprets just as it does
//! an export. Times are in milliseconds since the Unix epoch.

mod api;
mod feed;
pub(crate) mod google;
pub(crate) mod microsoft;
mod token;

use std::ops::Range;

use jiff::Timestamp;
use mailtrial_model::plan::{Product, Tenant};

use crate::{BadProduct, Failure, Fault, Mailbox, open_mailbox};

pub use google::export_query as bigquery_export_query;
pub use microsoft::export_query as hunting_export_query;

const HOUR: i64 = 3_600_000;
const DAY: i64 = 24 * HOUR;

pub trait Log: Send {
    fn about(&self) -> About;

    /// Passes on every row from the start of the span up to some time within it, and gives that
    /// time. Each page is a JSON array that is not empty.
    fn read(&mut self, span: Range<i64>, take: &mut TakePage) -> Result<i64, Failure>;
}

pub type TakePage<'a> = dyn FnMut(Vec<u8>) -> Result<(), Failure> + 'a;

#[derive(Clone, Copy)]
pub struct About {
    pub name: &'static str,
    pub holds: Holds,
    /// How far back it reaches.
    pub keeps: Option<i64>,
    /// The longest span to ask for at once.
    pub longest: i64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Holds {
    Deliveries,
    /// What happened after delivery.
    LaterEvents,
    Both,
    /// A candidate's verdicts on the mail that a tenant delivered.
    Verdicts,
    Labels,
}

/// A mailbox that can be searched, for `add`.
pub trait Archive: Mailbox {
    /// The ids of the mail that was received since then and kept: not junk, deleted or sent.
    fn kept(&mut self, since: i64) -> Result<Vec<String>, Failure>;

    /// The ids of the copies of the message with this normalised Message-ID, in any folder.
    fn find(&mut self, message_id: &str) -> Result<Vec<String>, Failure>;
}

/// What a monitored product is read from. Nothing has been contacted yet.
#[derive(Default)]
pub struct Live {
    /// Deliveries come first.
    pub logs: Vec<Box<dyn Log>>,
    /// URLs, for [`open_mailbox`] and [`open_archive`].
    pub mailboxes: Vec<String>,
}

impl Live {
    pub fn of(product: &Product) -> Result<Live, BadProduct> {
        product.endpoints.iter().try_for_each(|url| {
            crate::login::refuse_password_in(url.trim_start_matches("feed+"))
        })?;
        let url = product.endpoints.first().map_or("", String::as_str);
        let (scheme, rest) = url.split_once("://").unwrap_or_default();
        let (scheme, tenant) = (scheme.to_lowercase(), settings(product));
        let in_tenant = |address: &String| format!("{}/{address}", url.trim_end_matches('/'));
        let mailboxes = tenant.mailboxes.iter().map(in_tenant).collect();
        let live = match scheme.as_str() {
            "imap" | "imaps" => Live { mailboxes: product.endpoints.clone(), ..Live::default() },
            _ if product.endpoints.len() > 1 => return Err(BadProduct("give one URL".into())),
            "feed+https" | "feed+http" => {
                Live { logs: vec![feed::open(&url["feed+".len()..], product)?], ..Live::default() }
            }
            _ if product.has_only_mailboxes() => Live { mailboxes, ..Live::default() },
            "m365" => {
                Live { logs: microsoft::logs(rest.trim_end_matches('/'), product)?, mailboxes }
            }
            _ => Live { logs: google::logs(product)?, mailboxes },
        };
        if live.logs.is_empty() && live.mailboxes.is_empty() {
            return Err(BadProduct(
                "with no log, name the mailboxes to read with --read-mailbox".into(),
            ));
        }
        live.mailboxes.iter().try_for_each(|url| open_mailbox(url, product).map(drop))?;
        Ok(live)
    }
}

pub fn open_archive(url: &str, product: &Product) -> Result<Box<dyn Archive>, BadProduct> {
    match url.split_once("://").map(|(scheme, _)| scheme.to_lowercase()).as_deref() {
        Some("m365") => Ok(Box::new(microsoft::open_mailbox(url, product)?)),
        Some("google") => Ok(Box::new(google::open_mailbox(url, product)?)),
        _ => Err(BadProduct(
            "only mailboxes in Microsoft 365 and Google Workspace can be searched".into(),
        )),
    }
}

fn settings(product: &Product) -> Tenant {
    product.tenant.clone().unwrap_or_default()
}

/// The tenant and the address in `SCHEME://TENANT/ADDRESS`.
fn split_mailbox(url: &str) -> Result<(&str, &str), BadProduct> {
    let parts = url.split_once("://").and_then(|(_, rest)| rest.split_once('/'));
    parts
        .filter(|(_, address)| address.contains('@'))
        .ok_or_else(|| BadProduct("it names no address".into()))
}

fn timestamp(time: i64) -> Timestamp {
    Timestamp::from_millisecond(time).unwrap_or_default()
}

fn millis(text: &str) -> Option<i64> {
    text.parse().ok().map(Timestamp::as_millisecond)
}

fn malformed(what: impl std::fmt::Display) -> Failure {
    Failure::new(Fault::Broken, format!("the service's reply is not as documented: {what}"))
}

/// Passes rows on as one page, if there are any.
fn pass_on(rows: &[impl serde::Serialize], take: &mut TakePage) -> Result<(), Failure> {
    match rows.is_empty() {
        true => Ok(()),
        false => take(serde_json::to_vec(rows).map_err(malformed)?),
    }
}

/// A header block from the list of names and values that both services give.
fn header_block(fields: &serde_json::Value) -> Vec<u8> {
    let line = |field: &serde_json::Value| {
        let line = format!("{}: {}", field["name"].as_str()?, field["value"].as_str()?);
        Some(line.replace(['\r', '\n'], " ") + "\r\n")
    };
    (items(fields).iter().filter_map(line).collect::<String>() + "\r\n").into()
}

/// Both services leave out a list that is empty.
fn items(list: &serde_json::Value) -> &[serde_json::Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}
