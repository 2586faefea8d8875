//! A fitted logistic table as plain data.

use std::ops::Range;
use std::sync::Arc;

use bnql_base::math::vector::{add, add_scaled};
use bnql_model::ir::Network;

use super::design::outputs;
use super::learn::Learned;
use super::table::{Buffers, TermTable};

#[derive(Debug, Clone, PartialEq)]
pub struct LogisticFit {
    pub classes: usize,
    /// The intercept first.
    pub tables: Vec<Arc<TermTable>>,
    pub draws: WeightDraws,
}

/// Draws of the weights, as deviations from their means in 16 bits. That is far finer than the draws' own noise, and it
/// is what a saved fit holds, so that one predicts exactly as the original did.
#[derive(Debug, Clone, PartialEq)]
pub struct WeightDraws {
    pub means: Vec<f64>,
    /// What a code of 1 stands for, weight by weight.
    pub units: Vec<f64>,
    /// Weight by deviation. A point estimate has none.
    pub codes: Vec<i16>,
    /// Whether each deviation is also a draw when subtracted, as it is for a Gaussian.
    pub is_mirrored: bool,
}

impl WeightDraws {
    pub fn point(means: Vec<f64>) -> Self {
        Self { units: vec![0.0; means.len()], means, codes: Vec::new(), is_mirrored: false }
    }

    pub fn new(means: Vec<f64>, count: usize, is_mirrored: bool, deviation: impl Fn(usize, usize) -> f64) -> Self {
        let (mut units, mut codes) = (Vec::new(), Vec::new());
        for weight in 0..means.len() {
            let deviations: Vec<f64> = (0..count).map(|draw| deviation(weight, draw)).collect();
            let unit = deviations.iter().fold(1e-300, |most: f64, it| most.max(it.abs())) / f64::from(i16::MAX);
            // Rounding towards the mean keeps a positive weight positive.
            codes.extend(deviations.iter().map(|deviation| (deviation / unit) as i16));
            units.push(unit);
        }
        Self { means, units, codes, is_mirrored }
    }

    pub fn deviations(&self) -> usize {
        self.codes.len() / self.means.len()
    }

    pub fn count(&self) -> usize {
        (self.deviations() << usize::from(self.is_mirrored)).max(1)
    }

    pub fn deviation(&self, weight: usize, index: usize) -> f64 {
        self.units[weight] * f64::from(self.codes[weight * self.deviations() + index])
    }

    /// Some weights in one draw, or with none, their means.
    pub fn weights(&self, weights: Range<usize>, draw: Option<usize>) -> Vec<f64> {
        let count = self.deviations();
        let shift = |weight: usize| match draw.filter(|_| count > 0) {
            Some(draw) if draw >= count => -self.deviation(weight, draw - count),
            Some(draw) => self.deviation(weight, draw),
            None => 0.0,
        };
        weights.map(|weight| self.means[weight] + shift(weight)).collect()
    }
}

impl LogisticFit {
    pub fn new(learned: &Learned, mut draws: WeightDraws) -> Self {
        match &learned.cases.log_factors[..] {
            [first, second] => draws.means[0] -= second - first,
            factors => add_scaled(&mut draws.means, -1.0, factors),
        }
        Self { classes: learned.cases.classes(), tables: learned.tables.clone(), draws }
    }

    /// A bound on the size of any logit in any draw.
    pub fn largest_logit(&self) -> f64 {
        let largest = |term: FittedTerm| {
            let reach = |weight: usize| self.draws.means[weight].abs() + self.draws.units[weight].abs() * 32768.0;
            let stretch: f64 = term.table.axes.iter().map(|axis| axis.basis.largest().max(1.0)).product();
            stretch * term.weights.map(reach).sum::<f64>().max(1.0)
        };
        self.all_terms().map(largest).sum()
    }

    /// Every term, with the offsets for missing cells.
    pub fn all_terms(&self) -> impl Iterator<Item = FittedTerm<'_>> {
        self.tables.iter().scan(0, |end, table| {
            let weights = *end..*end + table.directions() * outputs(self.classes);
            *end = weights.end;
            Some(FittedTerm { fit: self, table, weights })
        })
    }

    /// The terms whose sum is the log odds of a complete row, up to a constant. The intercept is the first.
    pub fn terms(&self) -> impl Iterator<Item = FittedTerm<'_>> {
        self.all_terms().filter(|term| !term.table.is_offset())
    }
}

#[derive(Clone)]
pub struct FittedTerm<'a> {
    fit: &'a LogisticFit,
    pub table: &'a TermTable,
    pub weights: Range<usize>,
}

impl FittedTerm<'_> {
    /// The nodes that it reads.
    pub fn nodes(&self, network: &Network) -> Vec<usize> {
        let parents = network.target().map_or(&[][..], |target| network.parents(target));
        self.table.columns().map(|column| parents[column]).collect()
    }

    /// Its values in a draw, or with none their means, cell by output.
    pub fn cells(&self, draw: Option<usize>) -> Vec<f64> {
        let outputs = outputs(self.fit.classes);
        let mut cells = vec![0.0; self.table.cells() * outputs];
        let weights = self.fit.draws.weights(self.weights.clone(), draw);
        self.table.expand(&weights, &mut cells, outputs, &mut Buffers::default());
        cells
    }

    /// The same, cell by class. The intercept's take in the offsets for not being missing, so that the terms' scores
    /// add up to a complete row's logits.
    pub fn scores(&self, draw: Option<usize>) -> Vec<f64> {
        let mut cells = self.cells(draw);
        if self.table.axes.is_empty() {
            self.fit.all_terms().filter(|term| term.table.is_offset()).for_each(|it| add(&mut cells, &it.cells(draw)));
        }
        match self.fit.classes {
            2 => cells.into_iter().flat_map(|second| [0.0, second]).collect(),
            _ => cells,
        }
    }
}
