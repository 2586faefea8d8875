//! Tests through the module's own interface, on files written as users' programs write them.

mod columns;
mod encodings;
mod formats;
mod numbers;
#[cfg(feature = "parquet")]
mod parquet;
mod selections;
mod streams;
mod typed;
mod workbooks;

use std::sync::Arc;

use bnql_base::diagnostic::{Log, Result};
use bnql_model::data::{Binning, ColumnRole, MISSING, Rows};
use bnql_model::ir::Variable;

use super::{Origin, Schema};
use crate::read;

/// Calls `work` on a file `t.csv` with these contents.
fn with_file<T>(bytes: impl AsRef<[u8]>, work: impl FnOnce(&Origin) -> T) -> T {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("t.csv");
    std::fs::write(&path, bytes).unwrap();
    work(&Origin::File(path))
}

pub struct Loaded {
    pub rows: Rows,
    log: Log,
}

pub fn target_y() -> Schema {
    Schema { target: Some("y".into()), ..Schema::default() }
}

fn try_load(bytes: impl AsRef<[u8]>, schema: &Schema) -> Result<Loaded> {
    let log = Log::default();
    let table = with_file(bytes, |origin| read::table(origin, schema, &log))?;
    Ok(Loaded { rows: Rows::all(Arc::new(table)), log })
}

#[track_caller]
pub fn load(bytes: impl AsRef<[u8]>, schema: &Schema) -> Loaded {
    try_load(bytes, schema).unwrap()
}

#[track_caller]
fn assert_refused(bytes: impl AsRef<[u8]>, schema: &Schema, words: &str) {
    let error = try_load(bytes, schema).err().expect("the table was accepted").to_string();
    assert!(error.contains(words), "{error}");
}

/// A table with these cells in column `x`, beside a target `y` that alternates.
pub fn column_of(cells: impl IntoIterator<Item: ToString>) -> String {
    let row = |(cell, y): (String, &str)| format!("{y},\"{cell}\"\n");
    let rows = cells.into_iter().map(|cell| cell.to_string()).zip(["p", "q"].into_iter().cycle()).map(row);
    format!("y,x\n{}", rows.collect::<String>())
}

impl Loaded {
    pub fn variable(&self, column: &str) -> Variable {
        self.rows.variable(column, &Binning::Default).unwrap()
    }

    fn role(&self, column: &str) -> ColumnRole {
        self.rows.table().column(column).unwrap().role
    }

    fn warnings(&self) -> Vec<&'static str> {
        self.log.warnings().iter().map(|message| message.code).collect()
    }

    fn notes(&self) -> Vec<&'static str> {
        self.log.notes().iter().map(|message| message.code).collect()
    }

    /// Each variable as `name: label|label|…`, with one label a row and `·` where it is missing.
    fn cells(&self) -> Vec<String> {
        let describe = |column: &str| {
            let variable = self.variable(column);
            let label = |&state: &u16| if state == MISSING { "·" } else { &variable.states[usize::from(state)] };
            let labels: Vec<&str> = self.rows.states(&variable).unwrap().iter().map(label).collect();
            format!("{column}: {}", labels.join("|"))
        };
        self.rows.table().columns().into_iter().map(describe).collect()
    }
}
