//! The incumbent alone, and with each product that sits behind it.

use mailtrial_model::{
    Duration, Label,
    figures::{count, percent},
    report::{Addition, Counts, Report},
};

use crate::render::Document;

pub fn write(document: &mut Document, report: &Report) {
    for stack in &report.stacks {
        document.subheading(format!("What each product adds to {}", stack.incumbent));
        let rates = |counts: &Counts| {
            Label::ALL.map(|label| match counts.rate(label) {
                Some(rate) => format!(
                    "{} ({} to {})",
                    percent(rate.rate),
                    percent(rate.low),
                    percent(rate.high)
                ),
                None => "not measured".into(),
            })
        };
        let time = |seconds: f64| match seconds.round() as i64 {
            0 => "at delivery".into(),
            seconds => Duration::from_seconds(seconds).to_string(),
        };
        let with = |added: &Addition| {
            let times = added.median_seconds.zip(added.p95_seconds);
            let times = times.map_or("not timed".into(), |(median, p95)| {
                format!("{}; 95%: {}", time(median), time(p95))
            });
            let extra = |number| match (added.is_floor, added.together.is_estimate()) {
                (true, _) => format!("at least {}", count(number)),
                (_, true) => format!("about {}", count(number)),
                _ => count(number),
            };
            let extras = vec![extra(added.extra_catches), extra(added.extra_false_alarms), times];
            [vec![format!("with {}", added.name)], rates(&added.together).into(), extras].concat()
        };
        let alone =
            [vec!["alone".into()], rates(&stack.alone).into(), vec![String::new(); 3]].concat();
        let header = [
            &stack.incumbent,
            "Miss rate",
            "False alarm rate",
            "Extra catches",
            "Extra false alarms",
            "Median time to verdict",
        ];
        document.table(&header, 1, [alone].into_iter().chain(stack.with.iter().map(with)));
    }
}
