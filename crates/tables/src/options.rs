//! What the user says where a table leaves something open.

use std::str::FromStr;

use jiff::tz::TimeZone;
use mailtrial_model::{Observed, Outcome, UnknownWord};

use crate::{Account, Error, Result, row::fold};

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The column that plays each role, in the tables that have it. An empty name turns the role
    /// off.
    pub columns: Vec<(Role, String)>,
    /// A table's own word, and the label, outcome or actor that it stands for.
    pub words: Vec<(String, String)>,
    /// Of times that name no zone.
    pub zone: Option<TimeZone>,
    pub date_order: Option<DateOrder>,
    pub sheet: Option<String>,
    /// The outcome of every row of a table that has no outcome column.
    pub listed: Option<Outcome>,
    pub absent: Vec<Absent>,
    /// What an unknown outcome counts as, where nobody is there to be asked.
    pub unknown: Option<Observed>,
    /// The user's own, for logs that give no direction.
    pub domains: Vec<String>,
    /// The product whose first rows are the deliveries, in tables of our own layout.
    pub tenant: Option<String>,
    pub network_ids: crate::NetworkIds,
}

/// What it means that a message has no row.
#[derive(Clone, Debug)]
pub struct Absent {
    /// `None` stands for every product.
    pub product: Option<String>,
    pub observed: Observed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
}

/// What a column is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Id,
    Label,
    Category,
    Technique,
    Campaign,
    Outcome,
    Product,
    Recipient,
    Score,
    Final,
    Time,
    Actor,
}

impl Options {
    pub fn absent(&self, product: &str) -> Option<Observed> {
        let is_for = |absent: &&Absent| absent.product.as_deref() == Some(product);
        let general = || self.absent.iter().rfind(|absent| absent.product.is_none());
        self.absent.iter().rfind(is_for).or_else(general).map(|absent| absent.observed)
    }

    /// Refuses an option that no table had a use for: a slip in it would otherwise go unseen.
    pub fn check_all_used(&self, accounts: &[Account], products: &[&str]) -> Result<()> {
        if let Some(tenant) = &self.tenant
            && !accounts.iter().any(|account| account.has_cover(mailtrial_model::Cover::DELIVERIES))
        {
            return Err(Error::new(format!(
                "--tenant: these tables have no row of {tenant} with a time"
            )));
        }
        for (role, name) in self.columns.iter().filter(|(_, name)| !name.is_empty()) {
            let mut used = accounts.iter().flat_map(|account| &account.columns);
            if !used.any(|column| fold(column) == fold(name)) {
                return Err(Error::new(format!(
                    "--column {0}={name}: no table has such a column to read its {0} from",
                    role.name()
                )));
            }
        }
        let mut named = self.absent.iter().filter_map(|absent| absent.product.as_deref());
        match named.find(|product| !products.contains(product)) {
            Some(product) => Err(Error::new(format!(
                "--absent names {product:?}, but the products in the tables are: {}",
                products.join(", ")
            ))),
            None => Ok(()),
        }
    }
}

impl Role {
    pub(crate) const ALL: [Role; 12] = [
        Role::Id,
        Role::Label,
        Role::Category,
        Role::Technique,
        Role::Campaign,
        Role::Outcome,
        Role::Product,
        Role::Recipient,
        Role::Score,
        Role::Final,
        Role::Time,
        Role::Actor,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Role::Id => "id",
            Role::Label => "label",
            Role::Category => "category",
            Role::Technique => "technique",
            Role::Campaign => "campaign",
            Role::Outcome => "outcome",
            Role::Product => "product",
            Role::Recipient => "recipient",
            Role::Score => "score",
            Role::Final => "final",
            Role::Time => "time",
            Role::Actor => "actor",
        }
    }
}

impl FromStr for Role {
    type Err = UnknownWord;

    fn from_str(word: &str) -> Result<Self, UnknownWord> {
        Role::ALL.into_iter().find(|role| role.name() == fold(word)).ok_or_else(|| UnknownWord {
            word: word.into(),
            expected: "a column's role: use id, label, category, technique, campaign, outcome, \
                       product, recipient, score, final, time or actor",
        })
    }
}

impl FromStr for DateOrder {
    type Err = UnknownWord;

    fn from_str(word: &str) -> Result<Self, UnknownWord> {
        match fold(word).as_str() {
            "dmy" | "dayfirst" => Ok(DateOrder::DayFirst),
            "mdy" | "monthfirst" => Ok(DateOrder::MonthFirst),
            _ => Err(UnknownWord { word: word.into(), expected: "an order: use dmy or mdy" }),
        }
    }
}

impl FromStr for Absent {
    type Err = UnknownWord;

    /// `inbox`, or `PRODUCT=inbox`.
    fn from_str(text: &str) -> Result<Self, UnknownWord> {
        let (product, word) = match text.rsplit_once('=') {
            Some((product, word)) => (Some(product.into()), word),
            None => (None, text),
        };
        Ok(Absent { product, observed: word.parse()? })
    }
}
