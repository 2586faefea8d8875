//! The `most probable` and `information` queries, and the evidence that they share with `posterior`.

use bnql_base::diagnostic::{Log, Result};
use bnql_engine::fit::{Fit, FitMethod};
use bnql_engine::learn::fitting::{self, Fitting, Purpose};
use bnql_engine::learn::{Model, Recipe};
use bnql_engine::predict;
use bnql_engine::reason::{self, Case, Finding, Relation};
use bnql_engine::run::Context;

use super::listing::warn_of_hidden_labels;
use super::results::{Answer, Evidence, Informant, Information, MostProbable};
use crate::language::{Given, Request, Script};

pub(super) fn most_probable(context: Context, script: &Script, request: &Request, model: &Model) -> Result<Answer> {
    let Fitting { fit, structure } = ordinary_fit(context, script, request, model)?;
    let evidence = review(context.log, request, model, &fit)?;
    let names: Vec<&str> = request.of.iter().map(|name| &*name.text).collect();
    let mode = reason::most_probable(&Case::new(&fit, &of(request), context.log)?, &names)?;
    Ok(Answer::MostProbable(MostProbable {
        model: model.name.clone(),
        evidence,
        states: mode.states,
        probability: mode.log_probability.exp(),
        log_probability: mode.log_probability,
        diagnostics: fit.fitted.diagnostics(),
        structure,
    }))
}

pub(super) fn information(context: Context, script: &Script, request: &Request, model: &Model) -> Result<Answer> {
    let Fitting { fit, structure } = ordinary_fit(context, script, request, model)?;
    let evidence = review(context.log, request, model, &fit)?;
    let name = asked(&fit, request)?[0];
    let ranking = reason::information(&Case::new(&fit, &of(request), context.log)?, name, request.options.effort())?;
    let informants = ranking.variables.into_iter().map(|(variable, summary)| Informant {
        variable,
        information: summary.mean,
        sd: summary.sd,
        lower: summary.lower,
        upper: summary.upper,
    });
    Ok(Answer::Information(Information {
        model: model.name.clone(),
        of: name.to_owned(),
        evidence,
        interval: request.options.interval,
        entropy: ranking.entropy,
        variables: informants.collect(),
        diagnostics: fit.fitted.diagnostics(),
        structure,
    }))
}

fn ordinary_fit(context: Context, script: &Script, request: &Request, model: &Model) -> Result<Fitting> {
    fitting::fit(context, model, script.rows(), FitMethod::Posterior, (request.options.effort(), Purpose::Summary))
}

pub(super) fn of(request: &Request) -> Vec<Finding<'_>> {
    let each = request.given.iter();
    each.map(|given| Finding { variable: &given.variable.text, relation: given.relation, state: &given.state.text })
        .collect()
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
fn label(fit: &Fit, Given { variable, relation, state }: &Given) -> Result<String> {
    let mut labels = Vec::new();
    for (_, member) in fit.fitted.networks() {
        if let Some(own) = member.network.find(&variable.text).map(|node| member.network.variable(node)) {
            let found = relation.state(own, &state.text).map_err(|error| error.at(&state.span))?;
            labels.push(found.map_or(&state.text, |found| &own.states[found]));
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
            Recipe::Select { .. }
            | Recipe::Average { .. }
            | Recipe::Search(_)
            | Recipe::Explore(_)
            | Recipe::Stack(_)
            | Recipe::Boost(_) => true,
            Recipe::Loaded(fit) => fit.fitted.networks().len() > 1,
        }
}
