//! A network's table cells and effects, by name.

use bnql_base::diagnostic::{Error, Log, Result};
use bnql_base::limits;
use bnql_base::parallel;
use bnql_engine::fit::Fit;
use bnql_model::ir::Network;

use super::results::{Parameter, Summary};
use crate::language::{Request, Verb};

/// Refuses tables whose listing would not fit in memory.
pub(super) fn check_listable(network: &Network) -> Result<()> {
    let labels = |node: usize| network.cells(node).len().saturating_mul(network.parents(node).len() + 1);
    if (0..network.nodes().len()).map(labels).fold(0, usize::saturating_add) <= limits::LISTED_LABELS {
        return Ok(());
    }
    let (cells, limit) = (network.total_cells(), limits::LISTED_LABELS);
    Err(Error::limit(format!("listing {cells} table cells passes the limit of {limit} state labels"))
        .help("ask for probabilities with `of` or `given`, or `save` the model to a .bif file"))
}

/// Names the summaries of each node's cells.
pub(super) fn parameters(network: &Network, summaries: impl Fn(usize) -> Vec<Summary> + Sync) -> Vec<Parameter> {
    let tables: Vec<Vec<Summary>> = parallel::map(0..network.nodes().len(), &summaries);
    let mut parameters = Vec::with_capacity(network.total_cells());
    for (node, table) in tables.iter().enumerate() {
        let variable = network.variable(node);
        for cell in network.listed_cells(node) {
            let states = network.parents(node).iter().zip(network.row_states(node, cell / variable.size()));
            parameters.push(Parameter {
                variable: variable.name.clone(),
                state: variable.states[cell % variable.size()].clone(),
                given: states.map(|(&parent, state)| named_state(network, parent, state)).collect(),
                summary: table[cell],
            });
        }
    }
    parameters
}

pub(super) fn named_state(network: &Network, node: usize, state: usize) -> (String, String) {
    let variable = network.variable(node);
    (variable.name.clone(), variable.states[state].clone())
}

/// The hidden variables whose states could swap their meanings, as a list for a message.
pub(super) fn relabelled(network: &Network) -> Option<String> {
    let names: Vec<String> =
        network.anonymous_nodes().map(|node| format!("`{}`", network.variable(node).name)).collect();
    (!names.is_empty()).then(|| names.join(", "))
}

pub(super) fn note_relabelling(log: &Log, model: &str, network: &Network) {
    if let Some(hidden) = relabelled(network) {
        let message = format!(
            "the data identify the tables of `{model}` only up to a relabelling of the states of {hidden}, so a mean \
             may blend several labellings; predictions and scores are not affected"
        );
        log.note("relabelling", message);
    }
}

/// Data cannot tell a hidden variable's states apart, unless some table that mentions it says which is which.
pub(super) fn warn_of_hidden_labels(log: &Log, request: &Request, fit: &Fit) {
    let is_named = |name: &str| {
        let explains_all = request.verb == Verb::MostProbable && request.of.is_empty();
        explains_all
            || request.of.iter().chain(request.given.iter().map(|given| &given.variable)).any(|own| own.text == name)
    };
    for (_, member) in fit.fitted.networks() {
        let names = member.network.anonymous_nodes().map(|node| &member.network.variable(node).name);
        for name in names.filter(|name| is_named(name)) {
            let message = format!(
                "nothing tells the states of the hidden `{name}` apart, so their labels are arbitrary and may swap \
                 between draws; to give them a meaning, add a `table … with strength` for one of its children"
            );
            log.warn("hidden-labels", message);
        }
    }
}
