//! The sum over patterns of n × log Σₖ exp(logitₖ − logit₀), where a logit is a sum of looked-up values.
//!
//! Nearly all the time of a supervised fit is spent here.

mod abreast;
mod kernel;

use std::ops::Range;

use bnql_base::math::sort::Order;
use bnql_base::math::vector::{LANES, add, exp, larger, ln, vectorised};

pub use self::kernel::{Operand, Slots};

/// One value for each class, at `base + class × stride`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Lookup {
    pub base: u32,
    pub stride: u32,
}

impl Lookup {
    /// Stands where a pattern has nothing to look up.
    pub const NONE: Self = Self { base: u32::MAX, stride: 0 };

    pub fn at(self, class: usize) -> usize {
        self.base as usize + class * self.stride as usize
    }
}

/// A slot holds one number for each class after the first. The first slots are the leaves, and each later one combines
/// two earlier ones.
#[derive(Debug)]
pub struct Softmax {
    pub classes: usize,
    leaves: Vec<Lookup>,
    /// The leaves of each column.
    columns: Vec<Range<usize>>,
    pairs: Vec<[u32; 2]>,
    /// The slots of each pattern, `lookups` at a time.
    picks: Vec<u32>,
    pub lookups: usize,
    /// The rows of each pattern.
    pub totals: Vec<f64>,
}

impl Softmax {
    /// `patterns` holds the same number of leaves for each of `totals`. A base belongs to one column and is below
    /// `values`.
    pub fn new(classes: usize, patterns: &[Lookup], totals: Vec<f64>, values: usize) -> Self {
        let width = patterns.len() / totals.len();
        let (mut leaves, mut ranges, mut columns) = (Vec::new(), Vec::new(), Vec::new());
        // One more than each base's place in its column. The last entry is for `Lookup::NONE`.
        let mut numbers = vec![0u32; values + 1];
        for column in 0..width {
            let first = leaves.len();
            numbers[values] = 0;
            let pick = |&leaf: &Lookup| {
                let number = &mut numbers[(leaf.base as usize).min(values)];
                if *number == 0 {
                    leaves.push(leaf);
                    *number = (leaves.len() - first) as u32;
                }
                *number - 1
            };
            let picks = patterns[column..].iter().step_by(width).map(pick).collect();
            columns.push(Column { first_slot: first as u32, slots: leaves.len() - first, picks });
            ranges.push(first..leaves.len());
        }
        // Past about 64 kB a column, the slots no longer stay in the cache.
        let (columns, pairs) = merge(columns, leaves.len() as u32, 8192 / padded_width(classes));
        let picks =
            (0..totals.len()).flat_map(|at| columns.iter().map(move |column| column.first_slot + column.picks[at]));
        Self { classes, leaves, columns: ranges, pairs, picks: picks.collect(), lookups: columns.len(), totals }
    }

    /// As in [`crate::infer::LogDensity::cost`].
    pub fn cost(&self) -> f64 {
        let vectors = 0.8 + 0.2 * padded_width(self.classes) as f64;
        let each_pattern = (2 * self.totals.len()) as f64;
        vectors * (self.picks.len() + 2 * self.pairs.len()) as f64
            + each_pattern
            + (3 * self.leaves.len() * self.classes) as f64
    }

    /// Whether some pattern has nothing to look up in some column.
    pub fn has_gaps(&self) -> bool {
        self.leaves.contains(&Lookup::NONE)
    }

    /// Each leaf with the rows that look it up.
    pub fn leaf_totals(&self) -> impl Iterator<Item = (Lookup, f64)> {
        let mut totals = vec![0.0; self.leaves.len() + self.pairs.len()];
        for (picks, total) in self.picks.chunks_exact(self.lookups).zip(&self.totals) {
            picks.iter().for_each(|&slot| totals[slot as usize] += total);
        }
        for (pair, parts) in self.pairs.iter().enumerate().rev() {
            parts.iter().for_each(|&part| totals[part as usize] += totals[self.leaves.len() + pair]);
        }
        self.leaves.iter().copied().zip(totals).filter(|&(leaf, _)| leaf != Lookup::NONE)
    }

    /// Every leaf of a pattern.
    pub fn leaves_of(&self, pattern: usize, found: &mut Vec<Lookup>) {
        fn collect(softmax: &Softmax, slot: u32, found: &mut Vec<Lookup>) {
            match (slot as usize).checked_sub(softmax.leaves.len()) {
                Some(pair) => softmax.pairs[pair].into_iter().for_each(|part| collect(softmax, part, found)),
                None => found.extend(Some(softmax.leaves[slot as usize]).filter(|&leaf| leaf != Lookup::NONE)),
            }
        }
        found.clear();
        self.picks[pattern * self.lookups..][..self.lookups].iter().for_each(|&slot| collect(self, slot, found));
    }

