//! Rank-normalised split R-hat, and the bulk and tail effective sample sizes.
//!
//! From Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021), "Rank-normalization, folding, and localization".
//! The numbers are ArviZ's, except that a single chain gets the R-hat of its two halves instead of none.

use bnql_base::math::sort::{Ranked, Sorter};
use bnql_base::math::vector;
use bnql_base::parallel;
use ndarray::{ArrayView2, Axis, s};
use statrs::function::erf::erfc_inv;

/// The shortest chain whose halves have a variance.
pub(super) const SHORTEST_CHAIN: usize = 4;
/// Columns copied out of the draws together: one cache line of each row.
const COLUMNS_AT_ONCE: usize = 8;

/// How well chains agree about a quantity.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Convergence {
    /// The bulk effective sample size.
    pub ess: f64,
    /// The smaller of the effective sample sizes of the 5% and the 95% quantile.
    pub tail_ess: f64,
    /// The larger of the bulk and the folded R-hat.
    pub rhat: f64,
}

impl Convergence {
    fn worse(self, other: Self) -> Self {
        Self {
            ess: self.ess.min(other.ess),
            tail_ess: self.tail_ess.min(other.tail_ess),
            rhat: self.rhat.max(other.rhat),
        }
    }
}

/// Judges one quantity, whose chains of equal length lie end to end. None if it is constant, holds a NaN, or has fewer
/// than four draws a chain.
pub fn convergence(draws: &[f64], chains: usize) -> Option<Convergence> {
    worst(ndarray::aview1(draws).insert_axis(Axis(1)), chains)
}

/// The smallest effective sample size and the largest R-hat over the columns of `draws` (draw × quantity) for which
/// [`convergence`] gives any.
pub fn worst(draws: ArrayView2<f64>, chains: usize) -> Option<Convergence> {
    let layout = Layout::new(draws.nrows(), chains)?;
    let judge = |(columns, workspace): &mut (Vec<f64>, Workspace), block| {
        layout.gather(block, columns);
        columns.chunks(layout.kept()).filter_map(|column| workspace.judge(&layout, column)).reduce(Convergence::worse)
    };
    parallel::map_with(draws.axis_chunks_iter(Axis(1), COLUMNS_AT_ONCE), judge)
        .into_iter()
        .flatten()
        .reduce(Convergence::worse)
}

/// What all quantities of one run share.
struct Layout {
    chains: usize,
    chain_length: usize,
    /// The normal score of the mean of ranks `i` and `j`, counted from 0, is at `i + j`.
    scores: Vec<f64>,
}

impl Layout {
    fn new(draws: usize, chains: usize) -> Option<Self> {
        let chain_length = draws.checked_div(chains).filter(|&length| length >= SHORTEST_CHAIN)?;
        let kept = chains * (chain_length / 2) * 2;
        let mut scores = vec![0.0; 2 * kept - 1];
        for index in 0..kept - 1 {
            let blom = (index as f64 / 2.0 + 0.625) / (kept as f64 + 0.25);
            let depth = std::f64::consts::SQRT_2 * erfc_inv(2.0 * blom);
            (scores[index], scores[2 * kept - 2 - index]) = (-depth, depth);
        }
        Some(Self { chains, chain_length, scores })
    }

    fn half(&self) -> usize {
        self.chain_length / 2
    }

    /// The number of draws in all the half chains. The middle draw of an odd chain is in neither half.
    fn kept(&self) -> usize {
        2 * self.chains * self.half()
    }

    /// Lays the half chains of each column of `block` end to end.
    fn gather(&self, block: ArrayView2<f64>, columns: &mut Vec<f64>) {
        let (kept, half) = (self.kept(), self.half());
        columns.resize(kept * block.ncols(), 0.0);
        let starts = (0..self.chains).flat_map(|c| [c * self.chain_length, (c + 1) * self.chain_length - half]);
        for (index, start) in starts.enumerate() {
            for (from, to) in
                block.slice(s![start..start + half, ..]).columns().into_iter().zip(columns.chunks_mut(kept))
            {
                from.assign_to(&mut to[index * half..][..half]);
            }
        }
    }

    /// Gives each draw the normal score of its rank, with ties at their mean rank.
    fn score(&self, sorted: &[Ranked], scored: &mut Vec<f64>) {
        scored.resize(sorted.len(), 0.0);
        let scored = scored.as_mut_slice();
        let (mut first, mut previous) = (0, f64::NAN);
        for (rank, (draw, scores)) in sorted.iter().zip(self.scores.chunks(2)).enumerate() {
            scored[draw.index] = scores[0];
            if draw.value != previous {
                (first, previous) = (rank, draw.value);
            } else if sorted.get(rank + 1).is_none_or(|next| next.value != previous) {
                sorted[first..=rank].iter().for_each(|tied| scored[tied.index] = self.scores[first + rank]);
            }
        }
    }
}

/// Buffers that are reused from one quantity to the next.
#[derive(Default)]
struct Workspace {
    sorter: Sorter,
    folded: Vec<Ranked>,
    scored: Vec<f64>,
}

