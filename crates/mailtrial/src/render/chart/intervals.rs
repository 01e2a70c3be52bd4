//! Rates with their bounds, one under another.

use mailtrial_model::figures::percent;
use mailtrial_stats::Bounds;
use maud::{Markup, html};

use super::axis::Axis;

const ROW: usize = 46;

pub struct Intervals {
    pub title: String,
    pub rows: Vec<Interval>,
}

pub struct Interval {
    pub name: String,
    pub bounds: Option<Bounds>,
    pub campaigns: Option<Bounds>,
}

impl Intervals {
    pub fn html(&self) -> Markup {
        let all = self.rows.iter().flat_map(|row| [row.bounds, row.campaigns]).flatten();
        let axis = Axis::fitting(all.flat_map(|bounds| [bounds.rate, bounds.high]));
        let bottom = self.rows.len() * ROW + 4;
        let bar = |bounds: Bounds, y: usize, class: &str| {
            html! {
                g class=(class) {
                    line x1=(axis.x(bounds.low)) x2=(axis.x(bounds.high)) y1=(y) y2=(y) {}
                    // Zero has no place on a logarithmic axis.
                    @if bounds.k > 0 || !axis.is_logarithmic { circle cx=(axis.x(bounds.rate)) cy=(y) r="4" {} }
                }
            }
        };
        html! {
            h3 { (self.title) @if axis.is_logarithmic { small { " (each step is ten times more)" } } }
            svg height=(bottom + 20) role="img" aria-label=(self.title) {
                @for tick in &axis.ticks {
                    line.grid x1=(axis.x(*tick)) x2=(axis.x(*tick)) y1="0" y2=(bottom) {}
                    text.tick x=(axis.x(*tick)) y=(bottom + 15) { (percent(*tick)) }
                }
                @for (index, row) in self.rows.iter().enumerate() {
                    text.name x="4" y=(index * ROW + 15) {
                        (row.name) " "
                        tspan { (row.bounds.map_or("not measured".into(), |bounds| percent(bounds.rate))) }
                    }
                    @if let Some(bounds) = row.bounds { (bar(bounds, index * ROW + 27, "messages")) }
                    @if let Some(bounds) = row.campaigns { (bar(bounds, index * ROW + 38, "campaigns")) }
                }
            }
        }
    }
}
