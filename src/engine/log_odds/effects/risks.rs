//! Standardised risks: the mean probability of a class over the rows, with some variables set to each of their states.

use bnql_base::diagnostic::Result;
use bnql_base::math::normalised;
use bnql_base::math::sort::Order;
use bnql_base::random::systematic;

use super::Comparison;
use super::plan::{Group, Surface};
use crate::log_odds::model::LogOdds;
use crate::log_odds::population::{Patterns, Population, Recoder};
use crate::policy::effects::{POOLED_RISK_WORK, RISK_DRAWS, RISK_ROWS, RISK_WORK};
use crate::predict::{Detail, Predictor};

pub(super) struct Standardiser<'a> {
    predictor: Predictor<'a>,
    recoder: Recoder,
    /// In order of their own risk, so that an even sample of them has nearly the mean risk of all.
    rows: Patterns,
    /// The class of each comparison.
    wanted: Vec<usize>,
    /// What one row in one cell costs.
    work: f64,
}

impl<'a> Standardiser<'a> {
    pub fn new(model: &LogOdds<'a>, population: &Population, comparison: Comparison) -> Result<Self> {
        let predictor = Predictor::for_target(model.fit, Detail::of_mean(RISK_DRAWS))?;
        let (recoder, all) = (Recoder::new(model, &predictor), population.patterns());
        let wanted: Vec<usize> = match comparison {
            Comparison::AgainstFirst => (1..model.classes()).collect(),
            Comparison::AgainstRest(class) => vec![class],
        };
        let own = predictor.predict(&recoder.block(&all.rows)).map_err(|it| it.in_table(&|_| "the risks".into()))?;
        let mut order: Vec<usize> = (0..all.rows.len()).collect();
        order.order_descending(|&row| own.means(row)[wanted[0]]);
        let rows = Patterns::of(order.into_iter().map(|row| (all.rows[row].clone(), all.weights[row])));
        let each = 1.0 + model.features.len() as f64 / 16.0 + if model.is_pooled() { POOLED_RISK_WORK } else { 0.0 };
        let work = (RISK_DRAWS * model.classes()) as f64 * each;
        Ok(Self { predictor, recoder, rows, wanted, work })
    }

    /// The rows that each of so many groups can afford.
    pub fn affordable(&self, group: &Group, groups: usize) -> usize {
        ((RISK_WORK / self.work / (groups * group.grid.cells()) as f64) as usize).max(RISK_ROWS)
    }

    pub fn row_count(&self) -> usize {
        self.rows.rows.len()
    }

    /// Cell by comparison. A state that makes some row impossible has no risk.
    pub fn surface(&self, group: &Group, most_rows: usize) -> Result<Surface> {
        let shares = normalised(self.rows.weights.clone());
        let Patterns { mut rows, weights } = match self.row_count() > most_rows {
            true => Patterns::of(
                systematic(0.5, &shares, most_rows).map(|row| (self.rows.rows[row].clone(), 1.0 / most_rows as f64)),
            ),
            false => Patterns { rows: self.rows.rows.clone(), weights: shares },
        };
        let classes = self.predictor.query().size();
        let mut sums = vec![vec![0.0; RISK_DRAWS]; group.grid.cells() * self.wanted.len()];
        for (cell, sums) in sums.chunks_mut(self.wanted.len()).enumerate() {
            bnql_base::cancel::checkpoint();
            for (axis, state) in group.axes.iter().zip(group.states(cell)) {
                rows.iter_mut().for_each(|row| row[axis.feature] = state as u16);
            }
            self.predictor.draw_rows(&self.recoder.block(&rows), &mut |row, given| {
                for (sums, class) in sums.iter_mut().zip(&self.wanted) {
                    let own = given.map_or(&[f64::NAN][..], |given| {
                        &given[class * (given.len() / classes)..][..given.len() / classes]
                    });
                    sums.chunks_mut(own.len())
                        .for_each(|sums| bnql_base::math::vector::add_scaled(sums, weights[row], &own[..sums.len()]));
                }
            })?;
        }
        let draws = (0..RISK_DRAWS).map(|draw| sums.iter().map(|sums| sums[draw]).collect()).collect();
        Ok(Surface { mean: sums.iter().map(|sums| bnql_base::math::mean(sums)).collect(), draws })
    }
}
