//! How to read the figures.

use mailtrial_model::report::Report;

use crate::render::Document;

pub fn write(document: &mut Document, report: &Report) {
    document.paragraph(format!(
        "The mail is {}. The miss rate is the share of attacks that reached an inbox. The false alarm rate \
         is the share of good messages, never of all mail, that were junked, quarantined or blocked. A \
         message without a verdict is in neither. A campaign is a set of near copies: counted once, it is an \
         error if any copy is.",
        super::overview::mail(report),
    ));
    let stream = report.stream.as_ref().filter(|stream| stream.messages > 0);
    let corpus = stream
        .is_none_or(|stream| !stream.leads)
        .then_some("They are exact (Clopper-Pearson); \"below\" gives the one-sided bound.");
    let live = stream.map(|_| {
        "Live mail was sampled at random within each pattern of verdicts, and labelled with the verdicts \
         hidden. Its bounds and comparisons hold wherever the review stopped."
    });
    document.paragraph(format!(
        "Bounds are two-sided, at {} confidence. {} They allow for chance, not for wrong labels or for mail \
         that is unlike yours.",
        report.confidence,
        corpus.into_iter().chain(live).collect::<Vec<_>>().join(" "),
    ));
}
