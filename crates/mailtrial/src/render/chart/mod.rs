//! Charts, as inline SVG. Horizontal positions are percentages, so that a chart fits any screen and
//! its text keeps its size. Formats without pictures leave charts out: the tables hold the figures.

mod axis;
mod intervals;
mod lines;
mod roc;

use maud::{Markup, html};

pub use intervals::{Interval, Intervals};
pub use lines::{Curve, Lines};
pub use roc::Roc;

pub enum Chart {
    Intervals { panels: Vec<Intervals>, caption: String },
    Lines { panels: Vec<Lines>, caption: String },
    Roc(Roc),
}

impl Chart {
    pub fn html(&self) -> Markup {
        let (panels, caption): (Vec<Markup>, _) = match self {
            Chart::Intervals { panels, caption } => {
                (panels.iter().map(Intervals::html).collect(), caption.as_str())
            }
            Chart::Lines { panels, caption } => {
                (panels.iter().map(Lines::html).collect(), caption.as_str())
            }
            Chart::Roc(roc) => (vec![roc.html()], Roc::CAPTION),
        };
        html! {
            figure {
                .panels { @for panel in panels { .panel { (panel) } } }
                figcaption { (caption) }
            }
        }
    }
}
