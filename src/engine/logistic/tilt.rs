//! The moments of one row's likelihood against a Gaussian, which expectation propagation matches.

use std::f64::consts::FRAC_PI_8;

use bnql_base::math::vector::{LANES, exp, ln, total};

use super::policy::PRECISION_OF_RIVALS;

/// A margin's distribution without its site.
pub struct Cavity {
    /// Its mean, less the posterior's.
    pub shift: f64,
    pub variance: f64,
    /// The variance with the site.
    pub posterior: f64,
}

/// The likelihood's first two derivatives in one margin, averaged under the tilted distribution.
pub struct Rivalry {
    pub slope: f64,
    pub curvature: f64,
    /// Sites leave out the curvature between two rivals. This factor on a site's precision makes theirs right on
    /// average over the class that the row might have had.
    pub inflation: f64,
    /// The odds of the rival against the row's class.
    odds: f64,
}

/// Appends one entry for each of a complete row's `margins`, and returns the log probability of its class.
#[inline(always)]
pub fn tilt_rivals(margins: impl Iterator<Item = f64>, cavities: &[Cavity], out: &mut Vec<Rivalry>) -> f64 {
    let start = out.len();
    for (margin, cavity) in margins.zip(cavities) {
        if cavities.len() == 1 {
            let Tilt { log, slope, curvature } = tilt(margin + cavity.shift, cavity.variance);
            out.push(Rivalry { slope, curvature, inflation: 1.0, odds: 0.0 });
            return log.max(-40.0);
        }
        // The odds are moderated by their uncertainty, as in MacKay (1992). The slope holds the margin for now.
        let odds = exp((-margin / (1.0 + FRAC_PI_8 * cavity.posterior).sqrt()).min(25.0));
        out.push(Rivalry { slope: margin, curvature: 0.0, inflation: 1.0, odds });
    }
    let (rivals, mut against) = (&mut out[start..], 0.0);
    let all = 1.0 + rivals.iter().map(|rival| rival.odds).sum::<f64>();
    for (rival, cavity) in rivals.iter_mut().zip(cavities) {
        // With the other margins held, the softmax is a sigmoid in this one.
        let others = (all - rival.odds).max(1.0);
        let Tilt { log, slope, curvature } = tilt(rival.slope + cavity.shift + others.ln(), cavity.variance);
        against += (exp((-log).min(40.0)) - 1.0) * others;
        let (inflation, odds) =
            (PRECISION_OF_RIVALS * all / (others * (1.0 + rival.odds)), others * slope / (1.0 - slope).max(1e-12));
        *rival = Rivalry { slope, curvature, inflation, odds };
    }
    // A slope is its rival's probability. Averaging one margin at a time raises each of them, so that with many
    // classes they would add up to more than 1, and the row would count several times over.
    let all = 1.0 + rivals.iter().map(|rival| rival.odds).sum::<f64>();
    for rival in rivals {
        let correction = (rival.odds / all / rival.slope.max(1e-300)).min(1.0);
        (rival.slope, rival.curvature) = (rival.slope * correction, rival.curvature * correction);
    }
    -against.max(0.0).ln_1p()
}

/// The logarithm of Z = E σ(x), for x ~ Normal(mean, variance), as a function of the mean.
#[derive(Debug, Clone, Copy)]
pub struct Tilt {
    pub log: f64,
    pub slope: f64,
    /// Minus the second derivative.
    pub curvature: f64,
}

#[inline(always)]
pub fn tilt(mean: f64, variance: f64) -> Tilt {
    if variance == 0.0 {
        let lesser_odds = exp(-mean.abs());
        let lesser = lesser_odds / (1.0 + lesser_odds);
        let slope = if mean < 0.0 { 1.0 - lesser } else { lesser };
        return Tilt { log: mean.min(0.0) - ln(1.0 + lesser_odds), slope, curvature: lesser * (1.0 - lesser) };
    }
    // Z(m) = exp(m + v/2) Z(−m − v), so the far left tail, where Z underflows, is never integrated.
    let is_mirrored = mean < -0.5 * variance;
    let right = integrate(if is_mirrored { -mean - variance } else { mean }, variance);
    match is_mirrored {
        true => Tilt { log: right.log + mean + 0.5 * variance, slope: 1.0 - right.slope, ..right },
        false => right,
    }
}

/// The trapezoid rule, whose error falls exponentially once the step resolves both the Gaussian and the sigmoid.
#[inline(always)]
fn integrate(mean: f64, variance: f64) -> Tilt {
    const REACH: f64 = 5.2;
    const OFFSETS: [f64; LANES] = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0];
    let sd = variance.max(1e-12).sqrt();
    let vectors = ((2.0 * REACH * sd / 1.5 / LANES as f64).ceil() as usize).clamp(2, 256);
    let step = 2.0 * REACH / (vectors * LANES - 1) as f64;
    let centre = (-mean / sd).max(0.0);
    let mut sums = [[0.0; LANES]; 3];
    for vector in 0..vectors {
        let first = centre - REACH + (vector * LANES) as f64 * step;
        for lane in 0..LANES {
            let z = OFFSETS[lane].mul_add(step, first);
            let miss = 1.0 / (1.0 + exp(z.mul_add(sd, mean)));
            let weight = exp(0.5 * (centre * centre - z * z)) * (1.0 - miss);
            sums[0][lane] += weight;
            sums[1][lane] += weight * miss;
            sums[2][lane] += weight * miss * miss;
        }
    }
    let [mass, first, second] = sums.map(total);
    let (slope, square) = (first / mass, second / mass);
    let log = (mass * step / std::f64::consts::TAU.sqrt()).ln() - 0.5 * centre * centre;
    Tilt { log, slope, curvature: (slope - 2.0 * square + slope * slope).max(0.0) }
}

#[cfg(test)]
mod tests {
    use bnql_base::math::log_sum_exp;

    use super::*;

    #[test]
    fn the_tilted_moments_match_a_fine_sum() {
        for (mean, variance) in
            [-30.0, -4.0, -0.3, 0.0, 2.0, 9.0].into_iter().flat_map(|m| [0.0, 1e-6, 0.5, 4.0, 90.0f64].map(|v| (m, v)))
        {
            let log = |mean: f64| {
                let term = |z: f64| -0.5 * z * z - (-mean - z * variance.sqrt()).exp().ln_1p();
                let terms: Vec<f64> = (-1500..1500).map(|step| term(f64::from(step) / 100.0)).collect();
                log_sum_exp(&terms) - (100.0 * std::f64::consts::TAU.sqrt()).ln()
            };
            let (found, [below, at, above]) = (tilt(mean, variance), [-0.01, 0.0, 0.01].map(|step| log(mean + step)));
            let errors = [
                found.log - at,
                found.slope - (above - below) / 0.02,
                found.curvature + (above + below - 2.0 * at) / 1e-4,
            ];
            assert!(errors.iter().all(|error| error.abs() < 3e-4), "{mean}, {variance}: {errors:?}");
        }
    }
}
