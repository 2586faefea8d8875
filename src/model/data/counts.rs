//! Contingency tables.

use std::sync::Arc;

use bnql_base::diagnostic::{Error, Result};
use bnql_base::limits;
use bnql_base::parallel::lock;

use super::block::MISSING;
use super::byte_search::matches;
use super::rows::{Coding, CountCache, Rows};
use crate::ir::Variable;

/// Counting fewer rows than this again is as quick as looking the table up.
const FEWEST_ROWS_CACHED: usize = 1000;
const MOST_CELLS_CACHED: usize = 4_000_000;
/// A table with more cells is counted faster row by row than by one pass over bit sets for each cell.
const MOST_CELLS_BY_BITS: usize = 200;
const MOST_STATES_BY_BITS: usize = 32;
/// Bounds the memory of one variable's bit sets to 2 MB.
const MOST_BITS: usize = 16 << 20;

impl Rows {
    /// The contingency table of the rows complete in `variables`, the last changing fastest. It adds up their
    /// masses, and is fast and cached.
    pub fn counts(&self, variables: &[&Variable]) -> Result<Arc<[f64]>> {
        let cells = variables.iter().try_fold(1usize, |cells, variable| cells.checked_mul(variable.size()));
        let cells = cells.filter(|&cells| cells <= limits::TABLE_CELLS).ok_or_else(|| {
            let (count, limit) = (variables.len(), limits::TABLE_CELLS);
            Error::limit(format!("a table of counts over {count} variables passes the limit of {limit} cells"))
        })?;
        let codings = variables.iter().map(|variable| self.coding(variable)).collect::<Result<Vec<_>>>()?;
        if self.len() < FEWEST_ROWS_CACHED {
            return Ok(self.count(&codings, cells));
        }
        let key: Vec<u64> = codings.iter().map(|coding| coding.id).collect();
        if let Some(table) = lock(&self.caches().counts).tables.get(&key) {
            return Ok(table.clone());
        }
        let table = self.count(&codings, cells);
        let mut cached = lock(&self.caches().counts);
        if cached.cells > MOST_CELLS_CACHED {
            *cached = CountCache::default();
        }
        // An entry's key and bookkeeping weigh about as much as 16 cells.
        cached.cells += cells + 16;
        cached.tables.insert(key, table.clone());
        Ok(table)
    }

    /// The mass of the rows in which a variable is not missing.
    pub fn present(&self, variable: &Variable) -> Result<f64> {
        Ok(self.counts(&[variable])?.iter().sum())
    }

    fn count(&self, codings: &[Arc<Coding>], cells: usize) -> Arc<[f64]> {
        let is_narrow =
            |coding: &Arc<Coding>| coding.variable.size() <= MOST_STATES_BY_BITS.min(MOST_BITS / self.len());
        let suits_bits = self.occurrences().is_none()
            && self.len() > 0
            && (1..=MOST_CELLS_BY_BITS).contains(&cells)
            && codings.iter().all(is_narrow);
        let counts = match codings {
            _ if self.is_weighted() => return self.count_by_rows(codings, cells),
            [] => vec![self.total()],
            [only] => only.totals.clone(),
            _ if suits_bits => self.count_by_bits(codings, cells),
            _ => return self.count_by_rows(codings, cells),
        };
        counts.into_iter().map(|count| count as f64).collect()
    }

    fn count_by_rows(&self, codings: &[Arc<Coding>], cells: usize) -> Arc<[f64]> {
        // Incomplete rows go to one more cell, past the end.
        let (mut counts, spare, mut masses) = (vec![0.0; cells + 1], cells as u32, self.masses());
        let (mut states, mut places) = (Vec::new(), Vec::new());
        for run in self.runs(4096) {
            places.clear();
            places.resize(run.len(), 0u32);
            for coding in codings {
                self.code_run(coding, run.clone(), &mut states);
                let size = coding.variable.size() as u32;
                for (place, &state) in places.iter_mut().zip(&states) {
                    let next = place.wrapping_mul(size).wrapping_add(state.into());
                    *place = if state == MISSING || *place == spare { spare } else { next };
                }
            }
            match self.occurrences().is_some() || self.is_weighted() {
                true => places.iter().zip(&mut masses).for_each(|(&at, mass)| counts[at as usize] += mass),
                false => places.iter().for_each(|&at| counts[at as usize] += 1.0),
            }
        }
        counts[..cells].into()
    }

    fn count_by_bits(&self, codings: &[Arc<Coding>], cells: usize) -> Vec<u64> {
        const CHUNK: usize = 512;
        let words = self.len().div_ceil(64);
        let sets: Vec<&[u64]> =
            codings.iter().map(|coding| &coding.bits.get_or_init(|| self.bit_sets(coding))[..]).collect();
        let mut counts = vec![0; cells];
        let Some((last, leading)) = sets.split_last() else { return counts };
        let mut shared = vec![0u64; words.min(CHUNK)];
        // Inside `dispatch` the compiler may use the processor's own population count.
        pulp::Arch::new().dispatch(
            #[inline(always)]
            || {
                for start in (0..words).step_by(CHUNK) {
                    let shared = &mut shared[..CHUNK.min(words - start)];
                    for (mut row, counts) in counts.chunks_mut(last.len() / words).enumerate() {
                        shared.fill(u64::MAX);
                        for set in leading.iter().rev() {
                            let size = set.len() / words;
                            shared
                                .iter_mut()
                                .zip(&set[row % size * words + start..])
                                .for_each(|(all, bits)| *all &= bits);
                            row /= size;
                        }
                        for (count, set) in counts.iter_mut().zip(last.chunks(words)) {
                            for (all, bits) in shared.iter().zip(&set[start..]) {
                                *count += u64::from((all & bits).count_ones());
                            }
                        }
                    }
                }
            },
        );
        counts
    }

    /// For each state in turn, one bit a row.
    fn bit_sets(&self, coding: &Coding) -> Vec<u64> {
        let (size, words) = (coding.variable.size(), self.len().div_ceil(64));
        let (mut sets, mut states) = (vec![0; size * words], Vec::new());
        for run in self.runs(4096) {
            self.code_run(coding, run.clone(), &mut states);
            for (states, word) in states.chunks(64).zip(run.start / 64..) {
                // The low byte of `MISSING` is no state of so narrow a variable.
                let mut bytes = [[MISSING as u8; 8]; 8];
                bytes.as_flattened_mut().iter_mut().zip(states).for_each(|(byte, &state)| *byte = state as u8);
                for state in 0..size {
                    sets[state * words + word] = u64::from_le_bytes(bytes.map(|eight| matches(eight, state as u8)));
                }
            }
        }
        sets
    }
}
