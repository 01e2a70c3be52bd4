//! Charts, as inline SVG. Horizontal positions are percentages, so that a chart fits any screen and
//! its text keeps its size. Formats without pictures leave charts out: the tables hold the figures.

mod axis;
mod bars;
mod intervals;
mod lines;
mod matrix;
mod roc;
mod scatter;
mod weeks;

use maud::{Markup, html};

use super::text::inert;

pub use axis::Axis;
pub use bars::{Bar, Bars, Part};
pub use intervals::{Interval, Intervals};
pub use lines::{Curve, Lines};
pub use matrix::Matrix;
pub use roc::Roc;
pub use scatter::{Cross, Scatter};
pub use weeks::{WeekPoint, Weeks};

pub enum Chart {
    Intervals { panels: Vec<Intervals>, caption: String },
    Lines { panels: Vec<Lines>, caption: String },
    Roc(Roc),
    Weeks { panels: Vec<Weeks>, caption: String },
    Scatter(Scatter),
    Bars { panels: Vec<Bars>, caption: String },
    Matrices { panels: Vec<Matrix>, caption: String },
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
            Chart::Weeks { panels, caption } => {
                (panels.iter().map(Weeks::html).collect(), caption.as_str())
            }
            Chart::Roc(roc) => (vec![roc.html()], Roc::CAPTION),
            Chart::Scatter(plot) => (vec![plot.html()], Scatter::CAPTION),
            Chart::Bars { panels, caption } => {
                (panels.iter().map(Bars::html).collect(), caption.as_str())
            }
            Chart::Matrices { panels, caption } => {
                (panels.iter().map(Matrix::html).collect(), caption.as_str())
            }
        };
        html! {
            figure {
                .panels { @for panel in panels { .panel { (panel) } } }
                figcaption { (caption) }
            }
        }
    }
}
