//! A network's log odds as a sum of look-ups: for each configuration of a few features, a score for each class.

use std::collections::BTreeMap;

use bnql_base::random::Stream;
use bnql_base::random::log_dirichlet;
use bnql_model::ir::LogitTable;

use crate::fit::TargetModel;
use crate::fit::{NetworkFit, TablePosterior};
use crate::grid::Grid;
use crate::logistic::Axis;
use crate::logistic::{AxisKind, FittedTerm};
use crate::tables::draw_count;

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
pub(super) fn of(fit: &NetworkFit) -> Option<Vec<LookUp<'_>>> {
    match &fit.target {
        TargetModel::Cells => of_cells(fit),
        TargetModel::Boosted(_) | TargetModel::Stack(_) => Some(Vec::new()),
        TargetModel::Logistic(table) => Some(table.terms().map(|term| of_term(fit, term)).collect()),
    }
}

/// The look-ups that tell a variable's being missing, which is one more state after its own, from its being there.
pub(super) fn offsets(fit: &NetworkFit) -> Vec<LookUp<'_>> {
    match &fit.target {
        TargetModel::Cells | TargetModel::Boosted(_) | TargetModel::Stack(_) => Vec::new(),
        TargetModel::Logistic(table) => {
            table.all_terms().filter(|it| it.table.is_offset()).map(|term| of_term(fit, term)).collect()
        }
    }
}

fn of_term<'a>(fit: &NetworkFit, term: FittedTerm<'a>) -> LookUp<'a> {
    let nodes: Vec<usize> = term.nodes(&fit.network).into_iter().map(|node| fit.network.owner(node)).collect();
    let levels = |(axis, &node): (&Axis, &usize)| match axis.kind {
        AxisKind::Missing => std::iter::repeat_n(0, fit.network.size(node)).chain([1]).collect(),
        AxisKind::Labels | AxisKind::Smooth | AxisKind::Monotone | AxisKind::Departures => {
            axis.level_of.iter().map(|&it| it.into()).collect()
        }
    };
    let (levels, grid) = (term.table.axes.iter().zip(&nodes).map(levels).collect(), term.table.grid());
    LookUp { nodes, levels, grid, source: ScoreSource::Term { term, draws: fit.target.draw_count().unwrap_or(1) } }
}

fn of_cells(fit: &NetworkFit) -> Option<Vec<LookUp<'_>>> {
    let (network, target) = (&*fit.network, fit.network.target()?);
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
        match &self.source {
            ScoreSource::Term { term, .. } => term.table.coarsen(counts),
            ScoreSource::Table { .. } => counts.into(),
        }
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

    /// The number of its draws, unless it is certain or its posterior is exact.
    pub fn draw_count(&self) -> Option<usize> {
        match &self.source {
            ScoreSource::Term { draws, .. } => Some(*draws).filter(|&draws| draws > 1),
            ScoreSource::Table { posterior, .. } => draw_count(std::slice::from_ref(posterior)),
        }
    }

    /// For each of a few scores, `count` draws. Of a Dirichlet row, the cells that are not wanted are drawn as one.
    pub fn draws_of(&self, wanted: &[usize], count: usize, rng: &mut Stream) -> Vec<Vec<f64>> {
        let mut all = vec![Vec::with_capacity(count); wanted.len()];
        match &self.source {
            ScoreSource::Table { posterior: TablePosterior::Dirichlet(alphas), size, cells } => {
                let mut rows = BTreeMap::<usize, Vec<usize>>::new();
                wanted
                    .iter()
                    .enumerate()
                    .for_each(|(place, &score)| rows.entry(cells[score] / size).or_default().push(place));
                for (row, places) in rows {
                    let mut rest = alphas[row * size..][..*size].to_vec();
                    let mut own: Vec<f64> =
                        places.iter().map(|&at| std::mem::take(&mut rest[cells[wanted[at]] % size])).collect();
                    own.push(rest.iter().sum());
                    let mut logs = own.clone();
                    for _ in 0..count {
                        log_dirichlet(rng, &own, &mut logs);
                        places.iter().zip(&logs).for_each(|(&place, &log)| all[place].push(log));
                    }
                }
            }
            ScoreSource::Table { posterior: TablePosterior::Draws(draws), cells, .. } => {
                all = wanted.iter().map(|&score| draws.column(cells[score]).to_vec()).collect();
            }
            _ if self.is_certain() => all = pick(&self.mean(), wanted).into_iter().map(|it| vec![it; count]).collect(),
            _ => {
                for scores in (0..count).map(|index| self.draw(index, count, rng)) {
                    all.iter_mut().zip(wanted).for_each(|(draws, &score)| draws.push(scores[score]));
                }
            }
        }
        all
    }

    /// The scores in draw `index` of `count`. All the look-ups of a network pick the same draws, spread over its
    /// chains.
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
