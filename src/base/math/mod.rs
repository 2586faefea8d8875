//! Numerical building blocks that know nothing of networks or samplers.

pub mod aligned;
pub mod beta;
pub mod matrix;
pub mod quantile;
pub mod sort;
pub mod vector;

/// log Σ exp, which is −∞ for an empty sum.
pub fn log_sum_exp(values: &[f64]) -> f64 {
    let top = values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    if top.is_infinite() { top } else { top + values.iter().map(|value| (value - top).exp()).sum::<f64>().ln() }
}

/// Weights that sum to 1, in proportion to exp of the values.
pub fn softmax(values: &[f64]) -> Vec<f64> {
    let total = log_sum_exp(values);
    values.iter().map(|value| (value - total).exp()).collect()
}

pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// The sample variance, or 0 for fewer than two values.
pub fn variance(values: &[f64]) -> f64 {
    let centre = mean(values);
    values.iter().map(|value| (value - centre).powi(2)).sum::<f64>() / (values.len().max(2) - 1) as f64
}

/// The effective number of equally weighted draws that these log weights amount to.
pub fn effective_size(log_weights: &[f64]) -> f64 {
    1.0 / softmax(log_weights).iter().map(|weight| weight * weight).sum::<f64>()
}

/// The logarithm of the multivariate beta function, which normalises a Dirichlet density. A zero is no part of it.
pub fn log_beta(alphas: impl Iterator<Item = f64> + Clone) -> f64 {
    use statrs::function::gamma::ln_gamma;
    alphas.clone().filter(|&alpha| alpha > 0.0).map(ln_gamma).sum::<f64>() - ln_gamma(alphas.sum())
}

/// Scales weights to sum to 1. If they are all zero, the shares are equal.
pub fn normalised(mut weights: Vec<f64>) -> Vec<f64> {
    let (total, count) = (weights.iter().sum::<f64>(), weights.len() as f64);
    weights.iter_mut().for_each(|weight| *weight = if total > 0.0 { *weight / total } else { 1.0 / count });
    weights
}

/// The remainder, with the sign of the divisor.
pub fn remainder(number: f64, divisor: f64) -> f64 {
    let left = number % divisor;
    if left * divisor < 0.0 { left + divisor } else { left + 0.0 }
}
