//! The sentences that open a report.

use mailtrial_stats::Bounds;

use super::{Counts, ProductReport, Rate, Report};
use crate::{
    Label,
    figures::{count, counted, messages, percent},
};

pub fn write(report: &mut Report) -> Vec<String> {
    let mut paragraphs: Vec<_> =
        report.products.iter().map(|product| paragraph(product, report)).collect();
    for (product, paragraph) in report.products.iter_mut().zip(&paragraphs) {
        product.summary.clone_from(paragraph);
    }
    if paragraphs.is_empty() {
        paragraphs.push("No filter has been measured yet.".into());
    }
    paragraphs
}

fn paragraph(product: &ProductReport, report: &Report) -> String {
    let ProductReport { name, last, .. } = product;
    let mut sentences = match (last.judged(), product.delivery.judged()) {
        (0, 0) => vec![format!("{name} has judged no labelled mail yet, so it has no rates.")],
        (0, _) => {
            let waiting = format!("{name} has no final verdicts yet: every window is still open.");
            [vec![waiting], rates("At delivery it", &product.delivery, report)].concat()
        }
        _ => {
            let lead = product
                .behind
                .as_ref()
                .map(|front| format!("Of the mail that {front} let through, "));
            rates(&(lead.unwrap_or_default() + name), last, report)
        }
    };
    if product.late_catches + product.late_false_alarms > 0 {
        sentences.push(format!(
            "{} and {} came only after the mail had reached the inbox.",
            counted(product.late_catches, "catch", "catches"),
            counted(product.late_false_alarms, "false alarm", "false alarms"),
        ));
    }
    if product.unresolved.total() > 0 {
        let worst = both(last, |label, rate| {
            Some(format!("the {} {}", label.rate_name(), percent(rate.worst?.rate)))
        });
        let effect =
            worst.map(|worst| format!(", which at worst would make {worst}")).unwrap_or_default();
        sentences.push(format!("{} got no verdict{effect}.", messages(product.unresolved.total())));
    }
    if product.not_run > 0 && last.judged() > 0 {
        sentences.push(format!("It has yet to be run on {}.", messages(product.not_run)));
    }
    for known in product.known_misses.iter().filter(|known| known.judged > 0) {
        let whose = if known.missed_by == *name {
            "its own".into()
        } else {
            format!("{}'s", known.missed_by)
        };
        sentences.push(format!(
            "It catches {} of {whose} {}.",
            count(known.caught),
            counted(known.judged, "known miss", "known misses"),
        ));
    }
    sentences.join(" ")
}

fn rates(subject: &str, counts: &Counts, report: &Report) -> Vec<String> {
    let clause = |label: Label, errors: u64, judged: u64| {
        let (verb, mail) = (label.error_verb(), label.counted(judged));
        match counts.rate(label) {
            Some(rate) => format!("{verb} {} of {mail} ({})", count(errors), percent(rate.rate)),
            None if judged == 0 => {
                format!("judged no {} ({} not measured)", label.plural(), label.rate_name())
            }
            None => format!("{verb} {} of {mail} (not a random sample, so no rate)", count(errors)),
        }
    };
    let mut sentences = vec![format!(
        "{subject} {} and {}.",
        clause(Label::Attack, counts.fn_, counts.fn_ + counts.tp),
        clause(Label::Legit, counts.fp, counts.fp + counts.tn),
    )];
    if let (Some(fnr), Some(fpr)) = (counts.fnr, counts.fpr)
        && fnr.unresolved + fpr.unresolved == 0
    {
        if fnr.k == fnr.n && fpr.k == 0 {
            return [
                sentences,
                vec!["It flagged nothing at all, so it gave no protection.".into()],
            ]
            .concat();
        } else if fnr.k == 0 && fpr.k == fpr.n {
            return [sentences, vec!["It flagged everything, so no good mail got through.".into()]]
                .concat();
        }
    }
    if let Some(ranges) =
        both(counts, |label, rate| Some(format!("its {} is {}", label.rate_name(), range(rate))))
    {
        sentences.push(format!("With {} confidence, {ranges}.", percent(report.confidence.get())));
    }
    let by_campaign = both(counts, |label, rate| {
        let once = rate.campaigns?;
        let share = format!("{} of {}", count(once.k), count(once.n));
        Some(format!(
            "the {} is {} ({share}; {})",
            label.rate_name(),
            percent(once.rate),
            range(&once)
        ))
    });
    sentences.extend(
        by_campaign.map(|rates| format!("Counting each campaign of copies once, {rates}.")),
    );
    sentences
}

/// What `phrase` says of each of the two rates, joined.
fn both(counts: &Counts, phrase: impl Fn(Label, &Rate) -> Option<String>) -> Option<String> {
    let phrases: Vec<_> =
        Label::ALL.into_iter().filter_map(|label| phrase(label, counts.rate(label)?)).collect();
    (!phrases.is_empty()).then(|| phrases.join(" and "))
}

fn range(bounds: &Bounds) -> String {
    match bounds.k {
        0 => format!("below {}", percent(bounds.upper)),
        _ => format!("between {} and {}", percent(bounds.low), percent(bounds.high)),
    }
}
