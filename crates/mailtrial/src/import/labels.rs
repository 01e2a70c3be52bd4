//! How the labels of an import meet those that the trial has.

use anyhow::Result;
use mailtrial_ledger::{NewLabel, Number, Trial};
use mailtrial_model::{Label, Selection, Truth};
use mailtrial_tables::{Example, LabelFindings, Labelled};
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64;

pub struct Labels {
    pub findings: LabelFindings,
    /// Of the messages that have been given a label.
    truths: FxHashMap<Number, Truth>,
    /// The source of each message that some filter's verdicts selected.
    selected: FxHashMap<Number, i64>,
    /// What this import has said so far.
    earlier: FxHashMap<Number, Earlier>,
}

struct Earlier {
    /// Hashes of the category, the technique and the campaign.
    details: [Option<u64>; 3],
    is_listed: bool,
}

/// The label in a row.
pub struct Stated {
    label: Label,
    /// The category, the technique and the campaign.
    details: [Option<String>; 3],
}

impl Stated {
    pub fn of(labelled: &Labelled) -> Result<Stated> {
        let campaign = Some(labelled.campaign.to_owned()).filter(|text| !text.is_empty());
        let [category, technique] = [labelled.category(), labelled.technique()]
            .map(|text| text.map_err(anyhow::Error::msg));
        Ok(Stated { label: labelled.label, details: [category?, technique?, campaign] })
    }

    pub fn label(&self) -> NewLabel<'_> {
        let [category, technique, campaign] = self.details.each_ref().map(Option::as_deref);
        NewLabel { label: Some(self.label), category, technique, campaign, ..NewLabel::default() }
    }
}

impl Labels {
    pub fn of(trial: &Trial) -> Result<Labels> {
        let (loaded, sources) = (trial.load_labels()?, trial.sources()?);
        let (mut truths, mut selected) = (FxHashMap::default(), FxHashMap::default());
        for (index, number) in loaded.numbers.iter().enumerate() {
            let group = loaded.rows.group(index);
            if group.truth != Truth::Unlabelled {
                truths.insert(*number, group.truth);
            }
            let source = sources
                .get(group.source)
                .filter(|(_, source)| source.selection != Selection::Sample);
            selected.extend(source.map(|(id, _)| (*number, *id)));
        }
        Ok(Labels {
            findings: LabelFindings::default(),
            truths,
            selected,
            earlier: FxHashMap::default(),
        })
    }

    /// Labelling such a message again under another source would pass it off as a random sample.
    pub fn selected_source(&self, message: Number) -> Option<i64> {
        self.selected.get(&message).copied()
    }

    /// `is_listed` says that the row gives no verdict, and so has no reason to repeat an id.
    pub fn take(
        &mut self,
        message: Number,
        stated: &Stated,
        is_listed: bool,
        example: impl FnOnce() -> Example,
    ) {
        let Stated { label, details } = stated;
        let truth = self.truths.entry(message).or_insert(Truth::Labelled(*label));
        let details = details.each_ref().map(|text| Some(xxh3_64(text.as_ref()?.as_bytes())));
        let earlier = self.earlier.insert(message, Earlier { details, is_listed });
        let differ = |(a, b): (&Option<u64>, Option<u64>)| a.zip(b).is_some_and(|(a, b)| a != b);
        match (*truth, earlier) {
            (Truth::Labelled(own), _) if own != *label => {
                *truth = Truth::Conflict;
                self.findings.conflicts.add(example);
            }
            (Truth::Conflict, None) => self.findings.conflicts.add(example),
            (Truth::Conflict, _) | (_, None) => {}
            (_, Some(earlier)) if earlier.details.iter().zip(details).any(differ) => {
                self.findings.differing.add(example)
            }
            (_, Some(earlier)) if earlier.is_listed && is_listed => {
                self.findings.repeated.add(example)
            }
            _ => {}
        }
    }

    /// Ascending.
    pub fn labelled(&self) -> Vec<Number> {
        let labelled = self.truths.iter().filter(|(_, truth)| truth.label().is_some());
        let mut numbers: Vec<Number> = labelled.map(|(number, _)| *number).collect();
        numbers.sort_unstable();
        numbers
    }
}
