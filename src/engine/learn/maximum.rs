//! Point estimates of one network: the maximum of the joint or of the conditional likelihood.

use std::sync::Arc;

use bnql_base::cancel::checkpoint;
use bnql_base::diagnostic::Result;
use bnql_base::random::{log_dirichlet, stream};
use bnql_model::data::Rows;
use bnql_model::ir::{Network, TableKind};

use super::problem::{climb, unseen};
use crate::dirichlet::{Density, LOG_ZERO, Likelihood, LikelihoodKind};
use crate::fit::TablePosterior;
use crate::infer::{LogDensity, Mode, find_mode};
use crate::policy::maxima::{EM_BUDGET, EM_STARTS, EM_TOLERANCE, VANISHING_COUNTS, WIDE_LABELS};
use crate::run::Context;

pub(super) struct Maximum {
    /// Probabilities, all the tables end to end.
    pub theta: Vec<f64>,
    pub log_likelihood: f64,
    /// False when it was found by iteration, and so may be only a local maximum.
    pub is_exact: bool,
    converged: bool,
}

impl Maximum {
    pub fn tables(&self, network: &Network) -> Vec<TablePosterior> {
        (0..network.nodes().len()).map(|node| TablePosterior::Fixed(self.theta[network.cells(node)].to_vec())).collect()
    }
}

/// Relative frequencies, or with missing cells their fixed point under expectation maximisation (Dempster, Laird and
/// Rubin 1977). A table row that no data row reaches is uniform.
pub(super) fn joint(context: Context, name: &str, network: &Network, rows: &Rows) -> Result<Maximum> {
    let likelihood = Likelihood::new(network, rows, LikelihoodKind::Joint)?;
    let starts: Vec<u64> =
        if unseen(network, rows, &likelihood).is_empty() { vec![0] } else { (1..=EM_STARTS).collect() };
    let found = context.each(&starts, |context, &start| {
        let mut counts = likelihood.counts.clone();
        if start > 0 {
            let mut noise = counts.clone();
            log_dirichlet(&mut stream(context.seed, "em", start), &vec![3.0; counts.len()], &mut noise);
            likelihood.used_cells().for_each(|cell| counts[cell] = noise[cell].exp());
        } else {
            likelihood.used_cells().for_each(|cell| counts[cell] += 1.0);
        }
        Ok(expectation_maximisation(network, &likelihood, counts))
    })?;
    let best =
        found.into_iter().reduce(|best, next| if next.log_likelihood > best.log_likelihood { next } else { best });
    let best = best.expect("there is at least one start");
    warn_if_unfinished(context, name, "ml", best.converged);
    Ok(best)
}

fn expectation_maximisation(network: &Network, likelihood: &Likelihood, mut counts: Vec<f64>) -> Maximum {
    let mut tape = likelihood.tape(network);
    let iterations = (EM_BUDGET / (likelihood.cost() + 10.0 * counts.len() as f64)).clamp(50.0, 20_000.0) as usize;
    let (mut last, mut iteration) = (f64::NEG_INFINITY, 0);
    loop {
        checkpoint();
        let theta = normalised(network, counts);
        tape.values.iter_mut().zip(&theta).for_each(|(value, p)| *value = p.ln().max(LOG_ZERO));
        let (log_likelihood, is_exact) = (likelihood.total(&mut tape), likelihood.is_conjugate());
        let converged = is_exact || log_likelihood - last < EM_TOLERANCE + 1e-13 * log_likelihood.abs();
        if converged || iteration == iterations {
            return Maximum { theta, log_likelihood, is_exact, converged };
        }
        counts = likelihood.counts.clone();
        likelihood.used_cells().for_each(|cell| counts[cell] += tape.adjoints[cell].max(0.0));
        (last, iteration) = (log_likelihood, iteration + 1);
    }
}

/// Each learned row in proportion to its counts, and the known tables as they are.
fn normalised(network: &Network, mut counts: Vec<f64>) -> Vec<f64> {
    for node in 0..network.nodes().len() {
        let table = &mut counts[network.cells(node)];
        match network.table(node) {
            TableKind::Known(known) => table.copy_from_slice(known),
            TableKind::Logistic => unreachable!("a logistic table is learned apart"),
            TableKind::Dirichlet(prior) => {
                for (row, prior) in table.chunks_mut(network.size(node)).zip(prior.chunks(network.size(node))) {
                    // A cell with no pseudo-count is fixed at zero.
                    let is_reached = row.iter().zip(prior).any(|(&count, &alpha)| count > 0.0 && alpha > 0.0);
                    let weight = |count: f64| if is_reached { count } else { 1.0 };
                    row.iter_mut().zip(prior).for_each(|(cell, &alpha)| *cell = f64::from(alpha > 0.0) * weight(*cell));
                    let total: f64 = row.iter().sum();
                    row.iter_mut().for_each(|cell| *cell /= total);
                }
            }
        }
    }
    counts
}

