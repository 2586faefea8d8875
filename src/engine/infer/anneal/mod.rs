//! The integral of a density, from independent annealing runs.
//!
//! From a Gaussian that covers the density, each run is one particle: annealed importance sampling (Neal 2001). From
//! the prior, which needs no knowledge of the modes, each run is a population with resampling: sequential Monte Carlo
//! (Del Moral, Doucet and Jasra 2006). Either way a run's weight is unbiased, and the error comes from their spread,
//! as `docs/derivations.md` explains.

mod moves;
mod schedule;
mod slice;

use bnql_base::math::{effective_size, log_sum_exp, mean, variance};
use bnql_base::parallel;
use bnql_base::random::{Stream, stream};

pub use self::moves::Base;
use self::moves::Mover;
use self::schedule::{Schedule, pilot, resample};
use super::{Gaussian, LogDensity, Meter};
use crate::policy::annealing::*;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct LogIntegral {
    pub value: f64,
    pub se: f64,
    /// False when a few runs hold nearly all the weight. `se` then reflects how far the runs disagree.
    pub reliable: bool,
}

/// Each independent run's log weight, and the point at which it ended.
#[derive(Default)]
pub struct Runs(Vec<(f64, Vec<f64>)>);

impl Runs {
    pub fn log_integral(&self) -> LogIntegral {
        LogIntegral::of(&self.log_weights())
    }

    /// The integral over a region alone. The runs must have had one particle each.
    pub fn log_integral_within(&self, mut contains: impl FnMut(&[f64]) -> bool) -> LogIntegral {
        let inside = |(log_weight, end): &(f64, Vec<f64>)| if contains(end) { *log_weight } else { f64::NEG_INFINITY };
        LogIntegral::of(&self.0.iter().map(inside).collect::<Vec<_>>())
    }

    fn log_weights(&self) -> Vec<f64> {
        self.0.iter().map(|&(log_weight, _)| log_weight).collect()
    }
}

impl LogIntegral {
    /// The same value, marked as one that may be off by `gap` or by a nat.
    pub fn doubted(self, gap: f64) -> Self {
        Self { se: self.se.max(gap).max(1.0), reliable: false, ..self }
    }

    fn of(log_weights: &[f64]) -> Self {
        let runs = log_weights.len() as f64;
        let (value, effective) = (log_sum_exp(log_weights) - runs.ln(), effective_size(log_weights));
        let reliable = effective >= TRUSTED_RUNS;
        let se = if reliable {
            ((runs / effective - 1.0).max(0.0) / (runs - 1.0)).sqrt()
        } else {
            // Log-normal weights would have their mean here, which runs this uneven tend to fall short of.
            let finite: Vec<f64> = log_weights.iter().copied().filter(|weight| weight.is_finite()).collect();
            let log_normal = mean(&finite) + 0.5 * variance(&finite);
            variance(&finite).sqrt().max(log_normal - value).max(1.0)
        };
        Self { value, se, reliable }
    }
}

/// The size of one run.
#[derive(Clone, Copy)]
struct Length {
    /// Stages for each knot.
    stages: usize,
    particles: usize,
}

