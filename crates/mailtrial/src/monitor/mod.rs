//! The command line's side of live mail: setting a product up, testing that, and where its logs stand.

mod arguments;
mod lookup;
mod probe;
mod standing;

pub use arguments::{LiveArguments, add};
pub use lookup::fetch;
pub use probe::test;
pub use standing::LogStanding;