    /// The log probability of each class in each of `patterns`, class by pattern.
    pub fn log_probabilities(&self, values: &[f64], patterns: Range<usize>) -> Vec<f64> {
        let (classes, count) = (self.classes, patterns.len());
        let value = |leaf: Lookup, class| if leaf == Lookup::NONE { 0.0 } else { values[leaf.at(class)] };
        let mut slots = Vec::with_capacity(self.leaves.len() + self.pairs.len());
        let mut logits = vec![0.0; classes * count];
        for (class, logits) in logits.chunks_exact_mut(count).enumerate().skip(1) {
            slots.clear();
            slots.extend(self.leaves.iter().map(|&leaf| value(leaf, class) - value(leaf, 0)));
            self.pairs.iter().for_each(|&[a, b]| slots.push(slots[a as usize] + slots[b as usize]));
            for (logit, picks) in
                logits.iter_mut().zip(self.picks[patterns.start * self.lookups..].chunks_exact(self.lookups))
            {
                *logit = picks.iter().map(|&slot| slots[slot as usize]).sum();
            }
        }
        vectorised(
            #[inline(always)]
            || {
                let (mut tops, mut sums) = (vec![0.0; count], vec![0.0; count]);
                for logits in logits.chunks_exact(count) {
                    tops.iter_mut().zip(logits).for_each(|(top, &logit)| *top = larger(logit, *top));
                }
                for logits in logits.chunks_exact(count) {
                    for ((sum, logit), top) in sums.iter_mut().zip(logits).zip(&tops) {
                        *sum += exp(logit - top);
                    }
                }
                for (top, &sum) in tops.iter_mut().zip(&sums) {
                    *top = -*top - ln(sum);
                }
                logits.chunks_exact_mut(count).for_each(|logits| add(logits, &tops));
            },
        );
        logits
    }
}

/// The numbers in a slot: the classes after the first, padded to a whole vector or a whole number of them.
fn padded_width(classes: usize) -> usize {
    let free = classes.saturating_sub(1);
    if free <= LANES { free.next_power_of_two() } else { free.next_multiple_of(LANES) }
}

/// One lookup for each pattern, into a run of consecutive slots.
pub(super) struct Column {
    pub first_slot: u32,
    pub slots: usize,
    /// Counted from `first_slot`.
    pub picks: Vec<u32>,
}

/// Merges columns for as long as it pays. Each combination that occurs becomes a new slot, numbered from `next_slot`;
/// the pairs of slots that they combine are returned with the columns that remain.
pub(super) fn merge(mut open: Vec<Column>, next_slot: u32, max_slots: usize) -> (Vec<Column>, Vec<[u32; 2]>) {
    const PARTNERS_TRIED: usize = 3;
    let (mut done, mut pairs) = (Vec::new(), Vec::new());
    // Narrowest last, as in building a Huffman code.
    open.order_by_key(|column| std::cmp::Reverse(column.slots));
    while let Some(narrowest) = open.pop() {
        // A combination costs more than a lookup, so it must serve a few patterns.
        let limit = (narrowest.picks.len() / 3).min(max_slots).max(narrowest.slots);
        let tries = (open.len().saturating_sub(PARTNERS_TRIED)..open.len()).rev();
        let merged = tries.filter_map(|at| Some((at, combine(&narrowest, &open[at], limit)?)));
        let Some((at, (picks, combinations))) = merged.min_by_key(|(_, (_, combinations))| combinations.len()) else {
            done.push(narrowest);
            continue;
        };
        open.remove(at);
        let column = Column { first_slot: next_slot + pairs.len() as u32, slots: combinations.len(), picks };
        pairs.extend(combinations);
        open.insert(open.partition_point(|other| other.slots > column.slots), column);
    }
    (done, pairs)
}

