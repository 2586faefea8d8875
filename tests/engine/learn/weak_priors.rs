//! Under BDeu, `y -> x` has the same prior on p(y | x) as `x -> y`, whose supervised score is exact.

use std::sync::Arc;

use bnql_engine::learn::{Score, ScoreKind};
use bnql_model::ir::{Cpt, Network, Node};
use rayon::prelude::*;

use super::coverage::estimate;
use crate::networks::variable;

/// The estimated and the exact score, for rows counted by class and then by the state of x.
fn both_ways(counts: &[&[usize]], pseudo_count: f64) -> (Score, Score) {
    let sizes = [counts.len(), counts[0].len()];
    let cells = (0..sizes[0]).flat_map(|y| (0..sizes[1]).map(move |x| (y, x)));
    let rows: Vec<_> = cells.flat_map(|(y, x)| vec![vec![y as u16, x as u16]; counts[y][x]]).collect();
    let score = |child: usize| {
        let node = |index: usize| Node {
            variable: variable(format!("v{index}"), sizes[index]),
            parents: if index == child { vec![1 - index] } else { vec![] },
            cpt: Cpt::Bdeu(pseudo_count * (sizes[0] * sizes[1]) as f64),
        };
        let network = Arc::new(Network::new(vec![node(0), node(1)], Some(0)).unwrap());
        estimate(&network, &rows, ScoreKind::Supervised, 0.2, 1)
    };
    (score(1), score(0))
}

#[test]
fn small_problems_are_right_at_any_pseudo_count() {
    let tables: [&[&[usize]]; 3] =
        [&[&[20, 0], &[0, 20]], &[&[18, 3], &[2, 17]], &[&[30, 2, 0], &[0, 25, 4], &[1, 0, 9]]];
    let cases: Vec<_> = tables.iter().flat_map(|counts| [0.03, 0.01, 0.001].map(|weak| (counts, weak))).collect();
    cases.into_par_iter().for_each(|(counts, weak)| {
        let (found, exact) = both_ways(counts, weak);
        assert!(exact.is_exact() && found.reliable && found.se <= 0.2, "{counts:?} at {weak}: {found:?}");
        assert!((found.value - exact.value).abs() < 4.0 * found.se, "{counts:?} at {weak}: {found:?} is not {exact:?}");
    });
}
