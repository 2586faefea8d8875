//! Exponentials, logarithms and sums that compile to vector instructions.
//!
//! The functions here are branch-free and always inlined. A loop over them inside [`vectorised`] is compiled once for
//! each instruction set, and the best one is chosen at run time.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

/// The width that short arrays are padded to.
pub const LANES: usize = 8;

/// Either precision, for the kernels that are twice as fast where single precision is enough.
pub trait Real: ndarray::NdFloat + From<f32> + Into<f64> + Default {
    fn nearest(value: f64) -> Self;
}

impl Real for f32 {
    #[inline(always)]
    fn nearest(value: f64) -> Self {
        value as f32
    }
}

impl Real for f64 {
    #[inline(always)]
    fn nearest(value: f64) -> Self {
        value
    }
}

/// Runs `work` with the widest vector instructions of this processor. Mark the closure `#[inline(always)]`.
#[inline(always)]
pub fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    pulp::Arch::new().dispatch(work)
}

/// e^x to a few units in the last place. Results below 1e-307 are flushed to zero.
#[inline(always)]
pub fn exp(x: f64) -> f64 {
    // Adding 1.5 × 2^52 rounds to an integer and leaves that integer in the low bits.
    const ROUND: f64 = 6_755_399_441_055_744.0;
    const LN_2_LOW: f64 = 2.319_046_813_846_299_6e-17;
    const TAYLOR: [f64; 13] = {
        let (mut terms, mut n) = ([1.0; 13], 1);
        while n < 13 {
            terms[n] = terms[n - 1] / n as f64;
            n += 1;
        }
        terms
    };
    let shifted = x.mul_add(LOG2_E, ROUND);
    let power = shifted - ROUND;
    let rest = power.mul_add(-LN_2_LOW, power.mul_add(-LN_2, x));
    let scale = f64::from_bits(shifted.to_bits().wrapping_add(1023) << 52);
    let value = polynomial(rest, &TAYLOR) * scale;
    let value = if x < -707.0 { 0.0 } else { value };
    if x > 709.0 { f64::INFINITY } else { value }
}

#[inline(always)]
pub fn exponentiate(values: &mut [f64]) {
    for value in values {
        *value = exp(*value);
    }
}

/// The logarithm of a finite `x` that is not negative. Subnormal numbers count as zero.
#[inline(always)]
pub fn ln(x: f64) -> f64 {
    const TWO_TO_52: f64 = 4_503_599_627_370_496.0;
    const ATANH: [f64; 10] = {
        let (mut terms, mut n) = ([0.0; 10], 0);
        while n < 10 {
            terms[n] = 2.0 / (2 * n + 1) as f64;
            n += 1;
        }
        terms
    };
    // Split x into 2^power × mantissa, with the mantissa between √½ and √2.
    let bits = x.to_bits().wrapping_add(1f64.to_bits() - FRAC_1_SQRT_2.to_bits());
    let power = f64::from_bits(TWO_TO_52.to_bits() | (bits >> 52)) - (TWO_TO_52 + 1023.0);
    let mantissa = f64::from_bits((bits & ((1 << 52) - 1)) + FRAC_1_SQRT_2.to_bits());
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    let value = power.mul_add(LN_2, ratio * polynomial(ratio * ratio, &ATANH));
    if x < f64::MIN_POSITIVE { f64::NEG_INFINITY } else { value }
}

/// Horner's rule on the even and the odd terms apart, which halves the chain of dependent operations.
#[inline(always)]
fn polynomial<const N: usize>(x: f64, terms: &[f64; N]) -> f64 {
    let square = x * x;
    let mut halves = [0.0; 2];
    halves[(N - 1) % 2] = terms[N - 1];
    halves[N % 2] = terms[N - 2];
    for n in (0..N - 2).rev() {
        halves[n % 2] = halves[n % 2].mul_add(square, terms[n]);
    }
    halves[1].mul_add(x, halves[0])
}

