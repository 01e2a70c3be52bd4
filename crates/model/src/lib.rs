//! The rules of measurement, with no I/O.
//!
//! [`Observation`]s of one message at one product fold into [`Verdicts`]. [`Rows`] holds those for
//! every message and product, whether they came from tables or from a trial. Counts are derived
//! from the rows last.

pub mod bundle;
mod campaign;
mod cover;
mod duration;
pub mod figures;
mod fingerprint;
pub mod gate;
mod history;
mod id;
mod instant;
mod monitor;
mod observation;
mod origin;
pub mod plan;
pub mod report;
mod rows;
pub mod rule_names;
mod sketch;
mod spans;
pub mod stream;
mod tally;
mod technique;
mod timeline;
pub mod trend;
mod typed;
mod words;

pub use bundle::Bundle;
pub use campaign::campaigns;
pub use cover::Cover;
pub use duration::{BadDuration, Duration};
pub use fingerprint::{Key, Salt, corpus_fingerprint, hex, sha256};
pub use history::{Act, Background, Event, History, Log};
pub use id::normal_id;
pub use instant::{BadInstant, Instant};
pub use monitor::{Delivered, Monitor};
pub use observation::{Moment, Observation, Timing, Verdicts, score};
pub use origin::Origin;
pub use plan::Plan;
pub use report::Report;
pub use rows::{Column, Group, Part, Row, Rows, Selection, Source, Truth};
pub use sketch::Sketch;
pub use spans::Spans;
pub use tally::{Campaigns, ProductTally, Tallies, Tally};
pub use technique::{BadTechnique, Technique};
pub use timeline::Timeline;
pub use typed::{BadNumber, Count, Fraction, Limit};
pub use words::{Actor, Label, Observed, Outcome, Purpose, UnknownWord, Unresolved, Verdict};
