//! Moves points towards some lessons' probabilities, by lowering their cross-entropy one term at a time.
//!
//! A row reads one cell of a term, so a term's cells take their Newton steps independently. With the curvature
//! 2p(1 − p), which bounds the softmax's, all the classes can step at once, and for two classes the step is exact.

use super::card::Scorecard;
use super::lessons::Lessons;
use crate::{math, policy};

const SWEEPS: usize = 60;
/// The sweeps end once no step promises to lower the mean cross-entropy by this much.
const SETTLED: f64 = 1e-9;
/// Newton's method overshoots where a cell's rows are nearly certain.
const LONGEST_STEP: f64 = 0.5;

/// The cells that may move.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Movable {
    All,
    OfHoles,
    Intercept,
}

pub(super) fn fit(card: &mut Scorecard, lessons: &Lessons, cells: Movable) {
    if cells == Movable::All {
        shrink(card, lessons);
    }
    let (classes, start) = (card.target.size(), card.terms.clone());
    let places: Vec<Vec<usize>> =
        start.iter().map(|term| lessons.rows.iter().map(|row| term.cell(row)).collect()).collect();
    let mut given: Vec<f64> = lessons.rows.iter().flat_map(|row| card.probabilities(row)).collect();
    let moving = if cells == Movable::Intercept { 1 } else { start.len() };
    for _ in 0..SWEEPS {
        crate::cancel::checkpoint();
        let mut promised = 0.0;
        for ((term, start), places) in card.terms.iter_mut().zip(&start).zip(&places).take(moving) {
            // A slight pull towards the start keeps a cell that few rows read from following just those.
            let pull = if term.features.is_empty() { 1e-12 } else { policy::scorecard::PULL };
            let mut slopes: Vec<f64> =
                start.points.iter().zip(&term.points).map(|(from, now)| pull * (from - now)).collect();
            let mut curvatures = vec![pull; slopes.len()];
            for (((given, taught), weight), place) in
                given.chunks(classes).zip(&lessons.probabilities).zip(&lessons.weights).zip(places)
            {
                for (cell, (given, taught)) in (place * classes..).zip(given.iter().zip(taught)) {
                    slopes[cell] += weight * (taught - given);
                    curvatures[cell] += 2.0 * weight * given * (1.0 - given);
                }
            }
            let mut factors = vec![1.0; slopes.len()];
            for cell in 0..slopes.len() {
                if cells != Movable::OfHoles || term.is_of_hole(cell / classes) {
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
/// which this carries over to the cells that no lesson reads.
fn shrink(card: &mut Scorecard, lessons: &Lessons) {
    let scores: Vec<Vec<f64>> = lessons.rows.iter().map(|row| card.scores(row)).collect();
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
        scores.iter().zip(&lessons.probabilities).zip(&lessons.weights).map(of_row).sum()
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
