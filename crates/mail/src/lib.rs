//! Mail as people keep it. This crate knows nothing of the ledger or the network.
//!
//! A [`Reader`] goes through files, folders and archives, and hands over an [`Item`] for each thing
//! in them: mail, or why not. A message is its bytes. [`headers`], [`summary`], [`identity`] and
//! [`inspect`] are views of them.

mod filing;
mod header;
mod identity;
mod inspect;
mod item;
pub mod limits;
mod mime;
mod outlook;
mod read;
mod reading;
mod resend;
mod strip;

pub use filing::{Filing, Role, from_modified_utf7};
pub use header::{Field, Headers, headers};
pub use identity::identity;
pub use inspect::{Forward, Inspection, inspect};
pub use item::{Found, Item, Mail, Place, Problem, Skip};
pub use mime::{Summary, summary};
pub use read::{Options, Quoting, Reader, index_entry};
pub use reading::{Attachment, Reading};
pub use resend::{TOKEN_HEADER, shift_dates, with_token};
pub use strip::{strip_for_delivery, strip_verdicts};
