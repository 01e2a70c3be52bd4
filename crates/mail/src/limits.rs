//! Past one of these an item is refused, and reading goes on with the next.

pub const MEGABYTE: usize = 1 << 20;

/// The largest providers stop at 150 MB.
pub const MESSAGE_BYTES: usize = 200 * MEGABYTE;

pub const LINE_BYTES: usize = 64 * MEGABYTE;

/// MIME parts and attached messages within each other.
pub const MIME_DEPTH: usize = 100;

/// Archives and compression within each other. A `.tar.gz` is two.
pub const ARCHIVE_DEPTH: usize = 8;

/// One file may expand to [`EXPANSION_ALLOWANCE`], plus this many times its size. Mail compresses
/// 3 to 20 times.
pub const EXPANSION_RATIO: u64 = 250;

pub const EXPANSION_ALLOWANCE: u64 = 256 * MEGABYTE as u64;

/// Zip and Outlook files cannot be read front to back. One that is not a file of its own is held in
/// memory, since nothing is unpacked to disk.
pub const HELD_BYTES: usize = 256 * MEGABYTE;
