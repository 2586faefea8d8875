//! The charts, which only the page can draw, and the scales of charts and plots.

use super::numbers;

/// Something in a square, with two scales.
pub struct Chart {
    pub title: String,
    pub x: (String, Axis),
    pub y: (String, Axis),
    pub content: Content,
    pub guide: String,
}

pub enum Content {
    Lines(Vec<Curve>),
    /// Log odds by column and then by row, which fill the square from its lower left corner.
    Heat(Vec<Vec<f64>>),
}

pub struct Curve {
    /// Its entry in the legend, if it needs one.
    pub name: String,
    pub style: Style,
    pub points: Vec<Point>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    Line,
    /// A line with a dot at each point.
    Dotted,
    /// A thin grey line to judge the others by.
    Yardstick,
}

#[derive(Clone, Copy)]
pub struct Point {
    pub x: f64,
    pub y: f64,
    /// The ends of a band around the line.
    pub band: Option<(f64, f64)>,
}

impl From<(f64, f64)> for Point {
    fn from((x, y): (f64, f64)) -> Self {
        Self { x, y, band: None }
    }
}

impl Curve {
    pub fn new(name: impl Into<String>, style: Style, points: impl IntoIterator<Item: Into<Point>>) -> Self {
        Self { name: name.into(), style, points: points.into_iter().map(Into::into).collect() }
    }
}

#[derive(Clone)]
pub struct Axis {
    /// Ascending values, each with its label.
    pub ticks: Vec<(f64, String)>,
    ends: (f64, f64),
}

impl Axis {
    pub fn between(low: f64, high: f64, ticks: Vec<(f64, String)>) -> Self {
        Self { ticks, ends: (low, high) }
    }

    fn from_tick_to_tick(ticks: Vec<(f64, String)>) -> Self {
        Self::between(ticks[0].0, ticks[ticks.len() - 1].0, ticks)
    }

    pub fn at(values: impl IntoIterator<Item = f64>) -> Self {
        Self::from_tick_to_tick(values.into_iter().map(|value| (value, value.to_string())).collect())
    }

    /// The scale of probabilities.
    pub fn unit() -> Self {
        Self::at([0.0, 0.5, 1.0])
    }

    pub fn spanning(values: impl IntoIterator<Item = f64>) -> Self {
        let (low, high) = range(values);
        Self::at(ticks(low, high, 5))
    }

    /// A scale of log odds that spans the given values and zero, labelled with the odds ratios.
    pub fn of_odds_ratios(log_odds: impl IntoIterator<Item = f64>) -> Self {
        let (low, high) = range(log_odds.into_iter().chain([-0.01, 0.01]));
        let ends = |step: f64| ((low / step).floor() as i32, (high / step).ceil() as i32);
        let powers =
            [1, 2, 3, 4, 6].into_iter().chain((3..).map(|n| n * n)).map(|power: i32| f64::from(power) * 10f64.ln());
        let steps = [1.25, 2.0, 5.0].map(f64::ln).into_iter().chain(powers);
        let step = steps.take(1000).find(|&step| ends(step).1 - ends(step).0 <= 5).unwrap_or(high - low);
        let tick = |index: i32| (f64::from(index) * step, numbers::trimmed(&numbers::ratio(f64::from(index) * step)));
        Self::from_tick_to_tick((ends(step).0..=ends(step).1).map(tick).collect())
    }

    pub fn ends(&self) -> (f64, f64) {
        self.ends
    }

    /// Where a value lies, from 0 to 1.
    pub fn position(&self, value: f64) -> f64 {
        let (low, high) = self.ends();
        if value.is_nan() { 0.0 } else { ((value - low) / (high - low)).clamp(0.0, 1.0) }
    }

    /// The position of zero, if the scale has both signs.
    pub fn zero(&self) -> Option<f64> {
        let (low, high) = self.ends();
        (low < 0.0 && high > 0.0).then(|| self.position(0.0))
    }
}

/// The least and the greatest of the finite values.
pub fn range(values: impl IntoIterator<Item = f64>) -> (f64, f64) {
    let finite = values.into_iter().filter(|value| value.is_finite());
    finite.fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), value| (low.min(value), high.max(value)))
}

/// Round numbers that span `low..=high` in about `steps` steps.
fn ticks(low: f64, high: f64, steps: usize) -> Vec<f64> {
    let rough = (high - low) / steps as f64;
    if !rough.is_finite() || rough <= 1e-9 * high.abs().max(1.0) {
        let middle = if low.is_finite() { low.round() } else { 0.0 };
        return vec![middle - 1.0, middle, middle + 1.0];
    }
    let unit = 10f64.powf(rough.log10().floor());
    let step = [1.0, 2.0, 5.0].into_iter().find(|factor| factor * unit >= rough).unwrap_or(10.0) * unit;
    let (first, last) = ((low / step + 1e-9).floor() as i64, (high / step - 1e-9).ceil() as i64);
    (first..=last).map(|index| (index as f64 * step * 1e10).round() / 1e10).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scale_of_odds_ratios_spans_its_values_in_round_steps() {
        let labels =
            |values: [f64; 2]| Axis::of_odds_ratios(values).ticks.into_iter().map(|tick| tick.1).collect::<Vec<_>>();
        assert_eq!(labels([-1.0, 1.2]), ["0.25", "0.5", "1", "2", "4"]);
        assert_eq!(labels([0.5, 8.0]), ["0.1", "1", "10", "100", "1000", "1e4"]);
        assert!(Axis::of_odds_ratios([-5000.0, 900.0]).ends().0 <= -5000.0);
    }

    #[test]
    fn ticks_are_round_and_cover_the_range() {
        assert_eq!(ticks(-3.2, 7.9, 4), [-5.0, 0.0, 5.0, 10.0]);
        assert_eq!(ticks(0.11, 0.29, 4), [0.1, 0.15, 0.2, 0.25, 0.3]);
        assert_eq!(ticks(0.0, 0.0, 4), [-1.0, 0.0, 1.0]);
        assert_eq!(ticks(f64::INFINITY, f64::NEG_INFINITY, 4), [-1.0, 0.0, 1.0]);
    }
}
