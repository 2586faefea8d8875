//! Rows with the probabilities that `predict` gives them.

use rand::RngExt;
use rand::seq::SliceRandom;

use super::card::Scorecard;
use crate::data::MISSING;
use crate::diagnostic::Result;
use crate::log_odds::model::LogOdds;
use crate::log_odds::patterns::{Patterns, Recoder};
use crate::policy;
use crate::predict::{Detail, Failure, Predictor};
use crate::random::Stream;

/// Rows are predicted this many at a time.
const RUN: usize = 256;
/// The share of a row's cells that mixing takes from another row.
const MIXING: f64 = 0.25;

#[derive(Clone, Default)]
pub(super) struct Lessons {
    pub rows: Vec<Vec<u16>>,
    /// Each row's share; they sum to about 1.
    pub weights: Vec<f64>,
    pub probabilities: Vec<Vec<f64>>,
}

pub(super) struct Teacher<'a> {
    predictor: Predictor<'a>,
    recoder: Recoder,
}

impl<'a> Teacher<'a> {
    pub fn new(model: &LogOdds<'a>) -> Result<Self> {
        let predictor = Predictor::for_target(model.fit, Detail::MEANS)?;
        Ok(Self { recoder: Recoder::new(model, &predictor), predictor })
    }

    /// A row that a known table rules out teaches nothing, and is left out.
    pub fn teach(&self, patterns: Patterns) -> Result<Lessons> {
        let (total, mut lessons) = (patterns.weights.iter().sum::<f64>(), Lessons::default());
        for (rows, weights) in patterns.rows.chunks(RUN).zip(patterns.weights.chunks(RUN)) {
            let (mut rows, mut weights) = (rows.to_vec(), weights.to_vec());
            let forecasts = loop {
                match self.predictor.predict(&self.recoder.block(&rows)) {
                    Ok(forecasts) => break forecasts,
                    Err(Failure::Impossible { row }) => _ = (rows.remove(row), weights.remove(row)),
                    Err(Failure::TooLarge { error, .. }) => return Err(error),
                }
            };
            lessons.probabilities.extend((0..rows.len()).map(|row| forecasts.means(row).to_vec()));
            lessons.weights.extend(weights.iter().map(|weight| weight / total));
            lessons.rows.extend(rows);
        }
        Ok(lessons)
    }
}

impl Lessons {
    /// Both sets, which count alike.
    pub fn joined(first: &Self, second: &Self) -> Self {
        Self {
            rows: [&first.rows[..], &second.rows].concat(),
            weights: first.weights.iter().chain(&second.weights).map(|weight| weight / 2.0).collect(),
            probabilities: [&first.probabilities[..], &second.probabilities].concat(),
        }
    }

    /// The mean and the largest of each row's largest gap, and the largest relative gap in a class's mean.
    pub fn gaps(&self, card: &Scorecard) -> (f64, f64, f64) {
        let (mut mean, mut largest, mut sums) = (0.0, 0.0, vec![[0.0; 2]; card.target.size()]);
        for ((row, weight), taught) in self.rows.iter().zip(&self.weights).zip(&self.probabilities) {
            let mut gap: f64 = 0.0;
            for ((own, taught), sums) in card.probabilities(row).into_iter().zip(taught).zip(&mut sums) {
                gap = gap.max((own - taught).abs());
                *sums = [sums[0] + weight * own, sums[1] + weight * taught];
            }
            (mean, largest) = (mean + weight * gap, gap.max(largest));
        }
        let of_means = sums.iter().filter(|sums| sums[1] > 1e-9).map(|[own, taught]| (own / taught - 1.0).abs());
        (mean, largest, of_means.fold(0.0, f64::max))
    }
}

/// Rows like new ones, so that points are not fitted to the training rows alone. Each takes some cells from another.
pub(super) fn mixed(patterns: &Patterns, read: &[usize], rng: &mut Stream) -> Patterns {
    let mut donors: Vec<&Vec<u16>> = patterns.picks(policy::scorecard::ROWS, rng).collect();
    donors.shuffle(rng);
    Patterns::of(patterns.picks(policy::scorecard::ROWS, rng).cloned().zip(donors).map(|(mut row, donor)| {
        read.iter().filter(|_| rng.random_bool(MIXING)).for_each(|&feature| row[feature] = donor[feature]);
        (row, 1.0)
    }))
}

/// About `count` rows that each lack one more of the features that are `read`, all of those in turn.
pub(super) fn holed(patterns: &Patterns, read: &[usize], count: usize, rng: &mut Stream) -> Patterns {
    let mut rows: Vec<Vec<u16>> = patterns.picks(count, rng).cloned().collect();
    rows.shuffle(rng);
    rows.iter_mut().zip(read.iter().cycle()).for_each(|(row, &feature)| row[feature] = MISSING);
    Patterns::of(rows.into_iter().map(|row| (row, 1.0)))
}
