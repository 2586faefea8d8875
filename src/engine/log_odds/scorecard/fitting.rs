//! Moves points towards some soft targets' probabilities, by lowering their cross-entropy one term at a time.
//!
//! A row reads one cell of a term, so a term's cells take their Newton steps independently. With the curvature
//! 2p(1 − p), which bounds the softmax's, all the classes can step at once, and for two classes the step is exact.

use bnql_base::diagnostic::Result;
use bnql_base::math;
use bnql_base::random::Stream;
use rand::RngExt;
use rand::seq::SliceRandom;

use super::Scorecard;
use crate::log_odds::model::LogOdds;
use crate::log_odds::population::{Patterns, Recoder};
use crate::policy;
use crate::predict::{Detail, Failure, Predictor};

const SWEEPS: usize = 60;
/// The sweeps end once no step promises to lower the mean cross-entropy by this much.
const SETTLED: f64 = 1e-9;
/// Newton's method overshoots where a cell's rows are nearly certain.
const LONGEST_STEP: f64 = 0.5;

/// The cells that may move.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Movable {
    All,
    OfMissingCells,
    Intercept,
}

pub(super) fn fit(card: &mut Scorecard, soft_targets: &SoftTargets, cells: Movable) {
    if cells == Movable::All && card.boosted.is_empty() {
        shrink(card, soft_targets);
    }
    let (classes, start) = (card.target.size(), card.terms.clone());
    let places: Vec<Vec<usize>> =
        start.iter().map(|term| soft_targets.rows.iter().map(|row| term.cell(row)).collect()).collect();
    let mut given: Vec<f64> = card.probabilities(&soft_targets.rows);
    let moving = if cells == Movable::Intercept { 1 } else { start.len() };
    for _ in 0..SWEEPS {
        bnql_base::cancel::checkpoint();
        let mut promised = 0.0;
        for ((term, start), places) in card.terms.iter_mut().zip(&start).zip(&places).take(moving) {
            // A slight pull towards the start keeps a cell that few rows read from following just those.
            let pull = if term.features.is_empty() { 1e-12 } else { policy::scorecard::PULL };
            let mut slopes: Vec<f64> =
                start.points.iter().zip(&term.points).map(|(from, now)| pull * (from - now)).collect();
            let mut curvatures = vec![pull; slopes.len()];
            for (((given, taught), weight), place) in
                given.chunks(classes).zip(&soft_targets.probabilities).zip(&soft_targets.weights).zip(places)
            {
                for (cell, (given, taught)) in (place * classes..).zip(given.iter().zip(taught)) {
                    slopes[cell] += weight * (taught - given);
                    curvatures[cell] += 2.0 * weight * given * (1.0 - given);
                }
            }
            let mut factors = vec![1.0; slopes.len()];
            for cell in 0..slopes.len() {
                if cells != Movable::OfMissingCells || term.is_of_missing_cell(cell / classes) {
                    let step = (slopes[cell] / curvatures[cell]).clamp(-LONGEST_STEP, LONGEST_STEP);
                    term.points[cell] += step;
                    factors[cell] = step.exp();
                    promised += step * slopes[cell];
                }
            }
            for (given, place) in given.chunks_mut(classes).zip(places) {
                given.iter_mut().zip(&factors[place * classes..]).for_each(|(given, factor)| *given *= factor);
                let scale = 1.0 / given.iter().sum::<f64>();
                given.iter_mut().for_each(|given| *given *= scale);
            }
        }
        if promised < SETTLED {
            break;
        }
    }
}

/// Multiplies all the points by the best one factor. Most of what averaging over a posterior does is such a shrinking,
/// which this carries over to the cells that no soft target reads.
fn shrink(card: &mut Scorecard, soft_targets: &SoftTargets) {
    let scores: Vec<Vec<f64>> = soft_targets.rows.iter().map(|row| card.scores(row)).collect();
    // The slope of the cross-entropy, which rises with the factor.
    let slope = |factor: f64| -> f64 {
        let of_row = |((scores, taught), weight): ((&Vec<f64>, &Vec<f64>), &f64)| {
            let given = math::softmax(&scores.iter().map(|score| factor * score).collect::<Vec<_>>());
            weight
                * given
                    .iter()
                    .zip(taught)
                    .zip(scores)
                    .map(|((given, taught), score)| (given - taught) * score)
                    .sum::<f64>()
        };
        scores.iter().zip(&soft_targets.probabilities).zip(&soft_targets.weights).map(of_row).sum()
    };
    if slope(1.0) <= SETTLED {
        return;
    }
    let (mut low, mut high) = (0.0, 1.0);
    for _ in 0..12 {
        let middle = (low + high) / 2.0;
        *(if slope(middle) > 0.0 { &mut high } else { &mut low }) = middle;
    }
    card.terms.iter_mut().flat_map(|term| &mut term.points).for_each(|points| *points *= high);
}

/// Rows are predicted this many at a time.
const RUN: usize = 256;
/// The share of a row's cells that mixing takes from another row.
const MIXING: f64 = 0.25;

#[derive(Clone, Default)]
pub(super) struct SoftTargets {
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
    pub fn label(&self, patterns: Patterns) -> Result<SoftTargets> {
        let (total, mut soft_targets) = (patterns.weights.iter().sum::<f64>(), SoftTargets::default());
        for (rows, weights) in patterns.rows.chunks(RUN).zip(patterns.weights.chunks(RUN)) {
            let (mut rows, mut weights) = (rows.to_vec(), weights.to_vec());
            let forecasts = loop {
                match self.predictor.predict(&self.recoder.block(&rows)) {
                    Ok(forecasts) => break forecasts,
                    Err(Failure::Impossible { row }) => _ = (rows.remove(row), weights.remove(row)),
                    Err(Failure::TooLarge { error, .. }) => return Err(error),
                }
            };
            soft_targets.probabilities.extend((0..rows.len()).map(|row| forecasts.means(row).to_vec()));
            soft_targets.weights.extend(weights.iter().map(|weight| weight / total));
            soft_targets.rows.extend(rows);
        }
        Ok(soft_targets)
    }
}

impl SoftTargets {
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
        let given = card.probabilities(&self.rows);
        for ((given, weight), taught) in given.chunks(card.target.size()).zip(&self.weights).zip(&self.probabilities) {
            let mut gap: f64 = 0.0;
            for ((own, taught), sums) in given.iter().zip(taught).zip(&mut sums) {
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

/// About `count` rows that each have one feature replaced by a code that is no state, all the `changes` in turn.
pub(super) fn with_missing(patterns: &Patterns, changes: &[(usize, u16)], count: usize, rng: &mut Stream) -> Patterns {
    let mut rows: Vec<Vec<u16>> = patterns.picks(count, rng).cloned().collect();
    rows.shuffle(rng);
    rows.iter_mut().zip(changes.iter().cycle()).for_each(|(row, &(feature, code))| row[feature] = code);
    Patterns::of(rows.into_iter().map(|row| (row, 1.0)))
}
