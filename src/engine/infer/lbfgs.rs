//! Limited-memory BFGS (Nocedal 1980), with a backtracking line search that skips updates of the wrong curvature.

use std::collections::VecDeque;

use bnql_base::cancel::checkpoint;
use bnql_base::math::vector::{add_scaled, dot, vectorised};

const MEMORY: usize = 12;

/// Moves `point` uphill until the squared gradient is below `tolerance`, progress stops or `iterations` run out.
/// Returns the value there.
pub fn maximise(
    mut function: impl FnMut(&[f64], &mut [f64]) -> f64,
    point: &mut Vec<f64>,
    iterations: usize,
    tolerance: f64,
) -> f64 {
    let dot = |a: &[f64], b: &[f64]| vectorised(|| dot(a, b));
    let mut gradient = vec![0.0; point.len()];
    let mut value = function(point, &mut gradient);
    let (mut trial, mut trial_gradient) = (point.clone(), gradient.clone());
    // Each step, the fall in the gradient along it, and their inner product.
    let mut history: VecDeque<(Vec<f64>, Vec<f64>, f64)> = VecDeque::new();
    for _ in 0..iterations {
        checkpoint();
        let steepness = dot(&gradient, &gradient);
        if steepness < tolerance {
            break;
        }
        let mut direction = gradient.clone();
        let mut shares = Vec::with_capacity(MEMORY);
        for (step, fall, product) in history.iter().rev() {
            let share = dot(step, &direction) / product;
            add_scaled(&mut direction, -share, fall);
            shares.push(share);
        }
        let scale =
            history.back().map_or((3.0 / steepness.sqrt()).min(1.0), |(_, fall, product)| product / dot(fall, fall));
        direction.iter_mut().for_each(|entry| *entry *= scale);
        for ((step, fall, product), share) in history.iter().zip(shares.into_iter().rev()) {
            let correction = share - dot(fall, &direction) / product;
            add_scaled(&mut direction, correction, step);
        }

        let slope = dot(&gradient, &direction);
        let accepted = std::iter::successors(Some(1.0), |length| Some(length * 0.3)).take(25).find_map(|length| {
            trial.copy_from_slice(point);
            add_scaled(&mut trial, length, &direction);
            let reached = function(&trial, &mut trial_gradient);
            (reached > value + 1e-4 * length * slope.max(0.0)).then_some(reached)
        });
        let Some(reached) = accepted else { break };
        let step: Vec<f64> = trial.iter().zip(&*point).map(|(new, old)| new - old).collect();
        let fall: Vec<f64> = gradient.iter().zip(&trial_gradient).map(|(old, new)| old - new).collect();
        let product = dot(&step, &fall);
        if product > 1e-12 * dot(&fall, &fall) {
            if history.len() == MEMORY {
                history.pop_front();
            }
            history.push_back((step, fall, product));
        }
        std::mem::swap(point, &mut trial);
        std::mem::swap(&mut gradient, &mut trial_gradient);
        value = reached;
    }
    value
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_the_top_of_a_curved_ridge() {
        let rosenbrock = |p: &[f64], gradient: &mut [f64]| {
            let off = p[1] - p[0] * p[0];
            gradient.copy_from_slice(&[2.0 * (1.0 - p[0]) + 40.0 * p[0] * off, -20.0 * off]);
            -(1.0 - p[0]).powi(2) - 10.0 * off * off
        };
        let mut point = vec![-1.2, 1.0];
        maximise(rosenbrock, &mut point, 500, 1e-16);
        assert!(point.iter().all(|entry| (entry - 1.0).abs() < 1e-6), "{point:?}");
    }
}
