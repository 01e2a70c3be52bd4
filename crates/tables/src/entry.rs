//! What a row says about a message, whatever its format and layout.

use std::borrow::Cow;

use mailtrial_model::{Actor, Label, Moment, Observed};

use crate::cell::decoded;

#[derive(Clone, Debug, Default)]
pub struct Entry<'a> {
    /// As the table spells it.
    pub id: &'a [u8],
    /// Another id of the same message, by which a trial may know it. May be empty.
    pub other_id: &'a [u8],
    pub labelled: Option<Labelled<'a>>,
    pub event: Option<Event<'a>>,
    /// Set by a tenant's log, for a row that is a delivery.
    pub delivery: Option<Delivery<'a>>,
    /// The label is someone's report of this product's error, and so is no random sample.
    pub reported_to: Option<&'a str>,
}

/// A text that the log does not give is empty.
#[derive(Clone, Copy, Debug)]
pub struct Delivery<'a> {
    /// In milliseconds since the Unix epoch.
    pub time: i64,
    pub campaign: &'a str,
    pub sender: &'a [u8],
    pub subject: &'a [u8],
}

/// The cells are as the table has them, and empty where it has none. They are read only on demand,
/// since a table has few different ones and many rows.
#[derive(Clone, Copy, Debug)]
pub struct Labelled<'a> {
    pub label: Label,
    pub(crate) category: &'a [u8],
    pub(crate) technique: &'a [u8],
    /// Empty where there is none.
    pub campaign: &'a str,
}

impl Labelled<'_> {
    /// In lower case.
    pub fn category(&self) -> Result<Option<String>, String> {
        Ok(Some(decoded(self.category)?.to_lowercase()).filter(|text| !text.is_empty()))
    }

    /// In upper case.
    pub fn technique(&self) -> Result<Option<String>, String> {
        Ok(Some(decoded(self.technique)?.to_uppercase()).filter(|text| !text.is_empty()))
    }
}

/// What a product, or someone after it, did with one recipient's copy.
#[derive(Clone, Debug)]
pub struct Event<'a> {
    pub product: &'a str,
    /// In lower case. Empty where none is named.
    pub recipient: Cow<'a, str>,
    pub observed: Observed,
    /// The table's own word for `observed`.
    pub said: &'a [u8],
    pub moment: Moment,
    pub actor: Actor,
    pub score: Option<f64>,
    /// Where the copy was when its window closed, if the row says so.
    pub last: Option<Observed>,
}

impl<'a> Event<'a> {
    /// The product's own verdict, with no time, recipient or score.
    pub fn new(product: &'a str, observed: Observed) -> Self {
        Event {
            product,
            recipient: Cow::Borrowed(""),
            observed,
            said: b"",
            moment: Moment::Delivery,
            actor: Actor::Product,
            score: None,
            last: None,
        }
    }
}
