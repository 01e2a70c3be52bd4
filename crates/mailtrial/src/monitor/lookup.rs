//! Fetches one message from the mailboxes that may be read, for a reviewer. Nothing is stored.

use anyhow::Result;
use mailtrial_connectors::live::{Live, open_archive};
use mailtrial_ledger::{Number, Trial};

/// `None` where no mailbox of its recipients may be read, or none has it any more.
pub fn fetch(trial: &Trial, message: Number, message_id: &str) -> Result<Option<Vec<u8>>> {
    let has_mailboxes = |product: &&mailtrial_model::plan::Product| {
        product.is_monitored()
            && product.tenant.as_ref().is_some_and(|tenant| !tenant.mailboxes.is_empty())
    };
    for product in trial.plan.products.values().filter(has_mailboxes) {
        let recipients = trial.recipients(message)?;
        let is_theirs = |url: &&String| {
            recipients.iter().any(|address| url.to_lowercase().ends_with(&format!("/{address}")))
        };
        for url in Live::of(product)?.mailboxes.iter().filter(is_theirs) {
            let mut archive = open_archive(url, product)?;
            if let Some(id) = archive.find(message_id)?.pop() {
                return Ok(archive.fetch(&id)?);
            }
        }
    }
    Ok(None)
}