/// Runs until the standard error of the log integral is at most `precision` or the `budget` of work is spent.
pub fn anneal<D: LogDensity>(
    density: &D,
    base: Base,
    precision: f64,
    budget: f64,
    seed: u64,
    meter: &dyn Meter,
) -> Runs {
    let gaussian = base.gaussian();
    let cost = density.cost() + gaussian.map_or(50.0 + density.dim() as f64, Gaussian::cost);
    let schedule = pilot(density, base, PILOT_SHARE * budget, seed, (meter, cost));
    let sweep = cost * schedule.leaps();
    let mut left = budget - schedule.gradients as f64 * cost;

    let least = if gaussian.is_some() { (FEWEST_STAGES / schedule.knots.len() as f64).max(1.0) } else { 32.0 };
    let runs = match gaussian {
        Some(_) if RUNS as f64 * least * sweep < TRIFLE => 2 * RUNS,
        Some(_) => RUNS,
        None => POPULATIONS,
    };
    let wanted = (0.7 * runs as f64 * precision * precision).min(0.5);
    // The size of a run is its stages times its particles. The variance of its log weight falls in proportion.
    let length_of = |size: f64| {
        let particles = if gaussian.is_some() { 1.0 } else { (2.0 * size).sqrt().clamp(1.0, 256.0).floor() };
        Length { stages: (size / particles).ceil().max(1.0) as usize, particles: particles as usize }
    };
    let mut size = (2.0 * schedule.variance / wanted).max(least);
    let (mut done, mut more, mut started) = (Runs::default(), runs, 0);
    loop {
        let affordable = left / (sweep * runs as f64);
        if done.0.is_empty() && size > LONE_ROUND * affordable {
            size = affordable.max(1.0);
        }
        let length = length_of(size);
        let work = sweep * (length.stages * length.particles) as f64;
        meter.plan(work * more as f64);
        done.0.extend(parallel::map(started..started + more, |index| {
            let ending = run(density, base, &schedule, length, &mut stream(seed, "run", index as u64));
            meter.advance(work);
            ending
        }));
        (started, left) = (started + more, left - work * more as f64);

        let (found, spread) = (done.log_integral(), variance(&done.log_weights()));
        // Uneven runs hint at a tail of the weights that none has reached, however small the error looks.
        let can_lengthen = left >= 2.0 * work * runs as f64;
        let is_cheap = gaussian.is_some() && work * (runs as f64) < TRIFLE;
        if can_lengthen && !(found.reliable && spread < if is_cheap { CHEAP_SPREAD } else { MOST_SPREAD }) {
            (size, more, done) = (size * (1.2 * spread / wanted).clamp(2.5, 16.0), runs, Runs::default());
            continue;
        }
        let needed = done.0.len() as f64 * (1.15 * (found.se / precision).powi(2) - 1.0);
        more = needed.max(8.0).min(left / work).min(MOST_RUNS - done.0.len() as f64) as usize;
        if !found.reliable || found.se <= precision || more < 4 {
            return done;
        }
    }
}

/// A rough log integral from a few runs, which for a small `budget` come much nearer to it than many short ones.
pub fn anneal_briefly<D: LogDensity>(
    density: &D,
    gaussian: &Gaussian,
    budget: f64,
    seed: u64,
    meter: &dyn Meter,
) -> LogIntegral {
    let cost = density.cost() + gaussian.cost();
    let schedule = pilot(density, Base::Gaussian(gaussian), PILOT_SHARE * budget, seed, (meter, cost));
    let affordable = (budget / cost - schedule.gradients as f64) / (ROUGH_RUNS as f64 * schedule.leaps());
    let length = Length { stages: affordable.max(1.0) as usize, particles: 1 };
    let work = cost * schedule.leaps() * length.stages as f64;
    meter.plan(work * ROUGH_RUNS as f64);
    let ends = parallel::map(0..ROUGH_RUNS, |index| {
        let ending = run(density, Base::Gaussian(gaussian), &schedule, length, &mut stream(seed, "run", index as u64));
        meter.advance(work);
        ending
    });
    Runs(ends).log_integral()
}

/// The log weight of one run, and where its first particle ended.
fn run<D: LogDensity>(
    density: &D,
    base: Base,
    schedule: &Schedule,
    length: Length,
    rng: &mut Stream,
) -> (f64, Vec<f64>) {
    let mut mover = Mover::new(density, base);
    let mut particles: Vec<_> = (0..length.particles).map(|_| mover.spawn(rng)).collect();
    let mut log_weights = vec![0.0; length.particles];
    let log_mean = |log_weights: &[f64]| log_sum_exp(log_weights) - (log_weights.len() as f64).ln();
    let (mut beta, mut banked) = (0.0, 0.0);
    for knot in &schedule.knots {
        let rise = (knot.beta - beta) / length.stages as f64;
        for _ in 0..length.stages {
            beta += rise;
            log_weights.iter_mut().zip(&particles).for_each(|(weight, particle)| *weight += rise * particle.excess);
            if effective_size(&log_weights) < 0.5 * length.particles as f64 {
                banked += log_mean(&log_weights);
                resample(&mut particles, &log_weights, rng);
                log_weights.fill(0.0);
            }
            for particle in &mut particles {
                mover.advance(particle, beta, &knot.tuning, rng);
            }
        }
    }
    let end = particles.swap_remove(0).position;
    (banked + log_mean(&log_weights), base.gaussian().map(|gaussian| gaussian.to_point(&end)).unwrap_or(end))
}
