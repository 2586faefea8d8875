//! What a model expression evaluates to on one set of training rows.

use std::sync::Arc;

use serde::Serialize;

use crate::fit::Fit;
use crate::ir::Network;

/// A way to score a model. Larger is better, on the scale of natural logarithms.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ScoreKind {
    /// log p(x, y | M).
    Marginal,
    /// log p(y | x, M) under the joint model.
    Conditional,
    /// The sum of log p(y | x, earlier rows, M).
    Prequential,
    /// The normalising constant of the supervised posterior.
    Supervised,
    /// The largest joint log-likelihood, less half the parameters times log n.
    Bic,
    /// The largest joint log-likelihood, less the parameters.
    Aic,
    /// The leave-one-out conditional log score of the supervised posterior.
    Loo,
}

impl ScoreKind {
    pub(crate) const ALL: [Self; 7] =
        [Self::Marginal, Self::Conditional, Self::Prequential, Self::Supervised, Self::Bic, Self::Aic, Self::Loo];

    /// The word that follows `by`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Marginal => "marginal",
            Self::Conditional => "conditional",
            Self::Prequential => "prequential",
            Self::Supervised => "supervised",
            Self::Bic => "bic",
            Self::Aic => "aic",
            Self::Loo => "loo",
        }
    }

    /// Whether the score is about all the columns, so that it compares only models with the same bins.
    pub(crate) fn is_joint(self) -> bool {
        matches!(self, Self::Marginal | Self::Bic | Self::Aic)
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Model {
    /// The declared name, or else the call: `kdb(k = 1)`.
    pub name: String,
    pub recipe: Recipe,
    /// Whether the target's column shaped the graph or the bins, which makes a score on the same rows optimistic.
    pub saw_target: bool,
}

#[derive(Debug, Clone)]
pub(crate) enum Recipe {
    /// Nodes are the table's variables in column order, and then any others that the model mentions.
    Network(Arc<Network>),
    /// At least one member.
    Select {
        members: Vec<Model>,
        by: ScoreKind,
    },
    /// At least one member. No score means equal weights.
    Average {
        members: Vec<Model>,
        by: Option<ScoreKind>,
        joint: bool,
    },
    Search(Box<Search>),
    /// A saved fit.
    Loaded(Arc<Fit>),
}

#[derive(Debug, Clone)]
pub(crate) struct Search {
    /// A network, or a recipe that comes down to one (`select` or `search`).
    pub start: Model,
    pub by: ScoreKind,
    pub max_parents: usize,
    /// (parent, child) arcs that every graph has.
    pub keep: Vec<(String, String)>,
    /// (parent, child) arcs that no graph has.
    pub forbid: Vec<(String, String)>,
}
