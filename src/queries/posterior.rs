//! The `posterior` and `supervised posterior` queries.

use std::sync::Arc;

use bnql_base::diagnostic::{Error, Log, Result};
use bnql_engine::fit::Sampler;
use bnql_engine::fit::TargetModel;
use bnql_engine::fit::{Fit, FitMethod, Fitted, NetworkFit, summary};
use bnql_engine::learn::fitting::{self, Fitting, Purpose};
use bnql_engine::learn::warn_of_bias;
use bnql_engine::learn::{Model, Recipe};
use bnql_engine::log_odds::effects::contrasts;
use bnql_engine::predict::{self, Shift};
use bnql_engine::reason;
use bnql_engine::reason::Case;
use bnql_engine::run::Context;
use bnql_files::write::CsvFile;

use super::listing::{self, note_relabelling};
use super::results::{Answer, Combination, Evidence, Posterior, Probability, Structure};
use super::{reasoning, rule};
use crate::formats::draws::Drawn;
use crate::language::{Request, Script, Verb};

pub(super) fn run(context: Context, script: &Script, request: &Request, model: &Model) -> Result<Answer> {
    let supervised = request.verb == Verb::SupervisedPosterior;
    let by = if supervised { FitMethod::Supervised } else { FitMethod::Posterior };
    let lists_tables = request.of.is_empty() && request.given.is_empty();
    // What can be refused is refused before the sampler starts.
    match &model.recipe {
        Recipe::Average { .. } if request.to.is_some() => return Err(no_common_draws(model)),
        Recipe::Network(network) if lists_tables => listing::check_listable(network)?,
        _ => {}
    }
    let file = request.to.as_deref().map(CsvFile::create).transpose()?;

    let options = &request.options;
    let stand_in = request.to.is_some().then(|| model.stand_in(context.log));
    let model = stand_in.as_ref().unwrap_or(model);
    let purpose = if lists_tables { Purpose::Tables } else { Purpose::Summary };
    let Fitting { fit, structure } = fitting::fit(context, model, script.rows(), by, (options.effort(), purpose))?;
    if fit.by != by {
        let (name, saved) = (&model.name, fit.by.name());
        return Err(Error::new(format!("`{name}` was saved `by {saved}`, so it does not hold this posterior"))
            .help(format!("save it again `by {}`", by.name())));
    }

    let mut posterior = outline(&model.name, &fit.fitted, structure, options.interval);
    if lists_tables {
        warn_of_bias(context.log, &model.name, &fit, script.rows().filter(|_| !model.holds_saved_fit()));
        list_tables(context, &fit, &fit.fitted, &mut posterior)?;
    } else {
        answer_case(context.log, request, model, &fit, &mut posterior)?;
    }
    if let Fitted::Network(fit) = &fit.fitted
        && matches!(fit.target, TargetModel::Cells | TargetModel::Logistic(_))
    {
        let (asked, plain_names, has_cells) = (options.effort(), options.plain_names, has_cells(by, fit));
        posterior.drawn = Some(Drawn { fit: fit.clone(), asked, plain_names, has_cells, seed: context.seed });
    }
    if let Some(file) = file {
        posterior.drawn.as_ref().ok_or_else(|| no_common_draws(model))?.write(file)?;
        posterior.to = request.to.as_ref().map(|path| path.display().to_string());
        if let Some(to) = posterior.to.as_ref().filter(|_| !lists_tables) {
            let message = format!(
                "{to} holds draws of the tables, on which `of` and `given` have no effect; for the probabilities asked \
                 for, use `--format json`, or `predict … to`"
            );
            context.log.warn("draws-of-tables", message);
        }
    }
    Ok(if supervised { Answer::SupervisedPosterior(posterior) } else { Answer::Posterior(posterior) })
}

fn no_common_draws(model: &Model) -> Error {
    Error::new(format!("`{}` is an average or boosted tables, and so has no common draws of its tables", model.name))
        .help("write the draws of one member, or of `select(…)`; `save` to a .bnm file keeps them all")
}

