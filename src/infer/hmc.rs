//! One stretch of several chains of Hamiltonian Monte Carlo, with trajectories of a set length (Neal 2011).
//!
//! Whitening makes every period nearly 2π, so there is no U-turn to search for, and each gradient carries a chain
//! further than in NUTS. The motion under a standard normal is exact (Shahbaba, Lan, Johnson and Neal 2014), so only the
//! departure from it limits the step. The chains move in step, and so share each pass over a large metric.

use rand::RngExt;

use super::gaussian::{Whitened, fill_normal};
use super::stretch::{Stretch, Trace, nominal_work};
use super::{Gaussian, LogDensity, Meter};
use crate::math::vector::{add, add_scaled, dot, vectorised};
use crate::policy::sampling::{MAX_DEPTH, STEP_JITTER, TRAJECTORY};
use crate::random::Stream;

/// An error in the energy that marks a divergence, as in Stan.
const DIVERGENCE: f64 = 1000.0;

/// Where some chains are, chain by coordinate.
#[derive(Clone)]
struct State {
    whites: Vec<f64>,
    points: Vec<f64>,
    /// The gradient of the log density, less that of the standard normal.
    forces: Vec<f64>,
    values: Vec<f64>,
}

/// Each of `chains` is a start and that chain's randomness. `lengths` is the same for all the chains of a stretch, so
/// their draws do not depend on how they are grouped.
pub(super) fn run<D: LogDensity>(
    density: &D,
    gaussian: &Gaussian,
    chains: &mut [(&[f64], Stream)],
    stretch: Stretch,
    mut lengths: Stream,
    meter: &dyn Meter,
) -> Vec<Trace> {
    let (dim, mut whitened) = (density.dim(), Whitened::new(density, gaussian));
    let whites: Vec<f64> = chains.iter().flat_map(|(start, _)| gaussian.to_white(start)).collect();
    let mut velocities = whites.clone();
    let mut state = State { points: whites.clone(), forces: whites.clone(), whites, values: vec![0.0; chains.len()] };
    state.evaluate(&mut whitened);
    let (mut proposal, mut errors, mut energies) = (state.clone(), state.values.clone(), state.values.clone());
    let mut traces: Vec<Trace> = chains.iter().map(|_| Trace { step: stretch.step, ..Trace::default() }).collect();
    let (iterations, work) = (stretch.draws * stretch.thin, chains.len() as f64 * nominal_work(density, gaussian));
    for iteration in 1..=iterations {
        velocities.chunks_mut(dim).zip(&mut *chains).for_each(|(velocity, (_, rng))| fill_normal(rng, velocity));
        proposal.whites.copy_from_slice(&state.whites);
        proposal.forces.copy_from_slice(&state.forces);
        energies.iter_mut().enumerate().for_each(|(chain, energy)| *energy = state.energy(chain, &velocities));
        errors.fill(0.0);
        let step = stretch.step * lengths.random_range(STEP_JITTER);
        let steps = (lengths.random_range(TRAJECTORY) / step + lengths.random::<f64>()) as usize;
        let steps = steps.clamp(1, 1 << MAX_DEPTH);
        for _ in 0..steps {
            proposal.leap(&mut velocities, step, &mut whitened);
            for (chain, error) in errors.iter_mut().enumerate() {
                let found = proposal.energy(chain, &velocities) - energies[chain];
                *error = if *error < DIVERGENCE && found < DIVERGENCE { found } else { f64::INFINITY };
                if error.is_infinite() {
                    // It waits for the others where its numbers stay finite.
                    let all = [&mut proposal.whites, &mut proposal.forces, &mut velocities];
                    all.into_iter().for_each(|numbers| numbers[chain * dim..][..dim].fill(0.0));
                }
            }
        }
        for (chain, (trace, (_, rng))) in traces.iter_mut().zip(&mut *chains).enumerate() {
            let chance = (-errors[chain]).exp().min(1.0);
            if rng.random::<f64>() < chance {
                state.take(chain, &proposal);
            }
            trace.acceptance += chance / iterations as f64;
            trace.divergences += usize::from(errors[chain] == f64::INFINITY);
            trace.gradients += (steps + usize::from(iteration == 1)) as u64;
            trace.points.extend((iteration % stretch.thin == 0).then(|| state.points[chain * dim..][..dim].to_vec()));
        }
        meter.advance(work);
    }
    traces
}

impl State {
    fn evaluate<D: LogDensity>(&mut self, whitened: &mut Whitened<D>) {
        whitened.evaluate_each(&self.whites, &mut self.points, &mut self.forces, &mut self.values);
        add(&mut self.forces, &self.whites);
    }

    /// Half a kick from the forces, a turn under the standard normal, and another half kick.
    fn leap<D: LogDensity>(&mut self, velocities: &mut [f64], step: f64, whitened: &mut Whitened<D>) {
        let (sin, cos) = step.sin_cos();
        add_scaled(velocities, 0.5 * step, &self.forces);
        let pairs = self.whites.iter_mut().zip(&mut *velocities);
        pairs.for_each(|(z, v)| (*z, *v) = (cos * *z + sin * *v, cos * *v - sin * *z));
        self.evaluate(whitened);
        add_scaled(velocities, 0.5 * step, &self.forces);
    }

    fn energy(&self, chain: usize, velocities: &[f64]) -> f64 {
        let dim = self.whites.len() / self.values.len();
        let velocity = &velocities[chain * dim..][..dim];
        0.5 * vectorised(
            #[inline(always)]
            || dot(velocity, velocity),
        ) - self.values[chain]
    }

    fn take(&mut self, chain: usize, from: &Self) {
        let dim = self.whites.len() / self.values.len();
        let own = chain * dim..(chain + 1) * dim;
        for (to, from) in
            [(&mut self.whites, &from.whites), (&mut self.points, &from.points), (&mut self.forces, &from.forces)]
        {
            to[own.clone()].copy_from_slice(&from[own.clone()]);
        }
        self.values[chain] = from.values[chain];
    }
}
