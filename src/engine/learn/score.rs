//! The kinds of score, and a score with its error.

use bnql_base::math::softmax;
use serde::Serialize;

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
    #[doc(hidden)]
    pub const ALL: [Self; 7] =
        [Self::Marginal, Self::Conditional, Self::Prequential, Self::Supervised, Self::Bic, Self::Aic, Self::Loo];

    /// What `score` gives without `by`.
    #[doc(hidden)]
    pub const USUAL: [Self; 4] = [Self::Marginal, Self::Conditional, Self::Prequential, Self::Supervised];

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
    #[doc(hidden)]
    pub fn is_joint(self) -> bool {
        matches!(self, Self::Marginal | Self::Bic | Self::Aic)
    }
}

/// One score of one model.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Score {
    /// The score; larger is better.
    pub value: f64,
    /// Its Monte Carlo standard error; 0 when it is exact or a deterministic approximation.
    pub se: f64,
    /// How it was found, such as `"exact"` or `"annealing"`. `"variational"` is an approximation.
    pub method: &'static str,
    /// The model's share of exp(score) among those compared.
    pub weight: f64,
    /// False when the value may be further off than `se` suggests; a warning or note then says why.
    pub reliable: bool,
    /// What `method` names.
    #[serde(skip)]
    #[doc(hidden)]
    pub estimator: Estimator,
}

impl Score {
    /// A score with no Monte Carlo error.
    #[doc(hidden)]
    pub fn new(value: f64, estimator: Estimator) -> Self {
        Self { value, se: 0.0, method: estimator.name(), weight: 1.0, reliable: true, estimator }
    }

    #[doc(hidden)]
    pub fn is_exact(&self) -> bool {
        self.estimator == Estimator::Exact
    }
}

/// A way to find a score. `docs/scores-and-fits.md` describes each.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Estimator {
    Exact,
    Annealing,
    Smc,
    Particles,
    Orders,
    Quadrature,
    Psis,
    Em,
    Maximum,
    Variational,
}

impl Estimator {
    fn name(self) -> &'static str {
        match self {
            Self::Exact => "exact",
            Self::Annealing => "annealing",
            Self::Smc => "smc",
            Self::Particles => "particles",
            Self::Orders => "orders",
            Self::Quadrature => "quadrature",
            Self::Psis => "psis",
            Self::Em => "em",
            Self::Maximum => "maximum",
            Self::Variational => "variational",
        }
    }
}

/// Fills in each score's share of exp(score).
pub fn with_weights(scores: Vec<Score>) -> Vec<Score> {
    let weights = softmax(&scores.iter().map(|score| score.value).collect::<Vec<_>>());
    scores.into_iter().zip(weights).map(|(score, weight)| Score { weight, ..score }).collect()
}

/// The first of the best scores.
pub fn best(scores: &[Score]) -> usize {
    (0..scores.len()).fold(0, |best, index| if scores[index].value > scores[best].value { index } else { best })
}
