//! A Gaussian approximation of the posterior by parallel expectation propagation, with the scales learned on the way.
//!
//! It matches each row's moments, where Laplace's method and the variational bound both fail on classes that are nearly
//! separate (Kuss and Rasmussen 2005).

use std::ops::RangeInclusive;

use bnql_base::cancel::checkpoint;
use bnql_base::math::vector::{add_scaled, dot};

use super::cases::Cases;
use super::covariance::Covariance;
use super::design::Design;
use super::policy::{CLOSING_SWEEPS, CONVERGED, STILL};
use super::policy::{DAMPING, DAMPING_OF_RIVALS, SETTLED};
use super::policy::{LEAST_BOLDNESS, SWING};
use super::scales::Moments;
use super::scales::Scales;
use super::sites::{Margins, Sites};

pub struct Propagation<'a> {
    pub design: Design<'a>,
    pub scales: Scales,
    pub sites: Sites,
    pub mean: Vec<f64>,
    /// The multiplications so far.
    pub work: f64,
    sweeps: usize,
    /// The share of the usual damping that is in force, and the last step of the mean in standard deviations.
    boldness: f64,
    last_step: Vec<f64>,
}

/// The Gaussian after a sweep.
pub struct Sweep {
    pub covariance: Covariance,
    /// The prior standard deviation of each weight that it was made under.
    pub scales: Vec<f64>,
    /// The sites' margins under the mean.
    pub margins: Vec<f64>,
    /// The sum of each row's log probability given the others.
    pub left_out: f64,
    /// The multiplications that it took.
    pub cost: f64,
    /// How far the sites asked the mean to move, as a root mean square of standard deviations.
    pub movement: f64,
}

impl Sweep {
    /// The share of the classes' entropy that the model leaves, on rows left out.
    pub fn unexplained(&self, cases: &Cases) -> f64 {
        self.left_out / cases.base_log_likelihood().min(-1e-9)
    }
}

/// How expectation propagation ended.
#[derive(Debug, Clone, Copy)]
pub struct Convergence {
    pub sweeps: usize,
    /// That of the last [`Sweep`].
    pub movement: f64,
    pub is_sound: bool,
}

impl Convergence {
    pub fn is_reached(&self) -> bool {
        self.is_sound && self.movement <= CONVERGED
    }
}

impl<'a> Propagation<'a> {
    /// Starts from weights of zero, where Newton's steps fall short and never overshoot.
    pub fn new(design: Design<'a>, scales: Scales) -> Self {
        let mean = vec![0.0; design.dim()];
        let sites = Sites::around(&design, std::slice::from_ref(&mean));
        let mut fit = Self { design, scales, sites, mean, work: 0.0, sweeps: 0, boldness: 1.0, last_step: Vec::new() };
        fit.sweep();
        fit.sweep();
        fit
    }

    /// Sweeps until the rows' predictions settle, with a step on the scales between sweeps.
    pub fn settle(&mut self, sweeps: RangeInclusive<usize>) -> Sweep {
        let mut before = f64::NEG_INFINITY;
        for count in 1.. {
            let sweep = self.sweep();
            let loss = sweep.left_out.abs();
            let is_settled = (sweep.left_out - before).abs() <= SETTLED * loss.min(1000.0) + 1e-5 * loss;
            if count >= *sweeps.end() || count >= *sweeps.start() && is_settled {
                return sweep;
            }
            let moments = Moments { scales: &sweep.scales, means: &self.mean, variances: &sweep.covariance.diagonal };
            self.scales.update(&self.design, moments);
            before = sweep.left_out;
        }
        unreachable!("the last sweep returns")
    }

    /// Goes on from `sweep` with the scales held, until the mean is still.
    pub fn finish(&mut self, mut sweep: Sweep) -> (Sweep, Convergence) {
        for _ in 0..CLOSING_SWEEPS {
            if sweep.movement <= STILL {
                break;
            }
            sweep = self.sweep();
        }
        let convergence =
            Convergence { sweeps: self.sweeps, movement: sweep.movement, is_sound: sweep.covariance.is_sound };
        (sweep, convergence)
    }

