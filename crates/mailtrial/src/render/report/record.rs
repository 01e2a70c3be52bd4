//! What a reader needs in order to dispute the result: the lock, what changed, and provenance.

use jiff::Timestamp;
use mailtrial_model::{
    figures::{count, list, messages, percent},
    report::{Lock, ProductRecord, Rate, Record, Report, SourceRecord},
};

use super::points::earned;
use crate::render::Document;

pub fn write(document: &mut Document, report: &Report) {
    let Some(record) = &report.record else { return };
    document.paragraph(standing(record));
    if let Some(lock) = &record.lock {
        document.lines(fingerprints(lock));
        if let Some(now) = record.corpus_fingerprint.clone()
            && Some(&now) != lock.corpus_fingerprint.as_ref()
        {
            document.paragraph("The mail or its labels have changed since. They are now:");
            document.lines([format!("corpus {now}")]);
        }
    }
    amendments(document, record);
    let row = |plan: &str, name: &str, rates: [Option<Rate>; 2], points| {
        let rates = rates.map(|rate| rate.map_or("not measured".into(), |rate| percent(rate.rate)));
        [vec![name.to_owned(), plan.to_owned()], rates.into(), vec![earned(points)]].concat()
    };
    let mut rows = Vec::new();
    for original in &record.original {
        rows.push(row(
            "as locked",
            &original.name,
            [original.fnr, original.fpr],
            &original.points.total,
        ));
        let amended = report.products.iter().find(|product| product.name == original.name);
        rows.extend(
            amended.map(|now| row("amended", "", [now.last.fnr, now.last.fpr], &now.points.total)),
        );
    }
    document.table(&["Product", "Plan", "Miss rate", "False alarm rate", "Points"], 2, rows);
    if record.relabelled > 0 {
        document.paragraph(format!(
            "The label of {} was changed, for all products alike:",
            messages(record.relabelled)
        ));
        let rows = (record.relabelling.iter()).map(|effect| {
            vec![effect.name.clone(), count(effect.errors_removed), count(effect.errors_added)]
        });
        document.table(&["Product", "Errors removed", "Errors added"], 1, rows);
    }
    provenance(document, record, |source| source.name.clone());
}

fn standing(record: &Record) -> String {
    let mut sentences = Vec::new();
    match &record.lock {
        None => sentences.push(
            "The plan is not locked, so its scoring may have changed since the first verdict."
                .into(),
        ),
        Some(lock) => {
            let order = if lock.before_first_verdict { "before" } else { "after" };
            sentences.push(format!(
                "The plan was locked on {}, {order} the first verdict.",
                day(lock.time)
            ));
            let more_mail =
                (lock.messages_added_since > 0).then(|| messages(lock.messages_added_since));
            let added: Vec<_> =
                more_mail.into_iter().chain(lock.products_added_since.clone()).collect();
            sentences.extend((!added.is_empty()).then(|| format!("Added since: {}.", list(added))));
        }
    }
    sentences.extend(
        (record.withdrawn > 0)
            .then(|| format!("Withdrawn, and in no count: {}.", messages(record.withdrawn))),
    );
    sentences.join(" ")
}

pub fn fingerprints(lock: &Lock) -> Vec<String> {
    let corpus = lock.corpus_fingerprint.as_deref().unwrap_or_default();
    vec![format!("plan   {}", lock.plan_fingerprint), format!("corpus {corpus}")]
}

pub fn amendments(document: &mut Document, record: &Record) {
    document.list(record.amendments.iter().map(|amendment| {
        let changes = list(amendment.changes.iter().map(ToString::to_string));
        format!("Amended on {}: {changes}. Reason: {}", day(amendment.time), amendment.reason)
    }));
}

/// What the plan says of each source and product, where it says anything.
pub fn provenance(
    document: &mut Document,
    record: &Record,
    name: impl Fn(&SourceRecord) -> String,
) {
    let described = |subject: String, facts: &[(&str, Option<String>)]| {
        let stated: Vec<_> = facts
            .iter()
            .filter_map(|(title, fact)| Some(format!("{title}: {}", fact.as_ref()?)))
            .collect();
        (!stated.is_empty()).then(|| format!("{subject}. {}.", stated.join(". ")))
    };
    let source = |source: &SourceRecord| {
        let stated = source.provenance.clone();
        described(
            format!("{} ({})", name(source), messages(source.messages)),
            &[
                ("Origin", stated.origin),
                ("Curation", stated.curation),
                ("Labelled by", stated.labelled_by),
                ("Collected", stated.collected),
                ("Consent", stated.consent),
                ("Consent ends", stated.consent_until.map(|date| date.to_string())),
            ],
        )
    };
    let yes_or_no =
        |answer: Option<bool>| answer.map(|yes| if yes { "yes" } else { "no" }.to_owned());
    let product = |product: &ProductRecord| {
        described(
            product.name.clone(),
            &[
                ("Version", product.version.clone()),
                ("Settings", product.settings.clone()),
                ("Differences from the shipped product", product.differences.clone()),
                ("Its vendor supplied samples", yes_or_no(product.vendor_supplied_samples)),
                ("Its vendor saw samples", yes_or_no(product.vendor_saw_samples)),
            ],
        )
    };
    document.list(
        record.sources.iter().filter_map(source).chain(record.products.iter().filter_map(product)),
    );
}

pub fn day(time: Timestamp) -> String {
    time.strftime("%F at %R UTC").to_string()
}
