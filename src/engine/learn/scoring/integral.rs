//! The log integral of a prior times a likelihood, by whichever method its shape calls for.

use bnql_base::math::{log_sum_exp, softmax};
use bnql_base::random::{derive, stream};
use bnql_model::ir::{LogitTable, Network};

use crate::dirichlet::LikelihoodKind;
use crate::infer::{Base, LogDensity, LogIntegral, anneal, fit_variational};
use crate::learn::problem::Problem;
use crate::learn::score::{Estimator, Score};
use crate::policy::annealing::MOST_SLICED;
use crate::policy::symmetry::{DEAREST_CROSS_CHECK, DISAGREEMENT, *};
use crate::run::Context;

pub(super) fn score(context: Context, problem: &Problem, precision: f64, budget: f64) -> Score {
    if let Some(value) = problem.exact() {
        return Score::new(value, Estimator::Exact);
    }
    let (found, estimator) = estimate(context, problem, precision, budget);
    let score = Score::new(found.value + problem.density.log_constant(), estimator);
    Score { se: found.se, reliable: found.reliable, ..score }
}

fn estimate(context: Context, problem: &Problem, precision: f64, budget: f64) -> (LogIntegral, Estimator) {
    if !problem.has_long_tails() {
        return around_modes(context, problem, precision, budget);
    }
    let (density, seed) = (&problem.density, derive(problem.seed, "slices", 0));
    let sliced = (density.dim() <= MOST_SLICED)
        .then(|| anneal(density, Base::LongTailedPrior, precision, budget / 2.0, seed, &context).log_integral());
    if let Some(sliced) = sliced.filter(|sliced| sliced.reliable) {
        return (sliced, Estimator::Smc);
    }
    // Both tend to fall short, so the larger is the better guess.
    let (found, estimator) = around_modes(context, problem, precision.max(0.5), budget / 4.0);
    match sliced.filter(|sliced| sliced.value > found.value) {
        Some(sliced) => (sliced, Estimator::Smc),
        None => (found.doubted(0.0), estimator),
    }
}

fn around_modes(context: Context, problem: &Problem, precision: f64, budget: f64) -> (LogIntegral, Estimator) {
    let (density, seed) = (&problem.density, derive(problem.seed, "evidence", 0));
    let run = |base, budget| anneal(density, base, precision, budget, seed, &context).log_integral();
    if problem.is_unimodal() {
        return (run(Base::Gaussian(&problem.approximation().gaussian), budget), Estimator::Annealing);
    }
    let by_modes = log_integral(context, problem, precision, budget / 3.0);
    let needs_no_check = problem.modes().len() == 1 && density.cost() > DEAREST_CROSS_CHECK;
    let tempered = || {
        // The mixture behind `conditional` is often far out of reach, and a trial shows that soon.
        let is_doubtful = density.likelihood().kind == LikelihoodKind::Features && density.cost() > DEAREST_CROSS_CHECK;
        let trial = is_doubtful.then(|| run(Base::Prior, TRIAL_SHARE * budget));
        trial.filter(|it| it.se > HOPELESS || it.se <= precision).unwrap_or_else(|| run(Base::Prior, budget))
    };
    match by_modes {
        Some(own) if own.reliable && needs_no_check => (own, Estimator::Annealing),
        Some(own) => reconcile(own, tempered()),
        None => (tempered(), Estimator::Smc),
    }
}

/// Each method tends to fall short in its own way: the sum over modes misses some, and tempering lags where the classes
/// suddenly separate. So the sum stands unless tempering plainly finds more, and is doubted if a sound run finds less.
fn reconcile(by_modes: LogIntegral, tempered: LogIntegral) -> (LogIntegral, Estimator) {
    let excess = by_modes.value - tempered.value;
    if -excess >= 2.0 * tempered.se.min(0.5).hypot(by_modes.se) || (!by_modes.reliable && excess <= 1.0) {
        return (tempered, Estimator::Smc);
    }
    let is_contradicted = tempered.reliable && excess > DISAGREEMENT * tempered.se.hypot(by_modes.se);
    (if by_modes.reliable && !is_contradicted { by_modes } else { by_modes.doubted(excess) }, Estimator::Annealing)
}

// The integral of a mixture as a sum over its modes.
//
// Relabelling the K states of an unseen variable gives each mode K! mirror images. Every point belongs to the mode and
// the labelling whose tables it is nearest to. Annealing from each mode measures that mode's own region, and the mirror
// regions hold just as much. `docs/derivations.md` says when that holds.

