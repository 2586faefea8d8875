//! Prediction by a fit that has a p(x): the ordinary posterior, maximum likelihood, or known tables.
//!
//! The predictive probability is E[p(class, x | θ)] / E[p(x | θ)], with whatever is missing summed out.

use bnql_base::diagnostic::Result;
use bnql_model::data::MISSING;

use super::columnwise::Columnwise;
use super::detail::Allowance;
use super::forecasts::Forecast;
use super::lanes::{ratio_of_means, softmax};
use super::normal::NormalScores;
use crate::eliminate::product::{Extent, Plans, Product, Question, Row, RowScratch};
use crate::fit::TablePosterior;
use crate::policy::prediction::ZERO_ESTIMATE;
use crate::tables::{Reading, Tables};

pub(super) struct Ordinary<'a> {
    centre: Tables<'a>,
    pub drawn: Tables<'a>,
    floored: Tables<'a>,
    extent: Extent,
    /// It takes the place of the drawn tables, if those are too large.
    pub normal: Option<NormalScores>,
}

impl<'a> Ordinary<'a> {
    pub fn new(question: Question<'a>, beliefs: &'a [TablePosterior], weighed: bool, allowance: Allowance) -> Self {
        let tables = |reading| Tables::new(question.network, beliefs, reading, allowance.draws);
        let centre = tables(Reading::Sampled);
        // Factors that all classes share still weigh the draws, and can still make a row impossible.
        let whole = weighed || centre.lanes() > 1 || question.network.has_known_zero();
        Self {
            centre,
            normal: NormalScores::new(question, beliefs, allowance),
            drawn: tables(Reading::Drawn { seed: allowance.seed }),
            floored: tables(Reading::Means { floor: ZERO_ESTIMATE }),
            extent: if whole { Extent::Whole } else { Extent::Classes },
        }
    }

    pub fn columnwise(&self, question: Question, columns: &[Option<usize>]) -> Option<Columnwise> {
        let product =
            Product::new(question, |node| columns[node].is_some(), |_| false, self.extent, &mut Plans::default());
        Columnwise::new(question, &product.ok()?, &self.centre, columns, true)
    }

    pub fn means(&self, row: Row, scratch: &mut RowScratch, forecast: &mut Forecast) -> Result<()> {
        let product = product(row, self.extent, &mut scratch.plans)?;
        for (tables, floored) in [(&self.centre, false), (&self.floored, true)] {
            scratch.score(&product, row, tables, 0..tables.lanes());
            forecast.log_evidence = ratio_of_means(&scratch.scores, &mut forecast.means);
            forecast.caveats.all_zero = floored;
            if forecast.log_evidence > f64::NEG_INFINITY {
                break;
            }
        }
        Ok(())
    }

    pub fn draws(&self, row: Row, wanted: usize, scratch: &mut RowScratch, forecast: &mut Forecast) -> Result<()> {
        if self.drawn.lanes() == 1 || forecast.caveats.all_zero {
            forecast.draws.clone_from(&forecast.means);
            return Ok(());
        }
        let mut product = product(row, Extent::Classes, &mut scratch.plans)?;
        let lanes = if self.normal.is_some() { self.drawn.lanes() } else { wanted.min(self.drawn.lanes()) };
        if let Some(normal) = &self.normal {
            // The tables that a missing cell is summed out of stay at their means.
            let lookups = std::mem::take(&mut product.lookups);
            scratch.score(&product, row, &self.centre, 0..1);
            std::mem::swap(&mut scratch.scores, &mut scratch.spare);
            normal.draw(row, &lookups, &scratch.spare, &mut scratch.scores);
        } else {
            scratch.score(&product, row, &self.drawn, 0..lanes);
        }
        softmax(&mut scratch.scores, lanes, &mut scratch.spare);
        std::mem::swap(&mut forecast.draws, &mut scratch.scores);
        Ok(())
    }
}

/// The factors of a row with its missing cells summed out.
pub(super) fn product(row: Row, extent: Extent, plans: &mut Plans) -> Result<Product> {
    Product::new(row.question, |node| row.states[node] != MISSING, |_| false, extent, plans)
}
