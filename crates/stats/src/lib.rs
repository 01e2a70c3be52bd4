//! Statistics for error rates. Knows nothing of mail, files or clocks.
//!
//! `docs/methods.md` gives each formula with its source and assumptions, and `tests/` checks each
//! against reference values and a seeded simulation.

pub mod binomial;
mod bounds;
pub mod compare;
pub mod measures;
pub mod roc;
mod search;
pub mod sequential;
pub mod shifts;
pub mod signs;
pub mod size;
pub mod strata;

pub use bounds::{BadConfidence, Bounds, Confidence};

/// The largest sample that the sums here are tested for, and finish quickly at.
pub const MAX_MESSAGES: u64 = 1_000_000_000_000;
