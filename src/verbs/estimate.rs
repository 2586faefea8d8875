//! The `estimate` query.

use super::{label_switching, listing};
use crate::diagnostic::{Error, Result};
use crate::fit::{FitMethod, Fitted, NetworkFit, summary};
use crate::lang::{Request, Script};
use crate::learn::fitting::{self, Fitting, Purpose};
use crate::learn::logistic::weights;
use crate::learn::{Model, Recipe};
use crate::results::{Answer, Estimate, Estimates, Structure, Summary};
use crate::run::Context;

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
    label_switching::note_relabelling(context.log, model, network);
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
            let conditional = weights::log_likelihood(network, table, rows)?;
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
    let point = |&mean: &f64| Summary { mean, sd: None, lower: None, upper: None };
    let parameters = listing::parameters(network, |node| tables[node].iter().map(point).collect());
    Ok(Estimate { by, joint_log_likelihood: joint, conditional_log_likelihood: conditional, parameters })
}
