//! The most probable joint state of some variables, with the others summed out: MAP, or with all of them, MPE.

use rustc_hash::FxHashSet;

use super::case::Case;
use super::joint::joint;
use super::pooling::{Precision, forward};
use super::rewire::node_of;
use crate::compile::eliminate::{Plan, Workspace};
use crate::data::MISSING;
use crate::diagnostic::{Error, ErrorKind, Result};
use crate::fit::{Fitted, NetworkFit};
use crate::predict::tables::Tables;

pub(crate) struct Explanation {
    /// (variable, state).
    pub states: Vec<(String, String)>,
    /// Given the evidence.
    pub log_probability: f64,
}

/// No `names` means every variable that is not observed.
pub(crate) fn most_probable(case: &Case, names: &[&str]) -> Result<Explanation> {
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
    let networks = case.fit.fitted.networks().into_iter().map(|(_, fit)| {
        let variables = fit.network.nodes().iter().map(|node| &node.variable);
        variables.filter(|variable| !case.is_observed(variable)).map(|variable| &*variable.name).collect::<Vec<_>>()
    });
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
    let joint = joint(case, names, Precision::default()).map_err(|error| match error.kind() {
        ErrorKind::Limit => error.help("an average tries every combination; name fewer after `of`, or ask `select(…)`"),
        _ => error,
    })?;
    let means: Vec<f64> = joint.cells.iter().map(|cell| cell.mean).collect();
    let best = crate::predict::most_probable(&means);
    Ok(Explanation { states: joint.states(best), log_probability: means[best].ln() })
}
