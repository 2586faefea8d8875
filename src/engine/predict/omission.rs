//! The fast path for explanations: one network's forecasts of a complete row with each feature left out in turn.
//!
//! Leaving a feature out averages over its states, and each of those changes only the few terms that read it.

use bnql_model::data::is_state;

use super::lanes::states_but;
use super::network::{Kind, MemberState, NetworkPredictor};
use super::odds::{Buffers, Located, Precision};
use crate::eliminate::product::Question;
use crate::fit::TablePosterior;

pub(super) struct Omission<'a> {
    /// (node, column) of each feature, in the order that is quickest.
    features: Vec<(usize, usize)>,
    alternatives: Alternatives<'a>,
}

#[derive(Default)]
pub(super) struct OmissionScratch {
    /// The result: by column, the probability of each class and then the log evidence.
    pub forecasts: Vec<f64>,
    cells: RowCells,
    chances: Vec<f64>,
}

impl<'a> NetworkPredictor<'a> {
    /// Fills `scratch`, where the forecast of the row itself is in `state` already. Columns that the network does not
    /// read get that one. False if the fast path cannot serve.
    pub fn leave_each_out(
        &self,
        omission: &Omission,
        (columns, row): (&[Vec<u16>], usize),
        state: &mut MemberState,
        scratch: &mut OmissionScratch,
    ) -> bool {
        if omission.features.iter().any(|&(_, column)| !is_state(columns[column][row])) {
            return false;
        }
        let MemberState { forecast, single, double, located, .. } = state;
        let width = forecast.means.len() + 1;
        scratch.forecasts.resize(columns.len() * width, 0.0);
        for own in scratch.forecasts.chunks_exact_mut(width) {
            own.iter_mut()
                .zip(forecast.means.iter().chain([&forecast.log_evidence]))
                .for_each(|(to, &from)| *to = from);
        }
        let alternatives = &omission.alternatives;
        alternatives.read(columns, row, &mut scratch.cells);
        if let Kind::Ordinary(_) = self.kind {
            return omission.features.iter().all(|&(node, column)| {
                let (means, evidence) = scratch.forecasts[column * width..][..width].split_at_mut(width - 1);
                let gain = alternatives.by_class((node, columns[column][row]), &scratch.cells, means);
                gain.map(|gain| evidence[0] += if self.weighed { gain.ln() } else { 0.0 }).is_some()
            });
        }
        let place = (columns, row, &*located);
        (self.allowance.single && self.average_draws(omission, place, &forecast.means, single, scratch).is_some())
            || self.average_draws(omission, place, &forecast.means, double, scratch).is_some()
    }

    /// A supervised fit predicts each state, and the chances weigh those predictions.
    fn average_draws<T: Precision>(
        &self,
        omission: &Omission,
        (columns, row, run): (&[Vec<u16>], usize, &Located),
        with_all: &[f64],
        buffers: &mut Buffers<T>,
        OmissionScratch { forecasts, cells, chances }: &mut OmissionScratch,
    ) -> Option<()> {
        self.with_odds(|odds, terms| {
            let mut odds = odds.varied(terms, (columns, row), run, buffers)?;
            for &(node, column) in &omission.features {
                let means = &mut forecasts[column * (with_all.len() + 1)..][..with_all.len()];
                omission.alternatives.by_state((node, columns[column][row]), cells, chances)?;
                means.iter_mut().zip(with_all).for_each(|(mean, &own)| *mean = own);
                odds.means_without(column, chances, means)?;
            }
            Some(())
        })
    }

    /// None if the fast path can serve no row.
    pub fn omission(&self) -> Option<Omission<'a>> {
        let (network, query) = (self.question.network, self.question.query);
        let mut features: Vec<(usize, usize)> =
            self.columns.iter().enumerate().filter_map(|(node, &column)| Some((node, column?))).collect();
        let alternatives = match &self.kind {
            _ if self.columns[query].is_some() => return None,
            Kind::Ordinary(_) if self.fit.draw_count().is_none() => {
                let alternatives = Alternatives::new(self.question, &self.fit.tables, &self.columns)?;
                return Some(Omission { features, alternatives });
            }
            _ if !self.means_are_of_draws() || network.nodes().iter().any(|node| node.variable.hidden) => return None,
            _ => Alternatives::new(self.question, &self.fit.ordinary.as_ref()?.tables, &self.columns)?,
        };
        self.with_odds(|odds, _| {
            features.sort_by_cached_key(|&(_, column)| odds.readers(column));
            Some(Omission { features, alternatives })
        })
    }
}

// How probable a complete row would be with one cell changed, under a network's mean tables.
//
// Only the tables of that feature and of its children change, so this costs a few look-ups for each state.

