//! Which product is ahead under each scoring table. Being ahead is no test of significance: that
//! is what the comparisons are for.

use serde::Serialize;

use super::ProductReport;

#[derive(Debug, Serialize)]
pub struct Leader {
    pub table: Table,
    /// Several where they tie. Empty where the table names no one.
    pub ahead: Vec<String>,
    pub why_none: Option<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Table {
    Points,
    VbSpam,
    Money,
}

/// Higher is better. Each pair is a product's figure and what the better of the two useless
/// filters, one that flags nothing and one that flags everything, would have.
fn figures(table: Table, product: &ProductReport) -> Option<(f64, f64)> {
    match table {
        Table::Points => {
            let total = product.points.total;
            Some((total.rating?, total.flag_nothing.max(total.flag_everything) / total.possible))
        }
        Table::VbSpam => product.vbspam.map(|vbspam| (vbspam.score, vbspam.useless)),
        Table::Money => product
            .loss
            .as_ref()
            .map(|loss| (-loss.expected, -loss.flag_nothing.min(loss.flag_everything))),
    }
}

pub fn find(products: &[ProductReport]) -> Vec<Leader> {
    let measured: Vec<_> = products
        .iter()
        .filter(|product| {
            product.behind.is_none() && product.last.fnr.and(product.last.fpr).is_some()
        })
        .collect();
    let leader = |table: Table| {
        let scored: Vec<_> = measured
            .iter()
            .filter_map(|product| Some((*product, figures(table, product)?)))
            .collect();
        let useful = scored.iter().filter(|(_, (figure, useless))| *figure > useless + 1e-9);
        let best = useful.clone().map(|(_, (figure, _))| *figure).reduce(f64::max);
        let flags = |product: &ProductReport| product.last.tp + product.last.fp > 0;
        let why_none = if table == Table::Points
            && measured.iter().any(|product| flags(product) && product.points.yes_or_no)
        {
            Some("not ranked, as a product only says yes or no")
        } else {
            best.is_none().then_some("none beats flagging nothing or everything")
        };
        let ahead = useful.filter(|(_, (figure, _))| why_none.is_none() && Some(*figure) == best);
        let ahead = ahead.map(|(product, _)| product.name.clone()).collect();
        (scored.len() > 1).then_some(Leader { table, ahead, why_none })
    };
    [Table::Points, Table::VbSpam, Table::Money].into_iter().filter_map(leader).collect()
}
