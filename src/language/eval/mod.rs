//! Evaluates definitions and queries on one set of training rows.

mod bins;
mod body;
mod call;
mod expr;
mod logistic;
mod show;
mod variables;

use std::rc::Rc;
use std::sync::Arc;

use bnql_base::diagnostic::Log;
use bnql_base::diagnostic::{Error, Span};
use bnql_base::limits;
use bnql_engine::learn::Model;
use bnql_engine::run::Context;
use bnql_model::data::{Binning, Rows};
use bnql_model::ir::{Network, Variable};
use rustc_hash::{FxHashMap, FxHashSet};

use self::bins::Layer;
use super::domain::VariableId;
use super::files::MAIN;
use super::placed::Placed;
use super::script::World;
use super::syntax::ast::{Body, DefinitionKind, Expr, Query, Word};
use super::value::{Environment, ModelValue, Tracked, Value};

/// Why an evaluation gave no value.
#[derive(Clone)]
pub(super) enum Stop {
    Fault(Error),
    /// It depends on something whose error has been reported.
    Reported,
    /// It loads, at this place, a file that the query with this index has yet to save.
    Awaits(usize, Span),
    /// It needs a score or the seed, which checking does without.
    NeedsRun,
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Fault(error)
    }
}

impl Stop {
    pub fn map(self, change: impl FnOnce(Error) -> Error) -> Self {
        if let Self::Fault(error) = self { Self::Fault(change(error)) } else { self }
    }

    /// Records a fault, and gives what stands for it from then on.
    pub fn report(self, errors: &mut Vec<Error>) -> Self {
        let Self::Fault(error) = self else { return self };
        errors.push(error);
        Self::Reported
    }
}

pub(super) type Eval<T> = Result<T, Stop>;

#[derive(Default)]
struct Variables<'a> {
    /// Those that `latent`, `load` and used files make. Their ids follow the domain's.
    made: Vec<Arc<Variable>>,
    made_by_name: FxHashMap<String, Vec<usize>>,
    /// Those among them that a used file declares.
    borrowed: FxHashSet<VariableId>,
    /// Each column under each rule that it has been asked for with.
    columns: FxHashMap<VariableId, Vec<(Binning, Arc<Variable>)>>,
    features: Option<Value<'a>>,
}

pub(super) struct Evaluator<'a> {
    pub world: &'a World,
    rows: Option<&'a Rows>,
    /// The index of the query that is running; none while the file is being checked.
    pub running: Option<usize>,
    /// The run that the query is part of.
    context: Option<Context<'a>>,
    /// Where `show` writes in a body, and how many notes it has written.
    log: Option<&'a Log>,
    notes: usize,
    /// The last of those, which a later fault repeats.
    last_shown: Option<(String, &'a Span)>,
    /// How many calls of `climb` are in progress.
    pub climbs: usize,
    /// Whether the target's column went into the value being computed. A model keeps its own mark instead, so that
    /// it does not pass to the other models of a list.
    pub saw_target: bool,
    globals: FxHashMap<usize, Eval<Tracked<'a>>>,
    variables: Variables<'a>,
    /// The file-level `bin` statements, as they come out on these rows.
    pub file_rules: FxHashMap<VariableId, Binning>,
    /// The bins of each body in progress, outermost first.
    layers: Vec<Layer>,
    /// The networks so far whose tables came from a file.
    pub loaded_networks: Vec<Arc<Network>>,
    pub steps: u64,
    depth: usize,
    calls: usize,
}

impl<'a> Evaluator<'a> {
    /// Without `rows`, it works on the whole table.
    pub fn new(world: &'a World, rows: Option<&'a Rows>, running: Option<usize>) -> Self {
        Self {
            world,
            rows: rows.or(world.domain.rows.as_ref()),
            running,
            context: None,
            log: None,
            notes: 0,
            last_shown: None,
            climbs: 0,
            saw_target: false,
            globals: FxHashMap::default(),
            variables: Variables::default(),
            file_rules: world.domain.bins.clone(),
            layers: Vec::new(),
            loaded_networks: Vec::new(),
            steps: 0,
            depth: 0,
            calls: 0,
        }
    }

    pub fn telling(self, log: &'a Log) -> Self {
        Self { log: Some(log), ..self }
    }

    pub fn during(self, context: Context<'a>) -> Self {
        Self { context: Some(context), ..self.telling(context.log) }
    }

