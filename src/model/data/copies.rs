//! Finding rows that were copied, which would be tested on themselves if they fell into different folds.
//!
//! Discrete tables repeat rows by chance, and that is no leak. Two things tell copies apart, with no model of the rows:
//! chance makes near copies as well as exact ones, and it spreads the number of times that a row occurs.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Rows;
use super::column::{Cells, Column, Meanings};

/// Fewer repeated rows than this, or than the next share of all rows, can hardly change a result.
const FEWEST: usize = 5;
const LEAST_SHARE: f64 = 0.01;
/// The repeated rows whose near copies are looked for.
const SAMPLE: usize = 500;

/// Rows with the same features, of which chance cannot explain so many.
pub struct Copies {
    /// For each row of the table, the first that has its features.
    pub groups: Vec<usize>,
    /// The stored rows that repeat an earlier one in every variable.
    pub count: usize,
}

impl Rows {
    /// A row's count says that it did occur so often, so only stored rows are compared.
    pub fn copies(&self, target: &str) -> Option<Copies> {
        let table = self.table();
        let columns: Vec<&Column> = table.all_columns.iter().filter(|column| column.is_variable()).collect();
        // A row's hash is a sum over its cells, so that one can be taken out again.
        let mut hashes = vec![0u64; table.rows];
        for (at, column) in columns.iter().enumerate() {
            hashes.iter_mut().enumerate().for_each(|(row, hash)| *hash = hash.wrapping_add(cell_hash(column, at, row)));
        }
        let mut sorted: Vec<(usize, u64)> = self.entries().map(|(row, _)| (hashes[row] as usize, row as u64)).collect();
        sorted.sort_unstable();
        let distinct: Vec<(usize, usize)> =
            sorted.chunk_by(|a, b| a.0 == b.0).map(|same| (same[0].1 as usize, same.len())).collect();
        let (count, repeated) = (self.len() - distinct.len(), || distinct.iter().filter(|(_, times)| *times > 1));
        if repeated().count() < FEWEST || (count as f64) < LEAST_SHARE * self.len() as f64 {
            return None;
        }
        let without = |at: usize, row: usize| hashes[row].wrapping_sub(cell_hash(columns[at], at, row));
        let are_isolated = || {
            let mut alone: FxHashSet<usize> = repeated().take(SAMPLE).map(|&(row, _)| row).collect();
            let sampled = alone.len();
            for at in 0..columns.len() {
                let mut met: FxHashMap<u64, usize> = alone.iter().map(|&row| (without(at, row), 0)).collect();
                for &(row, _) in &distinct {
                    met.entry(without(at, row)).and_modify(|times| *times += 1);
                }
                alone.retain(|&row| met[&without(at, row)] == 1);
            }
            3 * alone.len() > 2 * sampled
        };
        (has_spike(distinct.iter().map(|&(_, times)| times)) || are_isolated()).then(|| {
            let (class, mut firsts) = (columns.iter().position(|column| column.name == target), FxHashMap::default());
            let first = |row: usize| *firsts.entry(class.map_or(hashes[row], |at| without(at, row))).or_insert(row);
            Copies { groups: (0..table.rows).map(first).collect(), count }
        })
    }
}

/// Whether far more rows occur some number of times than once more and once less. For independent rows those numbers
/// follow a mixture of Poisson distributions, in which each is at most about 0.62 of its two neighbours' sum.
fn has_spike(times: impl Iterator<Item = usize>) -> bool {
    let mut rows = FxHashMap::<usize, f64>::default();
    times.for_each(|times| *rows.entry(times).or_default() += 1.0);
    let of = |times: usize| rows.get(&times).copied().unwrap_or(0.0);
    rows.iter().any(|(&times, &own)| times > 1 && own > of(times - 1) + of(times + 1) + 4.0 * own.sqrt())
}

fn cell_hash(column: &Column, position: usize, row: usize) -> u64 {
    let bits = match &column.cells {
        Cells::Coded { codes, meanings: Meanings::Labels { of_code, .. }, .. } => {
            of_code[codes.get(row)].map_or(u64::MAX, u64::from)
        }
        Cells::Coded { codes, meanings: Meanings::Numbers(of_code), .. } => of_code[codes.get(row)].to_bits(),
        Cells::Numbers(numbers) => numbers[row].to_bits(),
        Cells::Dropped => 0,
    };
    let mix = |bits: u64| (bits ^ bits >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    mix(mix(mix(bits).wrapping_add(position as u64 + 1)))
}
