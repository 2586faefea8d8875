//! A density seen in a Gaussian's white coordinates.

use super::gaussian::Buffers;
use super::{Gaussian, LogDensity, Parts};
use crate::cancel::checkpoint;

/// It holds the buffers of one thread.
pub struct Whitened<'a, D: LogDensity> {
    density: &'a D,
    pub gaussian: &'a Gaussian,
    scratches: Vec<D::Scratch>,
    parts: Vec<Parts>,
    buffers: Buffers,
    /// The points that were last evaluated, end to end.
    pub(super) points: Vec<f64>,
    pub gradients: u64,
}

impl<'a, D: LogDensity> Whitened<'a, D> {
    pub fn new(density: &'a D, gaussian: &'a Gaussian) -> Self {
        let (scratches, parts, points) = Default::default();
        Self { density, gaussian, scratches, parts, buffers: gaussian.buffers(), points, gradients: 0 }
    }

    /// How many points are best evaluated together.
    pub(super) fn points_at_once(density: &D, gaussian: &Gaussian) -> usize {
        density.points_at_once().max(gaussian.points_at_once())
    }

    /// The log density at the point that `white` stands for, without the constant Jacobian.
    pub fn evaluate(&mut self, white: &[f64], gradient: &mut [f64]) -> f64 {
        let mut value = [0.0];
        self.evaluate_each(white, gradient, &mut value);
        value[0]
    }

    /// The same for several, which lie end to end. `values` is empty where only the gradients are wanted.
    pub(super) fn evaluate_each(&mut self, whites: &[f64], gradients: &mut [f64], values: &mut [f64]) {
        checkpoint();
        let dim = self.gaussian.dim();
        let count = whites.len().checked_div(dim).unwrap_or(values.len());
        let at_once = self.density.points_at_once().min(count);
        self.scratches.resize_with(at_once.max(self.scratches.len()), || self.density.scratch());
        self.parts.resize(values.len(), Parts::default());
        self.points.resize(whites.len(), 0.0);
        self.gaussian.colour(whites, &mut self.points, &mut self.buffers);
        for first in (0..count).step_by(at_once) {
            let some = first..count.min(first + at_once);
            let (own, scratches) = (some.start * dim..some.end * dim, &mut self.scratches[..some.len()]);
            let parts = self.parts.get_mut(some).unwrap_or_default();
            self.density.evaluate_each(&self.points[own.clone()], 1.0, &mut gradients[own], parts, scratches);
        }
        for (value, parts) in values.iter_mut().zip(&self.parts) {
            *value = if parts.total().is_finite() { parts.total() } else { f64::NEG_INFINITY };
        }
        self.gaussian.pull_back(gradients, &mut self.buffers);
        self.gradients += count as u64;
    }
}
