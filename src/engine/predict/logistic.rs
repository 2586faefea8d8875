//! The probabilities of a target that has a logistic table.

use std::sync::OnceLock;

use bnql_base::diagnostic::Result;
use bnql_model::data::UNKNOWN;

use super::detail::Allowance;
use super::forecasts::Forecast;
use super::odds::{Axis, States, Terms};
use crate::features::mark_missing;
use crate::fit::NetworkFit;
use crate::logistic::{self, FittedTerm, LogisticFit, RowBuffers, RowPredictor, Shapley};

pub(super) struct LogisticPredictor<'a> {
    fit: &'a NetworkFit,
    table: &'a LogisticFit,
    rows: RowPredictor<'a>,
    /// Each node's column, if it is ever observed.
    columns: Vec<Option<usize>>,
    /// Whether the row's p(x) is wanted.
    weighed: bool,
    shapley: OnceLock<Shapley<'a>>,
}

impl<'a> LogisticPredictor<'a> {
    pub fn new(
        fit: &'a NetworkFit,
        table: &'a LogisticFit,
        columns: &[Option<usize>],
        weighed: bool,
        allowance: Allowance,
    ) -> Self {
        let rows = RowPredictor::new(&fit.network, &fit.tables, table, allowance.draws, allowance.ways);
        Self { fit, table, rows, columns: columns.into(), weighed, shapley: OnceLock::new() }
    }

    /// Sets the means and the draws of any row.
    pub fn forecast(
        &self,
        columns: &[Vec<u16>],
        row: usize,
        buffers: &mut RowBuffers,
        forecast: &mut Forecast,
    ) -> Result<()> {
        self.read(columns, row, buffers);
        let Some(sampled) = self.rows.predict(buffers)? else {
            forecast.log_evidence = f64::NEG_INFINITY;
            return Ok(());
        };
        std::mem::swap(&mut forecast.draws, &mut buffers.draws);
        std::mem::swap(&mut forecast.means, &mut buffers.means);
        forecast.caveats.sampled = sampled;
        forecast.log_evidence =
            if self.weighed { self.rows.imputer.log_probability(&buffers.codes, &mut buffers.imputing)? } else { 0.0 };
        Ok(())
    }

    /// Sets what each column adds to the log odds of `class`. A cell's being missing is part of what it adds.
    pub fn contributions(
        &self,
        (columns, row): (&[Vec<u16>], usize),
        class: usize,
        buffers: &mut RowBuffers,
        contributions: &mut [f64],
    ) -> Result<()> {
        let counted = |term: &FittedTerm| {
            Some(term.table.coarsen(self.fit.training.as_ref()?.counts(&term.nodes(self.rows.network))?))
        };
        let shapley = self.shapley.get_or_init(|| Shapley::new(self.table, counted));
        let mut parts = vec![0.0; self.rows.parents.len() * self.table.classes];
        self.read(columns, row, buffers);
        self.rows.each_completion(buffers, |filled, weight| shapley.add_row(filled, weight, &mut parts))?;
        let weights = shapley.contrast(class, &parts);
        contributions.fill(0.0);
        for (parent, part) in parts.chunks(self.table.classes).enumerate() {
            let own: f64 = part.iter().zip(&weights).map(|(part, weight)| part * weight).sum();
            self.column(parent).inspect(|&column| contributions[column] += own);
        }
        Ok(())
    }

    /// The column behind one of the target's parents.
    fn column(&self, parent: usize) -> Option<usize> {
        self.columns[self.rows.network.owner(self.rows.parents[parent])]
    }

    fn read(&self, columns: &[Vec<u16>], row: usize, RowBuffers { codes, .. }: &mut RowBuffers) {
        codes.clear();
        codes.extend(self.columns.iter().map(|column| column.map_or(UNKNOWN, |column| columns[column][row])));
        mark_missing(self.rows.network, codes);
    }
}

impl Terms for LogisticPredictor<'_> {
    fn axes(&self) -> Option<Vec<Vec<Axis>>> {
        let axis = |axis: &logistic::Axis| {
            let (network, node) = (self.rows.network, self.rows.parents[axis.column]);
            // An indicator is the same in every state, and its axis keeps a row that has no state off this path.
            let levels = if network.is_auxiliary(node) {
                vec![0; network.size(network.owner(node))]
            } else {
                axis.level_of.clone()
            };
            Some(Axis::new(self.column(axis.column)?, levels))
        };
        self.table.tables.iter().map(|table| table.axes.iter().map(axis).collect()).collect()
    }

    fn lanes(&self) -> usize {
        self.rows.forecaster.draws()
    }

    fn add_term(&self, term: usize, states: States, logits: &mut [f64]) {
        let table = &self.table.tables[term];
        let cell = if table.is_offset() { 0 } else { table.cell(|parent| self.column(parent).map_or(0, states)) };
        self.rows.forecaster.add_log_odds(term, cell, logits);
    }
}
