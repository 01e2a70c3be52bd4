//! A figure for each week, with its bounds.

use maud::{Markup, html};

use super::axis::Axis;

const HEIGHT: f64 = 130.0;
const MOST_LABELS: usize = 4;

pub struct Weeks {
    pub title: String,
    pub weeks: Vec<WeekPoint>,
    /// Writes a figure of the axis.
    pub figure: fn(f64) -> String,
}

pub struct WeekPoint {
    pub name: String,
    /// Counted from the first week, so that a week without mail leaves a gap.
    pub position: usize,
    pub value: f64,
    pub bounds: Option<(f64, f64)>,
    pub is_alert: bool,
}

impl Weeks {
    pub fn html(&self) -> Markup {
        let tops = self.weeks.iter().map(|week| week.bounds.map_or(week.value, |(_, high)| high));
        let axis = Axis::linear(tops.reduce(f64::max).filter(|top| *top > 0.0).unwrap_or(1.0));
        let span = self.weeks.last().map_or(1, |week| week.position + 1);
        let x = |week: &WeekPoint| {
            format!("{:.2}%", (week.position as f64 + 0.5) * 100.0 / span as f64)
        };
        let y = |value: f64| format!("{:.1}", 8.0 + (1.0 - axis.position(value)) * HEIGHT);
        html! {
            h3 { (self.title) }
            .weeks {
                svg height=(HEIGHT + 32.0) role="img" aria-label=(self.title) {
                    @for tick in &axis.ticks {
                        line.grid x1="0" x2="100%" y1=(y(*tick)) y2=(y(*tick)) {}
                        text.tick.side x="-8" y=(y(*tick)) { ((self.figure)(*tick)) }
                    }
                    @for week in self.weeks.iter().step_by(self.weeks.len().div_ceil(MOST_LABELS).max(1)) {
                        text.tick x=(x(week)) y=(HEIGHT + 26.0) { (week.name) }
                    }
                    @for week in &self.weeks {
                        g.week.alert[week.is_alert] {
                            @if let Some((low, high)) = week.bounds { line x1=(x(week)) x2=(x(week)) y1=(y(low)) y2=(y(high)) {} }
                            circle cx=(x(week)) cy=(y(week.value)) r=(if week.is_alert { 5 } else { 3 }) {}
                        }
                    }
                }
            }
        }
    }
}
