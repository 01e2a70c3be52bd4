//! Tests that need real filters, the public corpus or the shared sample files. `.ci/real` provides
//! them. Whatever is missing is a failure, never a skip.

mod browser;
mod decisions;
mod delivery;
mod filters;
mod full_disk;
mod guides;
#[path = "../cli/logs.rs"]
mod logs;
mod mail;
#[allow(dead_code, reason = "the other test binary uses the rest")]
#[path = "../cli/sandbox.rs"]
mod sandbox;
#[allow(dead_code, reason = "the other test binary uses the rest")]
#[path = "../cli/served.rs"]
mod served;
mod spark;

use std::path::PathBuf;

/// A folder that `.ci/real` names in the environment: `CORPUS`, `SCRATCH` or `SHARED`.
fn folder(variable: &str) -> PathBuf {
    std::env::var_os(variable)
        .unwrap_or_else(|| panic!("{variable} is not set: run .ci/real"))
        .into()
}
