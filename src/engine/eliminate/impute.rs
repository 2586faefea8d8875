//! The ways to fill in a row's unobserved cells, weighted by their probability given the observed ones. Fitting,
//! prediction and reasoning all get them from here.

use bnql_base::diagnostic::Result;
use bnql_base::math::{log_sum_exp, softmax};
use bnql_base::random::{self, Stream};
use bnql_model::data::MISSING;
use bnql_model::ir::{Network, Role};
use rand::RngExt;

use super::product::{Extent, Product, Question, Row, RowScratch};
use crate::policy::prediction::{HIDDEN_DRAWS, ZERO_ESTIMATE};
use crate::tables::{Reading, TablePosterior, Tables};

/// There are none if the observed cells are impossible.
#[derive(Default)]
pub struct Completions {
    /// Completion by completion, one state for each node that was wanted.
    pub states: Vec<u16>,
    /// Positive, and they sum to 1.
    pub weights: Vec<f64>,
    pub sampled: bool,
}

/// How many completions a row gets.
#[derive(Debug, Clone, Copy)]
pub struct Ways {
    /// All are listed if there are at most this many.
    pub enumerated: usize,
    /// Otherwise this many are drawn.
    pub sampled: usize,
}

pub struct Imputer<'a> {
    question: Question<'a>,
    tables: Tables<'a>,
    /// Each node that groups another's states, with that other and each state's group.
    groups: Vec<(usize, usize, &'a [u16])>,
}

impl Completions {
    /// Hands `each` the row with the states of one completion after another at `places`, and that one's weight.
    pub fn apply(&self, row: &mut [u16], places: &[usize], mut each: impl FnMut(&[u16], f64)) {
        for (index, &weight) in self.weights.iter().enumerate() {
            places.iter().zip(&self.states[index * places.len()..]).for_each(|(&place, &state)| row[place] = state);
            each(row, weight);
        }
    }
}

impl<'a> Imputer<'a> {
    /// `tables` describe all the variables. The `target` is never observed.
    pub fn new(network: &'a Network, target: usize, tables: &'a [TablePosterior]) -> Self {
        // Mean tables are exact for Dirichlet beliefs and close for sampled ones, unless chains can swap the labels of
        // a hidden variable, which makes the means meaningless.
        let is_latent = |node: usize| network.variable(node).hidden && !network.is_auxiliary(node);
        let is_sampled = tables.iter().any(|table| matches!(table, TablePosterior::Draws(_)));
        let question = Question { network, query: target };
        let reading = match is_sampled && (0..tables.len()).any(is_latent) {
            true => Reading::Sampled,
            // A logistic table gives every row some probability, so an estimate of zero must not rule one out.
            false => Reading::Means { floor: if network.has_only_cells() { 0.0 } else { ZERO_ESTIMATE } },
        };
        let group = |(node, role): (usize, &'a Role)| match role {
            Role::Group { of, group_of } => Some((node, *of, &group_of[..])),
            Role::Declared | Role::Linked | Role::Missing { .. } => None,
        };
        let groups = network.roles().iter().enumerate().filter_map(group).collect();
        Self { question, tables: Tables::new(network, tables, reading, HIDDEN_DRAWS), groups }
    }

    /// The log probability of the observed nodes.
    pub fn log_probability(&self, states: &[u16], scratch: &mut RowScratch) -> Result<f64> {
        let (states, lanes) = (&self.grouped(states), self.tables.lanes());
        let observed = |node: usize| states[node] != MISSING;
        let product = Product::new(self.question, observed, |_| false, Extent::Whole, &mut scratch.plans)?;
        scratch.score(&product, Row { question: self.question, states }, &self.tables, 0..lanes);
        Ok(log_sum_exp(&scratch.scores) - (lanes as f64).ln())
    }

    /// Completions at the `wanted` nodes, which are unobserved.
    pub fn complete(
        &self,
        states: &[u16],
        wanted: &[usize],
        ways: Ways,
        rng: &mut Stream,
        scratch: &mut RowScratch,
    ) -> Result<Completions> {
        if wanted.is_empty() {
            return Ok(Completions { states: Vec::new(), weights: vec![1.0], sampled: false });
        }
        let (network, states) = (self.question.network, self.grouped(states));
        let mut places = vec![None; states.len()];
        wanted.iter().enumerate().for_each(|(place, &node)| places[node] = Some(place));
        match wanted.iter().try_fold(1usize, |count, &node| count.checked_mul(network.size(node))) {
            Some(count) if count <= ways.enumerated => self.enumerate(states, (wanted, places), count, scratch),
            _ => self.sample(states, (wanted, places), ways.sampled, rng, scratch),
        }
    }

