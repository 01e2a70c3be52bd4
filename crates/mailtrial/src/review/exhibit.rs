//! One message as the reviewer sees it: without any product's verdict or any earlier label.

use anyhow::Result;
use mailtrial_ledger::{PackReader, Trial};
use mailtrial_mail::Reading;

use super::Review;

pub struct Exhibit {
    pub message_id: Option<String>,
    /// Of the mail, or else only the fields that the ledger holds.
    pub reading: Reading,
    /// Why the mail itself is not shown.
    pub absence: Option<String>,
}

/// Finds the mail of the messages under review.
pub struct Exhibits {
    pack: Option<PackReader>,
}

impl Exhibits {
    pub fn new() -> Self {
        Exhibits { pack: None }
    }

    pub fn get(&mut self, review: &Review, trial: &Trial, message: usize) -> Result<Exhibit> {
        let record = trial.message(review.loaded.numbers[message])?;
        let mail = match (record.stored, &mut self.pack) {
            (Some(stored), Some(pack)) => Ok(pack.read(stored)?),
            (Some(stored), pack) => {
                Ok(pack.insert(PackReader::open(&trial.folder)?).read(stored)?)
            }
            (None, _) => Err("The trial holds only log rows for this message.".to_owned()),
        };
        let (reading, absence) = match mail {
            Ok(mail) => (Reading::of(&mail), None),
            Err(absence) => {
                let date = record.date.map(|date| ("Date", format!("{date:.0}")));
                (
                    Reading { fields: date.into_iter().collect(), ..Reading::default() },
                    Some(absence),
                )
            }
        };
        Ok(Exhibit { message_id: record.message_id, reading, absence })
    }
}
