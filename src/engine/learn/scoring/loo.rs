//! The leave-one-out conditional log score of the supervised posterior, by Pareto-smoothed importance sampling
//! (Vehtari, Gelman and Gabry 2017).

use std::sync::Arc;

use bnql_base::cancel::checkpoint;
use bnql_base::diagnostic::Result;
use bnql_base::math::log_sum_exp;
use bnql_base::random::stream;
use bnql_model::ir::Network;

use super::Scorer;
use crate::dirichlet::{LOG_ZERO, Likelihood, LikelihoodKind};
use crate::fit::TablePosterior;
use crate::infer::LogDensity;
use crate::infer::convergence::convergence;
use crate::infer::psis::smooth;
use crate::learn::Score;
use crate::learn::logistic::WeightFitter;
use crate::learn::problem::Problem;
use crate::learn::sampling::posterior;
use crate::learn::score::Estimator;
use crate::policy::scores::{HEAVY_TAIL, SWAYING};
use crate::run::Context;

/// The log probabilities held at one time.
const HELD: usize = 20_000_000;
/// Draws are added only while they times the network's cells stay within this.
const MOST_DRAW_CELLS: f64 = 5e7;

pub(super) fn score(context: Context, scorer: &Scorer, name: &str, network: &Arc<Network>) -> Result<Score> {
    let problem = Problem::shared(context, network, scorer.rows, LikelihoodKind::Conditional)?;
    let density = &problem.density;
    if let Some(target) = network.target().filter(|_| density.likelihood().is_conjugate()) {
        if network.is_known(target) {
            return Ok(Score::new(density.log_constant(), Estimator::Exact));
        }
        let (cells, size) = (network.cells(target), network.size(target));
        let rows = density.likelihood().counts[cells].chunks(size).zip(density.alphas(target).chunks(size));
        let row_score = |(counts, alphas): (&[f64], &[f64])| -> f64 {
            let total: f64 = alphas.iter().sum();
            let seen = counts.iter().zip(alphas).filter(|&(&count, _)| count > 0.0);
            seen.map(|(count, alpha)| count * ((alpha - 1.0) / (total - 1.0)).ln()).sum()
        };
        return Ok(Score::new(rows.map(row_score).sum(), Estimator::Exact));
    }

    let likelihood = Likelihood::pointwise(network, scorer.rows)?;
    let mut demand = scorer.demand;
    loop {
        let sampled = posterior(context, name, network, scorer.rows, LikelihoodKind::Conditional, demand)?;
        let draws = sampled.diagnostics.map_or(demand.draws, |diagnostics| diagnostics.draws);
        let (score, heavy) = estimate(network, &likelihood, &sampled.tables, (draws, demand.chains), problem.seed);
        let more = (1.5 * draws as f64 * (score.se / scorer.precision).powi(2)).max(2.0 * draws as f64);
        let spent = sampled.diagnostics.map_or(0.0, |found| found.gradients as f64 * density.cost());
        let affordable =
            more * spent / draws as f64 <= scorer.budget && more * network.total_cells() as f64 <= MOST_DRAW_CELLS;
        if score.se > scorer.precision && score.reliable && affordable {
            demand.draws = more as usize;
            continue;
        }
        report(context, scorer, name, score, heavy);
        return Ok(score);
    }
}

pub(super) fn of_logistic(context: Context, scorer: &Scorer, name: &str, fitter: &WeightFitter) -> Result<Score> {
    let mut demand = scorer.demand;
    loop {
        let mut sum = LeftOut::default();
        let gradients = fitter.pointwise(demand, HELD, &mut |rows, logs| sum.add(rows, logs))?;
        let (score, heavy) = sum.finish(demand.chains);
        let growth = (1.5 * (score.se / scorer.precision).powi(2)).max(2.0);
        if score.se <= scorer.precision
            || !score.reliable
            || growth * gradients as f64 * fitter.gradient_cost() > scorer.budget
        {
            report(context, scorer, name, score, heavy);
            return Ok(score);
        }
        demand.draws = (growth * demand.draws as f64) as usize;
    }
}

