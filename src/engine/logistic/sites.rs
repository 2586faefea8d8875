//! The Gaussian factors that stand for the cases in expectation propagation (Minka 2001).
//!
//! A case has a site for each rival, which is each class but its own. The site is a function of one margin, the case's
//! own logit less the rival's. With the other margins held, the softmax is a sigmoid in this one, so a site needs only a
//! one-dimensional integral. With two classes this is the usual algorithm.

use std::f64::consts::FRAC_PI_8;

use bnql_base::math::vector::{LANES, exp, total, vectorised};

use super::cases::Cases;
use super::design::{Design, channel};

/// A row is taken to hold at most all but this share of what is known of its margin. Rounding could make it more.
const LEAST_CAVITY: f64 = 0.02;

/// Site by site, for one row of each case: exp(shift × margin − ½ precision × margin²).
#[derive(Clone)]
pub struct Sites {
    pub precisions: Vec<f64>,
    pub shifts: Vec<f64>,
}

/// Each site's margin under the mean weights: its mean over the case's completions, and its variance over them.
pub struct Margins {
    pub means: Vec<f64>,
    pub hole_variances: Vec<f64>,
}

/// The classes other than `class`, in the order of its cases' sites.
#[inline(always)]
pub fn rivals(class: usize, classes: usize) -> impl Iterator<Item = usize> + Clone {
    (0..classes - 1).map(move |rival| rival + usize::from(rival >= class))
}

impl Margins {
    pub fn of(design: &Design, weights: &[f64]) -> Self {
        let (cases, logits, classes) = (design.cases, design.logits(weights), design.cases.classes());
        let logit = |at: usize, class| channel(class, classes).map_or(0.0, |c| logits[at * design.channels + c]);
        let sites = cases.len() * (classes - 1);
        let (mut means, mut hole_variances) = (Vec::with_capacity(sites), Vec::new());
        for (case, class) in cases.labelled() {
            for rival in rivals(class, classes) {
                let margins =
                    cases.completions(case).map(|at| (cases.chances[at], logit(at, class) - logit(at, rival)));
                let mean: f64 = margins.clone().map(|(chance, margin)| chance * margin).sum();
                means.push(mean);
                if !cases.holed.is_empty() {
                    hole_variances.push(margins.map(|(chance, margin)| chance * (margin - mean).powi(2)).sum());
                }
            }
        }
        Self { means, hole_variances }
    }

    /// The log-likelihood, with each hole at its expected effect.
    pub fn log_likelihood(&self, cases: &Cases) -> f64 {
        let of_case = |margins: &[f64]| {
            let top = margins.iter().fold(0.0, |top: f64, margin| top.max(-margin));
            -top - margins.iter().fold((-top).exp(), |sum, margin| sum + (-margin - top).exp()).ln()
        };
        self.means.chunks_exact(cases.classes() - 1).zip(&cases.counts).map(|(m, count)| count * of_case(m)).sum()
    }
}

impl Sites {
    /// The mean over some weights of the likelihood's second-order expansions there.
    pub fn around(design: &Design, points: &[Vec<f64>]) -> Self {
        let zeros = vec![0.0; design.cases.len() * (design.cases.classes() - 1)];
        let mut sites = Self { precisions: zeros.clone(), shifts: zeros.clone() };
        for (earlier, weights) in points.iter().enumerate() {
            sites.update(design.cases, &Margins::of(design, weights), &zeros, 1.0 / (earlier + 1) as f64);
        }
        sites
    }

