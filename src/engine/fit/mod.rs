//! A fitted model as plain data: everything that prediction needs, and no training rows.

pub mod simulate;
pub mod summary;

use std::sync::Arc;

use bnql_model::data::{Markers, Rows};
use bnql_model::ir::Network;
use bnql_model::ir::{Graph, Role};
use serde::{Deserialize, Serialize};

pub use self::summary::Summary;
use crate::boosted::BoostedFit;
use crate::infer::Draws;
use crate::log_odds::scorecard::Gap;
use crate::logistic::LogisticFit;
use crate::stack::StackFit;
pub use crate::tables::{TablePosterior, draw_count};

/// What gives the probability of the target. Match on it with no wildcard, so that the compiler lists every place that
/// a new kind must handle.
#[derive(Debug, Clone, PartialEq)]
pub enum TargetModel {
    /// The network's tables of cells, by Bayes' rule. A network without a target is of this kind too.
    Cells,
    /// A sum of terms. The network's tables are then the one model of the features, whatever the method of fitting.
    Logistic(Arc<LogisticFit>),
    /// This kind and the next have such a network too. They read a row as it is recorded, with its missing cells.
    Boosted(Arc<BoostedFit>),
    Stack(Arc<StackFit>),
}

impl TargetModel {
    /// Whether its draws are from a Gaussian approximation.
    pub fn is_approximate(&self) -> bool {
        match self {
            Self::Cells | Self::Boosted(_) => false,
            Self::Logistic(table) => table.draws.is_mirrored,
            Self::Stack(stack) => stack.targets().any(Self::is_approximate),
        }
    }

    /// Whether it is boosted tables, or has some among its members.
    pub fn is_boosted(&self) -> bool {
        match self {
            Self::Cells | Self::Logistic(_) => false,
            Self::Boosted(_) => true,
            Self::Stack(stack) => stack.targets().any(Self::is_boosted),
        }
    }

    /// The number of its own draws, which are apart from those of the tables of cells.
    pub fn draw_count(&self) -> Option<usize> {
        match self {
            Self::Cells => None,
            Self::Logistic(table) => Some(table.draws.count()),
            Self::Boosted(_) | Self::Stack(_) => Some(crate::boosted::policy::DRAWS),
        }
    }
}

/// One network, fitted.
#[derive(Debug, Clone, PartialEq)]
pub struct NetworkFit {
    pub network: Arc<Network>,
    /// One for each node.
    pub tables: Vec<TablePosterior>,
    pub target: TargetModel,
    /// Present when any of `tables` was sampled.
    pub diagnostics: Option<Diagnostics>,
    /// For a conditional fit of cells, the ordinary posterior of the same graph, which supplies p(x) for missing
    /// features. Its draws, if it has any, may differ in number from those of `tables`.
    pub ordinary: Option<Arc<NetworkFit>>,
    /// How the training table marked missing cells, so that new rows are read in the same way.
    pub markers: Markers,
    /// None without training rows, in a fold, and for a fit that was saved in version 1.
    pub training: Option<Arc<Training>>,
}

impl NetworkFit {
    /// Tables with no history.
    pub fn new(network: Arc<Network>, tables: Vec<TablePosterior>) -> Self {
        Self {
            network,
            tables,
            target: TargetModel::Cells,
            diagnostics: None,
            ordinary: None,
            markers: Markers::default(),
            training: None,
        }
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
    /// With `joint`, the members' p(x, y) are mixed rather than their p(y | x). A conditional fit has no p(x), and
    /// keeps the rule only for the ordinary posterior that it holds.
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

    /// The union of the networks' graphs.
    pub fn graph(&self) -> Graph {
        Graph::of(self.networks().into_iter().map(|(weight, fit)| (weight, &*fit.network)))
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
    pub provenance: Provenance,
}

/// What a fit remembers of its table, beside what it learned.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Provenance {
    /// The columns that were offered as features, in order, with any that were left out as unusable. It is empty for a
    /// fit that was saved in version 1 or 2.
    pub columns: Vec<String>,
    /// The gap, on real rows, of the points that the fit gets once those rows are gone.
    pub gap: Option<Gap>,
}

impl Fit {
    /// A fit that remembers nothing of its table.
    pub fn new(by: FitMethod, fitted: Fitted, seed: u64) -> Self {
        let markers = fitted.networks().first().map(|(_, fit)| fit.markers.clone()).unwrap_or_default();
        Self { by, fitted, markers, seed, provenance: Provenance::default() }
    }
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
    /// The algorithm that made the draws. None for a saved fit that does not say.
    pub sampler: Option<Sampler>,
}

/// An algorithm that draws from a posterior.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Sampler {
    /// Hamiltonian Monte Carlo, with trajectories of a set length.
    Hmc,
    /// The No-U-Turn sampler, which takes over where those mix poorly.
    Nuts,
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
            sampler: Some(if found.used_nuts { Sampler::Nuts } else { Sampler::Hmc }),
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
            sampler: a.sampler.max(b.sampler),
        }
    }
}

