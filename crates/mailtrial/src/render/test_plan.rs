//! The test plan that every vendor is handed. It describes the mail, and holds none of it.

use std::collections::BTreeMap;

use mailtrial_model::{
    Label, Log, Outcome, Plan, Rows,
    figures::{count, list, percent},
    report::Record,
};

use super::{Document, report};

pub fn document(plan: &Plan, rows: &Rows, record: &Record, log: Log) -> Document {
    let mut document = Document::default();
    document
        .heading(format!("Test plan: {}", plan.title.as_deref().unwrap_or("email filter trial")));
    document.paragraph(
        "Every product gets the same mail and the same scoring, and every vendor gets this plan. It covers \
         the items that the AMTSO Testing Protocol Standard asks of a test plan. AMTSO has not reviewed it.",
    );
    let about = plan.about.items();
    document
        .list(about.map(|(_, title, text)| format!("{title}: {}", text.unwrap_or("not stated"))));

    document.subheading("Products and samples");
    document.paragraph(match plan.products.is_empty() {
        true => "No product is named yet.".into(),
        false => format!("The products are {}.", list(plan.products.keys())),
    });
    let mut sizes = BTreeMap::<_, u64>::new();
    for (group, size) in rows.groups.iter().zip(rows.group_sizes()) {
        let label = group.truth.label().map_or("no label", Label::name);
        *sizes.entry((label, group.category.as_deref().unwrap_or("uncategorised"))).or_default() +=
            size;
    }
    let size = |((label, category), size): ((&str, &str), u64)| {
        vec![label.into(), category.into(), count(size)]
    };
    document.table(&["Label", "Category", "Messages"], 2, sizes.into_iter().map(size));
    report::provenance(&mut document, record, |source| plan.salt().source_name(&source.name));

    document.subheading("Scoring");
    document.paragraph(format!(
        "Each product gets a miss rate (attacks that reached an inbox, over all attacks) and a false alarm \
         rate (good messages withheld, over all good messages), with exact {} bounds. What a product does \
         within {} of delivery counts as delivery, and within {} as a late catch. A message without a \
         verdict is in neither rate, and earns no points.",
        percent(plan.confidence.get()),
        plan.grace,
        plan.window,
    ));
    let points = |outcome: Outcome| {
        let [attack, legit] = Label::ALL.map(|label| plan.points.of(label, outcome).to_string());
        vec![outcome.to_string(), attack, legit]
    };
    document.table(
        &["Outcome", "Points for an attack", "Points for good mail"],
        1,
        Outcome::ALL.map(points),
    );

    document.subheading("What vendors receive");
    document.paragraph(
        "A vendor can be given the messages that its own product got wrong, and no other product's. A label \
         that is changed after a dispute changes for all products, and the report shows whom that helped. A \
         bundle of the plan, labels and verdicts, with no mail in it, lets anyone recompute the report.",
    );

    document.subheading("Fingerprints");
    if let (Some(lock), Some((_, locked))) = (&record.lock, log.lock()) {
        let order = if lock.before_first_verdict { "before" } else { "after" };
        document
            .paragraph(format!("Locked on {}, {order} the first verdict.", report::day(lock.time)));
        document.lines(report::fingerprints(lock));
        document.paragraph("The plan's fingerprint is the SHA-256 of these lines: the terms that differ from mailtrial's defaults.");
        document.lines(locked.fingerprinted().lines().map(String::from));
    }
    report::amendments(&mut document, record);

    document.subheading("Attestation");
    document.paragraph("I will run the test as this plan says, treat all products alike, and report every departure from it.");
    document
        .lines(["Name and signature: ______________________________   Date: ____________".into()]);
    document
}
