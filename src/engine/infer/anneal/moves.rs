//! Moves along a path of densities, base × exp(inverse temperature × excess), as the inverse temperature goes from 0 to
//! 1.

use bnql_base::cancel::checkpoint;
use bnql_base::math::vector::{add, add_scaled, dot, vectorised};
use bnql_base::random::Stream;
use rand::RngExt;

use super::slice::Slices;
use crate::infer::gaussian::{fill_normal, turn};
use crate::infer::{Gaussian, LogDensity, Whitened};
use crate::policy::sampling::DIVERGENCE;

/// Where a path starts.
#[derive(Clone, Copy)]
pub enum Base<'a> {
    Gaussian(&'a Gaussian),
    Prior,
    /// A prior so much wider than the likelihood's walls that no one step size suits both.
    LongTailedPrior,
}

impl<'a> Base<'a> {
    pub(super) fn gaussian(self) -> Option<&'a Gaussian> {
        match self {
            Self::Gaussian(gaussian) => Some(gaussian),
            Self::Prior | Self::LongTailedPrior => None,
        }
    }
}

#[derive(Clone)]
pub(super) struct Particle {
    pub position: Vec<f64>,
    /// From the prior, the gradient of the whole density at the last inverse temperature. From a Gaussian, that of the
    /// excess.
    pub force: Vec<f64>,
    base: f64,
    pub excess: f64,
}

/// How to move at one inverse temperature.
#[derive(Clone)]
pub(super) struct Tuning {
    pub step: f64,
    /// Each coordinate's scale, on the path from the prior.
    pub scales: Vec<f64>,
    /// Where present, these take the place of Hamiltonian moves.
    pub slices: Option<Slices>,
}

enum Path<'a, D: LogDensity> {
    /// The base is the prior and the excess is the likelihood.
    Prior(&'a D, D::Scratch),
    /// The base is a standard normal in white coordinates. Also holds the Gaussian's log volume.
    Gaussian(Whitened<'a, D>, f64),
}

/// Moves particles, with the buffers of one thread.
pub(super) struct Mover<'a, D: LogDensity> {
    path: Path<'a, D>,
    proposal: Particle,
    velocity: Vec<f64>,
    pub gradients: u64,
}

impl Tuning {
    /// The gradients in one move.
    pub fn leaps(&self) -> usize {
        if let Some(slices) = &self.slices {
            return slices.evaluations();
        }
        // A quarter turn forgets a Gaussian's state. Scales from the gradient are too short, so go further with them.
        let time = if self.scales.is_empty() { std::f64::consts::FRAC_PI_2 } else { 3.0 };
        ((time / self.step).round() as usize).clamp(1, 24)
    }
}

impl<'a, D: LogDensity> Mover<'a, D> {
    pub fn new(density: &'a D, base: Base<'a>) -> Self {
        let path = match base.gaussian() {
            Some(gaussian) => Path::Gaussian(Whitened::new(density, gaussian), gaussian.log_volume()),
            None => Path::Prior(density, density.scratch()),
        };
        let zeros = vec![0.0; density.dim()];
        let proposal = Particle { position: zeros.clone(), force: zeros.clone(), base: 0.0, excess: 0.0 };
        Self { path, proposal, velocity: zeros, gradients: 0 }
    }

    /// A draw from the base.
    pub fn spawn(&mut self, rng: &mut Stream) -> Particle {
        match &self.path {
            Path::Prior(density, _) => density.draw_prior(rng, &mut self.proposal.position),
            Path::Gaussian(..) => fill_normal(rng, &mut self.proposal.position),
        }
        self.evaluate(0.0);
        self.proposal.clone()
    }

    /// One move that leaves the density at this inverse temperature as it is. Returns its probability of acceptance.
    pub fn advance(&mut self, particle: &mut Particle, beta: f64, tuning: &Tuning, rng: &mut Stream) -> f64 {
        let Some(slices) = &tuning.slices else { return self.trajectory(particle, beta, tuning, rng) };
        let height = particle.base + beta * particle.excess;
        let mut position = particle.position.clone();
        slices.sweep(&mut position, height, &tuning.scales, rng, |point| {
            self.proposal.position.copy_from_slice(point);
            self.evaluate(beta);
            self.proposal.base + beta * self.proposal.excess
        });
        self.proposal.position = position;
        self.evaluate(beta);
        std::mem::swap(particle, &mut self.proposal);
        1.0
    }

    /// One Metropolis-corrected Hamiltonian trajectory.
    fn trajectory(&mut self, particle: &mut Particle, beta: f64, tuning: &Tuning, rng: &mut Stream) -> f64 {
        self.proposal.position.copy_from_slice(&particle.position);
        match self.path {
            Path::Prior(..) => self.evaluate(beta),
            Path::Gaussian(..) => self.proposal.force.copy_from_slice(&particle.force),
        }
        fill_normal(rng, &mut self.velocity);
        let energy = |particle: &Particle, velocity: &[f64]| {
            0.5 * vectorised(|| dot(velocity, velocity)) - particle.base - beta * particle.excess
        };
        let before = energy(particle, &self.velocity);
        let step = tuning.step * rng.random_range(0.7..1.3);
        for _ in 0..tuning.leaps() {
            self.kick(0.5 * step, beta, tuning);
            self.drift(step, tuning);
            self.evaluate(beta);
            self.kick(0.5 * step, beta, tuning);
            let error = energy(&self.proposal, &self.velocity) - before;
            if error.is_nan() || error > DIVERGENCE {
                return 0.0;
            }
        }
        let chance = (before - energy(&self.proposal, &self.velocity)).exp().min(1.0);
        if rng.random::<f64>() < chance {
            std::mem::swap(particle, &mut self.proposal);
        }
        chance
    }

    fn kick(&mut self, time: f64, beta: f64, tuning: &Tuning) {
        match self.path {
            Path::Prior(..) => {
                let pulls = self.proposal.force.iter().zip(&tuning.scales);
                self.velocity.iter_mut().zip(pulls).for_each(|(v, (force, scale))| *v += time * scale * force);
            }
            Path::Gaussian(..) => add_scaled(&mut self.velocity, time * beta, &self.proposal.force),
        }
    }

    fn drift(&mut self, time: f64, tuning: &Tuning) {
        match self.path {
            Path::Prior(..) => {
                let moves = self.velocity.iter().zip(&tuning.scales);
                self.proposal.position.iter_mut().zip(moves).for_each(|(x, (v, scale))| *x += time * scale * v);
            }
            Path::Gaussian(..) => turn(&mut self.proposal.position, &mut self.velocity, time),
        }
    }

    fn evaluate(&mut self, beta: f64) {
        checkpoint();
        self.gradients += 1;
        let Particle { position, force, base, excess } = &mut self.proposal;
        match &mut self.path {
            Path::Prior(density, scratch) => {
                let parts = density.evaluate(position, beta, force, scratch);
                (*base, *excess) = (parts.prior, parts.likelihood);
            }
            Path::Gaussian(whitened, log_volume) => {
                *base = -0.5 * vectorised(|| dot(position, position));
                *excess = whitened.evaluate(position, force) + *log_volume - *base;
                add(force, position);
            }
        }
    }
}
