//! Moments and quantiles of the Beta distribution, at any shapes.
//!
//! Pseudo-counts run from millionths (BDeu on a large table) to billions (a table of counts). `statrs` cuts its
//! continued fraction short and loses digits at both ends, so the quantile is found here, on the logit scale. There the
//! density is log-concave, so Newton's method on the log of the distribution function converges from any start.

use statrs::function::erf::erfc_inv;
use statrs::function::gamma::ln_gamma;

/// When both shapes reach this, the Cornish-Fisher expansion is good to about nine digits.
const LARGE_SHAPE: f64 = 2000.0;
/// Far more steps than either iteration needs; they only guarantee an end.
const MOST_STEPS: usize = 500;

/// A Beta distribution, with positive and finite shapes.
#[derive(Debug, Clone, Copy)]
pub struct Beta {
    pub a: f64,
    pub b: f64,
}

impl Beta {
    pub fn mean(self) -> f64 {
        self.a / (self.a + self.b)
    }

    pub fn sd(self) -> f64 {
        (self.mean() * self.mirrored().mean() / (self.a + self.b + 1.0)).sqrt()
    }

    /// The quantiles that leave `tail`, which is above 0 and at most a half, on each side.
    pub fn interval(self, tail: f64) -> (f64, f64) {
        (log_logistic(self.logit_quantile(tail)).exp(), log_logistic(-self.mirrored().logit_quantile(tail)).exp())
    }

    fn mirrored(self) -> Self {
        Self { a: self.b, b: self.a }
    }

    fn logit_quantile(self, probability: f64) -> f64 {
        let smaller = self.a.min(self.b);
        let mut logit = if smaller >= 2.0 { self.expansion(probability) } else { self.pivot() };
        if smaller >= LARGE_SHAPE {
            return logit;
        }
        let (goal, log_normaliser) = (probability.ln(), self.log_normaliser());
        for _ in 0..MOST_STEPS {
            let (log_x, log_y) = (log_logistic(logit), log_logistic(-logit));
            let log_density = self.a * log_x + self.b * log_y - log_normaliser;
            let log_below = if logit <= self.pivot() {
                log_density - self.density_over_tail(log_x.exp(), log_y.exp()).ln()
            } else {
                let above = log_density.exp() / self.mirrored().density_over_tail(log_y.exp(), log_x.exp());
                (1.0 - above).max(f64::EPSILON).ln()
            };
            let step = (goal - log_below) * (log_below - log_density).exp();
            if !step.is_finite() {
                break;
            }
            logit += step;
            // Each step squares the error, so the one just taken leaves about 1e-12.
            if (goal - log_below).abs() < 1e-6 {
                break;
            }
        }
        logit
    }

    /// The logit below which the continued fraction converges quickly.
    fn pivot(self) -> f64 {
        ((self.a + 1.0) / (self.b + 1.0)).ln()
    }

    /// The density of the logit over the probability below `x`, where `y` is 1 − `x`.
    ///
    /// This is the continued fraction of DiDonato and Morris (1992), which never forms 1 − `x`, by Lentz's method.
    fn density_over_tail(self, x: f64, y: f64) -> f64 {
        let Self { a, b } = self;
        let gap = a * y - b * x + 1.0;
        let mut value = a / (a + 1.0) * gap;
        let (mut upper, mut lower) = (value, 0.0);
        for term in 1..=MOST_STEPS {
            let m = term as f64;
            let (before, width) = (a + (m - 1.0), a + (2.0 * m - 1.0));
            let shared = m * ((b - m) * x) / width;
            let numerator = before / width * ((before + b) * x) * shared;
            let denominator = m + shared + (a + m) / (width + 2.0) * (gap + m * (1.0 + y));
            lower = 1.0 / (denominator + numerator * lower);
            upper = denominator + numerator / upper;
            value *= upper * lower;
            if (upper * lower - 1.0).abs() < 1e-14 {
                break;
            }
        }
        value
    }

    /// log B(a, b). With one large shape, Stirling's series avoids a difference of two huge numbers.
    fn log_normaliser(self) -> f64 {
        let (small, large) = (self.a.min(self.b), self.a.max(self.b));
        let total = small + large;
        if large < 100.0 {
            return ln_gamma(small) + ln_gamma(large) - ln_gamma(total);
        }
        let remainder = |x: f64| (1.0 / 12.0 - (1.0 / 360.0 - 1.0 / (1260.0 * x * x)) / (x * x)) / x;
        let leading = small - small * large.ln() - (total - 0.5) * (small / large).ln_1p();
        ln_gamma(small) + leading + remainder(large) - remainder(total)
    }

