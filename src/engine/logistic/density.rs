//! The supervised posterior of a logistic table's weights, at given scales, as a density for the generic backend.
//!
//! The coordinates are the weights, with those of each dense block first. A monotone term's are instead free numbers
//! that a link makes into steps.

use std::f64::consts::TAU;
use std::ops::Range;

use bnql_base::math::vector::LANES;
use bnql_base::random::Stream;

use super::covariance::{Partition, diagonal_curvature};
use super::design::Design;
use super::likelihood::{Likelihood, Tape};
use super::policy::prior::{OWN_STEP_SPREAD, SHARED_STEP_SPREAD};
use super::sites::Sites;
use crate::infer::{BlockMatrix, LogDensity, Parts, fill_normal};

/// The most points that the curvature is averaged over. Each costs several gradients.
const CURVATURE_POINTS: usize = 24;

pub struct LogisticDensity<'a> {
    pub design: Design<'a>,
    likelihood: Likelihood,
    /// The prior standard deviation of each weight that is not a step.
    scales: Vec<f64>,
    /// One over their squares, and 0 for a step.
    precisions: Vec<f64>,
    steps: Vec<Steps>,
    is_step: Vec<bool>,
    partition: Partition,
    /// The weight at each coordinate.
    order: Vec<usize>,
    /// The logarithm of the prior's normalising constant.
    log_constant: f64,
}

pub struct Scratch {
    free: Vec<f64>,
    tape: Tape,
}

impl AsMut<Tape> for Scratch {
    fn as_mut(&mut self) -> &mut Tape {
        &mut self.tape
    }
}

impl<'a> LogisticDensity<'a> {
    /// `typical` are some weights of high posterior density, which show which weights are correlated.
    pub fn new(design: Design<'a>, scales: Vec<f64>, typical: &[Vec<f64>]) -> Self {
        let sites = Sites::around(&design, typical);
        let partition = Partition::new(&design, &sites, &diagonal_curvature(&design, &sites), &scales);
        let mut order: Vec<usize> = partition.blocks.iter().flat_map(|block| block.weights.iter().copied()).collect();
        let mut is_dense = vec![false; design.dim()];
        order.iter().for_each(|&weight| is_dense[weight] = true);
        order.extend((0..design.dim()).filter(|&weight| !is_dense[weight]));

        let monotone = design.terms.iter().filter(|term| term.table.is_monotone()).map(|term| design.weights(term));
        let steps: Vec<Steps> = monotone.map(|weights| Steps::new(scales[weights.start], weights)).collect();
        let mut is_step = vec![false; design.dim()];
        steps.iter().for_each(|steps| is_step[steps.weights.clone()].fill(true));
        let free: f64 =
            scales.iter().zip(&is_step).filter(|(_, is_step)| !**is_step).map(|(scale, _)| scale.ln()).sum();
        let volume = free + steps.iter().map(Steps::half_log_determinant).sum::<f64>();
        let log_constant = -volume - 0.5 * design.dim() as f64 * TAU.ln();
        let precisions =
            scales.iter().zip(&is_step).map(|(scale, &it)| if it { 0.0 } else { scale.powi(-2) }).collect();
        Self {
            likelihood: Likelihood::new(&design),
            design,
            scales,
            precisions,
            steps,
            is_step,
            partition,
            order,
            log_constant,
        }
    }

    pub fn weights(&self, point: &[f64]) -> Vec<f64> {
        let mut weights = self.in_design_order(point);
        self.steps.iter().for_each(|steps| steps.link(&mut weights));
        weights
    }

    /// The point nearest to some weights.
    pub fn point(&self, weights: &[f64]) -> Vec<f64> {
        let mut free = weights.to_vec();
        self.steps.iter().for_each(|steps| steps.unlink(&mut free));
        self.order.iter().map(|&weight| free[weight]).collect()
    }

    fn in_design_order(&self, point: &[f64]) -> Vec<f64> {
        let mut free = vec![0.0; point.len()];
        self.order.iter().zip(point).for_each(|(&weight, &value)| free[weight] = value);
        free
    }
}

