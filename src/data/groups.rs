//! Which rows share the value of a grouping column.

use rustc_hash::FxHashMap;

use super::Rows;
use super::column::{Cells, Meanings};

impl Rows {
    /// For each row of the table, a number that only the rows of its group have. None if the column was not read.
    pub fn group_numbers(&self, column: &str) -> Option<Vec<usize>> {
        let Cells::Coded { codes, meanings, .. } = &self.table().column(column)?.cells else { return None };
        let mut first_rows = FxHashMap::default();
        let number = |row: usize| {
            let value = match meanings {
                Meanings::Labels { of_code, .. } => of_code[codes.get(row)].map(u64::from),
                Meanings::Numbers(of_code) => Some(of_code[codes.get(row)].to_bits()),
            };
            *first_rows.entry(value).or_insert(row)
        };
        Some((0..codes.len()).map(number).collect())
    }
}
