//! One elimination plan, with the distinct surroundings in which the rows need it.

use std::sync::Arc;

use crate::compile::eliminate::{Plan, Workspace};

#[derive(Debug)]
pub(super) struct Component {
    pub plan: Arc<Plan>,
    /// Results for each lane: one for each class if the target is kept, and otherwise one.
    pub width: usize,
    /// Each lane's base cell in each factor, factor by lane.
    pub bases: Vec<u32>,
    /// Where each lane's results go among the values.
    pub results: Vec<u32>,
}

impl Component {
    pub fn cost(&self) -> f64 {
        self.plan.cells() as f64 * (12.0 + 1.5 * self.results.len() as f64)
    }

    fn bases(&self, factor: usize) -> &[u32] {
        &self.bases[factor * self.results.len()..][..self.results.len()]
    }

    pub fn forward(&self, values: &mut [f64], workspace: &mut Workspace) {
        let lanes = self.results.len();
        let results = self.plan.forward(lanes, workspace, |factor, offset, out| {
            out.iter_mut().zip(self.bases(factor)).for_each(|(out, &base)| *out = values[base as usize + offset]);
        });
        for (class, results) in results.chunks_exact(lanes).enumerate() {
            self.results.iter().zip(results).for_each(|(&at, &result)| values[at as usize + class] = result);
        }
    }

    pub fn backward(&self, adjoints: &mut [f64], workspace: &mut Workspace, weights: &mut Vec<f64>) {
        weights.clear();
        for class in 0..self.width {
            weights.extend(self.results.iter().map(|&at| adjoints[at as usize + class]));
        }
        self.plan.backward(workspace, weights, |factor, offset, slopes| {
            self.bases(factor).iter().zip(slopes).for_each(|(&base, slope)| adjoints[base as usize + offset] += slope);
        });
    }

    /// After `forward`, reports (result, cell, slope) for every cell that a result depends on.
    pub fn slopes(&self, workspace: &mut Workspace, mut report: impl FnMut(usize, u32, f64)) {
        let lanes = self.results.len();
        for class in 0..self.width {
            let weights: Vec<f64> = (0..self.width * lanes).map(|at| f64::from(at / lanes == class)).collect();
            self.plan.backward(workspace, &weights, |factor, offset, slopes| {
                for ((&result, &base), &slope) in self.results.iter().zip(self.bases(factor)).zip(slopes) {
                    if slope != 0.0 {
                        report(result as usize + class, base + offset as u32, slope);
                    }
                }
            });
        }
    }

    /// Spreads the rows that use each lane's results evenly over the cells of each factor.
    pub fn share_out(&self, rows: &mut [f64]) {
        for (index, factor) in self.plan.factors().iter().enumerate() {
            for (&base, &result) in self.bases(index).iter().zip(&self.results) {
                let share = rows[result as usize] * self.width as f64 / factor.offsets().len() as f64;
                factor.offsets().iter().for_each(|offset| rows[base as usize + offset] += share);
            }
        }
    }

    /// Every cell that the plan reads.
    pub fn cells(&self) -> impl Iterator<Item = usize> + '_ {
        self.plan.factors().iter().enumerate().flat_map(move |(index, factor)| {
            self.bases(index).iter().flat_map(|&base| factor.offsets().iter().map(move |offset| base as usize + offset))
        })
    }
}
