//! What happened over time: catches after delivery, delays, and learning.

use mailtrial_model::{
    Duration, Label,
    figures::{count, counted, percent},
    report::{ProductReport, Report, Stretch},
};

use super::product::{range, share};
use crate::render::{
    Block, Document,
    chart::{Chart, Curve, Lines},
};

pub fn write(document: &mut Document, report: &Report) {
    after_delivery(document, &report.products);
    delays(document, &report.products);
    learning(document, &report.products);
}

fn after_delivery(document: &mut Document, products: &[ProductReport]) {
    if products
        .iter()
        .all(|product| product.late_catches + product.late_false_alarms + product.pending == 0)
    {
        return;
    }
    document.subheading("After delivery");
    for product in products {
        if let Some(stay) = &product.stay {
            document.paragraph(format!(
                "{} took {} out of the inbox after delivery: half within {}, 95% within {}, and the last \
                 after {}. {} still there when the window closed.",
                product.name,
                Label::Attack.counted(product.late_catches),
                length(stay.p50),
                length(stay.p95),
                length(stay.longest),
                counted(product.last.fn_, "was", "were"),
            ));
        }
    }
    let row = |product: &ProductReport| {
        let counts = [product.late_catches, product.late_false_alarms, product.pending].map(count);
        [product.name.clone()].into_iter().chain(counts).collect()
    };
    document.table(
        &["Product", "Late catches", "Late false alarms", "Pending"],
        1,
        products.iter().map(row),
    );

    let timed = products
        .iter()
        .filter_map(|product| product.stay.as_ref())
        .find(|stay| !stay.catch_rate.is_empty());
    let Some(window) = timed.map(|stay| stay.window) else { return };
    let curve = |product: &ProductReport| {
        let points = match &product.stay {
            // A catch is a step, not a slope.
            Some(stay) => stay
                .catch_rate
                .windows(2)
                .flat_map(|pair| [(pair[0].after, pair[0].rate), (pair[1].after, pair[0].rate)])
                .collect(),
            None if product.late_catches == 0 => [0.0, window]
                .map(|after| Some((after, 1.0 - product.last.fnr?.rate)))
                .into_iter()
                .collect::<Option<_>>()?,
            None => Vec::new(),
        };
        (!points.is_empty()).then(|| Curve { name: product.name.clone(), points, now: None })
    };
    let lines = Lines::linear(
        "Attacks caught",
        "Time since delivery",
        window,
        length,
        products.iter().filter_map(curve).collect(),
    );
    let caption = "The share of attacks that were out of the inbox at each time. Higher and sooner is better.";
    document.push(Block::Chart(Chart::Lines { panels: vec![lines], caption: caption.into() }));
}

fn delays(document: &mut Document, products: &[ProductReport]) {
    let row = |product: &ProductReport| {
        let delay = product.delay?;
        let lengths = [delay.p10, delay.p50, delay.p95, delay.p98].map(length);
        Some([product.name.clone(), count(delay.messages)].into_iter().chain(lengths).collect())
    };
    let rows: Vec<_> = products.iter().filter_map(row).collect();
    if !rows.is_empty() {
        document.subheading("Delay to the inbox");
        document.paragraph("How soon after the first try good mail was in the inbox, greylisting included. Mailboxes keep times to about a second.");
        document.table(
            &["Product", "Good mail", "10% within", "50% within", "95% within", "98% within"],
            1,
            rows,
        );
    }
}

fn learning(document: &mut Document, products: &[ProductReport]) {
    let learners: Vec<_> = products.iter().filter(|product| !product.learning.is_empty()).collect();
    let Some(seen) =
        learners.iter().filter_map(|product| product.learning.last()).map(|last| last.seen).max()
    else {
        return;
    };
    document.subheading("Learning");
    document.paragraph(
        "These filters saw the mail in date order, and were told each label after their verdict. Their \
         overall rates include the time when they knew little; the last rows show where they ended.",
    );
    let bounds = |stretch: &Stretch, label: Label| label.pick(stretch.fnr, stretch.fpr);
    let panels = Label::ALL.map(|label| {
        let curve = |product: &&ProductReport| {
            let point =
                |stretch: &Stretch| Some((stretch.seen as f64, bounds(stretch, label)?.rate));
            Curve {
                name: product.name.clone(),
                points: product.learning.iter().filter_map(point).collect(),
                now: None,
            }
        };
        Lines::linear(
            label.errors_title(),
            "Messages seen",
            seen as f64,
            |seen| count(seen.round() as u64),
            learners.iter().map(curve).collect(),
        )
    });
    let caption = "Each point is the rate on a tenth of the mail. Lower is better.";
    document.push(Block::Chart(Chart::Lines { panels: panels.into(), caption: caption.into() }));
    for product in learners {
        let row = |stretch: &Stretch| {
            let cells = Label::ALL.map(|label| match bounds(stretch, label) {
                Some(bounds) => {
                    [format!("{} ({})", share(&bounds), percent(bounds.rate)), range(&bounds)]
                }
                None => ["not measured".into(), String::new()],
            });
            [vec![format!("to {}", count(stretch.seen))], cells.concat()].concat()
        };
        document.table(
            &[&product.name, "Misses", "Bounds", "False alarms", "Bounds"],
            1,
            product.learning.iter().map(row),
        );
    }
}

/// To a tenth of a second, a second or a minute, as suits its size.
fn length(seconds: f64) -> String {
    let unit = if seconds < 10.0 {
        0.1
    } else if seconds < 600.0 {
        1.0
    } else {
        60.0
    };
    match (seconds / unit).round() * unit {
        short if short < 10.0 => format!("{}s", (short * 10.0).round() / 10.0),
        long => Duration::from_seconds(long.round() as i64).to_string(),
    }
}
