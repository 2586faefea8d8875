//! One stretch of one chain of the No-U-Turn sampler (Hoffman and Gelman 2014), through nuts-rs.
//!
//! The density is whitened outside nuts-rs, which sees the identity as its metric. Its integrator is exact for a
//! standard normal, so only the departure from the Gaussian limits the step.

use std::collections::HashMap;

use bnql_base::diagnostic::{Error, ErrorKind, Result};
use bnql_base::random::Stream;
use nuts_rs::{
    Chain, CpuLogpFunc, CpuMath, CpuMathError, FlowNutsSettings, HasDims, KineticEnergyKind, LogpError, Settings,
    StepSizeAdaptMethod, WalnutsOptions,
};
use rand::Rng;

use super::chains::{Stretch, Trace, nominal_work};
use super::{Gaussian, LogDensity, Meter, Whitened};
use crate::policy::sampling::MAX_DEPTH;

/// With `adapt_to`, a target acceptance rate, the step is only a first guess and the draws are warm-up.
pub(super) fn run<D: LogDensity>(
    density: &D,
    gaussian: &Gaussian,
    start: &[f64],
    stretch: Stretch,
    adapt_to: Option<f64>,
    rng: &mut Stream,
    meter: &dyn Meter,
) -> Result<Trace> {
    let iterations = stretch.draws * stretch.thin;
    let mut settings = FlowNutsSettings {
        num_tune: if adapt_to.is_some() { iterations as u64 } else { 0 },
        num_draws: iterations as u64,
        maxdepth: MAX_DEPTH,
        trajectory_kind: KineticEnergyKind::ExactNormal,
        // A step splits where the density is sharp (Bou-Rabee, Carpenter, Kleppe and Liu 2025).
        walnuts: Some(WalnutsOptions { max_error: 3.0, ..Default::default() }),
        ..Default::default()
    };
    let steps = &mut settings.adapt_options.step_size_settings;
    steps.initial_step = stretch.step.min(0.9);
    steps.jitter = Some(0.15);
    // Past a sixth of a turn, a trajectory of three steps would miss its U-turn.
    steps.adapt_options.dual_average.max_step_size = 0.9;
    steps.adapt_options.dual_average.gamma = 0.15;
    match adapt_to {
        Some(acceptance) => steps.target_accept = acceptance,
        None => steps.adapt_options.method = StepSizeAdaptMethod::Fixed(stretch.step),
    }

    let failed = |error| Error::new(format!("the sampler failed: {error}")).of_kind(ErrorKind::Numerical);
    let math = CpuMath::new(Target(Whitened::new(density, gaussian)));
    let mut chain = settings.new_chain(0, math, rng).map_err(failed)?;
    chain.set_position(&gaussian.to_white(start)).map_err(failed)?;
    let mut trace = Trace::default();
    let work = nominal_work(density, gaussian);
    for iteration in 1..=iterations {
        let (white, progress) = chain.draw().map_err(failed)?;
        trace.divergences += usize::from(progress.diverging);
        trace.gradients += progress.num_gradients;
        trace.step = progress.step_size;
        if iteration % stretch.thin == 0 {
            trace.points.push(gaussian.to_point(&white));
        }
        meter.advance(work);
    }
    Ok(trace)
}

struct Target<'a, D: LogDensity>(Whitened<'a, D>);

#[derive(Debug, thiserror::Error)]
#[error("the density is zero here")]
struct ZeroDensity;

impl LogpError for ZeroDensity {
    fn is_recoverable(&self) -> bool {
        true
    }
}

impl<D: LogDensity> HasDims for Target<'_, D> {
    fn dim_sizes(&self) -> HashMap<String, u64> {
        HashMap::new()
    }
}

/// The flow methods describe the identity map.
impl<D: LogDensity> CpuLogpFunc for Target<'_, D> {
    type LogpError = ZeroDensity;
    type FlowParameters = ();
    type ExpandedVector = ();

    fn dim(&self) -> usize {
        self.0.gaussian.dim()
    }

    fn logp(&mut self, position: &[f64], gradient: &mut [f64]) -> Result<f64, ZeroDensity> {
        Some(self.0.evaluate(position, gradient)).filter(|value| value.is_finite()).ok_or(ZeroDensity)
    }

    fn expand_vector<R: Rng + ?Sized>(&mut self, _: &mut R, _: &[f64]) -> Result<(), CpuMathError> {
        Ok(())
    }

    fn inv_transform_normalize(
        &mut self,
        _: &(),
        position: &[f64],
        gradient: &[f64],
        inner_position: &mut [f64],
        inner_gradient: &mut [f64],
    ) -> Result<f64, ZeroDensity> {
        inner_position.copy_from_slice(position);
        // nuts-rs refuses to start where a slope is exactly zero, as it can be in the straight tails of a weak prior.
        let nonzero = |&slope: &f64| if slope == 0.0 { f64::MIN_POSITIVE } else { slope };
        inner_gradient.iter_mut().zip(gradient).for_each(|(inner, slope)| *inner = nonzero(slope));
        Ok(0.0)
    }

    fn init_from_untransformed_position(
        &mut self,
        _: &(),
        position: &[f64],
        gradient: &mut [f64],
        inner_position: &mut [f64],
        inner_gradient: &mut [f64],
        _: Option<f64>,
    ) -> Result<(f64, f64), ZeroDensity> {
        let value = self.logp(position, gradient)?;
        Ok((value, self.inv_transform_normalize(&(), position, gradient, inner_position, inner_gradient)?))
    }

    fn init_from_transformed_position(
        &mut self,
        _: &(),
        position: &mut [f64],
        gradient: &mut [f64],
        inner_position: &[f64],
        inner_gradient: &mut [f64],
        _: Option<f64>,
    ) -> Result<(f64, f64), ZeroDensity> {
        let value = self.logp(inner_position, inner_gradient)?;
        Ok((value, self.inv_transform_normalize(&(), inner_position, inner_gradient, position, gradient)?))
    }

    fn update_transformation<'a, R: Rng + ?Sized>(
        &'a mut self,
        _: &mut R,
        _: impl ExactSizeIterator<Item = &'a [f64]>,
        _: impl ExactSizeIterator<Item = &'a [f64]>,
        _: impl ExactSizeIterator<Item = &'a f64>,
        _: &'a mut (),
    ) -> Result<(), ZeroDensity> {
        Ok(())
    }

    fn init_transformation<R: Rng + ?Sized>(
        &mut self,
        _: &mut R,
        _: &[f64],
        _: &[f64],
        _: u64,
    ) -> Result<(), ZeroDensity> {
        Ok(())
    }

    fn new_transformation<R: Rng + ?Sized>(&mut self, _: &mut R, _: usize, _: u64) -> Result<(), ZeroDensity> {
        Ok(())
    }

    fn transformation_id(&self, _: &()) -> Result<i64, ZeroDensity> {
        Ok(0)
    }
}
