//! The kernel for two classes at several points, one in each lane of a vector.
//!
//! With two classes a slot is one number, and the time goes to finding it. Points that lie abreast share that work.
//! Each lane repeats the arithmetic of a lone point exactly, so no result depends on how the points are grouped.

use bnql_base::math::aligned::Aligned;
use bnql_base::math::vector::{dot, exponentiate, ln, vectorised};

use super::kernel::{BLOCK, Operand, SAFE_LOGIT, combine};
use super::{Lookup, Softmax};

/// Up to this many slots, those of four points stay in the cache.
const FEW_SLOTS: usize = 4096;

impl Softmax {
    /// How many points [`Self::accumulate`] takes together.
    pub fn points_at_once(&self) -> usize {
        match self.classes {
            2 if self.leaves.len() + self.pairs.len() <= FEW_SLOTS => 4,
            2 => 2,
            _ => 1,
        }
    }

    /// Some of the `W` operands may be absent, but not the first.
    pub(super) fn accumulate_abreast<const W: usize>(&self, sign: f64, mut operands: [Option<Operand>; W]) {
        let Some(first) = &mut operands[0] else { return };
        let (mut room, wants_sum) = (std::mem::take(&mut first.slots.abreast), first.sum.is_some());
        let length = 2 * W * (self.leaves.len() + self.pairs.len()).next_power_of_two();
        if room.len() != length {
            room = Aligned::zeros(length);
        }
        let (values, adjoints) = room.as_chunks_mut::<W>().0.split_at_mut(length / (2 * W));
        let mut is_safe = [false; W];
        for (lane, operand) in operands.iter_mut().enumerate() {
            let Some(Operand { values: own, slots, .. }) = operand else { continue };
            is_safe[lane] = self.load_leaves(own, &mut slots.values) < SAFE_LOGIT;
            values.iter_mut().zip(&slots.values[..self.leaves.len()]).for_each(|(slot, &logit)| slot[lane] = logit);
        }
        for lane in (0..W).filter(|&lane| !is_safe[lane]) {
            values[..self.leaves.len()].iter_mut().for_each(|slot| slot[lane] = 0.0);
        }
        let sums = vectorised(
            #[inline(always)]
            || match self.lookups {
                2 => self.run_abreast::<W, 2>(values, adjoints, wants_sum),
                3 => self.run_abreast::<W, 3>(values, adjoints, wants_sum),
                4 => self.run_abreast::<W, 4>(values, adjoints, wants_sum),
                _ => self.run_abreast::<W, 0>(values, adjoints, wants_sum),
            },
        );
        for (lane, operand) in operands.iter_mut().enumerate() {
            match operand {
                Some(operand) if is_safe[lane] => {
                    for (&leaf, adjoint) in self.leaves.iter().zip(&*adjoints).filter(|(it, _)| **it != Lookup::NONE) {
                        operand.gradient[leaf.at(1)] += sign * adjoint[lane];
                        operand.gradient[leaf.at(0)] -= sign * adjoint[lane];
                    }
                    operand.add_to_sum(sign * sums[lane]);
                }
                Some(operand) => self.accumulate_one(sign, operand),
                None => {}
            }
        }
        operands[0].iter_mut().for_each(|first| first.slots.abreast = std::mem::take(&mut room));
    }

    /// `values` starts with the leaves' logits. Its length is a power of two, so a mask stands in for a bounds check.
    /// `LOOKUPS` is 0 when it is known only at run time.
    #[inline(always)]
    fn run_abreast<const W: usize, const LOOKUPS: usize>(
        &self,
        values: &mut [[f64; W]],
        adjoints: &mut [[f64; W]],
        wants_sum: bool,
    ) -> [f64; W] {
        let (leaves, mask) = (self.leaves.len(), values.len() - 1);
        let (values, adjoints, at) = (&mut values[..=mask], &mut adjoints[..=mask], |slot: u32| slot as usize & mask);
        exponentiate(values[..leaves].as_flattened_mut());
        for (slot, &[a, b]) in (leaves as u32..).zip(&self.pairs) {
            values[at(slot)] = combine::<W, true>(values[at(a)], values[at(b)]);
        }
        adjoints[..leaves + self.pairs.len()].fill([0.0; W]);

        let lookups = if LOOKUPS > 0 { LOOKUPS } else { self.lookups };
        let (mut sums, mut logs, [mut block, mut repeated]) = ([0.0; W], [0.0; BLOCK], [[[0.0; W]; BLOCK]; 2]);
        for (picks, totals) in self.picks.chunks(BLOCK * lookups).zip(self.totals.chunks(BLOCK)) {
            let block = &mut block[..totals.len()];
            for (picks, odds) in picks.chunks_exact(lookups).zip(&mut *block) {
                let mut found = values[at(picks[0])];
                for &slot in &picks[1..] {
                    found = combine::<W, true>(found, values[at(slot)]);
                }
                *odds = found;
            }
            for (lane, sum) in sums.iter_mut().enumerate().filter(|_| wants_sum) {
                logs.iter_mut().zip(&*block).for_each(|(log, odds)| *log = odds[lane] + 1.0);
                for log in &mut logs[..totals.len()] {
                    *log = ln(*log);
                }
                *sum += dot(totals, &logs);
            }
            // As one long run of numbers, since the compiler would otherwise shuffle the lanes of four patterns together.
            repeated.iter_mut().zip(totals).for_each(|(lanes, &total)| *lanes = [total; W]);
            for (odds, total) in block.as_flattened_mut().iter_mut().zip(repeated.as_flattened()) {
                *odds *= total / (*odds + 1.0);
            }
            for (picks, &expected) in picks.chunks_exact(lookups).zip(&*block) {
                for &slot in picks {
                    adjoints[at(slot)] = combine::<W, false>(adjoints[at(slot)], expected);
                }
            }
        }

        for (slot, &parts) in (leaves..leaves + self.pairs.len()).zip(&self.pairs).rev() {
            let adjoint = adjoints[slot & mask];
            for part in parts {
                adjoints[at(part)] = combine::<W, false>(adjoints[at(part)], adjoint);
            }
        }
        sums
    }
}
