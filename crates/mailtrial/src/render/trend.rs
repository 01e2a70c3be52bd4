//! Lays out the weekly numbers.

use mailtrial_model::{
    Label,
    figures::{count, messages, percent},
    report::Rate,
    trend::{ProductTrend, Trend, Week},
};
use mailtrial_stats::Confidence;

use super::{
    Block, Document,
    chart::{Chart, WeekPoint, Weeks},
};

pub fn document(trend: &Trend, confidence: Confidence) -> Document {
    let mut document = Document::default();
    document.heading("Week by week");
    document.paragraph(match (weeks(trend), trend.alerts.is_empty()) {
        (0, _) => "No message has both a verdict and a time or date, so there are no weeks to show.",
        (1, _) => "There is only one week so far, and so no trend.",
        _ if !trend.is_tested => {
            "No change was looked for: that takes labelled samples, or users' reports, in each week."
        }
        (_, true) => "No product's errors have changed by more than chance explains.",
        (_, false) => "Some errors have really changed. Look at what changed in the filter or the mail in that week.",
    });
    charts(&mut document, trend, confidence);
    for product in trend.products.iter().filter(|product| !product.weeks.is_empty()) {
        document.subheading(&product.name);
        let row = |week: &Week| {
            let pending = if week.pending > 0 {
                format!(" (+{} pending)", count(week.pending))
            } else {
                String::new()
            };
            let [misses, false_alarms] = Label::ALL.map(|label| errors(week, label));
            let late = week.late_catch_rate.map_or(count(week.late_catches), |rate| share(&rate));
            vec![week.week.to_string(), count(week.messages) + &pending, misses, false_alarms, late]
        };
        document.table(
            &["Week of", "Judged", "Misses", "False alarms", "Late catches"],
            1,
            product.weeks.iter().map(row),
        );
    }
    if trend
        .products
        .iter()
        .flat_map(|product| &product.weeks)
        .any(|week| week.fnr.and(week.fpr).is_none())
    {
        document.paragraph(
            "Where a week's labels are no random sample, as with users' reports, its errors are a floor: the \
             true number is at least that, and there is no rate. Set `mailboxes` under [traffic] in the plan \
             to have them per 1,000 mailboxes.",
        );
    }
    if trend.undated > 0 {
        document.paragraph(format!(
            "In no week, for want of a time or date: {}.",
            messages(trend.undated)
        ));
    }
    document
}

/// The most weeks that any product has.
pub fn weeks(trend: &Trend) -> usize {
    trend.products.iter().map(|product| product.weeks.len()).max().unwrap_or(0)
}

/// The alerts, and a pair of charts for each product.
pub fn charts(document: &mut Document, trend: &Trend, confidence: Confidence) {
    document.list(trend.alerts.iter().map(|alert| alert.message.clone()));
    let products = trend.products.iter().filter(|product| product.weeks.len() > 1);
    let panels: Vec<_> =
        products.flat_map(|product| Label::ALL.map(|label| panel(trend, product, label))).collect();
    if !panels.is_empty() {
        let caption = format!(
            "A dot is one week, and its bar the {} bounds. A ring marks the start of a real change.",
            percent(confidence.get()),
        );
        document.push(Block::Chart(Chart::Weeks { panels, caption }));
    }
}

fn panel(trend: &Trend, product: &ProductTrend, label: Label) -> Weeks {
    let has_rate = product.weeks.iter().any(|week| week.rate(label).is_some());
    let first = product.weeks[0].week;
    let point = |week: &Week| {
        let rate = week.rate(label);
        let is_start = |alert: &mailtrial_model::trend::Alert| {
            (alert.product.as_str(), alert.measure, alert.since)
                == (&product.name, label.measure(), week.week)
        };
        Some(WeekPoint {
            name: week.week.strftime("%-d %b").to_string(),
            position: (week.week.duration_since(first).as_secs() / (7 * 86_400)) as usize,
            value: if has_rate {
                rate?.rate
            } else {
                week.floor(label).unwrap_or(week.errors(label) as f64)
            },
            bounds: rate.map(|rate| (rate.low, rate.high)),
            is_alert: trend.alerts.iter().any(is_start),
        })
    };
    let what = match (has_rate, product.weeks[0].floor(label)) {
        (true, _) => label.rate_name().into(),
        (false, Some(_)) => format!("known {} per 1,000 mailboxes", label.errors_name()),
        (false, None) => format!("known {}", label.errors_name()),
    };
    Weeks {
        title: format!("{}: {what}", product.name),
        weeks: product.weeks.iter().filter_map(point).collect(),
        figure: if has_rate {
            percent
        } else {
            |value| format!("{}", (value * 100.0).round() / 100.0)
        },
    }
}

fn errors(week: &Week, label: Label) -> String {
    match (week.rate(label), week.floor(label)) {
        (Some(rate), _) => share(rate),
        (None, Some(floor)) => {
            format!("at least {} ({floor:.1} per 1,000 mailboxes)", count(week.errors(label)))
        }
        (None, None) => format!("at least {}", count(week.errors(label))),
    }
}

fn share(rate: &Rate) -> String {
    format!("{} ({})", super::report::share(rate), super::report::range(rate))
}

pub fn csv(trend: &Trend) -> Vec<u8> {
    let header = [
        "product",
        "week",
        "messages",
        "pending",
        "late_catches",
        "misses",
        "attacks",
        "fnr",
        "fnr_low",
        "fnr_high",
        "misses_per_1000_mailboxes",
        "false_alarms",
        "legit",
        "fpr",
        "fpr_low",
        "fpr_high",
        "false_alarms_per_1000_mailboxes",
    ];
    let row = |name: &str, week: &Week| {
        let mut cells = vec![name.to_owned(), week.week.to_string()];
        cells.extend(
            [week.messages, week.pending, week.late_catches].map(|count| count.to_string()),
        );
        for label in Label::ALL {
            let of_rate = week.rate(label).map_or([None; 4], |rate| {
                [rate.n as f64, rate.rate, rate.low, rate.high].map(Some)
            });
            let figures = [Some(week.errors(label) as f64)]
                .into_iter()
                .chain(of_rate)
                .chain([week.floor(label)]);
            cells.extend(
                figures.map(|figure| figure.map(|figure| figure.to_string()).unwrap_or_default()),
            );
        }
        cells
    };
    let rows = trend
        .products
        .iter()
        .flat_map(|product| product.weeks.iter().map(|week| row(&product.name, week)));
    super::csv::render(&header, rows)
}
