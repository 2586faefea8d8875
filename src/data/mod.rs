//! Files to a coded table: dialects, labels, bins and folds.
#![allow(unused_variables)]

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::diagnostic::{Log, Result};
use crate::ir::Variable;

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

/// A table as read: codes, not text.
#[derive(Debug)]
pub(crate) struct Table {}

impl Table {
    /// Names in `schema` that are not columns are skipped here; `lang` reports them with their spans.
    pub fn read(origin: &Origin, schema: &Schema, log: &Log) -> Result<Table> {
        todo!()
    }
    /// Every column name of the file, also those that are ignored or left out.
    pub fn header(&self) -> &[String] {
        todo!()
    }
    /// The columns that are variables (not ignored, left out or the count), in file order.
    pub fn columns(&self) -> Vec<&str> {
        todo!()
    }
    /// Whether the column is binned (by default or by a file-level `bin`) rather than labelled.
    pub fn is_numeric(&self, column: &str) -> bool {
        todo!()
    }
    pub fn markers(&self) -> &Markers {
        todo!()
    }
    /// "file.csv, line 12", for messages about the row that `Block::origins` names.
    pub fn place(&self, row: usize) -> String {
        todo!()
    }
}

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

/// Some rows of a table, in some order, each with a count. Cheap to clone.
#[derive(Debug, Clone)]
pub(crate) struct Rows {}

impl Rows {
    pub fn all(table: Arc<Table>) -> Rows {
        todo!()
    }
    pub fn table(&self) -> &Arc<Table> {
        todo!()
    }
    /// Equal for clones of one selection and different otherwise: a cache key that never reaches the output.
    pub fn id(&self) -> u64 {
        todo!()
    }
    /// The number of rows, with counts multiplied out.
    pub fn total(&self) -> u64 {
        todo!()
    }
    /// The variable of a column. Labels come from the whole table; cut points are learned on these rows alone.
    /// `binning` is ignored for a column that is not numeric.
    pub fn variable(&self, column: &str, binning: &Binning) -> Result<Variable> {
        todo!()
    }
    /// Feeds the rows in order, a block at a time, coded under `variables`. States are matched by label or by cut
    /// points. A hidden variable, or one with no column, is all `MISSING`. A label that is no state is an error.
    pub fn scan(&self, variables: &[&Variable], each: &mut dyn FnMut(&Block) -> Result<()>) -> Result<()> {
        todo!()
    }
    /// The contingency table of the rows complete in `variables`, the last changing fastest. Fast and cached.
    pub fn counts(&self, variables: &[&Variable]) -> Result<Arc<[f64]>> {
        todo!()
    }
    /// The number of rows in which the variable is missing (all of them if it has no column). Fast and cached.
    pub fn missing(&self, variable: &Variable) -> u64 {
        todo!()
    }
    /// The same rows in a seeded random order.
    pub fn shuffled(&self, seed: u64) -> Rows {
        todo!()
    }
    /// The first `count` rows, with counts multiplied out.
    pub fn head(&self, count: u64) -> Rows {
        todo!()
    }
    /// A seeded sample of `count` rows, stratified by the target. Larger samples contain smaller ones.
    pub fn sample(&self, count: u64, seed: u64) -> Rows {
        todo!()
    }
    /// Seeded (training, test) splits, stratified by `target`. Rows without a target are always training rows
    /// (unless their group is under test). A counted row's occurrences are dealt out among the folds.
    pub fn folds(&self, target: &Variable, folds: usize, group: Option<&str>, seed: u64) -> Result<Vec<(Rows, Rows)>> {
        todo!()
    }
    /// `variables` are the file-level variables of the columns.
    pub fn summary(&self, variables: &[Variable]) -> TableSummary {
        todo!()
    }
}

/// Reads a new table in constant memory, coded under a fit's variables.
pub(crate) struct Stream {}

impl Stream {
    /// Columns are matched by name; two variables may share a column with different bins. `schema` gives the markers,
    /// the target (which may be absent without a warning), `header` and `count`; the dialect is detected afresh.
    /// With `carry`, the text of the columns that are not features is kept.
    pub fn open(origin: &Origin, schema: &Schema, variables: &[&Variable], carry: bool, log: &Log) -> Result<Stream> {
        todo!()
    }
    pub fn carried(&self) -> &[String] {
        todo!()
    }
    /// Refills `block`; false at the end, when it also warns once for each label never seen in training.
    pub fn next_block(&mut self, block: &mut Block, log: &Log) -> Result<bool> {
        todo!()
    }
    /// "file.csv, line 12", for a row of the current block.
    pub fn place(&self, row_in_block: usize) -> String {
        todo!()
    }
}

/// The state that a written label or number picks, by the same rules that cells are read with.
pub(crate) fn find_state(variable: &Variable, written: &str) -> Result<usize> {
    todo!()
}

/// A file that appears whole on `finish`, or not at all.
pub(crate) struct WholeFile {}

impl WholeFile {
    pub fn create(path: &Path) -> Result<WholeFile> {
        todo!()
    }
    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        todo!()
    }
    pub fn finish(self) -> Result<()> {
        todo!()
    }
}

/// Removes the temporary files of every unfinished `WholeFile`, for a Ctrl-C handler.
pub fn discard_unfinished_files() {
    todo!()
}

/// A CSV `WholeFile` whose text cells cannot run as formulas and read back unchanged.
pub(crate) struct CsvFile {}

impl CsvFile {
    pub fn create(path: &Path) -> Result<CsvFile> {
        todo!()
    }
    pub fn text(&mut self, cell: &str) {
        todo!()
    }
    /// The shortest text that reads back as the same number.
    pub fn number(&mut self, cell: f64) {
        todo!()
    }
    pub fn end_row(&mut self) -> Result<()> {
        todo!()
    }
    pub fn finish(self) -> Result<()> {
        todo!()
    }
}
