//! The fast path over draws, for rows without missing cells whose logits are a sum of terms.
//!
//! Narrow terms are merged, and each merged cell holds its odds against the first class in every draw. A row then
//! multiplies a few vectors and divides once, where adding logits would take an exponential for each draw and class.

mod groups;
mod kernel;
mod run;
mod varied;

use std::sync::OnceLock;

use bnql_base::math::aligned::Aligned;
use bnql_base::math::vector::{Real, exponentiate, larger, vectorised};

pub(super) use self::groups::Axis;
use self::groups::{Group, merge};
use self::kernel::{Chunk, WIDTH};
pub(super) use self::run::{Buffers, Located};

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

impl<T> Factor<T> {
    #[inline(always)]
    fn odds(&self) -> &[Chunk<T>] {
        self.odds.as_chunks().0
    }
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

        Some(Self { classes, lanes, groups: groups.into_iter().map(with_cells).collect(), readers })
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

    #[cold]
    fn exponentiated<T: Real>(&self, fill: impl FnOnce(&mut [f64])) -> Factor<T> {
        let mut logits = vec![0.0; (self.classes - 1) * self.lanes];
        fill(&mut logits);
        let size = |logit: &f64| if logit.is_nan() { f64::INFINITY } else { logit.abs() };
        let reach = logits.iter().map(size).fold(0.0, larger);
        vectorised(
            #[inline(always)]
            || exponentiate(&mut logits),
        );
        let mut odds = Aligned::zeros((self.classes - 1) * self.lanes.next_multiple_of(WIDTH));
        odds.fill(T::one());
        for (class, powers) in logits.chunks(self.lanes).enumerate() {
            for (chunk, powers) in
                odds.chunks_mut(WIDTH).skip(class).step_by(self.classes - 1).zip(powers.chunks(WIDTH))
            {
                chunk.iter_mut().zip(powers).for_each(|(odds, &power)| *odds = T::nearest(power));
            }
        }
        Factor { odds, reach }
    }
}
