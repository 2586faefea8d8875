//! The probabilities of a run of rows.

use std::ops::Range;

use bnql_base::math::aligned::Aligned;
use bnql_base::math::vector::{LANES, vectorised};

use super::kernel::{self, Chunk, Strands, WIDTH};
use super::{Odds, Precision, Terms};

/// The chunks of each factor that every row of a run reads before the next. So few of all the factors stay in the
/// cache.
const CHUNKS_AT_ONCE: usize = 4;
/// The cell of a row that has a missing cell.
const NO_CELL: usize = usize::MAX;

/// Where some rows lie in the merged tables.
#[derive(Default)]
pub(in crate::predict) struct Located {
    rows: Range<usize>,
    /// Group by row.
    cells: Vec<usize>,
    /// Row by class, where `is_averaged`.
    means: Vec<f64>,
    is_averaged: Vec<bool>,
}

/// One thread's buffers in one precision.
#[derive(Default)]
pub(in crate::predict) struct Buffers<T> {
    pub(super) live: Aligned<T>,
    pub(super) spare: Aligned<T>,
    pub(super) sums: Vec<Strands<T>>,
    /// For explanations: the product of a row's factors, and the same without a few.
    pub(super) whole: Aligned<T>,
    pub(super) rest: Aligned<T>,
}

impl Located {
    /// The mean probabilities of the run's row number `at`, if [`Odds::average`] has found them.
    #[inline]
    pub fn means(&self, at: usize, classes: usize) -> Option<&[f64]> {
        self.is_averaged.get(at)?.then(|| &self.means[at * classes..][..classes])
    }

    #[inline]
    pub(super) fn cell(&self, group: usize, row: usize) -> usize {
        self.cells[group * self.rows.len() + row - self.rows.start]
    }
}

impl Odds {
    pub fn locate(&self, columns: &[Vec<u16>], rows: Range<usize>, run: &mut Located) {
        run.cells.clear();
        run.cells.resize(self.groups.len() * rows.len(), 0);
        for ((group, _), cells) in self.groups.iter().zip(run.cells.chunks_mut(rows.len().max(1))) {
            for (column, offsets) in &group.offsets {
                for (cell, &state) in cells.iter_mut().zip(&columns[*column][rows.clone()]) {
                    *cell = cell.saturating_add(offsets.get(usize::from(state)).copied().unwrap_or(NO_CELL));
                }
            }
        }
        run.means.resize(rows.len() * self.classes, 0.0);
        run.is_averaged.clear();
        run.is_averaged.resize(rows.len(), false);
        run.rows = rows;
    }

    /// Finds the mean probabilities of the rows that still lack them, as far as this precision can.
    pub fn average<T: Precision>(
        &self,
        terms: &dyn Terms,
        columns: &[Vec<u16>],
        run: &mut Located,
        buffers: &mut Buffers<T>,
    ) {
        let mut factors = Vec::new();
        let open = run.rows.clone().filter(|row| !run.is_averaged[row - run.rows.start]);
        let served: Vec<usize> =
            open.filter(|&row| self.add_factors(terms, (columns, row), run, &mut factors).is_some()).collect();
        let Buffers { live, spare, sums, .. } = self.fitted(buffers);
        sums.clear();
        sums.resize(served.len() * self.classes, [T::zero(); LANES]);
        let (live, spare) = (live.as_chunks().0, spare.as_chunks_mut().0);
        let at_once = CHUNKS_AT_ONCE.div_ceil(self.classes - 1);
        vectorised(
            #[inline(always)]
            || {
                for first in (0..live.len()).step_by(at_once) {
                    for (factors, sums) in
                        factors.chunks_exact(self.groups.len()).zip(sums.chunks_exact_mut(self.classes))
                    {
                        kernel::add_probabilities(
                            (factors[0], &factors[1..]),
                            (live, first..live.len().min(first + at_once)),
                            spare,
                            sums,
                        );
                    }
                }
                for (at, sums) in served.iter().map(|row| row - run.rows.start).zip(sums.chunks_exact(self.classes)) {
                    kernel::means(sums, &mut run.means[at * self.classes..][..self.classes]);
                    run.is_averaged[at] = true;
                }
            },
        );
    }

    /// Sets a row's probabilities, class by draw, if this path can serve it.
    pub fn draw(
        &self,
        terms: &dyn Terms,
        row: (&[Vec<u16>], usize),
        run: &Located,
        buffers: &mut Buffers<f64>,
        draws: &mut Vec<f64>,
    ) -> Option<()> {
        let mut factors = Vec::with_capacity(self.groups.len());
        self.add_factors(terms, row, run, &mut factors)?;
        draws.resize(self.classes * self.lanes, 0.0);
        let spare = self.fitted(buffers).spare.as_chunks_mut().0;
        vectorised(
            #[inline(always)]
            || kernel::probabilities((factors[0], &factors[1..]), spare, draws),
        );
        Some(())
    }

    /// Appends a row's factors, and returns a bound on the size of its logits. None if the row has a missing cell, or
    /// if they are too large for this precision.
    #[inline]
    pub(super) fn add_factors<'a, T: Precision>(
        &'a self,
        terms: &dyn Terms,
        (columns, row): (&[Vec<u16>], usize),
        run: &Located,
        factors: &mut Vec<&'a [Chunk<T>]>,
    ) -> Option<f64> {
        let (start, mut reach) = (factors.len(), 0.0);
        for group in 0..self.groups.len() {
            if run.cell(group, row) == NO_CELL {
                reach = f64::INFINITY;
                break;
            }
            let factor = self.factor::<T>(group, run.cell(group, row), terms, &|column| columns[column][row]);
            factors.push(factor.odds());
            reach += factor.reach;
        }
        factors.truncate(if reach < T::SAFE_LOGIT { factors.len() } else { start });
        (reach < T::SAFE_LOGIT).then_some(reach)
    }

    /// Sizes the buffers when they are first used.
    pub(super) fn fitted<'b, T: Precision>(&self, buffers: &'b mut Buffers<T>) -> &'b mut Buffers<T> {
        if buffers.live.is_empty() {
            let (padded, later) = (self.lanes.next_multiple_of(WIDTH), self.classes - 1);
            [buffers.live, buffers.spare, buffers.whole, buffers.rest] =
                [padded, later * WIDTH, later * padded, later * padded].map(Aligned::zeros);
            buffers.live[..self.lanes].fill(T::one());
        }
        buffers
    }
}
