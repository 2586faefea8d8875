//! A block of new rows with everything that is said about them.

use rustc_hash::FxHashSet;

use crate::data::{Block, MISSING};
use crate::predict::{Explanation, Failure, Forecasts, Predictor, Rule};
use crate::results::PredictedRow;

pub(super) struct Batch<'a> {
    pub block: &'a Block,
    pub forecasts: Forecasts,
    pub predicted: Vec<usize>,
    pub holes: Vec<Holes>,
    /// Empty without `explain`.
    pub explanations: Vec<Explanation>,
}

/// How many of the features that the fit reads one row lacks, for each of two reasons.
#[derive(Clone, Copy, Default)]
pub(super) struct Holes {
    pub missing: u32,
    pub unseen: u32,
}

impl<'a> Batch<'a> {
    pub fn new(predictor: &Predictor, block: &'a Block, rule: &Rule, explain: bool) -> Result<Self, Failure> {
        let forecasts = predictor.predict(block)?;
        let predicted: Vec<usize> = (0..block.weights.len()).map(|row| rule.choose(forecasts.means(row))).collect();
        let explanations = predictor.explain(&block.columns, if explain { &predicted } else { &[] })?;
        Ok(Self { block, forecasts, predicted, explanations, holes: holes(predictor, block) })
    }

    pub fn into_rows(self, predictor: &Predictor, carried: &[String]) -> Vec<PredictedRow> {
        let classes = &predictor.query().states;
        let reasons = |row: usize| self.explanations.get(row).into_iter().flatten().flatten().flatten();
        let describe = |(row, &predicted): (usize, &usize)| PredictedRow {
            predicted: classes[predicted].clone(),
            probabilities: classes.iter().cloned().zip((0..).map(|class| self.forecasts.summary(row, class))).collect(),
            carried: carried.iter().cloned().zip(self.block.carried.iter().map(|column| column[row].clone())).collect(),
            missing: self.holes[row].missing,
            unseen: self.holes[row].unseen,
            explanation: reasons(row).map(|&reason| predictor.contribution(&self.block.columns, row, reason)).collect(),
        };
        self.predicted.iter().enumerate().map(describe).collect()
    }
}

fn holes(predictor: &Predictor, block: &Block) -> Vec<Holes> {
    let (mut holes, mut counted) = (vec![Holes::default(); block.weights.len()], FxHashSet::default());
    for ((expected, states), unseen) in predictor.expected().iter().zip(&block.columns).zip(&block.unseen) {
        // The members of an average may each have a column for one feature.
        if expected.is_read && counted.insert(&expected.variable.name) && states.contains(&MISSING) {
            for (row, holes) in holes.iter_mut().enumerate().filter(|&(row, _)| states[row] == MISSING) {
                *(if unseen.get(row) == Some(&true) { &mut holes.unseen } else { &mut holes.missing }) += 1;
            }
        }
    }
    holes
}
