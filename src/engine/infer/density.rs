//! The one seam between models and algorithms.

use bnql_base::random::Stream;

use super::BlockMatrix;

/// A log density at one point, in its two parts.
#[derive(Debug, Clone, Copy, Default)]
pub struct Parts {
    pub prior: f64,
    pub likelihood: f64,
}

impl Parts {
    pub fn total(self) -> f64 {
        self.prior + self.likelihood
    }
}

/// A normalised prior times a likelihood, on unconstrained coordinates.
///
/// Every constant is included, since the integral of the density is a score. −∞ is legal; NaN at a finite point is a
/// bug.
pub trait LogDensity: Sync {
    /// One thread's buffers, so that `evaluate` allocates nothing.
    type Scratch: Send;

    fn dim(&self) -> usize;

    fn scratch(&self) -> Self::Scratch;

    /// How many points [`Self::evaluate_each`] takes together, at less cost than one by one.
    fn points_at_once(&self) -> usize {
        1
    }

    /// For one point for each scratch, end to end: the gradient of prior + `beta` × likelihood, and the density's
    /// parts. Without `parts`, their work may be spared. No result depends on the other points.
    fn evaluate_each(
        &self,
        points: &[f64],
        beta: f64,
        gradients: &mut [f64],
        parts: &mut [Parts],
        scratches: &mut [Self::Scratch],
    );

    /// The same for one point.
    fn evaluate(&self, point: &[f64], beta: f64, gradient: &mut [f64], scratch: &mut Self::Scratch) -> Parts {
        let mut parts = [Parts::default()];
        self.evaluate_each(point, beta, gradient, &mut parts, std::slice::from_mut(scratch));
        parts[0]
    }

    /// A positive semi-definite approximation of minus the Hessian, averaged over `points`. It affects only speed.
    fn curvature(&self, points: &[&[f64]]) -> BlockMatrix;

    /// The work of factoring the curvature, where that is far more than an `evaluate`.
    fn factoring_cost(&self) -> f64 {
        0.0
    }

    fn draw_prior(&self, rng: &mut Stream, point: &mut [f64]);

    /// The work in one `evaluate`, in units of about a nanosecond. It is counted from sizes and never timed, so that
    /// budgets end at the same place on every run.
    fn cost(&self) -> f64;
}

/// Hears of planned and finished work, in the units of [`LogDensity::cost`].
pub trait Meter: Sync {
    fn plan(&self, work: f64);
    fn advance(&self, work: f64);
}
