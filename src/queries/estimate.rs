//! The `estimate` query.

use bnql_base::diagnostic::{Error, Result};
use bnql_engine::fit::{FitMethod, Fitted, NetworkFit, summary};
use bnql_engine::learn::fitting::{self, Fitting, Purpose};
use bnql_engine::learn::warn_of_bias;
use bnql_engine::learn::{Model, Recipe};
use bnql_engine::run::Context;

use super::listing;
use super::results::{Answer, Estimate, Estimates, Structure, Summary};
use crate::language::{Request, Script};

pub(super) fn run(context: Context, script: &Script, request: &Request, model: &Model) -> Result<Answer> {
    if matches!(model.recipe, Recipe::Average { .. }) {
        return Err(no_single_estimate(model));
    }
    let effort = (request.options.effort(), Purpose::Tables);
    let mut answer = Estimates { model: model.name.clone(), estimates: Vec::new(), structure: Structure::default() };
    for &by in &request.fits {
        let Fitting { fit, structure } = fitting::fit(context, model, script.rows(), by, effort)?;
        let Fitted::Network(network_fit) = &fit.fitted else { return Err(no_single_estimate(model)) };
        // A loaded fit answers with what was saved, whatever is asked.
        if answer.estimates.iter().all(|estimate| estimate.by != fit.by) {
            answer.estimates.push(estimate(context, script, &model.name, fit.by, network_fit)?);
        }
        warn_of_bias(context.log, &model.name, &fit, script.rows().filter(|_| !model.holds_saved_fit()));
        answer.structure = structure;
    }
    Ok(Answer::Estimate(answer))
}

fn no_single_estimate(model: &Model) -> Error {
    Error::new(format!("`{}` is an average, which has no single set of tables to estimate", model.name))
        .help("estimate one of its members, or `select(…)`; `posterior` shows every member's tables")
}

fn estimate(context: Context, script: &Script, model: &str, by: FitMethod, fit: &NetworkFit) -> Result<Estimate> {
    let network = &fit.network;
    listing::check_listable(network)?;
    listing::note_relabelling(context.log, model, network);
    let tables = summary::mean_tables(fit);
    if !network.has_only_cells() {
        let message = format!("the logistic table of `{model}` has terms in place of cells; `effects` lists them");
        context.log.note("logistic-terms", message);
    }
    let (joint, conditional) = match script.rows() {
        Some(rows) => fitting::log_likelihoods(fit, rows)?,
        None => (0.0, network.target().map(|_| 0.0)),
    };
    if !(joint.is_finite() && conditional.is_none_or(f64::is_finite)) {
        let by = by.name();
        let message = format!("`{model}` by {by} gives some row probability zero, so it has no finite log-likelihood");
        context.log.warn("zero-likelihood", message);
    }

    let parameters = listing::parameters(network, |node| tables[node].iter().copied().map(Summary::of_mean).collect());
    Ok(Estimate { by, joint_log_likelihood: joint, conditional_log_likelihood: conditional, parameters })
}