impl LogDensity for LogisticDensity<'_> {
    type Scratch = Scratch;

    fn dim(&self) -> usize {
        self.order.len()
    }

    fn scratch(&self) -> Scratch {
        Scratch { free: vec![0.0; self.dim()], tape: self.likelihood.tape(&self.design) }
    }

    fn points_at_once(&self) -> usize {
        self.likelihood.points_at_once()
    }

    fn evaluate_each(
        &self,
        points: &[f64],
        beta: f64,
        gradients: &mut [f64],
        parts: &mut [Parts],
        scratches: &mut [Scratch],
    ) {
        for (point, Scratch { free, tape }) in points.chunks(self.dim()).zip(&mut *scratches) {
            self.order.iter().zip(point).for_each(|(&weight, &value)| free[weight] = value);
            tape.weights.copy_from_slice(free);
            self.steps.iter().for_each(|steps| steps.link(&mut tape.weights));
        }
        self.likelihood.evaluate(&self.design, scratches, !parts.is_empty());
        for (at, (gradient, Scratch { free, tape })) in gradients.chunks_mut(self.dim()).zip(scratches).enumerate() {
            let (slopes, mut prior) = (&mut tape.gradient, self.log_constant);
            for ((slope, value), precision) in slopes.iter_mut().zip(&*free).zip(&self.precisions) {
                (*slope, prior) = (beta * *slope - precision * value, prior - 0.5 * precision * value * value);
            }
            prior += self.steps.iter().map(|steps| steps.pull_back(free, slopes)).sum::<f64>();
            gradient.iter_mut().zip(&self.order).for_each(|(out, &weight)| *out = slopes[weight]);
            parts.get_mut(at).into_iter().for_each(|parts| *parts = Parts { prior, likelihood: tape.sum });
        }
    }

    fn curvature(&self, points: &[&[f64]]) -> BlockMatrix {
        let spaced: Vec<&[f64]> = points.iter().copied().step_by(points.len().div_ceil(CURVATURE_POINTS)).collect();
        let sites = Sites::around(&self.design, &spaced.iter().map(|point| self.weights(point)).collect::<Vec<_>>());
        let curvatures = diagonal_curvature(&self.design, &sites);
        // The mean slope of each weight in its coordinate, and the mean of its square.
        let (mut slopes, mut squares) = (vec![0.0; self.dim()], vec![0.0; self.dim()]);
        for point in &spaced {
            let (free, mut own) = (self.in_design_order(point), vec![1.0; self.dim()]);
            self.steps.iter().for_each(|steps| steps.chain(&free, &mut own));
            for ((slope, square), own) in slopes.iter_mut().zip(&mut squares).zip(own) {
                (*slope, *square) = (*slope + own / spaced.len() as f64, *square + own * own / spaced.len() as f64);
            }
        }
        let prior = |a: usize, b: usize| match self.is_step[a] {
            true => self.steps.iter().map(|steps| steps.precision(a, b)).sum(),
            false if a == b => self.precisions[a],
            false => 0.0,
        };
        let mut blocks = Vec::new();
        for (matrix, block) in
            self.partition.curvature(&self.design, &sites, &curvatures).iter().zip(&self.partition.blocks)
        {
            let mut entries = vec![0.0; block.weights.len().pow(2)];
            for (row, &a) in block.weights.iter().enumerate() {
                for (column, &b) in block.weights[..=row].iter().enumerate() {
                    let chain = if a == b { squares[a] } else { slopes[a] * slopes[b] };
                    entries[row * block.weights.len() + column] = chain * matrix[(row, column)] + prior(a, b);
                }
            }
            blocks.extend((!entries.is_empty()).then_some(entries));
        }
        let dense = self.partition.blocks.iter().map(|block| block.weights.len()).sum();
        // A block of the metric costs as much for one weight as for eight.
        for loose in self.order[dense..].chunks(LANES) {
            let mut entries = vec![0.0; loose.len().pow(2)];
            for (entry, &at) in entries.iter_mut().step_by(loose.len() + 1).zip(loose) {
                *entry = squares[at] * curvatures[at] + prior(at, at);
            }
            blocks.push(entries);
        }
        BlockMatrix::of_blocks(blocks)
    }

    fn draw_prior(&self, rng: &mut Stream, point: &mut [f64]) {
        let mut free = vec![0.0; self.dim()];
        fill_normal(rng, &mut free);
        for ((value, scale), is_step) in free.iter_mut().zip(&self.scales).zip(&self.is_step) {
            *value *= if *is_step { 1.0 } else { *scale };
        }
        self.steps.iter().for_each(|steps| steps.colour(&mut free));
        point.iter_mut().zip(&self.order).for_each(|(out, &weight)| *out = free[weight]);
    }

    fn cost(&self) -> f64 {
        self.likelihood.cost(&self.design) + 4.0 * self.dim() as f64
    }
}

