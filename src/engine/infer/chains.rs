//! The chains between stretches, and their warm-up. They share one Gaussian and one step size.

use bnql_base::math::mean;
use bnql_base::parallel;
use bnql_base::random::{Stream, stream};

use super::approximate::refit;
use super::{Gaussian, LogDensity, Meter, Whitened, hmc, nuts};
use crate::policy::sampling::{ACCEPTANCE, NUTS_ACCEPTANCE, TRAJECTORY, WARM_UP};

/// Iterations of each chain in a warm-up, at the least, and between two changes of a set step.
const FEWEST_ITERATIONS: usize = 25;
const ROUND: usize = 5;
/// The most draws that a Gaussian is refitted to.
const REFIT_DRAWS: usize = 200;

pub(super) struct Chains<'a, D> {
    density: &'a D,
    meter: &'a dyn Meter,
    gaussian: Gaussian,
    positions: Vec<Vec<f64>>,
    step: f64,
    /// The acceptance that NUTS aims for, once it has taken over from trajectories of a set length.
    nuts: Option<f64>,
    seed: u64,
    stretches: u64,
    pub gradients: u64,
}

impl<'a, D: LogDensity> Chains<'a, D> {
    /// They start around the `modes` in turn, scattered by `gaussian`.
    pub fn start(
        density: &'a D,
        gaussian: &Gaussian,
        modes: &[Vec<f64>],
        chains: usize,
        seed: u64,
        meter: &'a dyn Meter,
    ) -> Self {
        let position = |chain: usize| {
            let mut around = gaussian.clone();
            if modes.len() > 1 {
                around.centre.clone_from(&modes[chain % modes.len()]);
            }
            around.draw(1.0, &mut stream(seed, "start", chain as u64))
        };
        let positions = (0..chains).map(position).collect();
        // The error in the energy grows as the root of the dimension and the square of the step.
        let step = 1.4 * (density.dim() as f64).powf(-0.25);
        let gaussian = gaussian.clone();
        Self { density, meter, gaussian, positions, step, nuts: None, seed, stretches: 0, gradients: 0 }
    }

    pub fn uses_nuts(&self) -> bool {
        self.nuts.is_some()
    }

    /// The work so far, as in [`LogDensity::cost`].
    pub fn work(&self) -> f64 {
        self.gradients as f64 * (self.density.cost() + self.gaussian.cost())
    }

    pub fn warm_up(&mut self) {
        let traces = self.tune(WARM_UP);
        let settled = traces.iter().flat_map(|trace| &trace.points[trace.points.len() / 4..]);
        self.refit(&settled.map(Vec::as_slice).collect::<Vec<_>>());
        let traces = self.tune(WARM_UP);
        if traces.iter().any(|trace| trace.divergences > 0) {
            self.take_more_care(&traces.into_iter().flat_map(|trace| trace.points).collect::<Vec<_>>(), true);
        }
    }

    /// Learns the geometry from draws that fell short, and starts again with NUTS. Where that `diverged` already, its
    /// steps get smaller.
    pub fn take_more_care(&mut self, draws: &[Vec<f64>], diverged: bool) {
        let raised = |acceptance: f64| if diverged { 1.0 - 0.5 * (1.0 - acceptance) } else { acceptance };
        self.nuts = Some(self.nuts.map_or(NUTS_ACCEPTANCE, raised));
        self.refit(&draws.iter().map(Vec::as_slice).collect::<Vec<_>>());
        self.tune(2 * WARM_UP);
    }

    pub fn run(&mut self, draws: usize, thin: usize) -> Vec<Trace> {
        self.stretch(draws, thin, None)
    }

    fn refit(&mut self, points: &[&[f64]]) {
        let spaced: Vec<&[f64]> = points.iter().copied().step_by(points.len().div_ceil(REFIT_DRAWS)).collect();
        self.gaussian = refit(self.density, &spaced);
        self.gradients += spaced.len() as u64;
    }

    /// Adapts the step size over about `iterations` iterations in all.
    fn tune(&mut self, iterations: usize) -> Vec<Trace> {
        let each = iterations.div_ceil(self.positions.len()).max(FEWEST_ITERATIONS);
        if self.uses_nuts() {
            let traces = self.stretch(each, 1, self.nuts);
            self.step = mean(&traces.iter().map(|trace| trace.step.ln()).collect::<Vec<_>>()).exp();
            return traces;
        }
        let mut whole: Vec<Trace> = self.positions.iter().map(|_| Trace::default()).collect();
        for round in 1..=each / ROUND {
            let traces = self.run(ROUND, 1);
            // Rejections grow as the square of the step. Later rounds move it less, which averages their noise out.
            let rejection = 1.0 - mean(&traces.iter().map(|trace| trace.acceptance).collect::<Vec<_>>());
            let change = ((1.0 - ACCEPTANCE) / rejection.max(0.01)).sqrt().min(2.0);
            let trust = if rejection > 0.5 { 1.0 } else { 1.5 / (1 + round) as f64 };
            self.step = (self.step * change.powf(trust)).min(TRAJECTORY.end / 2.0);
            for (whole, trace) in whole.iter_mut().zip(traces) {
                whole.points.extend(trace.points);
                whole.divergences += trace.divergences;
            }
        }
        whole
    }

    fn stretch(&mut self, draws: usize, thin: usize, adapt_to: Option<f64>) -> Vec<Trace> {
        let (density, gaussian, meter) = (self.density, &self.gaussian, self.meter);
        let stretch = Stretch { draws, thin, step: self.step };
        meter.plan((draws * thin * self.positions.len()) as f64 * nominal_work(density, gaussian));
        self.stretches += 1;
        let rng = |chain: u64| stream(self.seed, "chain", self.stretches << 32 | chain);
        let mut chains: Vec<(&[f64], Stream)> = self.positions.iter().map(Vec::as_slice).zip((0..).map(rng)).collect();
        let traces: Vec<Trace> = if self.uses_nuts() {
            let run = |(start, rng): &mut (&[f64], Stream)| {
                nuts::run(density, gaussian, start, stretch, adapt_to, rng, meter)
            };
            parallel::map(&mut chains, run)
        } else {
            let lengths = || stream(self.seed, "lengths", self.stretches);
            let group = chains.len().div_ceil(parallel::threads()).min(Whitened::points_at_once(density, gaussian));
            let run = |chains: &mut [_]| hmc::run(density, gaussian, chains, stretch, lengths(), meter);
            parallel::map(chains.chunks_mut(group), run).into_iter().flatten().collect()
        };
        for (position, trace) in self.positions.iter_mut().zip(&traces) {
            trace.points.last().inspect(|last| position.clone_from(last));
            self.gradients += trace.gradients;
        }
        traces
    }
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Stretch {
    pub draws: usize,
    /// Iterations for each draw kept.
    pub thin: usize,
    pub step: f64,
}

/// One chain's stretch.
#[derive(Default)]
pub(super) struct Trace {
    pub points: Vec<Vec<f64>>,
    pub divergences: usize,
    pub gradients: u64,
    /// The step size at the end, which NUTS adapts.
    pub step: f64,
    /// The mean chance of acceptance, for a sampler that does not adapt.
    pub acceptance: f64,
}

/// The work that a meter is told of for each iteration, whose real length is not known beforehand.
pub(super) fn nominal_work<D: LogDensity>(density: &D, gaussian: &Gaussian) -> f64 {
    10.0 * (density.cost() + gaussian.cost())
}