impl Workspace {
    fn judge(&mut self, layout: &Layout, halves: &[f64]) -> Option<Convergence> {
        let sorted = self.sorter.sort(halves);
        let (least, most) = (sorted.first()?.value, sorted.last()?.value);
        if least == most || least.is_nan() || most.is_nan() {
            return None;
        }
        fold(sorted, &mut self.folded);
        layout.score(&self.folded, &mut self.scored);
        let tails = Variances::centre(&mut self.scored, layout.half());
        layout.score(sorted, &mut self.scored);
        let bulk = Variances::centre(&mut self.scored, layout.half());
        let ess = effective_size(&self.scored, layout.half(), bulk);
        let mut quantile_ess = |share: f64| {
            let cutoff = sorted[(share * (sorted.len() - 1) as f64) as usize].value;
            self.scored.iter_mut().zip(halves).for_each(|(below, &draw)| *below = f64::from(draw <= cutoff));
            let variances = Variances::centre(&mut self.scored, layout.half());
            if cutoff < most { effective_size(&self.scored, layout.half(), variances) } else { halves.len() as f64 }
        };
        let tail_ess = quantile_ess(0.05).min(quantile_ess(0.95));
        // Draws that are all equally far from the median give 0 / 0 for the tails, which `max` passes over.
        Some(Convergence { ess, tail_ess, rhat: bulk.rhat().max(tails.rhat()) })
    }
}

/// Orders an even number of sorted draws by their distance from the median.
///
/// The two sides of the median are each in order already, so this is a merge. It runs from both ends at once and
/// without branches, since which side comes next is a coin toss.
fn fold(sorted: &[Ranked], folded: &mut Vec<Ranked>) {
    let (count, middle) = (sorted.len(), sorted.len() / 2);
    let median = (sorted[middle - 1].value + sorted[middle].value) / 2.0;
    let distance = |at: usize| (sorted[at].value - median).abs();
    let take = |at: usize| Ranked { value: distance(at), index: sorted[at].index };
    folded.resize(count, Ranked::default());
    let (mut near_below, mut far_below) = (0, 0);
    for step in 0..middle {
        let (below, above) = (middle - 1 - near_below, middle + step - near_below);
        let is_below = distance(below) <= distance(above);
        folded[step] = take(std::hint::select_unpredictable(is_below, below, above));
        near_below += usize::from(is_below);

        let (below, above) = (far_below, count - 1 - (step - far_below));
        let is_below = distance(below) > distance(above);
        folded[count - 1 - step] = take(std::hint::select_unpredictable(is_below, below, above));
        far_below += usize::from(is_below);
    }
}

#[derive(Clone, Copy)]
struct Variances {
    /// The mean of the chains' own variances.
    within: f64,
    /// The estimate that also counts the spread of the chains' means.
    pooled: f64,
}

impl Variances {
    /// Subtracts each chain's mean from it, and measures the variances on the way.
    fn centre(draws: &mut [f64], length: usize) -> Self {
        let centre_chain = |chain: &mut [f64]| {
            let mean = ndarray::aview1(chain).sum() / length as f64;
            chain.iter_mut().for_each(|draw| *draw -= mean);
            mean
        };
        let means: Vec<f64> = draws.chunks_mut(length).map(centre_chain).collect();
        let biased = autocovariance(draws, length, 0);
        Self {
            within: biased * length as f64 / (length - 1) as f64,
            pooled: biased + bnql_base::math::variance(&means),
        }
    }

    fn rhat(self) -> f64 {
        (self.pooled / self.within).sqrt()
    }
}

/// The mean over centred chains of their autocovariance at one lag.
fn autocovariance(draws: &[f64], length: usize, lag: usize) -> f64 {
    vector::vectorised(
        #[inline(always)]
        || {
            let mut total = 0.0;
            for chain in draws.chunks(length) {
                total += vector::dot(&chain[lag..], &chain[..length - lag]);
            }
            total / draws.len() as f64
        },
    )
}

/// Geyer's initial monotone sequence estimator. A sampler that mixes well needs only a few lags, so computing them one
/// at a time beats a Fourier transform.
fn effective_size(draws: &[f64], length: usize, variances: Variances) -> f64 {
    let correlation = |lag| 1.0 - (variances.within - autocovariance(draws, length, lag)) / variances.pooled;
    let (mut even, mut odd) = (1.0, correlation(1));
    let (mut total, mut smallest_pair, mut lag) = (0.0, f64::INFINITY, 2);
    while lag + 2 < length && even + odd > 0.0 {
        smallest_pair = smallest_pair.min(even + odd);
        total += smallest_pair;
        (even, odd) = (correlation(lag), correlation(lag + 1));
        lag += 2;
    }
    let last = if even + odd >= 0.0 { even } else { even.max(0.0) };
    let count = draws.len() as f64;
    count / (2.0 * total + last - 1.0).max(1.0 / count.log10())
}