/// A smaller cell could make a ratio overflow, or stand for a zero.
const LEAST_CELL: f64 = 1e-30;

pub(super) struct Alternatives<'a> {
    question: Question<'a>,
    tables: Vec<MeanTable>,
    /// For each node, the tables that read it, with its stride in each.
    readers: Vec<Vec<(usize, usize)>>,
}

struct MeanTable {
    cells: Vec<f64>,
    /// The columns of its family, with their strides.
    axes: Vec<(usize, usize)>,
    /// The stride of the class, or 0.
    class_stride: usize,
}

/// One row, as [`Alternatives::read`] leaves it.
#[derive(Default)]
pub(super) struct RowCells {
    /// Each table's cell for the first class.
    bases: Vec<usize>,
    /// p(class | row).
    shares: Vec<f64>,
}

impl<'a> Alternatives<'a> {
    /// None if a variable that matters is never observed, or if a table has a zero.
    pub fn new(question: Question<'a>, beliefs: &[TablePosterior], columns: &[Option<usize>]) -> Option<Self> {
        let Question { network, query } = question;
        let mut readers = vec![Vec::new(); columns.len()];
        let mut tables = Vec::new();
        for node in 0..columns.len() {
            if node != query && columns[node].is_none() {
                // Summing out a childless variable just drops its table.
                network.children(node).is_empty().then_some(())?;
                continue;
            }
            let mut axes = Vec::new();
            for member in network.family(node).filter(|&member| member != query) {
                axes.push((columns[member]?, network.stride(node, member)));
                readers[member].push((tables.len(), network.stride(node, member)));
            }
            let cells = beliefs[node].mean(network.size(node));
            cells.iter().all(|&cell| cell > LEAST_CELL).then_some(())?;
            tables.push(MeanTable { cells, axes, class_stride: network.stride(node, query) });
        }
        Some(Self { question, tables, readers })
    }

    /// Starts on a row that has no missing cells.
    pub fn read(&self, columns: &[Vec<u16>], row: usize, RowCells { bases, shares }: &mut RowCells) {
        bases.clear();
        shares.clear();
        shares.resize(self.question.classes(), 1.0);
        for (index, table) in self.tables.iter().enumerate() {
            let base = table.axes.iter().map(|&(column, stride)| usize::from(columns[column][row]) * stride).sum();
            bases.push(base);
            for (class, share) in shares.iter_mut().enumerate() {
                *share *= table.cells[base + class * table.class_stride];
            }
            // A few tables cannot make the largest share vanish.
            if index % 4 == 3 || index + 1 == self.tables.len() {
                super::lanes::normalise(shares);
            }
        }
    }

    /// Sets the chance of each state of `node`, given the rest of the row. None if that overflows.
    pub fn by_state(&self, cell: (usize, u16), row: &RowCells, chances: &mut Vec<f64>) -> Option<()> {
        chances.clear();
        chances.resize(self.question.network.size(cell.0), 0.0);
        self.vary(cell, row, |state, _, joint| chances[state] += joint);
        scale_to_one(chances).map(drop)
    }

    /// Sets the probability of each class without `node`, and returns p(row without it) / p(row). None if that
    /// overflows.
    pub fn by_class(&self, cell: (usize, u16), row: &RowCells, shares: &mut [f64]) -> Option<f64> {
        shares.fill(0.0);
        self.vary(cell, row, |_, class, joint| shares[class] += joint);
        scale_to_one(shares)
    }

    /// Hands `each` a state of `node`, a class, and p(class, row with that state) / p(row).
    #[inline(always)]
    fn vary(&self, (node, own): (usize, u16), row: &RowCells, mut each: impl FnMut(usize, usize, f64)) {
        let (own, readers) = (usize::from(own), &self.readers[node][..]);
        row.shares.iter().enumerate().for_each(|(class, &share)| each(own, class, share));
        for state in states_but(own, self.question.network.size(node)) {
            for (class, &share) in row.shares.iter().enumerate() {
                let mut joint = share;
                for &(index, stride) in readers {
                    let table = &self.tables[index];
                    let cell = row.bases[index] + class * table.class_stride;
                    joint *= table.cells[cell + state * stride - own * stride] / table.cells[cell];
                }
                each(state, class, joint);
            }
        }
    }
}

/// Returns the sum before, if it is finite.
#[inline(always)]
fn scale_to_one(shares: &mut [f64]) -> Option<f64> {
    let total: f64 = shares.iter().sum();
    let scale = total.recip();
    shares.iter_mut().for_each(|share| *share *= scale);
    total.is_finite().then_some(total)
}
