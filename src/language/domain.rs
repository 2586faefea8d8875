//! The variables of the running file: the table's columns, or the declarations that stand in for them.

use std::path::PathBuf;
use std::sync::Arc;

use bnql_base::diagnostic::Result;
use bnql_base::diagnostic::{Error, Log, closest};
use bnql_files::read::derive::Derivation;
use bnql_files::read::{Origin, Schema};
use bnql_model::data::{Binning, Rows};
use bnql_model::ir::Variable;
use rustc_hash::{FxHashMap, FxHashSet};

use super::files::{Files, MAIN};
use super::schema::Declarations;
use super::syntax::ast::{Query, Setting, Word};
use super::syntax::quote_name;
use super::wording::listed;

/// An index into [`Domain::variables`], or past it for a variable that evaluation makes.
pub(super) type VariableId = usize;

/// Reads the training table, or gives one that was read before.
pub(super) type ReadTable<'a> = &'a mut dyn FnMut(&Origin, &Schema, &Log) -> Result<Rows>;

#[derive(Clone)]
pub(super) enum Nature {
    Column {
        numeric: bool,
    },
    /// Declared with states, and without a column.
    Stated(Arc<Variable>),
    /// The target of a file without a table, which only a loaded model can describe.
    Unknown,
}

#[derive(Clone)]
pub(super) struct DomainVariable {
    pub name: String,
    pub nature: Nature,
    /// Whether its states were written down or are bins, so that a table's cells may rely on their order.
    pub has_known_order: bool,
}

#[derive(Default)]
pub(super) struct Domain {
    pub schema: Schema,
    pub rows: Option<Rows>,
    pub origin: Option<Origin>,
    pub table_path: Option<PathBuf>,
    pub variables: Vec<DomainVariable>,
    /// The variables below this index are nodes of every model.
    pub covered: usize,
    pub target: Option<VariableId>,
    /// The file-level `bin` statements.
    pub bins: FxHashMap<VariableId, Binning>,
    /// False after an error in the declarations, when evaluating would only give errors that follow from it.
    pub is_sound: bool,
    /// Whether the table could not be read, so that any name might be a column.
    pub is_unread: bool,
    /// The columns that are left out because they order forward folds.
    times: Vec<String>,
    /// The columns that the target is derived from.
    sources: Vec<String>,
    index: FxHashMap<String, VariableId>,
}

impl Domain {
    /// `kept` are the settings of queries that name a column.
    pub fn declare(
        files: &Files,
        kept: &[(&Query, &Setting)],
        (data, tables): (Option<Origin>, Vec<(String, Origin)>),
        read: ReadTable,
        log: &Log,
        errors: &mut Vec<Error>,
    ) -> Self {
        let before = errors.len();
        let declared = Declarations::gather(files, kept, errors);
        let tables = tables.into_iter().map(|(name, table)| (files.resolve(MAIN, &name), table)).collect();
        let mut domain = Self { schema: Schema { tables, ..declared.schema.clone() }, ..Self::default() };
        let written = declared.path.filter(|_| data.is_none());
        match data.or_else(|| written.map(|path| domain.schema.table_at(&files.resolve(MAIN, &path.text)))) {
            // A faulty option or state could make the table look wrong, too.
            Some(_) if errors.len() > before => domain.is_unread = true,
            Some(origin) => match read(&origin, &domain.schema, log) {
                Ok(rows) => {
                    domain.origin = Some(origin.clone());
                    domain.schema.markers.derived.clone_from(&rows.table().markers().derived);
                    domain.table_path = if let Origin::File(path) = origin { Some(path) } else { None };
                    domain.add_columns(rows, &declared, errors);
                }
                Err(error) => {
                    errors.push(written.iter().fold(error, |error, path| error.at(&path.span)));
                    domain.is_unread = true;
                }
            },
            None => {
                let lone = |it: &Derivation| {
                    Error::new("`column` needs a table, but the file has none")
                        .at(&it.span)
                        .help("add `data \"table.csv\"`; a saved fit derives its own columns")
                };
                errors.extend(declared.schema.derived.first().map(lone));
                domain.add_declared(&declared, errors);
            }
        }
        for time in &declared.times {
            let message = format!(
                "column `{time}` orders the forward folds, so it is no feature in this file: later periods have times \
                 that training never saw. If it holds numbers, a `bin` statement keeps it"
            );
            log.note("time-column", message);
        }
        if !declared.sources.is_empty() {
            let sources = bnql_base::wording::quote_some(declared.sources.iter().map(String::as_str));
            log.note("target-source", format!("the target is derived from {sources}, which would give it away as features; to use one that is known beforehand, copy it, as in `column known = x`"));
        }
        (domain.times, domain.sources) = (declared.times.clone(), declared.sources.clone());
        domain.covered = domain.variables.len();
        domain.add_hidden(&declared, errors);
        if let Some(target) = declared.target {
            errors.extend(domain.set_target(target));
        }
        domain.is_sound = errors.len() == before;
        domain
    }

    pub fn find(&self, name: &str) -> Option<VariableId> {
        self.index.get(name).copied()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.variables.iter().map(|entry| &*entry.name)
    }

    /// A variable that evaluation makes always comes with its states in order.
    pub fn has_known_order(&self, variable: VariableId) -> bool {
        self.variables.get(variable).is_none_or(|entry| entry.has_known_order)
    }