#[cfg(test)]
pub(super) mod tests {
    use ndarray::Array2;

    use super::*;

    /// Lehmer's generator, which is easy to repeat in Python for the reference values.
    pub fn uniforms(count: usize, seed: u64) -> impl Iterator<Item = f64> {
        const MODULUS: u64 = 2_147_483_647;
        let states = std::iter::successors(Some(seed), |state| Some(state * 48_271 % MODULUS));
        states.skip(1).take(count).map(|state| state as f64 / MODULUS as f64)
    }

    fn autoregression(count: usize, memory: f64, seed: u64) -> Vec<f64> {
        let step = |x: &mut f64, u: f64| {
            *x = memory * *x + (u - 0.5);
            Some(*x)
        };
        uniforms(count, seed).scan(0.0, step).collect()
    }

    fn changed(draws: Vec<f64>, change: impl Fn(f64, f64) -> f64) -> Vec<f64> {
        draws.into_iter().enumerate().map(|(index, draw)| change(draw, (index / 200) as f64)).collect()
    }

    #[test]
    fn agrees_with_arviz() {
        let cases = [
            (autoregression(4000, 0.0, 1), 4, 4188.10728847, 1.00065129432),
            (autoregression(2000, 0.95, 2), 4, 33.6438976899, 1.10811859944),
            (autoregression(2000, -0.8, 3), 2, 6602.05999133, 1.00775640582),
            (autoregression(303, 0.5, 4), 3, 35.6742852255, 1.07849934674),
            (changed(autoregression(800, 0.3, 5), |x, chain| x + chain * 0.3), 4, 8.31885657092, 1.43774781979),
            (changed(autoregression(800, 0.0, 6), |x, chain| x * (1.0 + chain * 2.0)), 4, 751.981327884, 1.36296044092),
            (changed(autoregression(1000, 0.6, 7), |x, _| (x * 3.0).floor()), 4, 292.870558457, 1.01554883816),
            (changed(autoregression(1000, 0.6, 8), |x, _| (x * 100.0).exp()), 2, 284.025761548, 1.00111745196),
            (autoregression(8, 0.0, 9), 2, 7.22471989594, 1.96034516445),
            (autoregression(20, 0.5, 10), 2, 23.6984525613, 1.06007458972),
        ];
        for (index, (draws, chains, ess, rhat)) in cases.into_iter().enumerate() {
            let found = convergence(&draws, chains).unwrap();
            assert!((found.ess / ess - 1.0).abs() < 1e-9, "case {index}: {found:?}");
            assert!((found.rhat - rhat).abs() < 1e-9, "case {index}: {found:?}");
        }
    }

    #[test]
    fn the_tail_agrees_with_arviz() {
        let cases = [
            (autoregression(4000, 0.0, 1), 4, 4097.561802883963),
            (autoregression(2000, 0.95, 2), 4, 76.64381350720299),
            (autoregression(2000, -0.8, 3), 2, 992.7329948792578),
            (changed(autoregression(1000, 0.6, 7), |x, _| (x * 3.0).floor()), 4, 438.7151725190056),
        ];
        for (draws, chains, expected) in cases {
            let found = convergence(&draws, chains).unwrap().tail_ess;
            assert!((found / expected - 1.0).abs() < 1e-9, "{found} is not {expected}");
        }
    }

    #[test]
    fn one_chain_is_judged_by_its_halves() {
        assert!((convergence(&autoregression(500, 0.5, 11), 1).unwrap().ess - 73.6747742418).abs() < 1e-7);
        assert!(convergence(&changed(autoregression(400, 0.0, 11), |x, half| x + half), 1).unwrap().rhat > 1.5);
    }

    #[test]
    fn some_series_cannot_be_judged() {
        assert_eq!(convergence(&[0.5; 40], 4), None);
        assert_eq!(convergence(&autoregression(12, 0.0, 1), 4), None);
        assert_eq!(convergence(&autoregression(12, 0.0, 1), 0), None);
        assert_eq!(convergence(&[1.0, 2.0, f64::NAN, 4.0], 1), None);
    }

    #[test]
    fn an_infinite_draw_is_only_a_rank() {
        let mut draws = autoregression(400, 0.5, 12);
        draws[7] = -1e9;
        let finite = convergence(&draws, 2);
        draws[7] = f64::NEG_INFINITY;
        assert_eq!(convergence(&draws, 2), finite);
    }

    #[test]
    fn the_worst_is_taken_over_the_columns_that_vary() {
        let mut columns: Vec<_> = (1..20).map(|seed| autoregression(404, seed as f64 / 25.0, seed)).collect();
        columns.insert(3, vec![1.0; 404]);
        let draws = Array2::from_shape_fn((404, columns.len()), |(draw, column)| columns[column][draw]);
        let expected = columns.iter().filter_map(|column| convergence(column, 4)).reduce(Convergence::worse);
        assert!(expected.is_some());
        assert_eq!(worst(draws.view(), 4), expected);
    }
}
