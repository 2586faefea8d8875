//! A whole model file, from its text to its requests and their models.

use std::path::{Path, PathBuf};

use bnql_base::diagnostic::{Error, Log, Result};
use bnql_engine::learn::Model;
use bnql_engine::run::Context;
use bnql_files::read;
use bnql_files::read::{Origin, Schema};
use bnql_model::data::{Rows, TableSummary};
use bnql_model::ir::Network;
use bnql_model::ir::Variable;
use rustc_hash::FxHashSet;

use super::Verb;
use super::dependencies::Dependencies;
use super::domain::Domain;
use super::domain::ReadTable;
use super::eval::Eval;
use super::eval::{Evaluator, Stop};
use super::files::Files;
use super::request::Request;
use super::resolve::resolve;
use super::scope::Scope;
use super::storage::Storage;
use super::syntax::ast::Query;
use super::syntax::on_deep_stack;
use super::{builtins, clauses, options, surprises, verify};
use crate::queries::results::Values;

/// A model file, parsed, bound to its table and checked as a whole. `Send + Sync`.
pub(crate) struct Script {
    pub(super) world: World,
    requests: Vec<Request>,
    /// Each request's models on all rows, unless they need the run: a score, its seed, or a file that it writes.
    models: Vec<Option<Vec<Model>>>,
    inputs: Vec<PathBuf>,
}

impl Script {
    /// Parses `text`, follows `use`, reads the table (`data` replaces the `data` statement's path, or stands in for a
    /// missing statement), evaluates every declaration and query on all rows, and reports every fault found.
    /// `path` names the source in messages, and its folder is the base of relative paths. `tables` stand in for the
    /// files of their names.
    pub fn check(
        path: &Path,
        text: &str,
        data: Option<Origin>,
        tables: Vec<(String, Origin)>,
        log: &Log,
    ) -> Result<Script> {
        on_deep_stack(|| {
            let (mut errors, mut read) = (Vec::new(), |origin: &Origin, schema: &Schema, log: &Log| {
                Ok(Rows::all(read::table(origin, schema, log)?.into()))
            });
            let script = Self::despite_errors(path, text, (data, tables), &mut read, log, &mut errors)?;
            Error::gather(errors).map_err(Error::tidy).map(|()| script)
        })
    }

    /// As much of a script as its faults leave, unless it does not parse. Call it on a deep stack.
    pub(super) fn despite_errors(
        path: &Path,
        text: &str,
        (data, tables): (Option<Origin>, Vec<(String, Origin)>),
        read: ReadTable,
        log: &Log,
        errors: &mut Vec<Error>,
    ) -> Result<Script> {
        let files = Files::load(path, text, builtins::signatures(), errors)?;
        let replaced = if let Some(Origin::File(table)) = &data { Some(table.clone()) } else { None };
        let kept: Vec<_> = files.queries().flat_map(options::columns).collect();
        let domain = Domain::declare(&files, &kept, (data, tables), read, log, errors);
        let dependencies = resolve(Scope { files: &files, domain: &domain }, log, errors);
        let storage = Storage::new(&files, &domain);
        let mut world = World { files, domain, dependencies, storage };
        match Evaluator::new(&world, None, None).file_bins(errors) {
            Some(bins) => world.domain.set_bins(bins),
            None => world.domain.is_sound = false,
        }
        let checked = clauses::check_queries(&world, log, errors);
        surprises::about_table(&world.domain, replaced.as_deref(), &checked, log);
        let (requests, models) = checked.into_iter().unzip();
        let inputs = world.storage.check_outputs(&world.files, errors);
        Ok(Script { world, requests, models, inputs })
    }

    /// All rows of the table, if there is one.
    pub fn rows(&self) -> Option<&Rows> {
        self.world.domain.rows.as_ref()
    }

    /// Where the table came from.
    pub fn origin(&self) -> Option<&Origin> {
        self.world.domain.origin.as_ref()
    }

    /// A column of the table, with the bins that the file gives it on all rows.
    pub fn variable(&self, column: &str) -> Option<Variable> {
        let domain = &self.world.domain;
        domain.rows.as_ref()?.variable(column, domain.binning(domain.find(column)?)).ok()
    }

    pub fn schema(&self) -> &Schema {
        &self.world.domain.schema
    }

    /// The table, with the bins that the queries' models use. A column that no model has shows the file's own.
    pub fn summary(&self) -> Option<TableSummary> {
        self.summary_of(&|_| true)
    }

