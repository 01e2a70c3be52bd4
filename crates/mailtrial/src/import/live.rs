//! What `watch` needs of an importer: it takes a page at a time, and commits as it goes.

use anyhow::Result;
use mailtrial_ledger::{NewLabel, Number};
use mailtrial_model::Source;
use mailtrial_tables::{Account, Delivery, Entry, Table};

use super::{Importer, Place, RecordSource, names::Match};

/// Enough to know a message by.
const LONGEST_TEXT: usize = 200;

impl Importer<'_> {
    /// Reads a page of a log, and gives its account. With `adds_no_mail`, rows about mail that the
    /// trial does not know are skipped.
    pub fn read_page(&mut self, page: &Table, source: &str, adds_no_mail: bool) -> Result<Account> {
        self.adds_no_mail = adds_no_mail;
        self.read(page, Some(source), Default::default())?;
        let mut account = self.accounts.pop().unwrap_or_default();
        let unknown = std::mem::take(&mut self.imported.skipped);
        account.skipped.extend(
            (unknown > 0)
                .then(|| ("about mail that is not in the tenant's stream".into(), unknown)),
        );
        self.products.iter_mut().for_each(|product| product.drop_rows());
        Ok(account)
    }

    /// Takes one entry, whose id is normalised.
    pub fn take_entry(&mut self, entry: &Entry, source: &Source) -> Result<()> {
        self.accounts.resize_with(1, Account::default);
        self.take(entry.id, entry, Place { table: 0, row: 0 }, &mut |writer| {
            Ok(writer.source(source)?)
        })
    }

    /// The one message that has this normalised id.
    pub fn message(&self, id: &str) -> Option<Number> {
        match self.names.find(id) {
            Match::One(message) => Some(message),
            Match::None | Match::Several(_) => None,
        }
    }

    /// How many rows have brought something new.
    pub fn added(&self) -> u64 {
        self.imported.added
    }

    /// `source` is given where the message was known, and may not have its campaign yet.
    pub(super) fn deliver(
        &mut self,
        message: Number,
        delivery: &Delivery,
        source: Option<&mut RecordSource>,
    ) -> Result<()> {
        if let Some(source) = source
            && !self.trial.has_campaign(message)?
        {
            let source = Some(source(&mut self.writer)?);
            self.writer.label(
                message,
                &NewLabel { source, campaign: Some(delivery.campaign), ..NewLabel::default() },
            )?;
        }
        let [sender, subject] = [delivery.sender, delivery.subject]
            .map(|text| String::from_utf8_lossy(&text[..text.len().min(LONGEST_TEXT)]));
        Ok(self.writer.deliver(message, delivery.time, &sender, &subject)?)
    }
}
