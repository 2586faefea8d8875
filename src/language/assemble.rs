//! Turns a draft into a checked network.

use std::sync::Arc;

use bnql_base::diagnostic::{Error, Result, Span};
use bnql_engine::learn::{Model, Recipe};
use bnql_engine::logistic::policy::resolution::fine_bins;
use bnql_model::data::Binning;
use bnql_model::ir::{Cpt, Network, Node, Variable, topological_order};
use rustc_hash::{FxHashMap, FxHashSet};

use super::domain::VariableId;
use super::draft::{Draft, GivenTable, LogisticDraft, TableCells};
use super::eval::{Eval, Evaluator};
use super::probabilities::{self, Axes};
use super::value::{ModelForm, ModelValue};

/// A cycle's error lists this many of its variables.
const SHOWN_IN_CYCLE: usize = 30;

/// A draft with its variables numbered as nodes.
struct Assembly<'d, 'a> {
    draft: &'d Draft<'a>,
    /// The declaration or call that made the model.
    origin: &'a Span,
    ids: Vec<VariableId>,
    node_of: FxHashMap<VariableId, usize>,
    variables: Vec<Arc<Variable>>,
    target: Option<VariableId>,
}

impl<'a> Evaluator<'a> {
    pub fn finish(&mut self, model: &ModelValue<'a>) -> Eval<Model> {
        self.charge(model.bulk.items)?;
        let (recipe, saw_target) = match &*model.form {
            ModelForm::Recipe(recipe) => (recipe.clone(), false),
            ModelForm::Draft(draft, cached) => {
                let assembled = match cached.get() {
                    Some(assembled) => assembled,
                    None => {
                        let assembled = self.assemble(draft, model.origin);
                        let assembled = assembled.map_err(|stop| stop.map(|error| error.at(model.origin)))?;
                        cached.get_or_init(|| assembled)
                    }
                };
                (assembled.recipe.clone(), assembled.saw_target)
            }
        };
        Ok(Model { name: model.name.clone(), recipe, saw_target: saw_target || model.saw_target })
    }

    /// The network as a model without a name, which has seen the target if its bins have.
    fn assemble(&mut self, draft: &Draft<'a>, origin: &'a Span) -> Eval<Model> {
        let domain = &self.world.domain;
        let others = draft.mentioned.iter().copied().filter(|&id| id >= domain.covered);
        let ids: Vec<VariableId> = (0..domain.covered).chain(others).collect();
        let mut saw_target = false;
        let mut variables = Vec::with_capacity(ids.len());
        let smoothed: FxHashSet<VariableId> = draft.logistic.iter().flat_map(|terms| terms.parents()).collect();
        for &id in &ids {
            let rule = &match draft.bins.get(id).map_or_else(|| self.file_rule(id), |rule| Binning::clone(rule)) {
                Binning::Default if smoothed.contains(&id) && self.is_numeric(id) => {
                    Binning::Fine(fine_bins(self.rows()?.total()))
                }
                rule => rule,
            };
            saw_target |= *rule == Binning::Mdl;
            let variable = draft.loaded.get(id).map_or_else(|| self.binned(id, rule), |loaded| Ok(loaded.clone()))?;
            self.charge(1 + variable.size())?;
            variables.push(variable);
        }
        let node_of = ids.iter().enumerate().map(|(node, &id)| (id, node)).collect();
        let assembly = Assembly { draft, origin, ids, node_of, variables, target: domain.target };
        assembly.check_names()?;
        let parents = assembly.parents()?;
        let (mut nodes, mut errors) = (Vec::new(), Vec::new());
        for (node, parents) in parents.into_iter().enumerate() {
            let id = assembly.ids[node];
            let cpt = match draft.tables.get(id) {
                Some(table) => {
                    let variables = parents.iter().map(|&parent| &*assembly.variables[parent]).collect();
                    let has_known_order = domain.has_known_order(id) || draft.loaded.get(id).is_some();
                    let axes = Axes { variable: &assembly.variables[node], parents: variables, has_known_order };
                    self.table_cpt(table, &axes)?.map_err(|error| errors.push(assembly.traced(error, table.span))).ok()
                }
                None if let Some(terms) = assembly.logistic(id) => Some(Cpt::Logistic(terms.table())),
                None => draft.priors.get(Some(id)).or(draft.priors.get(None)).cloned(),
            };
            let variable = Variable::clone(&assembly.variables[node]);
            nodes.push(Node { variable, parents, cpt: cpt.unwrap_or(Cpt::Dirichlet(1.0)) });
        }
        Error::gather(errors)?;
        let network = Network::new(nodes, domain.target.and_then(|target| assembly.node_of.get(&target).copied()))?;
        let network = Arc::new(network);
        if draft.tables.values().any(|table| matches!(table.cells, TableCells::Loaded(_))) {
            self.loaded_networks.push(network.clone());
        }
        Ok(Model { name: String::new(), recipe: Recipe::Network(network), saw_target })
    }

