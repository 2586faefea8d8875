//! Plots made of characters.

use crate::output::axis::{Axis, range};
use crate::output::document::Interval;

/// The two ends of an axis, above its bars.
pub(super) fn scale(axis: &Axis, width: usize) -> String {
    let (low, high) = (&axis.ticks[0].1, &axis.ticks[axis.ticks.len() - 1].1);
    width
        .checked_sub(low.len() + high.len() + 1)
        .map_or_else(String::new, |gap| format!("{low} {}{high}", " ".repeat(gap)))
}

/// A curve from its lowest point to its highest, in `width` characters.
pub(super) fn spark(heights: &[f64], width: usize) -> String {
    const LEVELS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    let (low, high) = range(heights.iter().copied());
    let mark = |index: usize| {
        let height = heights[index * (heights.len() - 1) / (width - 1).max(1)];
        LEVELS[(((height - low) / (high - low) * 7.0).round() as usize).min(7)]
    };
    (0..width).map(mark).collect()
}

pub(super) fn bar(interval: &Interval, axis: &Axis, width: usize) -> String {
    let place = |position: f64| (position * (width - 1) as f64).round() as usize;
    let [lower, mean, upper] = [interval.lower, interval.mean, interval.upper].map(|value| place(axis.position(value)));
    let zero = axis.zero().map(place);
    let mark = |index: usize| match ((lower..=upper).contains(&index), zero == Some(index)) {
        _ if index == mean => '●',
        // Rounding must not make an interval seem to reach zero.
        (true, true) if interval.lower <= 0.0 && interval.upper >= 0.0 => '┼',
        (_, true) => '┊',
        (true, false) => '─',
        (false, false) => ' ',
    };
    (0..width).map(mark).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bar_crosses_zero_only_if_its_interval_does() {
        let axis = Axis::at([-5.0, 0.0, 5.0]);
        assert_eq!(bar(&Interval { lower: -1.0, mean: 2.0, upper: 4.0 }, &axis, 11), "    ─┼─●── ");
        assert_eq!(bar(&Interval { lower: 0.1, mean: 2.0, upper: 4.0 }, &axis, 11), "     ┊─●── ");
    }
}
