//! The `most probable` and `information` queries.

use super::findings;
use crate::diagnostic::Result;
use crate::fit::FitMethod;
use crate::lang::{Request, Script};
use crate::learn::Model;
use crate::learn::fitting::{self, Fitting, Purpose};
use crate::reason::{self, Case};
use crate::results::{Answer, Informant, Information, MostProbable};
use crate::run::Context;

pub(super) fn most_probable(context: Context, script: &Script, request: &Request, model: &Model) -> Result<Answer> {
    let Fitting { fit, structure } = ordinary_fit(context, script, request, model)?;
    let evidence = findings::review(context.log, request, model, &fit)?;
    let names: Vec<&str> = request.of.iter().map(|name| &*name.text).collect();
    let mode = reason::most_probable(&Case::new(&fit, &findings::of(request), context.log)?, &names)?;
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
    let evidence = findings::review(context.log, request, model, &fit)?;
    let name = findings::asked(&fit, request)?[0];
    let ranking = reason::information(
        &Case::new(&fit, &findings::of(request), context.log)?,
        name,
        findings::precision(request),
    )?;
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
    let effort = request.options.effort(Purpose::Summary);
    fitting::fit(context, model, script.rows(), FitMethod::Posterior, effort)
}
