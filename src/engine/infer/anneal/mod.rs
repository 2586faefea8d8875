//! The integral of a density, from independent annealing runs.
//!
//! From a Gaussian that covers the density, each run is one particle: annealed importance sampling (Neal 2001). From
//! the prior, which needs no knowledge of the modes, each run is a population with resampling: sequential Monte Carlo
//! (Del Moral, Doucet and Jasra 2006). Either way a run's weight is unbiased, and the error comes from their spread,
//! as `docs/derivations.md` explains.

mod moves;
mod schedule;
mod slice;

use std::ops::Range;

use bnql_base::math::{effective_size, log_sum_exp, mean, variance};
use bnql_base::parallel;
use bnql_base::random::{Stream, stream};

pub use self::moves::Base;
use self::moves::{Mover, Particle};
use self::schedule::{Schedule, pilot, resample};
use super::{Gaussian, LogDensity, Meter, Whitened};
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
            // It is their length that makes runs sound, so half as many may do.
            more = if gaussian.is_some() { runs / 2 } else { runs };
        }
        let length = length_of(size);
        let work = sweep * (length.stages * length.particles) as f64;
        done.0.extend(run_all(density, base, (&schedule, length), started..started + more, seed, (meter, work)));

        (started, left) = (started + more, left - work * more as f64);

        let (found, spread) = (done.log_integral(), variance(&done.log_weights()));
        if done.0.len() < runs && !(found.reliable && found.se <= precision && spread < MOST_SPREAD) {
            more = runs - done.0.len();
            continue;
        }
        // Uneven runs hint at a tail of the weights that none has reached, however small the error looks.
        let can_lengthen = done.0.len() >= runs && left >= 2.0 * work * runs as f64;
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
    Runs(run_all(density, Base::Gaussian(gaussian), (&schedule, length), 0..ROUGH_RUNS, seed, (meter, work)))
        .log_integral()
}

/// The runs with these numbers. Those from a Gaussian go abreast, and a population's own particles do.
fn run_all<D: LogDensity>(
    density: &D,
    base: Base,
    plan: (&Schedule, Length),
    numbers: Range<usize>,
    seed: u64,
    (meter, work): (&dyn Meter, f64),
) -> Vec<(f64, Vec<f64>)> {
    meter.plan(work * numbers.len() as f64);
    let together = base.gaussian().map_or(1, |gaussian| Whitened::points_at_once(density, gaussian));
    let some = |first: usize| {
        let count = together.min(numbers.end - first);
        let ends = run(density, base, plan, count, &mut stream(seed, "run", first as u64));
        meter.advance(work * count as f64);
        ends
    };
    parallel::map(numbers.clone().step_by(together), some).concat()
}

/// The log weight of each of `count` runs, and where its first particle ended.
fn run<D: LogDensity>(
    density: &D,
    base: Base,
    (schedule, length): (&Schedule, Length),
    count: usize,
    rng: &mut Stream,
) -> Vec<(f64, Vec<f64>)> {
    let mut mover = Mover::new(density, base);
    let mut particles: Vec<_> = (0..count * length.particles).map(|_| mover.spawn(rng)).collect();
    let mut log_weights = vec![0.0; particles.len()];
    let log_mean = |log_weights: &[f64]| log_sum_exp(log_weights) - (log_weights.len() as f64).ln();
    let mut beta = 0.0;
    for knot in &schedule.knots {
        let rise = (knot.beta - beta) / length.stages as f64;
        for _ in 0..length.stages {
            beta += rise;
            log_weights.iter_mut().zip(&particles).for_each(|(weight, particle)| *weight += rise * particle.excess);
            for (own, log_weights) in
                particles.chunks_mut(length.particles).zip(log_weights.chunks_mut(length.particles))
            {
                if effective_size(log_weights) < 0.5 * length.particles as f64 {
                    resample(own, log_weights, rng);
                    log_weights.fill(log_mean(log_weights));
                }
            }
            mover.advance(&mut particles, beta, &knot.tuning, rng);
        }
    }
    let ending = |(own, log_weights): (&[Particle], &[f64])| {
        let end = &own[0].position;
        (log_mean(log_weights), base.gaussian().map_or_else(|| end.clone(), |gaussian| gaussian.to_point(end)))
    };
    particles.chunks(length.particles).zip(log_weights.chunks(length.particles)).map(ending).collect()
}
