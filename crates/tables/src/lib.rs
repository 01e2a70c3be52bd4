//! Reads tables of labels and verdicts into model values.
//!
//! A *format* (CSV, xlsx, JSON, Parquet, a tool's log) cuts a [`Table`] into a header and rows. A
//! *layout*, chosen by that header, turns each row into an [`Entry`] or skips it with a reason.
//! [`read`] hands the entries to a sink and returns an [`Account`] of every row. [`join`] is the
//! sink that reduces tables straight to [`mailtrial_model::Rows`].
//!
//! A vendor's export is a new file in `layout`, and a line in its list. Objects fetched from an API
//! take the same path through [`Table::from_page`].

mod account;
mod cell;
mod entry;
mod error;
mod findings;
mod folder;
mod format;
mod join;
mod labels;
mod layout;
mod network_ids;
mod options;
mod reader;
mod row;
pub mod stamps;
mod table;

pub use account::{Account, Example, Found, Span};
pub use entry::{Delivery, Entry, Event, Labelled};
pub use error::{Error, Result};
pub use findings::{Findings, LabelFindings, ProductFindings, check_product_count};
pub use join::{Joined, join, shards};
pub use labels::{LabelRow, read_labels};
pub use layout::answers::{Answer, AnswerRow, read_answers};
pub use network_ids::NetworkIds;
pub use options::{Absent, DateOrder, Options, Role};
pub use reader::{Sink, read};
pub use table::Table;
