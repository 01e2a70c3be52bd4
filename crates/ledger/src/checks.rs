//! What was found out about a product's path before a replay, or about its rows at an import.

use crate::{Result, Trial, Writer};

#[derive(Clone, Copy, Debug)]
pub enum Check {
    /// The user agreed to send mail to this destination.
    Agreed,
    /// This control was flagged at this address.
    Caught,
    /// A run went ahead without proof that the filter was on, for this reason.
    Unproven,
    /// Its mail was found in the mailbox of this account.
    Mailbox,
    /// Its imported rows both flag and pass one copy at one moment.
    Contradicted,
}

impl Trial {
    /// Each product for which this was recorded, with the detail.
    pub fn checks(&self, kind: Check) -> Result<Vec<(String, String)>> {
        let query = "SELECT product, detail FROM checks WHERE kind = ?";
        self.select(query, [kind.name()], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    /// How many messages a list decided at this product, with one of the marks that showed it.
    pub fn listed(&self, product: &str) -> Result<Option<(u64, String)>> {
        let query = "SELECT count(DISTINCT message), min(listed) FROM observations
                     WHERE listed NOT NULL AND purpose IS NULL
                     AND product = (SELECT id FROM products WHERE name = ?) HAVING count(*)";
        Ok(self.select(query, [product], |row| Ok((row.get(0)?, row.get(1)?)))?.pop())
    }
}

impl Writer<'_> {
    pub fn record_check(&mut self, product: &str, kind: Check, detail: &str) -> Result<()> {
        let insert = "INSERT OR IGNORE INTO checks VALUES (?, ?, ?)";
        self.trial.ledger.execute(insert, [product, kind.name(), detail])?;
        Ok(())
    }
}

impl Check {
    fn name(self) -> &'static str {
        match self {
            Check::Agreed => "agreed",
            Check::Caught => "caught",
            Check::Unproven => "unproven",
            Check::Mailbox => "mailbox",
            Check::Contradicted => "contradicted",
        }
    }
}
