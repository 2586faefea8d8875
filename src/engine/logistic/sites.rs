//! The Gaussian factors that stand for the cases in expectation propagation (Minka 2001).
//!
//! A case has a site for each rival, which is each class but its own. The site is a function of one margin, the case's
//! own logit less the rival's. With the other margins held, the softmax is a sigmoid in this one, so a site needs only
//! a one-dimensional integral. With two classes this is the usual algorithm.

use bnql_base::math::vector::{exp, vectorised};

use super::cases::Cases;
use super::design::outputs;
use super::design::{Design, output};
use super::tilt::{Cavity, tilt_rivals};

/// A row is taken to hold at most all but this share of what is known of its margin. Rounding could make it more.
const LEAST_CAVITY: f64 = 0.02;

/// Site by site, for one row of each case: exp(shift × margin − ½ precision × margin²).
#[derive(Clone)]
pub struct Sites {
    pub precisions: Vec<f64>,
    pub shifts: Vec<f64>,
    /// A site sees only the mean of a case's completions. The class also tells which completions are likelier, and
    /// these are the slopes that it adds, for each completion and rival. Empty if no value is missing.
    pulls: Vec<f64>,
}

/// The margins under the mean weights.
pub struct Margins {
    /// For each site, the mean over its case's completions.
    pub means: Vec<f64>,
    /// Each completion's outputs.
    logits: Vec<f64>,
}

/// The classes other than `class`, in the order of its cases' sites.
#[inline(always)]
pub fn rivals(class: usize, classes: usize) -> impl Iterator<Item = usize> + Clone {
    (0..classes - 1).map(move |rival| rival + usize::from(rival >= class))
}

/// The logit of `class` less each rival's, in one completion.
#[inline(always)]
fn margins_of(logits: &[f64], completion: usize, class: usize, classes: usize) -> impl Iterator<Item = f64> {
    let logit = move |class| output(class, classes).map_or(0.0, |at| logits[completion * outputs(classes) + at]);
    rivals(class, classes).map(move |rival| logit(class) - logit(rival))
}

impl Margins {
    pub fn of(design: &Design, weights: &[f64]) -> Self {
        let (cases, logits, classes) = (design.cases, design.logits(weights), design.cases.classes());
        let mut means = vec![0.0; cases.len() * (classes - 1)];
        for ((case, class), means) in cases.labelled().zip(means.chunks_exact_mut(classes - 1)) {
            for at in cases.completions(case) {
                let margins = margins_of(&logits, at, class, classes);
                means.iter_mut().zip(margins).for_each(|(mean, margin)| *mean += cases.chances[at] * margin);
            }
        }
        Self { means, logits }
    }

