//! The terms laid over the cases: from weights to logits and back, by look-ups alone.
//!
//! An output is one of the sums that the softmax reads. Two classes share one, their log odds; more have one each.
//! Weights are laid out term by term and direction by direction, with the output changing fastest.

use std::ops::Range;
use std::sync::Arc;

use bnql_base::math::vector::{add, add_cells, add_scaled, vectorised};

use super::cases::Cases;
use super::table::{Buffers, TermTable};

pub fn outputs(classes: usize) -> usize {
    if classes == 2 { 1 } else { classes }
}

/// The output that holds a class's logit. The first of two classes has the logit 0.
#[inline(always)]
pub fn output(class: usize, classes: usize) -> Option<usize> {
    if classes == 2 { class.checked_sub(1) } else { Some(class) }
}

#[derive(Clone)]
pub struct Design<'a> {
    pub cases: &'a Cases,
    pub outputs: usize,
    pub terms: Vec<Placed>,
}

/// A term with its place among the weights, and the cell that each completion looks up.
#[derive(Clone)]
pub struct Placed {
    pub table: Arc<TermTable>,
    pub directions: Range<usize>,
    pub cells: Arc<[u16]>,
}

impl<'a> Design<'a> {
    pub fn new(cases: &'a Cases, tables: impl IntoIterator<Item = Arc<TermTable>>) -> Self {
        let mut design = Self { cases, outputs: outputs(cases.classes()), terms: Vec::new() };
        tables.into_iter().for_each(|table| design.push(table));
        design
    }

    pub fn push(&mut self, table: Arc<TermTable>) {
        let (start, cells) = (self.directions(), table.cells_of(&self.cases.columns, self.cases.chances.len()));
        self.terms.push(Placed { directions: start..start + table.directions(), cells: cells.into(), table });
    }

    /// Keeps the terms that are marked, and returns their part of `weights`.
    pub fn retain(&mut self, kept: &[bool], weights: &[f64]) -> Vec<f64> {
        let mut left = Vec::new();
        for (mut term, _) in std::mem::take(&mut self.terms).into_iter().zip(kept).filter(|(_, kept)| **kept) {
            left.extend(&weights[self.weights(&term)]);
            term.directions = self.directions()..self.directions() + term.directions.len();
            self.terms.push(term);
        }
        left
    }

    pub fn tables(&self) -> Vec<Arc<TermTable>> {
        self.terms.iter().map(|term| term.table.clone()).collect()
    }

    pub fn directions(&self) -> usize {
        self.terms.last().map_or(0, |term| term.directions.end)
    }

    pub fn dim(&self) -> usize {
        self.directions() * self.outputs
    }

    pub fn weights(&self, term: &Placed) -> Range<usize> {
        term.directions.start * self.outputs..term.directions.end * self.outputs
    }

    /// Each completion's outputs.
    pub fn logits(&self, weights: &[f64]) -> Vec<f64> {
        let (mut logits, buffers) = (vec![0.0; self.cases.chances.len() * self.outputs], &mut Buffers::default());
        for term in &self.terms {
            let mut table = vec![0.0; term.table.cells() * self.outputs];
            term.table.expand(&weights[self.weights(term)], &mut table, self.outputs, buffers);
            gather(&table, &term.cells, &mut logits, self.outputs);
        }
        logits
    }

    /// The transpose of [`Self::logits`].
    pub fn gradient(&self, slopes: &[f64]) -> Vec<f64> {
        let (mut gradient, buffers) = (vec![0.0; self.dim()], &mut Buffers::default());
        for term in &self.terms {
            let table = scatter(slopes, &term.cells, term.table.cells(), self.outputs);
            term.table.contract(&table, &mut gradient[self.weights(term)], self.outputs, buffers);
        }
        gradient
    }

    /// Each case's mean of values that its completions have for each output.
    pub fn averaged(&self, values: Vec<f64>) -> Vec<f64> {
        if self.cases.with_missing.is_empty() {
            return values;
        }
        let mut means = vec![0.0; self.cases.len() * self.outputs];
        for (case, mean) in means.chunks_exact_mut(self.outputs).enumerate() {
            for at in self.cases.completions(case) {
                add_scaled(mean, self.cases.chances[at], &values[at * self.outputs..]);
            }
        }
        means
    }

    /// The transpose of [`Self::averaged`].
    pub fn shared_out(&self, values: Vec<f64>) -> Vec<f64> {
        if self.cases.with_missing.is_empty() {
            return values;
        }
        let mut shares = Vec::with_capacity(self.cases.chances.len() * self.outputs);
        for (case, values) in values.chunks_exact(self.outputs).enumerate() {
            for at in self.cases.completions(case) {
                shares.extend(values.iter().map(|value| value * self.cases.chances[at]));
            }
        }
        shares
    }
}

/// Adds to each row of `sums` its cell of `table`.
pub fn gather(table: &[f64], cells: &[u16], sums: &mut [f64], width: usize) {
    vectorised(
        #[inline(always)]
        || add_cells(sums, table, cells, width),
    );
}

/// The sum of the rows of `values` in each of `size` cells.
pub fn scatter(values: &[f64], cells: &[u16], size: usize, width: usize) -> Vec<f64> {
    match width {
        1 => return scatter_narrow::<1>(values, cells, size),
        2 => return scatter_narrow::<2>(values, cells, size),
        3 => return scatter_narrow::<3>(values, cells, size),
        4 => return scatter_narrow::<4>(values, cells, size),
        6 => return scatter_narrow::<6>(values, cells, size),
        _ => {}
    }
    let mut table = vec![0.0; size * width];
    vectorised(
        #[inline(always)]
        || {
            for (values, &cell) in values.chunks_exact(width).zip(cells) {
                add(&mut table[usize::from(cell) * width..][..width], values);
            }
        },
    );
    table
}

/// Neighbouring rows often share a cell, and each sum would wait for the one before. So several take the rows in turn.
fn scatter_narrow<const WIDTH: usize>(values: &[f64], cells: &[u16], size: usize) -> Vec<f64> {
    const STRANDS: usize = 4;
    let mut table = vec![[[0.0; WIDTH]; STRANDS]; size];
    let mut add_run = |rows: &[[f64; WIDTH]], cells: &[u16]| {
        for (strand, (row, &cell)) in rows.iter().zip(cells).enumerate() {
            add(&mut table[usize::from(cell)][strand], row);
        }
    };
    let (rows, last_rows) = values.as_chunks::<WIDTH>().0[..cells.len()].as_chunks::<STRANDS>();
    let (cells, last_cells) = cells.as_chunks::<STRANDS>();
    rows.iter().zip(cells).for_each(|(rows, cells)| add_run(rows, cells));
    add_run(last_rows, last_cells);
    let total = |[a, b, c, d]: [[f64; WIDTH]; STRANDS]| std::array::from_fn(|at| (a[at] + b[at]) + (c[at] + d[at]));
    table.into_iter().map(total).collect::<Vec<[f64; WIDTH]>>().into_flattened()
}
