//! Miss rate against false alarm rate at every threshold, on logarithmic axes.

use mailtrial_model::figures::percent;
use maud::Markup;

use super::{Curve, Lines, axis::Axis};

pub struct Roc {
    /// Each point is a false alarm rate and a miss rate, and the dot is where the product is set today.
    pub curves: Vec<Curve>,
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
        let lines = Lines {
            title: "Attacks missed",
            across_title: "Good mail flagged",
            across: axis(|point| point.0),
            across_label: percent,
            down: axis(|point| point.1),
            curves: self.curves.clone(),
        };
        lines.html()
    }
}
