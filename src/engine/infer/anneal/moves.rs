//! Moves along a path of densities, base × exp(inverse temperature × excess), as the inverse temperature goes from 0 to
//! 1.

use bnql_base::cancel::checkpoint;
use bnql_base::math::vector::{add, add_scaled};
use bnql_base::random::Stream;
use rand::RngExt;

use super::slice::Slices;
use crate::infer::density::Parts;
use crate::infer::gaussian::{fill_normal, turn};
use crate::infer::hmc::{RUNAWAY, kinetic};
use crate::infer::{Gaussian, LogDensity, Whitened};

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
    Prior(&'a D, Vec<D::Scratch>),
    /// The base is a standard normal in white coordinates. Also holds the Gaussian's log volume.
    Gaussian(Whitened<'a, D>, f64),
}

/// Moves particles, with the buffers of one thread. Several move in step, and so share each pass over the rows.
pub(super) struct Mover<'a, D: LogDensity> {
    path: Path<'a, D>,
    dim: usize,
    /// How many particles are best moved together.
    abreast: usize,
    /// The proposals for those, end to end.
    positions: Vec<f64>,
    forces: Vec<f64>,
    velocities: Vec<f64>,
    /// Each one's base and excess.
    parts: Vec<Parts>,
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
        let (path, abreast) = match base.gaussian() {
            Some(it) => {
                (Path::Gaussian(Whitened::new(density, it), it.log_volume()), Whitened::points_at_once(density, it))
            }
            None => {
                let abreast = density.points_at_once();
                (Path::Prior(density, (0..abreast).map(|_| density.scratch()).collect()), abreast)
            }
        };
        let (positions, forces, velocities, parts) = Default::default();
        Self { path, dim: density.dim(), abreast, positions, forces, velocities, parts, gradients: 0 }
    }

    /// A draw from the base.
    pub fn spawn(&mut self, rng: &mut Stream) -> Particle {
        let mut position = vec![0.0; self.dim];
        match &self.path {
            Path::Prior(density, _) => density.draw_prior(rng, &mut position),
            Path::Gaussian(..) => fill_normal(rng, &mut position),
        }
        let parts = self.evaluate_one(&position, 0.0);
        Particle { position, force: self.forces.clone(), base: parts.prior, excess: parts.likelihood }
    }

    /// Moves each particle once, leaving the density at this inverse temperature as it is. Returns the sum of their
    /// probabilities of acceptance.
    pub fn advance(&mut self, particles: &mut [Particle], beta: f64, tuning: &Tuning, rng: &mut Stream) -> f64 {
        let Some(slices) = &tuning.slices else {
            return particles.chunks_mut(self.abreast).map(|some| self.trajectories(some, beta, tuning, rng)).sum();
        };
        for particle in &mut *particles {
            let height = particle.base + beta * particle.excess;
            slices.sweep(&mut particle.position, height, &tuning.scales, rng, |point| {
                let parts = self.evaluate_one(point, beta);
                parts.prior + beta * parts.likelihood
            });
            self.evaluate_one(&particle.position, beta);
            self.accept(0, particle);
        }
        particles.len() as f64
    }

    /// One Metropolis-corrected Hamiltonian trajectory for each particle.
    fn trajectories(&mut self, particles: &mut [Particle], beta: f64, tuning: &Tuning, rng: &mut Stream) -> f64 {
        let own = |at: usize, dim: usize| at * dim..(at + 1) * dim;
        self.resize(particles.len());
        for (at, particle) in particles.iter().enumerate() {
            self.positions[own(at, self.dim)].copy_from_slice(&particle.position);
            self.forces[own(at, self.dim)].copy_from_slice(&particle.force);
        }
        if matches!(self.path, Path::Prior(..)) {
            self.evaluate(beta, false);
        }
        fill_normal(rng, &mut self.velocities);
        let energy =
            |(at, it): (usize, &Particle)| kinetic(&self.velocities[own(at, self.dim)]) - it.base - beta * it.excess;
        let mut before: Vec<f64> = particles.iter().enumerate().map(energy).collect();
        let step = tuning.step * rng.random_range(0.7..1.3);
        for left in (0..tuning.leaps()).rev() {
            self.kick(0.5 * step, beta, tuning);
            self.drift(step, tuning);
            self.evaluate(beta, left == 0);
            self.kick(0.5 * step, beta, tuning);
            for (at, before) in before.iter_mut().enumerate() {
                let is_sound = kinetic(&self.velocities[own(at, self.dim)]) < RUNAWAY;
                if !is_sound {
                    // It is refused, and waits for the others where its numbers stay finite.
                    *before = f64::NEG_INFINITY;
                    let all = [&mut self.positions, &mut self.forces, &mut self.velocities];
                    all.into_iter().for_each(|numbers| numbers[own(at, self.dim)].fill(0.0));
                }
            }
        }
        let mut chances = 0.0;
        for (at, particle) in particles.iter_mut().enumerate() {
            let after =
                kinetic(&self.velocities[own(at, self.dim)]) - self.parts[at].prior - beta * self.parts[at].likelihood;
            let chance = if after.is_finite() { (before[at] - after).exp().min(1.0) } else { 0.0 };
            if rng.random::<f64>() < chance {
                self.accept(at, particle);
            }
            chances += chance;
        }
        chances
    }

    fn resize(&mut self, count: usize) {
        for numbers in [&mut self.positions, &mut self.forces, &mut self.velocities] {
            numbers.resize(count * self.dim, 0.0);
        }
        self.parts.resize(count, Parts::default());
    }

    fn accept(&self, at: usize, particle: &mut Particle) {
        particle.position.copy_from_slice(&self.positions[at * self.dim..][..self.dim]);
        particle.force.copy_from_slice(&self.forces[at * self.dim..][..self.dim]);
        (particle.base, particle.excess) = (self.parts[at].prior, self.parts[at].likelihood);
    }

    fn kick(&mut self, time: f64, beta: f64, tuning: &Tuning) {
        match self.path {
            Path::Prior(..) => add_each(&mut self.velocities, time, &tuning.scales, &self.forces),
            Path::Gaussian(..) => add_scaled(&mut self.velocities, time * beta, &self.forces),
        }
    }

    fn drift(&mut self, time: f64, tuning: &Tuning) {
        match self.path {
            Path::Prior(..) => add_each(&mut self.positions, time, &tuning.scales, &self.velocities),
            Path::Gaussian(..) => turn(&mut self.positions, &mut self.velocities, time),
        }
    }

    fn evaluate_one(&mut self, position: &[f64], beta: f64) -> Parts {
        self.resize(1);
        self.positions.copy_from_slice(position);
        self.evaluate(beta, true);
        self.parts[0]
    }

    /// Sets the forces, and the parts if they are wanted.
    fn evaluate(&mut self, beta: f64, wants_parts: bool) {
        checkpoint();
        let (count, wanted) = (self.parts.len(), if wants_parts { self.parts.len() } else { 0 });
        self.gradients += count as u64;
        match &mut self.path {
            Path::Prior(density, scratches) => {
                density.evaluate_each(
                    &self.positions,
                    beta,
                    &mut self.forces,
                    &mut self.parts[..wanted],
                    &mut scratches[..count],
                );
            }
            Path::Gaussian(whitened, log_volume) => {
                let mut values = vec![0.0; wanted];
                whitened.evaluate_each(&self.positions, &mut self.forces, &mut values);
                add(&mut self.forces, &self.positions);
                for (at, (parts, value)) in self.parts.iter_mut().zip(values).enumerate() {
                    let base = -kinetic(&self.positions[at * self.dim..][..self.dim]);
                    *parts = Parts { prior: base, likelihood: value + *log_volume - base };
                }
            }
        }
    }
}

/// `to += time × scales × from`, for each of some vectors that lie end to end.
fn add_each(to: &mut [f64], time: f64, scales: &[f64], from: &[f64]) {
    for (to, from) in to.chunks_mut(scales.len()).zip(from.chunks(scales.len())) {
        to.iter_mut().zip(scales).zip(from).for_each(|((to, scale), from)| *to += time * scale * from);
    }
}
