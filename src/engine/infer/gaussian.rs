//! A Gaussian approximation, used as a change of variables under which a density looks like a standard normal.

use std::ops::Range;
use std::sync::Arc;

use bnql_base::cancel::checkpoint;
use bnql_base::math::aligned::Aligned;
use bnql_base::math::vector::{LANES, Real, add, vectorised};
use bnql_base::random::Stream;
use rand_distr::{Distribution, StandardNormal};

use super::triangle::Triangle;
use super::{BlockMatrix, LogDensity, Parts};

/// Up to this stiffness, products in single precision move a log density by less than a thousandth of a nat.
const SINGLE_STIFFNESS: f64 = 1e8;

/// The map from white z to x = centre + U (scales ∘ z), where U is block triangular.
#[derive(Debug, Clone)]
pub struct Gaussian {
    pub centre: Vec<f64>,
    pub scales: Vec<f64>,
    blocks: Arc<[(Range<usize>, Triangle)]>,
}

/// Padded room for the input and the output of a product.
pub(super) enum Buffers {
    Single([Aligned<f32>; 2]),
    Double([Aligned<f64>; 2]),
}

impl Gaussian {
    pub fn new(centre: Vec<f64>, precision: &BlockMatrix) -> Self {
        let factor = |(range, entries): &(Range<usize>, Vec<f64>)| (range.clone(), Triangle::new(range.len(), entries));
        Self { scales: vec![1.0; centre.len()], centre, blocks: precision.blocks.iter().map(factor).collect() }
    }

    pub fn dim(&self) -> usize {
        self.centre.len()
    }

    /// The logarithm of the constant that turns exp(−z²/2) into this density over x, negated.
    pub fn log_volume(&self) -> f64 {
        let blocks: f64 = self.blocks.iter().map(|(_, triangle)| triangle.log_determinant()).sum();
        blocks + self.scales.iter().map(|scale| scale.ln() + 0.5 * std::f64::consts::TAU.ln()).sum::<f64>()
    }

    /// The work of mapping a point and its gradient, and of a sampler's own step, as in [`super::LogDensity::cost`].
    pub fn cost(&self) -> f64 {
        200.0 + 3.0 * self.dim() as f64 + 0.12 * self.products() as f64
    }

    /// The multiplications in mapping one point.
    pub fn products(&self) -> usize {
        self.blocks.iter().map(|(_, triangle)| triangle.cells()).sum()
    }

    pub fn to_white(&self, point: &[f64]) -> Vec<f64> {
        let mut white: Vec<f64> = point.iter().zip(&self.centre).map(|(x, centre)| x - centre).collect();
        self.blocks.iter().for_each(|(range, triangle)| triangle.solve(&mut white[range.clone()]));
        white.iter_mut().zip(&self.scales).for_each(|(z, scale)| *z /= scale);
        white
    }

    pub fn to_point(&self, white: &[f64]) -> Vec<f64> {
        let mut point = vec![0.0; self.dim()];
        self.colour(white, &mut point, &mut self.buffers());
        point
    }

    /// A random point, `reach` times as far from the centre as a true draw.
    pub fn draw(&self, reach: f64, rng: &mut Stream) -> Vec<f64> {
        let mut white = vec![0.0; self.dim()];
        fill_normal(rng, &mut white);
        white.iter_mut().for_each(|z| *z *= reach);
        self.to_point(&white)
    }

    /// How many points are best mapped together: several where the factors are too large to stay in the cache.
    pub(super) fn points_at_once(&self) -> usize {
        if self.products() > 1 << 17 { 4 } else { 1 }
    }

    pub(super) fn buffers(&self) -> Buffers {
        if self.blocks.iter().map(|(_, triangle)| triangle.stiffness).sum::<f64>() < SINGLE_STIFFNESS {
            Buffers::Single(Default::default())
        } else {
            Buffers::Double(Default::default())
        }
    }

    /// Maps white points, which lie end to end.
    pub(super) fn colour(&self, whites: &[f64], points: &mut [f64], buffers: &mut Buffers) {
        points.copy_from_slice(whites);
        self.scale(points);
        self.multiply(false, points, buffers);
        points.chunks_mut(self.dim().max(1)).for_each(|point| add(point, &self.centre));
    }

    /// Turns gradients with respect to x into ones with respect to z.
    pub(super) fn pull_back(&self, gradients: &mut [f64], buffers: &mut Buffers) {
        self.multiply(true, gradients, buffers);
        self.scale(gradients);
    }

    fn scale(&self, vectors: &mut [f64]) {
        for vector in vectors.chunks_mut(self.dim().max(1)) {
            vector.iter_mut().zip(&self.scales).for_each(|(entry, scale)| *entry *= scale);
        }
    }

    fn multiply(&self, transposed: bool, vectors: &mut [f64], buffers: &mut Buffers) {
        match buffers {
            Buffers::Single(buffers) => self.multiply_in(transposed, vectors, buffers),
            Buffers::Double(buffers) => self.multiply_in(transposed, vectors, buffers),
        }
    }

    fn multiply_in<T: Real>(&self, transposed: bool, vectors: &mut [f64], [inputs, outputs]: &mut [Aligned<T>; 2]) {
        let dim = self.dim().max(1);
        let stride = (dim + LANES).next_multiple_of(LANES);
        if inputs.len() != vectors.len() / dim * stride {
            [*inputs, *outputs] = [(); 2].map(|()| Aligned::zeros(vectors.len() / dim * stride));
        }
        vectorised(
            #[inline(always)]
            || {
                for (input, vector) in inputs.chunks_exact_mut(stride).zip(vectors.chunks_exact(dim)) {
                    input.iter_mut().zip(vector).for_each(|(input, &entry)| *input = T::nearest(entry));
                }
                // In ascending order, each block overwrites what the last one spilled.
                for (range, triangle) in self.blocks.iter() {
                    triangle.multiply(transposed, &inputs[range.start..], &mut outputs[range.start..], stride);
                }
                for (output, vector) in outputs.chunks_exact(stride).zip(vectors.chunks_exact_mut(dim)) {
                    vector.iter_mut().zip(output).for_each(|(entry, &output)| *entry = output.into());
                }
            },
        );
    }
}

pub fn fill_normal(rng: &mut Stream, out: &mut [f64]) {
    out.iter_mut().for_each(|z| *z = StandardNormal.sample(rng));
}

/// The exact motion under a standard normal, which is a rotation (Shahbaba, Lan, Johnson and Neal 2014).
pub(super) fn turn(whites: &mut [f64], velocities: &mut [f64], time: f64) {
    let (sin, cos) = time.sin_cos();
    whites.iter_mut().zip(velocities).for_each(|(z, v)| (*z, *v) = (cos * *z + sin * *v, cos * *v - sin * *z));
}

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
