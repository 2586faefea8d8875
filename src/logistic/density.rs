//! The supervised posterior of a logistic table's weights, at given scales, as a density for the generic backend.
//!
//! The coordinates are the weights, with those of each dense block first. A monotone term's are instead free numbers
//! that a link makes into steps.

use std::f64::consts::TAU;

use super::design::Design;
use super::likelihood::{Likelihood, Tape};
use super::partition::{Partition, diagonal_curvature};
use super::sites::Sites;
use super::steps::Steps;
use crate::infer::{BlockMatrix, LogDensity, Parts, fill_normal};
use crate::math::vector::LANES;
use crate::random::Stream;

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
        heat: f64,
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
                (*slope, prior) = (heat * *slope - precision * value, prior - 0.5 * precision * value * value);
            }
            prior += self.steps.iter().map(|steps| steps.pull_back(free, slopes)).sum::<f64>();
            gradient.iter_mut().zip(&self.order).for_each(|(out, &weight)| *out = slopes[weight]);
            parts.get_mut(at).into_iter().for_each(|parts| *parts = Parts { prior, likelihood: tape.sum });
        }
    }

    fn curvature(&self, points: &[&[f64]]) -> BlockMatrix {
        let spaced: Vec<&[f64]> = points.iter().copied().step_by(points.len().div_ceil(CURVATURE_POINTS)).collect();
        let sites = Sites::around(&self.design, &spaced.iter().map(|point| self.weights(point)).collect::<Vec<_>>());
        let bends = diagonal_curvature(&self.design, &sites);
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
        for (matrix, block) in self.partition.curvature(&self.design, &sites, &bends).iter().zip(&self.partition.blocks)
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
                *entry = squares[at] * bends[at] + prior(at, at);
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
