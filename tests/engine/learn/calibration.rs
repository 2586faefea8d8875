//! Simulation-based calibration (Talts, Betancourt, Simpson, Vehtari and Gelman 2018): when the tables come from the
//! prior and the rows from the tables, the truth's rank among the posterior's draws is uniform.

use std::sync::Arc;

use bnql_base::random::{Stream, choose, stream};
use bnql_engine::dirichlet::LikelihoodKind;
use bnql_engine::fit::TablePosterior;
use bnql_engine::infer::Demand;
use bnql_engine::learn::sampling::posterior;
use bnql_model::data::MISSING;
use bnql_model::ir::Network;
use rand::RngExt;
use rayon::prelude::*;
use statrs::distribution::{ChiSquared, ContinuousCDF};

use super::with_seed;
use crate::networks::*;

const TRIALS: u64 = 400;
const ROWS: usize = 30;
const MISSING_CELLS: f64 = 0.2;
/// The draws that the truth is ranked among, which makes ten ranks.
const RANKED: usize = 9;

fn rows_from(rng: &mut Stream, network: &Network, log_theta: &[f64], kind: LikelihoodKind) -> Vec<Vec<u16>> {
    let target = network.target().unwrap();
    let row = |_| {
        if kind == LikelihoodKind::Conditional {
            // Features drawn from θ would say something about θ that the supervised posterior does not use.
            let features = random_row(rng, network, MISSING_CELLS);
            let masses =
                (0..network.size(target)).map(|y| enumerate(network, log_theta, &with(&features, target, y as u16)));
            return with(&features, target, choose(rng, masses) as u16);
        }
        let whole = draw_row(rng, network, log_theta);
        whole.into_iter().map(|state| if rng.random_bool(MISSING_CELLS) { MISSING } else { state }).collect()
    };
    (0..ROWS).map(row).collect()
}

/// Ranks of the first cell of the target's table, of the last cell of all, and of the log-likelihood. The last is the
/// one that would expose a sampler that ignored the rows.
fn ranks(trial: u64, kind: LikelihoodKind) -> [usize; 3] {
    let rng = &mut stream(trial, "calibration", kind as u64);
    let network = Arc::new(random_network(rng, 4));
    let truth = prior_tables(rng, &network);
    let rows = rows_from(rng, &network, &truth, kind);
    let demand = Demand::LIGHT;
    let table = table_of(&network, &rows);
    let (sampled, _) = with_seed(trial, |context| posterior(context, "m", &network, &table, kind, demand).unwrap());

    let quantities = |log_theta: &[f64]| {
        let first = network.cells(network.target().unwrap()).start;
        [log_theta[first], log_theta[log_theta.len() - 1], brute_force(&network, log_theta, &rows, kind)]
    };
    let (mut ranks, mut log_theta, wanted) = ([0; 3], truth.clone(), quantities(&truth));
    for draw in (0..RANKED).map(|index| index * demand.draws / RANKED) {
        for (node, table) in sampled.tables.iter().enumerate() {
            assert!(!matches!(table, TablePosterior::Fixed(_)), "no table is known");
            table.draw(draw, network.size(node), rng, &mut log_theta[network.cells(node)]);
        }
        let found = quantities(&log_theta);
        (0..3).for_each(|at| ranks[at] += usize::from(found[at] < wanted[at]));
    }
    ranks
}

fn assert_uniform_ranks(kind: LikelihoodKind) {
    let all: Vec<[usize; 3]> = (0..TRIALS).into_par_iter().map(|trial| ranks(trial, kind)).collect();
    let expected = TRIALS as f64 / (RANKED + 1) as f64;
    for quantity in 0..3 {
        let counts: Vec<usize> =
            (0..=RANKED).map(|rank| all.iter().filter(|ranks| ranks[quantity] == rank).count()).collect();
        let statistic: f64 = counts.iter().map(|&count| (count as f64 - expected).powi(2) / expected).sum();
        assert!(ChiSquared::new(RANKED as f64).unwrap().sf(statistic) > 0.001, "quantity {quantity}: {counts:?}");
    }
}

#[test]
fn the_ordinary_posterior_is_calibrated() {
    assert_uniform_ranks(LikelihoodKind::Joint);
}

#[test]
fn the_supervised_posterior_is_calibrated() {
    assert_uniform_ranks(LikelihoodKind::Conditional);
}
