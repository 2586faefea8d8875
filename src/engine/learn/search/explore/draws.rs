//! Weighted draws of graphs, and the probability of a feature of them with its Monte Carlo error.

use bnql_base::math::{mean, softmax, variance};

use crate::learn::search::families::{Set, has};
use crate::policy::explore::BATCHES;

/// Graphs in the order drawn, each with its screening value.
pub(super) type Chain = Vec<(f64, Vec<Set>)>;

#[derive(Default)]
pub(super) struct Draws {
    pub chains: Vec<Chain>,
    /// Chains that stayed far below the others. They have no weight, but show that some modes may have been missed.
    pub stuck: Vec<Chain>,
    /// For each draw in turn, which of the `corrections` is its own. Empty where the screening values are the score.
    pub corrected_by: Vec<usize>,
    /// How far the real score lies above the screening value, and the error of that.
    pub corrections: Vec<(f64, f64)>,
}

impl Draws {
    pub fn all(&self) -> impl Iterator<Item = &(f64, Vec<Set>)> {
        self.chains.iter().flatten()
    }

    pub fn correction(&self, draw: usize) -> f64 {
        self.corrected_by.get(draw).map_or(0.0, |&at| self.corrections[at].0)
    }

    /// Each chain counts alike, whatever its length.
    pub fn weights(&self) -> Vec<f64> {
        let lengths = self.chains.iter().flat_map(|chain| chain.iter().map(|_| chain.len() as f64));
        softmax(&lengths.enumerate().map(|(draw, length)| self.correction(draw) - length.ln()).collect::<Vec<_>>())
    }

    /// The probability that `holds`, and its error: the larger of what batches and whole chains show, with that of the
    /// real scores.
    pub fn probability(&self, weights: &[f64], holds: &dyn Fn(&[Set]) -> bool) -> (f64, f64) {
        let values: Vec<f64> = self.all().map(|(_, graph)| f64::from(holds(graph))).collect();
        let probability = values.iter().zip(weights).map(|(value, weight)| value * weight).sum::<f64>().min(1.0);
        let (mut batches, mut scores) = (vec![0.0; BATCHES * self.chains.len()], vec![0.0; self.corrections.len()]);
        let places =
            self.chains.iter().enumerate().flat_map(|(index, chain)| {
                (0..chain.len()).map(move |at| index * BATCHES + at * BATCHES / chain.len())
            });
        for (draw, batch) in places.enumerate() {
            let residual = weights[draw] * (values[draw] - probability);
            batches[batch] += residual;
            if let Some(&at) = self.corrected_by.get(draw) {
                scores[at] += residual * self.corrections[at].1;
            }
        }
        let chains: Vec<f64> = batches.chunks(BATCHES).map(|batches| batches.iter().sum()).collect();
        let spread = |parts: &[f64]| parts.len() as f64 * variance(parts);
        let of_scores: f64 = scores.iter().map(|part| part * part).sum();
        // Where a few draws have most of the weight, their residuals understate the error.
        let of_weights = if self.corrections.is_empty() {
            0.0
        } else {
            probability * (1.0 - probability) * weights.iter().map(|it| it * it).sum::<f64>()
        };
        let of_modes = if self.stuck.is_empty() {
            0.0
        } else {
            variance(&self.shares(holds)) / (self.chains.len() + self.stuck.len()) as f64
        };
        let of_chains = if chains.len() > 1 { spread(&chains) } else { 0.0 };
        (probability, (spread(&batches).max(of_chains).max(of_weights).max(of_modes) + of_scores).sqrt())
    }

    /// The share of each chain's draws in which something holds.
    fn shares(&self, holds: &dyn Fn(&[Set]) -> bool) -> Vec<f64> {
        let share = |chain: &Chain| chain.iter().filter(|(_, graph)| holds(graph)).count() as f64 / chain.len() as f64;
        self.chains.iter().chain(&self.stuck).map(share).collect()
    }

    /// Every (parent, child) that some draw has.
    pub fn arcs(&self) -> Vec<(usize, usize)> {
        let nodes = self.all().next().map_or(0, |(_, graph)| graph.len());
        let any = |child: usize| self.all().fold(0, |any, (_, graph)| any | graph[child]);
        (0..nodes).flat_map(|child| super::members(any(child)).map(move |parent| (parent, child))).collect()
    }

    pub fn largest_error(&self) -> f64 {
        let weights = self.weights();
        let error = |(parent, child): (usize, usize)| self.probability(&weights, &|graph| has(graph[child], parent)).1;
        self.arcs().into_iter().map(error).fold(0.0, f64::max)
    }

    /// The potential scale reduction (Gelman and Rubin 1992) of the arc on which the chains differ most.
    pub fn largest_rhat(&self) -> f64 {
        let rhat = |(parent, child): (usize, usize)| {
            let shares = self.shares(&|graph| has(graph[child], parent));
            // Chains that never change have no variance of their own to be measured by.
            let within = mean(&shares.iter().map(|share| share * (1.0 - share)).collect::<Vec<_>>()).max(0.01);
            (1.0 + variance(&shares) / within).sqrt()
        };
        self.arcs().into_iter().map(rhat).fold(1.0, f64::max)
    }
}
