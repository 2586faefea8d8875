//! A selection of a table's rows.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::FxHashMap;

use super::bins::Binning;
use super::column::{Cells, Column, Pick};
use super::states::StateFinder;
use super::table::Table;
use crate::ir::Variable;

/// A position in a selection, and how many of its occurrences are meant.
pub(super) type Share = (usize, u64);

/// Some rows of a table, in some order, each with a count. Cheap to clone.
#[derive(Clone)]
pub struct Rows(Arc<Selection>);

struct Selection {
    table: Arc<Table>,
    id: u64,
    /// `None` for every row, in order.
    picked: Option<Vec<u32>>,
    /// One for each selected row, all positive; `None` if all are 1.
    counts: Option<Arc<Vec<u64>>>,
    total: u64,
    /// What turns sampling weights into shares of the effective sample size.
    unit: f64,
    caches: Caches,
}

impl std::fmt::Debug for Rows {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} rows of {}", self.total(), self.table().places.name)
    }
}

impl Rows {
    pub fn all(table: Arc<Table>) -> Rows {
        match &table.counts {
            Some(counts) if counts.contains(&0) => Self::of(&table, counts.iter().copied().enumerate()),
            counts => Self::new(table.clone(), None, counts.clone()),
        }
    }

    /// From (row of the table, count) pairs. Those that count zero are left out.
    pub fn of(table: &Arc<Table>, rows: impl Iterator<Item = (usize, u64)>) -> Rows {
        let (mut picked, mut counts) = (Vec::new(), None::<Vec<u64>>);
        for (row, count) in rows.filter(|&(_, count)| count > 0) {
            if count > 1 || counts.is_some() {
                counts.get_or_insert_with(|| vec![1; picked.len()]).push(count);
            }
            picked.push(row as u32);
        }
        Self::new(table.clone(), Some(picked), counts.map(Arc::new))
    }

    /// These rows less some of their occurrences, which are sorted by position.
    pub(super) fn without(&self, held: &[Share]) -> Rows {
        if self.occurrences().is_some() {
            let mut held = held.iter().peekable();
            let rest = |(position, (row, count)): (usize, (usize, u64))| {
                (row, count - held.next_if(|share| share.0 == position).map_or(0, |share| share.1))
            };
            return Self::of(self.table(), self.entries().enumerate().map(rest));
        }
        // Leave-one-out does this once for every row, so the stretches between the gaps are copied whole.
        let (mut picked, mut start) = (Vec::with_capacity(self.len() - held.len()), 0);
        for end in held.iter().map(|share| share.0).chain([self.len()]) {
            match self.pick(start..end) {
                Pick::Run(run) => picked.extend(run.start as u32..run.end as u32),
                Pick::Listed(rows) => picked.extend_from_slice(rows),
            }
            start = end + 1;
        }
        Self::new(self.table().clone(), Some(picked), None)
    }

    fn new(table: Arc<Table>, picked: Option<Vec<u32>>, counts: Option<Arc<Vec<u64>>>) -> Rows {
        let rows = picked.as_ref().map_or(table.rows, Vec::len);
        let total = counts.as_ref().map_or(rows as u64, |counts| counts.iter().sum());
        let unit = table.weights.as_ref().map_or(1.0, |weights| {
            let row = |at: usize| picked.as_ref().map_or(at, |picked| picked[at] as usize);
            kish_unit((0..rows).map(|at| (counts.as_ref().map_or(1, |counts| counts[at]), weights[row(at)])))
        });
        Rows(Arc::new(Selection { table, id: next_id(), picked, counts, total, unit, caches: Caches::default() }))
    }

    pub fn table(&self) -> &Arc<Table> {
        &self.0.table
    }

    /// Equal for clones of one selection and different otherwise: a cache key that never reaches the output.
    pub fn id(&self) -> u64 {
        self.0.id
    }

    /// The number of rows, with counts multiplied out.
    pub fn total(&self) -> u64 {
        self.0.total
    }

    /// The number of rows as stored.
    pub fn len(&self) -> usize {
        self.0.picked.as_ref().map_or(self.0.table.rows, Vec::len)
    }

    pub fn occurrences(&self) -> Option<&[u64]> {
        self.0.counts.as_deref().map(Vec::as_slice)
    }