    /// The log-likelihood, with each missing cell at its expected effect.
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
        let pulls = vec![
            0.0;
            if design.cases.with_missing.is_empty() {
                0
            } else {
                design.cases.chances.len() * (design.cases.classes() - 1)
            }
        ];
        let mut sites = Self { precisions: zeros.clone(), shifts: zeros.clone(), pulls };
        for (earlier, weights) in points.iter().enumerate() {
            sites.update(design.cases, &Margins::of(design, weights), &zeros, 1.0 / (earlier + 1) as f64);
        }
        sites
    }

    /// Moves each site `share` of the way to the one that matches its moments. `variances` are those of the margins
    /// under the posterior. Returns the sum of each row's log probability given the others.
    pub fn update(&mut self, cases: &Cases, margins: &Margins, variances: &[f64], share: f64) -> f64 {
        let (classes, rivals) = (cases.classes(), cases.classes() - 1);
        let (mut cavities, mut parts, mut logs, mut left_out) = (Vec::new(), Vec::new(), Vec::new(), 0.0);
        vectorised(
            #[inline(always)]
            || {
                for (case, class) in cases.labelled() {
                    let (sites, completions) = (case * rivals..(case + 1) * rivals, cases.completions(case));
                    cavities.clear();
                    cavities.extend(sites.clone().map(|site| self.cavity(site, margins.means[site], variances[site])));
                    parts.clear();
                    logs.clear();
                    for at in completions.clone() {
                        logs.push(tilt_rivals(margins_of(&margins.logits, at, class, classes), &cavities, &mut parts));
                    }
                    // With a value missing, the likelihood is a mixture, and each part counts by its posterior share.
                    let top = logs.iter().copied().fold(f64::MIN, f64::max);
                    logs.iter_mut()
                        .zip(&cases.chances[completions.clone()])
                        .for_each(|(log, chance)| *log = chance * exp(*log - top));
                    let mass: f64 = logs.iter().sum();
                    left_out += cases.counts[case] * (top + mass.ln());
                    for (rival, (site, cavity)) in sites.zip(&cavities).enumerate() {
                        let mixed = || logs.iter().map(|part| part / mass).zip(parts[rival..].iter().step_by(rivals));
                        let slope: f64 = mixed().map(|(share, part)| share * part.slope).sum();
                        let (mut curvature, mut inflation) = (0.0, 0.0);
                        for (at, (own, part)) in completions.clone().zip(mixed()) {
                            curvature += own * (part.curvature - (part.slope - slope).powi(2));
                            inflation += own * part.inflation;
                            if let Some(pull) = self.pulls.get_mut(at * rivals + rival) {
                                *pull += share * (own * part.slope - cases.chances[at] * slope - *pull);
                            }
                        }
                        let matched = curvature.max(0.0) / (1.0 - curvature * cavity.variance).max(LEAST_CAVITY);
                        let slope = slope + matched * (cavity.shift + slope * cavity.variance);
                        let (precision, shift) = (&mut self.precisions[site], &mut self.shifts[site]);
                        *precision += share * (matched * inflation - *precision);
                        *shift += share * (slope + matched * inflation * margins.means[site] - *shift);
                    }
                }
            },
        );
        left_out
    }

    #[inline(always)]
    fn cavity(&self, site: usize, mean: f64, posterior: f64) -> Cavity {
        let variance = posterior / (1.0 - self.precisions[site] * posterior).max(LEAST_CAVITY);
        Cavity { shift: (self.precisions[site] * mean - self.shifts[site]) * variance, variance, posterior }
    }

    /// The gradient of the sites' logarithms with respect to each completion's outputs.
    pub fn slopes(&self, design: &Design, margins: &[f64]) -> Vec<f64> {
        let mut slopes = design
            .shared_out(to_outputs(design, -1.0, |site| self.shifts[site] - self.precisions[site] * margins[site]));
        let (cases, classes) = (design.cases, design.cases.classes());
        for (case, class) in cases.labelled().filter(|_| !self.pulls.is_empty()) {
            for at in cases.completions(case) {
                let pulls = self.pulls[at * (classes - 1)..].iter().map(|pull| cases.counts[case] * pull);
                add_to_outputs(&mut slopes[at * design.outputs..], (class, classes), -1.0, pulls);
            }
        }
        slopes
    }

    /// The diagonal of their curvature, in the same layout.
    pub fn curvatures(&self, design: &Design) -> Vec<f64> {
        design.shared_out(self.curvatures_of_cases(design))
    }

    /// The same for each case's outputs.
    pub fn curvatures_of_cases(&self, design: &Design) -> Vec<f64> {
        to_outputs(design, 1.0, |site| self.precisions[site])
    }

    /// Their curvature with respect to the weights, times `vector`.
    pub fn curvature_times(&self, design: &Design, vector: &[f64]) -> Vec<f64> {
        let margins = Margins::of(design, vector).means;
        design.gradient(&design.shared_out(to_outputs(design, -1.0, |site| self.precisions[site] * margins[site])))
    }
}

/// Adds each site's value, for all the rows of its case, to its class's output, and `sign` times it to its rival's.
fn to_outputs(design: &Design, sign: f64, value: impl Fn(usize) -> f64) -> Vec<f64> {
    let (cases, classes) = (design.cases, design.cases.classes());
    let mut sums = vec![0.0; cases.len() * design.outputs];
    for ((case, class), sums) in cases.labelled().zip(sums.chunks_exact_mut(design.outputs)) {
        let values = (case * (classes - 1)..(case + 1) * (classes - 1)).map(|site| cases.counts[case] * value(site));
        add_to_outputs(sums, (class, classes), sign, values);
    }
    sums
}

#[inline(always)]
fn add_to_outputs(sums: &mut [f64], (class, classes): (usize, usize), sign: f64, values: impl Iterator<Item = f64>) {
    for (rival, value) in rivals(class, classes).zip(values) {
        output(class, classes).into_iter().for_each(|own| sums[own] += value);
        output(rival, classes).into_iter().for_each(|other| sums[other] += sign * value);
    }
}
