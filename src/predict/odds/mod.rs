//! The fast path over draws, for rows without holes whose logits are a sum of terms.
//!
//! Narrow terms are merged, and each merged cell holds its odds against the first class in every draw. A row then
//! multiplies a few vectors and divides once, where adding logits would take an exponential for each draw and class.

mod groups;
mod kernel;

use std::sync::OnceLock;

pub(super) use self::groups::Axis;
use self::groups::{Group, merge};
use crate::math::aligned::Aligned;
use crate::math::vector::{Real, exponentiate, larger, vectorised};

/// The most numbers that the cells of all the groups may come to hold.
const HELD_NUMBERS: usize = 1 << 26;

/// A row's state in each column.
pub(super) type States<'a> = &'a dyn Fn(usize) -> u16;

/// The source of the logits, which are against the first class and lie later class by lane.
pub(super) trait Terms {
    /// What each term reads. None if the fast path cannot serve.
    fn axes(&self) -> Option<Vec<Vec<Axis>>>;

    fn lanes(&self) -> usize;

    fn add_term(&self, term: usize, states: States, logits: &mut [f64]);

    /// Adds what a hole in this column tells of the class. False if that is nothing.
    fn add_hole(&self, _column: usize, _logits: &mut [f64]) -> bool {
        false
    }
}

/// A precision in which odds are multiplied.
pub(super) trait Precision: Real {
    /// A product of odds can neither overflow nor vanish while the sizes of its logits add up to less than this.
    const SAFE_LOGIT: f64;

    fn factor(cell: &Cell) -> &OnceLock<Factor<Self>>;
}

impl Precision for f32 {
    const SAFE_LOGIT: f64 = 75.0;

    fn factor(cell: &Cell) -> &OnceLock<Factor<Self>> {
        &cell.0
    }
}

impl Precision for f64 {
    const SAFE_LOGIT: f64 = 600.0;

    fn factor(cell: &Cell) -> &OnceLock<Factor<Self>> {
        &cell.1
    }
}

/// Some odds, and the size of the largest of their logits.
pub(super) struct Factor<T> {
    odds: Aligned<T>,
    reach: f64,
}

/// A factor in each precision, made when it is first read.
#[derive(Default)]
pub(super) struct Cell(OnceLock<Factor<f32>>, OnceLock<Factor<f64>>);

pub(super) struct Odds {
    classes: usize,
    lanes: usize,
    groups: Vec<(Group, Vec<Cell>)>,
    /// For each column, the groups that read it, each with the column's place among its own.
    readers: Vec<Vec<(usize, usize)>>,
    /// For each column, what its being missing tells.
    holes: Vec<OnceLock<Option<Box<Cell>>>>,
}

/// One thread's buffers in one precision.
#[derive(Default)]
pub(super) struct Buffers<T> {
    cells: Vec<usize>,
    whole: Aligned<T>,
    rest: Aligned<T>,
    changed: Aligned<T>,
    spare: Aligned<T>,
    /// The groups that `rest` is without.
    left_out: Vec<usize>,
    means: Vec<f64>,
}

/// One row on the fast path.
pub(super) struct RowOdds<'a, T> {
    odds: &'a Odds,
    terms: &'a dyn Terms,
    columns: &'a [Vec<u16>],
    row: usize,
    reach: f64,
    buffers: &'a mut Buffers<T>,
}

impl Odds {
    pub fn new(terms: &dyn Terms, classes: usize) -> Option<Self> {
        let lanes = terms.lanes();
        let numbers = Some((classes - 1) * lanes).filter(|&numbers| numbers > 0)?;
        let groups = merge(&terms.axes()?, numbers);
        if groups.is_empty() || groups.iter().map(|group| group.cells).sum::<usize>() > HELD_NUMBERS / numbers.max(64) {
            return None;
        }
        let mut readers: Vec<Vec<(usize, usize)>> = Vec::new();
        for (index, group) in groups.iter().enumerate() {
            for (place, &(column, _)) in group.offsets.iter().enumerate() {
                readers.resize_with(readers.len().max(column + 1), Vec::new);
                readers[column].push((index, place));
            }
        }
        let with_cells = |group: Group| {
            let cells = (0..group.cells).map(|_| Cell::default()).collect();
            (group, cells)
        };
        let holes = readers.iter().map(|_| OnceLock::new()).collect();
        Some(Self { classes, lanes, groups: groups.into_iter().map(with_cells).collect(), readers, holes })
    }

