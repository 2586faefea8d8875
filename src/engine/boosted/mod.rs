//! Boosted tables: log odds that are a sum of many small look-ups. `docs/stacks.md` has the method.
//!
//! Each table is an oblivious tree (Kohavi and Li 1995), with one cut for each level, so a row's cell is the bits of
//! its answers. This file has the fitted tables and their sum. `sample` codes the rows, `grow` adds one table, `learn`
//! grows the bags and stops them, and `parts` takes the sum apart for effects and explanations.

mod grow;
mod learn;
pub mod parts;
pub mod policy;
mod sample;

use std::ops::Range;

use bnql_base::math::vector::vectorised;
use bnql_model::data::{MISSING, is_state};

pub use self::learn::{Boosting, base_logits, learn};
use crate::logistic::outputs;

/// The rows that go through all the tables together.
const RUN: usize = 512;
/// The code of a missing cell. The states' codes follow it.
pub const MISSING_CODE: u8 = 0;
/// The code of a label that training never saw, which no cut picks out.
pub const NEW_CODE: u8 = u8::MAX;

#[derive(Debug, Clone, PartialEq)]
pub struct BoostedFit {
    pub axes: Vec<Axis>,
    pub depth: usize,
    pub bags: usize,
    /// The logits before any table, one for each class.
    pub base: Vec<f64>,
    /// `depth` for each table, with the bags one after another. The first is the highest bit of a cell.
    pub cuts: Vec<Cut>,
    /// By table, cell and output. The logits are the base and the mean of the bags' sums.
    pub values: Vec<f32>,
    /// By table and cell, the share of its bag's training rows.
    pub shares: Vec<f32>,
    /// The usual error of a logit.
    pub spread: f64,
}

/// A feature as small codes: bins in their order, or labels from the commonest.
#[derive(Debug, Clone, PartialEq)]
pub struct Axis {
    pub node: usize,
    pub code_of: Vec<u8>,
}

/// Whether an axis's code lies from `low` to `high`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Cut {
    pub axis: usize,
    pub low: u8,
    pub high: u8,
}

#[derive(Clone, Copy)]
pub struct Table<'a> {
    pub cuts: &'a [Cut],
    /// Cell by output.
    pub values: &'a [f32],
    pub shares: &'a [f32],
}

impl Axis {
    pub fn code(&self, state: u16) -> u8 {
        match state {
            MISSING => MISSING_CODE,
            state if is_state(state) => self.code_of[usize::from(state)],
            _ => NEW_CODE,
        }
    }
}

impl Cut {
    #[inline(always)]
    pub fn holds(self, code: u8) -> bool {
        code.wrapping_sub(self.low) <= self.high - self.low
    }

    /// Appends each row's answer to its cell.
    #[inline(always)]
    fn split(self, codes: &[u8], cells: &mut [u8]) {
        cells
            .iter_mut()
            .zip(codes)
            .for_each(|(cell, &code)| *cell = cell.wrapping_add(*cell) | u8::from(self.holds(code)));
    }
}

impl Table<'_> {
    /// The cell of a row that has these codes, by axis.
    pub fn cell(&self, code: impl Fn(usize) -> u8) -> usize {
        self.cuts.iter().fold(0, |cell, cut| 2 * cell + usize::from(cut.holds(code(cut.axis))))
    }
}

impl BoostedFit {
    pub fn outputs(&self) -> usize {
        outputs(self.base.len())
    }

    pub fn table_count(&self) -> usize {
        self.cuts.len() / self.depth
    }

    pub fn table(&self, index: usize) -> Table<'_> {
        let (cells, numbers) = (1 << self.depth, self.outputs() << self.depth);
        Table {
            cuts: &self.cuts[index * self.depth..][..self.depth],
            values: &self.values[index * numbers..][..numbers],
            shares: &self.shares[index * cells..][..cells],
        }
    }

    pub fn tables(&self) -> impl Iterator<Item = Table<'_>> {
        (0..self.table_count()).map(|index| self.table(index))
    }

    pub fn tables_of(&self, bag: usize) -> Range<usize> {
        let length = self.table_count() / self.bags;
        bag * length..(bag + 1) * length
    }

    /// Each bag's sum of tables, row by output. `states` gives a node's column, which holds nothing unknown.
    pub fn sums<'s>(&self, states: impl Fn(usize) -> &'s [u16], rows: usize) -> Vec<Vec<f32>> {
        let code = |axis: &Axis| states(axis.node).iter().map(|&state| axis.code(state)).collect();
        let codes: Vec<Vec<u8>> = self.axes.iter().map(code).collect();
        (0..self.bags).map(|bag| self.sums_of_bag(bag, &codes, rows)).collect()
    }

    /// The same for one bag, from the codes of each axis.
    pub fn sums_of_bag(&self, bag: usize, codes: &[Vec<u8>], rows: usize) -> Vec<f32> {
        let (outputs, mut cells) = (self.outputs(), [0u8; RUN]);
        let mut sums = vec![0.0; rows * outputs];
        vectorised(
            #[inline(always)]
            || {
                for (sums, start) in sums.chunks_mut(RUN * outputs).zip((0..).step_by(RUN)) {
                    let cells = &mut cells[..sums.len() / outputs];
                    for table in self.tables_of(bag).map(|index| self.table(index)) {
                        cells.fill(0);
                        table.cuts.iter().for_each(|cut| cut.split(&codes[cut.axis][start..], cells));
                        add_cells(sums, cells, table.values, outputs);
                    }
                }
            },
        );
        sums
    }
}

/// Adds to each row's sums the values of its cell. The cells are a power of two.
#[inline(always)]
fn add_cells(sums: &mut [f32], cells: &[u8], values: &[f32], outputs: usize) {
    if outputs == 1 {
        // The mask spares a check of bounds, so that the loop runs on vectors.
        let Some(last) = values.len().checked_sub(1) else { return };
        return sums.iter_mut().zip(cells).for_each(|(sum, &cell)| *sum += values[usize::from(cell) & last]);
    }
    #[inline(always)]
    fn add<const N: usize>(sums: &mut [f32], cells: &[u8], values: &[f32]) {
        let values = values.as_chunks::<N>().0;
        for (sums, &cell) in sums.as_chunks_mut::<N>().0.iter_mut().zip(cells) {
            let values = values[usize::from(cell)];
            *sums = std::array::from_fn(|output| sums[output] + values[output]);
        }
    }
    match outputs {
        3 => add::<3>(sums, cells, values),
        4 => add::<4>(sums, cells, values),
        _ => {
            for (sums, &cell) in sums.chunks_exact_mut(outputs).zip(cells) {
                let values = &values[usize::from(cell) * outputs..][..outputs];
                sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
            }
        }
    }
}
