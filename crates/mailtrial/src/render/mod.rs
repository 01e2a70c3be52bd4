//! Turns results into something to read. A command describes its result once, as a [`Document`],
//! and each format renders that.

mod document;
pub mod text;

pub use document::{Block, Document, Table};
