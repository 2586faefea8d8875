//! From log scores, laid out class by lane, to probabilities and their summaries.

use bnql_base::math::quantile::Quantiles;
use bnql_base::math::vector::{add, exp, larger, total, vectorised};

/// Independent running sums, enough to keep the vector units busy.
const STRANDS: usize = 16;

/// Replaces each lane's scores by its class probabilities. A lane in which no class is possible gets zeros.
pub(crate) fn softmax(scores: &mut [f64], lanes: usize, spare: &mut Vec<f64>) {
    spare.resize(2 * lanes, 0.0);
    let (tops, sums) = spare.split_at_mut(lanes);
    vectorised(
        #[inline(always)]
        || {
            // A finite floor keeps −∞ − (−∞) from making a NaN.
            tops.fill(f64::MIN);
            sums.fill(0.0);
            for class in scores.chunks_exact(lanes) {
                tops.iter_mut().zip(class).for_each(|(top, &score)| *top = larger(score, *top));
            }
            for class in scores.chunks_exact_mut(lanes) {
                for ((score, top), sum) in class.iter_mut().zip(&*tops).zip(&mut *sums) {
                    *score = exp(*score - top);
                    *sum += *score;
                }
            }
            sums.iter_mut().for_each(|sum| *sum = 1.0 / larger(*sum, 1.0));
            for class in scores.chunks_exact_mut(lanes) {
                class.iter_mut().zip(&*sums).for_each(|(score, scale)| *score *= scale);
            }
        },
    );
}

/// Shifts the logits of some probabilities, class by draw, until they have the `means`, by iterative proportional fitting.
pub(crate) fn centre(draws: &mut [f64], means: &[f64]) {
    let mut scales = vec![0.0; draws.len() / means.len()];
    vectorised(
        #[inline(always)]
        || {
            for _ in 0..50 {
                let mut furthest = 0.0f64;
                scales.fill(0.0);
                for (class, wanted) in draws.chunks_exact_mut(scales.len()).zip(means) {
                    let own = mean(class).max(f64::MIN_POSITIVE);
                    furthest = furthest.max((wanted - own).abs() / wanted.max(1e-3));
                    class.iter_mut().for_each(|draw| *draw *= wanted / own);
                    add(&mut scales, class);
                }
                scales.iter_mut().for_each(|total| *total = 1.0 / *total);
                for class in draws.chunks_exact_mut(scales.len()) {
                    class.iter_mut().zip(&scales).for_each(|(draw, scale)| *draw *= scale);
                }
                if furthest < 1e-5 {
                    break;
                }
            }
        },
    );
}

/// Sets `shares` in proportion to each class's mean of exp(score), and returns the log of the sum of those means.
/// If that is −∞, `shares` means nothing.
#[inline]
pub(super) fn ratio_of_means(scores: &[f64], shares: &mut [f64]) -> f64 {
    let top = scores.iter().copied().fold(f64::MIN, larger);
    let lanes = scores.len() / shares.len();
    for (share, class) in shares.iter_mut().zip(scores.chunks_exact(lanes)) {
        *share = match *class {
            [score] if score == top => 1.0,
            [score] => (score - top).exp(),
            _ => sum_of(
                class,
                #[inline(always)]
                |score| exp(score - top),
            ),
        };
    }
    top + (normalise(shares) / lanes as f64).ln()
}

/// Scales the values to sum to 1, and returns what they summed to.
#[inline]
pub(super) fn normalise(values: &mut [f64]) -> f64 {
    let sum: f64 = values.iter().sum();
    if sum > 0.0 {
        values.iter_mut().for_each(|value| *value /= sum);
    }
    sum
}

/// The states below `size` but one. It steps over that one, since a branch on a row's cell would be a coin toss.
#[inline(always)]
pub(super) fn states_but(skipped: usize, size: usize) -> impl Iterator<Item = usize> {
    (0..size - 1).map(move |at| at + usize::from(at >= skipped))
}

pub(crate) fn mean(values: &[f64]) -> f64 {
    sum_of(
        values,
        #[inline(always)]
        |value| value,
    ) / values.len() as f64
}

#[inline(always)]
fn sum_of(values: &[f64], term: impl Fn(f64) -> f64) -> f64 {
    vectorised(
        #[inline(always)]
        || {
            let (chunks, rest) = values.as_chunks::<STRANDS>();
            let mut strands = [0.0; STRANDS];
            for chunk in chunks {
                for lane in 0..STRANDS {
                    strands[lane] += term(chunk[lane]);
                }
            }
            for (strand, &value) in strands.iter_mut().zip(rest) {
                *strand += term(value);
            }
            total(strands)
        },
    )
}

/// The posterior uncertainty of one probability.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Spread {
    pub sd: f64,
    pub lower: f64,
    pub upper: f64,
}

impl Spread {
    pub(super) fn certain(value: f64) -> Self {
        Self { sd: 0.0, lower: value, upper: value }
    }

    /// The spread of one minus the probability.
    pub(super) fn complement(self) -> Self {
        Self { sd: self.sd, lower: 1.0 - self.upper, upper: 1.0 - self.lower }
    }

    /// Of some draws of a probability. The central interval holds `mass` of them.
    pub(super) fn of(draws: &[f64], mass: f64, quantiles: &mut Quantiles) -> Self {
        let centre = mean(draws);
        let squares = sum_of(
            draws,
            #[inline(always)]
            |draw| (draw - centre) * (draw - centre),
        );
        let sd = (squares / (draws.len().max(2) - 1) as f64).sqrt();
        let (lower, upper) = quantiles.central_interval(draws, mass);
        Self { sd, lower: lower.min(1.0), upper: upper.min(1.0) }
    }
}
