//! Where a table is, and what the model file says about it.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use rustc_hash::FxHashSet;

use crate::data::{Frame, Markers};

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
    /// Those of the declared columns whose states have an order.
    pub ordered: Vec<String>,
    /// Columns named in a file-level `bin`.
    pub binned: Vec<String>,
    /// Columns that `evaluate` groups, orders or splits the rows by. They are read even if ignored or identifier-like.
    pub groups: Vec<String>,
    pub pipes: Pipes,
}

/// The pipes that a model file has opened, shared by the copies of its schema. A second reader would find one empty,
/// wait for ever, or take half of the first one's rows.
#[derive(Debug, Clone, Default)]
pub(crate) struct Pipes(Arc<Mutex<FxHashSet<PathBuf>>>);

impl Pipes {
    /// Whether this is the pipe's first reader.
    pub fn claim(&self, path: &Path) -> bool {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).insert(path.into())
    }
}

/// Where a table's cells come from.
#[derive(Debug, Clone)]
pub(crate) enum Origin {
    File(PathBuf),
    Memory { header: Arc<[String]>, rows: Arc<[Vec<String>]> },
    Frame(Arc<Frame>),
}
