//! From a recipe and training rows to a fit.

use std::sync::Arc;

use bnql_base::diagnostic::{Error, Result};
use bnql_model::data::Rows;
use bnql_model::ir::Network;
use bnql_model::ir::{Graph, TargetTable};

use super::choose::ChosenMember;
use super::choose::{Chosen, choose};
use super::logistic::WeightFitter;
use super::sampling::{self, describe_trouble};
use super::{Model, Structure, maximum};
use crate::dirichlet::{LOG_ZERO, Likelihood, LikelihoodKind};
use crate::fit::TargetModel;
use crate::fit::summary::mean_tables;
use crate::fit::{Diagnostics, Fit, FitMethod, Fitted, Member, NetworkFit, Training};
use crate::infer::Demand;
use crate::learn::Recipe;
use crate::learn::logistic;
use crate::learn::logistic::Weighing;
use crate::logistic::policy::{SAMPLING_FOR_SUMMARIES, SAMPLING_FOR_TABLES};
use crate::run::Context;
use crate::run::Effort;
use crate::stack::{self, StackFit};

/// What the draws are for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// Reporting the tables. A conditional fit then has no `ordinary` posterior.
    Tables,
    /// `predict` and `save`.
    Prediction,
    /// Effects and evidence queries. As for prediction, but a logistic table is sampled if that is quick.
    Summary,
    /// One fold of `evaluate`, which needs only mean probabilities.
    Evaluation,
}

pub struct Fitting {
    /// For a loaded fit, `by` is the saved one, unless `posterior` was asked of a conditional fit, which holds it.
    pub fit: Fit,
    pub structure: Structure,
}

/// Runs the recipe on `rows`; without rows, learned tables keep their priors.
pub fn fit(
    context: Context,
    model: &Model,
    rows: Option<&Rows>,
    by: FitMethod,
    (effort, purpose): (Effort, Purpose),
) -> Result<Fitting> {
    let is_maximum = matches!(by, FitMethod::Ml | FitMethod::Cml) && !model.holds_saved_fit();
    let stand_in = (is_maximum || purpose == Purpose::Tables).then(|| model.stand_in(context.log));
    let (chosen, mut structure) = choose(context, stand_in.as_ref().unwrap_or(model), rows, by)?;
    if let Chosen::Loaded(saved) = &chosen {
        let by = if by == FitMethod::Posterior && saved.by.is_conditional() { by } else { saved.by };
        return Ok(Fitting {
            fit: Fit { by, fitted: reuse(context, saved, by, &model.name)?, ..Fit::clone(saved) },
            structure,
        });
    }
    let fitted = Task { rows, by, effort, purpose }.fit(context, &model.name, &chosen, 1.0)?;
    // The chains of an `explore` know its arcs better than its few members do.
    if !matches!(model.recipe, Recipe::Explore(_)) {
        structure.graph = fitted.graph();
    }
    let mut fit = Fit::new(by, fitted, context.seed);
    fit.provenance.columns = rows.map(|rows| rows.table().offered()).unwrap_or_default();
    Ok(Fitting { fit, structure })
}

/// The model's graph and members, without fitting more than choosing them takes.
pub fn structure(context: Context, model: &Model, rows: Option<&Rows>) -> Result<Structure> {
    let model = &model.stand_in(context.log);
    let (chosen, mut structure) = choose(context, model, rows, FitMethod::Supervised)?;
    if matches!(model.recipe, Recipe::Explore(_)) {
        return Ok(structure);
    }
    let mut networks = Vec::new();
    for (weight, network) in chosen.networks() {
        let network = Arc::new(network.clone());
        networks.push(match (network.target_table(), rows.filter(|_| !model.holds_saved_fit())) {
            (TargetTable::Cells, _) | (_, None) => (weight, network),
            (TargetTable::Logistic(..), Some(rows)) => (
                weight,
                WeightFitter::new(context, &model.name, &network, Some(rows), Weighing::ByClass)?
                    .problem
                    .features
                    .network
                    .clone(),
            ),
        });
    }
    structure.graph = Graph::of(networks.iter().map(|(weight, network)| (*weight, &**network)));
    Ok(structure)
}

