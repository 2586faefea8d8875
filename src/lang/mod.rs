//! Names, values, families and built-ins: a syntax tree to IR, or to a recipe over IR. It computes no score.
#![allow(unused_variables)]

mod model;
mod request;

use std::path::{Path, PathBuf};

pub use model::ScoreKind;
pub(crate) use model::{Model, Recipe, Search};
pub(crate) use request::{Options, Request, Verb, Written};

use crate::data::{Origin, Rows, Schema, TableSummary};
use crate::diagnostic::{Log, Result};

/// A model file, parsed, bound to its table and checked as a whole. `Send + Sync`.
pub(crate) struct Script {}

impl Script {
    /// Parses `text`, follows `use`, reads the table (`data` replaces the `data` statement's path, or stands in for a
    /// missing statement), evaluates every declaration and query on all rows, and reports every fault found.
    /// `path` names the source in messages, and its folder is the base of relative paths.
    pub fn check(path: &Path, text: &str, data: Option<Origin>, log: &Log) -> Result<Script> {
        todo!()
    }
    /// All rows of the table, if there is one.
    pub fn rows(&self) -> Option<&Rows> {
        todo!()
    }
    pub fn schema(&self) -> &Schema {
        todo!()
    }
    pub fn summary(&self) -> Option<TableSummary> {
        todo!()
    }
    /// Every file that the run reads: the source, `use`, `data`, `load` and `on`.
    pub fn inputs(&self) -> &[PathBuf] {
        todo!()
    }
    pub fn requests(&self) -> &[Request] {
        todo!()
    }
    /// The models of a request, at least one. With `rows`, the whole recipe (bins, `let`s, trees) runs again on them;
    /// without, these are the models found on all rows, except that a `load` of a file that an earlier query of this
    /// script writes is read now.
    pub fn models(&self, request: usize, rows: Option<&Rows>) -> Result<Vec<Model>> {
        todo!()
    }
}

/// A family of the standard library.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Family {
    /// Its name.
    pub name: String,
    /// Its name and parameters, as written.
    pub signature: String,
    /// Its `##` text, with line breaks.
    pub documentation: String,
    /// The whole file that defines it.
    pub source: String,
}

/// The families of the standard library, by name.
pub fn families() -> Vec<Family> {
    todo!()
}
