//! What a score says when its budget ends early.

use std::sync::Arc;

use bnql_base::diagnostic::Log;
use bnql_base::random::stream;
use bnql_engine::learn::scoring::*;
use bnql_engine::learn::{Hypothesis, Score, ScoreKind};
use bnql_engine::run::{Cache, Context, Effort};
use bnql_model::data::Rows;
use bnql_model::ir::{Cpt, Network, Node};

use crate::learn::with_seed;
use crate::networks::{random_row, table_of, variable};

/// Naive Bayes on rows of noise.
fn problem(features: usize, alpha: f64) -> (Arc<Network>, Rows) {
    let node = |index: usize| Node {
        variable: variable(format!("v{index}"), 2),
        parents: vec![0; index.min(1)],
        cpt: Cpt::Dirichlet(alpha),
    };
    let network = Network::new((0..=features).map(node).collect(), Some(0)).unwrap();
    let rng = &mut stream(1, "test", 0);
    let rows = table_of(&network, &(0..30).map(|_| random_row(rng, &network, 0.0)).collect::<Vec<_>>());
    (network.into(), rows)
}

fn hurried(features: usize, alpha: f64, precision: f64) -> (Score, Vec<&'static str>) {
    let (network, rows) = problem(features, alpha);
    let mut scorer = Scorer::for_reporting(ScoreKind::Supervised, &rows, Effort::default());
    (scorer.precision, scorer.budget) = (precision, 2e7);
    with_seed(1, |context| scorer.score(context, "m", &network).unwrap())
}

#[test]
fn a_score_that_misses_its_precision_says_so() {
    let (score, codes) = hurried(2, 1.0, 1e-4);
    assert_eq!((score.reliable, codes), (true, vec!["imprecise-score"]));
}

#[test]
fn a_large_problem_under_a_very_weak_prior_is_not_trusted() {
    let (score, codes) = hurried(30, 0.001, 0.2);
    assert_eq!((score.reliable, score.se >= 1.0, codes), (false, true, vec!["unreliable-score"]));
}

#[test]
fn weights_that_rest_on_an_approximation_say_so() {
    let rows = problem(4, 1.0).1;
    let members = [1.0, 1.2].map(|alpha| Hypothesis { name: "m".into(), prior: 0.5, network: problem(4, alpha).0 });
    let mut scorer = Scorer::for_choosing(ScoreKind::Supervised, &rows);
    scorer.budget = 1.0;
    let (log, cache) = (Log::default(), Cache::default());
    let scores = race(Context::new(1, &log, &cache), "m", &members, scorer).unwrap();
    assert_eq!((scores[0].method, log.notes()[0].code), ("variational", "approximate-weights"));
}
