//! How rows and messages met, on both sides of a join. `score` and `import` report the same.

use std::path::Path;

use jiff::Timestamp;
use mailtrial_model::{
    Cover, Observed,
    figures::{count, counted, list, messages},
    report::{Caveat, CaveatKind},
};
use serde::Serialize;

use crate::{Account, Error, Found, Result, Span};

#[derive(Debug, Default, Serialize)]
pub struct Findings {
    /// Of all the tables together.
    #[serde(flatten)]
    pub account: Account,
    pub labels: LabelFindings,
    pub products: Vec<ProductFindings>,
    /// Whether a tenant's log says when the mail was delivered.
    #[serde(skip)]
    pub has_deliveries: bool,
}

#[derive(Debug, Default, Serialize)]
pub struct LabelFindings {
    /// Those with a label.
    pub messages: u64,
    /// Messages with both labels.
    pub conflicts: Found,
    /// Rows that label an id once more, alike.
    pub repeated: Found,
    /// Rows that give an id another category, technique or campaign.
    pub differing: Found,
    /// Rows whose id belongs to several messages of a trial.
    pub ambiguous: Found,
}

#[derive(Debug, Default, Serialize)]
pub struct ProductFindings {
    pub name: String,
    pub rows: u64,
    /// Rows about a labelled message.
    pub matched: u64,
    /// Rows about no labelled message.
    pub unmatched: Found,
    /// Rows whose id belongs to several messages of a trial.
    pub ambiguous: Found,
    /// Messages of which one copy is both flagged and passed at one moment.
    pub contradicted: Found,
    /// Labelled messages that have a row.
    pub messages: u64,
    /// Labelled messages that have none.
    pub without_row: Found,
    /// What the user said of those.
    pub absent: Option<Observed>,
    #[serde(flatten)]
    pub span: Span,
    /// Whether any row says that mail reached the inbox.
    #[serde(skip)]
    pub has_inbox: bool,
}

impl Findings {
    /// Whether rows were lost that would have counted.
    pub fn is_incomplete(&self) -> bool {
        let ambiguous = self.products.iter().map(|product| product.ambiguous.count).sum::<u64>();
        self.account.failed.count + self.labels.ambiguous.count + ambiguous > 0
            || !self.account.cut_short.is_empty()
    }

    /// Refuses a join whose rates would mislead. `accounts` are those of the single tables.
    pub fn check(&self, accounts: &[Account]) -> Result<()> {
        check_folders(accounts)?;
        for product in &self.products {
            let ProductFindings { name, without_row, .. } = product;
            let is_own_log =
                |cover: &Cover| cover.product.eq_ignore_ascii_case(name) && !cover.is_guess();
            let is_presumed = matches!(product.absent, Some(Observed::Outcome(_)));
            if is_presumed && self.account.failed.count > 0 {
                return Err(Error::new(format!(
                    "a row that cannot be read would count as absent, so mend it first: {}",
                    self.account.failed.listed()
                )));
            }
            if is_presumed {
                product.check_matched()?;
            }
            if product.absent.is_none()
                && !self.account.covers.iter().any(is_own_log)
                && !product.has_inbox
                && product.messages > 0
                && without_row.count > 0
            {
                return Err(Error::new(format!(
                    "{name} has no row for {} with a label, and no row that says inbox, so it looks \
                     like a list of flagged mail only. Say what no row means: --absent inbox if \
                     {name} saw that mail and let it through, or --absent missing if you cannot be sure",
                    messages(without_row.count),
                )));
            }
            if product.contradicted.count > 0 {
                check_namesakes(name, accounts)?;
            }
        }
        Ok(())
    }

    /// The times that the exports leave out. In a trial, that depends on its earlier imports too.
    pub fn gaps(&self) -> impl Iterator<Item = Caveat> {
        let is_list =
            |name: &str| self.products.iter().any(|own| own.name == name && own.absent.is_some());
        let without_tenant = Cover::without_tenant(&self.account.covers, is_list);
        without_tenant.into_iter().chain(self.products.iter().flat_map(|ProductFindings { name, .. }| {
            Cover::missing(&self.account.covers, name).into_iter().map(move |(span, reason)| {
                let [start, end] = [span.start, span.end].map(|time| Timestamp::from_millisecond(time).unwrap_or_default());
                let message = format!("For {name}, from {start:.0} to {end:.0}, {reason}. Export what is lacking, and name it too.");
                Caveat::new(CaveatKind::Gap, message)
            })
        }))
    }

