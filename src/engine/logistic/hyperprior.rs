//! Integrating over log scales that are sums of Gaussian effects, by expectation propagation.
//!
//! A pool is a set of weights that share a scale. Given the rest of the model, its evidence is a function of one log
//! scale, which quadrature integrates against the cavity: what the effects say of that scale without this pool.

use bnql_base::math::vector::dot;
use bnql_base::math::{log_sum_exp, softmax};
use bnql_base::random::Stream;
use rustc_hash::FxHashMap;

use crate::infer::fill_normal;

/// The nodes of the trapezoid rule on each side of the mode, and their spacing in standard deviations.
const NODES: i32 = 7;
const SPACING: f64 = 0.6;

/// What the rows say of one weight, in units of its present prior scale.
#[derive(Clone, Copy)]
pub struct Measurement {
    precision: f64,
    /// The square of the precision times the estimate.
    signal: f64,
}

impl Measurement {
    /// Divides the prior out of a weight's posterior.
    pub fn new(mean: f64, variance: f64, scale: f64) -> Self {
        // The floor keeps rounding from turning a weight that the rows hardly touch into evidence.
        Self { precision: (scale * scale / variance - 1.0).max(1e-4), signal: (mean * scale / variance).powi(2) }
    }
}

pub struct Pool {
    /// Its weights' places in the design.
    pub weights: Vec<usize>,
    pub measurements: Vec<Measurement>,
    /// Its effects, each with its multiplier.
    pub effects: Vec<(usize, f64)>,
    /// `None` until it has been updated once.
    pub site: Option<Site>,
}

/// The Gaussian that stands for a pool's evidence, as a function of the sum of its effects.
#[derive(Clone, Copy, Default)]
pub struct Site {
    /// Of its logarithm, at the effects' means.
    slope: f64,
    precision: f64,
    /// What the log of the weights' prior scale adds to that sum. The one scale then gives the weights the mean square
    /// that they have when averaged over all scales.
    pub offset: f64,
}

/// A pool's log scale under its own evidence and the cavity, measured from the sum of its effects' means.
struct Tilted {
    site: Site,
    /// The pool's part of [`Posterior::log_evidence`].
    log_evidence: f64,
}

pub struct Hyperprior {
    /// Each effect's prior standard deviation, and its posterior mean. Those that fewer pools share come later.
    pub spreads: Vec<f64>,
    pub means: Vec<f64>,
    pub pools: Vec<Pool>,
}

pub struct Posterior<'a> {
    hyperprior: &'a Hyperprior,
    /// The log evidence with the scales integrated out, less that at the present scales.
    pub log_evidence: f64,
    /// From the last effect to the first: its precision given the earlier ones, and its entries with those.
    factors: Vec<(f64, Vec<(usize, f64)>)>,
}

impl Posterior<'_> {
    /// A draw of each pool's log scale, less its mean.
    pub fn deviations(&self, rng: &mut Stream) -> Vec<f64> {
        let (Hyperprior { spreads, pools, .. }, mut effects) = (self.hyperprior, vec![0.0; self.factors.len()]);
        fill_normal(rng, &mut effects);
        for (at, (pivot, rest)) in self.factors.iter().rev().enumerate() {
            let pull: f64 = rest.iter().map(|&(other, entry)| entry * effects[other]).sum();
            effects[at] = effects[at] / pivot.sqrt() - pull / pivot;
        }
        pools
            .iter()
            .map(|pool| pool.effects.iter().map(|&(at, times)| times * spreads[at] * effects[at]).sum())
            .collect()
    }
}

impl Pool {
    /// Were the log scale larger by `change`: the weights' expected sum of squares in units of the present scale.
    fn mean_square(&self, change: f64) -> f64 {
        let ratio = (2.0 * change).exp();
        let square = |it: &Measurement| {
            let variance = ratio / (1.0 + it.precision * ratio);
            variance * (1.0 + it.signal * variance)
        };
        self.measurements.iter().map(square).sum()
    }

    /// The same for the log evidence, up to a constant.
    fn log_evidence(&self, change: f64) -> f64 {
        let ratio = (2.0 * change).exp();
        let term = |it: &Measurement| it.signal * ratio / (1.0 + it.precision * ratio) - (it.precision * ratio).ln_1p();
        0.5 * self.measurements.iter().map(term).sum::<f64>()
    }

    /// The slope of that is the weights' squared size less the number that the data determine (MacKay 1992). Their sum
    /// comes second, and is a curvature under which Newton's steps are short enough to be safe.
    fn slope_and_curvature(&self, change: f64) -> (f64, f64) {
        let (ratio, mut size, mut determined) = ((2.0 * change).exp(), 0.0, 0.0);
        for Measurement { precision, signal } in &self.measurements {
            let left = 1.0 / (1.0 + precision * ratio);
            size += signal * ratio * left * left;
            determined += 1.0 - left;
        }
        (size - determined, size + determined)
    }

