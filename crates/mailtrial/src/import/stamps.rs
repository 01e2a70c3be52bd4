//! Reads the verdicts that a filter stamped in the trial's stored mail.

use anyhow::{Result, bail, ensure};
use mailtrial_ledger::PackReader;
use mailtrial_mail::headers;
use mailtrial_model::figures::{count, list};
use mailtrial_tables::{
    Account, Event,
    stamps::{Stamper, Trust},
};

use super::{Importer, Place};

impl Importer<'_> {
    /// Each stored message is a row.
    pub fn read_stamps(&mut self, stamper: &Stamper, trust: &Trust, name: &str) -> Result<()> {
        let loaded = self.trial.load_labels()?;
        let stored = loaded.numbers.iter().zip(&loaded.stored);
        let stored: Vec<_> =
            stored.filter_map(|(number, stored)| Some((*number, (*stored)?))).collect();
        ensure!(!stored.is_empty(), "the trial holds no mail to read stamps from. Add some first");
        let mut pack = PackReader::open(&self.trial.folder)?;
        let (product, place) = (self.product(name)?, Place { table: self.accounts.len(), row: 0 });
        let mut account = Account { rows: stored.len() as u64, ..Account::default() };
        for (message, stored) in stored {
            let mail = pack.read(stored)?;
            let fields: Vec<_> =
                headers(&mail).map(|field| (field.name(), field.unfolded())).collect();
            let stamp = match stamper.read(&fields, trust) {
                Ok(stamp) => stamp,
                Err(unread) => {
                    *account.skipped.entry(unread.reason.into()).or_default() += 1;
                    // Only mail with no stamp at all may count as absent.
                    if unread.has_stamp {
                        self.products[product].hold_back(&mut self.writer, message, place)?;
                    }
                    continue;
                }
            };
            let event = Event {
                said: stamp.said.as_bytes(),
                score: stamp.score,
                ..Event::new(name, stamp.observed)
            };
            let is_new = self.products[product].take(&mut self.writer, message, &event, place)?;
            self.count(is_new);
            account.read += 1;
        }
        if account.read == 0 {
            let reasons =
                account.skipped.iter().map(|(reason, mail)| format!("{} ({reason})", count(*mail)));
            bail!(
                "no message has a stamp of {} that can be trusted. Skipped: {}",
                stamper.name,
                list(reasons)
            );
        }
        self.accounts.push(account);
        Ok(())
    }
}
