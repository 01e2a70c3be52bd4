//! Talks to filters. This crate knows nothing of the ledger or of statistics.
//!
//! A [`Scanner`] turns one message into the filter's own word for it, or into a [`Failure`]. A
//! [`Filter`] opens scanners for a product of the plan, and says what those words mean. A new
//! protocol is a file with a `PROTOCOL` constant, and a line in `PROTOCOLS`.
//!
//! A [`Mailbox`] says what has happened in it since a cursor.

mod builtin;
mod clamd;
mod command;
mod control;
mod filter;
mod http;
mod imap;
mod json;
mod json_lines;
mod link;
pub mod live;
mod login;
mod mailbox;
mod milter;
pub mod net;
mod process;
mod rspamd;
mod scan;
mod secret;
mod smtp;
mod socket;
mod spamd;
mod trec;

pub use control::{Pattern, good_control};
pub use filter::{BadProduct, Filter};
pub use mailbox::{Mailbox, Page, Sighting, open_mailbox};
pub use process::exit_with_programs;
pub use rspamd::rule_scores;
pub use scan::{Failure, Fault, Scan, Scanner};
pub use secret::Secret;

const PROTOCOLS: &[filter::Protocol] = &[
    spamd::PROTOCOL,
    rspamd::PROTOCOL,
    clamd::PROTOCOL,
    milter::PROTOCOL,
    smtp::PROTOCOL,
    smtp::IMPLICIT_TLS,
    http::PROTOCOL,
    http::PLAIN,
    trec::PROTOCOL,
    builtin::PROTOCOL,
];
const MAILBOXES: &[mailbox::Kind] =
    &[imap::MAILBOX, live::microsoft::MAILBOX, live::google::MAILBOX];
