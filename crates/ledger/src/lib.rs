//! The trial folder: the plan that people edit, the SQLite ledger and the stored mail.
//!
//! A [`Trial`] is opened to read, by any number of commands, or to write, by one at a time. Changes
//! go through a [`Writer`], and are lost whole unless it commits.

pub mod bundle_file;
mod cache;
mod checks;
mod consent;
mod copies;
mod draws;
mod error;
mod events;
mod forget;
mod history;
mod imported;
mod labels;
mod live;
mod observations;
mod pack;
mod plan_file;
mod rows;
mod streams;
mod trial;
mod writer;

pub use checks::Check;
pub use copies::{Place, SentCopy, Underway};
pub use draws::Draw;
pub use error::{Error, Result};
pub use forget::Forgetting;
pub use history::{LabelRecord, MessageRecord, ObservationRecord, RunRecord};
pub use imported::key_of_id;
pub use live::Delivery;
pub use mailtrial_model::Key;
pub use pack::{Compressor, PackReader, Packed, Shelf, Stored};
pub use rows::Loaded;
pub use streams::{Gap, Stream};
pub use trial::Trial;
pub use writer::{Added, Evidence, NewLabel, NewMessage, NewObservation, Run, Writer};

/// A message's number in one ledger. `list` prints it and `show` takes it.
pub type Number = i64;
