//! The value and gradient of a [`Softmax`], with vector instructions and no allocation.
//!
//! Usually the exponentials are taken of the leaves alone, and patterns multiply them. When a product could overflow,
//! patterns add logits instead and take their own exponentials.

use bnql_base::math::aligned::Aligned;
use bnql_base::math::vector::{LANES, dot, exp, exponentiate, larger, ln, total, vectorised};

use super::{Lookup, Softmax, padded_width};

/// Patterns handled at a time, so that their odds stay in the nearest cache between the passes.
pub(super) const BLOCK: usize = 64;
/// The logit of a padding lane.
const NEVER: f64 = -1e30;
/// Products of odds are safe while no logit can pass this.
pub(super) const SAFE_LOGIT: f64 = 600.0;

/// One thread's buffers.
pub struct Slots {
    pub(super) values: Aligned,
    adjoints: Aligned,
    odds: Aligned,
    /// Room for several points, if this one has ever led them.
    pub(super) abreast: Aligned,
}

/// One point's values, and what its results are added to.
pub struct Operand<'a> {
    pub values: &'a [f64],
    pub gradient: &'a mut [f64],
    /// None spares the logarithms, where only the gradient is wanted.
    pub sum: Option<&'a mut f64>,
    pub slots: &'a mut Slots,
}

impl Operand<'_> {
    pub(super) fn add_to_sum(&mut self, part: f64) {
        self.sum.iter_mut().for_each(|sum| **sum += part);
    }
}

impl Softmax {
    pub fn slots(&self) -> Slots {
        let width = padded_width(self.classes);
        // A power of two, so that a mask can stand in for the bounds check.
        let length = ((self.leaves.len() + self.pairs.len()) * width).next_power_of_two();
        let [values, adjoints, odds] = [length, length, BLOCK * width].map(Aligned::zeros);
        Slots { values, adjoints, odds, abreast: Aligned::default() }
    }

