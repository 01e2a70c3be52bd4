//! The sample of live mail on which the estimates rest.

use mailtrial_model::{
    figures::{count, messages},
    report::{Report, StratumReport},
};

use crate::render::Document;

pub fn write(document: &mut Document, report: &Report) {
    let Some(stream) = report.stream.as_ref().filter(|stream| stream.messages > 0) else { return };
    document.subheading("The review of live mail");
    for paragraph in stream.summary.iter().filter(|_| !stream.leads) {
        document.paragraph(paragraph);
    }
    let row = |stratum: &StratumReport| {
        let StratumReport { name, messages, sampled, attacks, unsure } = stratum;
        let counts = [*messages, *sampled, *attacks, sampled - attacks - unsure, *unsure];
        [name.clone()].into_iter().chain(counts.map(count)).collect()
    };
    document.table(
        &["Mail", "Messages", "Sampled", "Attacks", "Good", "Unsure"],
        1,
        stream.strata.iter().map(row),
    );
    if stream.known > 0 {
        document.paragraph(format!(
            "Labelled from elsewhere, and counted as known cases: {}.",
            messages(stream.known)
        ));
    }
}
