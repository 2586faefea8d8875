//! Drawing from a density: a short warm-up shared by the chains, then longer or more careful runs until the diagnostics
//! pass.

use bnql_base::diagnostic::{Error, ErrorKind, Result};
use ndarray::Array2;

use super::chains::Chains;
use super::convergence::{Convergence, SHORTEST_CHAIN, worst};
use super::{Gaussian, LogDensity, Meter};
use crate::policy::sampling::*;

/// How many draws to make, and what they must be good for.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Demand {
    /// Over all the chains; rounded up to a multiple of them.
    pub draws: usize,
    pub chains: usize,
    pub min_ess: f64,
    pub max_rhat: f64,
    /// No further attempt starts that would take the work past this.
    pub budget: f64,
}

impl Demand {
    /// For draws that are reported, or that give intervals.
    pub const FULL: Self = Self { draws: DRAWS, chains: CHAINS, min_ess: MIN_ESS, max_rhat: MAX_RHAT, budget: BUDGET };
    /// For mean probabilities.
    pub const LIGHT: Self = Self {
        draws: LIGHT_DRAWS,
        chains: CHAINS,
        min_ess: LIGHT_MIN_ESS,
        max_rhat: LIGHT_MAX_RHAT,
        budget: LIGHT_BUDGET,
    };

    /// The same, with whatever a query asks for instead. Every chain is long enough to be judged.
    pub fn unless_asked(self, draws: Option<usize>, chains: Option<usize>) -> Self {
        let draws = draws.unwrap_or(self.draws.max(DRAWS_A_CHAIN * chains.unwrap_or(0)));
        Self { draws, chains: chains.unwrap_or(self.chains).min(draws / SHORTEST_CHAIN).max(1), ..self }
    }

    /// Whether every parameter must converge, tails and all, and not only the mean predictions.
    pub fn is_full(self) -> bool {
        self.min_ess >= MIN_ESS
    }

    /// The effective sample size that `min_ess` bounds.
    fn effective_size(self, found: Convergence) -> f64 {
        if self.is_full() { found.ess.min(found.tail_ess) } else { found.ess }
    }

    /// Whether the geometry is at fault, so that longer chains would not serve. Where set trajectories
    /// `were_lengthened` and still lack draws, some direction is too slow for them.
    fn needs_care(self, ess: f64, divergences: usize, were_lengthened: bool) -> bool {
        divergences > 0 || ess < self.min_ess * if were_lengthened { 1.0 } else { POOR_MIXING }
    }

    /// About how many times longer the chains must run. R-hat² − 1 falls as one over their length, from a floor that
    /// even independent draws would have.
    fn shortfall(self, found: Convergence) -> f64 {
        let excess = |rhat: f64| rhat * rhat - 1.0 + 2.0 * self.chains as f64 / self.draws as f64;
        (self.min_ess / self.effective_size(found)).max(excess(found.rhat) / excess(self.max_rhat))
    }
}

pub struct Draws {
    /// Chains end to end.
    pub points: Vec<Vec<f64>>,
    pub divergences: usize,
    pub convergence: Convergence,
    pub gradients: u64,
    pub converged: bool,
    pub used_nuts: bool,
}

/// Samples `density`. Chains start around the `modes` in turn, scattered by `gaussian`. Convergence is judged on the
/// matrix of quantities, one row a draw, that `monitor` makes of the points.
pub fn sample<D: LogDensity>(
    density: &D,
    gaussian: &Gaussian,
    modes: &[Vec<f64>],
    demand: Demand,
    seed: u64,
    monitor: &dyn Fn(&[Vec<f64>]) -> Array2<f64>,
    meter: &dyn Meter,
) -> Result<Draws> {
    let mut chains = Chains::start(density, gaussian, modes, demand.chains, seed, meter);
    chains.warm_up();
    let (per_chain, mut thin) = (demand.draws.div_ceil(demand.chains), 1);
    let mut kept = chains.run(per_chain, thin);
    let mut attempts = 0;
    loop {
        attempts += 1;
        let points: Vec<Vec<f64>> = kept.iter_mut().flat_map(|trace| std::mem::take(&mut trace.points)).collect();
        let divergences = kept.iter().map(|trace| trace.divergences).sum();
        // Where nothing that is watched varies, the coordinates themselves still show how the chains moved.
        let coordinates = || Array2::from_shape_fn((points.len(), density.dim()), |(draw, axis)| points[draw][axis]);
        let convergence =
            (worst(monitor(&points).view(), demand.chains)).or_else(|| worst(coordinates().view(), demand.chains));
        let min_ess = convergence.map_or(0.0, |found| demand.effective_size(found));
        if let Some(convergence) = convergence {
            let converged = divergences == 0 && min_ess >= demand.min_ess && convergence.rhat <= demand.max_rhat;
            // Thinning cannot make more effective draws than were asked for.
            let hopeless = divergences == 0 && (points.len() as f64) < demand.min_ess;
            if converged || hopeless || attempts >= ATTEMPTS || 2.0 * chains.work() > demand.budget {
                let (gradients, used_nuts) = (chains.gradients, chains.uses_nuts());
                return Ok(Draws { points, divergences, convergence, gradients, converged, used_nuts });
            }
        } else if chains.uses_nuts() {
            return Err(Error::new("the sampler failed: its chains never moved").of_kind(ErrorKind::Numerical));
        }
        let was_lengthened = thin > 1 && !chains.uses_nuts();
        let Some(convergence) = convergence.filter(|_| !demand.needs_care(min_ess, divergences, was_lengthened)) else {
            if !chains.uses_nuts() {
                // However often the set trajectories were lengthened, NUTS starts afresh and must have its turns.
                attempts = 1;
            } else if min_ess < demand.min_ess {
                thin *= 2;
            }
            chains.take_more_care(&points, divergences > 0);
            kept = chains.run(per_chain, thin);
            continue;
        };
        // The chains are sound but short: lengthen them, and keep fewer of the draws so far.
        let growth = (OVERSHOOT * demand.shortfall(convergence)).clamp(GROWTH.start, GROWTH.end);
        let longer = (thin as f64 * growth.min(demand.budget / chains.work())).ceil() as usize;
        let stay = (per_chain * thin / longer).max(1);
        let mut points = points.into_iter();
        for (trace, more) in kept.iter_mut().zip(chains.run(per_chain - stay, longer)) {
            let own = points.by_ref().take(per_chain).enumerate();
            let spaced = own.filter(|(at, _)| (at + 1) * stay / per_chain > at * stay / per_chain);
            trace.points = spaced.map(|(_, point)| point).chain(more.points).collect();
            trace.divergences += more.divergences;
        }
        thin = longer;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_chains_are_lengthened_once_before_they_are_blamed_on_the_geometry() {
        let needs_care = |ess, divergences, lengthened| Demand::FULL.needs_care(ess, divergences, lengthened);
        assert!(!needs_care(300.0, 0, false) && needs_care(300.0, 0, true));
        assert!(!needs_care(500.0, 0, true) && needs_care(500.0, 1, false) && needs_care(50.0, 0, false));
    }
}
