//! Talks to filters. This crate knows nothing of the ledger or of statistics.
//!
//! A [`Scanner`] turns one message into the filter's own word for it, or into a [`Failure`]. A
//! [`Filter`] opens scanners for a product of the plan, and says what those words mean. A new
//! protocol is a file with a `PROTOCOL` constant, and a line in `PROTOCOLS`.

mod builtin;
mod command;
mod filter;
mod rspamd;
mod scan;
mod socket;
mod spamd;

pub use filter::{BadProduct, Filter};
pub use scan::{Failure, Fault, Scan, Scanner};

const PROTOCOLS: &[filter::Protocol] = &[spamd::PROTOCOL, rspamd::PROTOCOL, builtin::PROTOCOL];
