//! The inverse Cholesky factor of one block, laid out for fast products with a vector.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::triangular_inverse::invert_lower_triangular;
use faer::{Mat, Par};

use crate::math::vector::LANES;

/// Eight columns of eight rows. Single precision halves the memory traffic and costs no accuracy: the rounded entries
/// define the change of variables, and all arithmetic on them is in double precision.
type Tile = [[f32; LANES]; LANES];

/// An upper triangular U with U Uᵀ equal to the inverse of a matrix.
#[derive(Debug)]
pub(super) struct Triangle {
    size: usize,
    /// The tiles of U on and above the diagonal, row by row.
    upper: Vec<Tile>,
    /// The tiles of Uᵀ on and below it.
    lower: Vec<Tile>,
    pub log_determinant: f64,
}

impl Triangle {
    /// `entries` holds the lower triangle of a symmetric matrix. A singular one gets a ridge until it factors.
    pub fn new(size: usize, entries: &[f64]) -> Self {
        let ridges = std::iter::successors(Some(1e-12), |ridge| Some(ridge * 100.0)).take(8);
        let mut inverse = Mat::<f64>::identity(size, size);
        if let Some(factor) = ridges.into_iter().find_map(|ridge| cholesky(size, entries, ridge)) {
            invert_lower_triangular(inverse.as_mut(), factor.as_ref(), Par::Seq);
        }
        let entry = |row, column| if column <= row && row < size { inverse[(row, column)] as f32 } else { 0.0 };
        let tile = |row: usize, column: usize, entry: &dyn Fn(usize, usize) -> f32| -> Tile {
            std::array::from_fn(|j| std::array::from_fn(|i| entry(row * LANES + i, column * LANES + j)))
        };
        let tiles = size.div_ceil(LANES);
        let (mut upper, mut lower) = (Vec::new(), Vec::new());
        for row in 0..tiles {
            upper.extend((row..tiles).map(|column| tile(row, column, &|i, j| entry(j, i))));
            lower.extend((0..=row).map(|column| tile(row, column, &entry)));
        }
        let log_determinant = (0..size).map(|at| f64::from(entry(at, at)).ln()).sum();
        Self { size, upper, lower, log_determinant }
    }

    /// The multiplications in one product.
    pub fn cells(&self) -> usize {
        self.upper.len() * LANES * LANES
    }

    /// `out` = U `vector`, or Uᵀ `vector`. Both slices run on to a multiple of eight past the block; the input must be
    /// finite there, and the output is overwritten there.
    #[inline(always)]
    pub fn multiply(&self, transposed: bool, vector: &[f64], out: &mut [f64]) {
        let count = self.size.div_ceil(LANES);
        let (vector, out) = (&vector.as_chunks::<LANES>().0[..count], &mut out.as_chunks_mut::<LANES>().0[..count]);
        let mut tiles = if transposed { &self.lower[..] } else { &self.upper[..] };
        for (row, out) in out.iter_mut().enumerate() {
            let part = if transposed { &vector[..=row] } else { &vector[row..] };
            let mut sums = [[0.0; LANES]; 4];
            for (tile, part) in tiles.iter().zip(part) {
                for column in 0..LANES {
                    let sum = &mut sums[column % 4];
                    *sum = std::array::from_fn(|i| f64::from(tile[column][i]).mul_add(part[column], sum[i]));
                }
            }
            *out = std::array::from_fn(|i| (sums[0][i] + sums[1][i]) + (sums[2][i] + sums[3][i]));
            tiles = &tiles[part.len()..];
        }
    }

    /// Replaces `vector` with U⁻¹ `vector`.
    pub fn solve(&self, vector: &mut [f64]) {
        for column in (0..self.size).rev() {
            // Column `column` of U is that row of Uᵀ.
            let tiles = &self.lower[column / LANES * (column / LANES + 1) / 2..];
            let entry = |row: usize| f64::from(tiles[row / LANES][row % LANES][column % LANES]);
            vector[column] /= entry(column);
            for row in 0..column {
                vector[row] -= entry(row) * vector[column];
            }
        }
    }
}

fn cholesky(size: usize, entries: &[f64], ridge: f64) -> Option<Mat<f64>> {
    let mut matrix = Mat::from_fn(size, size, |row, column| entries[row * size + column]);
    for at in 0..size {
        matrix[(at, at)] += ridge * (1.0 + matrix[(at, at)].abs());
    }
    let mut memory = MemBuffer::new(cholesky_in_place_scratch::<f64>(size, Par::Seq, Default::default()));
    let stack = MemStack::new(&mut memory);
    cholesky_in_place(matrix.as_mut(), Default::default(), Par::Seq, stack, Default::default()).ok()?;
    Some(matrix)
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::math::vector::vectorised;
    use crate::random::stream;

    #[test]
    fn the_products_invert_the_matrix_and_agree_with_the_scalar_solver() {
        for size in [1, 7, 8, 9, 30] {
            let rng = &mut stream(1, "test", size as u64);
            let mut entries: Vec<f64> = (0..size * size).map(|_| rng.random_range(-0.5..0.5)).collect();
            (0..size).for_each(|at| entries[at * size + at] += size as f64);
            let triangle = Triangle::new(size, &entries);
            let vector: Vec<f64> = (0..size + LANES).map(|_| rng.random()).collect();
            let (mut half, mut solution) = (vec![0.0; size + LANES], vec![0.0; size + LANES]);
            vectorised(|| {
                triangle.multiply(true, &vector, &mut half);
                triangle.multiply(false, &half, &mut solution);
            });
            for row in 0..size {
                let back: f64 = (0..size).map(|j| entries[row.max(j) * size + row.min(j)] * solution[j]).sum();
                assert!((back - vector[row]).abs() < 1e-6);
            }
            triangle.solve(&mut solution);
            assert!((0..size).all(|at| (solution[at] - half[at]).abs() < 1e-14));
        }
    }
}