    fn sweep(&mut self) -> Sweep {
        let scales = self.scales.of_design(&self.design);
        let covariance = Covariance::new(&self.design, &self.sites, &scales);
        let (margins, movement) = self.move_mean(&covariance, &scales);
        let variances = covariance.margins(&self.design);
        let share = self.boldness * if self.design.outputs > 1 { DAMPING_OF_RIVALS } else { DAMPING };
        let left_out = self.sites.update(self.design.cases, &margins, &variances, share);
        let cost = covariance.cost(&self.design);
        (self.work, self.sweeps) = (self.work + cost, self.sweeps + 1);
        Sweep { covariance, scales, margins: margins.means, left_out, cost, movement }
    }

    /// Moves to the mean that the sites imply, or part of the way if the true density is far lower there.
    /// Returns the new margins, and the [`Sweep::movement`].
    fn move_mean(&mut self, covariance: &Covariance, scales: &[f64]) -> (Margins, f64) {
        let (design, margins) = (&self.design, Margins::of(&self.design, &self.mean));
        let height = |mean: &[f64], margins: &Margins| {
            let size: f64 = mean.iter().zip(scales).map(|(weight, scale)| (weight / scale).powi(2)).sum();
            margins.log_likelihood(design.cases) - 0.5 * size
        };
        let mut slope = design.gradient(&self.sites.slopes(design, &margins.means));
        slope.iter_mut().zip(&self.mean).zip(scales).for_each(|((slope, w), scale)| *slope -= w / (scale * scale));
        let step = self.solve(covariance, scales, slope);
        let white: Vec<f64> =
            step.iter().zip(&covariance.diagonal).map(|(step, variance)| step / variance.sqrt()).collect();
        // Sites that all move at once can overshoot together, and then the mean swings to and fro.
        let swings = white.len() == self.last_step.len()
            && dot(&white, &self.last_step) < -SWING * dot(&self.last_step, &self.last_step);
        // A damped step understates the distance that is left.
        let movement = (dot(&white, &white) / white.len() as f64).sqrt() / self.boldness;
        self.boldness = if swings { 0.6 * self.boldness } else { 1.1 * self.boldness }.clamp(LEAST_BOLDNESS, 1.0);
        self.last_step = white;
        // The mean is not the mode, so a step may lose a little.
        let floor = 1.25 * height(&self.mean, &margins) - 1.0;
        for share in [1.0, 0.5, 0.25, 0.1, 0.03, 0.01, 0.001] {
            let mut moved = self.mean.clone();
            add_scaled(&mut moved, share, &step);
            let margins = Margins::of(design, &moved);
            if height(&moved, &margins) >= floor {
                self.mean = moved;
                return (margins, movement);
            }
        }
        (margins, movement)
    }

    /// The posterior's precision, inverted on `residual` by conjugate gradients. One step does where the covariance is
    /// whole.
    fn solve(&self, covariance: &Covariance, scales: &[f64], mut residual: Vec<f64>) -> Vec<f64> {
        let (mut solution, mut direction) = (vec![0.0; residual.len()], covariance.times(&residual));
        let first = dot(&residual, &direction);
        let mut left = first;
        for _ in 0..25 {
            if left <= 1e-4 * first.min(1e4) + 1e-12 {
                break;
            }
            checkpoint();
            let mut curved = self.sites.curvature_times(&self.design, &direction);
            curved
                .iter_mut()
                .zip(&direction)
                .zip(scales)
                .for_each(|((curved, d), scale)| *curved += d / (scale * scale));
            let length = left / dot(&direction, &curved);
            add_scaled(&mut solution, length, &direction);
            add_scaled(&mut residual, -length, &curved);
            let mut next = covariance.times(&residual);
            let now = dot(&residual, &next);
            add_scaled(&mut next, now / left, &direction);
            (direction, left) = (next, now);
        }
        solution
    }
}