// The prior of a monotone term.
//
// Each step is a unit times softplus(v)². The v are Gaussian, with a part that they share, which learns the size of the
// whole effect, and a part each, which lets a few steps carry most of it. The link vanishes exponentially, so an effect
// can be flat, and grows only as a square, which spares the sampler a wall.

const OWN: f64 = OWN_STEP_SPREAD * OWN_STEP_SPREAD;
const SHARED: f64 = SHARED_STEP_SPREAD * SHARED_STEP_SPREAD;

pub struct Steps {
    pub weights: Range<usize>,
    unit: f64,
}

impl Steps {
    /// `scale` is that of the free steps that stand in for these in the Gaussian: twice the term's, over √steps.
    pub fn new(scale: f64, weights: Range<usize>) -> Self {
        Self { unit: 0.5 * scale / (weights.len() as f64).sqrt(), weights }
    }

    /// The variance of the v along their sum.
    fn longest(&self) -> f64 {
        OWN + SHARED * self.weights.len() as f64
    }

    /// Of the v's covariance.
    pub fn half_log_determinant(&self) -> f64 {
        0.5 * ((self.weights.len() - 1) as f64 * OWN.ln() + self.longest().ln())
    }

    /// An entry of the inverse of that covariance, or 0 for weights of other terms.
    pub fn precision(&self, a: usize, b: usize) -> f64 {
        let is_own = self.weights.contains(&a) && self.weights.contains(&b);
        if is_own { (f64::from(a == b) - SHARED / self.longest()) / OWN } else { 0.0 }
    }

    /// Turns standard normal noise into v.
    pub fn colour(&self, all: &mut [f64]) {
        let noise = &mut all[self.weights.clone()];
        let shift = bnql_base::math::mean(noise) * (self.longest().sqrt() - OWN_STEP_SPREAD);
        noise.iter_mut().for_each(|z| *z = OWN_STEP_SPREAD * *z + shift);
    }

    /// Turns v into steps.
    pub fn link(&self, all: &mut [f64]) {
        all[self.weights.clone()].iter_mut().for_each(|v| *v = self.unit * softplus(*v).powi(2));
    }

    /// The reverse, with a small step for any that goes the wrong way.
    pub fn unlink(&self, all: &mut [f64]) {
        for step in &mut all[self.weights.clone()] {
            let root = (*step / self.unit).max(0.1).sqrt();
            *step = root + (-(-root).exp_m1()).ln();
        }
    }

    /// Turns slopes with respect to the steps into slopes with respect to the v, which are in `free`.
    pub fn chain(&self, free: &[f64], slopes: &mut [f64]) {
        for at in self.weights.clone() {
            slopes[at] *= 2.0 * self.unit * softplus(free[at]) / (1.0 + (-free[at]).exp());
        }
    }

    /// The same, with the prior's slopes added. Returns the prior's exponent.
    pub fn pull_back(&self, free: &[f64], slopes: &mut [f64]) -> f64 {
        self.chain(free, slopes);
        let shared = SHARED / self.longest() * free[self.weights.clone()].iter().sum::<f64>();
        let exponent = |at: usize| {
            let pull = (free[at] - shared) / OWN;
            slopes[at] -= pull;
            -0.5 * pull * free[at]
        };
        self.weights.clone().map(exponent).sum()
    }
}

fn softplus(x: f64) -> f64 {
    x.max(0.0) + (-x.abs()).exp().ln_1p()
}

#[cfg(test)]
mod tests {
    use bnql_base::math::log_sum_exp;
    use bnql_base::random::stream;

    use super::*;

    #[test]
    fn the_constant_of_the_steps_matches_importance_sampling_from_wider_noise() {
        let rng = &mut stream(2, "test", 0);
        let (steps, mut logs) = (Steps::new(1.0, 0..3), Vec::new());
        for _ in 0..40_000 {
            let mut noise = [0.0; 3];
            fill_normal(rng, &mut noise);
            let proposal: f64 = noise.iter().map(|z| -0.5 * z * z - 3f64.ln()).sum();
            logs.push(
                steps.pull_back(&noise.map(|z| 3.0 * z), &mut [0.0; 3]) - steps.half_log_determinant() - proposal,
            );
        }
        assert!((log_sum_exp(&logs) - 40_000f64.ln()).abs() < 0.03);
    }
}
