//! A variable, or the variables of an interaction, with the states at which effects are given.

use crate::log_odds::grid::Grid;
use crate::log_odds::runs::Runs;
use crate::math::normalised;

#[derive(Debug, Clone)]
pub(super) struct Group {
    pub axes: Vec<GroupAxis>,
    pub grid: Grid,
}

#[derive(Debug, Clone)]
pub(super) struct GroupAxis {
    pub feature: usize,
    /// All of its states, or in a large interaction some of them.
    pub runs: Runs,
    /// The place of the run that holds the reference.
    pub reference: usize,
}

/// A group's mean log odds over the rows, cell by comparison.
pub(super) struct Surface {
    pub mean: Vec<f64>,
    /// Empty where the fit has no uncertainty.
    pub draws: Vec<Vec<f64>>,
}

impl Group {
    pub fn new(axes: Vec<GroupAxis>) -> Self {
        Self { grid: Grid::new(axes.iter().map(|axis| axis.runs.0.len())), axes }
    }

    /// With every run of each feature, and the first as the reference.
    pub fn whole(features: &[usize], runs: Vec<Runs>) -> Self {
        Self::new(features.iter().zip(runs).map(|(&feature, runs)| GroupAxis { feature, runs, reference: 0 }).collect())
    }

    pub fn features(&self) -> Vec<usize> {
        self.axes.iter().map(|axis| axis.feature).collect()
    }

    /// The feature's first state along each axis, in one cell.
    pub fn states(&self, cell: usize) -> impl Iterator<Item = usize> + '_ {
        self.grid.states(cell).zip(&self.axes).map(|(place, axis)| axis.runs.0[place].start)
    }

    /// Turns log odds into effects, by taking the reference's from every state's along each axis in turn.
    pub fn contrast(&self, values: &mut [f64]) {
        for (index, axis) in self.axes.iter().enumerate() {
            let weights: Vec<f64> = (0..axis.runs.0.len()).map(|place| f64::from(place == axis.reference)).collect();
            self.grid.centre(values, index, &weights);
        }
    }

    /// Whether a cell's effect is zero by definition.
    pub fn is_at_reference(&self, cell: usize) -> bool {
        self.grid.states(cell).zip(&self.axes).any(|(place, axis)| place == axis.reference)
    }
}

/// The sd over the rows of a table of log odds against the first class, once what fewer of its variables explain is
/// taken out. With several classes, the variance is the mean over all pairs of them. Infinite cells are left out.
pub(super) fn importance(grid: &Grid, mut values: Vec<f64>, mut counts: Vec<f64>) -> f64 {
    let comparisons = values.len() / grid.cells();
    for (cell, count) in values.chunks_mut(comparisons).zip(&mut counts) {
        if !cell.iter().all(|value| value.is_finite()) {
            cell.fill(0.0);
            *count = 0.0;
        }
    }
    for axis in 0..grid.sizes.len() {
        grid.centre(&mut values, axis, &normalised(grid.marginal(&counts, &[axis])));
    }
    let over_pairs = |cell: &[f64]| {
        let (sum, squares) = (cell.iter().sum::<f64>(), cell.iter().map(|value| value * value).sum::<f64>());
        2.0 * (squares - sum * sum / (comparisons + 1) as f64) / comparisons as f64
    };
    values.chunks(comparisons).zip(normalised(counts)).map(|(cell, share)| share * over_pairs(cell)).sum::<f64>().sqrt()
}
