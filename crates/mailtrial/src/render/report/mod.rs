//! Lays a report out as a document. Each section is a file, and leaves itself out when it has
//! nothing to say.

mod comparisons;
mod consequences;
mod method;
mod overview;
mod points;
mod product;
mod record;
mod stacks;
mod thresholds;
mod timeline;

use mailtrial_model::report::Report;

pub use record::{amendments, day, fingerprints, provenance};

use super::Document;

pub fn document(report: &Report) -> Document {
    let mut document = Document::default();
    document.heading(report.title.as_deref().unwrap_or("Email filter trial"));
    for paragraph in &report.summary {
        document.paragraph(paragraph);
    }
    stacks::write(&mut document, report);
    overview::write(&mut document, report);
    if !report.caveats.is_empty() {
        document.subheading("Before you rely on this");
        document.list(report.caveats.iter().map(|caveat| caveat.message.clone()));
    }
    comparisons::write(&mut document, report);
    timeline::write(&mut document, report);
    thresholds::write(&mut document, report);
    consequences::write(&mut document, report);
    for product in &report.products {
        product::write(&mut document, product, report);
    }
    points::write(&mut document, report);
    record::write(&mut document, report);
    method::write(&mut document, report);
    document
}
