//! One message as `list` and `show` describe it.

use anyhow::Result;
use indexmap::IndexMap;
use mailtrial_ledger::{Loaded, MessageRecord, PackReader, Trial};
use mailtrial_model::{Label, Truth, Verdict};
use serde::Serialize;

use crate::lookup::short_id;

#[derive(Serialize)]
pub struct Listing {
    pub id: String,
    #[serde(flatten)]
    pub record: MessageRecord,
    pub label: Option<Label>,
    pub conflict: bool,
    pub category: Option<String>,
    pub technique: Option<String>,
    pub source: String,
    pub from: Option<String>,
    pub subject: Option<String>,
    pub products: IndexMap<String, Standing>,
}

#[derive(Serialize)]
pub struct Standing {
    pub delivery: Verdict,
    #[serde(rename = "final")]
    pub last: Verdict,
    pub score: Option<f64>,
}

impl Listing {
    pub fn new(
        trial: &Trial,
        loaded: &Loaded,
        message: usize,
        pack: &mut Option<PackReader>,
    ) -> Result<Self> {
        let mut summary = None;
        if let Some(stored) = loaded.stored[message] {
            let pack = match pack {
                Some(pack) => pack,
                None => pack.insert(PackReader::open(&trial.folder)?),
            };
            summary = Some(mailtrial_mail::summary(&pack.read(stored)?));
        }
        let (from, subject) = summary.map(|summary| (summary.from, summary.subject)).unzip();
        let group = loaded.rows.group(message);
        let standing = |column: &mailtrial_model::Column| {
            let verdicts = column.verdicts[message];
            (
                column.name.clone(),
                Standing {
                    delivery: verdicts.delivery,
                    last: verdicts.last,
                    score: column.score(message),
                },
            )
        };
        Ok(Listing {
            id: short_id(&loaded.keys[message]),
            record: trial.message(loaded.numbers[message])?,
            label: group.truth.label(),
            conflict: group.truth == Truth::Conflict,
            category: group.category.clone(),
            technique: group.technique.clone(),
            source: loaded.rows.sources[group.source].name.clone(),
            from,
            subject,
            products: loaded.rows.products.iter().map(standing).collect(),
        })
    }

    /// `attack, phishing`
    pub fn truth(&self) -> String {
        let label =
            self.label.map_or(if self.conflict { "both labels" } else { "no label" }, Label::name);
        [Some(label), self.category.as_deref()].into_iter().flatten().collect::<Vec<_>>().join(", ")
    }
}

impl std::fmt::Display for Standing {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.delivery != self.last {
            write!(formatter, "{} then ", self.delivery)?;
        }
        write!(formatter, "{}", self.last)?;
        self.score.map_or(Ok(()), |score| write!(formatter, " ({})", (score * 1e4).round() / 1e4))
    }
}