    /// Moves each site `share` of the way to the one that matches its moments. `variances` are those of the margins
    /// under the posterior. Returns the sum of each row's log probability given the others.
    pub fn update(&mut self, cases: &Cases, margins: &Margins, variances: &[f64], share: f64) -> f64 {
        let rivals = cases.classes() - 1;
        let (mut odds, mut left_out) = (vec![0.0; rivals], 0.0);
        vectorised(
            #[inline(always)]
            || {
                for (case, means) in margins.means.chunks_exact(rivals).enumerate() {
                    let mut all = 1.0;
                    if rivals > 1 {
                        // Each rival's odds, moderated by their uncertainty as in MacKay (1992).
                        for (at, (odds, mean)) in odds.iter_mut().zip(means).enumerate() {
                            *odds = (-mean / (1.0 + FRAC_PI_8 * variances[case * rivals + at]).sqrt()).min(25.0).exp();
                        }
                        all += odds.iter().sum::<f64>();
                    }
                    let mut against = 0.0;
                    for ((site, &mean), odds) in (case * rivals..).zip(means).zip(&odds) {
                        let (precision, shift) = (&mut self.precisions[site], &mut self.shifts[site]);
                        // The cavity: the margin's distribution without this row.
                        let variance = variances[site] / (1.0 - *precision * variances[site]).max(LEAST_CAVITY);
                        let centre = mean - (*shift - *precision * mean) * variance;
                        let others = (all - odds).max(1.0);
                        let holes = margins.hole_variances.get(site).copied().unwrap_or(0.0);
                        let tilted = tilt(centre + if rivals > 1 { others.ln() } else { 0.0 }, variance + holes);
                        let matched = tilted.bend / (1.0 - tilted.bend * variance).max(LEAST_CAVITY);
                        let slope = tilted.slope + matched * (centre + tilted.slope * variance - mean);
                        // Sites leave out the curvature between two rivals, and this factor makes theirs right on
                        // average over the class that the row might have had.
                        let matched = if rivals > 1 { matched * all / (others * (1.0 + odds)) } else { matched };
                        *precision += share * (matched - *precision);
                        *shift += share * (slope + matched * mean - *shift);
                        against += ((-tilted.log).min(40.0).exp() - 1.0) * others;
                    }
                    left_out -= cases.counts[case] * against.max(0.0).ln_1p();
                }
            },
        );
        left_out
    }

    /// The gradient of the sites' logarithms with respect to each completion's channels.
    pub fn slopes(&self, design: &Design, margins: &[f64]) -> Vec<f64> {
        to_channels(design, -1.0, |site| self.shifts[site] - self.precisions[site] * margins[site])
    }

    /// The diagonal of their curvature, in the same layout.
    pub fn bends(&self, design: &Design) -> Vec<f64> {
        to_channels(design, 1.0, |site| self.precisions[site])
    }

    /// Their curvature with respect to the weights, times `vector`.
    pub fn curvature_times(&self, design: &Design, vector: &[f64]) -> Vec<f64> {
        let margins = Margins::of(design, vector).means;
        design.gradient(&to_channels(design, -1.0, |site| self.precisions[site] * margins[site]))
    }
}

/// Adds each site's value, for all the rows of its case, to its class's channel, and `sign` times it to its rival's.
fn to_channels(design: &Design, sign: f64, value: impl Fn(usize) -> f64) -> Vec<f64> {
    let (cases, classes) = (design.cases, design.cases.classes());
    let mut sums = vec![0.0; cases.len() * design.channels];
    for ((case, class), sums) in cases.labelled().zip(sums.chunks_exact_mut(design.channels)) {
        for (site, rival) in (case * (classes - 1)..).zip(rivals(class, classes)) {
            let value = cases.counts[case] * value(site);
            channel(class, classes).into_iter().for_each(|own| sums[own] += value);
            channel(rival, classes).into_iter().for_each(|other| sums[other] += sign * value);
        }
    }
    design.shared_out(sums)
}

/// The logarithm of Z = E σ(x), for x ~ Normal(mean, variance), as a function of the mean.
#[derive(Debug, Clone, Copy)]
pub struct Tilt {
    pub log: f64,
    pub slope: f64,
    /// Minus the second derivative.
    pub bend: f64,
}

#[inline(always)]
pub fn tilt(mean: f64, variance: f64) -> Tilt {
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
    Tilt { log, slope, bend: (slope - 2.0 * square + slope * slope).max(0.0) }
}
