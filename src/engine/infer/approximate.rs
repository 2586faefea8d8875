//! Modes, and Gaussians that cover a density.
//!
//! The curvature at the mode describes these posteriors badly, because their tails are exponential. [`fit_variational`]
//! therefore iterates the conditions for the best Gaussian in the variational sense (Opper and Archambeau 2009): no
//! mean gradient, and a precision equal to the mean curvature.

use bnql_base::math::vector::{add_scaled, dot};
use bnql_base::parallel;
use bnql_base::random::Stream;

use super::{BlockMatrix, Gaussian, LogDensity, Whitened, fill_normal, lbfgs};

/// A local maximum.
pub struct Mode {
    pub value: f64,
    /// Centred on the maximum, with the curvature there.
    pub gaussian: Gaussian,
    /// Whether the tolerance was met.
    pub converged: bool,
    pub gradients: u64,
}

impl Mode {
    /// Laplace's approximation to the log integral.
    pub fn laplace(&self) -> f64 {
        self.value + self.gaussian.log_volume()
    }
}

/// Climbs from `point` until about `tolerance` nats are left, by L-BFGS in coordinates whitened afresh for each round.
pub fn find_mode<D: LogDensity>(density: &D, mut point: Vec<f64>, tolerance: f64) -> Mode {
    const ROUNDS: usize = 15;
    let (mut scratch, mut gradients) = (density.scratch(), 0);
    let plain = |point: &[f64], gradient: &mut [f64]| {
        gradients += 1;
        density.evaluate(point, 1.0, gradient, &mut scratch).total()
    };
    // Plain steps are worth taking until they have cost what a round would. Adding up its curvature alone costs as much
    // as some two hundred.
    let steps = ((density.factoring_cost() / density.cost()) as usize).clamp(200, 2000);
    let mut value = lbfgs::maximise(plain, &mut point, steps, tolerance * 1e-3);
    let mut round = 0;
    loop {
        let mut gaussian = Gaussian::new(point.clone(), &density.curvature(&[&point]));
        let mut whitened = Whitened::new(density, &gaussian);
        let mut white = vec![0.0; point.len()];
        let reached = lbfgs::maximise(|z, gradient| whitened.evaluate(z, gradient), &mut white, 60, tolerance);
        gradients += whitened.gradients;
        point = gaussian.to_point(&white);
        // With very many rows, rounding hides gains that the tolerance would still ask for.
        let converged = reached - value <= 5.0 * tolerance + 1e-13 * value.abs();
        (value, round) = (reached, round + 1);
        if converged || round == ROUNDS {
            gaussian.centre = point;
            return Mode { value, gaussian, converged, gradients };
        }
    }
}

/// A Gaussian fitted to the whole of a density.
pub struct Approximation {
    pub gaussian: Gaussian,
    /// An estimate of the variational lower bound on the log integral, and its standard error.
    pub bound: f64,
    pub bound_se: f64,
    pub gradients: u64,
}

/// Fits a Gaussian to the density around a mode.
pub fn fit_variational<D: LogDensity>(density: &D, mode: &Mode, rng: &mut Stream) -> Approximation {
    const ROUNDS: usize = 14;
    let mut gradients = mode.gradients;
    let mut gaussian = mode.gaussian.clone();
    let mut precision: Option<BlockMatrix> = None;
    let mut best = Approximation { gaussian: gaussian.clone(), bound: f64::NEG_INFINITY, bound_se: 1.0, gradients };
    // The plain iteration overshoots where the likelihood is a wall, as on separable data, so it is damped.
    let mut share: f64 = 0.7;
    for round in 0..=ROUNDS {
        let noise = mirrored_noise(rng, density.dim());
        let probe = recentre(density, &mut gaussian, &noise, &mut gradients);
        let (bound, bound_se) = (probe.value + gaussian.log_volume(), probe.se);
        let (gain, error) = (bound - best.bound, bound_se.min(best.bound_se));
        // Noise alone should not hold back the newer, better settled fit.
        let is_kept = gain > -2.0 * error;
        if is_kept {
            best = Approximation { gaussian: gaussian.clone(), bound, bound_se, gradients };
        }
        // An error that is large for the dimension marks a fit that is still far off, however little it gained.
        let is_close = best.bound_se < 0.5 + 0.15 * (density.dim() as f64).sqrt();
        if round == ROUNDS || (round >= 2 && is_close && gain.abs() < (error * round as f64 / 2.0).max(0.3)) {
            break;
        }
        let points: Vec<Vec<f64>> = noise.iter().map(|white| gaussian.to_point(white)).collect();
        let measured = density.curvature(&points.iter().map(Vec::as_slice).collect::<Vec<_>>());
        share = if is_kept { share } else { (0.6 * share).max(0.25) };
        let blended = match precision.take() {
            Some(earlier) => earlier.blend(share, &measured),
            None => measured,
        };
        gaussian = Gaussian::new(best.gaussian.centre.clone(), &blended);
        precision = Some(blended);
    }
    Approximation { gradients, ..best }
}

