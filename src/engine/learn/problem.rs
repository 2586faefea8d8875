//! One closure of one network on some rows, with what has been learned of its shape.

use std::sync::{Arc, OnceLock};

use bnql_base::diagnostic::Result;
use bnql_base::math::sort::Order;
use bnql_base::math::vector::dot;
use bnql_base::parallel;
use bnql_base::random::{derive, stream};
use bnql_model::data::Rows;
use bnql_model::ir::Network;

use crate::dirichlet::{Density, Likelihood, LikelihoodKind};
use crate::infer::{Approximation, LogDensity, Mode, find_mode, fit_variational};
use crate::policy::annealing::LONG_TAILS;
use crate::policy::modes::*;
use crate::run::{Context, Key};

pub struct Problem {
    pub density: Density,
    /// The variables that are never seen, so that relabelling their states gives mirror modes.
    pub unseen: Vec<usize>,
    /// Differs between networks, so that their Monte Carlo errors are independent.
    pub seed: u64,
    modes: OnceLock<Vec<Mode>>,
    approximation: OnceLock<Approximation>,
}

impl Problem {
    pub fn new(network: &Arc<Network>, rows: &Rows, kind: LikelihoodKind, seed: u64) -> Result<Self> {
        Self::with(Likelihood::new(network, rows, kind)?.into(), network, rows, seed)
    }

    /// The run's one problem of this kind. Networks that differ only in their priors share the compiled rows.
    pub fn shared(context: Context, network: &Arc<Network>, rows: &Rows, kind: LikelihoodKind) -> Result<Arc<Self>> {
        context.cache.get(&Key::new(network, rows, kind), || {
            let likelihood = context.cache.get(&Key::new(&network.with_unit_priors().into(), rows, kind), || {
                let likelihood = Likelihood::new(network, rows, kind)?;
                let bytes = 8 * (likelihood.counts.len() + likelihood.cost() as usize);
                Ok((likelihood, bytes))
            })?;
            let problem = Self::with(
                likelihood,
                network,
                rows,
                derive(context.seed, "problem", network.identity() ^ kind as u64),
            )?;
            let bytes = problem.density.bytes();
            Ok((problem, bytes))
        })
    }

    /// The same, in the coordinates of [`Density::freed`] where it has such. They suit chains, but not scores: a
    /// Gaussian covers the density less well in them, and annealing from it takes several times as long.
    pub fn for_chains(
        context: Context,
        network: &Arc<Network>,
        rows: &Rows,
        kind: LikelihoodKind,
    ) -> Result<Arc<Self>> {
        let shared = Self::shared(context, network, rows, kind)?;
        let Some(density) = shared.density.freed() else { return Ok(shared) };
        context.cache.get(&Key::new(network, rows, (kind, "freed")), || {
            let (bytes, unseen, seed) = (density.bytes(), shared.unseen.clone(), shared.seed);
            Ok((Self { density, unseen, seed, modes: OnceLock::new(), approximation: OnceLock::new() }, bytes))
        })
    }

    fn with(likelihood: Arc<Likelihood>, network: &Arc<Network>, rows: &Rows, seed: u64) -> Result<Self> {
        let unseen = unseen(network, rows, &likelihood);
        let density = Density::new(network.clone(), likelihood)?;
        Ok(Self { density, unseen, seed, modes: OnceLock::new(), approximation: OnceLock::new() })
    }

    pub fn has_hidden(&self) -> bool {
        !self.unseen.is_empty()
    }

    /// The log integral, when nothing is left to sample.
    pub fn exact(&self) -> Option<f64> {
        let density = &self.density;
        (density.dim() == 0)
            .then(|| density.log_constant() + density.evaluate(&[], 1.0, &mut [], &mut density.scratch()).total())
    }

    /// The best mode found, and then any distinct ones that rival it.
    pub fn modes(&self) -> &[Mode] {
        once::<Vec<Mode>>(&self.modes, || {
            let found = climb(&self.density, self.has_hidden(), self.seed, TOLERANCE);
            let mut distinct: Vec<Mode> = Vec::new();
            for mode in found {
                let is_apart = |known: &Mode| {
                    let offset = known.gaussian.to_white(&mode.gaussian.centre);
                    // With hidden variables each mode has a labelling of its own, so only heights tell them apart.
                    dot(&offset, &offset) > SQUARED_SEPARATION
                        && (!self.has_hidden() || known.value - mode.value > SAME_HEIGHT)
                };
                if distinct.first().is_none_or(|best| best.value - mode.value < RIVAL_GAP)
                    && distinct.iter().all(is_apart)
                {
                    distinct.push(mode);
                }
            }
            distinct
        })
    }

    pub fn approximation(&self) -> &Approximation {
        once(&self.approximation, || {
            fit_variational(&self.density, &self.modes()[0], &mut stream(self.seed, "widen", 0))
        })
    }

    /// Whether the prior's tails are so long, beside the likelihood's walls, that no Gaussian covers the density.
    pub fn has_long_tails(&self) -> bool {
        self.density.weakest_count() < LONG_TAILS
    }

    /// Whether one Gaussian covers the density, as far as is known.
    pub fn is_unimodal(&self) -> bool {
        !self.has_hidden() && self.modes().len() == 1
    }
}

/// Waiting for a thread that itself waits for the pool could deadlock it, so at worst two threads make the same value.
fn once<T>(cell: &OnceLock<T>, make: impl FnOnce() -> T) -> &T {
    cell.get().unwrap_or_else(|| {
        let value = make();
        cell.get_or_init(|| value)
    })
}

/// The variables that the likelihood sums over and that no row shows. One that it never reads is not among them: the
/// tables around such a variable keep their prior, which has no mirror modes to count.
pub(super) fn unseen(network: &Network, rows: &Rows, likelihood: &Likelihood) -> Vec<usize> {
    let mut is_read = vec![false; network.total_cells()];
    likelihood.used_cells().for_each(|cell| is_read[cell] = true);
    let is_unseen = |&node: &usize| {
        let is_masked = likelihood.kind == LikelihoodKind::Features && Some(node) == network.target();
        (is_masked || rows.missing(network.variable(node)) == rows.total())
            && network.children(node).iter().any(|&child| is_read[network.cells(child)].contains(&true))
    };
    (0..network.nodes().len()).filter(is_unseen).collect()
}

/// Modes from as many starts as the density calls for, best first.
pub fn climb(density: &Density, has_hidden: bool, seed: u64, tolerance: f64) -> Vec<Mode> {
    let wanted = match (has_hidden, density.may_have_several_modes()) {
        (true, _) => STARTS_IF_HIDDEN,
        (false, true) => STARTS_IF_CURVED,
        (false, false) => 1,
    };
    let affordable = (BUDGET / (CLIMB_GRADIENTS * density.cost() + 20.0 * density.bytes() as f64)) as usize;
    // The central start is a saddle when the states of a hidden variable are alike.
    let first = usize::from(has_hidden);
    let start = |index: usize| density.start((index > 0).then_some(&mut stream(seed, "climb", index as u64)));
    let starts = first..first + wanted.min(affordable.max(1));
    let mut modes: Vec<Mode> = parallel::map(starts, |index| find_mode(density, start(index), tolerance));
    modes.order_descending(|it| it.value);
    modes
}
