//! One stretch of several chains of Hamiltonian Monte Carlo, with trajectories of a set length (Neal 2011).
//!
//! Whitening makes every period nearly 2π, so there is no U-turn to search for, and each gradient carries a chain
//! further than in NUTS. The motion under a standard normal is exact, so only the departure from it limits the step.
//! The chains move in step, and so share each pass over the rows and over a large metric.

use bnql_base::math::vector::{add, add_scaled, dot, vectorised};
use bnql_base::random::Stream;
use rand::RngExt;

use super::chains::{Stretch, Trace, nominal_work};
use super::gaussian::{fill_normal, turn};
use super::{Gaussian, LogDensity, Meter, Whitened};
use crate::policy::sampling::{DIVERGENCE, MAX_DEPTH, STEP_JITTER, TRAJECTORY};

/// A chain with this much kinetic energy has diverged, and is stopped before its numbers overflow.
pub(super) const RUNAWAY: f64 = 1e30;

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
    state.evaluate(&mut whitened, true);
    let (mut proposal, mut errors, mut energies) = (state.clone(), state.values.clone(), state.values.clone());
    let mut traces: Vec<Trace> = chains.iter().map(|_| Trace::default()).collect();
    let (iterations, work) = (stretch.draws * stretch.thin, chains.len() as f64 * nominal_work(density, gaussian));
    for iteration in 1..=iterations {
        velocities.chunks_mut(dim).zip(&mut *chains).for_each(|(velocity, (_, rng))| fill_normal(rng, velocity));
        proposal.whites.copy_from_slice(&state.whites);
        proposal.forces.copy_from_slice(&state.forces);
        for ((energy, velocity), value) in energies.iter_mut().zip(velocities.chunks(dim)).zip(&state.values) {
            *energy = kinetic(velocity) - value;
        }
        errors.fill(0.0);
        let step = stretch.step * lengths.random_range(STEP_JITTER);
        let steps = (lengths.random_range(TRAJECTORY) / step + lengths.random::<f64>()) as usize;
        let steps = steps.clamp(1, 1 << MAX_DEPTH);
        for left in (0..steps).rev() {
            proposal.leap(&mut velocities, step, &mut whitened, left == 0);
            for (chain, error) in errors.iter_mut().enumerate() {
                let kinetic = kinetic(&velocities[chain * dim..][..dim]);
                let found = kinetic - proposal.values[chain] - energies[chain];
                let is_sound = error.is_finite() && if left == 0 { found < DIVERGENCE } else { kinetic < RUNAWAY };
                *error = if !is_sound {
                    f64::INFINITY
                } else if left == 0 {
                    found
                } else {
                    0.0
                };
                if !is_sound {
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

pub(super) fn kinetic(velocity: &[f64]) -> f64 {
    0.5 * vectorised(
        #[inline(always)]
        || dot(velocity, velocity),
    )
}

impl State {
    /// Sets the forces. The values and the points are wanted only at the end of a trajectory.
    fn evaluate<D: LogDensity>(&mut self, whitened: &mut Whitened<D>, is_end: bool) {
        whitened.evaluate_each(&self.whites, &mut self.forces, if is_end { &mut self.values } else { &mut [] });
        add(&mut self.forces, &self.whites);
        if is_end {
            std::mem::swap(&mut self.points, &mut whitened.points);
        }
    }

    /// Half a kick from the forces, a turn under the standard normal, and another half kick.
    fn leap<D: LogDensity>(&mut self, velocities: &mut [f64], step: f64, whitened: &mut Whitened<D>, is_end: bool) {
        add_scaled(velocities, 0.5 * step, &self.forces);
        turn(&mut self.whites, velocities, step);
        self.evaluate(whitened, is_end);
        add_scaled(velocities, 0.5 * step, &self.forces);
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