    /// Whether the rows have unequal sampling weights.
    pub fn is_weighted(&self) -> bool {
        self.0.table.weights.is_some()
    }

    /// What `count` occurrences of a row of the table add to a likelihood. Without sampling weights, it is the count.
    pub fn mass(&self, row: usize, count: u64) -> f64 {
        count as f64 * self.0.table.weights.as_ref().map_or(1.0, |weights| weights[row] * self.0.unit)
    }

    /// The same for every row of the selection.
    pub fn masses(&self) -> impl Iterator<Item = f64> {
        self.entries().map(|(row, count)| self.mass(row, count))
    }

    /// The sum of the masses, which is Kish's effective sample size.
    pub fn effective_size(&self) -> f64 {
        if self.is_weighted() { self.masses().sum() } else { self.total() as f64 }
    }

    pub(super) fn caches(&self) -> &Caches {
        &self.0.caches
    }

    /// The row of the table, and its count, at a position of the selection.
    pub(super) fn entry(&self, position: usize) -> (usize, u64) {
        let row = self.0.picked.as_ref().map_or(position, |picked| picked[position] as usize);
        (row, self.occurrences().map_or(1, |counts| counts[position]))
    }

    pub fn entries(&self) -> impl Iterator<Item = (usize, u64)> {
        (0..self.len()).map(|position| self.entry(position))
    }

    /// The positions, a few thousand at a time.
    pub(super) fn runs(&self, length: usize) -> impl Iterator<Item = Range<usize>> {
        (0..self.len()).step_by(length).map(move |start| start..self.len().min(start + length))
    }

    pub(super) fn pick(&self, run: Range<usize>) -> Pick<'_> {
        match &self.0.picked {
            Some(picked) => Pick::Listed(&picked[run]),
            None => Pick::Run(run),
        }
    }

    /// The count of each code of a coded column.
    pub(super) fn tally(&self, column: &Column) -> Vec<u64> {
        match &column.cells {
            Cells::Coded { tally, .. } if self.0.picked.is_none() => tally.clone(),
            Cells::Coded { codes, tally, .. } => match (&self.0.picked, self.occurrences()) {
                (Some(picked), None) => codes.tally(tally.len(), picked.iter().map(|&row| (row as usize, 1))),
                _ => codes.tally(tally.len(), self.entries()),
            },
            Cells::Numbers(_) | Cells::Dropped => Vec::new(),
        }
    }
}

/// The factor under which the weights of these (count, weight) pairs add up to (Σw)² / Σw² (Kish 1965).
pub fn kish_unit(rows: impl Iterator<Item = (u64, f64)> + Clone) -> f64 {
    // Dividing by the largest first keeps the squares in range.
    let largest = rows.clone().fold(f64::MIN_POSITIVE, |largest, (_, weight)| weight.max(largest));
    let sum =
        |power: i32| rows.clone().map(|(count, weight)| count as f64 * (weight / largest).powi(power)).sum::<f64>();
    sum(1) / sum(2).max(1.0) / largest
}

/// Work on a selection that is asked for many times.
#[derive(Default)]
pub(super) struct Caches {
    pub variables: Mutex<FxHashMap<String, Vec<(Binning, Variable)>>>,
    pub codings: Mutex<FxHashMap<String, Vec<Arc<Coding>>>>,
    pub counts: Mutex<CountCache>,
}

#[derive(Default)]
pub(super) struct CountCache {
    /// By the ids of the variables' codings.
    pub tables: FxHashMap<Vec<u64>, Arc<[f64]>>,
    pub cells: usize,
}

/// How the selected cells of a column map to one variable's states.
pub(super) struct Coding {
    pub id: u64,
    pub variable: Variable,
    /// `None` if the variable has no cells.
    pub column: Option<usize>,
    pub finder: StateFinder,
    pub of_code: Vec<u16>,
    /// The states of the words in a numeric column.
    pub of_word: Vec<u16>,
    /// The count in each state.
    pub totals: Vec<u64>,
    /// The count of the labels that are no state.
    pub unknown: u64,
    /// For each state, one bit a row.
    pub bits: OnceLock<Vec<u64>>,
}

pub(super) fn next_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}
