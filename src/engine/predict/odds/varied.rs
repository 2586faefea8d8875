//! One row's mean probabilities with a missing cell in one column after another.

use bnql_base::math::vector::{LANES, vectorised};

use super::kernel::{self, Chunk};
use super::{Buffers, Located, Odds, Precision, Terms};
use crate::predict::lanes::states_but;

pub(in crate::predict) struct Varied<'a, T> {
    odds: &'a Odds,
    terms: &'a dyn Terms,
    columns: &'a [Vec<u16>],
    row: usize,
    run: &'a Located,
    /// The row's own, and a bound on the size of their logits.
    factors: Vec<&'a [Chunk<T>]>,
    reach: f64,
    buffers: &'a mut Buffers<T>,
    /// The readers whose groups `buffers.rest` is without.
    left_out: &'a [(usize, usize)],
    changed: Vec<&'a [Chunk<T>]>,
    part: Vec<f64>,
}

impl Odds {
    /// None if this path cannot serve the row in this precision.
    pub fn varied<'a, T: Precision>(
        &'a self,
        terms: &'a dyn Terms,
        (columns, row): (&'a [Vec<u16>], usize),
        run: &'a Located,
        buffers: &'a mut Buffers<T>,
    ) -> Option<Varied<'a, T>> {
        let mut factors = Vec::with_capacity(self.groups.len());
        let reach = self.add_factors(terms, (columns, row), run, &mut factors)?;
        let whole = self.fitted(buffers).whole.as_chunks_mut().0;
        vectorised(
            #[inline(always)]
            || {
                for (at, whole) in whole.iter_mut().enumerate() {
                    *whole = kernel::product((factors[0], &factors[1..]), at);
                }
            },
        );
        buffers.sums.resize(self.classes, [T::zero(); LANES]);
        let (changed, part) = (Vec::new(), vec![0.0; self.classes]);
        Some(Varied { odds: self, terms, columns, row, run, factors, reach, buffers, left_out: &[], changed, part })
    }
}

impl<'a, T: Precision> Varied<'a, T> {
    /// Turns the row's own `means` into those with a missing cell in `column`, whose states then have these `chances`.
    /// None if the logits would grow too large.
    pub fn means_without(&mut self, column: usize, chances: &[f64], means: &mut [f64]) -> Option<()> {
        let Self { odds, terms, columns, row, run, reach, .. } = *self;
        let Some(readers) = odds.readers.get(column).filter(|readers| !readers.is_empty()) else { return Some(()) };
        let own = usize::from(columns[column][row]);
        // The row's own state has been seen already.
        means.iter_mut().for_each(|mean| *mean *= chances[own]);
        self.leave_out(readers);
        for state in states_but(own, chances.len()) {
            let states = |other: usize| if other == column { state as u16 } else { columns[other][row] };
            let factor = |&(group, place): &(usize, usize)| {
                let offsets = &odds.groups[group].0.offsets[place].1;
                odds.factor::<T>(group, run.cell(group, row) - offsets[own] + offsets[state], terms, &states)
            };
            let mut reach = reach;
            self.changed.clear();
            for factor in readers.iter().map(factor) {
                self.changed.push(factor.odds());
                reach += factor.reach;
            }
            (reach < T::SAFE_LOGIT).then(|| self.average())?;
            means.iter_mut().zip(&self.part).for_each(|(mean, part)| *mean += chances[state] * part);
        }
        Some(())
    }

    /// Sets `rest` to the product of the groups that these readers are not in.
    fn leave_out(&mut self, readers: &'a [(usize, usize)]) {
        if self.left_out.iter().map(|reader| reader.0).eq(readers.iter().map(|reader| reader.0)) {
            return;
        }
        self.left_out = readers;
        self.changed.clear();
        self.changed.extend(readers.iter().map(|&(group, _)| self.factors[group]));
        let (whole, rest) = (self.buffers.whole.as_chunks().0, self.buffers.rest.as_chunks_mut().0);
        vectorised(
            #[inline(always)]
            || {
                for (at, (rest, &whole)) in rest.iter_mut().zip(whole).enumerate() {
                    *rest = kernel::over(whole, kernel::product((self.changed[0], &self.changed[1..]), at));
                }
            },
        );
    }

    /// Sets `part` to the mean probabilities under `rest` times the `changed` factors.
    fn average(&mut self) {
        let Buffers { live, spare, sums, rest, .. } = &mut *self.buffers;
        let (live, spare, rest) = (live.as_chunks().0, spare.as_chunks_mut().0, rest.as_chunks().0);
        sums.fill([T::zero(); LANES]);
        vectorised(
            #[inline(always)]
            || {
                kernel::add_probabilities((rest, &self.changed), (live, 0..live.len()), spare, sums);
                kernel::means(sums, &mut self.part);
            },
        );
    }
}