fn report(context: Context, scorer: &Scorer, name: &str, score: Score, HeavyRows { all, swaying }: HeavyRows) {
    if all > 0.0 {
        let verdict = if swaying > 0.0 {
            format!("It may be too high, because {swaying} of them sway the fit. Use `evaluate`, or a stronger prior")
        } else {
            "No draw has much of the weight in any of them, so it is probably sound".into()
        };
        let message = format!(
            "in the loo score of {name}, {all} rows have importance weights with a heavy tail (Pareto k above \
             {HEAVY_TAIL}). {verdict}"
        );
        if swaying > 0.0 { context.log.warn("heavy-tail", message) } else { context.log.note("heavy-tail", message) }
    }
    if scorer.is_reported && score.reliable {
        scorer.warn_if_short(context, name, score);
    }
}

/// The rows whose importance weights have a heavy tail.
#[derive(Clone, Copy, Default)]
struct HeavyRows {
    all: f64,
    /// Not those that every draw predicts almost surely, whose long tail is of ratios that are all close to 1.
    swaying: f64,
}

fn estimate(
    network: &Network,
    likelihood: &Likelihood,
    tables: &[TablePosterior],
    (draws, chains): (usize, usize),
    seed: u64,
) -> (Score, HeavyRows) {
    let Some(softmax) = &likelihood.softmax else { return (Score::new(0.0, Estimator::Exact), HeavyRows::default()) };
    let mut tape = likelihood.tape(network);
    let usage = likelihood.usage();
    let is_read = |node: &usize| usage[network.cells(*node)].iter().any(|&rows| rows > 0.0);
    let nodes: Vec<usize> = (0..tables.len()).filter(is_read).collect();
    let mut sum = LeftOut::default();
    for outcomes in likelihood.outcomes.chunks((HELD / draws).max(1)) {
        let patterns = outcomes[0].pattern..outcomes[outcomes.len() - 1].pattern + 1;
        let mut log_likelihoods = vec![0.0; outcomes.len() * draws];
        let rng = &mut stream(seed, "loo", 0);
        for draw in 0..draws {
            checkpoint();
            for &node in &nodes {
                let logs = &mut tape.values[network.cells(node)];
                tables[node].draw(draw, network.size(node), rng, logs);
                logs.iter_mut().filter(|log| log.is_infinite()).for_each(|log| *log = LOG_ZERO);
            }
            likelihood.sum_out(&mut tape);
            let logs = softmax.log_probabilities(&tape.values, patterns.clone());
            for (at, outcome) in outcomes.iter().enumerate() {
                log_likelihoods[at * draws + draw] =
                    logs[outcome.class * patterns.len() + outcome.pattern - patterns.start];
            }
        }
        outcomes.iter().zip(log_likelihoods.chunks(draws)).for_each(|(outcome, logs)| sum.add(outcome.rows, logs));
    }
    sum.finish(chains)
}

/// The score of the rows so far.
#[derive(Default)]
struct LeftOut {
    value: f64,
    heavy: HeavyRows,
    /// How much each draw moves the estimate, to first order.
    influences: Vec<f64>,
}

impl LeftOut {
    /// Adds equal rows, given the log-likelihood of one in each draw.
    fn add(&mut self, rows: f64, logs: &[f64]) {
        let mut log_weights: Vec<f64> = logs.iter().map(|log| -log).collect();
        if smooth(&mut log_weights) > HEAVY_TAIL {
            let sways = log_weights.iter().any(|weight| weight.exp() * logs.len() as f64 > SWAYING);
            self.heavy.all += rows;
            self.heavy.swaying += if sways { rows } else { 0.0 };
        }
        let terms: Vec<f64> = log_weights.iter().zip(logs).map(|(weight, log)| weight + log).collect();
        let left_out = log_sum_exp(&terms);
        self.value += rows * left_out;
        self.influences.resize(logs.len(), 0.0);
        for ((influence, term), weight) in self.influences.iter_mut().zip(terms).zip(log_weights) {
            *influence += rows * ((term - left_out).exp() - weight.exp());
        }
    }

    fn finish(self, chains: usize) -> (Score, HeavyRows) {
        let Self { value, heavy, influences } = self;
        let found = (!influences.is_empty()).then(|| convergence(&influences, chains)).flatten();
        let redundancy = found.map_or(1.0, |found| (influences.len() as f64 / found.ess).max(1.0));
        let se = (influences.iter().map(|influence| influence * influence).sum::<f64>() * redundancy).sqrt();
        (Score { se, reliable: heavy.swaying == 0.0, ..Score::new(value, Estimator::Psis) }, heavy)
    }
}
