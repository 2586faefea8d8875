//! What a fit keeps of its sampler's run.

use serde::{Deserialize, Serialize};

use crate::infer::Draws;

/// How well a sampler did.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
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
    pub(crate) fn of(found: &Draws, chains: usize) -> Self {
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
    pub(crate) fn combine(a: Self, b: Self) -> Self {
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
