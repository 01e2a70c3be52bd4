//! Turns results into something to read. A command describes its result once, as a [`Document`],
//! and each format renders that.

pub mod chart;
pub mod csv;
mod document;
pub mod html;
pub mod markdown;
pub mod report;
pub mod sheets;
pub mod test_plan;
pub mod text;
pub mod trend;

pub use document::{Block, Document, Table};