    /// None if the row has a hole, or if its logits are too large for this precision.
    pub fn row<'a, T: Precision>(
        &'a self,
        terms: &'a dyn Terms,
        (columns, row): (&'a [Vec<u16>], usize),
        buffers: &'a mut Buffers<T>,
    ) -> Option<RowOdds<'a, T>> {
        if buffers.whole.is_empty() {
            let later = || Aligned::zeros((self.classes - 1) * self.lanes);
            (buffers.whole, buffers.rest, buffers.changed) = (later(), later(), later());
            (buffers.spare, buffers.means) = (Aligned::zeros(self.classes * self.lanes), vec![0.0; self.classes]);
        }
        buffers.cells.clear();
        let mut reach = 0.0;
        for (index, (group, _)) in self.groups.iter().enumerate() {
            let mut cell = 0;
            for (column, offsets) in &group.offsets {
                cell += offsets.get(usize::from(columns[*column][row]))?;
            }
            reach += self.factor::<T>(index, cell, terms, &|column| columns[column][row]).reach;
            buffers.cells.push(cell);
        }
        (reach < T::SAFE_LOGIT).then_some(RowOdds { odds: self, terms, columns, row, reach, buffers })
    }

    /// Which groups read a column. Columns that have the same ones are the quickest to vary one after another.
    pub fn readers(&self, column: usize) -> Vec<usize> {
        self.readers.get(column).into_iter().flatten().map(|&(group, _)| group).collect()
    }

    #[inline]
    fn factor<T: Precision>(&self, group: usize, cell: usize, terms: &dyn Terms, states: States) -> &Factor<T> {
        let (group, cells) = &self.groups[group];
        let fill = |logits: &mut [f64]| group.terms.iter().for_each(|&term| terms.add_term(term, states, logits));
        T::factor(&cells[cell]).get_or_init(|| self.exponentiated(fill))
    }

    /// The odds of the cells of a row, which have been read before.
    #[inline(always)]
    fn factors<'a, T: Precision>(&'a self, cells: &'a [usize]) -> impl Iterator<Item = &'a [T]> {
        self.groups.iter().zip(cells).filter_map(|((_, own), &cell)| Some(&*T::factor(&own[cell]).get()?.odds))
    }

    fn hole<T: Precision>(&self, column: usize, terms: &dyn Terms) -> Option<&Factor<T>> {
        let tells = || terms.add_hole(column, &mut vec![0.0; (self.classes - 1) * self.lanes]).then(Box::default);
        let cell = self.holes.get(column)?.get_or_init(tells).as_ref()?;
        Some(T::factor(cell).get_or_init(|| self.exponentiated(|logits| _ = terms.add_hole(column, logits))))
    }

    #[cold]
    fn exponentiated<T: Real>(&self, fill: impl FnOnce(&mut [f64])) -> Factor<T> {
        let mut logits = vec![0.0; (self.classes - 1) * self.lanes];
        fill(&mut logits);
        let size = |logit: &f64| if logit.is_nan() { f64::INFINITY } else { logit.abs() };
        let (reach, mut odds) = (logits.iter().map(size).fold(0.0, larger), Aligned::zeros(logits.len()));
        vectorised(
            #[inline(always)]
            || exponentiate(&mut logits),
        );
        odds.iter_mut().zip(logits).for_each(|(odds, power)| *odds = T::nearest(power));
        Factor { odds, reach }
    }
}

impl RowOdds<'_, f64> {
    /// Sets the class probabilities, class by lane.
    pub fn draws(self, draws: &mut Vec<f64>) {
        draws.resize(self.odds.classes * self.odds.lanes, 0.0);
        let (first, later) = draws.split_at_mut(self.odds.lanes);
        vectorised(
            #[inline(always)]
            || {
                kernel::product(self.odds.factors(&self.buffers.cells), later);
                kernel::normalise(first, later);
            },
        );
    }
}

impl<T: Precision> RowOdds<'_, T> {
    /// Sets the mean probabilities.
    pub fn means(&mut self, means: &mut [f64]) {
        let Buffers { cells, rest, spare, .. } = &mut *self.buffers;
        let mut factors = self.odds.factors(cells);
        let first = factors.next().expect("there is a group");
        vectorised(
            #[inline(always)]
            || {
                kernel::product(factors, rest);
                kernel::mean_probabilities(rest, first, spare, means);
            },
        );
    }

    /// Prepares for [`Self::means_without`].
    pub fn multiply_out(&mut self) {
        let Buffers { cells, whole, left_out, .. } = &mut *self.buffers;
        left_out.clear();
        vectorised(
            #[inline(always)]
            || kernel::product(self.odds.factors(cells), whole),
        );
    }

    /// Turns the row's own `means` into those with a hole in `column`, whose states then have these `chances`. None if
    /// the logits would grow too large.
    pub fn means_without(&mut self, column: usize, chances: &[f64], means: &mut [f64]) -> Option<()> {
        let Self { odds, terms, columns, row, reach, .. } = *self;
        let Some(readers) = odds.readers.get(column).filter(|readers| !readers.is_empty()) else { return Some(()) };
        let Buffers { cells, whole, rest, changed, spare, left_out, means: part } = &mut *self.buffers;
        let (own, hole) = (usize::from(columns[column][row]), odds.hole::<T>(column, terms));
        let factor = |(group, place): (usize, usize), state: usize| {
            let offsets = &odds.groups[group].0.offsets[place].1;
            let states = |other: usize| if other == column { state as u16 } else { columns[other][row] };
            odds.factor::<T>(group, cells[group] - offsets[own] + offsets[state], terms, &states)
        };
        // The row's own state has been seen already, unless the hole itself tells something.
        means.iter_mut().for_each(|mean| *mean *= if hole.is_none() { chances[own] } else { 0.0 });
        vectorised(
            #[inline(always)]
            || {
                if !left_out.iter().eq(readers.iter().map(|(group, _)| group)) {
                    left_out.clear();
                    rest.copy_from_slice(whole);
                    for &reader in readers {
                        kernel::divide(rest, &factor(reader, own).odds);
                        left_out.push(reader.0);
                    }
                }
                for (state, &chance) in chances.iter().enumerate() {
                    if state == own && hole.is_none() {
                        continue;
                    }
                    let factors = readers.iter().map(|&reader| factor(reader, state)).chain(hole);
                    if reach + factors.clone().map(|factor| factor.reach).sum::<f64>() >= T::SAFE_LOGIT {
                        return None;
                    }
                    if let ([reader], None) = (&readers[..], hole) {
                        kernel::mean_probabilities(rest, &factor(*reader, state).odds, spare, part);
                    } else {
                        kernel::product(factors.map(|factor| &*factor.odds), changed);
                        kernel::mean_probabilities(rest, changed, spare, part);
                    }
                    means.iter_mut().zip(&*part).for_each(|(mean, part)| *mean += chance * part);
                }
                Some(())
            },
        )
    }
}