/// A posterior that says what was fitted and how, and holds no numbers yet.
fn outline(name: &str, fitted: &Fitted, structure: Structure, interval: Option<f64>) -> Posterior {
    let method = match fitted {
        Fitted::Mixture { .. } => "mixture",
        Fitted::Network(fit) if matches!(fit.target, TargetModel::Stack(_)) => "stack",
        Fitted::Network(fit) if fit.target.is_boosted() => "boosting",
        Fitted::Network(fit) if fit.target.is_approximate() => "expectation propagation",
        Fitted::Network(fit) => match fit.diagnostics.and_then(|diagnostics| diagnostics.sampler) {
            Some(Sampler::Nuts) => "nuts",
            Some(_) => "hmc",
            None if fit.draw_count().or(fit.target.draw_count()).is_some() => "mcmc",
            None => "exact",
        },
    };
    Posterior {
        model: name.to_owned(),
        method,
        interval,
        parameters: Vec::new(),
        effects: Vec::new(),
        ordinary_effects: Vec::new(),
        given: Vec::new(),
        ruled_out: Vec::new(),
        interventions: Vec::new(),
        joint: Vec::new(),
        probabilities: Vec::new(),
        diagnostics: fitted.diagnostics(),
        members: Vec::new(),
        to: None,
        drawn: None,
        structure,
    }
}

/// Fills in the answer to `of` and `given`.
fn answer_case(log: &Log, request: &Request, model: &Model, fit: &Fit, into: &mut Posterior) -> Result<()> {
    Evidence { given: into.given, ruled_out: into.ruled_out, interventions: into.interventions } =
        reasoning::review(log, request, model, fit)?;
    let (known, names, precision) = (reasoning::of(request), reasoning::asked(fit, request)?, request.options.effort());
    let (case, shift) = (Case::new(fit, &known, log)?, prevalence(log, request, fit, &names)?);
    if request.options.joint {
        let joint = reason::joint(&case, &names, precision)?;
        let combination = |(cell, &summary)| Combination { states: joint.states(cell), summary };
        into.joint = joint.cells.iter().enumerate().map(combination).collect();
        return Ok(());
    }
    for name in names {
        let marginal = reason::marginal(&case, name, precision, shift)?;
        let probability = |(state, summary)| Probability { variable: name.to_owned(), state, summary };
        into.probabilities.extend(marginal.into_iter().map(probability));
    }
    Ok(())
}

/// The shift that `prevalence` asks for, in a query about the variables called `names`.
fn prevalence(log: &Log, request: &Request, fit: &Fit, names: &[&str]) -> Result<Option<Shift>> {
    if request.options.prevalence.is_none() {
        return Ok(None);
    }
    let target = predict::target(fit)?;
    if request.options.joint || names != [&target.name] {
        return Err(Error::new("with `prevalence`, a query can ask about only the target")
            .help("leave out `of` and `joint`, or give the target a `table` with the shares that you mean"));
    }
    rule::shift(&rule::of(&request.options, target)?, fit, target, log)
}

/// Fills in the tables and effects of a network, or the members of a mixture.
fn list_tables(context: Context, whole: &Fit, fitted: &Fitted, into: &mut Posterior) -> Result<()> {
    match fitted {
        Fitted::Network(fit) => list_network(context, whole, fit, into),
        Fitted::Mixture { members, .. } => members.iter().try_for_each(|member| {
            let graph = member.fitted.graph();
            let mut candidates = into.structure.choice.iter().flat_map(|choice| &choice.members);
            let choice = candidates.find(|candidate| candidate.model == member.name).and_then(|it| it.choice.clone());
            let mut posterior = outline(&member.name, &member.fitted, Structure::default(), into.interval);
            (posterior.structure.graph, posterior.structure.choice) = (graph, choice);
            list_tables(context, whole, &member.fitted, &mut posterior)?;
            into.members.push(posterior);
            Ok(())
        }),
    }
}

fn list_network(context: Context, whole: &Fit, fit: &Arc<NetworkFit>, into: &mut Posterior) -> Result<()> {
    if has_cells(whole.by, fit) {
        listing::check_listable(&fit.network)?;
        note_relabelling(context.log, &into.model, &fit.network);
        into.parameters = listing::parameters(&fit.network, |node| summary::summaries(fit, node, into.interval));
    }
    if fit.network.target().is_some() && matches!(fit.target, TargetModel::Cells | TargetModel::Logistic(_)) {
        let own = Fit::new(whole.by, Fitted::Network(fit.clone()), context.seed);
        let log = (whole.by == FitMethod::Supervised).then_some(context.log);
        let effects = if log.is_some() { &mut into.effects } else { &mut into.ordinary_effects };
        *effects = contrasts::of(&own, &into.model, into.interval, log)?;
    }
    Ok(())
}

/// Whether the tables of cells are part of a posterior. A logistic target's supervised one says nothing of the
/// features.
fn has_cells(by: FitMethod, fit: &NetworkFit) -> bool {
    by != FitMethod::Supervised || fit.network.has_only_cells()
}
