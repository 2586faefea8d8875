//! Random small networks, and the brute-force enumeration that the fast code is held against.

use bnql_base::diagnostic::Log;
use bnql_base::random::{Stream, choose, log_dirichlet};
use bnql_engine::dirichlet::LikelihoodKind;
use bnql_files::read;
use bnql_files::read::{Origin, Schema};
use bnql_model::data::{MISSING, Rows};
use bnql_model::ir::{Cpt, Network, Node, TableKind, Variable};
use rand::RngExt;
use rand::seq::SliceRandom;

pub fn variable(name: String, states: usize) -> Variable {
    Variable::labelled(name, (0..states).map(|state| format!("s{state}")).collect())
}

/// A network whose nodes and parents are in no particular order, with a random target.
pub fn random_network(rng: &mut Stream, nodes: usize) -> Network {
    let mut order: Vec<usize> = (0..nodes).collect();
    order.shuffle(rng);
    let make = |index: usize| {
        let earlier = order.iter().copied().take_while(|&other| other != index);
        let mut parents: Vec<usize> = earlier.filter(|_| rng.random_bool(0.5)).collect();
        parents.shuffle(rng);
        parents.truncate(3);
        let cpt = Cpt::Dirichlet(rng.random_range(0.5..2.0));
        Node { variable: variable(format!("v{index}"), rng.random_range(2..4)), parents, cpt }
    };
    let list = (0..nodes).map(make).collect();
    Network::new(list, Some(rng.random_range(0..nodes))).unwrap()
}

/// Log probabilities for all the tables, end to end.
pub fn random_tables(rng: &mut Stream, network: &Network) -> Vec<f64> {
    let mut log_theta = vec![0.0; network.total_cells()];
    for node in 0..network.nodes().len() {
        for row in log_theta[network.cells(node)].chunks_mut(network.size(node)) {
            log_dirichlet(rng, &vec![1.0; row.len()], row);
        }
    }
    log_theta
}

pub fn pseudo_counts(network: &Network, node: usize) -> Vec<f64> {
    let TableKind::Dirichlet(counts) = network.table(node) else { panic!("the table has no Dirichlet prior") };
    counts
}

/// Tables drawn from the network's own prior.
pub fn prior_tables(rng: &mut Stream, network: &Network) -> Vec<f64> {
    let mut log_theta = vec![0.0; network.total_cells()];
    for node in 0..network.nodes().len() {
        let (prior, size) = (pseudo_counts(network, node), network.size(node));
        let rows = log_theta[network.cells(node)].chunks_mut(size);
        rows.zip(prior.chunks(size)).for_each(|(row, alphas)| log_dirichlet(rng, alphas, row));
    }
    log_theta
}

/// A complete row drawn from the tables.
pub fn draw_row(rng: &mut Stream, network: &Network, log_theta: &[f64]) -> Vec<u16> {
    let mut row = vec![0; network.nodes().len()];
    for &node in network.order() {
        let first = network.cells(node).start + network.cell(node, |member| row[member] as usize);
        row[node] = choose(rng, log_theta[first..][..network.size(node)].iter().map(|log| log.exp())) as u16;
    }
    row
}

/// A row that owes nothing to any tables.
pub fn random_row(rng: &mut Stream, network: &Network, missing_cells: f64) -> Vec<u16> {
    let cell =
        |node| if rng.random_bool(missing_cells) { MISSING } else { rng.random_range(0..network.size(node)) as u16 };
    (0..network.nodes().len()).map(cell).collect()
}

/// The cells that each completion of a row picks.
fn completions(network: &Network, row: &[u16]) -> Vec<Vec<usize>> {
    let Some(missing_cell) = row.iter().position(|&state| state == MISSING) else {
        let cell = |node| network.cells(node).start + network.cell(node, |member| row[member].into());
        return vec![(0..row.len()).map(cell).collect()];
    };
    let filled = |state| completions(network, &with(row, missing_cell, state as u16));
    (0..network.size(missing_cell)).flat_map(filled).collect()
}

fn probability(completions: &[Vec<usize>], log_theta: &[f64]) -> f64 {
    // Tests are not optimised, and there these loops are several times quicker than iterators.
    let mut sum = 0.0;
    for cells in completions {
        let (mut log, mut rest) = (0.0, &cells[..]);
        while let [cell, later @ ..] = rest {
            (log, rest) = (log + log_theta[*cell], later);
        }
        sum += log.exp();
    }
    sum
}

/// The probability of a row, summed over every completion of it.
pub fn enumerate(network: &Network, log_theta: &[f64], row: &[u16]) -> f64 {
    probability(&completions(network, row), log_theta)
}

/// For each of `count` draws from the prior, each row's log p(x, y) and log p(x).
pub fn prior_likelihoods(rng: &mut Stream, network: &Network, rows: &[Vec<u16>], count: usize) -> Vec<Vec<[f64; 2]>> {
    let both =
        |row: &Vec<u16>| [row, &with(row, network.target().unwrap(), MISSING)].map(|it| completions(network, it));
    let rows: Vec<_> = rows.iter().map(both).collect();
    let draw = |_| {
        let log_theta = prior_tables(rng, network);
        rows.iter()
            .map(|[whole, features]| [probability(whole, &log_theta).ln(), probability(features, &log_theta).ln()])
            .collect()
    };
    (0..count).map(draw).collect()
}

/// A closure's value by enumeration.
pub fn brute_force(network: &Network, log_theta: &[f64], rows: &[Vec<u16>], kind: LikelihoodKind) -> f64 {
    let term = |row: &Vec<u16>| {
        let joint = enumerate(network, log_theta, row).ln();
        let features = enumerate(network, log_theta, &with(row, network.target().unwrap(), MISSING)).ln();
        match kind {
            LikelihoodKind::Joint => joint,
            LikelihoodKind::Features => features,
            LikelihoodKind::Conditional => joint - features,
        }
    };
    rows.iter().map(term).sum()
}

pub fn with(row: &[u16], node: usize, state: u16) -> Vec<u16> {
    let mut row = row.to_vec();
    row[node] = state;
    row
}

/// Coded rows as a table, read as a user's would be.
pub fn table_of(network: &Network, rows: &[Vec<u16>]) -> Rows {
    let variables = || network.nodes().iter().map(|node| &node.variable);
    let label =
        |(variable, &state): (&Variable, &u16)| variable.states.get(usize::from(state)).map_or("?", |s| s).to_owned();
    let origin = Origin::Memory {
        header: variables().map(|variable| variable.name.clone()).collect(),
        rows: rows.iter().map(|row| variables().zip(row).map(label).collect()).collect(),
    };
    let declared = variables().map(|variable| (variable.name.clone(), Some(variable.states.clone()))).collect();
    let table = read::table(&origin, &Schema { declared, ..Schema::default() }, &Log::default()).unwrap();
    Rows::all(table.into())
}