/// None unless there is one unseen variable, with a symmetric prior, whose mirror modes lie well apart.
pub(super) fn log_integral(context: Context, problem: &Problem, precision: f64, budget: f64) -> Option<LogIntegral> {
    let (density, network) = (&problem.density, problem.density.network());
    let &[unseen] = &problem.unseen[..] else { return None };
    let states = network.size(unseen);
    if states > MOST_STATES || !network.has_exchangeable_labels(unseen) {
        return None;
    }
    let cells = cells_by_state(network, unseen, &density.likelihood().usage());
    let mut scratch = density.scratch();
    let mut profile = |point: &[f64]| -> Vec<Vec<f64>> {
        density.load(point, &mut scratch);
        let of_state = |state: usize| {
            cells
                .iter()
                .map(|&(first, stride, scale)| scale * scratch.tape.values[first + state * stride].exp())
                .collect()
        };
        (0..states).map(of_state).collect()
    };

    let modes = &problem.modes()[..problem.modes().len().min(MOST_MODES)];
    let references: Vec<_> = modes.iter().map(|mode| profile(&mode.gaussian.centre)).collect();
    // Where two states are alike, a mode is its own mirror image, and counting both would count it twice.
    let has_twins = |states: &Vec<Vec<f64>>| {
        (0..states.len()).any(|at| states[..at].iter().any(|other| distance(other, &states[at]) < LEAST_DISTANCE))
    };
    if references.iter().any(has_twins) {
        return None;
    }
    let mut parts = Vec::new();
    for (index, mode) in modes.iter().enumerate() {
        let seed = derive(problem.seed, "mirror", index as u64);
        let rng = &mut stream(seed, "widen", 0);
        let gaussian = fit_variational(density, mode, rng).gaussian;
        // Whether a point is nearest to this mode as it is labelled, and not to one of `others` in any labelling.
        let mut is_own = |point: &[f64], others: &[Vec<Vec<f64>>]| {
            let here = profile(point);
            let as_labelled: f64 = (0..states).map(|state| distance(&here[state], &references[index][state])).sum();
            others.iter().all(|other| as_labelled <= nearest_labelling(&here, other) * (1.0 + 1e-9))
        };
        if index == 0 && !(0..PROBES).all(|_| is_own(&gaussian.draw(PROBE_REACH, rng), &references[..1])) {
            return None;
        }
        let budget = (budget / modes.len() as f64).min(MOST_GRADIENTS * (density.cost() + gaussian.cost()));
        let runs = anneal(density, Base::Gaussian(&gaussian), 0.8 * precision, budget, seed, &context);
        let own = runs.log_integral_within(|point| is_own(point, &references));
        if index == 0 && own.value < runs.log_integral().value - MOST_ESCAPED {
            return None;
        }
        parts.extend(Some(own).filter(|own| own.value.is_finite()));
    }
    let values: Vec<f64> = parts.iter().map(|part| part.value).collect();
    let shares = softmax(&values);
    let mirrors: f64 = (1..=states).map(|count| (count as f64).ln()).sum();
    let se = parts.iter().zip(&shares).map(|(part, share)| (share * part.se).powi(2)).sum::<f64>().sqrt();
    let reliable = problem.modes().len() <= MOST_MODES
        && parts.iter().zip(shares).all(|(part, share)| part.reliable || share < 0.1);
    Some(LogIntegral { value: log_sum_exp(&values) + mirrors, se: if reliable { se } else { se.max(1.0) }, reliable })
}

/// The cells that belong to the unseen variable's first state, each with the stride to the next state's and with a
/// scale that grows with the rows behind it.
fn cells_by_state(network: &Network, unseen: usize, usage: &[f64]) -> Vec<(usize, usize, f64)> {
    let mut cells = Vec::new();
    for LogitTable { node, stride } in network.logit_tables(unseen) {
        let table = network.cells(node);
        let firsts = table.clone().filter(|cell| ((cell - table.start) / stride).is_multiple_of(network.size(unseen)));
        cells.extend(firsts.filter(|&cell| usage[cell] > 0.0).map(|cell| (cell, stride, usage[cell].sqrt())));
    }
    cells
}

fn distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum()
}

/// The least total distance over all the ways to pair the states off, by dynamic programming over subsets.
fn nearest_labelling(here: &[Vec<f64>], reference: &[Vec<f64>]) -> f64 {
    let distances: Vec<Vec<f64>> =
        here.iter().map(|own| reference.iter().map(|other| distance(own, other)).collect()).collect();
    let mut least = vec![0.0; 1 << here.len()];
    for taken in 1..least.len() {
        let last = &distances[taken.count_ones() as usize - 1];
        let partners = (0..here.len()).filter(|partner| taken >> partner & 1 == 1);
        least[taken] =
            partners.map(|partner| least[taken ^ 1 << partner] + last[partner]).fold(f64::INFINITY, f64::min);
    }
    least[least.len() - 1]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cross_check_objects_in_both_directions() {
        let sound = |value| LogIntegral { value, se: 0.1, reliable: true };
        assert_eq!(reconcile(sound(-10.0), sound(-10.1)), (sound(-10.0), Estimator::Annealing));
        assert_eq!(reconcile(sound(-12.0), sound(-10.0)), (sound(-10.0), Estimator::Smc));
        let (overcounted, _) = reconcile(sound(-4.0), sound(-10.0));
        assert!(!overcounted.reliable && overcounted.se >= 6.0);
    }
}
