//! Why a row got its class: what each of its cells adds to the log odds.
//!
//! The log odds of a logistic table, of boosted tables or of a stack are a sum, and a cell's contribution is its part
//! of that, less the mean over the training rows. For a network or a mixture it is the log odds of the class with the
//! cell, less those with that one cell unknown. For ordinary naive Bayes on two classes, that is the weight of
//! evidence.

use bnql_base::cancel::checkpoint;
use bnql_base::diagnostic::Result;
use bnql_base::math::log_sum_exp;
use bnql_base::math::vector::{add_scaled, dot};
use bnql_base::parallel;
use bnql_model::data::{UNKNOWN, is_state, state_name};
use serde::Serialize;

use super::logistic::read_codes;
use super::network::{Kind, NetworkPredictor};
use super::{Failure, Predictor};
use crate::boosted::policy::LEAST_LOG;
use crate::logistic::RowBuffers;
use crate::logistic::contrast;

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
    /// Its state in this row, or `(missing)`, `(unknown)` or `(new)`.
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
                if self.is_sum() {
                    let mut buffers = RowBuffers::default();
                    return run.iter_mut().zip(index * RUN..).try_for_each(|(explanation, row)| {
                        let found = self.contributions(columns, row, classes[row], &mut buffers);
                        let (_, parts) = found.map_err(|error| Failure::TooLarge { row, error })?;
                        *explanation = strongest(parts.iter().copied().zip(0..), |part| part);
                        Ok(())
                    });
                }
                worker.prepare(self, columns, index * RUN..index * RUN + run.len(), false);
                run.iter_mut().zip(index * RUN..).try_for_each(|(explanation, row)| {
                    if !worker.leave_each_out(self, columns, (row, row % RUN), &mut variants) {
                        self.predict_variants(columns, row, &mut variants)?;
                    }
                    odds.clear();
                    odds.extend(variants.chunks(self.query.size()).map(|means| odds_of(means, classes[row])));
                    // The further the odds fall without a cell, the more it speaks for the class.
                    let falls = odds.iter().zip(&self.features).map(|(without, feature)| (-without, feature[0]));
                    *explanation = strongest(falls, |fall| odds[self.features.len()].ln() - (-fall).ln());
                    Ok(())
                })
            })
            .err()
        };
        let failures = parallel::map(explanations.chunks_mut(RUN).enumerate(), explain_run);
        failures.into_iter().flatten().next().map_or(Ok(explanations), Err)
    }

    /// Whether reasons are measured from the average training row, rather than from not knowing the cell.
    pub fn is_sum(&self) -> bool {
        matches!(self.members[..], [NetworkPredictor { kind: Kind::Logistic(_) | Kind::Recorded(_), .. }])
    }

    /// The base value of the log odds of `class` against the rest, and what each column adds to it in one row.
    pub fn contributions(
        &self,
        columns: &[Vec<u16>],
        row: usize,
        class: usize,
        buffers: &mut RowBuffers,
    ) -> Result<(f64, Vec<f64>)> {
        let (base, parts) = self.parts(columns, row, buffers)?;
        let (weights, mut others) = (contrast(&base, class, &parts), base.clone());
        others[class] = f64::NEG_INFINITY;
        Ok((base[class] - log_sum_exp(&others), parts.chunks(base.len()).map(|part| dot(part, &weights)).collect()))
    }

    /// Logits that no cell has moved, and each column's part of a row's logits beyond those: column by class.
    pub(super) fn parts(
        &self,
        columns: &[Vec<u16>],
        row: usize,
        buffers: &mut RowBuffers,
    ) -> Result<(Vec<f64>, Vec<f64>)> {
        let (classes, member) = (self.query.size(), &self.members[0]);
        let mut parts = vec![0.0; self.columns.len() * classes];
        let (base, of_nodes) = match &member.kind {
            Kind::Logistic(logistic) if self.is_sum() => {
                return Ok((logistic.parts((columns, row), buffers, &mut parts)?, parts));
            }
            Kind::Recorded(recorded) if self.is_sum() => {
                read_codes(member.question.network, &member.columns, (columns, row), &mut buffers.codes);
                recorded.parts(buffers)?
            }
            _ => return self.revealed(columns, row, &mut parts).map(|base| (base, parts)),
        };
        for (column, part) in member.columns.iter().zip(of_nodes.chunks(classes)) {
            column.inspect(|column| add_scaled(&mut parts[column * classes..], 1.0, part));
        }
        Ok((base, parts))
    }

    /// The parts of any other model: how far each cell moves the log probabilities as the cells are revealed from first
    /// to last, and from last to first. That is Shapley's rule wherever no more than two features interact.
    fn revealed(&self, columns: &[Vec<u16>], row: usize, parts: &mut [f64]) -> Result<Vec<f64>> {
        let (classes, count, mut base) = (self.query.size(), self.features.len(), Vec::new());
        for order in [Vec::from_iter(&self.features), self.features.iter().rev().collect()] {
            let mut steps = vec![vec![UNKNOWN; count + 1]; self.columns.len()];
            for (step, feature) in order.iter().enumerate() {
                feature.iter().for_each(|&column| steps[column][step + 1..].fill(columns[column][row]));
            }
            let logs: Vec<f64> =
                self.means(&steps, count + 1)?.into_iter().map(|mean| mean.ln().max(LEAST_LOG)).collect();
            for (feature, pair) in order.iter().zip(logs.windows(2 * classes).step_by(classes)) {
                add_scaled(&mut parts[feature[0] * classes..], 0.5, &pair[classes..]);
                add_scaled(&mut parts[feature[0] * classes..], -0.5, &pair[..classes]);
            }
            base = logs[..classes].to_vec();
        }
        Ok(base)
    }

    /// A reason in words.
    pub fn contribution(&self, columns: &[Vec<u16>], row: usize, Reason { column, log_odds }: Reason) -> Contribution {
        let variable = self.columns[column];
        let state = state_name(variable, columns[column][row]).into();
        Contribution { variable: variable.name.clone(), state, log_odds }
    }

    /// What a worker's `leave_each_out` gives, for any row and fit, by predicting each variant from the start.
    pub fn predict_variants(&self, columns: &[Vec<u16>], row: usize, out: &mut Vec<f64>) -> Result<(), Failure> {
        let is_present = |feature: &[usize]| feature.iter().any(|&column| is_state(columns[column][row]));
        let present = self.features.iter().filter(|feature| is_present(feature));
        let count = present.clone().count();
        let mut variants: Vec<Vec<u16>> =
            columns[..self.columns.len()].iter().map(|column| vec![column[row]; count + 1]).collect();
        for (variant, feature) in present.enumerate() {
            feature.iter().for_each(|&column| variants[column][variant] = UNKNOWN);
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
}

/// Adds up the other classes rather than subtracting from 1, which would lose a nearly certain class's odds.
fn odds_of(probabilities: &[f64], class: usize) -> f64 {
    let others: f64 = probabilities[..class].iter().chain(&probabilities[class + 1..]).sum();
    probabilities[class].max(f64::MIN_POSITIVE) / others.max(f64::MIN_POSITIVE)
}

/// Ranks the columns by a key, which `log_odds` turns into a contribution. Of equal cells, the earlier column is first.
fn strongest(keys: impl Iterator<Item = (f64, usize)> + Clone, log_odds: impl Fn(f64) -> f64) -> Explanation {
    [1.0, -1.0].map(|sign| {
        let mut best = [(f64::INFINITY, 0); REASONS];
        for mut entry in keys.clone().map(|(key, column)| (-sign * key, column)) {
            if entry < best[REASONS - 1] {
                best.iter_mut()
                    .for_each(|held| (*held, entry) = if entry < *held { (entry, *held) } else { (*held, entry) });
            }
        }
        let reason = |(rank, column): (f64, usize)| {
            rank.is_finite().then(|| Reason { column, log_odds: log_odds(-sign * rank) })
        };
        best.map(|entry| reason(entry).filter(|reason| sign * reason.log_odds > NEGLIGIBLE))
    })
}