/// The maximum of the conditional likelihood. Tables that it does not involve take their `ml` estimates.
pub(super) fn conditional(context: Context, name: &str, network: &Arc<Network>, rows: &Rows) -> Result<Maximum> {
    let mut maximum = joint(context, name, network, rows)?;
    let likelihood = Arc::new(Likelihood::new(network, rows, LikelihoodKind::Conditional)?);
    let hidden = !unseen(network, rows, &likelihood).is_empty();
    let density_at = |count: f64, wide: &[usize]| Density::flattened(network.clone(), likelihood.clone(), count, wide);
    let density = density_at(VANISHING_COUNTS[VANISHING_COUNTS.len() - 1], &[])?;
    let mut is_unbounded = false;
    if density.dim() == 0 {
        if let Some(target) = network.target().filter(|&target| network.is_dirichlet(target)) {
            let cells = network.cells(target);
            let mut counts = density.likelihood().counts[cells.clone()].chunks(network.size(target));
            is_unbounded = counts.any(|row| row.contains(&0.0) && row.iter().any(|&count| count > 0.0));
            let mean = TablePosterior::Dirichlet(density.alphas(target).to_vec()).mean(network.size(target));
            maximum.theta[cells].copy_from_slice(&mean);
        }
    } else {
        let follow = |wide: &[usize]| follow_maximum(|count| density_at(count, wide), hidden, context.seed);
        let wide = wide_variables(network);
        let mut path = follow(&wide)?;
        if !path.mode.converged && !wide.is_empty() {
            path = follow(&[])?;
        }
        let Path { density, mode, .. } = &path;
        is_unbounded = path.is_unbounded;
        let mut log_theta = vec![0.0; network.total_cells()];
        density.expander().tables(&mode.gaussian.centre, None, &mut density.scratch(), &mut log_theta);
        for cell in density.sampled_nodes().into_iter().flat_map(|node| network.cells(node)) {
            let floor = if log_theta[cell].is_finite() { f64::MIN_POSITIVE } else { 0.0 };
            maximum.theta[cell] = log_theta[cell].exp().max(floor);
        }
        warn_if_unfinished(context, name, "cml", mode.converged || is_unbounded);
    }
    if is_unbounded {
        warn_of_separation(context, name, "A pseudo-count of 1e-6");
    }
    Ok(maximum)
}

/// Where the maximum lies under the last of the vanishing pseudo-counts.
struct Path {
    density: Density,
    mode: Mode,
    is_unbounded: bool,
}

fn follow_maximum(density_at: impl Fn(f64) -> Result<Density>, hidden: bool, seed: u64) -> Result<Path> {
    let density = density_at(VANISHING_COUNTS[0])?;
    let mode = climb(&density, hidden, seed, 1e-4).swap_remove(0);
    let mut fitted = log_probabilities(&density, &mode.gaussian.centre);
    VANISHING_COUNTS[1..].iter().try_fold(Path { density, mode, is_unbounded: false }, |last, &count| {
        let density = density_at(count)?;
        let mode = find_mode(&density, last.mode.gaussian.centre, 1e-3 * count);
        let earlier = std::mem::replace(&mut fitted, log_probabilities(&density, &mode.gaussian.centre));
        // A finite maximum would hardly move; one at infinity moves by the log of the pseudo-counts' ratio.
        let is_unbounded = earlier.iter().zip(&fitted).any(|(before, after)| (before - after).abs() > 1.0);
        Ok(Path { density, mode, is_unbounded })
    })
}

/// The features whose labels are too many to correlate. They share no rows, so they are nearly independent anyway.
fn wide_variables(network: &Network) -> Vec<usize> {
    let has_few_classes = network.target().is_some_and(|target| network.size(target) < WIDE_LABELS);
    (0..network.nodes().len()).filter(|&node| has_few_classes && network.size(node) >= WIDE_LABELS).collect()
}

fn log_probabilities(density: &Density, point: &[f64]) -> Vec<f64> {
    let mut scratch = density.scratch();
    density.load(point, &mut scratch);
    let softmax = density.likelihood().softmax.iter();
    softmax.flat_map(|softmax| softmax.log_probabilities(&scratch.tape.values, 0..softmax.totals.len())).collect()
}

/// `restraint` is what stands in for the prior.
pub(super) fn warn_of_separation(context: Context, name: &str, restraint: &str) {
    let message = format!(
        "the `cml` estimate of {name} lies at infinity, because the features separate some rows' classes perfectly. \
         {restraint} keeps it finite, but its probabilities are extreme; `supervised` has no such trouble"
    );
    context.log.warn("separable", message);
}

pub(super) fn warn_if_unfinished(context: Context, name: &str, by: &str, converged: bool) {
    if !converged {
        let message =
            format!("the `{by}` estimate of {name} was still improving when its budget ended; try a simpler model");
        context.log.warn("optimiser", message);
    }
}
