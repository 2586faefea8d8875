//! The ends of a central interval.
//!
//! An order statistic is found by counting the draws above a few trial values. Counting runs on vectors, where the
//! branches of a selection algorithm would be coin tosses.

use super::vector::{LANES, larger, vectorised};

/// The first trial values are the tops of short runs of the draws, which follow any scale and skew.
const PROBES: usize = 4;
/// Draws that need more counts than this are left to selection.
const MOST_COUNTS: usize = 16;

/// Quantiles by linear interpolation between order statistics, as R and NumPy give by default. There is at least one
/// draw.
pub fn central_interval(draws: &[f64], mass: f64) -> (f64, f64) {
    let place = (1.0 - mass) / 2.0 * (draws.len() - 1) as f64;
    (-from_top::<true>(draws, place), from_top::<false>(draws, place))
}

/// The value `place` below the largest of the draws, or of their negatives.
fn from_top<const NEGATED: bool>(draws: &[f64], place: f64) -> f64 {
    let (signed, rank) = (Signed::<NEGATED>(draws), place as usize + 1);
    let counted = vectorised(
        #[inline(always)]
        || signed.by_counting(rank),
    );
    let (outer, inner) = counted.unwrap_or_else(|| signed.by_selection(rank));
    outer + place.fract() * (inner - outer)
}

#[derive(Clone, Copy)]
struct Signed<'a, const NEGATED: bool>(&'a [f64]);

impl<const NEGATED: bool> Signed<'_, NEGATED> {
    #[inline(always)]
    fn value(draw: f64) -> f64 {
        if NEGATED { -draw } else { draw }
    }

    /// The value that is `rank` from the top, counted from 1, and the next below it.
    fn by_selection(self, rank: usize) -> (f64, f64) {
        let mut values: Vec<f64> = self.0.iter().map(|&draw| Self::value(draw)).collect();
        let (above, &mut inner, _) = values.select_nth_unstable_by(rank.min(self.0.len() - 1), |a, b| b.total_cmp(a));
        (above.iter().copied().reduce(f64::min).unwrap_or(inner), inner)
    }

    /// The same, if a value with `rank` draws above it is soon found.
    #[inline(always)]
    fn by_counting(self, rank: usize) -> Option<(f64, f64)> {
        let mut runs = self.0.chunks(self.0.len().div_ceil(rank));
        // A value on each side, with the count of the draws above it.
        let (mut low, mut high) = ((f64::NEG_INFINITY, self.0.len()), (f64::INFINITY, 0));
        for attempt in 0..MOST_COUNTS {
            let is_bracketed = low.0.is_finite() && high.0.is_finite();
            let trial = if attempt < PROBES || !is_bracketed {
                let top = |run: &[f64]| run.iter().fold(f64::NEG_INFINITY, |top, &draw| larger(Self::value(draw), top));
                runs.by_ref().take(PROBES).map(top).find(|&top| low.0 < top && top < high.0)
            } else {
                None
            };
            let trial = match trial {
                Some(trial) => trial,
                None if low.1 == rank + 1 || (is_bracketed && low.1 - high.1 <= 2) => self.neighbours(low.0).0,
                None if !is_bracketed => continue,
                None => {
                    // A tail thins out about exponentially, which the roots of the counts follow well enough.
                    let [most, wanted, least] = [low.1, rank, high.1].map(|count| (count as f64).sqrt().sqrt());
                    low.0 + (high.0 - low.0) * (most - wanted) / (most - least)
                }
            };
            let above = self.count_above(trial);
            if above == rank {
                return Some(self.neighbours(trial)).filter(|_| rank < self.0.len());
            }
            if above == low.1 || above == high.1 {
                // No draw lies between the trial and that side, as when equal draws straddle the rank.
                let next = self.neighbours(if above == low.1 { trial } else { low.0 }).0;
                match self.count_above(next) {
                    left if left < rank => return Some((next, next)),
                    left if left == rank => return Some(self.neighbours(next)),
                    left => low = (next, left),
                }
            }
            if above < rank {
                high = (trial, above);
            } else if above < low.1 {
                low = (trial, above);
            }
        }
        None
    }

    #[inline(always)]
    fn count_above(self, threshold: f64) -> usize {
        let mut count = 0;
        for &draw in self.0 {
            count += usize::from(Self::value(draw) > threshold);
        }
        count
    }

    /// The least value above `threshold`, and the greatest of the others.
    #[inline(always)]
    fn neighbours(self, threshold: f64) -> (f64, f64) {
        let (mut least, mut most) = ([f64::INFINITY; LANES], [f64::NEG_INFINITY; LANES]);
        let (chunks, rest) = self.0.as_chunks::<LANES>();
        for chunk in chunks {
            for lane in 0..LANES {
                let value = Self::value(chunk[lane]);
                let (above, below) =
                    if value > threshold { (value, f64::NEG_INFINITY) } else { (f64::INFINITY, value) };
                least[lane] = if above < least[lane] { above } else { least[lane] };
                most[lane] = larger(below, most[lane]);
            }
        }
        let rest = rest.iter().map(|&draw| Self::value(draw));
        let least = rest.clone().filter(|&value| value > threshold).chain(least).fold(f64::INFINITY, f64::min);
        (least, rest.filter(|&value| value <= threshold).chain(most).fold(f64::NEG_INFINITY, larger))
    }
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
                let (lower, upper) = central_interval(&draws, mass);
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
