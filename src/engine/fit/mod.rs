//! A fitted model as plain data: everything that prediction needs, and no training rows.

pub mod effects;
pub mod summary;
mod table;

use std::sync::Arc;

use bnql_model::data::{Markers, Rows};
use bnql_model::ir::Network;
use serde::{Deserialize, Serialize};

pub use self::summary::Summary;
pub use self::table::{TablePosterior, draw_count};
use crate::infer::Draws;
use crate::logistic::{FittedTerm, LogisticFit};

/// One network, fitted.
#[derive(Debug, Clone, PartialEq)]
pub struct NetworkFit {
    pub network: Arc<Network>,
    /// One for each node.
    pub tables: Vec<TablePosterior>,
    /// Present when any of `tables` was sampled.
    pub diagnostics: Option<Diagnostics>,
    /// For a conditional fit, the ordinary posterior of the same graph, which supplies p(x) for missing features.
    /// Its draws, if it has any, may differ in number from those of `tables`.
    pub ordinary: Option<Arc<NetworkFit>>,
    /// How the training table marked missing cells, so that new rows are read in the same way.
    pub markers: Markers,
    /// None without training rows, in a fold, and for a fit that was saved in version 1.
    pub training: Option<Arc<Training>>,
}

impl NetworkFit {
    /// Tables with no history.
    pub fn new(network: Arc<Network>, tables: Vec<TablePosterior>) -> Self {
        Self { network, tables, diagnostics: None, ordinary: None, markers: Markers::default(), training: None }
    }

    /// The target's table, if it is a logistic one.
    pub fn logistic(&self) -> Option<&Arc<LogisticFit>> {
        if let TablePosterior::Logistic(fit) = &self.tables[self.network.target()?] { Some(fit) } else { None }
    }

    /// The number of draws in the tables that have cells, if any of them was sampled.
    pub fn draw_count(&self) -> Option<usize> {
        draw_count(&self.tables)
    }
}

/// One member of a mixture.
#[derive(Debug, Clone, PartialEq)]
pub struct Member {
    pub name: String,
    /// Positive; a mixture's weights sum to 1.
    pub weight: f64,
    pub fitted: Fitted,
}

/// A fitted network, or a mixture of fits.
#[derive(Debug, Clone, PartialEq)]
pub enum Fitted {
    Network(Arc<NetworkFit>),
    /// With `joint`, the members' p(x, y) are mixed rather than their p(y | x). A conditional fit has no p(x), and keeps
    /// the rule only for the ordinary posterior that it holds.
    Mixture {
        members: Vec<Member>,
        joint: bool,
    },
}

impl Fitted {
    /// Those of all the networks that were sampled, as one.
    pub fn diagnostics(&self) -> Option<Diagnostics> {
        self.networks().iter().filter_map(|(_, fit)| fit.diagnostics).reduce(Diagnostics::combine)
    }

    /// Every network with its overall weight.
    pub fn networks(&self) -> Vec<(f64, &Arc<NetworkFit>)> {
        match self {
            Self::Network(fit) => vec![(1.0, fit)],
            Self::Mixture { members, .. } => members
                .iter()
                .flat_map(|member| member.fitted.networks().into_iter().map(|(w, fit)| (w * member.weight, fit)))
                .collect(),
        }
    }
}

/// A fitted model: all that a `.bnm` file holds.
#[derive(Debug, Clone, PartialEq)]
pub struct Fit {
    pub by: FitMethod,
    pub fitted: Fitted,
    /// The markers of the first network, which serve for the target.
    pub markers: Markers,
    /// Seeds any draws that prediction makes, so that a saved fit predicts exactly as the original did.
    pub seed: u64,
}

/// A way to fit the tables of a network.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum FitMethod {
    /// Maximum joint likelihood.
    Ml,
    /// The ordinary posterior.
    Posterior,
    /// Maximum conditional likelihood.
    Cml,
    /// The supervised posterior.
    Supervised,
}

impl FitMethod {
    #[doc(hidden)]
    pub const ALL: [Self; 4] = [Self::Ml, Self::Posterior, Self::Cml, Self::Supervised];

    /// The word that follows `by`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Ml => "ml",
            Self::Posterior => "posterior",
            Self::Cml => "cml",
            Self::Supervised => "supervised",
        }
    }

    /// Whether the fit describes p(y | x) alone.
    #[doc(hidden)]
    pub fn is_conditional(self) -> bool {
        matches!(self, Self::Cml | Self::Supervised)
    }
}

