//! The flags of `product add` for tenants and feeds.

use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use mailtrial_connectors::live::Live;
use mailtrial_model::{
    Duration, Observed,
    plan::{Feed, Product, Tenant},
};

use crate::{
    context::{Context, quoted},
    render::Document,
};

const TENANT: &str = "For m365:// and google:// (docs/microsoft-365.md, docs/google-workspace.md)";
const LIVE: &str = "Side by side on live mail (docs/monitor.md)";

#[derive(clap::Args)]
pub struct LiveArguments {
    /// The app that is registered in Microsoft Entra
    #[arg(long, value_name = "ID", help_heading = TENANT)]
    client_id: Option<String>,

    /// Where its secret is: env:NAME or file:PATH. Without it you sign in with a device code
    #[arg(long, value_name = "PLACE", help_heading = TENANT)]
    client_secret: Option<String>,

    /// Keep a device-code sign-in in this file between runs
    #[arg(long, value_name = "FILE", conflicts_with = "client_secret", help_heading = TENANT)]
    token_file: Option<PathBuf>,

    /// Where a Google service account's JSON key is: file:PATH or env:NAME
    #[arg(long, value_name = "PLACE", help_heading = TENANT)]
    key: Option<String>,

    /// Read Google's Reports API as this admin
    #[arg(long, value_name = "ADDRESS", help_heading = TENANT)]
    admin: Option<String>,

    /// Read Google's log export in BigQuery
    #[arg(long, value_name = "PROJECT.DATASET", help_heading = TENANT)]
    bigquery: Option<String>,

    /// hunting (the default) or trace, and perhaps submissions; none reads only mailboxes
    #[arg(long, value_name = "LOG", value_delimiter = ',', help_heading = TENANT)]
    log: Vec<String>,

    /// A mailbox whose owner has agreed to its being read
    #[arg(long, value_name = "ADDRESS", value_delimiter = ',', help_heading = TENANT)]
    read_mailbox: Vec<String>,

    /// A domain of yours, to tell internal and outbound mail in message trace
    #[arg(long, value_name = "DOMAIN", value_delimiter = ',', help_heading = TENANT)]
    own_domain: Vec<String>,

    /// The sign-in service of a national cloud
    #[arg(long, value_name = "URL", help_heading = TENANT)]
    login_url: Option<String>,

    /// The API of a national cloud
    #[arg(long, value_name = "URL", help_heading = TENANT)]
    api_url: Option<String>,

    /// Have `watch` hand this scanning filter a copy of the mail in the watched mailboxes
    #[arg(long, help_heading = LIVE)]
    live: bool,

    /// How long a log or feed takes to show what has happened [default: 1h]
    #[arg(long, value_name = "DURATION", help_heading = LIVE)]
    lag: Option<Duration>,

    /// For feed+https://: where a reply has its rows, such as /threats
    #[arg(long, value_name = "POINTER", help_heading = LIVE)]
    rows: Vec<String>,

    /// Where a row has its id, outcome, time, recipient or score, such as id=/messageId
    #[arg(long, value_name = "ROLE=POINTER", value_parser = field, requires = "rows", help_heading = LIVE)]
    field: Vec<(String, String)>,

    /// Where a reply has the next page's link, number or token
    #[arg(long, value_name = "POINTER", requires = "rows", help_heading = LIVE)]
    next: Option<String>,

    /// What it means that the feed does not list a message: inbox, if it lists only flagged mail
    #[arg(long, value_name = "OUTCOME", requires = "rows", help_heading = LIVE)]
    absent: Option<Observed>,
}

impl LiveArguments {
    pub fn apply(self, product: Product) -> Result<Product> {
        let tenant = Tenant {
            client_id: self.client_id,
            client_secret: self.client_secret,
            // `watch` may be started from any folder.
            token_file: self.token_file.map(std::path::absolute).transpose()?,
            key: self.key,
            admin: self.admin,
            bigquery: self.bigquery,
            logs: self.log,
            mailboxes: self.read_mailbox,
            domains: self.own_domain,
            login_url: self.login_url,
            api_url: self.api_url,
        };
        let feed = Feed {
            rows: self.rows,
            next: self.next,
            fields: self.field.into_iter().collect(),
            ..Feed::default()
        };
        let product = Product {
            tenant: Some(tenant).filter(|tenant| *tenant != Tenant::default()),
            feed: Some(feed).filter(|feed| *feed != Feed::default()),
            live: self.live,
            lag: self.lag,
            absent: self.absent.or(product.absent),
            ..product
        };
        ensure!(
            product.tenant.is_none() || product.is_monitored() || product.mailbox.is_some(),
            "a tenant's settings are for m365:// and google://, as the product or as its mailbox"
        );
        ensure!(
            product.is_monitored() || product.feed.is_none(),
            "write a feed's URL as feed+https://..."
        );
        ensure!(
            !product.live
                || product.can_replay() && !product.is_delivered() && !product.is_taught(),
            "--live is for a filter that scans"
        );
        Ok(product)
    }
}

/// Writes a monitored product into the plan. Nothing is contacted.
pub fn add(
    name: &str,
    product: &Product,
    trial: &mut mailtrial_ledger::Trial,
    context: &Context,
) -> Result<()> {
    Live::of(product)?;
    crate::commands::product::add(trial, name, product)?;
    context.print(&serde_json::json!({ "added": name, "product": product }), || {
        let test = context.command(&format!("product test {}", quoted(name)));
        Document::saying(format!("Added {name}. Next: {test}"))
    })
}

fn field(text: &str) -> Result<(String, String)> {
    let (role, pointer) =
        text.split_once('=').context("write it as ROLE=POINTER, such as id=/messageId")?;
    Ok((role.into(), pointer.into()))
}
