//! The ends of a central interval.
//!
//! Each draw gets a short key in the same order. Counting keys runs on wide vectors, where the branches of a selection
//! algorithm would be coin tosses, and it leaves only a few draws to select from.

use super::vector::{extremes, vectorised};

const KEY_BITS: u32 = 15;
/// Halvings of the range of the keys. Among some hundred draws, they leave about two.
const HALVINGS: u32 = 8;

/// Buffers for finding many intervals.
#[derive(Default)]
pub struct Quantiles {
    keys: Vec<i16>,
    marks: Vec<u8>,
    near: Vec<f64>,
}

impl Quantiles {
    /// By linear interpolation between order statistics, as R and NumPy give by default. There is at least one draw.
    pub fn central_interval(&mut self, draws: &[f64], mass: f64) -> (f64, f64) {
        if let [only] = *draws {
            return (only, only);
        }
        let place = (1.0 - mass) / 2.0 * (draws.len() - 1) as f64;
        let rank = place as usize;
        self.keys.resize(draws.len(), 0);
        self.marks.resize(draws.len(), 0);
        let [(lowest, low), (high, highest)] = vectorised(
            #[inline(always)]
            || self.neighbours(draws, [rank, draws.len() - 2 - rank]),
        );
        (lowest + place.fract() * (low - lowest), highest + place.fract() * (high - highest))
    }

    /// For each of two ranks, counted from 0, the draw that has it and the next above.
    #[inline(always)]
    fn neighbours(&mut self, draws: &[f64], ranks: [usize; 2]) -> [(f64, f64); 2] {
        let Self { keys, marks, near } = self;
        set_keys(draws, keys);
        // The key of each rank is less than a step above its floor.
        let (mut floors, mut below) = ([0i16; 2], [0; 2]);
        for step in (KEY_BITS - HALVINGS..KEY_BITS).rev().map(|bit| 1 << bit) {
            let counts = count_below(keys, [floors[0] + step, floors[1] + step]);
            for end in 0..2 {
                let (raised, kept) = ((floors[end] + step, counts[end]), (floors[end], below[end]));
                (floors[end], below[end]) = std::hint::select_unpredictable(counts[end] <= ranks[end], raised, kept);
            }
        }
        let mut found = [(0.0, 0.0); 2];
        for end in 0..2 {
            let last = floors[end] + ((1 << (KEY_BITS - HALVINGS)) - 1);
            let mut next = i16::MAX;
            for &key in &*keys {
                next = next.min(if key > last { key } else { i16::MAX });
            }
            for (mark, &key) in marks.iter_mut().zip(&*keys) {
                *mark = u8::from((floors[end] <= key) & (key <= next));
            }
            near.clear();
            near.extend(memchr::memchr_iter(1, marks).map(|at| draws[at]));
            let (lower, &mut upper, _) = near.select_nth_unstable_by(ranks[end] + 1 - below[end], f64::total_cmp);
            found[end] = (lower.iter().copied().fold(f64::NEG_INFINITY, f64::max), upper);
        }
        found
    }
}

/// The leading bits in which the draws differ. Those of a positive number grow as its logarithm, so a long tail does
/// not crowd the rest.
#[inline(always)]
fn set_keys(draws: &[f64], keys: &mut [i16]) {
    // Adding 0 makes −0 into 0.
    let ordinal = |draw: f64| {
        let bits = (draw + 0.0).to_bits() as i64;
        if bits < 0 { bits ^ i64::MAX } else { bits }
    };
    let (least, most) = extremes(draws);
    let least = ordinal(least);
    let shift = (u64::BITS - ordinal(most).abs_diff(least).leading_zeros()).saturating_sub(KEY_BITS);
    for (key, &draw) in keys.iter_mut().zip(draws) {
        *key = (ordinal(draw).wrapping_sub(least) as u64 >> shift) as i16 & i16::MAX;
    }
}

#[inline(always)]
fn count_below(keys: &[i16], bounds: [i16; 2]) -> [usize; 2] {
    let mut counts = [0; 2];
    for keys in keys.chunks(u16::MAX.into()) {
        let (mut first, mut second) = (0u16, 0u16);
        for &key in keys {
            (first, second) =
                (first.wrapping_add((key < bounds[0]).into()), second.wrapping_add((key < bounds[1]).into()));
        }
        counts = [counts[0] + usize::from(first), counts[1] + usize::from(second)];
    }
    counts
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;

    #[test]
    fn the_ends_are_those_of_the_sorted_draws() {
        let rng = &mut crate::random::stream(1, "test", 0);
        // Many ties, a few, a long tail on either side, and no spread at all.
        let shapes: [fn(f64) -> f64; 5] =
            [|u| (9.0 * u).round(), |u| (2000.0 * u).round(), |u| (80.0 * u).exp(), |u| -u.powi(-3), |_| 0.3];
        for (count, mass) in [1, 2, 3, 63, 200, 512, 3000].into_iter().flat_map(|n| [0.1, 0.9, 0.999].map(|m| (n, m))) {
            for shape in shapes.iter().cycle().take(100) {
                let mut draws: Vec<f64> = (0..count).map(|_| shape(rng.random())).collect();
                let (lower, upper) = Quantiles::default().central_interval(&draws, mass);
                draws.sort_by(f64::total_cmp);
                for (found, share) in [(lower, (1.0 - mass) / 2.0), (upper, (1.0 + mass) / 2.0)] {
                    let place = share * (count - 1) as f64;
                    let (below, above) = (draws[place as usize], draws[(place as usize + 1).min(count - 1)]);
                    let error = found - below - place.fract() * (above - below);
                    assert!(error.abs() <= 1e-12 * below.abs().max(above.abs()), "{count} draws, {mass}");
                }
            }
        }
    }
}