    /// The Cornish-Fisher quantile of the logit, whose cumulants are polygamma functions of the shapes.
    fn expansion(self, probability: f64) -> f64 {
        let (u, v) = (1.0 / self.a, 1.0 / self.b);
        let mean = (self.a / self.b).ln() - (u - v) / 2.0 - (u * u - v * v) / 12.0;
        let variance = trigamma_series(u) + trigamma_series(v);
        // Each standardised cumulant is formed from ratios, so that none underflows.
        let (sd, r, s) = (variance.sqrt(), u / variance, v / variance);
        let third = (s * s * (1.0 + v) - r * r * (1.0 + u)) * sd;
        let fourth = (r.powi(3) * (2.0 + 3.0 * u) + s.powi(3) * (2.0 + 3.0 * v)) * variance;
        let fifth = 6.0 * (s.powi(4) - r.powi(4)) * variance * sd;
        let z = -std::f64::consts::SQRT_2 * erfc_inv(2.0 * probability);
        let (z2, z4) = (z * z, z.powi(4));
        let first_order = third * (z2 - 1.0) / 6.0;
        let second_order = z * (fourth * (z2 - 3.0) / 24.0 - third * third * (2.0 * z2 - 5.0) / 36.0);
        let third_order = fifth * (z4 - 6.0 * z2 + 3.0) / 120.0 - third * fourth * (z4 - 5.0 * z2 + 2.0) / 24.0
            + third.powi(3) * (12.0 * z4 - 53.0 * z2 + 17.0) / 324.0;
        mean + sd * (z + first_order + second_order + third_order)
    }
}

/// The variance of the logarithm of a Gamma variable of this shape.
pub fn trigamma(shape: f64) -> f64 {
    const SHIFT: u8 = 20;
    let steps: f64 = (0..SHIFT).map(|step| (shape + f64::from(step)).powi(-2)).sum();
    steps + trigamma_series(1.0 / (shape + f64::from(SHIFT)))
}

/// The asymptotic series of the trigamma function at 1 / `u`.
fn trigamma_series(u: f64) -> f64 {
    u * (1.0 + u * (0.5 + u * (1.0 / 6.0 - u * u * (1.0 / 30.0 - u * u / 42.0))))
}

fn log_logistic(logit: f64) -> f64 {
    logit.min(0.0) - (-logit.abs()).exp().ln_1p()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantiles_agree_with_scipy() {
        let cases: &[(f64, f64, f64, f64)] = &[
            (1.0, 1.0, 0.05, 5.000000000000e-02),
            (2.5, 7.0, 0.05, 7.152999268253e-02),
            (93.0, 170.0, 0.05, 3.058424121956e-01),
            (0.5, 0.5, 0.025, 1.541333133436e-03),
            (0.01, 3.0, 0.4, 3.607909031630e-41),
            (0.0001, 1.0, 0.95, 1.722078277288e-223),
            (0.0001, 0.0002, 0.666, 4.515645165705e-05),
            (3.0, 0.0001, 0.0005, 9.984938175235e-01),
            (1.0, 4000000000.0, 0.05, 1.282332359681e-11),
            (4000000000.0, 3.0, 0.05, 9.999999984261e-01),
            (0.25, 1000000000000.0, 0.95, 1.210116137444e-12),
            (1999.0, 5000000000.0, 0.05, 3.852060867279e-07),
            (2001.0, 2500.0, 0.005, 4.255414749307e-01),
            (3000000000.0, 5000000000.0, 0.05, 3.749910969864e-01),
            (700.0, 900.0, 1e-06, 3.793059699040e-01),
            (40.0, 1e+18, 0.95, 5.093973698272e-17),
        ];
        for &(a, b, probability, expected) in cases {
            let (lower, upper) = Beta { a, b }.interval(probability.min(1.0 - probability));
            let found = if probability < 0.5 { lower } else { upper };
            assert!((found / expected - 1.0).abs() < 1e-8, "Beta({a}, {b}) at {probability}: {found}");
        }
    }

    #[test]
    fn intervals_are_nested_at_any_shapes() {
        let shapes = [1e-300, 1e-12, 1e-4, 0.3, 1.0, 2.0, 50.0, 1999.0, 2000.0, 1e9, 1e19, 1e300];
        for (a, b) in shapes.into_iter().flat_map(|a| shapes.map(|b| (a, b))) {
            let [wide, narrow] = [1e-6, 0.25].map(|tail| Beta { a, b }.interval(tail));
            assert!([0.0, wide.0, narrow.0, narrow.1, wide.1, 1.0].is_sorted(), "Beta({a}, {b}): {wide:?} {narrow:?}");
        }
    }

    #[test]
    fn trigamma_has_its_known_values() {
        let pi_squared = std::f64::consts::PI.powi(2);
        assert!((trigamma(1.0) - pi_squared / 6.0).abs() < 1e-12);
        assert!((trigamma(0.5) - pi_squared / 2.0).abs() < 1e-12);
    }
}
