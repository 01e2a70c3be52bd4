//! Mail as people keep it. This crate knows nothing of the ledger or the network.
//!
//! A message is its bytes. [`headers`] and [`summary`] are views of them.

mod header;
mod mime;
mod strip;

pub use header::{Field, Headers, headers};
pub use mime::{Summary, summary};
pub use strip::strip_verdicts;
