//! All four scores against plain Monte Carlo, on random networks with hidden variables and missing cells.

use std::sync::Arc;

use bnql_base::math::{effective_size, log_sum_exp};
use bnql_base::random::stream;
use bnql_engine::learn::ScoreKind;
use bnql_model::data::MISSING;
use bnql_model::ir::{Cpt, Network, Node, Variable};
use rand::RngExt;
use rayon::prelude::*;

use super::coverage::estimate;
use crate::networks::*;

const ROWS: usize = 4;
const DRAWS: usize = 30_000;

/// Some of the variables are hidden wherever they fall in the graph, and a fifth of the other features are missing.
fn random_case(case: u64) -> (Network, Vec<Vec<u16>>) {
    let rng = &mut stream(case, "hidden case", 0);
    let network = random_network(rng, 4);
    let target = network.target().unwrap();
    let mut nodes = network.nodes().to_vec();
    (0..1 + case % 2).for_each(|_| nodes[(target + rng.random_range(1..4)) % 4].variable.hidden = true);
    let log_theta = prior_tables(rng, &network);
    let mut rows: Vec<_> = (0..ROWS).map(|_| draw_row(rng, &network, &log_theta)).collect();
    for (node, state) in rows.iter_mut().flat_map(|row| row.iter_mut().enumerate()) {
        if nodes[node].variable.hidden || (node != target && rng.random_bool(0.2)) {
            *state = MISSING;
        }
    }
    (Network::new(nodes, Some(target)).unwrap(), rows)
}

fn assert_scores_match(network: Network, rows: &[Vec<u16>], seed: u64) {
    let draws = prior_likelihoods(&mut stream(seed, "plain", 0), &network, rows, DRAWS);
    let mut error = 0.0f64;
    let mut log_mean = |term: &dyn Fn(&[[f64; 2]]) -> f64| {
        let logs: Vec<f64> = draws.iter().map(|draw| term(draw)).collect();
        error = error.max((1.0 / effective_size(&logs)).sqrt());
        log_sum_exp(&logs) - (DRAWS as f64).ln()
    };
    let sum = |rows: &[[f64; 2]], part: usize| rows.iter().map(|row| row[part]).sum::<f64>();
    let marginal = log_mean(&|draw| sum(draw, 0));
    let step = |at: usize| log_mean(&|draw| sum(&draw[..=at], 0)) - log_mean(&|draw| sum(&draw[..at], 0) + draw[at][1]);
    let truths = [
        (ScoreKind::Prequential, (0..rows.len()).map(step).sum()),
        (ScoreKind::Marginal, marginal),
        (ScoreKind::Conditional, marginal - log_mean(&|draw| sum(draw, 1))),
        (ScoreKind::Supervised, log_mean(&|draw| sum(draw, 0) - sum(draw, 1))),
    ];
    let network = Arc::new(network);
    for (kind, truth) in truths {
        let score = estimate(&network, rows, kind, 0.1, seed);
        let is_near = (score.value - truth).abs() < 4.0 * score.se.hypot(error);
        assert!(is_near && score.reliable && score.se <= 0.1, "case {seed}, {kind:?}: {score:?} is not {truth}");
    }
}

#[test]
fn the_scores_of_random_networks_match_plain_monte_carlo() {
    (0..40).into_par_iter().for_each(|case| {
        let (network, rows) = random_case(case);
        assert_scores_match(network, &rows, case);
    });
}

#[test]
fn a_hidden_variable_that_the_likelihood_never_reads_has_no_mirror_modes() {
    let node = |name: &str, states, parents: &[usize]| Node {
        variable: Variable { hidden: name == "h", ..variable(name.into(), states) },
        parents: parents.to_vec(),
        cpt: Cpt::Dirichlet(1.0),
    };
    let beside = vec![node("y", 2, &[]), node("a", 2, &[0]), node("h", 6, &[]), node("b", 2, &[2])];
    let above = vec![node("y", 2, &[2]), node("a", 2, &[]), node("h", 4, &[]), node("b", 2, &[1])];
    let rows = [vec![0, 0, MISSING, 1], vec![1, MISSING, MISSING, 0], vec![1, 1, MISSING, 1]];
    for nodes in [beside, above] {
        for count in [1, 3] {
            assert_scores_match(Network::new(nodes.clone(), Some(0)).unwrap(), &rows[..count], 1);
        }
    }
}
