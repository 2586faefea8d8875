//! The files that a run reads and writes, and the rule that it never writes over what it reads.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use bnql_base::diagnostic::{Error, Result, Span};
use bnql_base::math::sort::Order;
use bnql_base::parallel::lock;
use bnql_engine::fit::Fit;
use bnql_model::ir::Network;
use rustc_hash::{FxHashMap, FxHashSet};

use super::domain::Domain;
use super::files::{Files, MAIN};
use super::syntax::ast::Clause;
use super::syntax::verbs::Verb;
use crate::formats::exchange::NetworkFormat;
use crate::formats::{SaveFormat, saved};

#[derive(Clone)]
pub(super) enum Loaded {
    Fit(Arc<Fit>),
    Network(Arc<Network>),
}

/// A `to` clause.
struct Destination {
    query: usize,
    path: PathBuf,
    span: Span,
}

/// A loaded file's identity, and the query that last wrote it.
type Version = (PathBuf, Option<usize>);

pub(super) struct Storage {
    /// By identity, in the order of the queries.
    outputs: FxHashMap<PathBuf, Vec<Destination>>,
    /// The table, and the `on` files that no earlier query writes.
    tables: Vec<PathBuf>,
    /// Each with its path as written. Folds share what has been read.
    loaded: Mutex<FxHashMap<Version, (PathBuf, Loaded)>>,
}

impl Storage {
    pub fn new(files: &Files, domain: &Domain) -> Self {
        let mut outputs: FxHashMap<PathBuf, Vec<Destination>> = FxHashMap::default();
        let mut tables: Vec<PathBuf> = domain.table_path.iter().cloned().collect();
        for (query, statement) in files.queries().enumerate() {
            for (clause, _) in &statement.clauses {
                let (Clause::On(written) | Clause::To(written)) = clause else { continue };
                let path = files.resolve(MAIN, &written.text);
                if matches!(clause, Clause::To(_)) {
                    outputs.entry(identity(&path)).or_default().push(Destination {
                        query,
                        path,
                        span: written.span.clone(),
                    });
                } else if outputs
                    .get(&identity(&path))
                    .is_none_or(|writers| writers.last().is_some_and(|last| last.query == query))
                {
                    tables.push(path);
                }
            }
        }
        Self { outputs, tables, loaded: Mutex::default() }
    }

    /// The first query that writes a file.
    pub fn first_writer(&self, path: &Path) -> Option<usize> {
        Some(self.outputs.get(&identity(path))?.first()?.query)
    }

    /// The contents of a file as they are when the query `running` starts.
    pub fn load(&self, path: &Path, running: Option<usize>) -> Result<Loaded> {
        let identity = identity(path);
        let writers = self.outputs.get(&identity).into_iter().flatten().map(|output| output.query);
        let version = (identity, writers.filter(|&writer| Some(writer) < running).max());
        let mut loaded = lock(&self.loaded);
        if let Some((_, contents)) = loaded.get(&version) {
            return Ok(contents.clone());
        }
        let contents = read(path)?;
        loaded.insert(version, (path.into(), contents.clone()));
        Ok(contents)
    }

    /// Reports each `to` that names an input, and returns the inputs. Call it once everything has been loaded.
    pub fn check_outputs(&self, files: &Files, errors: &mut Vec<Error>) -> Vec<PathBuf> {
        let loaded = lock(&self.loaded);
        let mut loaded: Vec<&PathBuf> = loaded.values().map(|(path, _)| path).collect();
        loaded.order_by(Ord::cmp);
        let sources = files.files.iter().filter_map(|file| file.path.as_ref());
        let (mut inputs, mut seen) = (Vec::new(), FxHashSet::default());
        for path in sources.chain(&self.tables).chain(loaded) {
            let identity = identity(path);
            for output in self.outputs.get(&identity).into_iter().flatten() {
                let error =
                    Error::new(format!("{} is an input of this run, so it cannot be written", output.path.display()));
                errors.push(error.at(&output.span).help("choose another name"));
            }
            inputs.extend(seen.insert(identity).then(|| path.clone()));
        }
        inputs
    }
}

fn read(path: &Path) -> Result<Loaded> {
    let (name, outer) = (path.display().to_string(), extension(path));
    let format = NetworkFormat::of(&if outer == "gz" { extension(&path.with_extension("")) } else { outer.clone() });
    if format.is_none() && outer != "bnm" {
        let help = match &*outer {
            "bn" => "bring in another model file with `use`",
            _ => "a table is named in `data` or after `on`",
        };
        let message = format!("`load` reads a .bnm fit or a {} network, not {name}", NetworkFormat::EXTENSIONS);
        return Err(Error::new(message).help(help));
    }
    let bytes = std::fs::read(path).map_err(|error| {
        Error::io(format!("cannot read {name}: {error}"))
            .help("a path starts from the folder of the file that holds it")
    })?;
    Ok(match format {
        Some(format) => Loaded::Network(Arc::new(format.read(&name, &bytes)?)),
        None => Loaded::Fit(Arc::new(saved::read(&name, &bytes)?)),
    })
}

/// One spelling for all the paths to a file, whether or not it exists yet.
pub(super) fn identity(path: &Path) -> PathBuf {
    let through_folder = || Some(folder(path).canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize().ok().or_else(through_folder).unwrap_or_else(|| path.into())
}

fn folder(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// In lower case.
pub(super) fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Whether the verb can write to this path, which was `written` so.
pub(super) fn check_output(verb: Verb, written: &str, path: &Path) -> Result<()> {
    let (name, extension) = (path.display(), extension(path));
    let format = SaveFormat::of(&extension);
    if verb == Verb::Save && format.is_none() {
        return Err(Error::new(format!("`save` cannot tell what to write to {name}")).help(SaveFormat::hint()));
    }
    let is_model_file = format.is_some_and(|format| !matches!(format, SaveFormat::Points | SaveFormat::Sql));
    if verb != Verb::Save && (is_model_file || matches!(&*extension, "bn" | "xlsx" | "json" | "gz")) {
        let error = Error::new(format!("`{}` writes a CSV table, not a .{extension} file", verb.form().words));
        return Err(error.help("end the name with .csv; `save` writes models"));
    }
    if path.is_dir() || written.is_empty() || written.ends_with('/') {
        return Err(Error::new(format!("{name} is a folder")).help("name a file in it"));
    }
    if !folder(path).is_dir() {
        return Err(Error::new(format!("there is no folder {}", folder(path).display())).help("create it first"));
    }
    Ok(())
}