/// The joint and (given a target) conditional log-likelihoods of `rows` under a fit's mean parameters.
/// Each is −∞ if some row is impossible.
pub fn log_likelihoods(fit: &NetworkFit, rows: &Rows) -> Result<(f64, Option<f64>)> {
    let network = &*fit.network;
    let log_theta: Vec<f64> = match &fit.target {
        TargetModel::Cells => mean_tables(fit).iter().flatten().map(|cell| cell.ln()).collect(),
        TargetModel::Logistic(table) => return logistic::log_likelihoods(fit, table, rows),
        TargetModel::Boosted(_) | TargetModel::Stack(_) => {
            return Err(Error::new("saved boosted tables have no estimates to list").help("`effects` describes them"));
        }
    };
    let evaluate = |kind| {
        let likelihood = Likelihood::new(network, rows, kind)?;
        let mut tape = likelihood.tape(network);
        // The kernels need a finite stand-in for log 0, and only an impossible row makes the total depend on it.
        let [total, lowered] = [LOG_ZERO, 2.0 * LOG_ZERO].map(|floor| {
            tape.values.iter_mut().zip(&log_theta).for_each(|(value, log)| *value = log.max(floor));
            likelihood.total(&mut tape)
        });
        Ok(if lowered - total < 0.5 * LOG_ZERO { f64::NEG_INFINITY } else { total })
    };
    let conditional = network.target().map(|_| evaluate(LikelihoodKind::Conditional));
    Ok((evaluate(LikelihoodKind::Joint)?, conditional.transpose()?))
}

struct Task<'a> {
    rows: Option<&'a Rows>,
    by: FitMethod,
    effort: Effort,
    purpose: Purpose,
}

