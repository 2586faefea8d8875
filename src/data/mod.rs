//! Files to a coded table: dialects, labels, bins and folds.
//!
//! `read` turns any format into batches of cells. A `dictionary` numbers each column's distinct texts, so that
//! cleaning and parsing happen once for each text. `classify` then decides what a column is, and `Rows` answers
//! questions about a selection of the resulting `Table`.

mod bins;
mod builder;
mod classify;
mod coding;
mod column;
mod counts;
mod dictionary;
mod doubts;
mod groups;
mod labels;
mod number;
mod read;
mod rows;
mod shapes;
mod split;
mod states;
mod stream;
mod summary;
mod table;
#[cfg(test)]
mod tests;
mod text;
mod variables;
mod words;
mod write;

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub(crate) use rows::Rows;
pub(crate) use states::find_state;
pub(crate) use stream::Stream;
pub use summary::{ColumnRole, ColumnSummary, TableSummary};
pub(crate) use table::Table;
pub(crate) use text::{decode, quote};
pub(crate) use write::{CsvFile, WholeFile};
pub use write::{discard_unfinished_files, write_csv_cell};

/// The code of a missing cell in a block of rows.
pub(crate) const MISSING: u16 = u16::MAX;

/// Which cells count as missing. `None` means the default markers. The empty cell always does.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Markers {
    pub table: Option<Vec<String>>,
    /// Columns with markers of their own.
    pub columns: Vec<(String, Vec<String>)>,
}

/// How a numeric column is cut.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Binning {
    Default,
    At(Vec<f64>),
    Into(usize),
    Mdl,
}

/// What a model file says about its table.
#[derive(Debug, Clone, Default)]
pub(crate) struct Schema {
    pub markers: Markers,
    pub count: Option<String>,
    /// `Some(false)` for `header = false`.
    pub header: Option<bool>,
    pub delimiter: Option<char>,
    pub encoding: Option<String>,
    pub sheet: Option<String>,
    pub target: Option<String>,
    pub ignore: Vec<String>,
    /// `variable x: a, b`, or with no states a bare `variable x`, which keeps numbers categorical.
    pub declared: Vec<(String, Option<Vec<String>>)>,
    /// Columns named in a file-level `bin`.
    pub binned: Vec<String>,
    /// Columns named in `group = ...`. They are read even if ignored or identifier-like, for `Rows::folds`.
    pub groups: Vec<String>,
}

/// Where a table's cells come from.
#[derive(Debug, Clone)]
pub(crate) enum Origin {
    File(PathBuf),
    Memory { header: Arc<[String]>, rows: Arc<[Vec<String>]> },
}

/// A run of rows coded under some variables, column by column.
#[derive(Debug, Default)]
pub(crate) struct Block {
    /// For each variable asked for, one state (or `MISSING`) a row.
    pub columns: Vec<Vec<u16>>,
    /// How often each row occurs; always positive. Its length is the number of rows.
    pub weights: Vec<u64>,
    /// Each row's index in its table.
    pub origins: Vec<usize>,
    /// From a `Stream` that carries text: for each of `Stream::carried`, one cell a row.
    pub carried: Vec<Vec<String>>,
}

impl Block {
    /// A number of rows that is worth a call, and keeps a block of wide rows small.
    fn rows_for(variables: usize) -> usize {
        ((1 << 20) / variables.max(1)).clamp(64, 4096)
    }
}
