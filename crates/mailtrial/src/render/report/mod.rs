//! Lays a report out as a document. Each section is a file, and leaves itself out when it has
//! nothing to say.

mod categories;
mod comparisons;
mod consequences;
mod method;
mod outcomes;
mod overlap;
mod overview;
mod points;
mod product;
mod record;
mod stacks;
mod stream;
mod thresholds;
mod timeline;

use indexmap::IndexMap;
use mailtrial_model::{
    figures::list,
    report::{CaveatKind, Report},
};

pub use product::{range, share};
pub use record::{amendments, day, fingerprints, provenance};

use super::{Document, trend};

/// The answer first, then what a buyer asks next, then what an auditor does.
pub fn document(report: &Report) -> Document {
    let mut document = Document::default();
    overview::write(&mut document, report);
    let caveats = |are_minor: bool| {
        let wanted = report.caveats.iter().filter(move |caveat| is_minor(caveat.kind) == are_minor);
        said_once(wanted.map(|caveat| &*caveat.message), report)
    };
    if !caveats(false).is_empty() {
        document.subheading("Before you rely on this").list(caveats(false));
    }
    let sections = [
        consequences::daily,
        comparisons::write,
        categories::write,
        outcomes::write,
        timeline::write,
        weeks,
        stream::write,
        thresholds::write,
        points::write,
    ];
    sections.iter().for_each(|write| write(&mut document, report));

    document.subheading("Appendix: method and record");
    method::write(&mut document, report);
    document.list(caveats(true));
    record::write(&mut document, report);
    document.details("Each product in full", |details| {
        report.products.iter().for_each(|product| product::write(details, product, report));
    });
    consequences::write(&mut document, report);
    document
}

/// Joins the sentences that differ only in the product that they name.
fn said_once<'a>(sentences: impl Iterator<Item = &'a str>, report: &Report) -> Vec<String> {
    let mut alike = IndexMap::<_, Vec<&str>>::new();
    for sentence in sentences {
        let is_product = |word: &&str| report.products.iter().any(|one| one.name == *word);
        let words = sentence.split(' ').map(|word| word.trim_end_matches([',', ':', '.']));
        let (around, name) = match words.filter(is_product).collect::<Vec<_>>()[..] {
            [name] if sentence.matches(name).count() == 1 => (sentence.split_once(name), name),
            _ => (None, ""),
        };
        alike.entry(around.unwrap_or((sentence, ""))).or_default().push(name);
    }
    let joined = |((before, after), names): ((&str, &str), Vec<&str>)| {
        let each = if before.is_empty() { "Each" } else { "each" };
        match names.len() {
            _ if names[0].is_empty() => before.into(),
            1 => format!("{before}{}{after}", names[0]),
            all if all == report.products.len() => format!("{before}{each} product{after}"),
            _ => format!("{before}{each} of {}{after}", list(names)),
        }
    };
    alike.into_iter().map(joined).collect()
}

fn weeks(document: &mut Document, report: &Report) {
    if let Some(found) = report.trend.as_ref().filter(|found| trend::weeks(found) > 1) {
        document.subheading("Week by week");
        trend::charts(document, found, report.confidence);
        document.in_place_of_chart(|text| text.paragraph("`mailtrial trend` has the figures."));
    }
}

/// Whether a caveat is about how the test was run and recorded, and puts no figure in doubt.
fn is_minor(kind: CaveatKind) -> bool {
    use CaveatKind::{NoTechnique, NoWindow, Paperwork, SkippedRows, Unweighted};
    matches!(kind, NoTechnique | NoWindow | Paperwork | SkippedRows | Unweighted)
}
