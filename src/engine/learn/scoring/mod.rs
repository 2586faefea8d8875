//! The scores of one network, and how scores combine.

mod integral;
mod loo;
mod particles;
mod prequential;
mod race;

use std::sync::Arc;

use bnql_base::diagnostic::{Error, Log, Result};
use bnql_base::math::sort::Order;
use bnql_base::math::{log_sum_exp, softmax};
use bnql_model::data::Rows;
use bnql_model::ir::TargetTable;
use bnql_model::ir::{Network, TableKind};

pub use self::prequential::from_counts as prequential_from_counts;
pub use self::race::race;
use super::logistic::{Weighing, WeightFitter};
use super::problem::Problem;
use super::score::Estimator;
use super::{Hypothesis, Score, ScoreKind, maximum};
use crate::dirichlet::LikelihoodKind;
use crate::infer::Demand;
use crate::policy::scores::*;
use crate::run::Effort;
use crate::run::{Context, Key};

/// Which score to compute, on which rows, and how well.
#[derive(Clone, Copy)]
pub struct Scorer<'a> {
    pub kind: ScoreKind,
    pub rows: &'a Rows,
    pub precision: f64,
    pub budget: f64,
    orders: Option<usize>,
    /// The draws that `loo` starts with.
    demand: Demand,
    /// Whether falling short of the precision calls for a warning.
    is_reported: bool,
}

impl<'a> Scorer<'a> {
    pub fn for_reporting(kind: ScoreKind, rows: &'a Rows, options: Effort) -> Self {
        let usual = if kind == ScoreKind::Conditional { CONDITIONAL_PRECISION } else { PRECISION };
        let precision = options.precision.unwrap_or(usual);
        let budget = BUDGET * (usual / precision).powi(2).clamp(1.0, MOST_PATIENCE);
        let demand = Demand::FULL.unless_asked(options.draws, options.chains);
        Self { kind, rows, precision, budget, orders: options.orders, demand, is_reported: true }
    }

    pub fn for_choosing(kind: ScoreKind, rows: &'a Rows) -> Self {
        let precision = if kind == ScoreKind::Conditional { CONDITIONAL_PRECISION } else { CHOICE_PRECISION };
        Self { kind, rows, precision, budget: CHOICE_BUDGET, orders: None, demand: Demand::LIGHT, is_reported: false }
    }

    /// For one of many graphs whose errors average out.
    pub fn among_many(self, precision: f64) -> Self {
        Self { precision, budget: self.budget / 10.0, ..self }
    }

    /// `name` is the model's, for messages.
    pub fn score(&self, context: Context, name: &str, network: &Arc<Network>) -> Result<Score> {
        if !self.kind.is_joint() && network.target().is_none() {
            return Err(Error::new(format!("the `{}` score of {name} needs a target", self.kind.name()))
                .help("name the variable to predict with `target`, or ask for `by marginal`"));
        }
        if self.kind == ScoreKind::Loo && self.rows.is_weighted() {
            return Err(Error::new(
                "the `loo` score leaves out one of many equal rows, so it cannot use sampling weights",
            )
            .help("compare the models by `supervised`, or with `evaluate`"));
        }
        let key =
            Key::new(network, self.rows, (self.kind, self.precision, self.budget, self.orders, self.demand, name));
        let found = context.cache.get(&key, || {
            let log = Log::default();
            Ok(((self.compute(Context { log: &log, ..context }, name, network)?, log), 0))
        })?;
        let (score, log) = &*found;
        context.log.absorb(log);
        if self.is_reported
            && self.kind != ScoreKind::Loo
            && self.orders.is_none_or(|_| self.kind != ScoreKind::Prequential)
        {
            self.warn_if_short(context, name, *score);
        }
        Ok(*score)
    }

    /// The score of "one of these holds".
    pub fn score_any(&self, context: Context, name: &str, hypotheses: &[Hypothesis]) -> Result<Score> {
        Ok(mixture(hypotheses, &race(context, name, hypotheses, *self)?))
    }

    fn compute(&self, context: Context, name: &str, network: &Arc<Network>) -> Result<Score> {
        match network.target_table() {
            TargetTable::Cells => self.of_cells(context, name, network),
            TargetTable::Logistic(target, _) => self.of_logistic(context, name, network, target),
        }
    }

    fn of_cells(&self, context: Context, name: &str, network: &Arc<Network>) -> Result<Score> {
        let integral = |kind, precision| -> Result<Score> {
            Ok(integral::score(context, &*Problem::shared(context, network, self.rows, kind)?, precision, self.budget))
        };
        match self.kind {
            ScoreKind::Marginal => integral(LikelihoodKind::Joint, self.precision),
            ScoreKind::Supervised => integral(LikelihoodKind::Conditional, self.precision),
            ScoreKind::Conditional => {
                if is_diagnostic(network, self.rows) {
                    return integral(LikelihoodKind::Conditional, self.precision);
                }
                let joint = integral(LikelihoodKind::Joint, 0.4 * self.precision)?;
                let left = (self.precision.powi(2) - joint.se.powi(2)).max(0.5 * self.precision.powi(2));
                let features = integral(LikelihoodKind::Features, left.sqrt())?;
                let estimator = if features.is_exact() { joint.estimator } else { features.estimator };
                let (se, reliable) = (joint.se.hypot(features.se), joint.reliable && features.reliable);
                Ok(Score { se, reliable, ..Score::new(joint.value - features.value, estimator) })
            }
            ScoreKind::Prequential => prequential::score(context, self, network),
            ScoreKind::Loo => loo::score(context, self, name, network),
            ScoreKind::Bic | ScoreKind::Aic => {
                let maximum = maximum::joint(context, name, network, self.rows)?;
                let free = |node: usize| match network.table(node) {
                    TableKind::Known(_) | TableKind::Logistic => 0,
                    TableKind::Dirichlet(cells) => {
                        cells.iter().filter(|&&count| count > 0.0).count() - network.rows(node)
                    }
                };
                let parameters: usize = (0..network.nodes().len()).map(free).sum();
                let penalty = self.price_of_a_parameter() * parameters as f64;
                Ok(Score::new(
                    maximum.log_likelihood - penalty,
                    if maximum.is_exact { Estimator::Exact } else { Estimator::Em },
                ))
            }
        }
    }

