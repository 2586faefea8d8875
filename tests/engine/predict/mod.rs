//! The predictor against brute-force enumeration, on fits built by hand.

mod explanations;
mod mixtures;
mod networks;

use std::sync::Arc;

use bnql_base::math;
use bnql_base::random::{Stream, stream};
use bnql_engine::fit::{Fit, FitMethod, Fitted, NetworkFit, TablePosterior};
use bnql_engine::predict::*;
use bnql_model::data::{Block, MISSING};
use bnql_model::ir::{Cpt, Network, Node, Variable};
use ndarray::Array2;

use crate::networks::{enumerate, random_network, random_row, random_tables, variable, with};

const INTERVALS: Detail = Detail { interval: Some(0.9), ..Detail::MEANS };

fn fitted(network: &Network, tables: Vec<TablePosterior>, ordinary: Option<Vec<TablePosterior>>) -> Fitted {
    let fit = |tables| NetworkFit::new(Arc::new(network.clone()), tables);
    Fitted::Network(Arc::new(NetworkFit { ordinary: ordinary.map(|tables| fit(tables).into()), ..fit(tables) }))
}

fn fit(fitted: Fitted) -> Fit {
    Fit::new(FitMethod::Posterior, fitted, 5)
}

/// Dirichlet beliefs whose means are `log_theta`.
fn dirichlet(network: &Network, log_theta: &[f64], strength: f64) -> Vec<TablePosterior> {
    let table = |node| log_theta[network.cells(node)].iter().map(|log| strength * log.exp()).collect();
    (0..network.nodes().len()).map(table).map(TablePosterior::Dirichlet).collect()
}

fn fixed(network: &Network, log_theta: &[f64]) -> Vec<TablePosterior> {
    let table = |node| log_theta[network.cells(node)].iter().map(|log| log.exp()).collect();
    (0..network.nodes().len()).map(table).map(TablePosterior::Fixed).collect()
}

fn sampled(network: &Network, draws: &[Vec<f64>]) -> Vec<TablePosterior> {
    let table = |cells: std::ops::Range<usize>| {
        Array2::from_shape_fn((draws.len(), cells.len()), |(draw, cell)| draws[draw][cells.start + cell])
    };
    (0..network.nodes().len()).map(|node| TablePosterior::Draws(table(network.cells(node)))).collect()
}

/// Rows of nodes called `v0`, `v1` and so on, as a block for the predictor.
fn block(predictor: &Predictor, rows: &[Vec<u16>]) -> Block {
    let column = |variable: &&Variable| {
        let node: usize = variable.name[1..].parse().unwrap();
        rows.iter().map(|row| row[node]).collect()
    };
    Block { columns: predictor.columns().iter().map(column).collect(), counts: vec![1; rows.len()], ..Block::default() }
}

fn forecast(fit: &Fit, detail: Detail, rows: &[Vec<u16>]) -> Forecasts {
    let predictor = Predictor::for_target(fit, detail).unwrap();
    predictor.predict(&block(&predictor, rows)).unwrap()
}

/// Random rows in which the target and the hidden variables are missing.
fn new_rows(rng: &mut Stream, network: &Network, count: usize, missing_cells: f64) -> Vec<Vec<u16>> {
    let unseen = |node: usize| Some(node) == network.target() || network.variable(node).hidden;
    let mask = |row: Vec<u16>| (0..row.len()).map(|node| if unseen(node) { MISSING } else { row[node] }).collect();
    (0..count).map(|_| mask(random_row(rng, network, missing_cells))).collect()
}

/// p(class, row) for each class of the target.
fn joint(network: &Network, log_theta: &[f64], row: &[u16]) -> Vec<f64> {
    let target = network.target().unwrap();
    (0..network.size(target)).map(|class| enumerate(network, log_theta, &with(row, target, class as u16))).collect()
}

fn normalised(values: Vec<f64>) -> Vec<f64> {
    let sum: f64 = values.iter().sum();
    values.into_iter().map(|value| value / sum).collect()
}

fn weighted_sum(terms: impl IntoIterator<Item = (f64, Vec<f64>)>) -> Vec<f64> {
    let scaled =
        terms.into_iter().map(|(weight, term)| term.into_iter().map(|value| weight * value).collect::<Vec<_>>());
    scaled.reduce(|sum, term| sum.iter().zip(term).map(|(a, b)| a + b).collect()).unwrap()
}

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance), "{found:?} is not {expected:?}");
}

/// Binary variables, of which `v0` is the target and the only parent of the others.
fn naive_bayes(features: usize, cpt: impl Fn(usize) -> Cpt) -> Network {
    let node = |index: usize| Node {
        variable: variable(format!("v{index}"), 2),
        parents: if index == 0 { vec![] } else { vec![0] },
        cpt: cpt(index),
    };
    Network::new((0..=features).map(node).collect(), Some(0)).unwrap()
}
