//! The ways to fill in a row's missing features, weighted by the ordinary posterior given its observed ones.

use bnql_base::diagnostic::Result;
use bnql_base::math::log_sum_exp;
use bnql_base::random;
use bnql_model::data::MISSING;
use rand::RngExt;

use super::detail::Allowance;
use super::lanes::{normalise, ratio_of_means};
use super::ordinary::product;
use super::product::{Extent, Product, Question, Row, RowScratch};
use super::tables::{Reading, Tables};
use crate::fit::TablePosterior;
use crate::policy::prediction::HIDDEN_DRAWS;

pub(super) struct Completions {
    /// Completion by completion, one state for each hole.
    pub states: Vec<u16>,
    /// Positive, and they sum to 1.
    pub weights: Vec<f64>,
    pub sampled: bool,
}

/// The source of p(x).
pub(super) struct Completer<'a> {
    tables: Tables<'a>,
    allowance: Allowance,
}

impl<'a> Completer<'a> {
    pub fn new(question: Question<'a>, ordinary: &'a [TablePosterior], allowance: Allowance) -> Self {
        let network = question.network;
        // Mean tables are exact for Dirichlet beliefs and close for sampled ones, unless chains can swap the labels of
        // a hidden variable, which makes the means meaningless.
        let tables = if network.nodes().iter().any(|node| node.variable.hidden) {
            Tables::new(network, ordinary, Reading::Sampled, HIDDEN_DRAWS)
        } else {
            Tables::means(network, ordinary)
        };
        Self { tables, allowance }
    }

    pub fn is_possible(&self, row: Row, scratch: &mut RowScratch) -> Result<bool> {
        let product = product(row, Extent::Whole, &mut scratch.plans)?;
        scratch.score(&product, row, &self.tables, 0..self.tables.lanes());
        Ok(scratch.scores.iter().any(|&score| score > f64::NEG_INFINITY))
    }

    /// Completions of a possible row at `holes`, which is sorted.
    pub fn complete(&self, row: Row, holes: &[usize], scratch: &mut RowScratch) -> Result<Completions> {
        let network = row.question.network;
        match holes.iter().try_fold(1usize, |count, &hole| count.checked_mul(network.size(hole))) {
            Some(count) if count <= self.allowance.enumerated => self.enumerate(row, holes, count, scratch),
            _ => self.sample(row, holes, scratch),
        }
    }

    fn enumerate(&self, row: Row, holes: &[usize], count: usize, scratch: &mut RowScratch) -> Result<Completions> {
        let (network, lanes) = (row.question.network, 0..self.tables.lanes());
        let is_filled = |node: usize| holes.binary_search(&node).is_ok();
        let observed = |node: usize| row.states[node] != MISSING || is_filled(node);
        let product = Product::new(row.question, observed, |_| false, Extent::Whole, &mut scratch.plans)?;
        let (settled, open) = product.split(network, is_filled);
        scratch.score(&settled, row, &self.tables, lanes.clone());
        let base = scratch.scores.clone();

        let mut filled = row.states.to_vec();
        let (mut states, mut log_weights) = (Vec::with_capacity(count * holes.len()), Vec::with_capacity(count));
        for mut index in 0..count {
            for &hole in holes {
                filled[hole] = (index % network.size(hole)) as u16;
                index /= network.size(hole);
            }
            scratch.scores.copy_from_slice(&base);
            let row = Row { states: &filled, ..row };
            open.add_to(&mut scratch.scores, row, &self.tables, lanes.clone(), &mut scratch.elimination);
            let log_weight = log_sum_exp(&scratch.scores);
            if log_weight > f64::NEG_INFINITY {
                states.extend(holes.iter().map(|&hole| filled[hole]));
                log_weights.push(log_weight);
            }
        }
        Ok(Completions { states, weights: bnql_base::math::softmax(&log_weights), sampled: false })
    }

    /// Draws the class and the lane first, by systematic sampling, and then each cluster of holes given those.
    fn sample(&self, row: Row, holes: &[usize], scratch: &mut RowScratch) -> Result<Completions> {
        let (lanes, count) = (self.tables.lanes(), self.allowance.completions);
        let is_wanted = |node: usize| holes.binary_search(&node).is_ok();
        let observed = |node: usize| row.states[node] != MISSING;
        let product = Product::new(row.question, observed, is_wanted, Extent::Whole, &mut scratch.plans)?;
        scratch.score(&product, row, &self.tables, 0..lanes);
        let mut shares = vec![0.0; scratch.scores.len()];
        ratio_of_means(&scratch.scores, &mut shares);

        // The stream depends on the row's cells, and so not on its place in the table.
        let key = row
            .states
            .iter()
            .fold(0u64, |key, &state| (key.rotate_left(5) ^ u64::from(state)).wrapping_mul(0x100_0000_01b3));
        let mut rng = random::stream(self.allowance.seed, "completions", key);
        let picks: Vec<usize> = random::systematic(1.0 - rng.random::<f64>(), &shares, count).collect();
        let mut drawn = vec![0; count * holes.len()];
        let mut filled = row.states.to_vec();
        for cluster in &product.clusters {
            let own: Vec<(usize, usize)> =
                cluster.plan.summed().filter_map(|v| Some((v, holes.binary_search(&v).ok()?))).collect();
            for lane in (0..lanes).filter(|&lane| !own.is_empty() && picks.iter().any(|pick| pick % lanes == lane)) {
                cluster.run(&self.tables, row.states, lane..lane + 1, &mut scratch.elimination);
                for (completion, pick) in
                    drawn.chunks_mut(holes.len()).zip(&picks).filter(|(_, pick)| *pick % lanes == lane)
                {
                    filled[row.question.query] = (pick / lanes) as u16;
                    cluster.plan.sample(&scratch.elimination, 0, &mut rng, &mut filled);
                    own.iter().for_each(|&(node, place)| completion[place] = filled[node]);
                }
            }
        }
        Ok(distinct(drawn.chunks(holes.len()).collect()))
    }
}

fn distinct(mut drawn: Vec<&[u16]>) -> Completions {
    drawn.sort_unstable();
    let runs = || drawn.chunk_by(|a, b| a == b);
    let mut weights: Vec<f64> = runs().map(|run| run.len() as f64).collect();
    normalise(&mut weights);
    Completions { states: runs().flat_map(|run| run[0]).copied().collect(), weights, sampled: true }
}
