//! Draws for a network whose drawn tables would not fit in memory, as with thousands of classes.
//!
//! A class's score is a sum of many independent log probabilities, and so is nearly normal. Its mean and its variance
//! have closed forms.

use bnql_base::math::beta::trigamma;
use bnql_base::random::stream;
use bnql_model::ir::{LogitTable, Network};

use super::detail::{Allowance, DRAW_CELLS};
use crate::eliminate::product::{Question, Row};
use crate::fit::TablePosterior;
use crate::infer::fill_normal;

/// With fewer terms, the skew of each would show in their sum.
const FEWEST_TERMS: usize = 16;

pub(super) struct NormalScores {
    /// For each node, the mean and the variance of the logarithm of each cell.
    moments: Vec<Vec<[f32; 2]>>,
    /// Class by draw.
    noise: Vec<f64>,
}

impl NormalScores {
    /// None if the tables can be drawn, or their sums are not nearly normal.
    pub fn new(Question { network, query }: Question, tables: &[TablePosterior], allowance: Allowance) -> Option<Self> {
        let is_large = network.total_cells().saturating_mul(allowance.draws) > DRAW_CELLS;
        let is_drawn = |node: &&usize| matches!(tables[**node], TablePosterior::Dirichlet(_));
        let has_terms = network.children(query).iter().filter(is_drawn).count() >= FEWEST_TERMS;
        // Under a pseudo-count of 1, a log probability has so long a tail to one side that no sum of them is normal.
        let is_skewed = |table: &TablePosterior| matches!(table, TablePosterior::Dirichlet(counts) if counts.iter().any(|&it| it < 1.0));
        if !(allowance.many_rows && is_large && has_terms)
            || tables.iter().any(is_skewed)
            || crate::tables::draw_count(tables).is_some()
        {
            return None;
        }
        let mut noise = vec![0.0; network.size(query) * allowance.draws];
        fill_normal(&mut stream(allowance.seed, "scores", 0), &mut noise);
        Some(Self { moments: (0..tables.len()).map(|node| moments(network, node, &tables[node])).collect(), noise })
    }

    /// Sets draws of the scores, class by draw: those of the `lookups`, on top of one score for each class.
    pub fn draw(&self, row: Row, lookups: &[LogitTable], others: &[f64], draws: &mut Vec<f64>) {
        let Question { network, query } = row.question;
        let mut sums: Vec<[f64; 2]> = others.iter().map(|&score| [score, 0.0]).collect();
        for &LogitTable { node, stride } in lookups {
            let first = network.cell(node, |member| if member == query { 0 } else { row.states[member].into() });
            for (class, sum) in sums.iter_mut().enumerate() {
                let [mean, variance] = self.moments[node][first + class * stride].map(f64::from);
                *sum = [sum[0] + mean, sum[1] + variance];
            }
        }
        draws.clear();
        for ([mean, variance], noise) in sums.into_iter().zip(self.noise.chunks(self.noise.len() / others.len())) {
            let spread = variance.sqrt();
            draws.extend(noise.iter().map(|z| mean + spread * z));
        }
    }
}

fn moments(network: &Network, node: usize, table: &TablePosterior) -> Vec<[f32; 2]> {
    let (size, mut variances) = (network.size(node), Vec::new());
    if let TablePosterior::Dirichlet(counts) = table {
        for row in counts.chunks(size) {
            let whole = trigamma(row.iter().sum());
            variances.extend(row.iter().map(|&count| if count > 0.0 { trigamma(count) - whole } else { 0.0 }));
        }
    }
    let variances = variances.into_iter().chain(std::iter::repeat(0.0));
    table.mean_logs(size).into_iter().zip(variances).map(|(mean, variance)| [mean as f32, variance as f32]).collect()
}

#[cfg(test)]
mod tests {
    use bnql_base::random::log_dirichlet;
    use bnql_model::ir::{Cpt, Node, Variable};

    use crate::eliminate::impute::Ways;
    use crate::predict::lanes::{self, Spread};

    use super::*;

    #[test]
    fn normal_scores_give_the_intervals_of_drawn_tables() {
        let node = |index: usize| Node {
            variable: Variable::labelled(format!("v{index}"), vec!["no".into(), "yes".into()]),
            parents: if index == 0 { vec![] } else { vec![0] },
            cpt: Cpt::Dirichlet(1.0),
        };
        let network = Network::new((0..25).map(node).collect(), Some(0)).unwrap();
        let (prior, counts) = ([100.0, 100.0], [[60.0, 40.0], [45.0, 55.0]]);
        let mut tables = vec![TablePosterior::Dirichlet(counts.concat()); 25];
        tables[0] = TablePosterior::Dirichlet(prior.to_vec());
        let states: Vec<u16> = (0..25).map(|node| node % 2).collect();
        // So many draws of the tables would pass the memory that is allowed.
        let (draws, ways) = (700_000, Ways { enumerated: 1, sampled: 1 });
        let allowance =
            Allowance { seed: 1, draws, ways, draws_of_sampled: 1, many_rows: true, single: false, is_averaged: false };
        let question = Question { network: &network, query: 0 };
        let (lookups, mut scores): (Vec<_>, _) = (network.logit_tables(0).collect(), Vec::new());
        let normal = NormalScores::new(question, &tables, allowance).unwrap();
        normal.draw(Row { question, states: &states }, &lookups, &[0.0; 2], &mut scores);
        lanes::softmax(&mut scores, draws, &mut Vec::new());

        let rng = &mut stream(1, "test", 0);
        let mut draw = |counts: &[f64; 2]| {
            let mut logs = [0.0; 2];
            log_dirichlet(rng, counts, &mut logs);
            logs
        };
        let probability = |_| {
            let [first, second] = draw(&prior);
            let weight = |&state: &u16| draw(&counts[1])[usize::from(state)] - draw(&counts[0])[usize::from(state)];
            1.0 / (1.0 + (second - first + states[1..].iter().map(weight).sum::<f64>()).exp())
        };
        let drawn: Vec<f64> = (0..20_000).map(probability).collect();
        let [found, drawn] = [&scores[..draws], &drawn].map(|draws| Spread::of(draws, 0.9, &mut Default::default()));
        assert!(
            (found.lower - drawn.lower).abs() < 0.01 && (found.upper - drawn.upper).abs() < 0.01,
            "{found:?}, {drawn:?}"
        );

        let sparse = vec![TablePosterior::Dirichlet(vec![0.1, 3.0, 0.1, 3.0]); 25];
        assert!(NormalScores::new(question, &sparse, allowance).is_none());
    }
}