impl Task<'_> {
    /// `share` is this part's weight in the whole model.
    fn fit(&self, context: Context, name: &str, chosen: &Chosen, share: f64) -> Result<Fitted> {
        match chosen {
            Chosen::Network(network) => Ok(Fitted::Network(Arc::new(self.fit_network(context, name, network, share)?))),
            Chosen::Loaded(saved) => reuse(context, saved, self.by, name),
            Chosen::Mixture { parts, joint } => Ok(Fitted::Mixture {
                members: self.fit_members(context, parts, |weight| share * weight)?,
                joint: *joint,
            }),
            Chosen::Stack { parts, base } => {
                let (members, rows) = (self.fit_members(context, parts, |_| share)?, self.rows_for(name)?);
                let host = stack::host::of(context, name, &members, rows)?;
                let diagnostics = members.iter().filter_map(|it| it.fitted.diagnostics()).reduce(Diagnostics::combine);
                let target = TargetModel::Stack(Arc::new(StackFit {
                    base: base.clone(),
                    members,
                    by: self.by,
                    seed: context.seed,
                }));
                Ok(Fitted::Network(Arc::new(self.remembering(NetworkFit { target, diagnostics, ..host }))))
            }
            &Chosen::Boosted { ref network, depth, bags } => {
                let rows = self.rows_for(name)?;
                let features = logistic::feature_model(context, name, network, rows)?.0;
                let fit = stack::boost(context, name, network, (depth, bags), rows)?.fit.clone();
                note_boosting(context, name);
                let fit = NetworkFit {
                    target: TargetModel::Boosted(fit.into()),
                    ..NetworkFit::new(features.network, features.tables)
                };
                Ok(Fitted::Network(Arc::new(self.remembering(fit))))
            }
        }
    }

    fn rows_for(&self, name: &str) -> Result<&Rows> {
        self.rows.ok_or_else(|| logistic::needs_rows(name))
    }

    fn fit_members(
        &self,
        context: Context,
        parts: &[ChosenMember],
        share: impl Fn(f64) -> f64 + Sync,
    ) -> Result<Vec<Member>> {
        context.each(parts, |context, part| {
            let fitted = self.fit(context, &part.name, &part.chosen, share(part.weight))?;
            Ok(Member { name: part.name.clone(), weight: part.weight, fitted })
        })
    }

    fn fit_network(&self, context: Context, name: &str, network: &Arc<Network>, share: f64) -> Result<NetworkFit> {
        if self.by.is_conditional() && network.target().is_none() {
            return Err(Error::new(format!("a `{}` fit of {name} needs a target", self.by.name()))
                .help("name the variable to predict with `target`"));
        }
        let fit = match network.target_table() {
            TargetTable::Cells => self.fit_cells(context, name, network, share)?,
            TargetTable::Logistic(..) => self.fit_logistic(context, name, network, share)?,
        };
        Ok(self.remembering(fit))
    }

    /// The fit with its record of the training rows.
    fn remembering(&self, fit: NetworkFit) -> NetworkFit {
        let markers = self.rows.map(|rows| rows.table().markers().clone()).unwrap_or_default();
        let kept = self.rows.filter(|_| self.purpose != Purpose::Evaluation);
        let training = kept.map(|rows| Arc::new(Training::of(&fit.network, &fit.target, rows)));
        let remembering = |fit| NetworkFit { markers: markers.clone(), training: training.clone(), ..fit };
        let ordinary = fit.ordinary.as_deref().map(|ordinary| Arc::new(remembering(ordinary.clone())));
        NetworkFit { ordinary, ..remembering(fit) }
    }

    fn fit_cells(&self, context: Context, name: &str, network: &Arc<Network>, share: f64) -> Result<NetworkFit> {
        let posterior = |kind, demand| match self.rows {
            Some(rows) => {
                let sampled = sampling::posterior(context, name, network, rows, kind, demand)?;
                Ok((sampled.tables.clone(), sampled.diagnostics))
            }
            None => Ok((sampling::prior(network), None)),
        };
        let (tables, diagnostics) = match (self.by, self.rows) {
            (FitMethod::Ml, Some(rows)) => (maximum::joint(context, name, network, rows)?.tables(network), None),
            (FitMethod::Cml, Some(rows)) => (maximum::conditional(context, name, network, rows)?.tables(network), None),
            (FitMethod::Ml | FitMethod::Cml, None)
                if !(0..network.nodes().len()).all(|node| network.is_known(node)) =>
            {
                return Err(Error::new(format!("a `{}` fit of {name} needs rows to learn from", self.by.name()))
                    .help("add a `data` statement"));
            }
            (FitMethod::Supervised, _) => posterior(LikelihoodKind::Conditional, self.demand(share))?,
            _ => posterior(LikelihoodKind::Joint, self.demand(share))?,
        };
        let fit = NetworkFit::new(network.clone(), Vec::new());
        let needs_ordinary = self.by.is_conditional() && self.purpose != Purpose::Tables;
        let ordinary = needs_ordinary.then(|| posterior(LikelihoodKind::Joint, Demand::LIGHT)).transpose()?;
        let ordinary =
            ordinary.map(|(tables, diagnostics)| Arc::new(NetworkFit { tables, diagnostics, ..fit.clone() }));

        Ok(NetworkFit { tables, diagnostics, ordinary, ..fit })
    }

    /// The target's table is the same in the ordinary and the conditional fits, and so is the model of the features.
    fn fit_logistic(&self, context: Context, name: &str, network: &Arc<Network>, share: f64) -> Result<NetworkFit> {
        let weighing =
            if matches!(self.by, FitMethod::Ml | FitMethod::Cml) { Weighing::AsGiven } else { Weighing::ByClass };
        let fitter = WeightFitter::new(context, name, network, self.rows, weighing)?;
        let work = match self.purpose {
            _ if self.effort.draws.is_some() || self.effort.chains.is_some() => f64::INFINITY,
            Purpose::Tables => SAMPLING_FOR_TABLES,
            Purpose::Summary => SAMPLING_FOR_SUMMARIES,
            Purpose::Prediction | Purpose::Evaluation => 0.0,
        };
        let ((weights, sampler), (tables, diagnostics)) = match self.by {
            FitMethod::Ml | FitMethod::Cml => ((fitter.maximum().0, None), (fitter.likeliest_features()?, None)),
            FitMethod::Posterior | FitMethod::Supervised => {
                (fitter.posterior(self.demand(share), work)?, fitter.features(self.demand(share))?)
            }
        };
        Ok(NetworkFit {
            target: TargetModel::Logistic(weights),
            diagnostics: sampler.into_iter().chain(diagnostics).reduce(Diagnostics::combine),
            ..NetworkFit::new(fitter.problem.features.network.clone(), tables)
        })
    }

    fn demand(&self, share: f64) -> Demand {
        let usual = match self.purpose {
            Purpose::Evaluation => Demand::LIGHT,
            // The members of a mixture share its draws out among them.
            Purpose::Prediction | Purpose::Summary if share < 1.0 => {
                Demand { draws: Demand::LIGHT.draws.max((share * Demand::FULL.draws as f64) as usize), ..Demand::LIGHT }
            }
            _ => Demand::FULL,
        };
        usual.unless_asked(self.effort.draws, self.effort.chains)
    }
}

