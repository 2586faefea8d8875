//! Seeded random streams. Every task derives its own, so results do not depend on scheduling.

use rand::rngs::ChaCha8Rng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_distr::{Distribution, Exp1, Gamma};

pub type Stream = ChaCha8Rng;

/// Adds a word to a hash, by the SplitMix64 finaliser.
pub fn mix(state: u64, word: u64) -> u64 {
    let z = (state ^ word).wrapping_add(0x9e37_79b9_7f4a_7c15);
    let z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ (z >> 31)
}

/// A seed for one numbered task of one kind.
pub fn derive(seed: u64, purpose: &str, index: u64) -> u64 {
    purpose.bytes().map(u64::from).chain([index]).fold(mix(0, seed), mix)
}

pub fn stream(seed: u64, purpose: &str, index: u64) -> Stream {
    Stream::seed_from_u64(derive(seed, purpose, index))
}

/// The logarithm of a Dirichlet draw. It stays finite for tiny `alpha`, where the probabilities would round to zero.
pub fn log_dirichlet(rng: &mut Stream, alpha: &[f64], out: &mut [f64]) {
    for (log_gamma, &shape) in out.iter_mut().zip(alpha) {
        let mut gamma = |shape: f64| Gamma::new(shape, 1.0).map_or(shape, |gamma| gamma.sample(rng)).ln();
        *log_gamma = if shape >= 1.0 {
            gamma(shape)
        } else if shape == 0.0 {
            f64::NEG_INFINITY
        } else {
            // Gamma(a) = Gamma(a + 1) U^(1/a).
            gamma(shape + 1.0) - Distribution::<f64>::sample(&Exp1, rng) / shape
        };
    }
    let total = crate::math::log_sum_exp(out);
    out.iter_mut().for_each(|log_gamma| *log_gamma -= total);
}

/// An index drawn in proportion to `weights`, of which at least one is positive.
pub fn choose(rng: &mut Stream, weights: impl Iterator<Item = f64> + Clone) -> usize {
    index_at(rng.random(), weights)
}

/// The index that lies a share `point` of the way along `weights`, of which at least one is positive.
pub fn index_at(point: f64, weights: impl Iterator<Item = f64> + Clone) -> usize {
    let mut left = point * weights.clone().sum::<f64>();
    let mut chosen = 0;
    for (index, weight) in weights.enumerate().filter(|&(_, weight)| weight > 0.0) {
        chosen = index;
        left -= weight;
        if left < 0.0 {
            break;
        }
    }
    chosen
}

/// Systematic resampling: `count` ascending indices in proportion to `weights`, from one uniform `offset`.
pub fn systematic(offset: f64, weights: &[f64], count: usize) -> impl Iterator<Item = usize> {
    // Rounding must not carry a draw past the last weight that is positive.
    let last = weights.iter().rposition(|&weight| weight > 0.0).unwrap_or(0);
    let (mut index, mut reach) = (0, weights[0]);
    (0..count).map(move |draw| {
        while reach < (draw as f64 + offset) / count as f64 && index < last {
            index += 1;
            reach += weights[index];
        }
        index
    })
}

/// One axis of a Latin hypercube (McKay, Beckman and Conover 1979): `count` uniform points, one in each of as many
/// equal strata, in a random order.
pub fn strata(rng: &mut Stream, count: usize) -> Vec<f64> {
    let offset: f64 = rng.random();
    let mut points: Vec<f64> = (0..count).map(|stratum| (stratum as f64 + offset) / count as f64).collect();
    points.shuffle(rng);
    points
}
