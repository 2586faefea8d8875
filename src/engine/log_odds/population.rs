//! The rows that effects are averaged over and that points are fitted to.
//!
//! Counts come from the fit's record of its training rows, so that a saved fit gives what the original did. Where
//! whole rows are needed and there are none, they are simulated from the fit's own model of the features.

use std::sync::OnceLock;

use bnql_base::diagnostic::Result;
use bnql_base::math::normalised;
use bnql_base::random::{self, Stream};
use bnql_model::data::is_state;
use bnql_model::data::{Block, MISSING, Rows};
use bnql_model::ir::Variable;
use rand::RngExt;
use rustc_hash::FxHashMap;

use super::model::Combination;
use super::model::{LogOdds, Part, coarsening};
use crate::fit::simulate::AncestralSampler;
use crate::grid::Grid;
use crate::predict::Predictor;
use crate::predict::most_probable;

/// A larger table is sampled down to this many rows.
const MOST_ROWS: u64 = 20_000;

pub(super) struct Population<'a> {
    model: &'a LogOdds<'a>,
    training: Option<Patterns>,
    simulated: OnceLock<Patterns>,
    /// Whether `training` is only a sample of the training rows.
    pub is_sampled: bool,
}

impl<'a> Population<'a> {
    /// `rows` are those that the fit was trained on, if they are at hand.
    pub fn new(model: &'a LogOdds<'a>, rows: Option<&Rows>) -> Result<Self> {
        let read = |rows: &Rows| -> Result<Patterns> {
            let (variables, mut found): (Vec<&Variable>, _) = (model.features.iter().collect(), Vec::new());
            rows.sample(MOST_ROWS, model.fit.seed).scan(&variables, &mut |block| {
                let row = |at: usize| {
                    (block.columns.iter().map(|it| it[at]).collect(), rows.mass(block.origins[at], block.counts[at]))
                };
                found.extend((0..block.counts.len()).map(row));
                Ok(())
            })?;
            Ok(Patterns::of(found))
        };
        let training = rows.filter(|rows| rows.total() > 0).map(read).transpose()?;
        let is_sampled = rows.is_some_and(|rows| rows.total() > MOST_ROWS);
        Ok(Self { model, training, simulated: OnceLock::new(), is_sampled })
    }

    pub fn patterns(&self) -> &Patterns {
        self.training.as_ref().unwrap_or_else(|| self.simulated.get_or_init(|| simulate(self.model, 0)))
    }

    /// Whether anything so far has rested on simulated rows.
    pub fn was_simulated(&self) -> bool {
        self.simulated.get().is_some()
    }

    /// The training rows in each state of a feature, if the fit knows.
    pub fn recorded(&self, feature: usize) -> Option<Vec<f64>> {
        let shared = &self.model.features[feature];
        // The rows up to the end of each bin. Some network has a bin that ends just there, and the others' reach
        // further.
        let (mut counts, mut up_to) = (vec![0.0; shared.size()], vec![f64::INFINITY; shared.bins()]);
        for part in &self.model.parts {
            let Some(node) = part.node_of(feature) else { continue };
            let own = part.recorded(&[node])?;
            counts[self.model.values[feature]..]
                .fill((part.fit.training.as_ref()?.rows - own.iter().sum::<f64>()).max(0.0));
            for (state, place) in coarsening(shared, part.fit.network.variable(node)).into_iter().enumerate() {
                match (up_to.get_mut(state), place) {
                    (Some(rows), Some(bin)) => *rows = rows.min(own[..=bin].iter().sum()),
                    (None, Some(label)) => counts[state] = own[label],
                    (_, None) => {}
                }
            }
        }
        let ends = up_to.iter().zip([0.0].iter().chain(&up_to));
        counts.iter_mut().zip(ends).for_each(|(count, (end, start))| *count = end - start);
        Some(counts)
    }

