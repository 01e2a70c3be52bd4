//! Turns results into something to read. A command describes its result once, as a [`Document`],
//! and each format renders that.

pub mod chart;
mod document;
pub mod html;
pub mod report;
pub mod test_plan;
pub mod text;

pub use document::{Block, Document, Table};
