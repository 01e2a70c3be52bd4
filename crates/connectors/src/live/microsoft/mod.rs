//! Microsoft 365, through Graph.

mod hunting;
mod listings;
mod mailbox;
mod sign_in;

use mailtrial_model::plan::Product;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Log, api::Api, settings};
use crate::{BadProduct, Failure, mailbox::Kind};

pub use hunting::export_query;
pub(super) use mailbox::open as open_mailbox;

pub(crate) const MAILBOX: Kind = Kind {
    schemes: &["m365"],
    form: "m365://TENANT/ADDRESS",
    open: |url, product| Ok(Box::new(open_mailbox(url, product)?)),
};

const GRAPH: &str = "https://graph.microsoft.com";

pub(super) fn logs(tenant: &str, product: &Product) -> Result<Vec<Box<dyn Log>>, BadProduct> {
    let names = settings(product).logs;
    let has = |name: &str| names.iter().any(|own| own == name);
    let is_known = |name: &String| ["hunting", "trace", "submissions"].contains(&name.as_str());
    if !names.iter().all(is_known) || has("hunting") && has("trace") {
        return Err(BadProduct(
            "the logs are hunting or trace, and perhaps submissions; or none".into(),
        ));
    }
    let mut logs = match has("trace") {
        true => vec![listings::trace(tenant, product)?],
        false => hunting::tables(tenant, product)?,
    };
    if has("submissions") {
        logs.push(listings::submissions(tenant, product)?);
    }
    Ok(logs)
}

fn graph(tenant: &str, product: &Product, advice: &str) -> Result<Api, BadProduct> {
    let url = settings(product).api_url.unwrap_or(GRAPH.into());
    let url = url.trim_end_matches('/');
    Api::new(url, product, sign_in::Session::shared(tenant, url, product)?, advice)
}

/// Passes on the items of every page of a listing.
fn list(
    api: &mut Api,
    link: String,
    mut take: impl FnMut(&[&RawValue]) -> Result<(), Failure>,
) -> Result<(), Failure> {
    #[derive(Deserialize)]
    struct Page<'a> {
        #[serde(borrow)]
        value: Vec<&'a RawValue>,
        #[serde(rename = "@odata.nextLink")]
        next: Option<String>,
    }
    let mut next = Some(link);
    while let Some(link) = next {
        let reply = api.call(&link, None)?;
        let reply = api.accept(reply)?;
        let page: Page = reply.json()?;
        take(&page.value)?;
        next = page.next;
    }
    Ok(())
}
