//! Talks to filters. This crate knows nothing of the ledger or of statistics.
//!
//! A [`Scanner`] turns one message into the filter's own word for it, or into a [`Failure`]. A
//! [`Filter`] opens scanners for a product of the plan, and says what those words mean. A new
//! protocol is a file with a `PROTOCOL` constant, and a line in `PROTOCOLS`.
//!
//! A [`Mailbox`] says what has happened in it since a cursor.

mod builtin;
mod command;
mod filter;
mod mailbox;
pub mod net;
mod rspamd;
mod scan;
mod secret;
mod socket;
mod spamd;

pub use filter::{BadProduct, Filter};
pub use mailbox::{Mailbox, Page, Sighting, open_mailbox};
pub use scan::{Failure, Fault, Scan, Scanner};
pub use secret::Secret;

const PROTOCOLS: &[filter::Protocol] = &[spamd::PROTOCOL, rspamd::PROTOCOL, builtin::PROTOCOL];
const MAILBOXES: &[mailbox::Kind] = &[];
