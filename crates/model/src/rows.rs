//! One compact row per message. Tables and trials both reduce to this, and every count is derived
//! from it.

use std::{collections::BTreeMap, num::NonZeroU32};

use serde::{Deserialize, Serialize};

use crate::{Label, Timeline, Verdicts};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Rows {
    pub messages: Vec<Row>,
    pub groups: Vec<Group>,
    pub sources: Vec<Source>,
    pub products: Vec<Column>,
    /// In a bundle of live mail: each message's place in the two orders of the draw, since the lots
    /// that they follow from are hidden.
    pub turns: Vec<[u32; 2]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "(u32, u32, Option<NonZeroU32>)", into = "(u32, u32, Option<NonZeroU32>)")]
pub struct Row {
    /// 32 bits of the message's key: splits mail at random, the same way in any order of input.
    pub lot: u32,
    /// An index into [`Rows::groups`].
    pub group: u32,
    /// Shared by messages that are copies of each other. `None` stands alone.
    pub campaign: Option<NonZeroU32>,
}

/// What many messages have in common, held once.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Group {
    pub truth: Truth,
    pub category: Option<String>,
    pub technique: Option<String>,
    /// An index into [`Rows::sources`].
    pub source: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Truth {
    Unlabelled,
    /// Given both labels, and not counted until that is settled.
    Conflict,
    Labelled(Label),
    /// Someone looked at this message and stated its label.
    Reviewed(Label),
}

/// Where a batch of messages came from.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    pub name: String,
    pub selection: Selection,
}

/// Which filter's verdicts, if any, shaped a source.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Selection {
    #[default]
    Sample,
    /// Attacks that were reported because this product let them through.
    MissedBy(String),
    /// The labels are the folders that a filter chose: this product, or one that is not named.
    LabelledBy(Option<String>),
    /// Part of a stream that is labelled only here and there. Its labels are in no plain tally:
    /// [`crate::stream`] estimates its rates.
    Stream(Part),
}

/// How a message of a stream stands to the random draw.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Part {
    /// In no draw: there has been none, or it came later.
    Undrawn,
    /// In the draw with this seed, whether or not its turn has come.
    Drawn(u64),
    /// The same, and the reviewer skipped it or could not tell.
    Unsure(u64),
    /// The same, but labelled from elsewhere, such as a user's report.
    Known(u64),
}

/// One product's results, in the order of [`Rows::messages`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Column {
    pub name: String,
    pub verdicts: Vec<Verdicts>,
    /// NaN for a message without a score. Empty where the product gave none at all.
    #[serde(deserialize_with = "crate::bundle::scores")]
    pub scores: Vec<f64>,
    /// Whether the evidence could show what the product did after delivery.
    pub has_window: bool,
    /// Its verdicts are known only for mail that it did not withhold, so it has no rates.
    pub survivors_only: bool,
    /// Messages of a stream whose copies fared differently, so that the worst copy depends on the
    /// label: each with its verdicts as an attack and as good mail.
    pub either: BTreeMap<usize, [Verdicts; 2]>,
    pub timeline: Timeline,
    /// Which messages a sequential run had no need to scan. Empty unless it left some.
    pub spared: Vec<bool>,
    /// Rows of its tables, or of labels, that could not be read. A gate allows for each being an error.
    pub failed_rows: u64,
}

impl Truth {
    pub fn label(self) -> Option<Label> {
        match self {
            Truth::Labelled(label) | Truth::Reviewed(label) => Some(label),
            Truth::Unlabelled | Truth::Conflict => None,
        }
    }
}

impl Selection {
    /// Whether such mail may count towards this product's rates. Known misses are a random sample
    /// for no product, and no product can be marked against its own verdicts.
    pub fn can_rate(&self, product: &str) -> bool {
        match self {
            Selection::Sample | Selection::LabelledBy(None) => true,
            Selection::LabelledBy(Some(labeller)) => !labeller.eq_ignore_ascii_case(product),
            Selection::MissedBy(_) | Selection::Stream(_) => false,
        }
    }
}

impl Rows {
    /// How many messages each group has.
    pub fn group_sizes(&self) -> Vec<u64> {
        let mut sizes = vec![0; self.groups.len()];
        for row in &self.messages {
            sizes[row.group as usize] += 1;
        }
        sizes
    }

    /// The group's label, if its mail may count towards this product's rates.
    pub fn rated_label(&self, group: &Group, product: &Column) -> Option<Label> {
        let selection = &self.sources[group.source].selection;
        group.truth.label().filter(|_| !product.survivors_only && selection.can_rate(&product.name))
    }

    pub fn group(&self, message: usize) -> &Group {
        &self.groups[self.messages[message].group as usize]
    }

    pub fn label(&self, message: usize) -> Option<Label> {
        self.group(message).truth.label()
    }
}

impl Column {
    /// Whether the size of the sample may depend on the errors in it.
    pub fn stopped_early(&self) -> bool {
        !self.spared.is_empty()
    }

    pub fn score(&self, message: usize) -> Option<f64> {
        self.scores.get(message).copied().filter(|score| !score.is_nan())
    }
}
