//! The errors of estimated scores, held against sums over every way to fill the missing cells.

use std::sync::Arc;

use bnql_base::math::{log_beta, log_sum_exp, mean};
use bnql_base::random::stream;
use bnql_engine::learn::scoring::Scorer;
use bnql_engine::learn::{Score, ScoreKind};
use bnql_engine::run::Effort;
use bnql_model::data::MISSING;
use bnql_model::ir::Network;
use rand::RngExt;
use rayon::prelude::*;

use super::with_seed;
use crate::networks::*;

type Row = Vec<u16>;

/// A network whose target has a child, and seven rows with three missing cells among their features.
fn small_case(case: u64) -> (Arc<Network>, Vec<Row>) {
    let rng = &mut stream(case, "small case", 0);
    let mut networks = std::iter::repeat_with(|| random_network(rng, 4));
    let network = networks.find(|network| !network.children(network.target().unwrap()).is_empty()).unwrap();
    let log_theta = prior_tables(rng, &network);
    let mut rows: Vec<Row> = (0..7).map(|_| draw_row(rng, &network, &log_theta)).collect();
    for row in rows.iter_mut().step_by(3) {
        row[(network.target().unwrap() + rng.random_range(1..4)) % 4] = MISSING;
    }
    (Arc::new(network), rows)
}

/// log p(rows), as a sum of closed forms over every way to fill the missing cells.
fn log_evidence(network: &Network, rows: &mut [Row]) -> f64 {
    let missing_cell =
        rows.iter().enumerate().find_map(|(at, row)| Some((at, row.iter().position(|&state| state == MISSING)?)));
    if let Some((at, node)) = missing_cell {
        let fill = |state| {
            rows[at][node] = state as u16;
            log_evidence(network, rows)
        };
        let terms: Vec<f64> = (0..network.size(node)).map(fill).collect();
        rows[at][node] = MISSING;
        return log_sum_exp(&terms);
    }
    let table = |node: usize| {
        let (prior, size) = (pseudo_counts(network, node), network.size(node));
        let mut counts = prior.clone();
        rows.iter().for_each(|row| counts[network.cell(node, |member| row[member].into())] += 1.0);
        let total = |alphas: &[f64]| alphas.chunks(size).map(|row| log_beta(row.iter().copied())).sum::<f64>();
        total(&counts) - total(&prior)
    };
    (0..network.nodes().len()).map(table).sum()
}

/// log p(targets from row `first` on | all the other cells).
fn log_conditional(network: &Network, rows: &[Row], first: usize) -> f64 {
    let mut masked = rows.to_vec();
    masked[first..].iter_mut().for_each(|row| row[network.target().unwrap()] = MISSING);
    log_evidence(network, &mut rows.to_vec()) - log_evidence(network, &mut masked)
}

/// Each row's conditional log-likelihood under many draws from the prior. Plain Monte Carlo over them is good to about
/// 0.01 on these few rows.
fn conditional_likelihoods(network: &Network, rows: &[Row]) -> Vec<Vec<f64>> {
    let draws = prior_likelihoods(&mut stream(1, "plain", 0), network, rows, 100_000);
    draws.iter().map(|draw| draw.iter().map(|[joint, features]| joint - features).collect()).collect()
}

/// The supervised score of all the rows but `left_out`.
fn log_supervised(likelihoods: &[Vec<f64>], left_out: Option<usize>) -> f64 {
    let total = |terms: &Vec<f64>| terms.iter().sum::<f64>() - left_out.map_or(0.0, |row| terms[row]);
    log_sum_exp(&likelihoods.iter().map(total).collect::<Vec<_>>()) - (likelihoods.len() as f64).ln()
}

pub(super) fn estimate(network: &Arc<Network>, rows: &[Row], kind: ScoreKind, precision: f64, seed: u64) -> Score {
    let table = table_of(network, rows);
    let scorer = Scorer::for_reporting(kind, &table, Effort { precision: Some(precision), ..Effort::default() });
    with_seed(seed, |context| scorer.score(context, "m", network).unwrap()).0
}

/// Over 12 cases and 20 seeds each, two standard errors must cover the truth nine times in ten, and not by being huge.
/// `slack` is the truth's own error.
fn assert_honest(kind: ScoreKind, slack: f64, truth: impl Fn(&Network, &[Row]) -> f64 + Sync) {
    let errors_of = |case: u64| -> Vec<f64> {
        let (network, rows) = small_case(case);
        let truth = truth(&network, &rows);
        let scores = (0..20).map(|seed| estimate(&network, &rows, kind, 0.1, seed));
        let standardised = |score: Score| {
            assert!(score.reliable && score.se <= 0.1, "case {case}: {score:?}");
            assert!(score.se > 1e-9 || (score.value - truth).abs() < 1e-8, "case {case}: {score:?} is not {truth}");
            (score.se > 1e-9).then(|| (score.value - truth) / score.se.hypot(slack))
        };
        scores.filter_map(standardised).collect()
    };
    let errors: Vec<f64> = (0..12).into_par_iter().flat_map_iter(errors_of).collect();
    let covered = errors.iter().filter(|error| error.abs() <= 2.0).count() as f64 / errors.len() as f64;
    let size = mean(&errors.iter().map(|error| error * error).collect::<Vec<_>>()).sqrt();
    assert!(
        errors.len() >= 100 && covered >= 0.9 && (0.5..1.3).contains(&size),
        "{} estimates: {covered}, {size}",
        errors.len()
    );
}

#[test]
fn the_errors_of_the_marginal_score_cover_the_truth() {
    assert_honest(ScoreKind::Marginal, 0.0, |network, rows| log_evidence(network, &mut rows.to_vec()));
}

#[test]
fn the_errors_of_the_conditional_score_cover_the_truth() {
    assert_honest(ScoreKind::Conditional, 0.0, |network, rows| log_conditional(network, rows, 0));
}

#[test]
fn the_errors_of_the_prequential_score_cover_the_truth() {
    let truth =
        |network: &Network, rows: &[Row]| (0..rows.len()).map(|at| log_conditional(network, &rows[..=at], at)).sum();
    assert_honest(ScoreKind::Prequential, 0.0, truth);
}

#[test]
fn the_errors_of_the_supervised_score_cover_the_truth() {
    assert_honest(ScoreKind::Supervised, 0.01, |network, rows| {
        log_supervised(&conditional_likelihoods(network, rows), None)
    });
}

#[test]
fn loo_matches_refitting_without_each_row() {
    (0..4).into_par_iter().for_each(|case| {
        let (network, rows) = small_case(case);
        let likelihoods = conditional_likelihoods(&network, &rows);
        let whole = log_supervised(&likelihoods, None);
        let truth: f64 = (0..rows.len()).map(|row| whole - log_supervised(&likelihoods, Some(row))).sum();
        let score = estimate(&network, &rows, ScoreKind::Loo, 0.03, 1);
        assert!((score.value - truth).abs() < 3.0 * score.se.hypot(0.02), "case {case}: {score:?} is not {truth}");
    });
}
