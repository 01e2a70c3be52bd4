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

use mailtrial_model::report::{CaveatKind, Report};

pub use record::{amendments, day, fingerprints, provenance};

use super::{Document, trend};

/// The answer first, then what a buyer asks next, then what an auditor does.
pub fn document(report: &Report) -> Document {
    let mut document = Document::default();
    overview::write(&mut document, report);
    let caveats = |are_minor: bool| {
        let wanted = report.caveats.iter().filter(move |caveat| is_minor(caveat.kind) == are_minor);
        wanted.map(|caveat| caveat.message.clone())
    };
    if caveats(false).next().is_some() {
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