    /// The same, with the states and counts of only some columns.
    pub(super) fn summary_of(&self, is_wanted: &dyn Fn(&str) -> bool) -> Option<TableSummary> {
        let rows = self.rows()?;
        let of_file =
            rows.table().columns().into_iter().filter(|column| is_wanted(column)).map(|column| self.variable(column));
        let (of_file, mut variables) = (of_file.collect::<Option<Vec<_>>>()?, Vec::new());
        for model in self.models.iter().flatten().flatten().filter(|model| !model.holds_saved_fit()) {
            let nodes = model.networks().into_iter().flat_map(Network::nodes);
            variables.extend(
                nodes.map(|node| (&*model.name, &node.variable)).filter(|(_, it)| it.bins() > 0 && is_wanted(&it.name)),
            );
        }
        let binned: FxHashSet<&String> = variables.iter().map(|(_, variable)| &variable.name).collect();
        variables.extend(of_file.iter().filter(|it| !binned.contains(&it.name)).map(|variable| ("", variable)));
        Some(rows.summary(&variables))
    }

    /// Every file that the run reads: the source, `use`, `data`, `load` and `on`.
    pub fn inputs(&self) -> &[PathBuf] {
        &self.inputs
    }

    pub fn requests(&self) -> &[Request] {
        &self.requests
    }

    /// The models of a request on all rows, if checking could find them.
    pub fn checked_models(&self, request: usize) -> Option<&[Model]> {
        self.models[request].as_deref()
    }

    /// The models of a request on all rows: at least one, but for `show`.
    pub fn models(&self, context: Context, request: usize) -> Result<Vec<Model>> {
        match self.checked_models(request) {
            Some(models) => Ok(models.to_vec()),
            None if self.requests[request].verb == Verb::Show => Ok(Vec::new()),
            None => {
                let models = self.evaluate(context, request, None, |evaluator, query| evaluator.query_models(query))?;
                verify::against_models(&self.requests[request], &models, &self.world.domain)?;
                Ok(models)
            }
        }
    }

    /// Runs the whole recipe (bins, `let`s, trees) again on other rows. The number of models and their names are those
    /// of `on_all_rows`.
    pub fn relearn(&self, context: Context, request: usize, on_all_rows: &[Model], rows: &Rows) -> Result<Vec<Model>> {
        // What a family shows, it shows once, for all rows.
        let context = Context { log: &Log::default(), ..context };
        let models = self.evaluate(context, request, Some(rows), |evaluator, query| evaluator.query_models(query))?;
        if models.len() != on_all_rows.len() {
            return Err(Error::new("the number of models in this query changes with the training rows")
                .help("wrap the list in `select` or `average`, so that it is one model"));
        }
        Ok(models.into_iter().zip(on_all_rows).map(|(model, own)| Model { name: own.name.clone(), ..model }).collect())
    }

    /// The answer to a `show`.
    pub fn values(&self, context: Context, request: usize) -> Result<Values> {
        self.evaluate(context, request, None, |evaluator, query| evaluator.query_values(query))
    }

    fn evaluate<T>(
        &self,
        context: Context,
        request: usize,
        rows: Option<&Rows>,
        work: impl for<'a> FnOnce(&mut Evaluator<'a>, &'a Query) -> Eval<T>,
    ) -> Result<T> {
        let mut evaluator = Evaluator::new(&self.world, rows, Some(request)).during(context);
        let mut errors = Vec::new();
        if rows.is_some() {
            let rules = Evaluator::new(&self.world, rows, Some(request)).file_bins(&mut errors);
            Error::gather(errors.drain(..))?;
            evaluator.file_rules = rules.unwrap_or_default();
        }
        evaluator.prepare(&self.world.dependencies.queries[request].globals, &mut errors);
        let query = self.world.files.queries().nth(request).expect("each request comes from a query");
        work(&mut evaluator, query).map_err(|stop| match (stop, errors.pop()) {
            (Stop::Fault(error), _) | (_, Some(error)) => error,
            (_, None) => Error::new("a model of this query loads a file that has not been saved yet"),
        })
    }
}

/// Everything that evaluation reads.
pub(super) struct World {
    pub files: Files,
    pub domain: Domain,
    pub dependencies: Dependencies,
    pub storage: Storage,
}

impl World {
    pub fn scope(&self) -> Scope<'_> {
        Scope { files: &self.files, domain: &self.domain }
    }
}