fn note_boosting(context: Context, name: &str) {
    let message = format!(
        "{name} has boosted tables, which are not a posterior: their intervals come from how far their bags disagree"
    );
    context.log.note("boosted-tables", message);
}

/// A saved fit as it is, or the ordinary posterior that a conditional one holds.
pub(super) fn reuse(context: Context, saved: &Fit, by: FitMethod, name: &str) -> Result<Fitted> {
    let found = if by == saved.by {
        Some(saved.fitted.clone())
    } else {
        ordinary(&saved.fitted, saved.by).filter(|_| by == FitMethod::Posterior)
    };
    let mut diagnostics = found.iter().flat_map(Fitted::networks).filter_map(|(_, fit)| fit.diagnostics);
    if let Some(unsettled) = diagnostics.find(|diagnostics| !diagnostics.converged) {
        let trouble = describe_trouble(unsettled, Demand::FULL, 1);
        context.log.warn("sampler", format!("{name} was saved although it may be inaccurate: {trouble}"));
    }
    if saved.fitted.networks().iter().any(|(_, fit)| fit.target.is_boosted()) {
        note_boosting(context, name);
    }
    if saved.fitted.networks().iter().any(|(_, fit)| fit.target.is_approximate()) {
        let message = format!("{name} was saved with a Gaussian approximation to the posterior of its weights");
        context.log.note("gaussian-weights", message);
    }
    found.ok_or_else(|| {
        let saved = saved.by.name();
        Error::new(format!("{name} was saved as a `{saved}` fit, and cannot be fitted again by `{}`", by.name()))
            .help(format!("ask for `by {saved}`"))
    })
}

/// The ordinary posteriors of the networks, if each holds one.
fn ordinary(fitted: &Fitted, by: FitMethod) -> Option<Fitted> {
    Some(match fitted {
        Fitted::Network(fit) => Fitted::Network(match fit.target {
            TargetModel::Cells => fit.ordinary.clone()?,
            TargetModel::Logistic(_) | TargetModel::Boosted(_) => (by == FitMethod::Supervised).then(|| fit.clone())?,
            // Its weights were learned for these very members, so it has one distribution whatever is asked.
            TargetModel::Stack(_) => fit.clone(),
        }),
        Fitted::Mixture { members, joint } => {
            let convert = |old: &Member| Some(Member { fitted: ordinary(&old.fitted, by)?, ..old.clone() });
            Fitted::Mixture { members: members.iter().map(convert).collect::<Option<_>>()?, joint: *joint }
        }
    })
}
