//! Mail whose consent has lapsed is not sent anywhere.

use jiff::ZonedDateTime;

use crate::{Error, Loaded, Result, Trial};

impl Trial {
    /// Hides the stored mail of every message that is in a source whose consent has lapsed, so that
    /// nothing can send it. Gives each such source with its number of messages.
    pub fn withhold_lapsed(&self, loaded: &mut Loaded) -> Result<Vec<(String, u64)>> {
        let today = ZonedDateTime::now().date();
        let mut withheld = Vec::new();
        for (name, _) in self.plan.sources.iter().filter(|(_, source)| source.has_lapsed(today)) {
            let messages = self.messages_of_source(name)?;
            // A slip in the name would otherwise send the very mail that it was meant to hold back.
            if messages.is_empty() {
                return Err(Error::UnknownSource(name.clone()));
            }
            for row in
                messages.iter().filter_map(|(number, _)| loaded.numbers.binary_search(number).ok())
            {
                loaded.stored[row] = None;
            }
            withheld.push((name.clone(), messages.len() as u64));
        }
        Ok(withheld)
    }
}
