//! The distribution of one variable, of the combinations of several, and the most probable combination.

use std::ops::Range;

use bnql_base::diagnostic::{Error, ErrorKind, Result};
use bnql_base::limits;
use bnql_model::data::{Block, MISSING};
use bnql_model::ir::{Network, Variable};
use rustc_hash::FxHashSet;

use super::case::{Case, node_of};
use super::pooling::{Conditioned, Inquiry, consult, forward, summarise};
use crate::eliminate::{Plan, Workspace};
use crate::fit::summary::Summary;
use crate::fit::{Fitted, NetworkFit};
use crate::policy::sampling::EXACT_DRAWS;
use crate::predict::{Detail, Failure, Predictor, Shift, merge_states};
use crate::run::Effort;
use crate::tables::Tables;

pub struct Joint {
    pub variables: Vec<Variable>,
    /// One for each combination, with the last variable changing fastest.
    pub cells: Vec<Summary>,
}

impl Joint {
    /// The (variable, state) pairs of one cell.
    pub fn states(&self, mut cell: usize) -> Vec<(String, String)> {
        let mut states = Vec::new();
        for variable in self.variables.iter().rev() {
            states.push((variable.name.clone(), variable.states[cell % variable.size()].clone()));
            cell /= variable.size();
        }
        states.reverse();
        states
    }
}

pub fn joint(case: &Case, names: &[&str], effort: Effort) -> Result<Joint> {
    let case = &*case.about(names, 1)?;
    let variables = names.iter().map(|name| shared_variable(case, name)).collect::<Result<Vec<_>>>()?;
    let size = variables.iter().try_fold(1usize, |size, variable| size.checked_mul(variable.size()));
    let size = size.filter(|&size| size <= limits::COMBINATIONS).ok_or_else(|| {
        let (count, limit) = (names.len(), limits::COMBINATIONS);
        Error::limit(format!("the combinations of these {count} variables pass the limit of {limit}"))
            .help("name fewer of them after `of`")
    })?;
    let components = consult(case, |fit| JointInquiry::new(case, &fit.network, &variables))?;
    let scattered = |index: usize, own: &[f64]| {
        let mut cells = vec![0.0; size];
        components[index].inquiry.places.iter().zip(own).for_each(|(&place, &cell)| cells[place] = cell);
        cells
    };
    let mut means = vec![0.0; size];
    for one in &components {
        let cells = one.inquiry.places.iter().zip(&one.cells);
        cells.for_each(|(&place, cell)| means[place] = f64::min(means[place] + one.share * cell, 1.0));
    }
    Ok(Joint { cells: summarise(case, &components, &means, effort, scattered), variables })
}

/// A variable with the states that it has in any member.
pub(super) fn shared_variable(case: &Case, name: &str) -> Result<Variable> {
    let mut shared: Option<Variable> = None;
    for (_, fit) in case.fit.fitted.networks() {
        let own = fit.network.variable(node_of(&fit.network, name)?);
        merge_states(shared.get_or_insert_with(|| own.clone()), own).ok_or_else(|| {
            Error::new(format!("the members of the average bin `{name}` in different ways"))
                .help("give it the same bins in all of them, or ask one member")
        })?;
    }
    shared.ok_or_else(|| Error::new("the fit has no members"))
}

/// Where each combination of a network's own states lies among those of the `shared` variables.
pub(super) fn places<'a>(shared: impl IntoIterator<Item = (&'a Variable, &'a Variable)>) -> Vec<usize> {
    shared.into_iter().fold(vec![0], |places, (shared, own)| {
        let states = merge_states(&mut shared.clone(), own).unwrap_or_default();
        places.iter().flat_map(|place| states.iter().map(move |state| place * shared.size() + state)).collect()
    })
}

struct JointInquiry {
    plan: Plan,
    states: Vec<u16>,
    places: Vec<usize>,
}

impl JointInquiry {
    fn new(case: &Case, network: &Network, shared: &[Variable]) -> Result<Self> {
        let states = case.states(network)?;
        let nodes = shared.iter().map(|variable| node_of(network, &variable.name)).collect::<Result<Vec<_>>>()?;
        Ok(Self {
            plan: Plan::for_query(network, |node| states[node] != MISSING, &nodes)?,
            places: places(shared.iter().zip(nodes.iter().map(|&node| network.variable(node)))),
            states,
        })
    }
}

impl Inquiry for JointInquiry {
    fn workspace_cells(&self) -> usize {
        self.plan.cells()
    }

    fn work(&self) -> usize {
        self.plan.cells()
    }

