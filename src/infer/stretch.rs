//! What a sampler is asked to run, and what it gives back.

use super::{Gaussian, LogDensity};

#[derive(Debug, Clone, Copy)]
pub(super) struct Stretch {
    pub draws: usize,
    /// Iterations for each draw kept.
    pub thin: usize,
    pub step: f64,
}

/// One chain's stretch.
#[derive(Default)]
pub(super) struct Trace {
    pub points: Vec<Vec<f64>>,
    pub divergences: usize,
    pub gradients: u64,
    /// The step size at the end, which NUTS adapts.
    pub step: f64,
    /// The mean chance of acceptance, for a sampler that does not adapt.
    pub acceptance: f64,
}

/// The work that a meter is told of for each iteration, whose real length is not known beforehand.
pub(super) fn nominal_work<D: LogDensity>(density: &D, gaussian: &Gaussian) -> f64 {
    10.0 * (density.cost() + gaussian.cost())
}