/// How well a sampler did.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Diagnostics {
    /// Draws kept, over all chains.
    pub draws: usize,
    /// The number of chains.
    pub chains: usize,
    /// Divergent transitions among the kept draws.
    pub divergences: usize,
    /// The smallest rank-normalised bulk effective sample size.
    pub min_ess: f64,
    /// The smallest effective sample size of a 5% or 95% quantile, which backs the intervals. None for a fit that was
    /// saved in version 1.
    pub min_tail_ess: Option<f64>,
    /// The largest rank-normalised split R-hat.
    pub max_rhat: f64,
    /// Gradient evaluations, with mode finding, warm-up and discarded attempts.
    pub gradients: u64,
    /// Whether there were no divergences, R-hat was at most 1.01 and both kinds of ESS at least 400. Draws for mean
    /// probabilities alone need less.
    pub converged: bool,
}

impl Diagnostics {
    #[doc(hidden)]
    pub fn of(found: &Draws, chains: usize) -> Self {
        Self {
            draws: found.points.len(),
            chains,
            divergences: found.divergences,
            min_ess: found.convergence.ess,
            min_tail_ess: Some(found.convergence.tail_ess),
            max_rhat: found.convergence.rhat,
            gradients: found.gradients,
            converged: found.converged,
        }
    }

    /// The work of two samplers added up, with the worse of their verdicts.
    #[doc(hidden)]
    pub fn combine(a: Self, b: Self) -> Self {
        Self {
            draws: a.draws.saturating_add(b.draws),
            chains: a.chains.saturating_add(b.chains),
            divergences: a.divergences.saturating_add(b.divergences),
            min_ess: a.min_ess.min(b.min_ess),
            min_tail_ess: a.min_tail_ess.zip(b.min_tail_ess).map(|(a, b)| a.min(b)),
            max_rhat: a.max_rhat.max(b.max_rhat),
            gradients: a.gradients.saturating_add(b.gradients),
            converged: a.converged && b.converged,
        }
    }
}

/// The counts of a larger interaction would outweigh the rest of a saved fit.
const TERM_CELLS: f64 = 2500.0;

#[derive(Debug, Clone, PartialEq)]
pub struct Training {
    /// The rows, with counts multiplied out.
    pub rows: u64,
    /// Contingency tables of the rows complete in some nodes, the last changing fastest: one for each node that is not
    /// hidden, and one for the features of each look-up of p(y | x) that reads several.
    pub margins: Vec<(Vec<usize>, Arc<[f64]>)>,
    /// Each binned node, with its least and its greatest number.
    pub ranges: Vec<(usize, [f64; 2])>,
}

impl Training {
    pub fn of(network: &Network, logistic: Option<&LogisticFit>, rows: &Rows) -> Self {
        let mut sets: Vec<Vec<usize>> = (0..network.nodes().len()).map(|node| vec![node]).collect();
        if let (Some(target), Some(logistic)) = (network.target(), logistic) {
            let nodes = |term: FittedTerm| term.parents().iter().map(|&at| network.parents(target)[at]).collect();
            let is_small =
                |set: &Vec<usize>| set.iter().map(|&node| network.size(node) as f64).product::<f64>() <= TERM_CELLS;
            sets.extend(logistic.terms().map(nodes).filter(|set: &Vec<usize>| set.len() > 1 && is_small(set)));
        } else if let Some(target) = network.target() {
            let features = |node: usize| network.family(node).filter(|&member| member != target).collect::<Vec<_>>();
            sets.extend(network.logit_tables(target).map(|table| features(table.node)).filter(|set| set.len() > 1));
        }
        let margin = |nodes: Vec<usize>| {
            let variables: Vec<_> = nodes.iter().map(|&node| network.variable(node)).collect();
            let counts = variables.iter().all(|variable| !variable.hidden).then(|| rows.counts(&variables));
            Some((nodes, counts?.ok()?))
        };
        let binned = (0..network.nodes().len()).filter(|&node| network.variable(node).cuts.is_some());
        let ranges = binned.filter_map(|node| Some((node, rows.range(&network.variable(node).name)?.into()))).collect();
        Self { rows: rows.total(), margins: sets.into_iter().filter_map(margin).collect(), ranges }
    }

    pub fn range(&self, node: usize) -> Option<(f64, f64)> {
        self.ranges.iter().find(|(own, _)| *own == node).map(|&(_, ends)| ends.into())
    }

    pub fn counts(&self, nodes: &[usize]) -> Option<&[f64]> {
        self.margins.iter().find(|(own, _)| own == nodes).map(|(_, counts)| &counts[..])
    }
}
