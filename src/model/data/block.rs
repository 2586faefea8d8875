//! Rows as states, which is all that the engine sees of a table.

use std::ops::Range;

use super::Markers;
use crate::ir::MISSING_STATE;
use crate::ir::Variable;

/// The code of a cell that is blank or a marker. In a row of a network's nodes, it marks any that is not observed.
pub const MISSING: u16 = u16::MAX;
/// The code of a cell whose column is absent, so that nobody knows whether it would have been missing.
pub const UNKNOWN: u16 = MISSING - 1;
/// The code of a label that training never saw.
pub const NEW: u16 = MISSING - 2;

/// Whether a cell's code is a state, and not one of the three ways not to know it.
#[inline(always)]
pub fn is_state(code: u16) -> bool {
    code < NEW
}

/// What a fit expects of one column of a new table.
#[derive(Clone, Copy)]
pub struct Expected<'a> {
    pub variable: &'a Variable,
    pub markers: &'a Markers,
    /// Whether its cells can change a result. If not, nothing about the column deserves a warning.
    pub is_read: bool,
    /// The least and the greatest number in the training rows.
    pub range: Option<(f64, f64)>,
    /// A class that training never saw is never taken for another.
    pub is_target: bool,
}

impl<'a> Expected<'a> {
    pub fn new(variable: &'a Variable, markers: &'a Markers) -> Self {
        Self { variable, markers, is_read: true, range: None, is_target: false }
    }
}

/// A run of rows coded under some variables, column by column.
#[derive(Debug, Default)]
pub struct Block {
    /// For each variable asked for, one code a row.
    pub columns: Vec<Vec<u16>>,
    /// How often each row occurs; always positive. Its length is the number of rows.
    pub counts: Vec<u64>,
    /// Each row's sampling weight, on its table's own scale. Empty if the table has none.
    pub weights: Vec<f64>,
    /// Each row's index in its table.
    pub origins: Vec<usize>,
    /// For each column that is carried into the output, one cell a row.
    pub carried: Vec<Vec<String>>,
}

impl Block {
    /// Leaves this many columns of each kind. All are empty but the carried ones, whose cells are there to be written
    /// over.
    pub fn reset(&mut self, variables: usize, carried: usize) {
        self.columns.resize(variables, Vec::new());
        self.columns.iter_mut().for_each(Vec::clear);
        self.carried.resize(carried, Vec::new());

        self.counts.clear();
        self.weights.clear();
        self.origins.clear();
    }

    pub fn weight(&self, row: usize) -> f64 {
        self.weights.get(row).copied().unwrap_or(1.0)
    }

    /// A copy of some of the rows.
    pub fn part(&self, rows: Range<usize>) -> Self {
        fn cut<T: Clone>(columns: &[Vec<T>], rows: &Range<usize>) -> Vec<Vec<T>> {
            columns.iter().map(|cells| cells.iter().skip(rows.start).take(rows.len()).cloned().collect()).collect()
        }
        Self {
            columns: cut(&self.columns, &rows),
            carried: cut(&self.carried, &rows),

            counts: self.counts[rows.clone()].into(),
            weights: self.weights.get(rows.clone()).unwrap_or_default().into(),
            origins: self.origins[rows].into(),
        }
    }

    /// A number of rows that is worth a call, and keeps a block of wide rows small.
    pub fn rows_for(variables: usize) -> usize {
        ((1 << 20) / variables.max(1)).clamp(64, 4096)
    }
}

/// What a cell's code is called in an explanation.
pub fn state_name(variable: &Variable, code: u16) -> &str {
    match code {
        MISSING => MISSING_STATE,
        UNKNOWN => "(unknown)",
        NEW => "(new)",
        state => &variable.states[usize::from(state)],
    }
}
