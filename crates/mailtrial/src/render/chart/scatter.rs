//! Every product on one plot of miss rate against false alarm rate, with its bounds.

use mailtrial_model::figures::percent;
use mailtrial_stats::Bounds;
use maud::{Markup, html};

use super::axis::Axis;

const HEIGHT: f64 = 270.0;
/// The plot stretches to its page. Labels are kept apart at this width, which is a phone's.
const NARROWEST: f64 = 280.0;
const LETTER: f64 = 7.0;
const LINE: f64 = 15.0;
/// With more products or longer names, each has a number and the names go in a legend.
const MOST_NAMED: usize = 5;
const LONGEST_NAME: usize = 18;

pub struct Scatter {
    pub products: Vec<Cross>,
}

pub struct Cross {
    pub name: String,
    pub misses: Bounds,
    pub false_alarms: Bounds,
}

/// Left, top, right and bottom.
type Area = [f64; 4];

impl Scatter {
    pub const CAPTION: &str = "Lower and further left is better. The arms are the bounds.";

    pub fn html(&self) -> Markup {
        let axis = |rate: fn(&Cross) -> Bounds| Axis::for_bounds(self.products.iter().map(rate));
        let (across, down) = (axis(|cross| cross.false_alarms), axis(|cross| cross.misses));
        let y = |rate: f64| ((1.0 - down.position(rate)) * HEIGHT).round();
        let is_named = self.products.len() <= MOST_NAMED
            && self.products.iter().all(|cross| cross.name.chars().count() <= LONGEST_NAME);
        let label = |(cross, number): (&Cross, usize)| {
            if is_named { cross.name.clone() } else { number.to_string() }
        };
        let labels: Vec<_> = self.products.iter().zip(1..).map(label).collect();
        let dot = |cross: &Cross| {
            (across.position(cross.false_alarms.rate) * NARROWEST, y(cross.misses.rate))
        };
        let offsets = place(&self.products.iter().map(dot).collect::<Vec<_>>(), &labels);
        html! {
            h3 { "Attacks missed" (down.note()) }
            .plot {
                svg height=(HEIGHT + 42.0) role="img" aria-label="Each product's miss rate against its false alarm rate" {
                    @for tick in &across.ticks {
                        line.grid x1=(across.x(*tick)) x2=(across.x(*tick)) y1="0" y2=(HEIGHT) {}
                    }
                    @for tick in across.labelled_ticks() {
                        text.tick x=(across.x(tick)) y=(HEIGHT + 18.0) { (percent(tick)) }
                    }
                    @for tick in &down.ticks {
                        line.grid x1="0" x2="100%" y1=(y(*tick)) y2=(y(*tick)) {}
                        text.tick.side x="-8" y=(y(*tick)) { (percent(*tick)) }
                    }
                    text.title x="50%" y=(HEIGHT + 39.0) { "Good mail flagged" (across.note()) }
                    @for Cross { misses, false_alarms, .. } in &self.products {
                        @let (x, level) = (across.x(false_alarms.rate), y(misses.rate));
                        g.cross {
                            line x1=(across.x(false_alarms.low)) x2=(across.x(false_alarms.high)) y1=(level) y2=(level) {}
                            line x1=(x) x2=(x) y1=(y(misses.low)) y2=(y(misses.high)) {}
                            circle cx=(x) cy=(level) r="4.5" {}
                        }
                    }
                    @for ((cross, label), (right, lower)) in self.products.iter().zip(&labels).zip(offsets) {
                        text.name.mark x=(across.x(cross.false_alarms.rate)) y=(y(cross.misses.rate)) dx=(right) dy=(lower)
                            text-anchor=(if right < 0.0 { "end" } else { "start" }) { (super::inert(label)) }
                    }
                }
            }
            @if !is_named {
                .legend { @for (cross, label) in self.products.iter().zip(&labels) { span { b { (label) } " " (super::inert(&cross.name)) } } }
            }
        }
    }
}

/// For each label, the nearest offset from its dot at which it covers no dot and no other label.
fn place(dots: &[(f64, f64)], labels: &[String]) -> Vec<(f64, f64)> {
    let mut taken: Vec<Area> =
        dots.iter().map(|(x, y)| [x - 4.0, y - 4.0, x + 4.0, y + 4.0]).collect();
    let place = |(&(x, y), label): (&(f64, f64), &String)| {
        let width = label.chars().count() as f64 * LETTER;
        let area = |(right, lower): (f64, f64)| -> Area {
            let left = x + right - if right < 0.0 { width } else { 0.0 };
            [left, y + lower - 11.0, left + width, y + lower + 2.0]
        };
        let is_free = |offset: &(f64, f64)| {
            let [left, top, right, bottom] = area(*offset);
            let is_apart = |other: &Area| {
                right <= other[0] || bottom <= other[1] || left >= other[2] || top >= other[3]
            };
            left >= 0.0
                && top >= 0.0
                && right <= NARROWEST + 14.0
                && bottom <= HEIGHT
                && taken.iter().all(is_apart)
        };
        let levels =
            (0..dots.len()).flat_map(|step| [-7.0 - LINE * step as f64, 16.0 + LINE * step as f64]);
        let offset = levels
            .flat_map(|lower| [(6.0, lower), (-6.0, lower)])
            .find(is_free)
            .unwrap_or((6.0, -7.0));
        taken.push(area(offset));
        offset
    };
    dots.iter().zip(labels).map(place).collect()
}