    pub fn set_bins(&mut self, bins: FxHashMap<VariableId, Binning>) {
        self.bins = bins;
        if let (Some(rows), Some(target)) = (&self.rows, self.target) {
            rows.table().bin_target(self.binning(target));
        }
    }

    pub fn binning(&self, variable: VariableId) -> &Binning {
        self.bins.get(&variable).unwrap_or(&Binning::Default)
    }

    /// Why a column of the table is not a variable, if `name` is such a column.
    pub fn left_out(&self, name: &str) -> Option<Error> {
        self.header().iter().find(|column| *column == name && self.find(name).is_none())?;
        let (why, help) = if self.times.iter().any(|time| time == name) {
            ("orders the forward folds", "if it holds numbers, a `bin` statement keeps it as a feature".into())
        } else if self.sources.iter().any(|source| source == name) {
            (
                "is what the target is derived from",
                format!("if it is known before the target, use a copy: `column known = {}`", quote_name(name)),
            )
        } else if self.schema.ignore.iter().any(|ignored| ignored == name) {
            ("is ignored", "take it out of `ignore` to use it".into())
        } else if self.schema.count.as_deref() == Some(name) {
            ("holds the counts", "a count column is not a variable".into())
        } else if self.schema.weight.as_deref() == Some(name) {
            ("holds the weights", "a weight column is not a variable".into())
        } else {
            ("was left out of the table", format!("declare `variable {}` to keep it", quote_name(name)))
        };
        Some(Error::new(format!("the column `{name}` {why}")).help(help))
    }

    fn header(&self) -> &[String] {
        self.rows.as_ref().map_or(&[], |rows| rows.table().header())
    }

    fn no_column(&self, name: &Word) -> Error {
        let header = || self.header().iter().map(String::as_str);
        let help = match closest(&name.text, header()) {
            Some(column) => did_you_mean(column),
            None => format!("its columns are {}", listed(header())),
        };
        Error::new(format!("the table has no column `{}`", name.text)).at(&name.span).help(help)
    }

    fn push(&mut self, name: &str, nature: Nature, has_known_order: bool) -> VariableId {
        self.index.insert(name.into(), self.variables.len());
        self.variables.push(DomainVariable { name: name.into(), nature, has_known_order });
        self.variables.len() - 1
    }

    fn add_columns(&mut self, rows: Rows, declared: &Declarations, errors: &mut Vec<Error>) {
        let table = rows.table();
        let stated = declared.schema.declared.iter().filter(|(_, states)| states.is_some());
        let stated: FxHashSet<&str> = stated.map(|(name, _)| &**name).collect();
        for column in table.columns() {
            let numeric = table.is_numeric(column);
            self.push(column, Nature::Column { numeric }, numeric || stated.contains(column));
        }
        self.rows = Some(rows);
        let header: FxHashSet<&str> = self.header().iter().map(String::as_str).collect();
        let named = declared.ignored.iter().chain(&declared.variables).copied().chain(&declared.helpers);
        errors.extend(named.filter(|name| !header.contains(&*name.text)).map(|name| self.no_column(name)));
    }

    fn add_declared(&mut self, declared: &Declarations, errors: &mut Vec<Error>) {
        for (name, states) in &declared.schema.declared {
            if let Some(states) = states {
                let variable =
                    Variable::labelled(name, states.clone()).with_order(declared.schema.ordered.contains(name));
                self.push(name, Nature::Stated(Arc::new(variable)), true);
            }
        }
        let stateless = declared.schema.declared.iter().filter(|(_, states)| states.is_none());
        let stateless: FxHashSet<&str> = stateless.map(|(name, _)| &**name).collect();
        for name in declared.variables.iter().filter(|name| stateless.contains(&*name.text)) {
            let help = format!("add a `data` statement, or list them: `variable {}: yes, no`", quote_name(&name.text));
            errors.push(Error::new(format!("`{}` has no states", name.text)).at(&name.span).help(help));
            self.push(&name.text, Nature::Unknown, false);
        }
    }

    fn add_hidden(&mut self, declared: &Declarations, errors: &mut Vec<Error>) {
        for (name, states) in &declared.hidden {
            if self.header().contains(&name.text) {
                let error = Error::new(format!("`{}` is a column of the table, so it cannot be hidden", name.text));
                errors.push(error.at(&name.span).help("give the hidden variable another name"));
            } else {
                let variable = Variable { hidden: true, ..Variable::labelled(&name.text, states.clone()) };
                self.push(&name.text, Nature::Stated(Arc::new(variable)), true);
            }
        }
    }

    fn set_target(&mut self, name: &Word) -> Option<Error> {
        match self.find(&name.text) {
            Some(id) if id < self.covered => self.target = Some(id),
            Some(_) => {
                let error = Error::new(format!("the target `{}` is hidden", name.text));
                return Some(error.at(&name.span).help("the target must be observed in some rows"));
            }
            None if self.rows.is_none() => self.target = Some(self.push(&name.text, Nature::Unknown, false)),
            None => return Some(self.left_out(&name.text).unwrap_or_else(|| self.no_column(name)).at(&name.span)),
        }
        None
    }
}

/// The hint for a misspelt variable, which shows the backticks if the name needs them.
pub(super) fn did_you_mean(name: &str) -> String {
    let note =
        if quote_name(name) == name || name == "target" || name == "features" { "" } else { " (with the backticks)" };
    format!("did you mean `{name}`{note}?")
}
