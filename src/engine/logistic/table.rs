//! One term as a small table: the product of its variables' bases, times weights.

use bnql_base::math::vector::{add, vectorised};

use super::basis::Basis;
use crate::grid::Grid;

/// A basis with no more entries than this is multiplied without vector instructions.
const FEW_ENTRIES: usize = 16;

/// What a term reads of one feature.
#[derive(Debug, Clone, PartialEq)]
pub struct Axis {
    /// A position among the target's parents, which are the features and then the indicators of their being missing.
    pub column: usize,
    /// The row of the basis for each state.
    pub level_of: Vec<u16>,
    pub basis: Basis,
    pub kind: AxisKind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum AxisKind {
    Labels,
    /// Whether a feature is missing.
    Missing,
    /// A line, and then any cosines from the slowest.
    Smooth,
    /// Steps, whose weights must not be negative.
    Monotone,
    /// A level for each value that many rows share, and one for all the others.
    Departures,
}

/// Cells and weights are both laid out with the last axis changing fastest. The intercept has no axes.
#[derive(Debug, Clone, PartialEq)]
pub struct TermTable {
    pub axes: Vec<Axis>,
}

/// Room for the products of one axis after another.
#[derive(Default)]
pub struct Buffers([Vec<f64>; 2]);

impl TermTable {
    pub fn cells(&self) -> usize {
        self.axes.iter().map(|axis| axis.basis.levels()).product()
    }

    pub fn grid(&self) -> Grid {
        Grid::new(self.axes.iter().map(|axis| axis.basis.levels()))
    }

    /// Sums a count for each configuration of its variables' states down to its own cells.
    pub fn coarsen(&self, counts: &[f64]) -> Vec<f64> {
        let (states, grid) = (Grid::new(self.axes.iter().map(|axis| axis.level_of.len())), self.grid());
        let mut sums = vec![0.0; grid.cells()];
        for (cell, count) in counts.iter().enumerate() {
            let levels = states.states(cell).zip(&self.axes).map(|(state, axis)| axis.level_of[state].into());
            sums[grid.cell(levels)] += count;
        }
        sums
    }

    /// The number of weights for each output.
    pub fn directions(&self) -> usize {
        self.axes.iter().map(|axis| axis.basis.directions()).product()
    }

    pub fn columns(&self) -> impl Iterator<Item = usize> + Clone {
        self.axes.iter().map(|axis| axis.column)
    }

    /// Whether it is the offset for a feature's being missing.
    pub fn is_offset(&self) -> bool {
        self.axes.iter().any(|axis| axis.kind == AxisKind::Missing)
    }

    pub fn is_monotone(&self) -> bool {
        self.axes.iter().any(|axis| axis.kind == AxisKind::Monotone)
    }

    pub fn cell(&self, state_of: impl Fn(usize) -> u16) -> usize {
        self.axes.iter().fold(0, |cell, axis| {
            cell * axis.basis.levels() + usize::from(axis.level_of[usize::from(state_of(axis.column))])
        })
    }

    /// Its cell in each of `count` completions of a row. `drawn` has their states at some places, and nothing elsewhere.
    pub fn drawn_cells(&self, row: &[u16], drawn: &[&[u16]], count: usize, cells: &mut Vec<u16>) {
        cells.clear();
        cells.resize(count, 0);
        for Axis { column, level_of, basis, .. } in &self.axes {
            let step = |cell: u16, state: u16| cell.wrapping_mul(basis.levels() as u16) + level_of[usize::from(state)];
            match drawn[*column] {
                [] => cells.iter_mut().for_each(|cell| *cell = step(*cell, row[*column])),
                states => cells.iter_mut().zip(states).for_each(|(cell, &state)| *cell = step(*cell, state)),
            }
        }
    }

    /// The cell of each of `rows` rows, which have no missing cells.
    pub fn cells_of(&self, columns: &[Vec<u16>], rows: usize) -> Vec<u16> {
        let mut cells = vec![0u16; rows];
        for axis in &self.axes {
            let levels = axis.basis.levels() as u16;
            for (cell, &state) in cells.iter_mut().zip(&columns[axis.column]) {
                *cell = cell.wrapping_mul(levels) + axis.level_of[usize::from(state)];
            }
        }
        cells
    }

