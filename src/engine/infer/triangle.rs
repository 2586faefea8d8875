//! The inverse Cholesky factor of one block, laid out for fast products with a vector.

use std::sync::atomic::{Ordering, compiler_fence};

use bnql_base::math::matrix::{Columns, Matrix, inverse_cholesky, view};
use bnql_base::math::vector::{LANES, Real, total};

/// A factor with more bytes than this in single precision would fall out of the cache, so it is halved if it can be.
const CACHED_BYTES: usize = 1 << 19;
/// Up to this stiffness, entries of eight significant bits whiten the block about as well as exact ones.
const HALF_STIFFNESS: f64 = 2e6;
/// What stands for a zero in a halved factor, even below the diagonal. It is lost in the rounding of any sum.
const NEARLY_ZERO: f32 = 1e-25;

/// Eight columns of eight rows. Rounding them costs no accuracy, since the rounded entries define the change of
/// variables; it only makes the metric a little worse.
trait Tile {
    fn column(&self, column: usize) -> [f32; LANES];
}

type SingleTile = [[f32; LANES]; LANES];
/// Each number is one entry, and its trailing half is the leading half of the next.
type HalfTile = [[u32; LANES]; LANES / 2];

/// The tiles on and above the diagonal, in strips of eight columns.
#[derive(Debug)]
enum Tiles {
    Single(Vec<SingleTile>),
    Half(Vec<HalfTile>),
}

/// An upper triangular U with U Uᵀ equal to the inverse of a matrix.
#[derive(Debug)]
pub(super) struct Triangle {
    size: usize,
    tiles: Tiles,
    /// Σ (variance × precision) over the coordinates: how far the square of a relative rounding error is magnified.
    pub stiffness: f64,
}

impl Triangle {
    /// `entries` holds the lower triangle of a symmetric matrix. A singular one gets a ridge until it factors.
    pub fn new(size: usize, entries: &[f64]) -> Self {
        let mut ridges = std::iter::successors(Some(1e-12), |ridge| Some(ridge * 100.0)).take(8);
        let factor =
            |ridge: f64| inverse_cholesky(view(entries, size).t(), &|entry| entry + ridge * (1.0 + entry.abs()));
        let inverse = ridges.find_map(factor).unwrap_or_else(|| Matrix::eye(size).reversed_axes());
        let count = size.div_ceil(LANES);
        let (mut tiles, mut stiffness) = (vec![SingleTile::default(); first_tile(count)], 0.0);
        for row in 0..size {
            let own = &inverse.col(row)[row..];
            for (column, &entry) in (row..).zip(own) {
                // Slow subnormal numbers are kept out of the products.
                let entry = if entry.abs() < 1e-15 * own[0] { 0.0 } else { entry as f32 };
                tiles[first_tile(column / LANES) + row / LANES][column % LANES][row % LANES] = entry;
            }
            stiffness += entries[row * size + row] * own.iter().map(|entry| entry * entry).sum::<f64>();
        }
        let is_halved = size_of_val(&tiles[..]) > CACHED_BYTES && stiffness < HALF_STIFFNESS;
        let tiles = if is_halved { Tiles::Half(tiles.iter().map(halved).collect()) } else { Tiles::Single(tiles) };
        Self { size, tiles, stiffness }
    }

    /// The multiplications in one product.
    pub fn cells(&self) -> usize {
        first_tile(self.size.div_ceil(LANES)) * LANES * LANES
    }

    pub fn log_determinant(&self) -> f64 {
        (0..self.size).map(|at| f64::from(self.part(at / LANES, at)[at % LANES]).ln()).sum()
    }

    /// `outs` = U `vectors`, or Uᵀ `vectors`, where one vector starts every `stride` numbers. Each runs on to a
    /// multiple of eight past the block; an input must be finite there, and an output is overwritten there.
    #[inline(always)]
    pub fn multiply<T: Real>(&self, transposed: bool, vectors: &[T], outs: &mut [T], stride: usize) {
        match &self.tiles {
            Tiles::Single(tiles) => self.multiply_tiles(tiles, transposed, vectors, outs, stride),
            Tiles::Half(tiles) => self.multiply_tiles(tiles, transposed, vectors, outs, stride),
        }
    }

    #[inline(always)]
    fn multiply_tiles<T: Real>(
        &self,
        tiles: &[impl Tile],
        transposed: bool,
        vectors: &[T],
        outs: &mut [T],
        stride: usize,
    ) {
        let (strips, count) = (self.size.div_ceil(LANES), vectors.len().div_ceil(stride));
        for at in 0..strips {
            // One product starts with the strips that the other left in the cache, and each strip serves all the
            // vectors.
            let strip = if transposed { strips - 1 - at } else { at };
            let tiles = &tiles[first_tile(strip)..][..=strip];
            for start in (0..count).map(|vector| vector * stride) {
                let vector = &vectors[start..].as_chunks::<LANES>().0[..=strip];
                let out = &mut outs[start..].as_chunks_mut::<LANES>().0[..=strip];
                if transposed {
                    out[strip] = inner_products(tiles, vector);
                } else {
                    out[strip] = [T::zero(); LANES];
                    add_columns(tiles, vector[strip], out);
                }
            }
        }
    }

    /// Replaces `vector` with U⁻¹ `vector`.
    pub fn solve(&self, vector: &mut [f64]) {
        for column in (0..self.size).rev() {
            vector[column] /= f64::from(self.part(column / LANES, column)[column % LANES]);
            let found = vector[column];
            for (tile, left) in vector[..column].chunks_mut(LANES).enumerate() {
                left.iter_mut()
                    .zip(self.part(tile, column))
                    .for_each(|(left, entry)| *left -= f64::from(entry) * found);
            }
        }
    }

