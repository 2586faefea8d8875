//! The `estimate` query.

use bnql_base::diagnostic::{Error, Result};
use bnql_engine::fit::{FitMethod, Fitted, NetworkFit, summary};
use bnql_engine::learn::fitting::{self, Fitting, Purpose};
use bnql_engine::learn::{Model, Recipe, logistic};
use bnql_engine::run::Context;

use super::listing;
use super::results::{Answer, Estimate, Estimates, Structure, Summary};
use crate::language::{Request, Script};

pub(super) fn run(context: Context, script: &Script, request: &Request, model: &Model) -> Result<Answer> {
    if matches!(model.recipe, Recipe::Average { .. }) {
        return Err(no_single_estimate(model));
    }
    let effort = request.options.effort(Purpose::Tables);
    let mut answer = Estimates { model: model.name.clone(), estimates: Vec::new(), structure: Structure::default() };
    for &by in &request.fits {
        let Fitting { fit, structure } = fitting::fit(context, model, script.rows(), by, effort)?;
        let Fitted::Network(network_fit) = &fit.fitted else { return Err(no_single_estimate(model)) };
        // A loaded fit answers with what was saved, whatever is asked.
        if answer.estimates.iter().all(|estimate| estimate.by != fit.by) {
            answer.estimates.push(estimate(context, script, &model.name, fit.by, network_fit)?);
        }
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
    let log_theta: Vec<f64> = tables.iter().flatten().map(|cell| cell.ln()).collect();
    let (joint, conditional) = match script.rows() {
        Some(rows) if let Some(table) = fit.logistic() => {
            let message = format!("the logistic table of `{model}` has terms in place of cells; `effects` lists them");
            context.log.note("logistic-terms", message);
            let (others, target) = (network.without_logistic(), network.target().unwrap_or_default());
            let (before, after) = log_theta.split_at(network.cells(target).start);
            let (features, equal) = fitting::log_likelihoods(
                &others,
                rows,
                &[before, &vec![-(table.classes as f64).ln(); table.classes], after].concat(),
            )?;
            let conditional = logistic::log_likelihood(network, table, rows)?;
            (features - equal.unwrap_or(0.0) + conditional, Some(conditional))
        }
        Some(rows) => fitting::log_likelihoods(network, rows, &log_theta)?,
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
