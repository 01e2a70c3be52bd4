//! A rate against something else, a line for each product.

use mailtrial_model::figures::percent;
use maud::{Markup, html};

use super::axis::Axis;

const HEIGHT: f64 = 300.0;
/// From Okabe and Ito's palette for colour-blind readers. Dashes tell the lines apart in print.
const COLOURS: [&str; 6] = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#1b2430"];
const DASHES: [&str; 4] = ["none", "7 4", "2 3", "10 3 2 3"];

pub struct Lines {
    pub title: &'static str,
    pub across_title: &'static str,
    pub across: Axis,
    pub across_label: fn(f64) -> String,
    pub down: Axis,
    pub curves: Vec<Curve>,
}

/// Each point is a place along the bottom, and a rate.
#[derive(Clone)]
pub struct Curve {
    pub name: String,
    pub points: Vec<(f64, f64)>,
    /// A point to mark with a dot.
    pub now: Option<(f64, f64)>,
}

impl Lines {
    /// The bottom runs from 0 to `end`.
    pub fn linear(
        title: &'static str,
        across_title: &'static str,
        end: f64,
        across_label: fn(f64) -> String,
        curves: Vec<Curve>,
    ) -> Lines {
        let highest = curves
            .iter()
            .flat_map(|curve| &curve.points)
            .fold(0.01, |most, point| point.1.max(most));
        let across = Axis {
            ticks: (0..=4).map(|tick| end * f64::from(tick) / 4.0).collect(),
            is_logarithmic: false,
        };
        Lines { title, across_title, across, across_label, down: Axis::linear(highest), curves }
    }

    pub fn html(&self) -> Markup {
        let (across, down) = (&self.across, &self.down);
        let y = |rate: f64| format!("{:.1}", (1.0 - down.position(rate)) * HEIGHT);
        let line = |curve: &Curve| {
            let point =
                |(x, rate): &(f64, f64)| format!("{:.2},{}", across.position(*x) * 100.0, y(*rate));
            curve.points.iter().map(point).collect::<Vec<_>>().join(" ")
        };
        let colour = |index: usize| COLOURS[index % COLOURS.len()];
        let dashes = |index: usize| DASHES[index % DASHES.len()];
        html! {
            h3 { (self.title) }
            .roc {
                svg height=(HEIGHT + 42.0) role="img" aria-label={ (self.title) " against " (self.across_title) } {
                    @for tick in &across.ticks {
                        line.grid x1=(across.x(*tick)) x2=(across.x(*tick)) y1="0" y2=(HEIGHT) {}
                        text.tick x=(across.x(*tick)) y=(HEIGHT + 18.0) { ((self.across_label)(*tick)) }
                    }
                    @for tick in &down.ticks {
                        line.grid x1="0" x2="100%" y1=(y(*tick)) y2=(y(*tick)) {}
                        text.tick.side x="-8" y=(y(*tick)) { (percent(*tick)) }
                    }
                    text.title x="50%" y=(HEIGHT + 39.0) { (self.across_title) }
                    // A line cannot take percentages, so this part is stretched to the width.
                    svg height=(HEIGHT) viewBox={ "0 0 100 " (HEIGHT) } preserveAspectRatio="none" {
                        @for (index, curve) in self.curves.iter().enumerate() {
                            polyline points=(line(curve)) stroke=(colour(index)) stroke-dasharray=(dashes(index)) {}
                        }
                    }
                    @for (index, curve) in self.curves.iter().enumerate() {
                        @if let Some((x, rate)) = curve.now {
                            circle cx=(across.x(x)) cy=(y(rate)) r="5" fill=(colour(index)) {}
                        }
                    }
                }
            }
            .legend {
                @for (index, curve) in self.curves.iter().enumerate() {
                    span {
                        svg height="10" { polyline points="0,5 32,5" stroke=(colour(index)) stroke-dasharray=(dashes(index)) {} }
                        (curve.name)
                    }
                }
            }
        }
    }
}
