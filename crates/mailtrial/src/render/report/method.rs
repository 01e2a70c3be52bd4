//! How to read the figures.

use mailtrial_model::{Label, figures::percent, report::Report};

use crate::render::Document;

pub fn write(document: &mut Document, report: &Report) {
    document.subheading("How this was measured");
    document.paragraph(format!(
        "The mail is {} and {}. The miss rate is the share of attacks that reached an inbox. The false \
         alarm rate is the share of good messages, never of all mail, that were junked, quarantined or \
         blocked. A message without a verdict is in neither.",
        Label::Attack.counted(report.mail.attack),
        Label::Legit.counted(report.mail.legit),
    ));
    document.paragraph(format!(
        "Bounds are exact (Clopper-Pearson) at {} confidence, and two-sided; \"below\" gives the \
         one-sided bound. They allow for chance in a random sample, not for wrong labels or for mail \
         that is unlike yours. A campaign is a set of near copies: counted once, it is an error if any \
         copy is.",
        percent(report.confidence.get()),
    ));
}
