//! Slice sampling along lines (Neal 2003), with shrinkage and no stepping out.
//!
//! A move costs only the logarithm of how far its first bracket was too wide, so it serves where scales differ by
//! thousands. Lines through the differences of fixed points (ter Braak and Vrugt 2008) follow any thin ridge that those
//! points lie on, and lines along the axes cross it.

use bnql_base::math::variance;
use bnql_base::random::Stream;
use rand::RngExt;
use rand_distr::{Distribution, Exp1};

/// The first bracket, in units of its line's own scale.
const WIDTH: f64 = 3.0;
/// After this many halvings a bracket has shrunk to the point itself.
const MOST_SHRINKS: usize = 60;
/// The evaluations that one line typically takes.
const EVALUATIONS: usize = 4;

#[derive(Clone)]
pub(super) struct Slices {
    /// Points from near the density.
    anchors: Vec<Vec<f64>>,
    /// Their standard deviation along each axis.
    spreads: Vec<f64>,
}

impl Slices {
    pub fn new(anchors: Vec<Vec<f64>>) -> Self {
        let spread = |axis: usize| variance(&anchors.iter().map(|anchor| anchor[axis]).collect::<Vec<_>>()).sqrt();
        Self { spreads: (0..anchors[0].len()).map(spread).collect(), anchors }
    }

    pub fn evaluations(&self) -> usize {
        2 * EVALUATIONS * self.spreads.len()
    }

    /// Moves along each axis, and along as many differences. `height` is the log density at `point`, and `scales` has
    /// the distance over which it changes along each axis.
    pub fn sweep(
        &self,
        point: &mut Vec<f64>,
        mut height: f64,
        scales: &[f64],
        rng: &mut Stream,
        mut log_density: impl FnMut(&[f64]) -> f64,
    ) {
        let (mut line, mut trial) = (point.clone(), point.clone());
        for turn in 0..2 * point.len() {
            let axis = turn / 2;
            if turn % 2 == 0 {
                line.fill(0.0);
                line[axis] = scales[axis] * (self.spreads[axis] / scales[axis]).max(1.0).powf(rng.random());
            } else {
                let first = rng.random_range(0..self.anchors.len());
                let second = (first + rng.random_range(1..self.anchors.len())) % self.anchors.len();
                let ends = self.anchors[first].iter().zip(&self.anchors[second]);
                line.iter_mut().zip(ends).for_each(|(step, (a, b))| *step = a - b);
            }
            let level = height - Distribution::<f64>::sample(&Exp1, rng);
            let mut low = -WIDTH * rng.random::<f64>();
            let mut high = low + WIDTH;
            for _ in 0..MOST_SHRINKS {
                let distance = low + (high - low) * rng.random::<f64>();
                trial
                    .iter_mut()
                    .zip(point.iter().zip(&line))
                    .for_each(|(to, (from, step))| *to = from + distance * step);
                let reached = log_density(&trial);
                if reached > level {
                    std::mem::swap(point, &mut trial);
                    height = reached;
                    break;
                }
                *if distance < 0.0 { &mut low } else { &mut high } = distance;
            }
        }
    }
}
