//! What one thread keeps while one network predicts rows.

use std::ops::Range;

use super::forecasts::Caveats;
use super::lanes::{mean, normalise};
use super::product::{Plans, Product, Row};
use super::tables::Tables;
use crate::compile::eliminate::Workspace;
use crate::data::MISSING;

/// A member's answer for one row.
#[derive(Default)]
pub(super) struct Forecast {
    /// The predictive probability of each of the member's own classes.
    pub means: Vec<f64>,
    /// −∞ for an impossible row. Otherwise it is log p(x) if the member was asked for that, and some finite number.
    pub log_evidence: f64,
    pub caveats: Caveats,
    /// p(class | row, θ), class by draw; empty until asked for.
    pub draws: Vec<f64>,
}

impl Forecast {
    /// Makes the means of the draws, which are all zero in an impossible row.
    pub fn average_draws(&mut self) {
        let lanes = self.draws.len() / self.means.len();
        self.means.iter_mut().zip(self.draws.chunks(lanes)).for_each(|(out, draws)| *out = mean(draws));
        self.log_evidence = if normalise(&mut self.means) > 0.0 { 0.0 } else { f64::NEG_INFINITY };
    }
}

/// What one thread keeps for one member between rows.
#[derive(Default)]
pub(super) struct RowScratch {
    pub plans: Plans,
    pub elimination: Workspace,
    pub scores: Vec<f64>,
    pub spare: Vec<f64>,
}

impl RowScratch {
    /// Sets `scores` to the log of the product, class by lane.
    pub fn score(&mut self, product: &Product, row: Row, tables: &Tables, lanes: Range<usize>) {
        self.scores.clear();
        self.scores.resize(row.question.classes() * lanes.len(), 0.0);
        // Evidence on the queried variable itself rules its other states out.
        let given = row.states[row.question.query];
        if given != MISSING {
            let others =
                self.scores.chunks_mut(lanes.len()).enumerate().filter(|&(class, _)| class != usize::from(given));
            others.for_each(|(_, scores)| scores.fill(f64::NEG_INFINITY));
        }
        product.add_to(&mut self.scores, row, tables, lanes, &mut self.elimination);
    }
}