    pub fn caveats(&self) -> Vec<Caveat> {
        let Findings { account, labels, .. } = self;
        let mut caveats = Vec::new();
        let mut tell = |kind, found: &Found, one: &str, many: &str, what: &str, remedy: &str| {
            if found.count > 0 {
                let (number, examples) = (counted(found.count, one, many), found.listed());
                caveats
                    .push(Caveat::new(kind, format!("{what}: {number} ({examples}). {remedy}.")));
            }
        };
        use CaveatKind::{AmbiguousRows, FailedRows, UnmatchedMessages, UnmatchedRows};
        tell(
            FailedRows,
            &account.failed,
            "row",
            "rows",
            "Could not be read, so this result is incomplete",
            "Mend the table and run this again",
        );
        tell(
            AmbiguousRows,
            &labels.conflicts,
            "id",
            "ids",
            "Given both labels",
            "Keep the row that is right",
        );
        tell(
            AmbiguousRows,
            &labels.repeated,
            "row",
            "rows",
            "Labelling an id once more",
            "An id is one message. If these are different messages, give each its own id",
        );
        tell(
            AmbiguousRows,
            &labels.differing,
            "row",
            "rows",
            "Giving an id another category, technique or campaign",
            "The last counts, so keep the row that is right",
        );
        tell(
            AmbiguousRows,
            &labels.ambiguous,
            "row",
            "rows",
            "Labels left out because several messages have their id",
            "Use `mailtrial relabel` on those messages",
        );
        for product in &self.products {
            let name = &product.name;
            tell(
                UnmatchedRows,
                &product.unmatched,
                "row",
                "rows",
                &format!(
                    "From {name}, about mail that has no label{}",
                    if self.has_deliveries { " and is in no tenant's log" } else { "" }
                ),
                "If it should have one, compare the ids on both sides",
            );
            tell(
                AmbiguousRows,
                &product.ambiguous,
                "row",
                "rows",
                &format!("From {name}, left out because several messages have their id"),
                "Those messages count as missing. Name each by its file's path",
            );
            tell(
                AmbiguousRows,
                &product.contradicted,
                "message",
                "messages",
                &format!("Both flagged and passed by {name}"),
                "The worse row counts. If the rows are recipients or later events, name that column with --column recipient=NAME or --column time=NAME",
            );
            let remedy = match product.absent {
                Some(observed @ Observed::Outcome(_)) => {
                    format!(
                        "You said that this means {observed}, which holds only if {name} saw all of that mail and its list is complete"
                    )
                }
                _ => {
                    "Check that the export covers the whole trial, and did not stop at a row limit"
                        .into()
                }
            };
            tell(
                UnmatchedMessages,
                &product.without_row,
                "message",
                "messages",
                &format!("Labelled, but with no row from {name}"),
                &remedy,
            );
        }
        caveats.extend(account.cut_short.iter().map(|table| {
            let message = format!(
                "{table} stops exactly at the portal's limit on rows, so it is cut short and this result is \
                 incomplete. Export it again in shorter spans of time."
            );
            Caveat::new(CaveatKind::Gap, message)
        }));
        if !account.skipped.is_empty() {
            let reasons =
                account.skipped.iter().map(|(reason, rows)| format!("{} ({reason})", count(*rows)));
            let is_log = account.covers.iter().any(|cover| !cover.is_guess());
            let remedy = if is_log { "" } else { " Fill in any that should count." };
            let message = format!("Rows skipped: {}.{remedy}", list(reasons));
            caveats.push(Caveat::new(CaveatKind::SkippedRows, message));
        }
        caveats.extend(account.remarks.iter().map(|(remark, found)| {
            let rows = counted(found.count, "row", "rows");
            Caveat::new(
                CaveatKind::DoubtfulRows,
                format!("In {rows} ({}): {remark}.", found.listed()),
            )
        }));
        caveats
    }
}

impl ProductFindings {
    /// Refuses a product none of whose rows is about labelled mail, though there is such mail.
    pub fn check_matched(&self) -> Result<()> {
        match self.messages == 0 && self.without_row.count > 0 {
            true => Err(Error::new(format!(
                "no id from {} has a label, so the two sides name mail differently. If the id is \
                 in another column, name it with --column id=NAME\n  verdicts: {}\n  labels: {}",
                self.name,
                self.unmatched.listed(),
                self.without_row.listed(),
            ))),
            false => Ok(()),
        }
    }
}

/// Some part files of a folder may be empty. If all are, its product would vanish from the report.
fn check_folders(accounts: &[Account]) -> Result<()> {
    for parts in accounts.chunk_by(|a, b| a.folder == b.folder) {
        if let Some(folder) = &parts[0].folder
            && parts.iter().all(|part| part.rows == 0)
        {
            return Err(Error::new("none of its files has a row").within(folder));
        }
    }
    Ok(())
}

/// `old/results.csv` and `new/results.csv` become one product, which cannot be meant where they
/// contradict each other. So do two folders of one name.
fn check_namesakes(product: &str, accounts: &[Account]) -> Result<()> {
    let implied =
        accounts.iter().filter(|account| account.implied_product.as_deref() == Some(product));
    let mut paths: Vec<_> =
        implied.map(|account| account.folder.as_ref().unwrap_or(&account.table)).collect();
    paths.dedup();
    for (index, one) in paths.iter().enumerate() {
        let is_namesake =
            |other: &&&String| Path::new(other).file_name() == Path::new(one).file_name();
        if let Some(other) = paths[index + 1..].iter().find(is_namesake) {
            return Err(Error::new(format!(
                "{one} and {other} count as one product, {product}, but contradict each other. If they are \
                 two, name each, as in old={one} new={other}"
            )));
        }
    }
    Ok(())
}

/// Every pair of products is compared, so a column that holds something else must be refused.
pub fn check_product_count(products: usize) -> Result<(), &'static str> {
    match products > 100 {
        true => {
            Err("there are over 100 products, which is the limit. If the column does not name \
                     filters, leave it out with --column product=")
        }
        false => Ok(()),
    }
}