    /// A logistic target has no children, so its three conditional scores are one, and a joint score adds the
    /// features'.
    fn of_logistic(&self, context: Context, name: &str, network: &Arc<Network>, target: usize) -> Result<Score> {
        let fitter = WeightFitter::new(context, name, network, Some(self.rows), Weighing::AsGiven)?;
        let evidence = |precision: f64| {
            let key = Key::new(network, self.rows, ("evidence", precision, self.budget));
            context.cache.get(&key, || Ok((fitter.evidence(precision, self.budget, &context), 0))).map(|score| *score)
        };
        let own = match self.kind {
            ScoreKind::Loo => return loo::of_logistic(context, self, name, &fitter),
            ScoreKind::Bic | ScoreKind::Aic => {
                let penalty = self.price_of_a_parameter() * fitter.parameters() as f64;
                Score::new(fitter.maximum().1 - penalty, Estimator::Maximum)
            }
            _ => evidence(self.precision)?,
        };
        if !self.kind.is_joint() {
            return Ok(own);
        }
        let others = self.compute(context, name, &Arc::new(network.features(target)))?;
        // That network gave each row's class an equal chance.
        let labelled = self.rows.present(network.variable(target))?;
        let value = own.value + others.value + labelled * (network.size(target) as f64).ln();
        Ok(Score { value, se: own.se.hypot(others.se), reliable: own.reliable && others.reliable, ..own })
    }

    /// What `bic` or `aic` charges for each parameter.
    pub fn price_of_a_parameter(&self) -> f64 {
        if self.kind == ScoreKind::Bic { 0.5 * self.rows.effective_size().max(1.0).ln() } else { 1.0 }
    }

    fn warn_if_short(&self, context: Context, name: &str, score: Score) {
        let (kind, se) = (self.kind.name(), score.se);
        let remedy = "Compare the models by `evaluate` or by `prequential`, or use fewer parameters or a larger alpha";
        if !score.reliable {
            let message = format!(
                "the {kind} score of {name} cannot be trusted: its estimates still disagreed when the budget \
                 ended, or its prior is too weak to integrate, and it may be off by {se:.1} or more. {remedy}"
            );
            context.log.warn("unreliable-score", message);
        } else if se > self.precision {
            let wanted = self.precision;
            let message = format!(
                "the {kind} score of {name} has a standard error of {se:.3}; the budget ended before it reached {wanted}. \
                 Ask for a larger `precision` if that is enough"
            );
            context.log.warn("imprecise-score", message);
        }
    }
}

/// The score of "one of these holds": log Σ prior × exp(score).
pub fn mixture(hypotheses: &[Hypothesis], scores: &[Score]) -> Score {
    let terms: Vec<f64> = hypotheses.iter().zip(scores).map(|(one, score)| one.prior.ln() + score.value).collect();
    let shares = softmax(&terms);
    let se = shares.iter().zip(scores).map(|(share, score)| (share * score.se).powi(2)).sum::<f64>().sqrt();
    let mut weighty: Vec<(f64, &Score)> = shares.into_iter().zip(scores).filter(|&(share, _)| share > 1e-6).collect();
    // The method named is that of the heaviest member that is not exact.
    weighty.order_by(|a, b| a.1.is_exact().cmp(&b.1.is_exact()).then(b.0.total_cmp(&a.0)));
    let reliable = weighty.iter().all(|&(share, score)| score.reliable || share < 0.01);
    let estimator = weighty.first().map_or(Estimator::Exact, |(_, score)| score.estimator);
    Score { se, reliable, ..Score::new(log_sum_exp(&terms), estimator) }
}

/// Fails when the networks do not all describe the same columns in the same bins. `what` is what needs them to.
pub fn check_comparable<'a>(what: &str, networks: impl Iterator<Item = &'a Network>) -> Result<()> {
    let mut cuts = rustc_hash::FxHashMap::default();
    let mut variables = networks.flat_map(Network::nodes).map(|node| &node.variable);
    match variables.find(|variable| *cuts.entry(&variable.name).or_insert(variable.cuts()) != variable.cuts()) {
        Some(variable) => {
            Err(Error::new(format!("{what} cannot compare models with different bins for `{}`", variable.name))
                .help("give them the same bins, or use a score of the target alone, such as `supervised`"))
        }
        None => Ok(()),
    }
}

/// Whether the target has no children and its parents are always seen. All three scores of the target are then one
/// closed form, whatever else is missing.
fn is_diagnostic(network: &Network, rows: &Rows) -> bool {
    network.target().is_some_and(|target| {
        let is_complete = |&parent: &usize| rows.missing(network.variable(parent)) == 0;
        network.children(target).is_empty() && network.parents(target).iter().all(is_complete)
    })
}
