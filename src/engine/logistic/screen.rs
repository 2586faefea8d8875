//! A quick test of every pair and triple, for interactions that no smaller term hints at, such as XOR and parity.
//!
//! Each is a score test: Pearson's statistic of the residuals over the cells of coarsened variables.

use bnql_base::cancel::checkpoint;
use bnql_base::math::sort::Order;

use super::cases::Cases;
use super::design::scatter;
use super::policy::search::{FINALISTS, SCREENED_LABELS, SCREENED_RANGES};

/// The fit's residuals, and the variables that may interact.
pub struct Screen<'a> {
    /// For each completion, the slopes of the log-likelihood in its outputs, and then their curvatures.
    residuals: &'a [f64],
    outputs: usize,
    /// Each variable's column, its number of levels, and each completion's level.
    variables: Vec<(usize, u16, Vec<u8>)>,
}

impl<'a> Screen<'a> {
    /// `columns` come with the strongest main effect first.
    pub fn new(cases: &Cases, residuals: &'a [f64], columns: &[usize]) -> Self {
        let coarsened = |&column: &usize| {
            let feature = &cases.features[column];
            let levels = feature.states.min(if feature.is_smooth() { SCREENED_RANGES } else { SCREENED_LABELS });
            let level = |&state: &u16| (usize::from(state) * levels / feature.states) as u8;
            (column, levels as u16, cases.columns[column].iter().map(level).collect())
        };
        let outputs = residuals.len() / cases.chances.len() / 2;
        Self { residuals, outputs, variables: columns.iter().map(coarsened).collect() }
    }

    /// How many of the variables can have all their sets of `order` tested in this many visits to a residual.
    pub fn affordable(&self, order: usize, visits: f64) -> usize {
        let sets =
            |count: usize| (0..order).map(|at| count.saturating_sub(at) as f64 / (at + 1) as f64).product::<f64>();
        (0..=self.variables.len()).rfind(|&count| sets(count) * self.residuals.len() as f64 <= visits).unwrap_or(0)
    }

    /// Of the sets of `order` among the first `count` variables, the few that chance explains least, if it cannot.
    pub fn run(&self, order: usize, count: usize) -> Vec<Vec<usize>> {
        let (mut tested, rows) = (Vec::new(), self.residuals.len() / self.outputs / 2);
        self.extend(&mut Vec::new(), (&vec![0; rows], 1), order, count, &mut tested);
        // About the largest of so many standard normal variables.
        let chance = (2.0 * (tested.len().max(2) as f64).ln()).sqrt();
        tested.retain(|(_, deviate)| *deviate > chance);
        tested.order_descending(|(_, deviate)| *deviate);
        tested.into_iter().take(FINALISTS).map(|(columns, _)| columns).collect()
    }

    /// Tests every way to add `left` of the first `count` variables to `chosen`, whose cells and their number are
    /// given.
    fn extend(
        &self,
        chosen: &mut Vec<usize>,
        cells: (&[u16], u16),
        left: usize,
        count: usize,
        tested: &mut Vec<(Vec<usize>, f64)>,
    ) {
        if left == 0 {
            return tested.push((chosen.clone(), self.deviate(cells.0, cells.1.into())));
        }
        checkpoint();
        for (at, (column, size, levels)) in self.variables[..count].iter().enumerate().skip(left - 1) {
            let finer: Vec<u16> =
                cells.0.iter().zip(levels).map(|(cell, &level)| cell * size + u16::from(level)).collect();
            chosen.push(*column);
            self.extend(chosen, (&finer, cells.1 * size), left - 1, at, tested);
            chosen.pop();
        }
    }

    /// The statistic as a normal deviate (Wilson and Hilferty 1931).
    fn deviate(&self, cells: &[u16], size: usize) -> f64 {
        let (mut statistic, mut freedom) = (0.0, 1e-9);
        for cell in scatter(self.residuals, cells, size, 2 * self.outputs).chunks_exact(2 * self.outputs) {
            for (slope, curvature) in cell.iter().zip(&cell[self.outputs..]) {
                // The 1 keeps a cell with hardly any information from counting as evidence.
                statistic += slope * slope / (1.0 + curvature);
                freedom += curvature / (1.0 + curvature);
            }
        }
        let variance = 2.0 / (9.0 * freedom.max(1.0));
        ((statistic / freedom).cbrt() - 1.0 + variance) / variance.sqrt()
    }
}
