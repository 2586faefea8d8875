//! Prediction by a fit of p(y | x) alone: the supervised posterior, or maximum conditional likelihood.
//!
//! The predictive probability is E[p(y | x, θ)]. Hidden variables are summed out under θ, but θ says nothing about
//! missing features, so those are averaged over under the ordinary posterior.

use std::ops::Range;

use bnql_base::diagnostic::Result;
use bnql_base::math::vector::add_scaled;
use bnql_base::random;
use bnql_model::data::MISSING;

use super::columnwise::Columnwise;
use super::detail::Allowance;
use super::forecasts::Forecast;
use super::lanes::softmax;
use crate::eliminate::impute::{Completions, Imputer};
use crate::eliminate::product::{Extent, Plans, Product, Question, Row, RowScratch};
use crate::fit::TablePosterior;
use crate::policy::prediction::DRAWS_A_COMPLETION;
use crate::tables::{Reading, Tables};

pub(super) struct Conditional<'a> {
    /// The factors of p(y | x) for a row without missing cells.
    pub product: Product,
    /// The features that they read, sorted. No other cell matters unless one of these is missing.
    blanket: Vec<usize>,
    pub drawn: Tables<'a>,
    /// Present when p(y | x, θ) is linear in θ, so that the mean tables give its mean exactly.
    linear: Option<Tables<'a>>,
    imputer: Imputer<'a>,
    has_known_zero: bool,
    allowance: Allowance,
}

impl<'a> Conditional<'a> {
    pub fn new(
        question: Question<'a>,
        tables: &'a [TablePosterior],
        ordinary: &'a [TablePosterior],
        columns: &[Option<usize>],
        allowance: Allowance,
    ) -> Result<Self> {
        let Question { network, query } = question;
        let observed = |node: usize| columns[node].is_some();
        let product = Product::new(question, observed, |_| false, Extent::Classes, &mut Plans::default())?;
        let members = product.nodes().flat_map(|node| network.family(node));
        let mut blanket: Vec<usize> = members.filter(|&node| node != query && observed(node)).collect();
        blanket.sort_unstable();
        blanket.dedup();
        let is_point = product.nodes().all(|node| matches!(tables[node], TablePosterior::Fixed(_)));
        let reading = if is_point {
            Reading::Means { floor: f64::MIN_POSITIVE }
        } else {
            Reading::Drawn { seed: allowance.seed }
        };
        let drawn = Tables::new(network, tables, reading, allowance.draws);
        Ok(Self {
            drawn,
            linear: (!is_point && product.nodes().count() == 1).then(|| Tables::means(network, tables)),
            imputer: Imputer::new(network, query, ordinary),
            has_known_zero: network.has_known_zero(),
            product,
            blanket,
            allowance,
        })
    }

    pub fn columnwise(&self, question: Question, columns: &[Option<usize>]) -> Option<Columnwise> {
        let tables = self.linear.as_ref().unwrap_or(&self.drawn);
        Columnwise::new(question, &self.product, tables, columns, false).filter(|_| !self.has_known_zero)
    }

    /// Whether a complete row's probabilities are the plain means of its draws, with nothing to check first.
    pub fn means_are_of_draws(&self) -> bool {
        self.linear.is_none() && !self.has_known_zero
    }

    /// With `keep_draws`, the forecast keeps any draws that its means were made of.
    pub fn means(&self, row: Row, keep_draws: bool, scratch: &mut RowScratch, forecast: &mut Forecast) -> Result<()> {
        if self.has_known_zero && self.imputer.log_probability(row.states, scratch)? == f64::NEG_INFINITY {
            forecast.log_evidence = f64::NEG_INFINITY;
            return Ok(());
        }
        let keep_draws = keep_draws && self.linear.is_none();
        self.average(row, self.linear.as_ref().unwrap_or(&self.drawn), keep_draws, scratch, forecast)?;
        forecast.average_draws();
        if !keep_draws {
            forecast.draws.clear();
        }
        Ok(())
    }

    pub fn draws(&self, row: Row, scratch: &mut RowScratch, forecast: &mut Forecast) -> Result<()> {
        self.average(row, &self.drawn, true, scratch, forecast)
    }

    /// Sets the forecast's draws to p(y | observed cells, θ). Without `each_draw`, only their means are right.
    fn average(
        &self,
        row: Row,
        tables: &Tables,
        each_draw: bool,
        scratch: &mut RowScratch,
        forecast: &mut Forecast,
    ) -> Result<()> {
        let missing_cells: Vec<usize> =
            self.blanket.iter().copied().filter(|&node| row.states[node] == MISSING).collect();
        let mut lanes = tables.lanes();
        if missing_cells.is_empty() {
            scratch.score(&self.product, row, tables, 0..lanes);
            softmax(&mut scratch.scores, lanes, &mut scratch.spare);
            std::mem::swap(&mut forecast.draws, &mut scratch.scores);
            return Ok(());
        }
        // The stream depends on the row's cells, and so not on its place in the table.
        let key = row.states.iter().fold(0, |key, &state| random::mix(key, state.into()));
        let seed = random::mix(self.allowance.seed, key);
        let completions = self.imputer.complete(row.states, &missing_cells, self.allowance.ways, seed, scratch)?;
        forecast.caveats.sampled = completions.sampled;
        if completions.sampled && each_draw {
            lanes = lanes.min(self.allowance.draws_of_sampled);
        }
        let windows = self.windows(&completions, lanes, each_draw);

        let (settled, open) =
            self.product.split(row.question.network, |node| missing_cells.binary_search(&node).is_ok());
        scratch.score(&settled, row, tables, 0..lanes);
        let base = std::mem::take(&mut scratch.scores);
        forecast.draws.clear();
        forecast.draws.resize(base.len(), 0.0);
        let mut filled = row.states.to_vec();
        for ((states, weight), window) in
            completions.states.chunks(missing_cells.len()).zip(&completions.weights).zip(windows)
        {
            missing_cells.iter().zip(states).for_each(|(&missing_cell, &state)| filled[missing_cell] = state);
            scratch.scores.clear();
            base.chunks(lanes).for_each(|class| scratch.scores.extend_from_slice(&class[window.clone()]));
            let row = Row { states: &filled, ..row };
            open.add_to(&mut scratch.scores, row, tables, window.clone(), &mut scratch.elimination);
            softmax(&mut scratch.scores, window.len(), &mut scratch.spare);
            for (total, part) in forecast.draws.chunks_mut(lanes).zip(scratch.scores.chunks(window.len())) {
                add_scaled(&mut total[window.clone()], weight * lanes as f64 / window.len() as f64, part);
            }
        }
        Ok(())
    }

    /// The draws that each completion meets.
    fn windows(&self, completions: &Completions, lanes: usize, each_draw: bool) -> Vec<Range<usize>> {
        let mut end = 0;
        let window = |weight: &f64| {
            if each_draw || !completions.sampled {
                return 0..lanes;
            }
            let width =
                ((weight * self.allowance.ways.sampled as f64).round() as usize * DRAWS_A_COMPLETION).min(lanes);
            end = if end + width <= lanes { end + width } else { width };
            end - width..end
        };
        completions.weights.iter().map(window).collect()
    }
}