    pub fn context(&self) -> Eval<Context<'a>> {
        self.context.ok_or(Stop::NeedsRun)
    }

    /// Evaluates the `let`s and models that `roots` need. Taking them in order, rather than on demand, keeps a long
    /// chain of definitions off the call stack.
    pub fn prepare(&mut self, roots: &[usize], errors: &mut Vec<Error>) {
        for id in self.world.dependencies.closure(roots) {
            if self.world.files.globals[id].definition.kind != DefinitionKind::Family {
                let result = self.with_last_shown(|this| this.define(id)).map_err(|stop| stop.report(errors));
                self.globals.insert(id, result);
            }
        }
    }

    fn define(&mut self, id: usize) -> Eval<Tracked<'a>> {
        if self.world.dependencies.globals[id].broken {
            return Err(Stop::Reported);
        }
        let global = &self.world.files.globals[id];
        let (name, mut env) = (&global.definition.name, Environment::new(global.file));
        let mut result = self.track(|this| match &global.definition.body {
            Body::Expr(expr) => this.value(expr, &mut env),
            Body::Block(steps) => this.body(steps, &mut env, &name.span),
        })?;
        if let Value::Model(model) = &mut result.value {
            Rc::make_mut(model).name = name.text.clone();
        }
        if global.definition.kind == DefinitionKind::Model {
            let span = if let Body::Expr(expr) = &global.definition.body { &expr.span } else { &name.span };
            // Assembled now, so that a fault shows even if no query uses the model.
            self.finish_all(&Placed { value: result.value.clone(), span }.models()?)?;
        }
        Ok(result)
    }

    /// The models that a query names, after [`prepare`](Self::prepare).
    pub fn query_models(&mut self, query: &'a Query) -> Eval<Vec<Model>> {
        let mut models = Vec::new();
        for expr in &query.models {
            let Tracked { value, saw_target, .. } =
                self.track(|this| this.with_last_shown(|this| this.value(expr, &mut Environment::new(MAIN))))?;
            let value = if saw_target { value.having_seen_target() } else { value };
            models.extend(Placed { value, span: &expr.span }.models()?);
        }
        if models.is_empty() {
            return Err(Error::new("this list holds no model").at(&query.models[0].span).into());
        }
        self.finish_all(&models)
    }

    /// An expression at the top level of the running file.
    pub fn top_level(&mut self, expr: &'a Expr) -> Eval<Placed<'a>> {
        self.placed(expr, &mut Environment::new(MAIN))
    }

    /// The variables that a name at the top level of the running file stands for.
    pub fn named_variables(&mut self, name: &'a Word) -> Eval<Vec<VariableId>> {
        let value = self.name(name, &Environment::new(MAIN)).map_err(|stop| stop.map(|error| error.at(&name.span)))?;
        Ok(Placed { value, span: &name.span }.variables()?)
    }

    /// Finished models, with a number after any name that repeats.
    pub fn finish_all(&mut self, models: &[Rc<ModelValue<'a>>]) -> Eval<Vec<Model>> {
        let mut uses: FxHashMap<&str, usize> = FxHashMap::default();
        let mut finished = Vec::new();
        for value in models {
            let mut model = self.finish(value)?;
            let count = *uses.entry(&value.name).and_modify(|count| *count += 1).or_insert(1);
            if count > 1 {
                model.name = format!("{} #{count}", model.name);
            }
            finished.push(model);
        }
        Ok(finished)
    }

    /// Counts work towards the limit, so that every file ends soon and in bounded memory.
    pub fn charge(&mut self, steps: usize) -> Eval<()> {
        if self.steps > limits::EVALUATION_STEPS {
            return Err(Stop::Reported);
        }
        self.steps = self.steps.saturating_add(steps as u64);
        if self.steps <= limits::EVALUATION_STEPS {
            return Ok(());
        }
        let message = format!("evaluation passes the limit of {} steps", limits::EVALUATION_STEPS);
        Err(Error::limit(message).help("loop over shorter lists, or give the family fewer features").into())
    }

    /// Fails now if work that is sure to come would pass the limit.
    pub fn foresee(&mut self, steps: u64) -> Eval<()> {
        if self.steps.saturating_add(steps) > limits::EVALUATION_STEPS { self.charge(steps as usize) } else { Ok(()) }
    }

    /// Runs `work` one level deeper.
    fn nested<T>(&mut self, work: impl FnOnce(&mut Self) -> Eval<T>) -> Eval<T> {
        self.charge(1)?;
        if self.depth >= limits::EVALUATION_DEPTH {
            let message = format!("calls nest past the limit of {} levels", limits::EVALUATION_DEPTH);
            return Err(Error::limit(message).help("recursion is not allowed; repeat with `for` instead").into());
        }
        self.depth += 1;
        let result = work(self);
        self.depth -= 1;
        result
    }

    /// Runs `work` and notes whether it saw the target, without that counting for the surrounding value yet.
    fn track(&mut self, work: impl FnOnce(&mut Self) -> Eval<Value<'a>>) -> Eval<Tracked<'a>> {
        let outer = std::mem::take(&mut self.saw_target);
        let value = work(self);
        let saw_target = std::mem::replace(&mut self.saw_target, outer);
        Ok(Tracked { value: value?, saw_target, default: None })
    }
}
