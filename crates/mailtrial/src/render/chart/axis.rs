//! An axis of rates.

use mailtrial_stats::Bounds;

#[derive(Clone)]
pub struct Axis {
    /// Ascending. The first and last are the ends of the axis.
    pub ticks: Vec<f64>,
    pub is_logarithmic: bool,
}

impl Axis {
    /// Fits the values, by powers of ten where they span so much that the small ones would vanish.
    pub fn fitting(values: impl Iterator<Item = f64> + Clone) -> Axis {
        let most = values.clone().fold(1e-12, f64::max);
        let least = values.filter(|value| *value > 0.0).fold(most, f64::min);
        if most / least > 50.0 { Axis::logarithmic(least / 2.0, most) } else { Axis::linear(most) }
    }

    pub fn for_bounds(bounds: impl Iterator<Item = Bounds> + Clone) -> Axis {
        Axis::fitting(bounds.flat_map(|bounds| [bounds.rate, bounds.high]))
    }

    /// What to add to the title of the axis.
    pub fn note(&self) -> &'static str {
        if self.is_logarithmic { " (tenfold steps)" } else { "" }
    }

    /// Every other one, from the top, where there is no room to label all.
    pub fn labelled_ticks(&self) -> impl Iterator<Item = f64> {
        let room = if self.is_logarithmic { 5 } else { 6 };
        self.ticks.iter().copied().rev().step_by(self.ticks.len().div_ceil(room))
    }

    pub fn logarithmic(least: f64, most: f64) -> Axis {
        let top = most.log10().ceil() as i32;
        let bottom = (least.log10().floor() as i32).min(top - 1);
        Axis {
            ticks: (bottom..=top).map(|power| 10f64.powi(power)).collect(),
            is_logarithmic: true,
        }
    }

    pub fn linear(most: f64) -> Axis {
        let unit = 10f64.powf((most / 5.0).log10().floor());
        let steps = [1.0, 2.0, 5.0, 10.0].map(|multiple| multiple * unit);
        let step = steps.into_iter().find(|step| most / step <= 5.0 + 1e-9).unwrap_or(most);
        let count = (most / step - 1e-9).ceil().max(1.0) as u32;
        Axis {
            ticks: (0..=count).map(|tick| f64::from(tick) * step).collect(),
            is_logarithmic: false,
        }
    }

    /// How far along the axis a value is, from 0 to 1.
    pub fn position(&self, value: f64) -> f64 {
        let scale = |value: f64| if self.is_logarithmic { value.ln() } else { value };
        let (start, end) = (scale(self.ticks[0]), scale(self.ticks[self.ticks.len() - 1]));
        ((scale(value) - start) / (end - start)).clamp(0.0, 1.0)
    }

    /// The position as an SVG length.
    pub fn x(&self, value: f64) -> String {
        format!("{:.2}%", self.position(value) * 100.0)
    }
}
