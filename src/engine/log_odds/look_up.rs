//! A network's log odds as a sum of look-ups: for each configuration of a few features, a score for each class.

use bnql_base::random::Stream;
use bnql_model::ir::LogitTable;

use super::grid::Grid;
use crate::fit::{NetworkFit, TablePosterior};
use crate::logistic::{AxisKind, FittedTerm};

pub(super) struct LookUp<'a> {
    /// The features that it reads, slowest first. The intercept reads none.
    pub nodes: Vec<usize>,
    /// For each of them, the level of each state. States of one level have the same scores.
    pub levels: Vec<Vec<usize>>,
    /// Over the levels.
    pub grid: Grid,
    source: ScoreSource<'a>,
}

enum ScoreSource<'a> {
    /// The log probabilities of a table that has the target on one of its axes.
    Table {
        posterior: &'a TablePosterior,
        /// The states of the table's own variable.
        size: usize,
        /// The table's cell for each configuration and class.
        cells: Vec<usize>,
    },
    /// A term of a logistic table.
    Term { term: FittedTerm<'a>, draws: usize },
}

/// None if a hidden variable takes part: summing it out ties the features together.
pub(super) fn of<'a>(fit: &'a NetworkFit) -> Option<Vec<LookUp<'a>>> {
    let (network, target) = (&*fit.network, fit.network.target()?);
    if let Some(table) = fit.logistic() {
        let look_up = |term: FittedTerm<'a>| LookUp {
            nodes: term.parents().iter().map(|&at| network.parents(target)[at]).collect(),
            levels: term
                .table
                .axes
                .iter()
                .map(|axis| axis.level_of.iter().map(|&it| usize::from(it)).collect())
                .collect(),
            grid: Grid::new(term.table.axes.iter().map(|axis| axis.basis.levels())),
            source: ScoreSource::Term { term, draws: table.draws.count() },
        };
        return Some(table.terms().map(look_up).collect());
    }
    if network.markov_blanket(target).into_iter().any(|node| network.variable(node).hidden) {
        return None;
    }
    let look_up = |table: LogitTable| {
        let nodes: Vec<usize> = network.family(table.node).filter(|&node| node != target).collect();
        let grid = Grid::new(nodes.iter().map(|&node| network.size(node)));
        let strides: Vec<usize> = nodes.iter().map(|&node| network.stride(table.node, node)).collect();
        let first = |cell: usize| grid.states(cell).zip(&strides).map(|(state, stride)| state * stride).sum::<usize>();
        let by_class = |first: usize| (0..network.size(target)).map(move |class| first + class * table.stride);
        let cells = (0..grid.cells()).map(first).flat_map(by_class).collect();
        let source = ScoreSource::Table { posterior: &fit.tables[table.node], size: network.size(table.node), cells };
        LookUp { nodes, levels: grid.sizes.iter().map(|&size| (0..size).collect()).collect(), grid, source }
    };
    Some(network.logit_tables(target).map(look_up).collect())
}

impl LookUp<'_> {
    pub fn is_certain(&self) -> bool {
        matches!(
            self.source,
            ScoreSource::Table { posterior: TablePosterior::Fixed(_), .. } | ScoreSource::Term { draws: 1, .. }
        )
    }

    /// Whether it takes the states along an axis to lie in an order.
    pub fn is_ordered(&self, axis: usize) -> bool {
        match &self.source {
            ScoreSource::Term { term, .. } => {
                matches!(term.table.axes[axis].kind, AxisKind::Smooth | AxisKind::Monotone)
            }
            ScoreSource::Table { .. } => false,
        }
    }

    /// The configurations of its features' states.
    pub fn states(&self) -> Grid {
        Grid::new(self.levels.iter().map(Vec::len))
    }

    /// Sums a count for each configuration of the states down to its own cells.
    pub fn coarsen(&self, counts: &[f64]) -> Vec<f64> {
        let (states, mut sums) = (self.states(), vec![0.0; self.grid.cells()]);
        for (cell, count) in counts.iter().enumerate().filter(|(_, count)| **count > 0.0) {
            sums[self.grid.cell(states.states(cell).zip(&self.levels).map(|(state, levels)| levels[state]))] += count;
        }
        sums
    }

    /// The posterior mean of each score, cell by class.
    pub fn mean(&self) -> Vec<f64> {
        match &self.source {
            ScoreSource::Term { term, .. } => term.scores(None),
            ScoreSource::Table { posterior, size, cells } => pick(&posterior.mean_logs(*size), cells),
        }
    }

    /// The one set of scores that comes nearest to the posterior's predictions. For Dirichlet rows it is exact.
    pub fn typical(&self) -> Vec<f64> {
        match &self.source {
            ScoreSource::Table { posterior: posterior @ TablePosterior::Dirichlet(_), size, cells } => {
                pick(&posterior.mean(*size), cells).into_iter().map(f64::ln).collect()
            }
            _ => self.mean(),
        }
    }

    /// The scores in draw `index` of `count`. All the look-ups of a network pick the same draws, spread over its chains.
    pub fn draw(&self, index: usize, count: usize, rng: &mut Stream) -> Vec<f64> {
        match &self.source {
            _ if self.is_certain() => self.mean(),
            ScoreSource::Term { term, draws } => term.scores(Some(index * draws / count)),
            ScoreSource::Table { posterior, size, cells } => {
                let own = if let TablePosterior::Draws(draws) = posterior { draws.nrows() } else { 0 };
                let mut logs = vec![0.0; cells.len()];
                posterior.draw(index * own / count, *size, rng, &mut logs);
                pick(&logs, cells)
            }
        }
    }
}

fn pick(table: &[f64], cells: &[usize]) -> Vec<f64> {
    cells.iter().map(|&cell| table[cell]).collect()
}
