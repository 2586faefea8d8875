//! The probabilities of a target that has a logistic table.

use std::sync::OnceLock;

use bnql_base::diagnostic::Result;
use bnql_base::math::vector::add_scaled;
use bnql_model::data::UNKNOWN;
use bnql_model::ir::Network;

use super::detail::Allowance;
use super::forecasts::Forecast;
use super::odds::{Axis, States, Terms};
use crate::eliminate::impute::Imputer;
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

    /// Sets the means of any row, and its draws if they are wanted.
    pub fn forecast(
        &self,
        (columns, row): (&[Vec<u16>], usize),
        with_draws: bool,
        buffers: &mut RowBuffers,
        forecast: &mut Forecast,
    ) -> Result<()> {
        self.read(columns, row, buffers);
        let found = self.rows.predict(buffers, with_draws)?;
        forecast.take(found, buffers, self.weighed.then_some(&self.rows.imputer))
    }

    /// Returns the mean logits, and adds each column's part of a row's logits beyond those to `parts`: column by class.
    pub fn parts(
        &self,
        (columns, row): (&[Vec<u16>], usize),
        buffers: &mut RowBuffers,
        parts: &mut [f64],
    ) -> Result<Vec<f64>> {
        let counted = |term: &FittedTerm| {
            Some(term.table.coarsen(self.fit.training.as_ref()?.counts(&term.nodes(self.rows.network))?))
        };
        let (shapley, classes) = (self.shapley.get_or_init(|| Shapley::new(self.table, counted)), self.table.classes);
        self.read(columns, row, buffers);
        self.rows.each_completion(buffers, |filled, weight| {
            shapley.each_share(filled, |parent, share| {
                // A cell's being missing is part of what it adds.
                self.column(parent)
                    .inspect(|column| add_scaled(&mut parts[column * classes..][..classes], weight, share));
            });
        })?;
        Ok(shapley.base.clone())
    }

    /// The column behind one of the target's parents.
    fn column(&self, parent: usize) -> Option<usize> {
        self.columns[self.rows.network.owner(self.rows.parents[parent])]
    }

    fn read(&self, columns: &[Vec<u16>], row: usize, buffers: &mut RowBuffers) {
        read_codes(self.rows.network, &self.columns, (columns, row), &mut buffers.codes);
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

/// Sets a row's codes by node, with the indicators of its missing cells. `places` are the nodes' columns.
pub(super) fn read_codes(
    network: &Network,
    places: &[Option<usize>],
    (columns, row): (&[Vec<u16>], usize),
    codes: &mut Vec<u16>,
) {
    codes.clear();
    codes.extend(places.iter().map(|column| column.map_or(UNKNOWN, |column| columns[column][row])));
    mark_missing(network, codes);
}

impl Forecast {
    /// Takes over a row's prediction, in which `sampled` is none if it is impossible. An `imputer` gives its p(x).
    pub(super) fn take(
        &mut self,
        sampled: Option<bool>,
        buffers: &mut RowBuffers,
        imputer: Option<&Imputer>,
    ) -> Result<()> {
        let Some(sampled) = sampled else {
            self.log_evidence = f64::NEG_INFINITY;
            return Ok(());
        };
        std::mem::swap(&mut self.draws, &mut buffers.draws);
        std::mem::swap(&mut self.means, &mut buffers.means);
        self.caveats.sampled = sampled;
        self.log_evidence = imputer.map_or(Ok(0.0), |it| it.log_probability(&buffers.codes, &mut buffers.imputing))?;
        Ok(())
    }
}
