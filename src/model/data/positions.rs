//! Where the states of a variable lie on its scale, for lines and curves. One wild number moves none of them far.

use super::Rows;
use super::bins::ENOUGH_ROWS;
use super::number::{self, Decimal};
use super::states::ordinal_values;
use crate::ir::Variable;

/// In an outer bin, a number counts as at most this many of the bin's widths beyond the bin's median.
const FARTHEST: f64 = 10.0;
/// An outer state is wild if it is this many times as far from its neighbour as all the others are from each other, and
/// has less than the next share of the rows.
const WILD_GAP: f64 = 100.0;
const WILD_SHARE: f64 = 0.01;

/// One state of a variable, on some rows.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Position {
    /// A bin's mean (for an empty bin, its middle or its one edge), a label's number, or else the label's rank.
    pub value: f64,
    /// Whether it is a bin that holds a single number, which many rows share.
    pub is_repeated: bool,
}

impl Rows {
    /// For each bin of a binned variable, and for each label of any other.
    pub fn positions(&self, variable: &Variable) -> Vec<Position> {
        let mut positions = match variable.cuts() {
            Some(cuts) => self.bin_positions(&variable.name, cuts),
            None => {
                let numbers = match variable.ordered_states() {
                    0 => variable.states.iter().map(|label| number::parse(label, Decimal::Point)).collect(),
                    _ => ordinal_values(variable),
                };
                let values: Vec<f64> =
                    numbers.unwrap_or_else(|| (0..variable.size()).map(|rank| rank as f64).collect());
                values.into_iter().map(|value| Position { value, is_repeated: false }).collect()
            }
        };
        let (totals, last) = (&self.lenient_coding(variable).totals, positions.len() - 1);
        let ends = (last > 1 && variable.ordered_states() > 0).then(|| [(0, 1, last), (last, last - 1, 0)]);
        for (end, next, other) in ends.into_iter().flatten() {
            let [outer, inner, far] = [end, next, other].map(|at| positions[at].value);
            let is_rare = (totals[end] as f64) < WILD_SHARE * self.total() as f64;
            if is_rare && (outer - inner).abs() > WILD_GAP * (inner - far).abs() {
                positions[end].value = inner + (inner - far) / (last - 1) as f64;
            }
        }
        positions
    }

    fn bin_positions(&self, column: &str, cuts: &[f64]) -> Vec<Position> {
        let numbers = self.table().column(column).map(|column| self.numbers(column)).unwrap_or_default();
        let finite = || numbers.iter().copied().zip(self.entries()).filter(|(number, _)| number.is_finite());
        // `cut` is the tail's own, and `inner` the one before it.
        let fence = |cut: f64, inner: f64, is_high: bool| {
            let mut tail: Vec<f64> = finite().map(|(number, _)| number).filter(|&it| (it >= cut) == is_high).collect();
            // Of two middle numbers, the one nearer the cut.
            let middle = tail.len().saturating_sub(is_high.into()) / 2;
            let median = if tail.is_empty() { cut } else { *tail.select_nth_unstable_by(middle, f64::total_cmp).1 };
            median + FARTHEST * (median - cut).abs().max((cut - inner).abs()).copysign(cut - inner)
        };
        let (low, high) = match *cuts {
            [first, second, ..] => {
                (fence(first, second, false), fence(cuts[cuts.len() - 1], cuts[cuts.len() - 2], true))
            }
            _ => (f64::MIN, f64::MAX),
        };
        // A running mean cannot overflow, as a sum could.
        let mut bins = vec![(0.0, 0, true); cuts.len() + 1];
        for (number, (_, count)) in finite() {
            let (mean, total, is_single) = &mut bins[cuts.partition_point(|&cut| cut <= number)];
            *is_single &= *total == 0 || number == *mean;
            *total += count;
            let share = count as f64 / *total as f64;
            *mean += share * number.max(low).min(high) - share * *mean;
        }
        let middle = |bin: usize| match (bin.checked_sub(1).map(|below| cuts[below]), cuts.get(bin).copied()) {
            (Some(low), Some(high)) => low.midpoint(high),
            (low, high) => low.or(high).unwrap_or(0.0),
        };
        let position = |(bin, (mean, total, is_single))| Position {
            value: if total > 0 { mean } else { middle(bin) },
            is_repeated: is_single && total >= ENOUGH_ROWS,
        };
        bins.into_iter().enumerate().map(position).collect()
    }
}