    fn answer(&self, tables: &Tables, lanes: Range<usize>, workspace: &mut Workspace) -> Vec<Conditioned> {
        let width = lanes.len();
        let logs = forward(&self.plan, &self.states, tables, lanes, workspace);
        let lane = |lane: usize| {
            Conditioned::from_logs(logs[lane..].iter().step_by(width).take(self.places.len()).copied().collect())
        };
        (0..width).map(lane).collect()
    }
}

/// Each state with its probability.
pub fn marginal(case: &Case, name: &str, effort: Effort, shift: Option<Shift>) -> Result<Vec<(String, Summary)>> {
    let case = &*case.about(&[name], 1)?;
    let detail = Detail::thorough(&case.fit, effort.interval, effort.draws.unwrap_or(EXACT_DRAWS));
    let observable = |variable: &Variable| !variable.hidden || case.is_observed(variable);
    let predictor = Predictor::new(&case.fit, name, observable, detail)?.shifted(shift);
    let columns = predictor.columns().iter().map(|variable| Ok(vec![case.state(variable)?])).collect::<Result<_>>()?;
    let row = Block { columns, counts: vec![1], ..Block::default() };
    let forecasts = predictor.predict(&row).map_err(|failure| match failure {
        Failure::Impossible { .. } => case.impossible(),
        Failure::TooLarge { error, .. } => error,
    })?;
    if forecasts.caveats(0).sampled {
        case.note_sampling(detail.sampling_error());
    }
    let states = predictor.query().states.iter().enumerate();
    Ok(states.map(|(class, state)| (state.clone(), forecasts.summary(0, class))).collect())
}

pub struct Explanation {
    /// (variable, state).
    pub states: Vec<(String, String)>,
    /// Given the evidence.
    pub log_probability: f64,
}

/// No `names` means every variable that is not observed.
pub fn most_probable(case: &Case, names: &[&str]) -> Result<Explanation> {
    case.require_joint()?;
    let unobserved;
    let names = if names.is_empty() {
        unobserved = shared_and_unobserved(case);
        &unobserved
    } else {
        names
    };
    if names.is_empty() {
        return Err(Error::new("every variable is given, so there is nothing to explain").help("leave one out"));
    }
    let case = &*case.about(names, 1)?;
    match &case.fit.fitted {
        Fitted::Network(fit) => of_network(case, fit, names),
        Fitted::Mixture { .. } => of_mixture(case, names),
    }
}

fn shared_and_unobserved<'a>(case: &'a Case) -> Vec<&'a str> {
    let networks = case
        .fit
        .fitted
        .networks()
        .into_iter()
        .map(|(_, fit)| case.open(&fit.network).map(|node| &*fit.network.variable(node).name).collect::<Vec<_>>());
    let common = |mut names: Vec<&'a str>, others: Vec<&'a str>| {
        let others: FxHashSet<&str> = others.into_iter().collect();
        names.retain(|name| others.contains(name));
        names
    };
    networks.reduce(common).unwrap_or_default()
}

fn of_network(case: &Case, fit: &NetworkFit, names: &[&str]) -> Result<Explanation> {
    let network = &*fit.network;
    let nodes = names.iter().map(|name| node_of(network, name)).collect::<Result<Vec<_>>>()?;
    let mut states = case.states(network)?;
    let is_observed = |node: usize| states[node] != MISSING;
    let (evidence, maximum) =
        (Plan::for_query(network, is_observed, &[])?, Plan::for_maximum(network, is_observed, &nodes)?);
    let (tables, workspace) = (Tables::means(network, &fit.tables), &mut Workspace::default());
    let log_evidence = forward(&evidence, &states, &tables, 0..1, workspace)[0];
    if log_evidence == f64::NEG_INFINITY {
        return Err(case.impossible());
    }
    let log_joint = forward(&maximum, &states, &tables, 0..1, workspace)[0];
    maximum.best_states(workspace, &mut states);
    let labelled = |&node: &usize| {
        let variable = network.variable(node);
        (variable.name.clone(), variable.states[usize::from(states[node])].clone())
    };
    Ok(Explanation {
        states: nodes.iter().map(labelled).collect(),
        log_probability: (log_joint - log_evidence).min(0.0),
    })
}

/// A sum of networks has no graph to exploit, so every combination is tried.
fn of_mixture(case: &Case, names: &[&str]) -> Result<Explanation> {
    let joint = joint(case, names, Effort::default()).map_err(|error| match error.kind() {
        ErrorKind::Limit => error.help("an average tries every combination; name fewer after `of`, or ask `select(…)`"),
        _ => error,
    })?;
    let means: Vec<f64> = joint.cells.iter().map(|cell| cell.mean).collect();
    let best = crate::predict::most_probable(&means);
    Ok(Explanation { states: joint.states(best), log_probability: means[best].ln() })
}
