//! Variable elimination (Zhang and Poole 1994), planned once for each pattern of observed variables.
//!
//! A [`Plan`] runs on many *lanes* at once. A lane is whatever the caller likes: a row, a posterior draw or a particle.
//! All arithmetic is on logarithms, so nothing underflows, and −∞ is a legal probability of zero.

pub mod impute;
mod plan;
pub mod product;
mod run;
pub mod sample;

use bnql_model::ir::Network;

pub use self::plan::{Factor, Plan, ancestral};
pub use self::run::Workspace;

/// Some tables, and the unobserved variables that link them. Both ascend.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Cluster {
    pub nodes: Vec<usize>,
    pub missing_cells: Vec<usize>,
}

/// Parts the `needed` nodes into those whose tables read no missing cell, and the clusters of the rest.
pub fn clusters(
    network: &Network,
    mut needed: Vec<bool>,
    is_missing_cell: impl Fn(usize) -> bool,
) -> (Vec<usize>, Vec<Cluster>) {
    let (mut whole, mut clusters) = (Vec::new(), Vec::new());
    for first in 0..needed.len() {
        if !std::mem::take(&mut needed[first]) {
            continue;
        }
        if network.family(first).any(&is_missing_cell) {
            clusters.push(flood(network, first, &is_missing_cell, &mut needed));
        } else {
            whole.push(first);
        }
    }
    (whole, clusters)
}

/// Takes from `waiting` every table linked to `first` through missing cells.
fn flood(network: &Network, first: usize, is_missing_cell: impl Fn(usize) -> bool, waiting: &mut [bool]) -> Cluster {
    let (mut nodes, mut missing_cells) = (vec![first], Vec::new());
    let mut next = 0;
    while let Some(&node) = nodes.get(next) {
        next += 1;
        for missing_cell in network.family(node).filter(|&member| is_missing_cell(member)) {
            if let Err(place) = missing_cells.binary_search(&missing_cell) {
                missing_cells.insert(place, missing_cell);
                let tables = network.children(missing_cell).iter().copied().chain([missing_cell]);
                nodes.extend(tables.filter(|&table| std::mem::take(&mut waiting[table])));
            }
        }
    }
    nodes.sort_unstable();
    Cluster { nodes, missing_cells }
}
