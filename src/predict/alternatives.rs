//! How probable a complete row would be with one cell changed, under a network's mean tables.
//!
//! Only the tables of that feature and of its children change, so this costs a few look-ups for each state.

use super::lanes::states_but;
use super::product::Question;
use crate::fit::TablePosterior;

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

    /// Starts on a row that has no holes.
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

    /// Sets the probability of each class without `node`, and returns p(row without it) / p(row). None if that overflows.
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
        for state in states_but(Some(own), self.question.network.size(node)) {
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
