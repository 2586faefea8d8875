//! Arithmetic on odds against the first class, which lie later class by lane. Call it inside `vectorised`.

use crate::math::vector::{Real, total};

/// Independent running sums, enough to fill the vector units in either precision.
const STRANDS: usize = 16;

/// Sets `out` to the product of the factors, four at a time to spare loads and stores.
#[inline(always)]
pub(super) fn product<'a, T: Real>(mut factors: impl Iterator<Item = &'a [T]>, out: &mut [T]) {
    let length = out.len();
    match factors.next() {
        Some(first) => out.copy_from_slice(first),
        None => return out.fill(T::one()),
    }
    loop {
        match [factors.next(), factors.next(), factors.next(), factors.next()] {
            [Some(a), Some(b), Some(c), Some(d)] => {
                let (a, b, c, d) = (&a[..length], &b[..length], &c[..length], &d[..length]);
                for at in 0..length {
                    out[at] *= (a[at] * b[at]) * (c[at] * d[at]);
                }
            }
            rest => {
                for factor in rest.into_iter().flatten() {
                    multiply(out, factor);
                }
                return;
            }
        }
    }
}

#[inline(always)]
pub(super) fn multiply<T: Real>(odds: &mut [T], factor: &[T]) {
    for (odds, &factor) in odds.iter_mut().zip(factor) {
        *odds *= factor;
    }
}

#[inline(always)]
pub(super) fn divide<T: Real>(odds: &mut [T], factor: &[T]) {
    for (odds, &factor) in odds.iter_mut().zip(factor) {
        *odds /= factor;
    }
}

/// Turns odds into probabilities, and sets `first` to those of the first class.
#[inline(always)]
pub(super) fn normalise<T: Real>(first: &mut [T], later: &mut [T]) {
    if later.len() == first.len() {
        for (first, odds) in first.iter_mut().zip(later) {
            *first = (T::one() + *odds).recip();
            *odds *= *first;
        }
        return;
    }
    first.fill(T::one());
    for class in later.chunks_exact(first.len()) {
        first.iter_mut().zip(class).for_each(|(sum, &odds)| *sum += odds);
    }
    first.iter_mut().for_each(|sum| *sum = sum.recip());
    for class in later.chunks_exact_mut(first.len()) {
        multiply(class, first);
    }
}

/// Sets each class's mean probability under the odds `a` × `b`. `spare` has room for every class and lane.
#[inline(always)]
pub(super) fn mean_probabilities<T: Real>(a: &[T], b: &[T], spare: &mut [T], means: &mut [f64]) {
    let lanes = spare.len() / means.len();
    if let ([first, second], true) = (&mut *means, lanes.is_multiple_of(STRANDS)) {
        let (mut firsts, mut seconds) = ([T::zero(); STRANDS], [T::zero(); STRANDS]);
        for (a, b) in a.as_chunks::<STRANDS>().0.iter().zip(b.as_chunks::<STRANDS>().0) {
            for lane in 0..STRANDS {
                let odds = a[lane] * b[lane];
                let share = (T::one() + odds).recip();
                firsts[lane] += share;
                seconds[lane] = odds.mul_add(share, seconds[lane]);
            }
        }
        (*first, *second) = (total(firsts).into(), total(seconds).into());
    } else {
        let (first, later) = spare.split_at_mut(lanes);
        later.iter_mut().zip(a.iter().zip(b)).for_each(|(odds, (&a, &b))| *odds = a * b);
        normalise(first, later);
        for (mean, class) in means.iter_mut().zip(spare.chunks_exact(lanes)) {
            *mean = sum(class);
        }
    }
    // Dividing by their own total leaves a nearly certain class the digits of the others.
    let scale = means.iter().sum::<f64>().recip();
    means.iter_mut().for_each(|mean| *mean *= scale);
}

#[inline(always)]
fn sum<T: Real>(values: &[T]) -> f64 {
    let (chunks, rest) = values.as_chunks::<STRANDS>();
    let mut strands = [T::zero(); STRANDS];
    for chunk in chunks {
        for lane in 0..STRANDS {
            strands[lane] += chunk[lane];
        }
    }
    rest.iter().fold(total(strands), |sum, &value| sum + value).into()
}