/// Standard normal vectors, each followed by its negative, which cancels the noise that is linear in them.
fn mirrored_noise(rng: &mut Stream, dim: usize) -> Vec<Vec<f64>> {
    const PAIRS: usize = 16;
    let pair = |_| {
        let mut white = vec![0.0; dim];
        fill_normal(rng, &mut white);
        [white.iter().map(|z| -z).collect(), white]
    };
    (0..PAIRS).flat_map(pair).collect()
}

/// The mean of log density + z²/2 over some noise, with its standard error.
struct Probe {
    value: f64,
    se: f64,
}

/// Shifts the Gaussian to raise the mean log density over fixed noise.
fn recentre<D: LogDensity>(density: &D, gaussian: &mut Gaussian, noise: &[Vec<f64>], gradients: &mut u64) -> Probe {
    let (dim, at_once) = (density.dim().max(1), Whitened::points_at_once(density, gaussian));
    let each = noise.len().div_ceil(parallel::threads()).next_multiple_of(at_once);
    let mut workers: Vec<_> = noise.chunks(each).map(|_| Whitened::new(density, gaussian)).collect();
    let (mut slopes, mut excesses) = (vec![0.0; noise.len() * dim], vec![0.0; noise.len()]);
    let mean_excess = |shift: &[f64], gradient: &mut [f64]| {
        let shares = noise.chunks(each).zip(slopes.chunks_mut(each * dim)).zip(excesses.chunks_mut(each));
        parallel::map(shares.zip(&mut workers), |(((noise, slopes), values), whitened)| {
            for ((noise, slopes), values) in
                noise.chunks(at_once).zip(slopes.chunks_mut(at_once * dim)).zip(values.chunks_mut(at_once))
            {
                let moved = noise.iter().flat_map(|white| white.iter().zip(shift).map(|(z, shift)| z + shift));
                whitened.evaluate_each(&moved.collect::<Vec<_>>(), slopes, values);
                values.iter_mut().zip(noise).for_each(|(value, white)| *value += 0.5 * dot(white, white));
            }
        });
        gradient.fill(0.0);
        slopes.chunks(dim).for_each(|slope| add_scaled(gradient, 1.0 / noise.len() as f64, slope));
        bnql_base::math::mean(&excesses)
    };
    let mut shift = vec![0.0; density.dim()];
    let value = lbfgs::maximise(mean_excess, &mut shift, 3, 0.01 * density.dim() as f64);
    *gradients += workers.iter().map(|whitened| whitened.gradients).sum::<u64>();
    drop(workers);
    gaussian.centre = gaussian.to_point(&shift);
    let pairs: Vec<f64> = excesses.chunks(2).map(bnql_base::math::mean).collect();
    Probe { value, se: (bnql_base::math::variance(&pairs) / pairs.len() as f64).sqrt() }
}

/// Refits a Gaussian to draws of the density itself: their mean, their mean curvature, and then the scale for each
/// white coordinate that minimises the Fisher divergence (as nutpie's diagonal metric does). Costs a gradient a draw.
pub fn refit<D: LogDensity>(density: &D, draws: &[&[f64]]) -> Gaussian {
    let (dim, count) = (density.dim(), draws.len() as f64);
    let mut centre = vec![0.0; dim];
    draws.iter().for_each(|draw| add_scaled(&mut centre, 1.0 / count, draw));
    let mut gaussian = Gaussian::new(centre, &density.curvature(draws));
    let (mut scratch, mut buffers) = (density.scratch(), gaussian.buffers());
    let (mut gradient, mut mean_gradient) = (vec![0.0; dim], vec![0.0; dim]);
    // One imagined draw that agrees with the curvature keeps each ratio finite.
    let (mut spreads, mut slopes) = (vec![1.0; dim], vec![1.0; dim]);
    for draw in draws {
        density.evaluate(draw, 1.0, &mut gradient, &mut scratch);
        gaussian.pull_back(&mut gradient, &mut buffers);
        add_scaled(&mut mean_gradient, 1.0 / count, &gradient);
        spreads.iter_mut().zip(gaussian.to_white(draw)).for_each(|(sum, z)| *sum += z * z);
        slopes.iter_mut().zip(&gradient).for_each(|(sum, slope)| *sum += slope * slope);
    }
    let variances = spreads.iter().zip(&slopes).map(|(spread, slope)| (spread / slope).sqrt());
    gaussian.scales = variances.map(f64::sqrt).collect();
    // The gradient has mean zero, so it is a control variate for the centre.
    let shift: Vec<f64> = mean_gradient.iter().zip(&gaussian.scales).map(|(slope, scale)| slope * scale).collect();
    gaussian.centre = gaussian.to_point(&shift);
    gaussian
}
