//! Warnings about queries that are sound, but are unlikely to do what their author expects.

use std::path::Path;
use std::sync::Arc;

use bnql_base::diagnostic::Log;
use bnql_engine::learn::{Model, Recipe, ScoreKind};
use bnql_model::ir::Network;

use super::domain::Domain;
use super::eval::Evaluator;
use super::request::Request;
use super::syntax::verbs::Verb;

pub(super) fn about_query(request: &Request, models: &[Model], evaluator: &Evaluator, log: &Log) {
    let domain = &evaluator.world.domain;
    if domain.rows.is_none() {
        return;
    }
    let is_supervised = request.verb == Verb::SupervisedPosterior
        || request.fits.iter().any(|fit| fit.is_conditional())
        || request.scores.iter().any(|score| matches!(score, ScoreKind::Supervised | ScoreKind::Loo));
    for model in models.iter().filter(|model| !matches!(model.recipe, Recipe::Loaded(_))) {
        let (name, networks) = (&model.name, model.networks());
        if let Some(target) = networks.iter().find_map(|network| overridden_target(network)).filter(|_| is_supervised) {
            let message = format!(
                "the known table of `{target}` in `{name}` does not set the prevalence: a supervised fit moves the other \
                 tables until its predictions match the training rows again; use `with prevalence = …`, or `by posterior`"
            );
            log.warn("known-target", message);
        }
        let is_loaded = |network| evaluator.loaded_networks.iter().any(|own| std::ptr::eq(Arc::as_ptr(own), network));
        if judges_by_rows(request) || !networks.iter().all(|&network| is_loaded(network) && !learns(network, domain)) {
            continue;
        }
        let has_column = |network: &&Network| linked(network).any(|node| is_column(network, node, domain));
        let cause = if networks.iter().any(has_column) {
            "the tables of a loaded network are fixed; write `load(…, strength = 20)` for the rows to refine them"
        } else {
            "none of its variables is named like a column"
        };
        log.warn("learns-nothing", format!("`{name}` learns nothing from the table: {cause}"));
    }
}

/// `replaced` is the table that was given in place of the `data` statement's. Each request comes with its models.
pub(super) fn about_table(
    domain: &Domain,
    replaced: Option<&Path>,
    queries: &[(Request, Option<Vec<Model>>)],
    log: &Log,
) {
    let every_model = |holds: &dyn Fn(&Model) -> bool| {
        queries.iter().all(|(_, models)| models.as_ref().is_some_and(|models| models.iter().all(holds)))
    };
    let is_saved = |model: &Model| matches!(model.recipe, Recipe::Loaded(_));
    if let (Some(table), Some(Request { on: Some(on), .. })) = (replaced, queries.first().map(|(request, _)| request))
        && queries.iter().all(|(request, _)| request.verb == Verb::Predict && request.on.as_deref() != Some(table))
    {
        let (table, on) = (table.display(), on.display());
        if every_model(&|model| is_saved(model) || model.networks().iter().all(|network| !learns(network, domain))) {
            let message = format!(
                "`--data` names a table to learn from, but nothing here learns, so {table} is not used: the rows \
                 predicted are those of {on}; to predict others, name them after `on`"
            );
            log.warn("data-not-predicted", message);
        } else {
            let message =
                format!("`--data` names the table to learn from, {table}; the rows predicted are those of {on}");
            log.note("data-not-predicted", message);
        }
    } else if domain.table_path.is_some()
        && !queries.is_empty()
        && queries.iter().all(|(request, _)| !judges_by_rows(request))
        && every_model(&is_saved)
    {
        log.warn("learns-nothing", "a saved fit learns nothing more, so no query here uses the table");
    }
}

/// Whether the query reads the table even if its models have nothing to learn.
fn judges_by_rows(request: &Request) -> bool {
    matches!(request.verb, Verb::Score | Verb::Effects | Verb::Show)
        || request.verb == Verb::Evaluate && request.on.is_none()
}

/// The target's name, if its table is known but the learned tables of its children can undo it.
fn overridden_target(network: &Network) -> Option<&str> {
    let target = network.target().filter(|&target| network.is_known(target))?;
    network.children(target).iter().any(|&child| !network.is_known(child)).then_some(&network.variable(target).name)
}

/// The nodes that the model says something about, unlike the columns that are only there because the table has them.
fn linked(network: &Network) -> impl Iterator<Item = usize> {
    let has_arc = |node| !network.parents(node).is_empty() || !network.children(node).is_empty();
    (0..network.nodes().len()).filter(move |&node| has_arc(node) || network.is_known(node))
}

fn is_column(network: &Network, node: usize, domain: &Domain) -> bool {
    domain.find(&network.variable(node).name).is_some_and(|id| id < domain.covered)
}

fn learns(network: &Network, domain: &Domain) -> bool {
    linked(network).next().is_none()
        || linked(network).any(|node| !network.is_known(node))
            && linked(network).any(|node| is_column(network, node, domain))
}
