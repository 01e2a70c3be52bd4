//! Tests of the `mailtrial` command as users run it, linked as one binary.

mod import;
mod planning;
mod sandbox;
mod score;