    /// A new pool's site has the Fisher information for its precision.
    fn present_site(&self) -> Site {
        let information = |it: &Measurement| 2.0 * (it.precision / (1.0 + it.precision)).powi(2);
        self.site
            .unwrap_or_else(|| Site { precision: self.measurements.iter().map(information).sum(), ..Site::default() })
    }

    /// `variance` is the cavity's.
    fn tilt(&self, variance: f64) -> Tilted {
        let Site { slope, offset, .. } = self.present_site();
        let (cavity, mut mode, mut precision) = (-variance * slope, 0.0, 1.0);
        for _ in 0..6 {
            let (slope, curvature) = self.slope_and_curvature(mode - offset);
            precision = curvature + 1.0 / variance;
            mode += (slope - (mode - cavity) / variance) / precision;
        }
        // Towards small scales the evidence levels off, so the curvature at the mode understates the spread.
        let step = SPACING * variance.sqrt().min(1.7 / precision.sqrt());
        let nodes: Vec<f64> = (-NODES..=NODES).map(|node| mode + step * f64::from(node)).collect();
        let height = |&at: &f64| self.log_evidence(at - offset) - 0.5 * (at - cavity).powi(2) / variance;
        let heights: Vec<f64> = nodes.iter().map(height).collect();
        let shares = softmax(&heights);
        let mean = dot(&shares, &nodes);
        let spread: f64 = shares.iter().zip(&nodes).map(|(share, at)| share * (at - mean).powi(2)).sum();
        let precision = (1.0 / spread.max(0.1 * step * step) - 1.0 / variance).max(0.0);
        let slope = mean * (precision + 1.0 / variance) - cavity / variance;

        let squares: Vec<f64> = nodes.iter().map(|at| self.mean_square(at - offset)).collect();
        let wanted = dot(&shares, &squares);
        let above = squares.partition_point(|&square| square < wanted).clamp(1, nodes.len() - 1);
        let part = (wanted / squares[above - 1]).ln() / (squares[above] / squares[above - 1]).ln().max(1e-300);
        let offset = nodes[above - 1] + step * part.clamp(0.0, 1.0) - mean;

        let tilted = log_sum_exp(&heights) + (step / (std::f64::consts::TAU * variance).sqrt()).ln();
        let pulled = slope + cavity / variance;
        let of_site = 0.5 * (pulled * pulled / (precision + 1.0 / variance) - cavity * cavity / variance)
            - 0.5 * (variance * precision).ln_1p();
        Tilted { site: Site { slope, precision, offset }, log_evidence: tilted - self.log_evidence(0.0) - of_site }
    }
}

impl Hyperprior {
    /// Renews every site, and takes one Newton step on the effects' means.
    pub fn update(&mut self) {
        let mut sites: Vec<Site> = self.tilts().map(|tilted| tilted.site).collect();
        let safe =
            |(pool, site): (&Pool, &Site)| pool.slope_and_curvature(0.0).1.max(site.precision).max(site.slope.abs());
        let curvatures: Vec<f64> = self.pools.iter().zip(&sites).map(safe).collect();
        let mut members = vec![Vec::new(); self.means.len()];
        for (at, pool) in self.pools.iter().enumerate() {
            pool.effects.iter().for_each(|&(effect, times)| members[effect].push((at, times)));
        }
        // Gauss and Seidel's iteration, one effect at a time.
        for _ in 0..40 {
            for ((mean, spread), members) in self.means.iter_mut().zip(&self.spreads).zip(&members) {
                let (mut slope, mut curvature) = (-*mean / (spread * spread), spread.powi(-2));
                for &(pool, times) in members {
                    slope += times * sites[pool].slope;
                    curvature += times * times * curvatures[pool];
                }
                let step = slope / curvature;
                *mean += step;
                members.iter().for_each(|&(pool, times)| sites[pool].slope -= curvatures[pool] * times * step);
            }
        }
        self.pools.iter_mut().zip(sites).for_each(|(pool, site)| pool.site = Some(site));
    }

