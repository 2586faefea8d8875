//! The optimiser, the sampler and the annealer on toy densities whose answers are known.

use std::cell::Cell;
use std::f64::consts::TAU;

use bnql_base::math::{log_sum_exp, mean, softmax, variance};
use bnql_base::random::{Stream, stream};
use ndarray::Array2;
use rayon::prelude::*;

use super::chains::Stretch;
use super::gaussian::fill_normal;
use super::sample::Draws;
use super::*;
use crate::policy::sampling::ATTEMPTS;

struct Unwatched;

impl Meter for Unwatched {
    fn plan(&self, _: f64) {}
    fn advance(&self, _: f64) {}
}

#[derive(Clone, Copy)]
enum Toy {
    /// Five standard normals, whose sum is seen to be 3 with an error of 0.1: a thin ridge.
    Ridge,
    /// Neal's funnel, v ~ N(0, sd²) and five xs ~ N(0, exp v), times exp(v / 2).
    Funnel { sd: f64 },
    /// Two standard normals, the first of which is seen to be near 2 or, with three times the weight, near −2.
    TwoModes,
    /// Two normals with an sd of 1,000, whose difference is seen to be positive through a logistic wall of width 1.
    Wall,
}

fn log_normal(x: f64, sd: f64) -> f64 {
    -0.5 * (x / sd).powi(2) - sd.ln() - 0.5 * TAU.ln()
}

impl Toy {
    fn log_integral(self) -> f64 {
        match self {
            Self::Ridge => log_normal(3.0, 5.01f64.sqrt()),
            Self::Funnel { sd } => sd * sd / 8.0,
            Self::TwoModes => 4f64.ln() + log_normal(2.0, 1.01f64.sqrt()),
            Self::Wall => 0.5f64.ln(),
        }
    }

    fn prior_sd(self, point: &[f64], axis: usize) -> f64 {
        match self {
            Self::Funnel { sd } if axis == 0 => sd,
            Self::Funnel { .. } => (point[0] / 2.0).exp(),
            Self::Ridge | Self::TwoModes => 1.0,
            Self::Wall => 1000.0,
        }
    }

    fn gaussian(self) -> Gaussian {
        fit_variational(&self, &find_mode(&self, vec![0.0; self.dim()], 0.02), &mut stream(1, "test", 0)).gaussian
    }

    fn sample(self, seed: u64) -> Draws {
        let matrix = |points: &[Vec<f64>]| Array2::from_shape_fn((points.len(), self.dim()), |(i, j)| points[i][j]);
        sample(&self, &self.gaussian(), &[], Demand::FULL, seed, &matrix, &Unwatched).unwrap()
    }
}

impl LogDensity for Toy {
    type Scratch = ();

    fn dim(&self) -> usize {
        match self {
            Self::Ridge => 5,
            Self::Funnel { .. } => 6,
            Self::TwoModes | Self::Wall => 2,
        }
    }

    fn scratch(&self) {}

    fn evaluate_each(&self, point: &[f64], beta: f64, gradient: &mut [f64], parts: &mut [Parts], _: &mut [()]) {
        let mut prior = 0.0;
        for (axis, (&x, slope)) in point.iter().zip(&mut *gradient).enumerate() {
            let sd = self.prior_sd(point, axis);
            prior += log_normal(x, sd);
            *slope = -x / (sd * sd);
        }
        let likelihood = match self {
            Self::Ridge => {
                let error = point.iter().sum::<f64>() - 3.0;
                gradient.iter_mut().for_each(|slope| *slope -= beta * error / 0.01);
                log_normal(error, 0.1)
            }
            Self::Funnel { .. } => {
                gradient[0] += point[1..].iter().map(|x| 0.5 * (x * x * (-point[0]).exp() - 1.0)).sum::<f64>();
                gradient[0] += beta / 2.0;
                point[0] / 2.0
            }
            Self::TwoModes => {
                let terms = [log_normal(point[0] - 2.0, 0.1), 3f64.ln() + log_normal(point[0] + 2.0, 0.1)];
                let shares = softmax(&terms);
                gradient[0] -= beta * (point[0] - 2.0 * (shares[0] - shares[1])) / 0.01;
                log_sum_exp(&terms)
            }
            Self::Wall => {
                let terms = [0.0, point[1] - point[0]];
                let pull = beta * softmax(&terms)[1];
                (gradient[0], gradient[1]) = (gradient[0] + pull, gradient[1] - pull);
                -log_sum_exp(&terms)
            }
        };
        parts.fill(Parts { prior, likelihood });
    }

    fn curvature(&self, points: &[&[f64]]) -> BlockMatrix {
        let mut matrix = BlockMatrix::zeros(&[self.dim()]);
        for (point, axis) in points.iter().flat_map(|point| (0..self.dim()).map(move |axis| (point, axis))) {
            matrix.add_outer(self.prior_sd(point, axis).powi(-2) / points.len() as f64, &[(axis as u32, 1.0)]);
        }
        if let Self::Ridge = self {
            matrix.add_outer(100.0, &(0..5).map(|axis| (axis, 1.0)).collect::<Vec<_>>());
        }
        matrix
    }

    fn draw_prior(&self, rng: &mut Stream, point: &mut [f64]) {
        fill_normal(rng, point);
        (0..point.len()).for_each(|axis| point[axis] *= self.prior_sd(point, axis));
    }

