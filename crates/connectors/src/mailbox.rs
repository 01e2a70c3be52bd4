//! What it means to ask a mailbox what has happened since the last time. Times are in milliseconds
//! since the Unix epoch.

use mailtrial_model::{Outcome, plan::Product};

use crate::{BadProduct, Failure, MAILBOXES};

/// A mailbox is only read: no flag, move or delete.
pub trait Mailbox: Send {
    /// One page of what changed after `cursor`, which is from an earlier page. Without a cursor, it
    /// lists what is there. Mail that arrived before `since` may be left out. A change may come twice.
    fn changes(&mut self, cursor: Option<&str>, since: i64) -> Result<Page, Failure>;

    /// The whole message, or `None` if it is no longer there.
    fn fetch(&mut self, id: &str) -> Result<Option<Vec<u8>>, Failure>;
}

#[derive(Debug, Default)]
pub struct Page {
    /// Messages that are new, or newly in their folder.
    pub found: Vec<Sighting>,
    /// Ids that have left their folder. This is applied before `found`, so a move may be in both.
    pub gone: Vec<String>,
    /// Save it in the same transaction as what is made of this page.
    pub cursor: String,
    /// Ask again at once: this page is not the last.
    pub has_more: bool,
    /// The cursor had expired. This page starts a new listing of all that is there.
    pub has_restarted: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Sighting {
    /// For [`Mailbox::fetch`] and [`Page::gone`]. A move may change it.
    pub id: String,
    /// The folder's name, which the plan can map to an outcome.
    pub folder: String,
    /// What the server's marks or a known name say that the folder is.
    pub outcome: Option<Outcome>,
    /// When the mailbox took delivery.
    pub arrived: Option<i64>,
    /// When it was put in this folder, where the server records that.
    pub filed: Option<i64>,
    /// The header block as it was delivered.
    pub headers: Vec<u8>,
}

/// A kind of mailbox: a file with a `MAILBOX` constant, and a line in `MAILBOXES`.
pub(crate) struct Kind {
    pub schemes: &'static [&'static str],
    /// The form of its URLs, for messages.
    pub form: &'static str,
    /// Takes the whole URL. Must touch neither the network nor a secret.
    pub open: fn(&str, &Product) -> Opened,
}

type Opened = Result<Box<dyn Mailbox>, BadProduct>;

/// `settings` gives the timeout, the `ca_file` and the places of secrets. Nothing is contacted yet.
pub fn open_mailbox(url: &str, settings: &Product) -> Opened {
    let scheme = url.split_once("://").map_or(String::new(), |(scheme, _)| scheme.to_lowercase());
    let Some(kind) = MAILBOXES.iter().find(|kind| kind.schemes.contains(&scheme.as_str())) else {
        let forms: Vec<_> = MAILBOXES.iter().map(|kind| kind.form).collect();
        return Err(BadProduct(format!("a mailbox is written {}", forms.join(", or "))));
    };
    (kind.open)(url, settings)
        .map_err(|problem| BadProduct(format!("mailbox: {problem}. Write {}", kind.form)))
}
