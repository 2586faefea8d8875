//! Keeps a table between keystrokes.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use bnql_base::diagnostic::{Error, Log, Result};
use bnql_files::read::derive::Derivation;
use bnql_files::read::{self, Origin, Schema};
use bnql_model::data::Rows;

#[derive(Default)]
pub(super) struct KeptTable(Option<Kept>);

struct Kept {
    /// The file, its length and when it was last written.
    file: (PathBuf, u64, Option<SystemTime>),
    /// Those of the last reading that succeeded.
    header: Option<Vec<String>>,
    schema: Schema,
    rows: Result<Rows>,
    log: Log,
}

impl KeptTable {
    /// Reads again only if the file has changed, or what is declared about its columns.
    pub fn read(&mut self, origin: &Origin, schema: &Schema, log: &Log) -> Result<Rows> {
        let Origin::File(path) = origin else { unreachable!("an editor has no tables in memory") };
        let facts = path.metadata().map_err(|error| Error::io(format!("cannot read {}: {error}", path.display())))?;
        if !facts.is_file() && !facts.is_dir() {
            return Err(Error::io(format!("{} is a pipe or a device, which an editor does not read", path.display())));
        }
        let file = (path.clone(), facts.len(), facts.modified().ok());
        let kept = match self.0.take().filter(|kept| kept.file == file) {
            Some(kept) if bearing(&kept.schema, &kept.header) == bearing(schema, &kept.header) => kept,
            earlier => {
                let log = Log::default();
                let rows = read::table(origin, schema, &log).map(|table| Rows::all(Arc::new(table)));
                let header =
                    rows.as_ref().ok().map(|rows| rows.table().header().to_vec()).or(earlier.and_then(|it| it.header));
                Kept { file, header, schema: schema.clone(), rows, log }
            }
        };
        log.absorb(&kept.log);
        // A fault of a formula has a place, which moves as the lines above it are typed.
        let rows = kept.rows.clone().map_err(|error| {
            let spans = formulas(&kept.schema).zip(formulas(schema)).map(|(old, new)| (&old.span, &new.span));
            error.moved(&spans.collect::<Vec<_>>())
        });
        self.0 = Some(kept);
        rows
    }
}

fn formulas(schema: &Schema) -> impl Iterator<Item = &Derivation> {
    schema.derived.iter().chain(&schema.filters)
}

/// What of a schema bears on a table. A half-typed name is none of its columns, and so changes nothing.
fn bearing(schema: &Schema, header: &Option<Vec<String>>) -> String {
    let is_column = |name: &&String| header.as_ref().is_none_or(|header| header.contains(name));
    let Schema { markers, target, count, weight, ignore, declared, ordered, binned, groups, .. } = schema;
    let roles = [target, count, weight].map(|name| name.as_ref().filter(is_column));
    let lists = [ignore, ordered, binned, groups].map(|names| names.iter().filter(is_column).collect::<Vec<_>>());
    let declared: Vec<_> = declared.iter().filter(|it| is_column(&&it.0)).collect();
    let formulas: Vec<_> = formulas(schema).map(|it| &it.derived).collect();
    format!(
        "{:?}",
        (markers, roles, lists, declared, formulas, schema.header, schema.delimiter, &schema.encoding, &schema.sheet)
    )
}
