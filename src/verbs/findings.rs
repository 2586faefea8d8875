//! What follows `of` and `given`, as the engine takes it and as the results show it.

use super::label_switching::warn_of_hidden_labels;
use crate::data::find_state;
use crate::diagnostic::{Log, Result};
use crate::fit::Fit;
use crate::lang::{Given, Request};
use crate::learn::{Model, Recipe};
use crate::predict;
use crate::reason::{Finding, Precision, Relation};
use crate::results::Evidence;

pub(super) fn of(request: &Request) -> Vec<Finding<'_>> {
    let each = request.given.iter();
    each.map(|given| Finding { variable: &given.variable.text, relation: given.relation, state: &given.state.text })
        .collect()
}

pub(super) fn precision(request: &Request) -> Precision {
    Precision { interval: request.options.interval, draws: request.options.draws }
}

/// The names in `of`, or else the target's.
pub(super) fn asked<'a>(fit: &'a Fit, request: &'a Request) -> Result<Vec<&'a str>> {
    if request.of.is_empty() {
        let target = predict::target(fit).map_err(|error| error.help("say which variables you want with `of`"))?;
        return Ok(vec![&target.name]);
    }
    Ok(request.of.iter().map(|name| &*name.text).collect())
}

/// The evidence as it is reported, with a warning wherever the model cannot bear the question.
pub(super) fn review(log: &Log, request: &Request, model: &Model, fit: &Fit) -> Result<Evidence> {
    let mut evidence = Evidence::default();
    for given in &request.given {
        let (name, state) = (given.variable.text.clone(), label(fit, given)?);
        match given.relation {
            Relation::Is => evidence.given.push((name, state)),
            Relation::Do => evidence.interventions.push((name, state)),
            Relation::IsNot => match evidence.ruled_out.iter_mut().find(|(own, _)| *own == name) {
                Some((_, states)) => states.extend((!states.contains(&state)).then_some(state)),
                None => evidence.ruled_out.push((name, vec![state])),
            },
        }
    }
    if !evidence.interventions.is_empty() && has_learned_graph(model) {
        let message = format!(
            "the rows helped to shape `{}`, but they cannot tell a cause from its effect, so `do` shows what an \
             intervention would do only if its arcs happen to be causal; draw the arcs yourself",
            model.name
        );
        log.warn("learned-graph", message);
    }
    warn_of_hidden_labels(log, request, fit);
    Ok(evidence)
}

/// The state's own label, which for a number is its bin, if all the members agree on it.
fn label(fit: &Fit, Given { variable, state, .. }: &Given) -> Result<String> {
    let mut labels = Vec::new();
    for (_, member) in fit.fitted.networks() {
        if let Some(own) = member.network.find(&variable.text).map(|node| member.network.variable(node)) {
            labels.push(&own.states[find_state(own, &state.text).map_err(|error| error.at(&state.span))?]);
        }
    }
    labels.dedup();
    Ok(if let [agreed] = labels[..] { agreed } else { &state.text }.clone())
}

fn has_learned_graph(model: &Model) -> bool {
    model.saw_target
        || match &model.recipe {
            Recipe::Network(_) => false,
            Recipe::Average { members, by: None, .. } => members.iter().any(has_learned_graph),
            Recipe::Select { .. } | Recipe::Average { .. } | Recipe::Search(_) => true,
            Recipe::Loaded(fit) => fit.fitted.networks().len() > 1,
        }
}