/// The larger of two numbers that are not NaN, in one instruction.
#[inline(always)]
pub fn larger(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

/// The least and the greatest value.
#[inline(always)]
pub fn extremes(values: &[f64]) -> (f64, f64) {
    (extreme::<false>(values), extreme::<true>(values))
}

/// Found in independent lanes, so that the loop runs on vectors.
#[inline(always)]
fn extreme<const GREATEST: bool>(values: &[f64]) -> f64 {
    let further =
        |held: f64, value: f64| if (GREATEST && value > held) || (!GREATEST && value < held) { value } else { held };
    let start = if GREATEST { f64::NEG_INFINITY } else { f64::INFINITY };
    let (mut found, (chunks, rest)) = ([start; 2 * LANES], values.as_chunks::<{ 2 * LANES }>());
    for chunk in chunks {
        for lane in 0..2 * LANES {
            found[lane] = further(found[lane], chunk[lane]);
        }
    }
    // Otherwise the order of this last step leaks into the loop, and fills it with shuffles.
    std::hint::black_box(found).iter().chain(rest).copied().fold(start, further)
}

/// The inner product, summed in eight strands.
#[inline(always)]
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a, a_tail), (b, b_tail)) = (a.as_chunks::<LANES>(), b[..a.len()].as_chunks::<LANES>());
    let mut strands = [0.0; LANES];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..LANES {
            strands[lane] = a[lane].mul_add(b[lane], strands[lane]);
        }
    }
    total(strands) + a_tail.iter().zip(b_tail).map(|(a, b)| a * b).sum::<f64>()
}

/// The sum of an array whose length is a power of two, by halving.
#[inline(always)]
pub fn total<T: Real, const N: usize>(mut lanes: [T; N]) -> T {
    let mut half = N / 2;
    while half > 0 {
        for lane in 0..half {
            lanes[lane] += lanes[lane + half];
        }
        half /= 2;
    }
    lanes[0]
}

/// `to += from`.
#[inline(always)]
pub fn add(to: &mut [f64], from: &[f64]) {
    for (to, from) in to.iter_mut().zip(from) {
        *to += from;
    }
}

/// Adds to each row of `sums` its cell of `table`. A row and a cell each hold `width` numbers.
#[inline(always)]
pub fn add_cells<Cell: Copy + Into<u32>>(sums: &mut [f64], table: &[f64], cells: &[Cell], width: usize) {
    #[inline(always)]
    fn each<Cell: Copy + Into<u32>>(sums: &mut [f64], table: &[f64], cells: &[Cell], width: usize) {
        for (sums, &cell) in sums.chunks_exact_mut(width).zip(cells) {
            add(sums, &table[cell.into() as usize * width..][..width]);
        }
    }
    // The usual widths are compiled apart, which unrolls their inner loops.
    match width {
        1 => each(sums, table, cells, 1),
        2 => each(sums, table, cells, 2),
        3 => each(sums, table, cells, 3),
        4 => each(sums, table, cells, 4),
        _ => each(sums, table, cells, width),
    }
}

/// `to += scale × from`.
#[inline(always)]
pub fn add_scaled(to: &mut [f64], scale: f64, from: &[f64]) {
    for (to, from) in to.iter_mut().zip(from) {
        *to += scale * from;
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    fn apply(function: impl Fn(f64) -> f64, values: &[f64]) -> Vec<f64> {
        vectorised(
            #[inline(always)]
            || values.iter().map(|&x| function(x)).collect(),
        )
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn exp_matches_its_scalar_twin(values in vec(-707.0..709.0f64, 0..40)) {
            for (got, x) in apply(exp, &values).into_iter().zip(values) {
                prop_assert!((got / x.exp() - 1.0).abs() < 4.0 * f64::EPSILON);
            }
        }

        #[test]
        fn ln_matches_its_scalar_twin(powers in vec(prop_oneof![-700.0..700.0f64, -1e-3..1e-3f64], 0..40)) {
            let values: Vec<f64> = powers.into_iter().map(f64::exp).collect();
            for (got, x) in apply(ln, &values).into_iter().zip(values) {
                prop_assert!((got - x.ln()).abs() <= 4.0 * f64::EPSILON * x.ln().abs());
            }
        }

        #[test]
        fn dot_matches_its_scalar_twin(pairs in vec((-1.0..1.0f64, -1.0..1.0f64), 0..40)) {
            let (a, b): (Vec<f64>, Vec<f64>) = pairs.iter().copied().unzip();
            let plain: f64 = pairs.iter().map(|(a, b)| a * b).sum();
            prop_assert!((vectorised(|| dot(&a, &b)) - plain).abs() < 1e-13);
        }
    }

    #[test]
    fn the_ends_of_the_range_are_exact() {
        assert_eq!(apply(exp, &[f64::NEG_INFINITY, -1e5, 0.0, 1e5]), [0.0, 0.0, 1.0, f64::INFINITY]);
        assert_eq!(apply(ln, &[0.0, 1.0]), [f64::NEG_INFINITY, 0.0]);
    }
}
