//! A symmetric block-diagonal matrix, built from sparse outer products.

use std::ops::Range;

/// A sparse vector, sorted by index.
pub type Sparse = Vec<(u32, f64)>;

/// Only the lower triangle of each block is kept, row by row in a square.
#[derive(Debug, Clone)]
pub struct BlockMatrix {
    pub(super) blocks: Vec<(Range<usize>, Vec<f64>)>,
    block_of: Vec<u32>,
}

impl BlockMatrix {
    /// `ends` holds the index after each block, ascending; the last is the dimension.
    pub fn zeros(ends: &[usize]) -> Self {
        let ranges = std::iter::once(&0).chain(ends).zip(ends).map(|(&start, &end)| start..end);
        let blocks: Vec<_> = ranges.map(|range| (range.clone(), vec![0.0; range.len().pow(2)])).collect();
        let block_of = blocks.iter().zip(0..).flat_map(|((range, _), index)| range.clone().map(move |_| index));
        Self { block_of: block_of.collect(), blocks }
    }

    /// From each block's square, row by row.
    pub fn of_blocks(squares: Vec<Vec<f64>>) -> Self {
        let (mut blocks, mut block_of) = (Vec::new(), Vec::new());
        for (entries, index) in squares.into_iter().zip(0..) {
            let range = block_of.len()..block_of.len() + entries.len().isqrt();
            block_of.resize(range.end, index);
            blocks.push((range, entries));
        }
        Self { blocks, block_of }
    }

    /// Adds `weight` × v vᵀ, without the entries that fall outside the blocks.
    pub fn add_outer(&mut self, weight: f64, mut vector: &[(u32, f64)]) {
        while let Some(&(first, _)) = vector.first() {
            let (range, entries) = &mut self.blocks[self.block_of[first as usize] as usize];
            let (inside, later) = vector.split_at(vector.partition_point(|&(index, _)| (index as usize) < range.end));
            for (at, &(row, value)) in inside.iter().enumerate() {
                let row = &mut entries[(row as usize - range.start) * range.len()..][..range.len()];
                for &(column, other) in &inside[..=at] {
                    row[column as usize - range.start] += weight * value * other;
                }
            }
            vector = later;
        }
    }

    /// Moves every entry `share` of the way to that of `other`, which has the same blocks.
    pub fn blend(mut self, share: f64, other: &Self) -> Self {
        for ((_, own), (_, other)) in self.blocks.iter_mut().zip(&other.blocks) {
            own.iter_mut().zip(other).for_each(|(own, other)| *own += share * (other - *own));
        }
        self
    }

    pub fn get(&self, row: usize, column: usize) -> f64 {
        let (range, entries) = &self.blocks[self.block_of[row] as usize];
        let (low, high) = (row.min(column) - range.start, row.max(column) - range.start);
        entries[high * range.len() + low]
    }
}
