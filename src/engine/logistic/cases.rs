//! The labelled training rows, sorted by class, and with their missing cells filled in several weighted ways.

use std::ops::Range;

use bnql_base::cancel::checkpoint;
use bnql_base::diagnostic::{Error, Result};
use bnql_base::math::normalised;
use bnql_base::random::stream;
use bnql_model::data::MISSING;
use rand::RngExt;

use super::policy::COMPLETED_CLASS_CELLS;
use super::policy::{COMPLETED_CELLS, COMPLETIONS};
use crate::eliminate::impute::{Imputer, Ways};
use crate::eliminate::product::RowScratch;
use crate::features::{Examples, FeatureModel};

/// A declared parent of the target.
#[derive(Debug, Clone, PartialEq)]
pub struct Feature {
    pub states: usize,
    /// The number that each state stands for. A binned variable may have labels after its bins, which have none.
    pub values: Vec<f64>,
    /// For each of those states, whether it is a single number that many rows share.
    pub repeated: Vec<bool>,
    pub is_ordered: bool,
}

impl Feature {
    /// Whether it has enough ordered states for a curve.
    pub fn is_smooth(&self) -> bool {
        self.is_ordered && self.values.len() > 2
    }
}

/// A case is a distinct row, and a completion is one way to fill its missing cells. A complete case has one.
pub struct Cases {
    pub features: Vec<Feature>,
    /// The features that have missing cells. Each has a further column, after the features', that is 1 at its missing
    /// cells.
    pub with_missing: Vec<usize>,
    /// For each column, its states' shares of the rows.
    pub shares: Vec<Vec<f64>>,

    /// Where each class's cases start, and then their number.
    class_starts: Vec<usize>,
    pub counts: Vec<f64>,
    /// The logarithm of the factor on each class's counts, which the fitted logits give back.
    pub log_factors: Vec<f64>,
    /// The sum of the counts.
    pub rows: f64,
    /// Where each case's completions start, and then their number.
    starts: Vec<u32>,
    /// For each column, a state for each completion.
    pub columns: Vec<Vec<u16>>,
    /// Each completion's probability within its case.
    pub chances: Vec<f64>,
}

impl Cases {
    /// `factors` are those that the counts of each class were multiplied by, if they were.
    pub fn new(
        model: &FeatureModel,
        target: usize,
        features: Vec<Feature>,
        examples: &Examples,
        factors: &[f64],
    ) -> Result<Self> {
        let (network, labels) = (&*model.network, &examples.columns[target]);
        let (parents, classes) = (network.parents(target), network.size(target));
        let class_starts: Vec<usize> =
            (0..=classes).map(|class| labels.partition_point(|&label| usize::from(label) < class)).collect();
        let counts = examples.counts[..class_starts[classes]].to_vec();
        let log_factors = factors.iter().map(|factor| factor.ln()).collect();
        let column = |&node: &usize| {
            let cells = examples.columns[network.owner(node)][..counts.len()].iter();
            cells.map(|&state| if network.is_auxiliary(node) { u16::from(state == MISSING) } else { state }).collect()
        };
        let columns: Vec<Vec<u16>> = parents.iter().map(column).collect();
        let shares_of = |(&node, column): (&usize, &Vec<u16>)| {
            let mut totals = vec![0.0; network.size(node)];
            for (&state, count) in column.iter().zip(&counts).filter(|(state, _)| **state != MISSING) {
                totals[usize::from(state)] += count;
            }
            normalised(totals)
        };
        let shares = parents.iter().zip(&columns).map(shares_of).collect();
        let has_indicator = network.indicators();
        let with_missing = (0..features.len()).filter(|&at| has_indicator[parents[at]].is_some()).collect();
        let (starts, chances) = ((0..=counts.len() as u32).collect(), vec![1.0; counts.len()]);
        let rows = counts.iter().sum();
        let mut cases =
            Self { features, with_missing, shares, class_starts, counts, log_factors, rows, starts, columns, chances };
        if !cases.with_missing.is_empty() {
            cases.complete(model, target, examples)?;
        }
        Ok(cases)
    }

    fn complete(&mut self, model: &FeatureModel, target: usize, examples: &Examples) -> Result<()> {
        let (imputer, parents) = (Imputer::new(&model.network, target, &model.tables), model.network.parents(target));
        let incomplete =
            (0..self.len()).filter(|&case| self.with_missing.iter().any(|&at| self.columns[at][case] == MISSING));
        let width = self.columns.len().max(COMPLETED_CLASS_CELLS * self.classes());
        let most = (COMPLETED_CELLS / (incomplete.count().max(1) * width)).clamp(2, COMPLETIONS);
        let (mut columns, mut chances) = (vec![Vec::new(); self.columns.len()], Vec::new());
        let (rng, scratch, mut row) = (&mut stream(0, "completions", 0), &mut RowScratch::default(), Vec::new());
        for case in 0..self.len() {
            checkpoint();
            examples.read(case, &model.network, &mut row);
            let wanted: Vec<usize> = parents.iter().copied().filter(|&node| row[node] == MISSING).collect();
            let completions =
                imputer.complete(&row, &wanted, Ways { enumerated: most, sampled: most }, rng.random(), scratch)?;
            if completions.weights.is_empty() {
                return Err(Error::new("a training row has probability zero under the known tables of the features")
                    .help("a zero in a known table rules it out; correct the row, or the table"));
            }
            completions.apply(&mut row, &wanted, |filled, chance| {
                columns.iter_mut().zip(parents).for_each(|(column, &node)| column.push(filled[node]));
                chances.push(chance);
            });
            self.starts[case + 1] = chances.len() as u32;
        }
        (self.columns, self.chances) = (columns, chances);
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.counts.len()
    }

    pub fn classes(&self) -> usize {
        self.class_starts.len() - 1
    }

    pub fn of_class(&self, class: usize) -> Range<usize> {
        self.class_starts[class]..self.class_starts[class + 1]
    }

    /// Every case with its class.
    pub fn labelled(&self) -> impl Iterator<Item = (usize, usize)> {
        (0..self.classes()).flat_map(|class| self.of_class(class).map(move |case| (case, class)))
    }

    pub fn completions(&self, case: usize) -> Range<usize> {
        self.starts[case] as usize..self.starts[case + 1] as usize
    }

    /// The log-likelihood of the classes under their shares alone.
    pub fn base_log_likelihood(&self) -> f64 {
        let totals = (0..self.classes()).map(|class| self.counts[self.of_class(class)].iter().sum::<f64>());
        totals.filter(|&total| total > 0.0).map(|total| total * (total / self.rows).ln()).sum()
    }

    /// The rows of two equal classes that would hold as much entropy, or the rows themselves if they are fewer. It is
    /// the events that count where one class is rare.
    pub fn informative_rows(&self) -> f64 {
        (-self.base_log_likelihood() / std::f64::consts::LN_2).clamp(1e-9, self.rows.max(1e-9))
    }

    pub fn bytes(&self) -> usize {
        self.chances.len() * (2 * self.columns.len() + 20)
    }
}
