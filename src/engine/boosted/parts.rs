//! What some features add to boosted tables, with the others averaged over the training rows.
//!
//! A table keeps the share of the rows in each cell, so these means are exact and need no rows.

use bnql_base::parallel;

use super::{BoostedFit, Table};

impl Table<'_> {
    /// The bits of a cell that the cuts of one axis set.
    pub fn mask(&self, axis: usize) -> usize {
        self.cuts.iter().fold(0, |mask, cut| 2 * mask + usize::from(cut.axis == axis))
    }

    /// Its different axes.
    pub fn axes(&self) -> Vec<usize> {
        let mut axes: Vec<usize> = self.cuts.iter().map(|cut| cut.axis).collect();
        axes.sort_unstable();
        axes.dedup();
        axes
    }

    /// The mean of its values over the rows' other bits, for each setting of those in `mask`: cell by output.
    pub fn given(&self, mask: usize) -> Vec<f32> {
        let outputs = self.values.len() / self.shares.len();
        let (mut others, mut means) = (vec![0.0; self.shares.len()], vec![0.0; self.values.len()]);
        self.shares.iter().enumerate().for_each(|(cell, share)| others[cell & !mask] += share);
        for (cell, values) in self.values.chunks_exact(outputs).enumerate() {
            let means = &mut means[(cell & mask) * outputs..];
            means.iter_mut().zip(values).for_each(|(mean, value)| *mean += others[cell & !mask] * value);
        }
        means
    }

    /// The mean square over the rows of what two axes add together, beyond what each adds alone.
    pub fn interaction(&self, axes: [usize; 2]) -> f32 {
        let (outputs, [a, b]) = (self.values.len() / self.shares.len(), axes.map(|axis| self.mask(axis)));
        let parts = [(a | b, 1.0), (a, -1.0), (b, -1.0), (0, 1.0)].map(|(mask, sign)| (self.given(mask), mask, sign));
        let square = |at: usize| {
            let part = |(means, mask, sign): &(Vec<f32>, usize, f32)| {
                sign * means[((at / outputs) & mask) * outputs + at % outputs]
            };
            self.shares[at / outputs] * parts.iter().map(part).sum::<f32>().powi(2)
        };
        (0..self.values.len()).map(square).sum()
    }

    /// Each of its axes' Shapley values: by cell, axis and output.
    fn shapley_values(&self, axes: &[usize]) -> Vec<f32> {
        let (outputs, order) = (self.values.len() / self.shares.len(), axes.len());
        let factorial = |count: usize| (1..=count).product::<usize>() as f32;
        let mut values = vec![0.0; self.values.len() * order];
        for coalition in 0..1usize << order {
            let (has, size) = (|at: usize| coalition >> at & 1 == 1, coalition.count_ones() as usize);
            let mask = (0..order).filter(|&at| has(at)).fold(0, |mask, at| mask | self.mask(axes[at]));
            let weight = |at: usize| {
                let (sign, others) = if has(at) { (1.0, size - 1) } else { (-1.0, size) };
                sign * factorial(others) * factorial(order - 1 - others) / factorial(order)
            };
            let (worth, weights): (_, Vec<f32>) = (self.given(mask), (0..order).map(weight).collect());
            for (cell, values) in values.chunks_exact_mut(order * outputs).enumerate() {
                for (values, weight) in values.chunks_exact_mut(outputs).zip(&weights) {
                    values
                        .iter_mut()
                        .zip(&worth[(cell & mask) * outputs..])
                        .for_each(|(value, worth)| *value += weight * worth);
                }
            }
        }
        values
    }
}

/// Each table shared among its features by Shapley's rule, as a logistic table's terms are.
pub struct Shapley<'a> {
    fit: &'a BoostedFit,
    /// The mean logit of each class.
    pub base: Vec<f64>,
    /// For each table, its axes and their values.
    tables: Vec<(Vec<usize>, Vec<f32>)>,
}

impl<'a> Shapley<'a> {
    pub fn new(fit: &'a BoostedFit) -> Self {
        let (mut base, first) = (fit.base.clone(), fit.base.len() - fit.outputs());
        for means in fit.tables().map(|table| table.given(0)) {
            base[first..].iter_mut().zip(means).for_each(|(base, mean)| *base += f64::from(mean) / fit.bags as f64);
        }
        let tables = parallel::map(fit.tables(), |table| (table.axes(), table.shapley_values(&table.axes())));
        Self { fit, base, tables }
    }

    /// Adds `weight` times each node's part of a row's logits to `parts`, which is node by class.
    pub fn add_row(&self, row: &[u16], weight: f64, parts: &mut [f64]) {
        let (fit, outputs, classes) = (self.fit, self.fit.outputs(), self.base.len());
        let codes: Vec<u8> = fit.axes.iter().map(|axis| axis.code(row[axis.node])).collect();
        let mut sums = vec![0.0; codes.len() * outputs];
        for (table, (axes, values)) in fit.tables().zip(&self.tables) {
            let values = &values[table.cell(|axis| codes[axis]) * axes.len() * outputs..];
            for (axis, values) in axes.iter().zip(values.chunks_exact(outputs)) {
                sums[axis * outputs..].iter_mut().zip(values).for_each(|(sum, &value)| *sum += f64::from(value));
            }
        }
        for (axis, sums) in fit.axes.iter().zip(sums.chunks(outputs)) {
            let parts = &mut parts[(axis.node + 1) * classes - outputs..];
            parts.iter_mut().zip(sums).for_each(|(part, sum)| *part += weight * sum / fit.bags as f64);
        }
    }
}