    fn cost(&self) -> f64 {
        100.0
    }
}

/// Whether the first coordinate has this mean and sd, to within four of the errors that the draws claim.
fn has_moments(draws: &Draws, centre: f64, sd: f64) -> bool {
    let first: Vec<f64> = draws.points.iter().map(|point| point[0]).collect();
    let error = 4.0 * sd / draws.convergence.ess.min(draws.convergence.tail_ess).sqrt();
    (mean(&first) - centre).abs() < error && (variance(&first).sqrt() - sd).abs() < error
}

/// Over 40 seeds, the errors must be the size that is claimed.
fn assert_honest(toy: Toy, base: Base) {
    let standardised = |seed: u64| {
        let found = anneal(&toy, base, 0.1, 1e9, seed, &Unwatched).log_integral();
        assert!(found.reliable && found.se <= 0.1, "{found:?}");
        (found.value - toy.log_integral()) / found.se.max(1e-9)
    };
    let errors: Vec<f64> = (0..40).into_par_iter().map(standardised).collect();
    let size = mean(&errors.iter().map(|error| error * error).collect::<Vec<_>>()).sqrt();
    assert!(size < 1.4 && errors.iter().all(|error| error.abs() < 4.0), "{size}: {errors:?}");
}

#[test]
fn laplace_is_exact_for_a_gaussian() {
    // A Gaussian keeps its factor in single precision.
    assert!((find_mode(&Toy::Ridge, vec![0.0; 5], 1e-12).laplace() - Toy::Ridge.log_integral()).abs() < 1e-6);
}

#[test]
fn the_sampler_follows_a_thin_ridge() {
    let draws = Toy::Ridge.sample(1);
    assert!(draws.converged && has_moments(&draws, 3.0 / 5.01, (1.0 - 1.0 / 5.01f64).sqrt()));
}

#[test]
fn the_sampler_crosses_a_mild_funnel() {
    let draws = Toy::Funnel { sd: 1.0 }.sample(1);
    assert!(draws.converged && has_moments(&draws, 0.5, 1.0));
}

#[test]
fn in_a_steep_funnel_the_sampler_is_right_or_says_that_it_is_not() {
    for seed in 0..3 {
        let draws = Toy::Funnel { sd: 3.0 }.sample(seed);
        assert!(!draws.converged || has_moments(&draws, 4.5, 3.0), "{:?}", draws.convergence);
    }
}

#[test]
fn nuts_has_as_many_attempts_however_late_it_takes_over() {
    let never_met = Demand { max_rhat: 0.5, ..Demand::LIGHT };
    for drifts_at in [1, 3] {
        let attempts = Cell::new(0);
        let monitor = |points: &[Vec<f64>]| {
            attempts.set(attempts.get() + 1);
            let drift = f64::from(attempts.get() == drifts_at);
            Array2::from_shape_fn((points.len(), 1), |(draw, _)| points[draw][0] + drift * draw as f64)
        };
        let draws = sample(&Toy::Ridge, &Toy::Ridge.gaussian(), &[], never_met, 1, &monitor, &Unwatched).unwrap();
        assert!(!draws.converged);
        assert_eq!(attempts.get() - drifts_at, ATTEMPTS - 1);
    }
}

#[test]
fn a_chain_starts_where_the_slope_is_zero() {
    let (toy, start) = (Toy::Funnel { sd: 1.0 }, [0.0; 6]);
    let gaussian = Gaussian::new(start.to_vec(), &toy.curvature(&[&start]));
    let stretch = Stretch { draws: 5, thin: 1, step: 0.2 };
    let trace = nuts::run(&toy, &gaussian, &start, stretch, Some(0.8), &mut stream(1, "test", 0), &Unwatched);
    assert_ne!(trace.points[4], start);
}

#[test]
fn chains_that_move_in_step_draw_what_each_would_alone() {
    // The steps are so long for this funnel that some trajectories diverge.
    let (toy, stretch) = (Toy::Funnel { sd: 3.0 }, Stretch { draws: 100, thin: 2, step: 0.9 });
    let (gaussian, starts) = (toy.gaussian(), [[0.5; 6], [-1.0; 6], [2.0; 6]]);
    let run = |group: usize| {
        let mut chains: Vec<_> = (0..3).map(|at| (&starts[at][..], stream(1, "test", at as u64))).collect();
        let run = |chains: &mut [_]| hmc::run(&toy, &gaussian, chains, stretch, stream(2, "test", 0), &Unwatched);
        chains.chunks_mut(group).flat_map(run).map(|trace| (trace.points, trace.divergences)).collect::<Vec<_>>()
    };
    assert_eq!(run(3), run(1));
    assert!(run(3).iter().any(|(_, divergences)| *divergences > 0));
}

#[test]
fn annealing_integrates_a_funnel() {
    let toy = Toy::Funnel { sd: 1.0 };
    assert_honest(toy, Base::Gaussian(&toy.gaussian()));
}

#[test]
fn tempering_finds_both_modes() {
    assert_honest(Toy::TwoModes, Base::Prior);
}

#[test]
fn slices_follow_a_ridge_and_a_wall() {
    assert_honest(Toy::Ridge, Base::LongTailedPrior);
    assert_honest(Toy::Wall, Base::LongTailedPrior);
}