    pub fn squared(&self) -> Self {
        Self { axes: self.axes.iter().map(|axis| Axis { basis: axis.basis.squared(), ..axis.clone() }).collect() }
    }

    /// The table whose cells are this one's weights, so that it expands as this contracts. None if a basis is not
    /// dense.
    pub fn transposed(&self) -> Option<Self> {
        let axes = self.axes.iter().map(|axis| Some(Axis { basis: axis.basis.transposed()?, ..axis.clone() }));
        Some(Self { axes: axes.collect::<Option<_>>()? })
    }

    /// Adds to `table` the cells that `weights` give. A weight and a cell each hold `width` numbers.
    pub fn expand(&self, weights: &[f64], table: &mut [f64], width: usize, buffers: &mut Buffers) {
        assert_eq!(weights.len(), self.directions() * width);
        self.multiply(false, weights, table, buffers);
    }

    /// The transpose of [`Self::expand`], which turns a gradient over the cells into one over the weights.
    pub fn contract(&self, table: &[f64], weights: &mut [f64], width: usize, buffers: &mut Buffers) {
        assert_eq!(table.len(), self.cells() * width);
        self.multiply(true, table, weights, buffers);
    }

    fn multiply(&self, transposed: bool, from: &[f64], to: &mut [f64], buffers: &mut Buffers) {
        let sizes = |axis: &Axis| match transposed {
            true => (axis.basis.levels(), axis.basis.directions()),
            false => (axis.basis.directions(), axis.basis.levels()),
        };
        match &self.axes[..] {
            [] => return add(to, from),
            // A few labels would not fill a vector.
            [Axis { basis: Basis::Dense { directions, entries }, .. }]
                if from.len() * to.len() == entries.len() && entries.len() <= FEW_ENTRIES =>
            {
                let (along, across) = if transposed { (1, *directions) } else { (*directions, 1) };
                for (sink, to) in to.iter_mut().enumerate() {
                    *to += from
                        .iter()
                        .enumerate()
                        .map(|(source, from)| from * entries[sink * along + source * across])
                        .sum::<f64>();
                }
                return;
            }
            _ => {}
        }
        let [done, next] = &mut buffers.0;
        let mut inner = from.len();
        vectorised(
            #[inline(always)]
            || {
                for (at, axis) in self.axes.iter().enumerate() {
                    let (before, after) = sizes(axis);
                    inner /= before;
                    let source = if at == 0 { from } else { &done[..] };
                    next.clear();
                    let sink = if at + 1 == self.axes.len() {
                        &mut *to
                    } else {
                        next.resize(source.len() / before * after, 0.0);
                        &mut next[..]
                    };
                    for (source, sink) in source.chunks_exact(before * inner).zip(sink.chunks_exact_mut(after * inner))
                    {
                        axis.basis.multiply(transposed, source, sink, inner);
                    }
                    std::mem::swap(done, next);
                }
            },
        );
    }
}

#[cfg(test)]
mod tests {
    use bnql_base::math::softmax;

    use super::*;

    #[test]
    fn labels_have_independent_effects_less_their_weighted_mean() {
        for levels in [2, 5, 20] {
            let shares = softmax(&(0..levels).map(|level| (level as f64).sin()).collect::<Vec<_>>());
            let axis = Axis { column: 0, level_of: Vec::new(), basis: Basis::labels(&shares), kind: AxisKind::Labels };
            let (table, buffers) = (TermTable { axes: vec![axis] }, &mut Buffers::default());
            let mut variances = vec![0.0; levels];
            table.squared().expand(&vec![1.0; table.directions()], &mut variances, 1, buffers);
            for level in 0..levels {
                let (mut weights, mut covariances) = (vec![0.0; table.directions()], vec![0.0; levels]);
                table.contract(
                    &(0..levels).map(|at| f64::from(at == level)).collect::<Vec<_>>(),
                    &mut weights,
                    1,
                    buffers,
                );
                table.expand(&weights, &mut covariances, 1, buffers);
                let squares: f64 = shares.iter().map(|share| share * share).sum();
                for (other, covariance) in covariances.iter().enumerate() {
                    assert!(
                        (covariance - (f64::from(other == level) - shares[level] - shares[other] + squares)).abs()
                            < 1e-12
                    );
                }
                assert!((variances[level] - covariances[level]).abs() < 1e-12);
            }
        }
    }
}
