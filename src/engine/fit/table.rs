//! The posterior of one table.

use std::sync::Arc;

use bnql_base::random::{Stream, log_dirichlet};
use ndarray::{Array2, Axis};
use statrs::function::gamma::digamma;

use crate::logistic::LogisticFit;

/// What a fit knows about one node's table. Cells are laid out as in [`bnql_model::ir::Cpt`].
#[derive(Debug, Clone, PartialEq)]
pub enum TablePosterior {
    /// One probability for each cell: a known table or a point estimate.
    Fixed(Vec<f64>),
    /// Independent Dirichlet rows with these parameters.
    Dirichlet(Vec<f64>),
    /// Log probabilities, one row for each draw. Row `i` of every node is the same draw; chains lie end to end.
    Draws(Array2<f64>),
    /// Draws of the weights of a table that has no cells. They are independent of the other tables' draws.
    Logistic(Arc<LogisticFit>),
}

impl TablePosterior {
    /// The mean of each cell of a table whose rows have `size` cells.
    pub fn mean(&self, size: usize) -> Vec<f64> {
        let mut table = match self {
            Self::Fixed(table) => return table.clone(),
            Self::Logistic(_) => return Vec::new(),
            Self::Dirichlet(counts) => counts.clone(),
            Self::Draws(draws) => draws.fold_axis(Axis(0), 0.0, |total, log| total + log.exp()).to_vec(),
        };
        for row in table.chunks_mut(size) {
            let total: f64 = row.iter().sum();
            row.iter_mut().for_each(|cell| *cell /= total);
        }
        table
    }

    /// The posterior mean of the logarithm of each cell of a table whose rows have `size` cells.
    pub fn mean_logs(&self, size: usize) -> Vec<f64> {
        match self {
            Self::Logistic(_) => unreachable!("a logistic table has no cells"),
            Self::Fixed(table) => table.iter().map(|cell| cell.ln()).collect(),
            Self::Draws(draws) => (draws.sum_axis(Axis(0)) / draws.nrows() as f64).to_vec(),
            Self::Dirichlet(counts) => {
                let mean_log = |count: f64| if count > 0.0 { digamma(count) } else { f64::NEG_INFINITY };
                let row = |row: &[f64]| {
                    let whole = mean_log(row.iter().sum());
                    row.iter().map(|&count| mean_log(count) - whole).collect::<Vec<_>>()
                };
                counts.chunks(size).flat_map(row).collect()
            }
        }
    }

    /// Writes the log probabilities of draw `index` of a learned table whose rows have `size` cells. A fixed table has no
    /// draws, and leaves `logs` as they are.
    pub fn draw(&self, index: usize, size: usize, rng: &mut Stream, logs: &mut [f64]) {
        match self {
            Self::Draws(draws) => logs.iter_mut().zip(draws.row(index)).for_each(|(out, &log)| *out = log),
            Self::Dirichlet(alphas) => {
                logs.chunks_mut(size)
                    .zip(alphas.chunks(size))
                    .for_each(|(row, alphas)| log_dirichlet(rng, alphas, row));
            }
            Self::Fixed(_) | Self::Logistic(_) => {}
        }
    }
}

/// The number of draws, if any of the tables was sampled.
pub fn draw_count(tables: &[TablePosterior]) -> Option<usize> {
    tables.iter().find_map(|table| match table {
        TablePosterior::Draws(draws) => Some(draws.nrows()),
        TablePosterior::Fixed(_) | TablePosterior::Dirichlet(_) | TablePosterior::Logistic(_) => None,
    })
}
