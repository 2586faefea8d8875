//! The probabilities of a target that has a logistic table.

use bnql_base::diagnostic::{Error, Result};
use bnql_model::data::MISSING;

use super::detail::Allowance;
use super::lanes::mean;
use super::odds::{Axis, States, Terms};
use super::product::Forecast;
use crate::fit::NetworkFit;
use crate::logistic::{self, Forecaster, Gap, LogisticFit, RowDraws, TermTable};

pub(super) struct LogisticPredictor<'a> {
    fit: &'a LogisticFit,
    forecaster: Forecaster<'a>,
    /// Each parent's column, if it is ever observed.
    columns: Vec<Option<usize>>,
    allowance: Allowance,
    /// If the row's p(x) is wanted: each feature's column, and the log probability of each of its states.
    features: Vec<(usize, Vec<f64>)>,
}

/// What one thread keeps between rows.
#[derive(Default)]
pub(super) struct LogisticScratch {
    row: Vec<u16>,
    draws: RowDraws,
}

impl<'a> LogisticPredictor<'a> {
    pub fn new(fit: &'a LogisticFit, columns: Vec<Option<usize>>, allowance: Allowance) -> Self {
        Self { forecaster: Forecaster::new(fit, allowance.draws), columns, fit, allowance, features: Vec::new() }
    }

    /// Makes it give each row's p(x) too. `columns` are those of all the nodes.
    pub fn weigh_rows(&mut self, fit: &NetworkFit, columns: &[Option<usize>]) -> Result<()> {
        let network = &fit.network;
        for node in (0..columns.len()).filter(|&node| Some(node) != network.target()) {
            if !network.parents(node).is_empty() {
                return Err(Error::new(
                    "`joint = true` cannot weigh a logistic model that has arcs among its features",
                )
                .help("leave out `joint`, or those arcs"));
            }
            let logs = fit.tables[node].mean(network.size(node)).into_iter().map(f64::ln);
            self.features.extend(columns[node].map(|column| (column, logs.collect())));
        }
        Ok(())
    }

    /// Sets the means and the draws of any row.
    pub fn forecast(&self, columns: &[Vec<u16>], row: usize, scratch: &mut LogisticScratch, forecast: &mut Forecast) {
        self.read(columns, row, &mut scratch.row);
        // What a query leaves out is not a cell that a table lacks.
        let is_recorded = |parent: usize| self.allowance.many_rows && self.columns[parent].is_some();
        let gap = |parent: usize| if is_recorded(parent) { Gap::Hole } else { Gap::Unasked };
        forecast.caveats.sampled =
            self.forecaster.predict(&scratch.row, gap, self.allowance.completions, &mut scratch.draws);
        std::mem::swap(&mut forecast.draws, &mut scratch.draws.probabilities);
        forecast.means.clear();
        forecast.means.extend(forecast.draws.chunks(self.forecaster.draws()).map(mean));
        let logs = self.features.iter().filter_map(|(column, logs)| logs.get(usize::from(columns[*column][row])));
        forecast.log_evidence = logs.sum();
    }

    fn read(&self, columns: &[Vec<u16>], row: usize, states: &mut Vec<u16>) {
        states.clear();
        states.extend(self.columns.iter().map(|column| column.map_or(MISSING, |column| columns[column][row])));
    }
}

impl Terms for LogisticPredictor<'_> {
    fn axes(&self) -> Option<Vec<Vec<Axis>>> {
        let columns: Vec<usize> = self.columns.iter().copied().collect::<Option<_>>()?;
        let axis = |axis: &logistic::Axis| match axis.column.checked_sub(columns.len()) {
            None => Axis::new(columns[axis.column], axis.level_of.clone()),
            // An offset for holes is the same in every state, but still keeps a row with that hole off the fast path.
            Some(hole) => {
                let parent = self.fit.holed[hole];
                Axis::new(columns[parent], vec![0; self.fit.tree.branches[parent].shares.len()])
            }
        };
        Some(self.fit.tables.iter().map(|table| table.axes.iter().map(axis).collect()).collect())
    }

    fn lanes(&self) -> usize {
        self.forecaster.draws()
    }

    fn add_term(&self, term: usize, states: States, logits: &mut [f64]) {
        let table = &self.fit.tables[term];
        let cell = if table.is_offset() { 0 } else { table.cell(|parent| self.columns[parent].map_or(0, states)) };
        self.forecaster.add_log_odds(term, cell, 1.0, logits);
    }

    fn add_hole(&self, column: usize, logits: &mut [f64]) -> bool {
        let hole = self.fit.holed.iter().position(|&parent| self.columns[parent] == Some(column));
        let is_offset = |table: &TermTable| table.columns().eq(hole.map(|hole| self.columns.len() + hole));
        let term = hole.and_then(|_| self.fit.tables.iter().position(|table| is_offset(table)));
        for (cell, sign) in [(1, 1.0), (0, -1.0)] {
            term.inspect(|&term| self.forecaster.add_log_odds(term, cell, sign, logits));
        }
        term.is_some()
    }
}