/// The counts of a larger interaction would outweigh the rest of a saved fit.
const TERM_CELLS: f64 = 2500.0;

#[derive(Debug, Clone, PartialEq)]
pub struct Training {
    /// The rows, with counts multiplied out, or under sampling weights their effective number.
    pub rows: f64,
    /// Contingency tables of the rows complete in some nodes, the last changing fastest: one for each node that is not
    /// hidden, and one for the features of each look-up of p(y | x) that reads several.
    pub margins: Vec<(Vec<usize>, Arc<[f64]>)>,
    /// Each binned node, with its least and its greatest number.
    pub ranges: Vec<(usize, [f64; 2])>,
    /// The node of each `linear` term, with the number that each of its states stands for.
    pub positions: Vec<(usize, Vec<f64>)>,
}

impl Training {
    pub fn of(network: &Network, model: &TargetModel, rows: &Rows) -> Self {
        let mut sets: Vec<Vec<usize>> = (0..network.nodes().len()).map(|node| vec![node]).collect();
        if let Some(target) = network.target() {
            let read: Vec<Vec<usize>> = match model {
                TargetModel::Cells => {
                    let features = |node: usize| network.family(node).filter(|&member| member != target).collect();
                    network.logit_tables(target).map(|table| features(table.node)).collect()
                }
                TargetModel::Boosted(_) | TargetModel::Stack(_) => Vec::new(),
                TargetModel::Logistic(table) => {
                    let cells = |set: &[usize]| set.iter().map(|&node| network.size(node) as f64).product::<f64>();
                    table.terms().map(|term| term.nodes(network)).filter(|set| cells(set) <= TERM_CELLS).collect()
                }
            };
            sets.extend(read.into_iter().filter(|set| set.len() > 1));
        }
        let margin = |nodes: Vec<usize>| {
            if let Role::Missing { of } = network.roles()[nodes[0]] {
                let present = rows.present(network.variable(of)).ok()?;
                let missing =
                    if rows.missing(network.variable(of)) == 0 { 0.0 } else { rows.effective_size() - present };
                return Some((nodes, [present, missing.max(0.0)].into()));
            }
            let variables: Vec<_> = nodes.iter().map(|&node| network.variable(node)).collect();
            let counts = variables.iter().all(|variable| !variable.hidden).then(|| rows.counts(&variables));
            Some((nodes, counts?.ok()?))
        };
        let binned = (0..network.nodes().len()).filter(|&node| network.variable(node).cuts().is_some());
        let ranges = binned.filter_map(|node| Some((node, rows.range(&network.variable(node).name)?.into()))).collect();
        let values =
            |node: usize| (node, rows.positions(network.variable(node)).into_iter().map(|it| it.value).collect());
        let positions = network.straight_parents().into_iter().map(values).collect();
        Self { rows: rows.effective_size(), margins: sets.into_iter().filter_map(margin).collect(), ranges, positions }
    }

    pub fn range(&self, node: usize) -> Option<(f64, f64)> {
        self.ranges.iter().find(|(own, _)| *own == node).map(|&(_, ends)| ends.into())
    }

    pub fn counts(&self, nodes: &[usize]) -> Option<&[f64]> {
        self.margins.iter().find(|(own, _)| own == nodes).map(|(_, counts)| &counts[..])
    }
}
