//! Why a row got its class: what each of its cells adds to the log odds.
//!
//! A cell's contribution is the log odds of the class with it, less the log odds with that one cell missing. That is
//! defined for any graph, fit and mixture, and for ordinary naive Bayes on two classes it is the weight of evidence.

use bnql_base::cancel::checkpoint;
use bnql_model::data::MISSING;
use rayon::prelude::*;
use serde::Serialize;

use super::{Failure, Predictor};

/// How many features are listed for the class, and how many against it.
pub const REASONS: usize = 3;
/// Smaller contributions are rounding errors.
const NEGLIGIBLE: f64 = 1e-9;
/// Rows that one task explains.
const RUN: usize = 32;

/// What one cell adds to the log odds of the predicted class.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Contribution {
    /// The feature.
    pub variable: String,
    /// Its state in this row.
    pub state: String,
    /// Positive for the predicted class, negative against it.
    pub log_odds: f64,
}

/// A contribution, by the predictor's column.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Reason {
    pub column: usize,
    pub log_odds: f64,
}

/// A row's strongest cells for its class, and then its strongest against it.
pub type Explanation = [[Option<Reason>; REASONS]; 2];

impl Predictor<'_> {
    /// Explains each row's class.
    pub fn explain(&self, columns: &[Vec<u16>], classes: &[usize]) -> Result<Vec<Explanation>, Failure> {
        let mut explanations = vec![Explanation::default(); classes.len()];
        let explain_run = |(index, run): (usize, &mut [Explanation])| {
            checkpoint();
            self.with_worker(|worker| {
                let (mut variants, mut odds) = (Vec::new(), Vec::new());
                worker.prepare(self, columns, index * RUN..index * RUN + run.len(), false);
                run.iter_mut().zip(index * RUN..).try_for_each(|(explanation, row)| {
                    if !worker.leave_each_out(self, columns, (row, row % RUN), &mut variants) {
                        self.predict_variants(columns, row, &mut variants)?;
                    }
                    odds.clear();
                    odds.extend(variants.chunks(self.query.size()).map(|means| odds_of(means, classes[row])));
                    *explanation = self.strongest(&odds);
                    Ok(())
                })
            })
            .err()
        };
        explanations.par_chunks_mut(RUN).enumerate().find_map_first(explain_run).map_or(Ok(explanations), Err)
    }

    /// A reason in words.
    pub fn contribution(&self, columns: &[Vec<u16>], row: usize, Reason { column, log_odds }: Reason) -> Contribution {
        let variable = self.columns[column];
        let state = variable.states[usize::from(columns[column][row])].clone();
        Contribution { variable: variable.name.clone(), state, log_odds }
    }

    /// What a worker's `leave_each_out` gives, for any row and fit, by predicting each variant from the start.
    pub(super) fn predict_variants(&self, columns: &[Vec<u16>], row: usize, out: &mut Vec<f64>) -> Result<(), Failure> {
        let is_present = |feature: &[usize]| feature.iter().any(|&column| columns[column][row] != MISSING);
        let present = self.features.iter().filter(|feature| is_present(feature));
        let count = present.clone().count();
        let mut variants: Vec<Vec<u16>> =
            columns[..self.columns.len()].iter().map(|column| vec![column[row]; count + 1]).collect();
        for (variant, feature) in present.enumerate() {
            feature.iter().for_each(|&column| variants[column][variant] = MISSING);
        }
        let forecasts = self.forecast(&variants, count + 1, false).map_err(|failure| match failure {
            Failure::Impossible { .. } => Failure::Impossible { row },
            Failure::TooLarge { error, .. } => Failure::TooLarge { row, error },
        })?;
        out.clear();
        let mut next = 0..count;
        for feature in &self.features {
            let variant = is_present(feature).then(|| next.next()).flatten();
            out.extend(forecasts.means(variant.unwrap_or(count)));
        }
        out.extend(forecasts.means(count));
        Ok(())
    }

    /// `odds` are those of the variants. Of equal cells, the earlier column is listed first.
    fn strongest(&self, odds: &[f64]) -> Explanation {
        let with_all = odds[self.features.len()];
        [1.0, -1.0].map(|sign| {
            // The further the odds fall without a cell, the more it speaks for the class.
            let mut best = [(sign * with_all, 0); REASONS];
            for (feature, &without) in self.features.iter().zip(odds) {
                let mut entry = (sign * without, feature[0]);
                if entry < best[REASONS - 1] {
                    best.iter_mut()
                        .for_each(|held| (*held, entry) = if entry < *held { (entry, *held) } else { (*held, entry) });
                }
            }
            let reason =
                |(without, column): (f64, usize)| Reason { column, log_odds: with_all.ln() - without.abs().ln() };
            best.map(|entry| Some(reason(entry)).filter(|reason| sign * reason.log_odds > NEGLIGIBLE))
        })
    }
}

/// Adds up the other classes rather than subtracting from 1, which would lose a nearly certain class's odds.
fn odds_of(probabilities: &[f64], class: usize) -> f64 {
    let others: f64 = probabilities[..class].iter().chain(&probabilities[class + 1..]).sum();
    probabilities[class].max(f64::MIN_POSITIVE) / others.max(f64::MIN_POSITIVE)
}
