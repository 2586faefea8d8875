//! The weights of a stack: their mean under the held-out likelihood and a prior that their sum is near 1.
//!
//! The log posterior is concave. It is replaced by its quadratic at the mode, which a Gibbs sampler then averages over
//! the weights that are not negative.

use bnql_base::math::log_sum_exp;
use bnql_base::math::vector::{add_scaled, dot};
use bnql_base::random::Stream;
use rand::RngExt;
use statrs::distribution::{ContinuousCDF, Normal};

use crate::boosted::policy::{SUM_OF_WEIGHTS, TEMPER};

const NEWTON_STEPS: usize = 30;
const SWEEPS: usize = 1000;

/// The held-out rows, with what each member said of them.
pub struct Evidence<'a> {
    pub base: &'a [f64],
    pub classes: Vec<u16>,
    pub masses: Vec<f64>,
    /// For each member, its log probabilities less the base: row by class.
    pub members: Vec<Vec<f32>>,
}

impl Evidence<'_> {
    /// Sets a row's log probabilities under some weights.
    fn pool(&self, row: usize, weights: &[f64], logs: &mut [f64]) {
        logs.copy_from_slice(self.base);
        for (member, weight) in self.members.iter().zip(weights) {
            logs.iter_mut()
                .zip(&member[row * self.base.len()..])
                .for_each(|(log, &own)| *log += weight * f64::from(own));
        }
        let total = log_sum_exp(logs);
        logs.iter_mut().for_each(|log| *log -= total);
    }

    /// Each row's log-loss.
    pub fn losses(&self, weights: &[f64]) -> Vec<f64> {
        let mut logs = self.base.to_vec();
        let loss = |(row, &class): (usize, &u16)| {
            self.pool(row, weights, &mut logs);
            -logs[usize::from(class)]
        };
        self.classes.iter().enumerate().map(loss).collect()
    }

    fn log_posterior(&self, weights: &[f64]) -> f64 {
        -TEMPER * dot(&self.losses(weights), &self.masses)
            - 0.5 * ((weights.iter().sum::<f64>() - 1.0) / SUM_OF_WEIGHTS).powi(2)
    }

    /// The log posterior's gradient, and its curvature row by row.
    fn quadratic(&self, weights: &[f64]) -> (Vec<f64>, Vec<Vec<f64>>) {
        let (count, classes, precision) = (weights.len(), self.base.len(), SUM_OF_WEIGHTS.powi(-2));
        let mut gradient = vec![precision * (1.0 - weights.iter().sum::<f64>()); count];
        let (mut curvature, mut logs) = (vec![vec![precision; count]; count], self.base.to_vec());
        let (mut means, mut deviations) = (vec![0.0; count], vec![0.0; count]);
        for (row, (&actual, mass)) in self.classes.iter().zip(&self.masses).enumerate() {
            self.pool(row, weights, &mut logs);
            logs.iter_mut().for_each(|log| *log = log.exp());
            let said = |member: usize, class: usize| f64::from(self.members[member][row * classes + class]);
            for (member, mean) in means.iter_mut().enumerate() {
                *mean = logs.iter().enumerate().map(|(class, chance)| chance * said(member, class)).sum();
                gradient[member] += TEMPER * mass * (said(member, actual.into()) - *mean);
            }
            for (class, chance) in logs.iter().enumerate() {
                deviations.iter_mut().enumerate().for_each(|(member, by)| *by = said(member, class) - means[member]);
                curvature
                    .iter_mut()
                    .zip(&deviations)
                    .for_each(|(line, by)| add_scaled(line, TEMPER * mass * chance * by, &deviations));
            }
        }
        (gradient, curvature)
    }

    pub fn weights(&self, rng: &mut Stream) -> Vec<f64> {
        let count = self.members.len();
        let mut mode = vec![1.0 / count as f64; count];
        let (mut height, mut quadratic) = (self.log_posterior(&mode), self.quadratic(&mode));
        for _ in 0..NEWTON_STEPS {
            let mut next = mode.clone();
            (0..SWEEPS).for_each(|_| sweep(&mut next, &mode, &quadratic, |top, _| top.max(0.0)));
            let shorter =
                |share: f64| mode.iter().zip(&next).map(|(from, to)| from + share * (to - from)).collect::<Vec<_>>();
            let mut steps =
                (0..8).map(|halvings| shorter(0.5f64.powi(halvings))).map(|it| (self.log_posterior(&it), it));
            let Some(found) = steps.find(|step| step.0 >= height).filter(|step| step.0 > height + 1e-3) else { break };
            (height, mode) = found;
            quadratic = self.quadratic(&mode);
        }
        let (normal, mut point, mut mean) = (Normal::standard(), mode.clone(), vec![0.0; count]);
        for _ in 0..SWEEPS {
            sweep(&mut point, &mode, &quadratic, |top, sd| {
                // The share of the normal above zero. Where that underflows, the weight is as good as zero.
                let share = normal.cdf(top / sd) * (1.0 - rng.random::<f64>());
                if share > 1e-200 { (top - sd * normal.inverse_cdf(share)).max(0.0) } else { 0.0 }
            });
            add_scaled(&mut mean, 1.0 / SWEEPS as f64, &point);
        }
        mean
    }
}

