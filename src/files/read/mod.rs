//! Files to tables.
//!
//! `cells` turns any format of text or workbook into batches of cells. `columns` numbers each column's distinct texts,
//! so that cleaning and parsing happen once for each, and then decides what the column is. Typed frames skip the
//! text. `table` gathers the columns for training, and `new_rows` codes new rows under a fit's variables.

mod cells;
mod columns;
pub mod derive;
pub mod new_rows;
mod open;
#[cfg(feature = "parquet")]
mod parquet;
mod table;
#[cfg(test)]
pub mod tests;
mod verbatim;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use bnql_base::parallel::lock;
use bnql_model::data::{Frame, Markers};
use rustc_hash::FxHashSet;

pub use self::new_rows::Stream;
pub use self::table::table;
pub use self::verbatim::Verbatim;
use crate::text::Encoding;

/// What a model file says about its table.
#[derive(Debug, Clone, Default)]
pub struct Schema {
    pub markers: Markers,
    pub count: Option<String>,
    /// The column of sampling weights.
    pub weight: Option<String>,
    /// `Some(false)` for `header = false`.
    pub header: Option<bool>,
    pub delimiter: Option<char>,
    pub encoding: Option<String>,
    /// The legacy encoding that the table was read in, shared by the copies of the schema. A new table is read in it
    /// too, since one with few rows could be detected differently.
    pub encoding_found: Arc<OnceLock<&'static Encoding>>,
    pub sheet: Option<String>,
    pub target: Option<String>,
    pub ignore: Vec<String>,
    /// `variable x: a, b`, or with no states a bare `variable x`, which keeps numbers categorical.
    pub declared: Vec<(String, Option<Vec<String>>)>,
    /// Those of the declared columns whose states have an order.
    pub ordered: Vec<String>,
    /// Columns named in a file-level `bin`.
    pub binned: Vec<String>,
    /// Columns that `evaluate` groups, orders or splits the rows by. They are read even if ignored or identifier-like.
    pub groups: Vec<String>,
    pub pipes: Pipes,
    pub derived: Vec<derive::Derivation>,
    pub filters: Vec<derive::Derivation>,
    /// Tables in memory, each under the path that names it.
    pub tables: Vec<(PathBuf, Origin)>,
}

impl Schema {
    /// The table that a path of the model file names.
    pub fn table_at(&self, path: &Path) -> Origin {
        self.tables.iter().find(|(own, _)| own == path).map_or_else(|| Origin::File(path.into()), |it| it.1.clone())
    }

    /// The columns that `column` and `filter` read.
    fn operands(&self) -> impl Iterator<Item = &str> {
        self.derived.iter().chain(&self.filters).flat_map(|it| it.derived.formula.cells()).map(|cell| cell.0)
    }
}

/// The pipes that a model file has opened, shared by the copies of its schema. A second reader would find one empty,
/// wait for ever, or take half of the first one's rows.
#[derive(Debug, Clone, Default)]
pub struct Pipes(Arc<Mutex<FxHashSet<PathBuf>>>);

impl Pipes {
    /// Whether this is the pipe's first reader.
    pub fn claim(&self, path: &Path) -> bool {
        lock(&self.0).insert(path.into())
    }
}

/// Where a table's cells come from.
#[derive(Debug, Clone)]
pub enum Origin {
    File(PathBuf),
    Memory { header: Arc<[String]>, rows: Arc<[Vec<String>]> },
    Frame(Arc<Frame>),
}
