//! Rows of the shared features: merged, simulated from a fit, or recoded for its predictor.

use rand::RngExt;
use rustc_hash::FxHashMap;

use super::model::{LogOdds, coarsening};
use crate::data::{Block, MISSING};
use crate::fit::NetworkFit;
use crate::ir::Variable;
use crate::math::normalised;
use crate::predict::Predictor;
use crate::random::{self, Stream};

const SIMULATED_ROWS: usize = 4000;

/// Distinct rows, each a state of every feature, with how often they occur.
#[derive(Clone, Default)]
pub(super) struct Patterns {
    pub rows: Vec<Vec<u16>>,
    pub weights: Vec<f64>,
}

impl Patterns {
    /// Merges equal rows, in order of appearance.
    pub fn of(rows: impl IntoIterator<Item = (Vec<u16>, f64)>) -> Self {
        let (mut patterns, mut index) = (Self::default(), FxHashMap::default());
        for (row, weight) in rows {
            let place = *index.entry(row).or_insert_with_key(|row: &Vec<u16>| {
                patterns.rows.push(row.clone());
                patterns.weights.push(0.0);
                patterns.rows.len() - 1
            });
            patterns.weights[place] += weight;
        }
        patterns
    }

    /// `count` rows, picked evenly in proportion to the weights from a seeded start.
    pub fn picks(&self, count: usize, rng: &mut Stream) -> impl Iterator<Item = &Vec<u16>> + use<'_> {
        let shares = normalised(self.weights.clone());
        let picked: Vec<usize> = random::systematic(rng.random(), &shares, count).collect();
        picked.into_iter().map(|row| &self.rows[row])
    }
}

/// Turns rows of shared features into the columns that a predictor reads.
pub(super) struct Recoder(Vec<(usize, Vec<Option<usize>>)>);

impl Recoder {
    pub fn new(model: &LogOdds, predictor: &Predictor) -> Self {
        let index: FxHashMap<&str, usize> = model.features.iter().map(|it| it.name.as_str()).zip(0..).collect();
        let column =
            |own: &&Variable| (index[own.name.as_str()], coarsening(&model.features[index[own.name.as_str()]], own));
        Self(predictor.columns().iter().map(column).collect())
    }

    pub fn block(&self, rows: &[Vec<u16>]) -> Block {
        let column = |(feature, map): &(usize, Vec<Option<usize>>)| {
            let code =
                |row: &Vec<u16>| map.get(usize::from(row[*feature])).copied().flatten().map_or(MISSING, |it| it as u16);
            rows.iter().map(code).collect()
        };
        Block { columns: self.0.iter().map(column).collect(), weights: vec![1; rows.len()], ..Block::default() }
    }
}

/// Rows from the heaviest network's own model of the features.
pub(super) fn simulate(model: &LogOdds) -> Patterns {
    let part = model.parts.iter().max_by(|a, b| a.weight.total_cmp(&b.weight)).expect("a fit has a network");
    let (network, mut rng) = (&*part.fit.network, random::stream(model.fit.seed, "population", 0));
    let own = |feature: usize| {
        part.node_of(feature).map(|node| (node, coarsening(&model.features[feature], network.variable(node))))
    };
    let maps: Vec<_> = (0..model.features.len()).map(own).collect();
    let rows = simulate_nodes(part.fit, &mut rng);
    // Any of the shared states that lie in the network's own.
    let mut shared = |states: &[usize], (node, map): &(usize, Vec<Option<usize>>)| {
        random::choose(&mut rng, map.iter().map(|&own| f64::from(own == Some(states[*node])))) as u16
    };
    Patterns::of(rows.into_iter().map(|(states, weight)| {
        (maps.iter().map(|map| map.as_ref().map_or(MISSING, |map| shared(&states, map))).collect(), weight)
    }))
}

/// A state for each node, with the row's weight. A logistic table has a tree of its features; any other network has
/// the mean tables of its ordinary posterior.
fn simulate_nodes(fit: &NetworkFit, rng: &mut Stream) -> Vec<(Vec<usize>, f64)> {
    let (network, mut rows) = (&*fit.network, Vec::new());
    if let (Some(table), Some(target)) = (fit.logistic(), network.target()) {
        let parents = network.parents(target);
        table.tree.complete(&vec![MISSING; parents.len()], SIMULATED_ROWS, rng, |filled, weight| {
            let mut states = vec![0; network.nodes().len()];
            parents.iter().zip(filled).for_each(|(&parent, &state)| states[parent] = state.into());
            rows.push((states, weight));
        });
        return rows;
    }
    let posteriors = &fit.ordinary.as_deref().unwrap_or(fit).tables;
    let tables: Vec<Vec<f64>> = posteriors.iter().enumerate().map(|(node, it)| it.mean(network.size(node))).collect();
    for _ in 0..SIMULATED_ROWS {
        let mut states = vec![0; tables.len()];
        for &node in network.order() {
            let start = network.cell(node, |member| states[member]);
            states[node] = random::choose(rng, tables[node][start..][..network.size(node)].iter().copied());
        }
        rows.push((states, 1.0));
    }
    rows
}
