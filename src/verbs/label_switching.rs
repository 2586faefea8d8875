//! What is said of hidden variables whose states the data cannot tell apart.

use crate::diagnostic::Log;
use crate::fit::Fit;
use crate::ir::Network;
use crate::lang::{Request, Verb};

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