    /// Adds `sign` times the sum and its gradient to each of at most [`Self::points_at_once`] operands. Either all of
    /// them want the sum, or none does.
    pub fn accumulate<'a>(&self, sign: f64, mut operands: impl Iterator<Item = Operand<'a>>) {
        match std::array::from_fn(|_| operands.next()) {
            [Some(mut only), None, _, _] => self.accumulate_one(sign, &mut only),
            [first, second, None, _] => self.accumulate_abreast(sign, [first, second]),
            all => self.accumulate_abreast(sign, all),
        }
    }

    pub(super) fn accumulate_one(&self, sign: f64, operand: &mut Operand) {
        let Operand { values, gradient, sum, slots } = operand;
        let (width, wants_sum) = (padded_width(self.classes), sum.is_some());
        let highest = self.load_leaves(values, &mut slots.values);
        let sum = match (width, highest < SAFE_LOGIT) {
            (1, true) => self.run_unrolled::<1>(slots, wants_sum),
            (2, true) => self.run_unrolled::<2>(slots, wants_sum),
            (4, true) => self.run_unrolled::<4>(slots, wants_sum),
            (_, true) => self.run::<LANES, 0, true>(slots, wants_sum),
            (1, false) => self.run::<1, 0, false>(slots, wants_sum),
            (2, false) => self.run::<2, 0, false>(slots, wants_sum),
            (4, false) => self.run::<4, 0, false>(slots, wants_sum),
            (_, false) => self.run::<LANES, 0, false>(slots, wants_sum),
        };
        for (&leaf, adjoints) in self.leaves.iter().zip(slots.adjoints.chunks_exact(width)) {
            if leaf != Lookup::NONE {
                let mut all = 0.0;
                for (class, adjoint) in (1..self.classes).zip(adjoints) {
                    gradient[leaf.at(class)] += sign * adjoint;
                    all += adjoint;
                }
                gradient[leaf.at(0)] -= sign * all;
            }
        }
        operand.add_to_sum(sign * sum);
    }

    /// Fills the leaves' slots with logits against the first class, and returns a bound on any pattern's logit.
    pub(super) fn load_leaves(&self, values: &[f64], slots: &mut [f64]) -> f64 {
        // A constant number of classes unrolls.
        match self.classes {
            2 => self.load_leaves_of(2, values, slots),
            classes => self.load_leaves_of(classes, values, slots),
        }
    }

    #[inline(always)]
    fn load_leaves_of(&self, classes: usize, values: &[f64], slots: &mut [f64]) -> f64 {
        let width = padded_width(classes);
        let mut bound = 0.0;
        for column in &self.columns {
            let mut highest = 0.0;
            for (&leaf, slot) in
                self.leaves[column.clone()].iter().zip(slots[column.start * width..].chunks_exact_mut(width))
            {
                let (used, padding) = slot.split_at_mut(classes - 1);
                for (class, logit) in (1..).zip(used) {
                    *logit = if leaf == Lookup::NONE { 0.0 } else { values[leaf.at(class)] - values[leaf.at(0)] };
                    highest = larger(*logit, highest);
                }
                padding.iter_mut().for_each(|logit| *logit = NEVER);
            }
            bound += highest;
        }
        bound
    }

    /// With narrow slots the loop over a pattern's lookups costs as much as its body, so the usual counts are unrolled.
    fn run_unrolled<const W: usize>(&self, slots: &mut Slots, wants_sum: bool) -> f64 {
        match self.lookups {
            2 => self.run::<W, 2, true>(slots, wants_sum),
            3 => self.run::<W, 3, true>(slots, wants_sum),
            _ => self.run::<W, 0, true>(slots, wants_sum),
        }
    }

    /// A slot is a whole number of vectors of `W` lanes. `LOOKUPS` is 0 when it is known only at run time.
    fn run<const W: usize, const LOOKUPS: usize, const PRODUCTS: bool>(
        &self,
        slots: &mut Slots,
        wants_sum: bool,
    ) -> f64 {
        vectorised(
            #[inline(always)]
            || {
                let vectors = if W < LANES { 1 } else { padded_width(self.classes) / W };
                let lookups = if LOOKUPS > 0 { LOOKUPS } else { self.lookups };
                let (leaves, all) = (self.leaves.len() * vectors, (self.leaves.len() + self.pairs.len()) * vectors);
                let values = slots.values.as_chunks_mut::<W>().0;
                let mask = values.len() - 1;
                let (values, adjoints) = (&mut values[..=mask], &mut slots.adjoints.as_chunks_mut::<W>().0[..=mask]);
                let odds = slots.odds.as_chunks_mut::<W>().0;
                let at = |slot: u32, vector: usize| (slot as usize * vectors + vector) & mask;

                if PRODUCTS {
                    exponentiate(values[..leaves].as_flattened_mut());
                }
                for (slot, &[a, b]) in (self.leaves.len() as u32..).zip(&self.pairs) {
                    for vector in 0..vectors {
                        values[at(slot, vector)] = combine::<W, PRODUCTS>(values[at(a, vector)], values[at(b, vector)]);
                    }
                }
                adjoints[..all].fill([0.0; W]);

                let mut sum = 0.0;
                let (mut shifts, mut shares, mut logs) = ([0.0; BLOCK], [0.0; BLOCK], [0.0; BLOCK]);
                for (picks, totals) in self.picks.chunks(BLOCK * lookups).zip(self.totals.chunks(BLOCK)) {
                    let count = totals.len();
                    let (odds, shifts) = (&mut odds[..count * vectors], &mut shifts[..count]);
                    let (shares, logs) = (&mut shares[..count], &mut logs[..count]);
                    for (picks, odds) in picks.chunks_exact(lookups).zip(odds.chunks_exact_mut(vectors)) {
                        for (vector, odds) in odds.iter_mut().enumerate() {
                            let mut found = values[at(picks[0], vector)];
                            for &slot in &picks[1..] {
                                found = combine::<W, PRODUCTS>(found, values[at(slot, vector)]);
                            }
                            *odds = found;
                        }
                    }
                    if !PRODUCTS {
                        shift_down(odds, vectors, shifts);
                        exponentiate(odds.as_flattened_mut());
                    }
                    for (share, odds) in shares.iter_mut().zip(odds.chunks_exact(vectors)) {
                        *share = total(odds[1..].iter().fold(odds[0], |sum, &more| combine::<W, false>(sum, more)));
                    }
                    for at in 0..count {
                        logs[at] = shares[at] + if PRODUCTS { 1.0 } else { exp(-shifts[at]) };
                        shares[at] = totals[at] / logs[at];
                    }
                    if wants_sum {
                        for at in 0..count {
                            logs[at] = if PRODUCTS { ln(logs[at]) } else { ln(logs[at]) + shifts[at] };
                        }
                        sum += dot(totals, logs);
                    }
                    for ((picks, odds), share) in
                        picks.chunks_exact(lookups).zip(odds.chunks_exact(vectors)).zip(&*shares)
                    {
                        for (vector, &odds) in odds.iter().enumerate() {
                            let expected = combine::<W, true>(odds, [*share; W]);
                            for &slot in picks {
                                adjoints[at(slot, vector)] = combine::<W, false>(adjoints[at(slot, vector)], expected);
                            }
                        }
                    }
                }

                for (pair, &parts) in self.pairs.iter().enumerate().rev() {
                    for vector in 0..vectors {
                        let adjoint = adjoints[at((self.leaves.len() + pair) as u32, vector)];
                        for part in parts {
                            adjoints[at(part, vector)] = combine::<W, false>(adjoints[at(part, vector)], adjoint);
                        }
                    }
                }
                sum
            },
        )
    }
}

#[inline(always)]
pub(super) fn combine<const W: usize, const PRODUCT: bool>(mut a: [f64; W], b: [f64; W]) -> [f64; W] {
    for lane in 0..W {
        a[lane] = if PRODUCT { a[lane] * b[lane] } else { a[lane] + b[lane] };
    }
    a
}

/// Subtracts from each pattern's logits the largest of them and 0, the first class's logit.
#[inline(always)]
fn shift_down<const W: usize>(logits: &mut [[f64; W]], vectors: usize, shifts: &mut [f64]) {
    for (logits, shift) in logits.chunks_exact_mut(vectors).zip(shifts) {
        let mut tops = [0.0; W];
        for logits in &*logits {
            for lane in 0..W {
                tops[lane] = larger(logits[lane], tops[lane]);
            }
        }
        *shift = tops.into_iter().fold(0.0, larger);
        for logits in logits {
            *logits = combine::<W, false>(*logits, [-*shift; W]);
        }
    }
}