/// Moves each pair of weights along their difference, and each one alone. Members that nearly agree leave a long ridge,
/// which single moves would only creep along. `pick` takes the top and the standard deviation along a line, and gives a
/// place from zero up.
fn sweep(
    point: &mut [f64],
    centre: &[f64],
    (gradient, curvature): &(Vec<f64>, Vec<Vec<f64>>),
    mut pick: impl FnMut(f64, f64) -> f64,
) {
    let slope = |point: &[f64], at: usize| {
        gradient[at]
            - curvature[at].iter().zip(point.iter().zip(centre)).map(|(by, (now, from))| by * (now - from)).sum::<f64>()
    };
    for at in 0..point.len() {
        point[at] = pick(point[at] + slope(point, at) / curvature[at][at], curvature[at][at].powf(-0.5));
        let other = (at + 1) % point.len();
        // Members that are the same would leave the line no curvature at all.
        let along = (curvature[at][at] + curvature[other][other] - 2.0 * curvature[at][other]).max(1.0);
        let (top, both) = (point[at] + (slope(point, at) - slope(point, other)) / along, point[at] + point[other]);
        // A place past the other weight's zero is refused, which leaves the distribution as it was.
        let place = pick(top, along.powf(-0.5));
        if other != at && place <= both {
            (point[at], point[other]) = (place, both - place);
        }
    }
}

#[cfg(test)]
mod tests {
    use bnql_base::random::stream;

    use super::*;

    #[test]
    fn the_weights_are_the_posterior_mean_that_a_grid_gives() {
        for (truth, rows) in [([0.7, 0.4], 2000), ([1.0, 0.0], 300), ([0.0, 1.1], 5000)] {
            let (rng, base) = (&mut stream(3, "test", 0), [0.5f64.ln(); 2]);
            let mut evidence =
                Evidence { base: &base, classes: Vec::new(), masses: vec![1.0; rows], members: vec![Vec::new(); 2] };
            for _ in 0..rows {
                let shared = rng.random_range(-3.0..3.0);
                let said: [f32; 2] = std::array::from_fn(|_| shared + rng.random_range(-1.0..1.0));
                evidence.members.iter_mut().zip(said).for_each(|(member, logit)| member.extend([0.0, logit]));
                let logit = f64::from(truth[0] * said[0] + truth[1] * said[1]);
                evidence.classes.push(rng.random_bool(1.0 / (1.0 + (-logit).exp())).into());
            }
            let grid: Vec<[f64; 2]> =
                (0..2500).map(|at| [at / 50, at % 50].map(|step| 0.03 * (f64::from(step) + 0.5))).collect();
            let chances =
                bnql_base::math::softmax(&grid.iter().map(|point| evidence.log_posterior(point)).collect::<Vec<_>>());
            for (at, weight) in evidence.weights(rng).into_iter().enumerate() {
                let mean: f64 = grid.iter().zip(&chances).map(|(point, chance)| point[at] * chance).sum();
                assert!((weight - mean).abs() < 0.02, "{weight} is not {mean}, for {truth:?}");
            }
        }
    }
}
