//! Miss rate against false alarm rate at every threshold, on logarithmic axes.

use mailtrial_model::figures::percent;
use maud::{Markup, html};

use super::axis::Axis;

const HEIGHT: f64 = 300.0;
/// From Okabe and Ito's palette for colour-blind readers. Dashes tell the lines apart in print.
const COLOURS: [&str; 6] = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#1b2430"];
const DASHES: [&str; 4] = ["none", "7 4", "2 3", "10 3 2 3"];

pub struct Roc {
    pub curves: Vec<Curve>,
}

/// Each point is a false alarm rate and a miss rate.
pub struct Curve {
    pub name: String,
    pub points: Vec<(f64, f64)>,
    /// Where the product is set today.
    pub now: Option<(f64, f64)>,
}

impl Roc {
    pub const CAPTION: &str = "Each line is one product at every threshold, and its dot is where it is \
        set now. Lower and further left is better. Each step is ten times more; a rate of zero is drawn \
        at the edge.";

    pub fn html(&self) -> Markup {
        let axis = |rate: fn(&(f64, f64)) -> f64| {
            let rates = self.curves.iter().flat_map(|curve| &curve.points).map(rate);
            Axis::logarithmic(rates.filter(|rate| *rate > 0.0).fold(1.0, f64::min) * 0.9, 1.0)
        };
        let (across, down) = (axis(|point| point.0), axis(|point| point.1));
        let y = |rate: f64| format!("{:.1}", (1.0 - down.position(rate)) * HEIGHT);
        let line = |curve: &Curve| {
            let point = |(fpr, fnr): &(f64, f64)| {
                format!("{:.2},{}", across.position(*fpr) * 100.0, y(*fnr))
            };
            curve.points.iter().map(point).collect::<Vec<_>>().join(" ")
        };
        let colour = |index: usize| COLOURS[index % COLOURS.len()];
        let dashes = |index: usize| DASHES[index % DASHES.len()];
        html! {
            h3 { "Attacks missed" }
            .roc {
                svg height=(HEIGHT + 42.0) role="img" aria-label="Miss rate against false alarm rate" {
                    @for tick in &across.ticks {
                        line.grid x1=(across.x(*tick)) x2=(across.x(*tick)) y1="0" y2=(HEIGHT) {}
                        text.tick x=(across.x(*tick)) y=(HEIGHT + 18.0) { (percent(*tick)) }
                    }
                    @for tick in &down.ticks {
                        line.grid x1="0" x2="100%" y1=(y(*tick)) y2=(y(*tick)) {}
                        text.tick.side x="-8" y=(y(*tick)) { (percent(*tick)) }
                    }
                    text.title x="50%" y=(HEIGHT + 39.0) { "Good mail flagged" }
                    // A line cannot take percentages, so this part is stretched to the width.
                    svg height=(HEIGHT) viewBox={ "0 0 100 " (HEIGHT) } preserveAspectRatio="none" {
                        @for (index, curve) in self.curves.iter().enumerate() {
                            polyline points=(line(curve)) stroke=(colour(index)) stroke-dasharray=(dashes(index)) {}
                        }
                    }
                    @for (index, curve) in self.curves.iter().enumerate() {
                        @if let Some((fpr, fnr)) = curve.now {
                            circle cx=(across.x(fpr)) cy=(y(fnr)) r="5" fill=(colour(index)) {}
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
