//! Sorting: indices by a key, and draws in linear time with the place that each came from.

use std::cmp::Ordering;

use super::vector::{extremes, vectorised};

/// Bits of the key that each of the two radix passes sorts by.
const DIGIT_BITS: u32 = 10;
const DIGITS: usize = 1 << DIGIT_BITS;

/// A value and its index before sorting.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Ranked {
    pub value: f64,
    pub index: usize,
}

/// Buffers for sorting many series of fewer than 2³² values.
///
/// Values are radix-sorted by their place on a grid of a million steps between the extremes, which separates nearly
/// all of a few thousand draws. Those that share a step are then compared.
#[derive(Default)]
pub struct Sorter {
    /// (step, index).
    keys: Vec<(u32, u32)>,
    spare: Vec<(u32, u32)>,
    sorted: Vec<Ranked>,
}

impl Sorter {
    /// The values in ascending order. Any NaN comes first or last.
    pub fn sort(&mut self, values: &[f64]) -> &[Ranked] {
        vectorised(
            #[inline(always)]
            || self.place_on_grid(values),
        );
        self.sort_keys();
        self.sorted.clear();
        let ranked = |&(_, index): &(u32, u32)| Ranked { value: values[index as usize], index: index as usize };
        self.sorted.extend(self.keys.iter().map(ranked));
        let mut start = 0;
        for step in self.keys.chunk_by(|a, b| a.0 == b.0) {
            if step.len() > 1 {
                self.sorted[start..start + step.len()].sort_unstable_by(|a, b| a.value.total_cmp(&b.value));
            }
            start += step.len();
        }
        &self.sorted
    }

    #[inline(always)]
    fn place_on_grid(&mut self, values: &[f64]) {
        let (least, most) = extremes(values);
        let scale = (DIGITS * DIGITS - 1) as f64 / (most - least);
        self.keys.resize(values.len(), (0, 0));
        if scale.is_normal() && ndarray::aview1(values).sum().is_finite() {
            // Adding 2⁵² leaves the nearest integer in the low bits, which unlike a cast runs on vectors.
            let step = |value: f64| ((value - least) * scale + (1u64 << 52) as f64).to_bits() as u32;
            for (index, (key, &value)) in self.keys.iter_mut().zip(values).enumerate() {
                *key = (step(value), index as u32);
            }
        } else {
            self.keys.iter_mut().zip(0..).for_each(|(key, index)| *key = (0, index));
        }
    }

    fn sort_keys(&mut self) {
        let digit = |step: u32, pass: usize| (step >> (pass as u32 * DIGIT_BITS)) as usize % DIGITS;
        let mut places = [[0u32; DIGITS]; 2];
        for &(step, _) in &self.keys {
            places[0][digit(step, 0)] += 1;
            places[1][digit(step, 1)] += 1;
        }
        self.spare.resize(self.keys.len(), (0, 0));
        for (pass, places) in places.iter_mut().enumerate() {
            places.iter_mut().fold(0, |start, place| start + std::mem::replace(place, start));
            let spare = self.spare.as_mut_slice();
            for &key in &self.keys {
                let place = &mut places[digit(key.0, pass)];
                spare[*place as usize] = key;
                *place += 1;
            }
            std::mem::swap(&mut self.keys, &mut self.spare);
        }
    }
}

/// Stable sorts for slices whose speed does not matter. The standard ones are compiled afresh, at great length, for
/// every type and closure; these all share one sort of indices.
pub trait Order<T> {
    fn order_by(&mut self, compare: impl Fn(&T, &T) -> Ordering);

    fn order_by_key<K: Ord>(&mut self, key: impl Fn(&T) -> K) {
        self.order_by(|a, b| key(a).cmp(&key(b)));
    }

    /// With the largest key first.
    fn order_descending(&mut self, key: impl Fn(&T) -> f64) {
        self.order_by(|a, b| key(b).total_cmp(&key(a)));
    }
}

impl<T> Order<T> for [T] {
    fn order_by(&mut self, compare: impl Fn(&T, &T) -> Ordering) {
        for (a, b) in swaps_that_sort(self.len(), &|a, b| compare(&self[a], &self[b])) {
            self.swap(a, b);
        }
    }
}

fn swaps_that_sort(length: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<(usize, usize)> {
    let (mut sources, mut swaps): (Vec<usize>, _) = ((0..length).collect(), Vec::new());
    sources.sort_by(|&a, &b| compare(a, b));
    // Each cycle of the permutation is followed once, and its places are marked as they are filled.
    for start in 0..length {
        let mut place = start;
        while sources[place] != start && sources[place] != place {
            let source = std::mem::replace(&mut sources[place], place);
            swaps.push((place, source));
            place = source;
        }
        sources[place] = place;
    }
    swaps
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_shared_sort_is_the_standard_stable_one() {
        for length in [0, 1, 2, 7, 100] {
            let mut items: Vec<(u32, u32)> = (0..length).map(|at| (at * at * 31 % 11, at)).collect();
            let mut expected = items.clone();
            expected.sort_by_key(|item| item.0);
            items.order_by_key(|item| item.0);
            assert_eq!(items, expected);
        }
    }

    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn sorts_like_a_comparison_sort(values in prop_oneof![
            prop::collection::vec(-5.0..5.0, 0..300),
            prop::collection::vec((-3..3).prop_map(f64::from), 0..50),
            prop::collection::vec(any::<f64>() | prop::num::f64::INFINITE, 0..50),
        ]) {
            let mut expected = values.clone();
            expected.sort_by(f64::total_cmp);
            let sorted = Sorter::default().sort(&values).to_vec();
            prop_assert_eq!(sorted.iter().map(|ranked| ranked.value).collect::<Vec<_>>(), expected);
            prop_assert!(sorted.iter().all(|ranked| values[ranked.index] == ranked.value));
        }
    }
}