    /// The row with the group of each observed state observed too, which spares summing it out.
    fn grouped(&self, states: &[u16]) -> Vec<u16> {
        let mut states = states.to_vec();
        for &(node, of, group_of) in &self.groups {
            states[node] = group_of.get(usize::from(states[of])).copied().unwrap_or(MISSING);
        }
        states
    }

    /// Whether the factors that read no wanted node matter, as they do if they weigh classes or draws against each
    /// other.
    fn has_cases(&self) -> bool {
        self.question.classes() * self.tables.lanes() > 1
    }

    fn enumerate(
        &self,
        mut filled: Vec<u16>,
        (wanted, places): (&[usize], Vec<Option<usize>>),
        count: usize,
        scratch: &mut RowScratch,
    ) -> Result<Completions> {
        let (question, lanes) = (self.question, 0..self.tables.lanes());
        let is_filled = |node: usize| match question.network.roles()[node] {
            Role::Group { of, .. } => places[of].is_some(),
            Role::Declared | Role::Linked | Role::Missing { .. } => places[node].is_some(),
        };
        let observed = |node: usize| filled[node] != MISSING || is_filled(node);
        let product = Product::new(question, observed, |_| false, Extent::Whole, &mut scratch.plans)?;
        let (settled, open) = product.split(question.network, is_filled);
        let settled = if self.has_cases() { settled } else { Product::default() };
        scratch.score(&settled, Row { question, states: &filled }, &self.tables, lanes.clone());
        let base = scratch.scores.clone();
        let groups: Vec<_> = self.groups.iter().filter(|group| is_filled(group.0)).collect();
        let (mut states, mut log_weights) = (Vec::with_capacity(count * wanted.len()), Vec::with_capacity(count));
        for mut index in 0..count {
            for &node in wanted {
                filled[node] = (index % question.network.size(node)) as u16;
                index /= question.network.size(node);
            }
            groups.iter().for_each(|&&(node, of, group_of)| filled[node] = group_of[usize::from(filled[of])]);
            scratch.scores.copy_from_slice(&base);
            let row = Row { question, states: &filled };
            open.add_to(&mut scratch.scores, row, &self.tables, lanes.clone(), &mut scratch.elimination);
            let log_weight = log_sum_exp(&scratch.scores);
            if log_weight > f64::NEG_INFINITY {
                states.extend(wanted.iter().map(|&node| filled[node]));
                log_weights.push(log_weight);
            }
        }
        Ok(Completions { states, weights: softmax(&log_weights), sampled: false })
    }

    /// Draws the class and the lane by systematic sampling, and then each cluster given those, from a Latin hypercube.
    fn sample(
        &self,
        states: Vec<u16>,
        (wanted, places): (&[usize], Vec<Option<usize>>),
        count: usize,
        rng: &mut Stream,
        scratch: &mut RowScratch,
    ) -> Result<Completions> {
        let (question, lanes) = (self.question, self.tables.lanes());
        let (observed, is_wanted) = (|node: usize| states[node] != MISSING, |node: usize| places[node].is_some());
        let product = Product::new(question, observed, is_wanted, Extent::Whole, &mut scratch.plans)?;
        let mut picks = vec![0; count];
        if self.has_cases() {
            scratch.score(&product, Row { question, states: &states }, &self.tables, 0..lanes);
            picks = random::systematic(1.0 - rng.random::<f64>(), &softmax(&scratch.scores), count).collect();
        }
        let (mut drawn, mut filled) = (vec![0; count * wanted.len()], states.clone());
        for cluster in &product.clusters {
            let own: Vec<(usize, usize)> =
                cluster.plan.summed().filter_map(|node| Some((node, places[node]?))).collect();
            for lane in (0..lanes).filter(|&lane| !own.is_empty() && picks.iter().any(|pick| pick % lanes == lane)) {
                let logs = cluster.run(&self.tables, &states, lane..lane + 1, &mut scratch.elimination);
                if logs[..cluster.cells(question)].iter().all(|&log| log == f64::NEG_INFINITY) {
                    return Ok(Completions::default());
                }
                let points: Vec<Vec<f64>> = cluster.plan.summed().map(|_| random::strata(rng, count)).collect();
                for (index, pick) in picks.iter().enumerate().filter(|(_, pick)| *pick % lanes == lane) {
                    filled[question.query] = (pick / lanes) as u16;
                    cluster.plan.sample(&scratch.elimination, 0, |place| points[place][index], &mut filled);
                    own.iter().for_each(|&(node, place)| drawn[index * wanted.len() + place] = filled[node]);
                }
            }
        }
        let mut drawn: Vec<&[u16]> = drawn.chunks(wanted.len()).collect();
        drawn.sort_unstable();
        let runs = || drawn.chunk_by(|a, b| a == b);
        let weights = runs().map(|run| run.len() as f64 / count as f64).collect();
        Ok(Completions { states: runs().flat_map(|run| run[0]).copied().collect(), weights, sampled: true })
    }
}
