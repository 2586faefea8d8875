//! Ancestral sampling: one row of a fitted network, with each node drawn after its parents.

use bnql_base::diagnostic::Result;
use bnql_base::math::softmax;
use bnql_base::random;
use bnql_model::data::MISSING;
use rand::RngExt;

use super::{NetworkFit, TablePosterior, TargetModel, summary};
use crate::logistic::Forecaster;
use crate::predict::Detail;
use crate::predict::pooling::Pool;

pub struct AncestralSampler<'a> {
    fit: &'a NetworkFit,
    draws: usize,
    /// For each table that was not sampled, the running sums of each row's means. A Dirichlet row serves a simulated
    /// row at most once, so its mean gives the same distribution as a fresh draw.
    running_sums: Vec<Vec<f64>>,
    logistic: Option<Forecaster<'a>>,
    pool: Option<Pool<'a>>,
    indicators: Vec<Option<usize>>,
}

impl<'a> AncestralSampler<'a> {
    pub fn new(fit: &'a NetworkFit) -> Result<Self> {
        let is_pooled = matches!(fit.target, TargetModel::Boosted(_) | TargetModel::Stack(_));
        let pool = is_pooled.then(|| Pool::new(&fit.network, &fit.target, Detail::MEANS)).transpose()?;
        Ok(Self { pool, ..Self::of_features(fit) })
    }

    /// For rows whose target is not wanted, and may be anything.
    pub fn of_features(fit: &'a NetworkFit) -> Self {
        let running_sums = |node: usize| {
            let mut sums =
                if matches!(fit.tables[node], TablePosterior::Draws(_)) { vec![] } else { summary::means(fit, node) };
            for row in sums.chunks_mut(fit.network.size(node)) {
                (1..row.len()).for_each(|state| row[state] += row[state - 1]);
            }
            sums
        };
        let running_sums = (0..fit.tables.len()).map(running_sums).collect();
        let logistic = match &fit.target {
            TargetModel::Cells | TargetModel::Boosted(_) | TargetModel::Stack(_) => None,
            TargetModel::Logistic(table) => Some(Forecaster::new(table, usize::MAX)),
        };
        Self {
            fit,
            draws: fit.draw_count().unwrap_or(1),
            running_sums,
            logistic,
            pool: None,
            indicators: fit.network.indicators(),
        }
    }

    /// Fills `states` with a state for each node, or [`MISSING`] where the fit has learned that cells go missing.
    pub fn draw(&self, rng: &mut random::Stream, states: &mut Vec<usize>) -> Result<()> {
        let network = &self.fit.network;
        let draw = rng.random_range(0..self.draws);
        states.resize(network.nodes().len(), 0);
        for &node in network.order() {
            if let Some(forecaster) = self.logistic.as_ref().filter(|_| network.target() == Some(node)) {
                let (mut logits, draw) = (Vec::new(), rng.random_range(0..forecaster.draws()));
                forecaster.logits_in_draw(|parent| states[network.parents(node)[parent]] as u16, draw, &mut logits);
                states[node] = random::choose(rng, softmax(&logits).into_iter());
                continue;
            }
            if network.cells(node).is_empty() {
                continue;
            }
            let size = network.size(node);
            let row = network.parents(node).iter().fold(0, |row, &parent| row * network.size(parent) + states[parent]);
            let cells = row * size..(row + 1) * size;
            states[node] = match &self.fit.tables[node] {
                TablePosterior::Draws(draws) => random::choose(rng, cells.map(|cell| draws[[draw, cell]].exp())),
                _ => {
                    // Scaling by the row's own total keeps rounding from ever picking a state of probability zero.
                    let sums = &self.running_sums[node][cells];
                    let point = rng.random::<f64>() * sums[size - 1];
                    sums[..size - 1].partition_point(|&sum| sum <= point)
                }
            };
        }
        for (node, indicator) in self.indicators.iter().enumerate() {
            if indicator.is_some_and(|indicator| states[indicator] == 1) {
                states[node] = MISSING.into();
            }
        }
        if let Some((pool, target)) = self.pool.as_ref().zip(network.target()) {
            let columns: Vec<Vec<u16>> = states.iter().map(|&state| vec![state as u16]).collect();
            states[target] = random::choose(rng, softmax(&pool.evaluate(&columns, 1)?.logits).into_iter());
        }
        Ok(())
    }
}
