//! Pareto-smoothed importance sampling.
//!
//! From Vehtari, Simpson, Gelman, Yao and Gabry (2024), with the generalised Pareto fit of Zhang and Stephens (2009).
//! The numbers are ArviZ's for independent draws.

use bnql_base::math::{log_sum_exp, softmax};

/// The fewest ratios that a tail is fitted to.
const SHORTEST_TAIL: usize = 5;
/// The shape is shrunk towards `PRIOR_SHAPE` as if by this many more ratios.
const PRIOR_RATIOS: f64 = 10.0;
const PRIOR_SHAPE: f64 = 0.5;

/// Turns log importance ratios into smoothed log weights that sum to 1, and returns the shape k̂ of their tail.
///
/// Estimates are unreliable above about 0.7. The shape is +∞ where there are too few draws to fit a tail, or a handful
/// of them hold all the weight. It is 0 where the largest ratios are equal to within rounding, so that there is no tail
/// at all; ArviZ gives +∞ there too, which would be a false alarm.
pub fn smooth(log_ratios: &mut [f64]) -> f64 {
    let top = log_ratios.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    if !top.is_finite() {
        // The infinite ratios share the weight.
        log_ratios.iter_mut().for_each(|ratio| *ratio = if *ratio == top { 0.0 } else { f64::NEG_INFINITY });
        normalise(log_ratios);
        return f64::INFINITY;
    }
    log_ratios.iter_mut().for_each(|ratio| *ratio -= top);
    let shape = smooth_tail(log_ratios);
    normalise(log_ratios);
    shape
}

fn normalise(log_weights: &mut [f64]) {
    let total = log_sum_exp(log_weights);
    log_weights.iter_mut().for_each(|weight| *weight -= total);
}

/// Replaces the largest log ratios, of which the top one is 0, by the quantiles of a tail fitted to them.
fn smooth_tail(log_ratios: &mut [f64]) -> f64 {
    let count = log_ratios.len() as f64;
    let length = (count / 5.0).min(3.0 * count.sqrt()).ceil() as usize;
    if length < SHORTEST_TAIL {
        return f64::INFINITY;
    }
    let mut ranked: Vec<(f64, usize)> = log_ratios.iter().copied().zip(0..).collect();
    let ascending = |a: &(f64, usize), b: &(f64, usize)| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1));
    let (_, &mut (cutoff, _), tail) = ranked.select_nth_unstable_by(log_ratios.len() - length - 1, ascending);
    if cutoff > -1e-12 {
        return 0.0;
    }
    let cutoff = cutoff.max(f64::MIN_POSITIVE.ln());
    tail.sort_unstable_by(ascending);
    let tail = &tail[tail.partition_point(|&(ratio, _)| ratio <= cutoff)..];
    let floor = cutoff.exp();
    let excesses: Vec<f64> = tail.iter().map(|(ratio, _)| ratio.exp() - floor).collect();
    let Some(pareto) = Pareto::fit(&excesses) else { return f64::INFINITY };
    for (rank, &(_, index)) in tail.iter().enumerate() {
        log_ratios[index] = (floor + pareto.quantile((rank as f64 + 0.5) / tail.len() as f64)).ln().min(0.0);
    }
    pareto.shape
}

/// A generalised Pareto distribution that starts at 0.
struct Pareto {
    shape: f64,
    scale: f64,
}

impl Pareto {
    /// Averages the rate −shape / scale over a grid, weighted by its profile likelihood. `excesses` ascend.
    fn fit(excesses: &[f64]) -> Option<Self> {
        if excesses.len() < SHORTEST_TAIL {
            return None;
        }
        let count = excesses.len() as f64;
        let (quartile, largest) = (excesses[(excesses.len() + 2) / 4 - 1], excesses[excesses.len() - 1]);
        let shape_at = |rate: f64| excesses.iter().map(|excess| (-rate * excess).ln_1p()).sum::<f64>() / count;
        let profile = |&rate: &f64| {
            let shape = shape_at(rate);
            count * ((-rate / shape).ln() - shape - 1.0)
        };
        let points = 30 + excesses.len().isqrt();
        let grid =
            |point: usize| 1.0 / largest + (1.0 - (points as f64 / (point as f64 + 0.5)).sqrt()) / (3.0 * quartile);
        let rates: Vec<f64> = (0..points).map(grid).filter(|&rate| rate != 0.0).collect();
        let weights = softmax(&rates.iter().map(profile).collect::<Vec<_>>());
        let rate: f64 = rates.iter().zip(weights).map(|(rate, weight)| rate * weight).sum();
        let shape = shape_at(rate);
        let scale = -shape / rate;
        let shape = (count * shape + PRIOR_RATIOS * PRIOR_SHAPE) / (count + PRIOR_RATIOS);
        (shape.is_finite() && scale > 0.0).then_some(Self { shape, scale })
    }

    fn quantile(&self, probability: f64) -> f64 {
        let exponential = -(-probability).ln_1p();
        let is_exponential = self.shape.abs() < f64::EPSILON;
        self.scale * if is_exponential { exponential } else { (self.shape * exponential).exp_m1() / self.shape }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::infer::convergence::tests::uniforms;

    #[test]
    fn agrees_with_arviz() {
        // Draws, the true shape, and then k̂, the largest log weight and a random combination of them all.
        let cases = [
            (1000, 0.3, [0.442616939904, -4.59575570169, -3500.34838702]),
            (4000, 0.9, [1.0575097737, -1.61438826109, -18892.676406]),
            (100, -0.5, [-0.381751259337, -4.25751110293, -223.806213439]),
        ];
        for (seed, (count, shape, expected)) in (1..).zip(cases) {
            let mut weights: Vec<f64> = uniforms(count, seed).map(|u| -shape * u.ln()).collect();
            let fitted = smooth(&mut weights);
            let largest = weights.iter().copied().fold(f64::NEG_INFINITY, f64::max);
            let combination = weights.iter().zip(uniforms(count, 99)).map(|(weight, u)| weight * u).sum();
            for (found, expected) in [fitted, largest, combination].into_iter().zip(expected) {
                assert!((found / expected - 1.0).abs() < 1e-9, "{count} draws: {found} is not {expected}");
            }
        }
    }

    #[test]
    fn equal_ratios_have_no_tail() {
        let mut weights = [3.0; 100];
        assert_eq!(smooth(&mut weights), 0.0);
        assert!(weights.iter().all(|weight| (weight.exp() - 0.01).abs() < 1e-15));
    }

    #[test]
    fn hopeless_ratios_are_flagged_and_still_normalised() {
        let one_among = |one: f64, others: f64| [vec![one], vec![others; 99]].concat();
        for mut weights in [vec![0.0, 1.0, 2.0], one_among(0.0, -1e4), one_among(f64::INFINITY, 0.0)] {
            assert_eq!(smooth(&mut weights), f64::INFINITY);
            assert!(log_sum_exp(&weights).abs() < 1e-12);
        }
    }
}