    /// The commonest of a feature's values in some counts, or the first of equals.
    pub fn commonest(&self, feature: usize, counts: &[f64]) -> usize {
        most_probable(&counts[..self.model.values[feature]])
    }

    /// The rows in each state of a feature.
    pub fn counts(&self, feature: usize) -> Vec<f64> {
        self.recorded(feature).unwrap_or_else(|| self.count(&[(feature, &self.model.features[feature])]))
    }

    /// The rows in each configuration of some of a network's nodes.
    pub fn joint_counts(&self, part: &Part, nodes: &[usize]) -> Vec<f64> {
        let axis = |&node: &usize| Some((part.features[node]?, part.fit.network.variable(node)));
        part.recorded(nodes).unwrap_or_else(|| self.count(&nodes.iter().filter_map(axis).collect::<Vec<_>>()))
    }

    /// The same, unless it would be of a sample or of simulated rows.
    pub fn true_counts(&self, part: &Part, nodes: &[usize]) -> Option<Vec<f64>> {
        let has_all_rows = self.training.is_some() && !self.is_sampled;
        part.recorded(nodes).or_else(|| has_all_rows.then(|| self.joint_counts(part, nodes)))
    }

    /// Counts the patterns under some versions of some features.
    fn count(&self, axes: &[(usize, &Variable)]) -> Vec<f64> {
        let grid = Grid::new(axes.iter().map(|(_, own)| own.size()));
        let maps: Vec<_> = axes.iter().map(|&(feature, own)| coarsening(&self.model.features[feature], own)).collect();
        let (patterns, mut counts) = (self.patterns(), vec![0.0; grid.cells()]);
        for (row, weight) in patterns.rows.iter().zip(&patterns.weights) {
            let states = axes.iter().zip(&maps).map(|((feature, _), map)| *map.get(usize::from(row[*feature]))?);
            if let Some(states) = states.collect::<Option<Vec<usize>>>() {
                counts[grid.cell(states)] += weight;
            }
        }
        counts
    }
}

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
            let code = |row: &Vec<u16>| match map.get(usize::from(row[*feature])) {
                Some(own) => own.map_or(MISSING, |state| state as u16),
                None => row[*feature],
            };
            rows.iter().map(code).collect()
        };
        Block { columns: self.0.iter().map(column).collect(), counts: vec![1; rows.len()], ..Block::default() }
    }
}

/// Rows from the heaviest network's own model of the features. Each `index` gives other rows.
pub(super) fn simulate(model: &LogOdds, index: u64) -> Patterns {
    let heaviest = model.parts.iter().max_by(|a, b| a.weight.total_cmp(&b.weight)).expect("a fit has a network");
    let part = if matches!(model.combination, Combination::Stack(_)) { &model.parts[0] } else { heaviest };
    let (network, mut rng) = (&*part.fit.network, random::stream(model.fit.seed, "population", index));
    let own = |feature: usize| {
        part.node_of(feature).map(|node| (node, coarsening(&model.features[feature], network.variable(node))))
    };
    let maps: Vec<_> = (0..model.features.len()).map(own).collect();
    let sampler = AncestralSampler::of_features(part.fit.ordinary.as_deref().unwrap_or(part.fit));
    let mut rows = vec![Vec::new(); SIMULATED_ROWS];
    rows.iter_mut().for_each(|states| sampler.draw(&mut rng, states).expect("only a stack can fail"));
    // Any of the shared states that lie in the network's own.
    let mut shared = |states: &[usize], (node, map): &(usize, Vec<Option<usize>>)| {
        let fits = map.iter().map(|&own| f64::from(own == Some(states[*node])));
        if is_state(states[*node] as u16) { random::choose(&mut rng, fits) as u16 } else { MISSING }
    };
    Patterns::of(
        rows.into_iter().map(|states| {
            (maps.iter().map(|map| map.as_ref().map_or(MISSING, |map| shared(&states, map))).collect(), 1.0)
        }),
    )
}
