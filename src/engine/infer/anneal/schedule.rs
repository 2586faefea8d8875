//! A pilot run that picks the inverse temperatures and tunes the moves, so that the runs that count follow a fixed
//! schedule and are unbiased.

use bnql_base::math::{mean, softmax, variance};
use bnql_base::parallel;
use bnql_base::random::{Stream, stream};
use rand::RngExt;

use super::moves::{Base, Mover, Particle, Tuning};
use super::slice::Slices;
use crate::infer::{LogDensity, Meter};
use crate::policy::annealing::{CLOSING_SHARE, KNOT_SPREAD, LAST_STRETCH, LONGEST_STRETCH};

const GROUPS: usize = 6;
const GROUP_SIZE: usize = 4;
const MOVES: usize = 2;

/// The gradients that the pilot typically spends on one knot.
const KNOT_GRADIENTS: f64 = (GROUPS * GROUP_SIZE * MOVES * 10) as f64;

/// The end of one stretch of the path, and how to move within it.
pub(super) struct Knot {
    pub beta: f64,
    pub tuning: Tuning,
}

pub(super) struct Schedule {
    pub knots: Vec<Knot>,
    /// The variance of a log weight if each knot were one stage with perfect mixing.
    pub variance: f64,
    pub gradients: u64,
}

impl Schedule {
    /// The gradients in a run of one stage for each knot.
    pub fn leaps(&self) -> f64 {
        self.knots.iter().map(|knot| knot.tuning.leaps() + 1).sum::<usize>() as f64
    }
}

/// Spaces the knots that about `budget` pays for, so that the log weights spread equally between them.
pub(super) fn pilot<D: LogDensity>(
    density: &D,
    base: Base,
    budget: f64,
    seed: u64,
    (meter, cost): (&dyn Meter, f64),
) -> Schedule {
    let gaussian = base.gaussian();
    let max_knots = ((budget / cost / KNOT_GRADIENTS) as usize).clamp(4, 2000);
    // Longer steps suit the bulk of a nearly Gaussian density, but are refused in its tails, which then go unseen.
    let longest_step = if gaussian.is_some() { 0.5 } else { 1.5 };
    let rng = &mut stream(seed, "pilot", 0);
    let mut groups: Vec<(Mover<D>, Stream)> =
        (1..=GROUPS as u64).map(|group| (Mover::new(density, base), stream(seed, "pilot", group))).collect();
    let mut particles: Vec<Particle> = (0..GROUPS * GROUP_SIZE).map(|_| groups[0].0.spawn(rng)).collect();
    let mut tuning = Tuning { step: 0.5, scales: Vec::new(), slices: None };
    let slices = |particles: &[Particle]| {
        let anchors = || particles.iter().map(|particle| particle.position.clone()).collect();
        matches!(base, Base::LongTailedPrior).then(|| Slices::new(anchors()))
    };
    tuning.slices = slices(&particles);
    let mut schedule = Schedule { knots: Vec::new(), variance: 0.0, gradients: 0 };
    let mut beta: f64 = 0.0;
    while beta < 1.0 {
        let excesses: Vec<f64> = particles.iter().map(|particle| particle.excess.max(-1e100)).collect();
        let spread = variance(&excesses).sqrt();
        // Where the knots would run out, grow geometrically instead.
        let least = beta.powf(1.0 - 1.0 / (max_knots - schedule.knots.len()) as f64);
        let closes_in = gaussian.is_some() && 1.0 - beta > LAST_STRETCH;
        let longest = if closes_in { LONGEST_STRETCH.min(CLOSING_SHARE * (1.0 - beta)) } else { LONGEST_STRETCH };
        let next = (beta + (KNOT_SPREAD / spread).min(longest)).max(least).min(1.0);
        schedule.variance += ((next - beta) * spread).powi(2);
        let log_weights: Vec<f64> = excesses.iter().map(|excess| (next - beta) * excess).collect();
        resample(&mut particles, &log_weights, rng);
        beta = next;
        if gaussian.is_none() {
            tuning.scales = scales(&particles, &tuning.scales);
        }
        meter.plan(KNOT_GRADIENTS * cost);
        for attempt in 1..=8 {
            let advance = |(group, (mover, rng)): (&mut [Particle], &mut (Mover<D>, Stream))| {
                mover.advance(group, beta, &tuning, rng)
            };
            let chances: Vec<f64> = parallel::map(particles.chunks_mut(GROUP_SIZE).zip(&mut groups), advance);
            let acceptance = mean(&chances) / GROUP_SIZE as f64;
            tuning.step = (tuning.step * (1.2 * (acceptance - 0.75)).exp()).min(longest_step);
            if attempt >= MOVES && acceptance > 0.4 {
                break;
            }
        }
        meter.advance(KNOT_GRADIENTS * cost);
        tuning.slices = slices(&particles);
        schedule.knots.push(Knot { beta, tuning: tuning.clone() });
    }
    schedule.gradients = groups.iter().map(|(mover, _)| mover.gradients).sum();
    schedule
}

/// Scales from the mean squared gradient. Unlike the spread of the particles, it ignores the distance between modes.
fn scales(particles: &[Particle], earlier: &[f64]) -> Vec<f64> {
    let scale = |at: usize| {
        let square = particles.iter().map(|particle| particle.force[at].powi(2)).sum::<f64>() / particles.len() as f64;
        let square = earlier.get(at).map_or(square, |scale| 0.5 * (square + scale.powi(-2)));
        square.max(1e-12).powf(-0.5)
    };
    (0..particles[0].force.len()).map(scale).collect()
}

/// Systematic resampling.
pub(super) fn resample(particles: &mut [Particle], log_weights: &[f64], rng: &mut Stream) {
    let (weights, earlier) = (softmax(log_weights), particles.to_vec());
    let picks = bnql_base::random::systematic(rng.random(), &weights, earlier.len());
    particles.iter_mut().zip(picks).for_each(|(particle, at)| particle.clone_from(&earlier[at]));
}