    /// Eight entries of a column, from its tile number `tile`.
    #[inline(always)]
    fn part(&self, tile: usize, column: usize) -> [f32; LANES] {
        match &self.tiles {
            Tiles::Single(tiles) => tiles[first_tile(column / LANES) + tile].column(column % LANES),
            Tiles::Half(tiles) => tiles[first_tile(column / LANES) + tile].column(column % LANES),
        }
    }
}

impl Tile for SingleTile {
    #[inline(always)]
    fn column(&self, column: usize) -> [f32; LANES] {
        self[column]
    }
}

impl Tile for HalfTile {
    #[inline(always)]
    fn column(&self, column: usize) -> [f32; LANES] {
        let (pairs, mut entries) = (self[column / 2], [0.0; LANES]);
        for lane in 0..LANES {
            entries[lane] = f32::from_bits(if column.is_multiple_of(2) { pairs[lane] } else { pairs[lane] << 16 });
        }
        entries
    }
}

fn halved(tile: &SingleTile) -> HalfTile {
    let pair = |first: f32, second: f32| {
        let trailing = (second.to_bits() + 0x8000) >> 16;
        // The nearest number that ends so. Next to zero it would be subnormal, and slow.
        let first = if trailing == 0 { first } else { first.abs().max(NEARLY_ZERO).copysign(first) };
        (first.to_bits() + 0x8000 - trailing) & 0xffff_0000 | trailing
    };
    std::array::from_fn(|at| std::array::from_fn(|lane| pair(tile[2 * at][lane], tile[2 * at + 1][lane])))
}

/// Where a strip starts.
#[inline(always)]
fn first_tile(strip: usize) -> usize {
    strip * (strip + 1) / 2
}

/// Adds a strip's columns to `out`, each times its factor.
#[inline(always)]
fn add_columns<T: Real>(tiles: &[impl Tile], factors: [T; LANES], out: &mut [[T; LANES]]) {
    for (tile, out) in tiles.iter().zip(out) {
        one_tile_at_a_time();
        // Two sums halve the chain of dependent operations.
        let (mut even, mut odd) = (*out, [T::zero(); LANES]);
        for column in 0..LANES / 2 {
            even = add_product(even, tile.column(2 * column), [factors[2 * column]; LANES]);
            odd = add_product(odd, tile.column(2 * column + 1), [factors[2 * column + 1]; LANES]);
        }
        *out = add_product(even, [1.0; LANES], odd);
    }
}

/// The inner product of each of a strip's columns with `vector`.
#[inline(always)]
fn inner_products<T: Real>(tiles: &[impl Tile], vector: &[[T; LANES]]) -> [T; LANES] {
    let (mut sums, mut products) = ([[T::zero(); LANES]; LANES], [T::zero(); LANES]);
    for (tile, &part) in tiles.iter().zip(vector) {
        one_tile_at_a_time();
        for (column, sum) in sums.iter_mut().enumerate() {
            *sum = add_product(*sum, tile.column(column), part);
        }
    }
    for column in 0..LANES {
        products[column] = total(sums[column]);
    }
    products
}

/// Without this fence, which costs nothing, the compiler spreads its vectors across the tiles and is several times
/// slower.
#[inline(always)]
fn one_tile_at_a_time() {
    compiler_fence(Ordering::SeqCst);
}

#[inline(always)]
fn add_product<T: Real>(mut sum: [T; LANES], entries: [f32; LANES], factors: [T; LANES]) -> [T; LANES] {
    for lane in 0..LANES {
        sum[lane] = factors[lane].mul_add(entries[lane].into(), sum[lane]);
    }
    sum
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use bnql_base::math::vector::{dot, vectorised};
    use bnql_base::random::stream;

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
                triangle.multiply(true, &vector, &mut half, size + LANES);
                triangle.multiply(false, &half, &mut solution, size + LANES);
            });
            for row in 0..size {
                let back: f64 = (0..size).map(|j| entries[row.max(j) * size + row.min(j)] * solution[j]).sum();
                assert!((back - vector[row]).abs() < 1e-6);
            }
            triangle.solve(&mut solution);
            assert!((0..size).all(|at| (solution[at] - half[at]).abs() < 1e-14));
        }
    }

    #[test]
    fn a_halved_factor_is_still_an_exact_change_of_variables() {
        let (size, stride, rng) = (523, 536, &mut stream(1, "test", 0));
        let mut entries: Vec<f64> = (0..size * size).map(|_| rng.random_range(-0.5..0.5)).collect();
        (0..size).for_each(|at| entries[at * size + at] += 30.0);
        let triangle = Triangle::new(size, &entries);
        assert!(matches!(triangle.tiles, Tiles::Half(_)));
        let vectors: Vec<f64> = (0..2 * stride).map(|at| f64::from(at % stride < size) * rng.random::<f64>()).collect();
        let (mut forward, mut backward) = (vectors.clone(), vectors.clone());
        triangle.multiply(false, &vectors, &mut forward, stride);
        triangle.multiply(true, &vectors, &mut backward, stride);
        let (a, b) = (&vectors[..size], &vectors[stride..][..size]);
        assert!((dot(&forward[..size], b) - dot(a, &backward[stride..])).abs() < 1e-10);
        triangle.solve(&mut forward[..size]);
        assert!(forward.iter().zip(a).all(|(found, given)| (found - given).abs() < 1e-12));
    }
}
