//! A table and its columns in summary.

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::column::{Column, ColumnRole};
use super::rows::Rows;
use crate::ir::Variable;

/// What was read, for display.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct TableSummary {
    /// The file's name as given.
    pub source: String,
    /// The format as detected, in words: "CSV, semicolon, Windows-1252".
    pub format: String,
    /// Rows, with counts multiplied out.
    pub rows: u64,
    /// The target column.
    pub target: Option<String>,
    /// Every column of the file.
    pub columns: Vec<ColumnSummary>,
}

/// How one column was read.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct ColumnSummary {
    /// The column's name.
    pub name: String,
    /// What the column is used as.
    pub role: ColumnRole,
    /// Its labels or bins. Empty unless it is a variable.
    pub states: Vec<String>,
    /// The rows in each state.
    pub counts: Vec<u64>,
    /// The rows in which it is missing.
    pub missing: u64,
    /// The missing markers that occurred; the empty string is the empty cell.
    pub markers: Vec<String>,
}

impl Rows {
    /// `variables` are the file-level variables of the columns.
    pub fn summary(&self, variables: &[Variable]) -> TableSummary {
        let table = self.table();
        let by_name: FxHashMap<&str, &Variable> =
            variables.iter().map(|variable| (&*variable.name, variable)).collect();
        let describe = |column: &Column| {
            let variable = by_name.get(&*column.name).filter(|_| column.is_variable());
            ColumnSummary {
                name: column.name.clone(),
                role: column.role,
                states: variable.map_or_else(Vec::new, |variable| variable.states.clone()),
                counts: variable.map_or_else(Vec::new, |variable| self.lenient_coding(variable).totals.clone()),
                missing: variable.map_or(0, |variable| self.missing(variable)),
                markers: variable.map_or_else(Vec::new, |_| column.markers.clone()),
            }
        };
        TableSummary {
            source: table.places.name.clone(),
            format: table.format.clone(),
            rows: self.total(),
            target: table.target.clone(),
            columns: table.all_columns.iter().map(describe).collect(),
        }
    }
}
