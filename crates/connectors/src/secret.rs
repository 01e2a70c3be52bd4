//! Passwords, tokens and keys. The plan only says where each is kept.

use std::fmt;

use crate::BadProduct;

/// It has no `Display`, and `Debug` hides it, so that no message can hold it by accident.
#[derive(Clone)]
pub struct Secret(String);

impl Secret {
    /// Reads `env:NAME` or `file:PATH`. `key` is the plan key that gave the place, for messages.
    pub fn read(key: &str, place: &str) -> Result<Secret, BadProduct> {
        let text = match Secret::place(key, place)? {
            ("env", name) => std::env::var(name).map_err(|_| {
                BadProduct(format!("{key}: set the environment variable {name} to the secret"))
            })?,
            (_, path) => std::fs::read_to_string(path)
                .map_err(|error| BadProduct(format!("{key}: cannot read {path}: {error}")))?,
        };
        match text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']) {
            "" => Err(BadProduct(format!("{key}: {place} is empty"))),
            text => Ok(Secret(text.into())),
        }
    }

    /// Checks the form of a place without reading it. The refusal does not quote what it was given,
    /// since that may be the secret itself.
    pub fn place<'a>(key: &str, place: &'a str) -> Result<(&'a str, &'a str), BadProduct> {
        let is_place =
            |(kind, name): &(&str, &str)| ["env", "file"].contains(kind) && !name.is_empty();
        place.split_once(':').filter(is_place).ok_or_else(|| {
            BadProduct(format!(
                "{key} must say where the secret is kept, as env:NAME or file:PATH, and never hold it"
            ))
        })
    }

    pub fn new(text: impl Into<String>) -> Secret {
        Secret(text.into())
    }

    /// For the wire alone.
    pub fn expose(&self) -> &str {
        &self.0
    }

    /// The text without the secret, for a server's reply that may repeat what it was sent.
    pub fn hide_in(&self, text: &str) -> String {
        text.replace(&self.0, "[secret]")
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("[secret]")
    }
}
