//! A fitted model as plain data: everything that prediction needs, and no training rows.

mod diagnostics;
pub(crate) mod effects;
mod method;
pub(crate) mod summary;
mod table;
mod training;

use std::sync::Arc;

pub use self::diagnostics::Diagnostics;
pub use self::method::FitMethod;
pub use self::summary::Summary;
pub(crate) use self::table::{TablePosterior, draw_count};
pub(crate) use self::training::Training;
use crate::data::Markers;
use crate::ir::Network;
use crate::logistic::LogisticFit;

/// One network, fitted.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct NetworkFit {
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
pub(crate) struct Member {
    pub name: String,
    /// Positive; a mixture's weights sum to 1.
    pub weight: f64,
    pub fitted: Fitted,
}

/// A fitted network, or a mixture of fits.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Fitted {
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

/// A fitted model: all that a `.bnm` file holds. A [`Learner`](crate::Learner) makes one.
#[derive(Debug, Clone, PartialEq)]
pub struct Fit {
    pub(crate) by: FitMethod,
    pub(crate) fitted: Fitted,
    /// The markers of the first network, which serve for the target.
    pub(crate) markers: Markers,
    /// Seeds any draws that prediction makes, so that a saved fit predicts exactly as the original did.
    pub(crate) seed: u64,
}