    /// The inner error is a fault of this table alone, after which the others are still worth checking.
    fn table_cpt(&mut self, table: &GivenTable, axes: &Axes) -> Eval<Result<Cpt>> {
        let cells = Network::table_cells(axes.variable, axes.parents.iter().copied());
        let cells = cells.map_err(|error| error.at(table.span))?;
        Ok(match &table.cells {
            TableCells::Loaded(cpt) => Ok(cpt.clone()),
            TableCells::Written { rows, strength } => {
                self.charge(axes.work(rows, cells))?;
                axes.fill(rows, *strength)
            }
            TableCells::Noisy { rows, absent, strength } => {
                self.charge(cells / 2)?;
                probabilities::fill(axes, rows, absent, *strength)
            }
        })
    }
}

impl<'a> Assembly<'_, 'a> {
    fn name(&self, node: usize) -> &str {
        &self.variables[node].name
    }

    /// Places an error at a statement, and also at the call that brought the statement in, if one did.
    fn traced(&self, error: Error, statement: &Span) -> Error {
        // The origin is a call or the name of a model, and only a call ends in a bracket.
        let call =
            if self.origin.text().ends_with(')') { Some(self.origin) } else { self.draft.call_behind(statement) };
        call.into_iter().fold(error.at(statement), |error, call| error.called_from("brought in here", call))
    }

    fn logistic(&self, id: VariableId) -> Option<&LogisticDraft<'a>> {
        self.draft.logistic.as_ref().filter(|_| self.target == Some(id))
    }

    /// A logistic table is the target's only one, and nothing depends on the target.
    fn check_logistic(&self, parents: &[Vec<usize>]) -> Result<()> {
        let (Some(terms), Some(id)) = (&self.draft.logistic, self.target) else { return Ok(()) };
        let (target, fault) = (self.node_of[&id], |error: Error| Err(self.traced(error, terms.span)));
        let name = self.name(target);
        if self.draft.tables.get(id).is_some() {
            return fault(Error::new(format!("`{name}` has both a logistic table and another")).help("keep one"));
        }
        match parents.iter().position(|parents| parents.contains(&target)).map(|child| self.name(child)) {
            Some(child) => fault(
                Error::new(format!("`{name}` has a logistic table, so it cannot have the child `{child}`"))
                    .help(format!("remove the arc, and make `{child}` a term; or `average` the two models")),
            ),
            None => Ok(()),
        }
    }

    fn check_names(&self) -> Result<()> {
        let mut names = FxHashSet::default();
        match self.variables.iter().find(|variable| !names.insert(&variable.name)) {
            Some(repeated) => {
                Err(Error::new(format!("`{}` has two different sets of states in this model", repeated.name))
                    .help("one name is one variable within a model, so give one of them another name"))
            }
            None => Ok(()),
        }
    }

    /// Each node's parents, in the order written, checked against the tables and for cycles.
    fn parents(&self) -> Result<Vec<Vec<usize>>> {
        let mut parents = vec![Vec::new(); self.ids.len()];
        for (node, &id) in self.ids.iter().enumerate() {
            if let Some(terms) = self.logistic(id) {
                parents[node] = terms.parents().iter().map(|parent| self.node_of[parent]).collect();
            } else if let Some(table) = self.draft.tables.get(id) {
                parents[node] = table.parents.iter().map(|parent| self.node_of[parent]).collect();
                let mut seen = FxHashSet::default();
                if let Some(&repeated) = parents[node].iter().find(|&&parent| !seen.insert(parent)) {
                    let error = Error::new(format!("`{}` is listed twice after `given`", self.name(repeated)));
                    return Err(self.traced(error, table.span));
                }
            }
        }
        for &(parent, child, span) in &self.draft.arcs {
            let (from, to) = (self.node_of[&parent], self.node_of[&child]);
            if self.draft.tables.get(child).is_none() && self.logistic(child).is_none() {
                parents[to].push(from);
            } else if !parents[to].contains(&from) {
                let (from, to) = (self.name(from), self.name(to));
                let error =
                    Error::new(format!("the arc `{from} -> {to}` goes into a variable whose table has no `{from}`"));
                return Err(
                    self.traced(error.help(format!("remove the arc, or add `{from}` to the table's `given`")), span)
                );
            }
        }
        self.check_logistic(&parents)?;
        topological_order(parents.len(), |node| &parents[node]).map_err(|cycle| self.cycle(&cycle))?;
        Ok(parents)
    }

    /// Points at the arc of the cycle that was written last.
    fn cycle(&self, cycle: &[usize]) -> Error {
        let next = cycle.iter().cycle().skip(1);
        let links: FxHashSet<_> = cycle.iter().zip(next).map(|(&from, &to)| (self.ids[from], self.ids[to])).collect();
        let arc = self.draft.arcs.iter().rfind(|arc| links.contains(&(arc.0, arc.1))).map(|arc| arc.2);
        let span = arc.or_else(|| self.draft.tables.get(self.ids[cycle[0]]).map(|table| table.span));
        let mut names: Vec<&str> = cycle.iter().take(SHOWN_IN_CYCLE).map(|&node| self.name(node)).collect();
        names.extend((cycle.len() > SHOWN_IN_CYCLE).then_some("…"));
        let help =
            if cycle.len() == 1 { "a variable cannot be its own parent" } else { "remove or reverse one of them" };
        let error = Error::new(format!("the arcs form a cycle: {} -> {}", names.join(" -> "), names[0])).help(help);
        self.traced(error, span.unwrap_or(self.origin))
    }
}
