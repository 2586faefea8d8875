//! What was read, for display.

use serde::Serialize;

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

/// What a column is used as.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ColumnRole {
    /// A variable whose states are labels.
    Labels,
    /// A variable whose states are intervals.
    Bins,
    /// Says how often each row occurs.
    Count,
    /// Named in `ignore`.
    Ignored,
    /// Left out as an index or identifier.
    Identifier,
    /// Left out because it is empty, or holds dates or too many labels.
    Unusable,
}
