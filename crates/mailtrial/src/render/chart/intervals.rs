//! Rates with their bounds, one under another.

use mailtrial_model::figures::{count, percent};
use mailtrial_stats::Bounds;
use maud::{Markup, html};

use super::{axis::Axis, inert};

pub struct Intervals {
    pub title: String,
    pub rows: Vec<Interval>,
    /// Panels that are to be compared share one.
    pub axis: Axis,
}

pub struct Interval {
    pub name: String,
    pub bounds: Option<Bounds>,
    pub campaigns: Option<Bounds>,
    pub is_estimate: bool,
}

impl Intervals {
    pub fn html(&self) -> Markup {
        let axis = &self.axis;
        let step = if self.rows.iter().any(|row| row.campaigns.is_some()) { 46 } else { 36 };
        let bottom = self.rows.len() * step + 4;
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
            h3 { (inert(&self.title)) }
            svg.intervals height=(bottom + 20) role="img" aria-label=(inert(&self.title)) {
                @for tick in &axis.ticks { line.grid x1=(axis.x(*tick)) x2=(axis.x(*tick)) y1="0" y2=(bottom) {} }
                @for tick in axis.labelled_ticks() { text.tick x=(axis.x(tick)) y=(bottom + 15) { (percent(tick)) } }
                @for (index, row) in self.rows.iter().enumerate() {
                    line.grid x1="0" x2="100%" y1=(index * step + 24) y2=(index * step + 24) {}
                    text.name x="4" y=(index * step + 14) {
                        (shortened(&row.name)) " "
                        @if let Some(bounds) = row.bounds {
                            tspan { @if row.is_estimate { "about " } (percent(bounds.rate)) }
                            @if !row.is_estimate { tspan.count { " " (count(bounds.k)) " of " (count(bounds.n)) } }
                        } @else { tspan.count { "not measured" } }
                    }
                    @if let Some(bounds) = row.bounds { (bar(bounds, index * step + 24, "messages")) }
                    @if let Some(bounds) = row.campaigns { (bar(bounds, index * step + 35, "campaigns")) }
                }
            }
        }
    }
}

/// Text in a picture does not wrap. The tables have the whole name.
fn shortened(name: &str) -> String {
    const LONGEST: usize = 19;
    match name.char_indices().nth(LONGEST) {
        Some((end, _)) => inert(&name[..end]) + "…",
        None => inert(name),
    }
}