    /// The effects' posterior, as the sites give it.
    pub fn posterior(&self) -> Posterior<'_> {
        // The upper triangle of the effects' precision in units of their spreads, column by column, and their slopes.
        let mut columns: Vec<FxHashMap<usize, f64>> =
            (0..self.means.len()).map(|at| FxHashMap::from_iter([(at, 1.0)])).collect();
        let mut slopes: Vec<f64> = self.means.iter().zip(&self.spreads).map(|(mean, spread)| -mean / spread).collect();
        let (mut sum, mut factors) = (-0.5 * dot(&slopes, &slopes), Vec::new());
        for (pool, Tilted { site, log_evidence }) in self.pools.iter().zip(self.tilts()) {
            sum += log_evidence;
            let loads = || pool.effects.iter().map(|&(effect, times)| (effect, times * self.spreads[effect]));
            for (column, load) in loads() {
                slopes[column] += site.slope * load;
                for (row, other) in loads().filter(|&(row, _)| row <= column) {
                    *columns[column].entry(row).or_default() += site.precision * load * other;
                }
            }
        }
        // Eliminating the least shared effects first keeps the matrix sparse.
        while let (Some(mut rest), Some(slope)) = (columns.pop(), slopes.pop()) {
            let pivot = rest.remove(&columns.len()).unwrap_or(1.0);
            let rest: Vec<(usize, f64)> = rest.into_iter().collect();
            sum += 0.5 * (slope * slope / pivot - pivot.ln());
            for &(column, entry) in &rest {
                slopes[column] -= entry * slope / pivot;
                for &(row, other) in rest.iter().filter(|(row, _)| *row <= column) {
                    *columns[column].entry(row).or_default() -= entry * other / pivot;
                }
            }
            factors.push((pivot, rest));
        }
        Posterior { hyperprior: self, log_evidence: sum, factors }
    }

    fn tilts(&self) -> impl Iterator<Item = Tilted> {
        self.pools.iter().zip(self.cavity_variances()).map(|(pool, variance)| pool.tilt(variance))
    }

    /// By Gaussian belief propagation between the pools and the effects.
    fn cavity_variances(&self) -> Vec<f64> {
        let mut precisions: Vec<f64> = self.spreads.iter().map(|spread| spread.powi(-2)).collect();
        let mut messages: Vec<Vec<f64>> = self.pools.iter().map(|pool| vec![0.0; pool.effects.len()]).collect();
        let sites: Vec<f64> = self.pools.iter().map(|pool| pool.present_site().precision).collect();
        let (mut variances, mut parts) = (vec![0.0; self.pools.len()], Vec::new());
        for _ in 0..6 {
            for (at, (pool, messages)) in self.pools.iter().zip(&mut messages).enumerate() {
                let part =
                    |(&(effect, times), sent): (&(usize, f64), &f64)| times * times / (precisions[effect] - sent);
                parts.clear();
                parts.extend(pool.effects.iter().zip(&*messages).map(part));
                variances[at] = parts.iter().sum();
                for ((&(effect, times), sent), part) in pool.effects.iter().zip(messages).zip(&parts) {
                    let message = times * times * sites[at] / (1.0 + sites[at] * (variances[at] - part));
                    precisions[effect] += message - std::mem::replace(sent, message);
                }
            }
        }
        variances
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_evidence_and_the_mean_squares_match_a_sum_over_a_grid() {
        // Two pools share one effect and have one each. Every weight is measured with a variance of 1/4.
        let (estimates, spreads) = ([vec![2.5, -1.0, 3.0], vec![0.1, -0.4]], vec![1.3, 0.5, 0.5]);
        let pool = |at: usize, log_scale: f64, site| {
            let variance = 1.0 / (4.0 + (-2.0 * log_scale).exp());
            let measure = |estimate: &f64| Measurement::new(4.0 * estimate * variance, variance, log_scale.exp());
            Pool {
                weights: Vec::new(),
                measurements: estimates[at].iter().map(measure).collect(),
                effects: vec![(0, 1.0), (at + 1, 1.0)],
                site,
            }
        };
        let mut found =
            Hyperprior { spreads, means: vec![0.0; 3], pools: vec![pool(0, 0.0, None), pool(1, 0.0, None)] };
        let mut scales = [0.0; 2];
        for _ in 0..40 {
            found.update();
            for (at, scale) in scales.iter_mut().enumerate() {
                *scale = found.means[0] + found.means[at + 1] + found.pools[at].site.unwrap().offset;
                found.pools[at] = pool(at, *scale, found.pools[at].site);
            }
        }
        let grid = || (-40..=40).map(|step| f64::from(step) / 8.0);
        let (mut mass, mut square) = (0.0, 0.0);
        for [all, first, second] in grid().flat_map(|a| grid().flat_map(move |b| grid().map(move |c| [a, b, c]))) {
            let changes = [1.3 * all + 0.5 * first - scales[0], 1.3 * all + 0.5 * second - scales[1]];
            let gain = |at: usize| found.pools[at].log_evidence(changes[at]) - found.pools[at].log_evidence(0.0);
            let density = (gain(0) + gain(1) - 0.5 * (all * all + first * first + second * second)).exp();
            mass += density;
            square += density * found.pools[1].mean_square(changes[1]);
        }
        let exact = (mass / (8.0 * std::f64::consts::TAU.sqrt()).powi(3)).ln();
        assert!(
            (found.posterior().log_evidence - exact).abs() < 0.02,
            "{} is not {exact}",
            found.posterior().log_evidence
        );
        assert!((found.pools[1].mean_square(0.0) * mass / square - 1.0).abs() < 0.02);
    }
}
