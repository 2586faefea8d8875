//! One closure of one network on some rows, with what has been learned of its shape.

use std::sync::{Arc, OnceLock};

use super::cache::Key;
use super::context::Context;
use crate::compile::{Closure, Density, Likelihood};
use crate::data::Rows;
use crate::diagnostic::Result;
use crate::infer::{Approximation, Evidence, LogDensity, Mode, evidence, find_mode, widen};
use crate::ir::Network;
use crate::math::vector::dot;
use crate::random::{derive, stream};

/// A second mode matters when its density is within this many nats of the best one's.
const RIVAL_GAP: f64 = 5.0;

pub(super) struct Problem {
    pub density: Density,
    /// Whether some variable is never seen, so that relabelling its states gives mirror modes.
    pub has_hidden: bool,
    /// Differs between networks, so that their Monte Carlo errors are independent.
    pub seed: u64,
    // Filling these uses no threads, so waiting on them cannot deadlock the pool.
    modes: OnceLock<Vec<Mode>>,
    approximation: OnceLock<Approximation>,
}

impl Problem {
    pub fn new(network: &Arc<Network>, rows: &Rows, closure: Closure, seed: u64) -> Result<Self> {
        let density = Density::new(network.clone(), Likelihood::new(network, rows, closure)?, None)?;
        let has_hidden = has_hidden(network, rows, &density.likelihood);
        Ok(Self { density, has_hidden, seed, modes: OnceLock::new(), approximation: OnceLock::new() })
    }

    pub fn shared(context: Context, network: &Arc<Network>, rows: &Rows, closure: Closure) -> Result<Arc<Self>> {
        let key = Key::new(network, rows, closure);
        context.cache.get(&key, || {
            let problem = Self::new(network, rows, closure, derive(context.seed, "problem", key.network ^ closure as u64))?;
            let bytes = problem.density.bytes();
            Ok((problem, bytes))
        })
    }

    /// The log integral, when nothing is left to sample.
    pub fn exact(&self) -> Option<f64> {
        let density = &self.density;
        (density.dim() == 0).then(|| density.log_constant + density.evaluate(&[], 1.0, &mut [], &mut density.scratch()).total())
    }

    /// The best mode found, and then any distinct ones that rival it.
    pub fn modes(&self) -> &[Mode] {
        self.modes.get_or_init(|| {
            let found = climb(&self.density, self.has_hidden, self.seed, 0.02);
            let mut distinct: Vec<Mode> = Vec::new();
            for mode in found {
                let is_apart = |known: &Mode| {
                    let offset = known.gaussian.to_white(&mode.gaussian.centre);
                    dot(&offset, &offset) > 4.0
                };
                // With hidden variables, each mode has a labelling of its own, and distances mean nothing.
                let rivals = |best: &Mode| !self.has_hidden && best.value - mode.value < RIVAL_GAP;
                if distinct.first().is_none_or(rivals) && distinct.iter().all(is_apart) {
                    distinct.push(mode);
                }
            }
            distinct
        })
    }

    pub fn approximation(&self) -> &Approximation {
        self.approximation.get_or_init(|| widen(&self.density, &self.modes()[0], 6, &mut stream(self.seed, "widen", 0)))
    }

    /// Whether one Gaussian covers the density, as far as is known.
    pub fn is_unimodal(&self) -> bool {
        self.density.likelihood.closure != Closure::Features && !self.has_hidden && self.modes().len() == 1
    }

    /// The log integral by annealing, and the name of the method.
    pub fn evidence(&self, context: Context, precision: f64, budget: f64) -> (Evidence, &'static str) {
        let gaussian = self.is_unimodal().then(|| &self.approximation().gaussian);
        let mut found = evidence(&self.density, gaussian, precision, budget, derive(self.seed, "evidence", 0), &context);
        found.value += self.density.log_constant;
        (found, if gaussian.is_some() { "annealing" } else { "smc" })
    }
}

/// Whether the likelihood sums over a variable that no row shows.
pub(super) fn has_hidden(network: &Network, rows: &Rows, likelihood: &Likelihood) -> bool {
    let is_unseen = |node: usize| !network.children(node).is_empty() && rows.missing(network.variable(node)) == rows.total();
    !likelihood.is_conjugate() && (0..network.nodes().len()).any(is_unseen)
}

/// Modes from as many starts as the density calls for, best first.
pub(super) fn climb(density: &Density, has_hidden: bool, seed: u64, tolerance: f64) -> Vec<Mode> {
    let wanted = if has_hidden { 8 } else { 1 + 3 * usize::from(density.may_have_several_modes()) };
    let affordable = (2e10 / (500.0 * density.cost() + 20.0 * density.bytes() as f64)) as usize;
    // The central start is a saddle when the states of a hidden variable are alike.
    let first = usize::from(has_hidden);
    let start = |index: usize| density.start((index > 0).then_some(&mut stream(seed, "climb", index as u64)));
    let starts = first..first + wanted.min(affordable.max(1));
    let mut modes: Vec<Mode> = starts.map(|index| find_mode(density, start(index), tolerance)).collect();
    modes.sort_by(|a, b| b.value.total_cmp(&a.value));
    modes
}
