//! Effects where the log odds are no sum of look-ups: through a hidden variable, or against several classes at once.
//! Some rows are then predicted with the group in each of its states, draw by draw.

use bnql_base::diagnostic::Result;
use bnql_base::math::normalised;
use bnql_base::random;
use bnql_model::data::MISSING;

use super::Comparison;
use super::plan::{Group, Surface};
use crate::log_odds::model::LogOdds;
use crate::log_odds::population::{Patterns, Population, Recoder};
use crate::predict::{Detail, Predictor};

pub(super) struct RowAverager<'a> {
    predictor: Predictor<'a>,
    recoder: Recoder,
    rows: Patterns,
    comparison: Comparison,
    classes: usize,
    /// Whether the rows are only some of the population's.
    pub is_sampled: bool,
}

impl<'a> RowAverager<'a> {
    pub fn new(
        model: &LogOdds<'a>,
        population: &Population,
        comparison: Comparison,
        draws: usize,
        most_rows: usize,
    ) -> Result<Self> {
        let predictor = Predictor::for_target(model.fit, Detail::of_mean(draws))?;
        let (all, mut rng) = (population.patterns(), random::stream(model.fit.seed, "effect rows", 0));
        let is_sampled = all.rows.len() > most_rows;
        let rows: Vec<(Vec<u16>, f64)> = match is_sampled {
            true => all.picks(most_rows, &mut rng).map(|row| (row.clone(), 1.0)).collect(),
            false => all.rows.iter().cloned().zip(all.weights.iter().copied()).collect(),
        };
        // An effect compares full rows, so a missing cell takes a state at random.
        let counts: Vec<Vec<f64>> = (0..model.features.len())
            .map(|feature| normalised(population.counts(feature)[..model.values[feature]].into()))
            .collect();
        let fill = |(mut row, weight): (Vec<u16>, f64)| {
            for (state, counts) in row.iter_mut().zip(&counts).filter(|(state, _)| **state == MISSING) {
                *state = random::choose(&mut rng, counts.iter().copied()) as u16;
            }
            (row, weight)
        };
        let mut rows = Patterns::of(rows.into_iter().map(fill));
        rows.weights = normalised(rows.weights);
        let (recoder, is_sampled) = (Recoder::new(model, &predictor), is_sampled || population.is_sampled);
        Ok(Self { predictor, recoder, rows, comparison, classes: model.classes(), is_sampled })
    }

    pub fn row_count(&self) -> usize {
        self.rows.rows.len()
    }

    /// A state that makes some row impossible gets no finite log odds.
    pub fn surface(&self, group: &Group, draws: usize) -> Result<Surface> {
        let comparisons = self.comparison.count(self.classes);
        let mut sums = vec![vec![0.0; group.grid.cells() * comparisons]; draws];
        let mut rows = self.rows.rows.clone();
        for cell in 0..group.grid.cells() {
            bnql_base::cancel::checkpoint();
            for (axis, state) in group.axes.iter().zip(group.states(cell)) {
                rows.iter_mut().for_each(|row| row[axis.feature] = state as u16);
            }
            self.predictor.draw_rows(&self.recoder.block(&rows), &mut |row, given| {
                let count = given.map_or(1, |given| given.len() / self.classes);
                for (draw, sums) in sums.iter_mut().enumerate() {
                    let of = |class: usize| given.map_or(f64::NAN, |given| given[class * count + draw % count]);
                    for (index, sum) in sums[cell * comparisons..][..comparisons].iter_mut().enumerate() {
                        *sum += self.rows.weights[row] * self.comparison.odds(index, self.classes, of).ln();
                    }
                }
            })?;
        }
        let mean = |place: usize| sums.iter().map(|draw| draw[place]).sum::<f64>() / draws as f64;
        Ok(Surface { mean: (0..group.grid.cells() * comparisons).map(mean).collect(), draws: sums })
    }
}
