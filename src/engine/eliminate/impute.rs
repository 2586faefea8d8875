//! The ways to fill in a row's unobserved cells, weighted by their probability given the observed ones. Fitting,
//! prediction and reasoning all get them from here.

use std::sync::OnceLock;

use bnql_base::diagnostic::Result;
use bnql_base::math::{log_sum_exp, softmax};
use bnql_base::random::{stream, systematic};
use bnql_model::data::MISSING;
use bnql_model::ir::{Network, Role};
use rand::RngExt;

use super::product::{Extent, Product, Question, Row, RowScratch};
use super::sample::{Sample, Staircase};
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
    /// By node, the rows of its table, if it is drawn from them directly.
    staircases: Vec<OnceLock<Vec<Staircase>>>,
}

impl Ways {
    /// The number of ways to fill the `wanted` nodes, if they are few enough to list.
    pub fn listed(self, network: &Network, wanted: &[usize]) -> Option<usize> {
        let count = wanted.iter().try_fold(1usize, |count, &node| count.checked_mul(network.size(node)));
        count.filter(|&count| count <= self.enumerated.max(1))
    }
}

impl Completions {
    /// `count` of a sample, evenly spaced, with those that are alike merged.
    pub fn of(sample: &Sample, wanted: &[usize], count: usize) -> Self {
        let drawn: Vec<u16> = (0..count)
            .flat_map(|at| wanted.iter().map(move |&node| sample.columns[node][at * sample.count / count]))
            .collect();
        let mut drawn: Vec<&[u16]> = drawn.chunks(wanted.len()).collect();
        drawn.sort_unstable();
        let runs = || drawn.chunk_by(|a, b| a == b);
        let weights = runs().map(|run| run.len() as f64 / count as f64).collect();
        Self { states: runs().flat_map(|run| run[0]).copied().collect(), weights, sampled: true }
    }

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
        let staircases = tables.iter().map(|_| OnceLock::new()).collect();
        Self { question, tables: Tables::new(network, tables, reading, HIDDEN_DRAWS), groups, staircases }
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
        seed: u64,
        scratch: &mut RowScratch,
    ) -> Result<Completions> {
        if wanted.is_empty() {
            return Ok(Completions { states: Vec::new(), weights: vec![1.0], sampled: false });
        }
        Ok(match ways.listed(self.question.network, wanted) {
            Some(count) => self.enumerate(self.grouped(states), wanted, count, scratch)?,
            None if self.draw(states, wanted, ways.sampled, seed, scratch)? => {
                Completions::of(&scratch.sample, wanted, ways.sampled)
            }
            None => Completions::default(),
        })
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
        wanted: &[usize],
        count: usize,
        scratch: &mut RowScratch,
    ) -> Result<Completions> {
        let (question, lanes) = (self.question, 0..self.tables.lanes());
        let mut is_wanted = vec![false; filled.len()];
        wanted.iter().for_each(|&node| is_wanted[node] = true);
        let is_filled = |node: usize| match question.network.roles()[node] {
            Role::Group { of, .. } => is_wanted[of],
            Role::Declared | Role::Linked | Role::Missing { .. } => is_wanted[node],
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

    /// Draws `count` completions at the `wanted` nodes into the scratch's sample: the class and the lane by systematic
    /// sampling, and then each cluster given those. False if the observed cells are impossible.
    pub fn draw(
        &self,
        states: &[u16],
        wanted: &[usize],
        count: usize,
        seed: u64,
        scratch: &mut RowScratch,
    ) -> Result<bool> {
        let (question, lanes, states) = (self.question, self.tables.lanes(), self.grouped(states));
        // A node that hangs from its own group or from nothing, with only the target below it, needs no elimination.
        let mut is_wanted = vec![false; states.len()];
        for &node in wanted {
            match self.source(node) {
                Source::Others => is_wanted[node] = true,
                Source::Group(group) => is_wanted[group] = true,
                Source::Itself => {}
            }
        }
        let observed = |node: usize| states[node] != MISSING;
        let product = match self.has_cases() || is_wanted.contains(&true) {
            true => Product::new(question, observed, |node| is_wanted[node], Extent::Whole, &mut scratch.plans)?,
            false => Product::default(),
        };
        scratch.sample.start(states.len(), count, seed);
        // The completions that share a lane, with that lane.
        let mut runs = vec![(0, 0..count)];
        if self.has_cases() {
            scratch.score(&product, Row { question, states: &states }, &self.tables, 0..lanes);
            let offset = 1.0 - stream(seed, "cases", 0).random::<f64>();
            let picks: Vec<usize> = systematic(offset, &softmax(&scratch.scores), count).collect();
            scratch.sample.columns[question.query] = picks.iter().map(|pick| (pick / lanes) as u16).collect();
            runs.clear();
            for run in picks.chunk_by(|a, b| a % lanes == b % lanes) {
                let start = runs.last().map_or(0, |last| last.1.end);
                runs.push((run[0] % lanes, start..start + run.len()));
            }
        } else {
            scratch.sample.columns[question.query].resize(count, 0);
        }
        for cluster in product.clusters.iter().filter(|it| it.plan.summed().any(|node| is_wanted[node])) {
            let first_axis = scratch.sample.take_axes(cluster.plan.summed().count());
            for (lane, completions) in &runs {
                let logs = cluster.run(&self.tables, &states, *lane..lane + 1, &mut scratch.elimination);
                if logs[..cluster.cells(question)].iter().all(|&log| log == f64::NEG_INFINITY) {
                    return Ok(false);
                }
                scratch.sample.draw_summed(&cluster.plan, &scratch.elimination, first_axis, completions.clone());
            }
        }
        for &node in wanted {
            let (source, size) = (self.source(node), question.network.size(node));
            let row =
                |row: usize| Staircase::new((0..size).map(|state| self.tables.cell(node, row * size + state)[0].exp()));
            let staircases =
                || self.staircases[node].get_or_init(|| (0..question.network.rows(node)).map(row).collect());
            match source {
                Source::Others => {}
                Source::Group(group) => scratch.sample.draw_given(node, group, staircases()),
                Source::Itself => scratch.sample.draw_alone(node, &staircases()[0]),
            }
        }
        Ok(true)
    }

    fn source(&self, node: usize) -> Source {
        let Question { network, query } = self.question;
        let is_own = |parent: usize| matches!(network.roles()[parent], Role::Group { of, .. } if of == node);
        match *network.parents(node) {
            _ if network.children(node) != [query] || !network.cells(query).is_empty() || self.tables.lanes() > 1 => {
                Source::Others
            }
            [] => Source::Itself,
            [parent] if is_own(parent) => Source::Group(parent),
            _ => Source::Others,
        }
    }
}

/// What a missing cell depends on.
enum Source {
    Itself,
    Group(usize),
    Others,
}
