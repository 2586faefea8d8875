//! Arithmetic on odds against the first class. Call it inside `vectorised`.
//!
//! Odds lie in chunks of draws, small enough to stay in registers while a row's factors are multiplied. The chunks of
//! the later classes follow one another, and then come those of the next draws.

use std::ops::Range;

use bnql_base::math::vector::{LANES, Real, total};

pub(super) const WIDTH: usize = 4 * LANES;

pub(super) type Chunk<T> = [T; WIDTH];
/// A first factor, and any others.
pub(super) type Factors<'a, T> = (&'a [Chunk<T>], &'a [&'a [Chunk<T>]]);
/// A class's running sums over the draws.
pub(super) type Strands<T> = [T; LANES];

#[inline(always)]
fn zip<T: Real, const N: usize>(mut a: [T; N], b: [T; N], join: impl Fn(T, T) -> T) -> [T; N] {
    for lane in 0..N {
        a[lane] = join(a[lane], b[lane]);
    }
    a
}

#[inline(always)]
fn times<T: Real>(a: Chunk<T>, b: Chunk<T>) -> Chunk<T> {
    zip(a, b, |a, b| a * b)
}

#[inline(always)]
pub(super) fn over<T: Real>(a: Chunk<T>, b: Chunk<T>) -> Chunk<T> {
    zip(a, b, |a, b| a / b)
}

#[inline(always)]
fn plus<T: Real, const N: usize>(a: [T; N], b: [T; N]) -> [T; N] {
    zip(a, b, |a, b| a + b)
}

#[inline(always)]
fn add_to_strands<T: Real>(strands: Strands<T>, chunk: Chunk<T>) -> Strands<T> {
    let parts = chunk.as_chunks::<LANES>().0;
    plus(strands, plus(plus(parts[0], parts[1]), plus(parts[2], parts[3])))
}

/// One chunk of the product of the factors.
#[inline(always)]
pub(super) fn product<T: Real>((first, others): Factors<T>, at: usize) -> Chunk<T> {
    let mut product = first[at];
    for factor in others {
        product = times(product, factor[at]);
    }
    product
}

/// Sets the later classes' `odds` in one block of draws, and returns 1 plus their sum.
#[inline(always)]
fn normaliser<T: Real>(factors: Factors<T>, block: usize, odds: &mut [Chunk<T>]) -> Chunk<T> {
    let mut sum = [T::one(); WIDTH];
    for (at, odds) in (block * odds.len()..).zip(odds) {
        *odds = product(factors, at);
        sum = plus(sum, *odds);
    }
    sum
}

/// Adds each class's probabilities in some `blocks` of draws to its `sums`. `live` is 1 for a draw and 0 for the
/// padding after the last, and `spare` has a chunk for each later class.
#[inline(always)]
pub(super) fn add_probabilities<T: Real>(
    factors: Factors<T>,
    (live, blocks): (&[Chunk<T>], Range<usize>),
    spare: &mut [Chunk<T>],
    sums: &mut [Strands<T>],
) {
    if let [mut firsts, mut seconds] = *sums {
        for block in blocks {
            let odds = product(factors, block);
            let first = over(live[block], plus(odds, [T::one(); WIDTH]));
            (firsts, seconds) = (add_to_strands(firsts, first), add_to_strands(seconds, times(odds, first)));
        }
        return sums.copy_from_slice(&[firsts, seconds]);
    }
    for block in blocks {
        let first = over(live[block], normaliser(factors, block, spare));
        sums[0] = add_to_strands(sums[0], first);
        for (sums, &odds) in sums[1..].iter_mut().zip(&*spare) {
            *sums = add_to_strands(*sums, times(odds, first));
        }
    }
}

/// The mean probabilities. Dividing by the sums' own total leaves a nearly certain class the digits of the others.
#[inline(always)]
pub(super) fn means<T: Real>(sums: &[Strands<T>], means: &mut [f64]) {
    let mut all = 0.0;
    for (mean, &sums) in means.iter_mut().zip(sums) {
        *mean = total(sums).into();
        all += *mean;
    }
    let scale = all.recip();
    means.iter_mut().for_each(|mean| *mean *= scale);
}

/// Sets the probabilities, class by draw.
#[inline(always)]
pub(super) fn probabilities(factors: Factors<f64>, spare: &mut [Chunk<f64>], draws: &mut [f64]) {
    let lanes = draws.len() / (spare.len() + 1);
    for block in 0..lanes.div_ceil(WIDTH) {
        let first = over([1.0; WIDTH], normaliser(factors, block, spare));
        store(first, &mut draws[block * WIDTH..lanes]);
        for (class, &odds) in (1..).zip(&*spare) {
            store(times(odds, first), &mut draws[class * lanes..][block * WIDTH..lanes]);
        }
    }
}

#[inline(always)]
fn store(chunk: Chunk<f64>, room: &mut [f64]) {
    match room.first_chunk_mut() {
        Some(whole) => *whole = chunk,
        None => store_last(&chunk, room),
    }
}

/// It stands apart so that the compiler does not make one slow copy of both.
#[inline(never)]
fn store_last(chunk: &[f64], room: &mut [f64]) {
    room.copy_from_slice(&chunk[..room.len()]);
}