/// The picks and the slot pairs of two columns together, unless there are more than `limit` pairs.
fn combine(a: &Column, b: &Column, limit: usize) -> Option<(Vec<u32>, Vec<[u32; 2]>)> {
    let grid = a.slots.checked_mul(b.slots).filter(|&grid| grid <= 1 << 20 && b.slots <= limit)?;
    let mut numbers = vec![0u32; grid];
    let mut pairs = Vec::new();
    let mut picks = Vec::with_capacity(a.picks.len());
    for (&left, &right) in a.picks.iter().zip(&b.picks) {
        let number = &mut numbers[left as usize * b.slots + right as usize];
        if *number == 0 {
            if pairs.len() == limit {
                return None;
            }
            pairs.push([a.first_slot + left, b.first_slot + right]);
            *number = pairs.len() as u32;
        }
        picks.push(*number - 1);
    }
    Some((picks, pairs))
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use bnql_base::math::log_sum_exp;
    use bnql_base::random::stream;

    /// Minus the sum and its gradient at some points, taken together.
    fn accumulated(softmax: &Softmax, points: &[Vec<f64>], wants_sum: bool) -> Vec<(f64, Vec<f64>)> {
        let mut results: Vec<_> = points.iter().map(|values| (0.0, vec![0.0; values.len()], softmax.slots())).collect();
        let operands = points.iter().zip(&mut results).map(|(values, (sum, gradient, slots))| Operand {
            values,
            gradient,
            sum: wants_sum.then_some(sum),
            slots,
        });
        softmax.accumulate(-1.0, operands);
        results.into_iter().map(|(sum, gradient, _)| (sum, gradient)).collect()
    }

    #[test]
    fn points_abreast_get_exactly_what_each_would_alone() {
        let rng = &mut stream(1, "test", 0);
        let leaf = |at: usize| match rng.random_range(0..4) {
            3 => Lookup::NONE,
            state => Lookup { base: (at % 9 * 6 + state) as u32, stride: 3 },
        };
        let patterns: Vec<Lookup> = (0..9 * 301).map(leaf).collect();
        let softmax = Softmax::new(2, &patterns, (0..301).map(|at| f64::from(1 + at % 3)).collect(), 54);
        // The second point's odds would overflow.
        let points = [1.0, 500.0, 3.0, 0.1].map(|scale| (0..54).map(|_| scale * rng.random_range(-1.0..1.0)).collect());
        for (count, wants_sum) in [(2, true), (3, true), (4, true), (4, false)] {
            let alone = points[..count].chunks(1).flat_map(|point| accumulated(&softmax, point, wants_sum));
            assert_eq!(accumulated(&softmax, &points[..count], wants_sum), alone.collect::<Vec<_>>());
        }
    }

    /// Every width of the kernel, and both of its paths, against plain loops.
    #[test]
    fn the_kernel_matches_its_scalar_twin() {
        for (seed, classes) in [1, 2, 3, 4, 5, 6, 9, 10, 26].into_iter().cycle().take(90).enumerate() {
            let rng = &mut stream(seed as u64, "test", 0);
            let (width, count) = (rng.random_range(1..12), rng.random_range(1..400));
            let scale = if seed % 2 == 0 { 1.0 } else { 500.0 };
            let values: Vec<f64> = (0..width * 3 * classes).map(|_| scale * rng.random_range(-1.0..1.0)).collect();
            let leaf = |at: usize| match rng.random_range(0..4) {
                3 => Lookup::NONE,
                state => Lookup { base: (at % width * 3 * classes + state) as u32, stride: 3 },
            };
            let patterns: Vec<Lookup> = (0..width * count).map(leaf).collect();
            let totals: Vec<f64> = (0..count).map(|_| rng.random_range(1..5).into()).collect();
            let softmax = Softmax::new(classes, &patterns, totals.clone(), values.len());
            let (got, mut gradient) = accumulated(&softmax, std::slice::from_ref(&values), true).remove(0);
            let log_probabilities = softmax.log_probabilities(&values, 0..count);

            let mut expected = 0.0;
            for (at, (pattern, total)) in patterns.chunks(width).zip(totals).enumerate() {
                let present = || pattern.iter().filter(|&&leaf| leaf != Lookup::NONE);
                let logits: Vec<f64> = (0..classes).map(|k| present().map(|leaf| values[leaf.at(k)]).sum()).collect();
                let normaliser = log_sum_exp(&logits);
                expected -= total * (normaliser - logits[0]);
                for (class, logit) in logits.iter().enumerate() {
                    assert!((log_probabilities[class * count + at] - (logit - normaliser)).abs() < 1e-10);
                    let share = (logit - normaliser).exp() - f64::from(class == 0);
                    present().for_each(|leaf| gradient[leaf.at(class)] += total * share);
                }
            }
            assert!((got - expected).abs() < 1e-10 * scale * count as f64, "{classes} classes: {got} and {expected}");
            assert!(gradient.iter().all(|left| left.abs() < 1e-8), "{classes} classes");
        }
    }
}
