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
        let number = review.loaded.numbers[message];
        let record = trial.message(number)?;
        let mail = match (record.stored, &mut self.pack) {
            (Some(stored), Some(pack)) => Ok(pack.read(stored)?),
            (Some(stored), pack) => {
                Ok(pack.insert(PackReader::open(&trial.folder)?).read(stored)?)
            }
            (None, _) => match crate::monitor::fetch(
                trial,
                number,
                record.message_id.as_deref().unwrap_or_default(),
            ) {
                Ok(mail) => {
                    mail.ok_or_else(|| "The trial holds only log rows for this message.".to_owned())
                }
                Err(error) => Err(format!("It could not be fetched from its mailbox: {error:#}.")),
            },
        };
        let (reading, absence) = match mail {
            Ok(mail) => (Reading::of(&mail), None),
            Err(absence) => {
                let logged = trial.delivery(number)?;
                let delivered = logged
                    .as_ref()
                    .and_then(|logged| jiff::Timestamp::from_millisecond(logged.time).ok());
                let date = record.date.or(delivered).map(|date| format!("{date:.0}"));
                let (sender, subject) =
                    logged.map_or((None, None), |logged| (logged.sender, logged.subject));
                let fields = [("From", sender), ("Subject", subject), ("Date", date)];
                let fields = fields.into_iter().filter_map(|(name, value)| Some((name, value?)));
                (Reading { fields: fields.collect(), ..Reading::default() }, Some(absence))
            }
        };
        Ok(Exhibit { message_id: record.message_id, reading, absence })
    }
}
