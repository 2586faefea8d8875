//! Adds tables to one bag, by Newton boosting (Friedman, Hastie and Tibshirani 2000).
//!
//! Each level tries a few random cuts of a few random features, and takes one with a chance that grows with its gain.
//! Always taking the best would overfit.

use std::ops::Range;

use bnql_base::math::vector::{exp, larger, vectorised};
use bnql_base::random::Stream;
use rand::RngExt;
use rand::seq::{IndexedRandom, SliceRandom};

use super::policy::{self, CHOOSING_ROWS, RIDGE};
use super::sample::{Column, Sample};
use super::{Cut, MISSING_CODE, add_cells};

/// The cuts that are tried on a feature part its codes into at most this many segments.
const SEGMENTS: usize = 8;
/// The features that share one pass over the rows.
const TOGETHER: usize = 3;
/// Single precision adds up about this many rows without loss.
const SUMMED_ROWS: usize = 1 << 14;

/// The sums of some rows for `N / 2` outputs: their gradients, and then their curvatures.
type Slopes<const N: usize> = [f32; N];

pub struct Bag<'a> {
    sample: &'a Sample,
    /// The fold that it leaves out.
    fold: usize,
    depth: usize,
    base: &'a [f64],
    outputs: usize,
    rng: Stream,
    /// The sum of its tables, row by output.
    pub sums: Vec<f32>,
    pub cuts: Vec<Cut>,
    pub values: Vec<f32>,
    pub shares: Vec<f32>,
}

/// One thread's buffers.
#[derive(Default)]
pub struct Scratch {
    slopes: Vec<f32>,
    cells: Vec<u8>,
    histograms: Vec<f32>,
    exponentials: Vec<f64>,
}

/// Some cuts of one feature.
struct Trial {
    axis: usize,
    segment_of: [u8; 256],
    cuts: Vec<Cut>,
    /// Whether cut k takes in the segments up to k, and not just segment k.
    is_cumulative: bool,
}

impl Trial {
    fn new(axis: usize, column: &Column, rng: &mut Stream) -> Self {
        let (mut segment_of, present) = ([SEGMENTS as u8 - 1; 256], &column.present[..]);
        let cuts: Vec<Cut> = if column.is_ordered {
            // Missing cells go with the low codes or with the high ones, by chance.
            let low = usize::from(present[0] == MISSING_CODE && rng.random());
            let ends = &present[low..present.len() - 1 + low];
            let mut ends: Vec<u8> = ends.sample(rng, SEGMENTS - 1).copied().collect();
            ends.sort_unstable();
            ends.into_iter().map(|high| Cut { axis, low: low as u8, high }).collect()
        } else {
            let mut labels = present.to_vec();
            if labels.len() >= SEGMENTS {
                // Labels are picked as often as rows have them.
                labels = column.codes.sample(rng, 2 * SEGMENTS).copied().collect();
                labels.sort_unstable();
                labels.dedup();
                labels.shuffle(rng);
            }
            labels.into_iter().take(SEGMENTS - 1).map(|code| Cut { axis, low: code, high: code }).collect()
        };
        for (segment, cut) in cuts.iter().enumerate().rev() {
            segment_of[usize::from(cut.low)..=usize::from(cut.high)].fill(segment as u8);
        }
        Self { axis, segment_of, cuts, is_cumulative: column.is_ordered }
    }

    /// Each cut's Σ G² / (H + ridge) / 2, from a histogram that lies by cell, segment and `width` slopes.
    #[inline(always)]
    fn gains<const N: usize>(&self, histogram: &[Slopes<N>], width: usize) -> [f32; SEGMENTS] {
        let plus = |a: Slopes<N>, b: Slopes<N>| -> Slopes<N> { std::array::from_fn(|at| a[at] + b[at]) };
        let mut gains = [[0.0; N]; SEGMENTS];
        for cell in histogram.chunks_exact(SEGMENTS * width) {
            for part in 0..width {
                let (mut inside, mut total) = ([[0.0; N]; SEGMENTS], [0.0; N]);
                for (segment, inside) in inside.iter_mut().enumerate() {
                    total = plus(total, cell[segment * width + part]);
                    *inside = if self.is_cumulative { total } else { cell[segment * width + part] };
                }
                if total[N / 2] == 0.0 {
                    continue;
                }
                for (gains, inside) in gains.iter_mut().zip(inside) {
                    for lane in 0..N / 2 {
                        let (g, h) = (inside[lane], inside[N / 2 + lane]);
                        let (other_g, other_h) = (total[lane] - g, (total[N / 2 + lane] - h).max(0.0));
                        gains[lane] += g * g / (h + RIDGE) + other_g * other_g / (other_h + RIDGE);
                    }
                }
            }
        }
        gains.map(|lanes| lanes.iter().sum::<f32>() / 2.0)
    }
}

impl<'a> Bag<'a> {
    pub fn new(sample: &'a Sample, fold: usize, depth: usize, base: &'a [f64], rng: Stream) -> Self {
        let outputs = crate::logistic::outputs(base.len());
        let sums = vec![0.0; sample.classes.len() * outputs];
        Self { sample, fold, depth, base, outputs, rng, sums, cuts: Vec::new(), values: Vec::new(), shares: Vec::new() }
    }

    pub fn grow(&mut self, scratch: &mut Scratch) {
        vectorised(
            #[inline(always)]
            || if self.outputs == 1 { self.add_table::<2>(scratch) } else { self.add_table::<8>(scratch) },
        );
    }

    /// The rows of the other folds.
    fn training(&self) -> impl Iterator<Item = Range<usize>> + use<'a> {
        let fold = self.fold;
        self.sample.folds.iter().enumerate().filter(move |&(other, _)| other != fold).map(|(_, rows)| rows.clone())
    }

    #[inline(always)]
    fn add_table<const N: usize>(&mut self, Scratch { slopes, cells, histograms, exponentials }: &mut Scratch) {
        let (sample, width) = (self.sample, self.outputs.div_ceil(N / 2));
        slopes.resize(sample.classes.len() * width * N, 0.0);
        let slopes = slopes.as_chunks_mut::<N>().0;
        let mut windows: Vec<Range<usize>> = self.training().collect();
        for rows in &mut windows {
            self.set_slopes(rows.clone(), slopes, exponentials);
            let length = rows.len().min(CHOOSING_ROWS.div_ceil(sample.folds.len() - 1));
            let start = self.rng.random_range(rows.start..=rows.end - length);
            *rows = start..start + length;
        }
        let noise = self.noise(&windows[0], slopes, width);
        cells.clear();
        cells.resize(sample.classes.len(), 0);
        for level in 0..self.depth {
            let size = (SEGMENTS << level) * width;
            let count = policy::tried_features(sample.columns.len()).next_multiple_of(TOGETHER);
            let mut axes =
                rand::seq::index::sample(&mut self.rng, sample.columns.len(), count.min(sample.columns.len()))
                    .into_vec();
            // With few features, some are tried again at other cuts.
            (0..count - axes.len()).for_each(|at| axes.push(axes[at]));
            let mut best = (f32::NEG_INFINITY, Cut { axis: 0, low: 0, high: 0 });
            for axes in axes.as_chunks::<TOGETHER>().0 {
                let trials = axes.map(|axis| Trial::new(axis, &sample.columns[axis], &mut self.rng));
                histograms.clear();
                histograms.resize(TOGETHER * size * N, 0.0);
                let histograms = histograms.as_chunks_mut::<N>().0;
                for rows in &windows {
                    tally(sample, &trials, rows.clone(), (cells, slopes, width), histograms);
                }
                for (trial, histogram) in trials.iter().zip(histograms.chunks_exact(size)) {
                    for (&cut, gain) in trial.cuts.iter().zip(trial.gains(histogram, width)) {
                        let gumbel = -(-self.rng.random_range(f32::MIN_POSITIVE..1.0).ln()).ln();
                        if gain + noise * gumbel > best.0 {
                            best = (gain + noise * gumbel, cut);
                        }
                    }
                }
            }
            best.1.split(&sample.columns[best.1.axis].codes, cells);
            self.cuts.push(best.1);
        }
        let start = self.values.len();
        self.fill_cells(cells, slopes, width);
        add_cells(&mut self.sums, cells, &self.values[start..], self.outputs);
    }

    #[inline(always)]
    fn set_slopes<const N: usize>(&self, rows: Range<usize>, slopes: &mut [Slopes<N>], exponentials: &mut Vec<f64>) {
        let (outputs, width) = (self.outputs, self.outputs.div_ceil(N / 2));
        let cases = self.sample.classes[rows.clone()].iter().zip(&self.sample.masses[rows.clone()]);
        let (sums, slopes) = (&self.sums[rows.start * outputs..rows.end * outputs], &mut slopes[rows.start * width..]);
        if N == 2 {
            let base = self.base[1] - self.base[0];
            for ((slopes, &sum), (&class, &mass)) in slopes.iter_mut().zip(sums).zip(cases) {
                let chance = 1.0 / (1.0 + exp(-base - f64::from(sum)));
                (slopes[0], slopes[1]) =
                    (mass * (f64::from(class) - chance) as f32, mass * (chance * (1.0 - chance)) as f32);
            }
            return;
        }
        // Taking the exponentials of many rows at once fills the vectors, however few the classes are.
        let mut cases = cases.zip(slopes.chunks_exact_mut(width));
        for sums in sums.chunks(64 * outputs) {
            exponentials.clear();
            exponentials.extend(sums.iter().map(|&sum| f64::from(sum)));
            exponentials.chunks_exact_mut(outputs).for_each(|row| bnql_base::math::vector::add(row, self.base));
            exponentials.iter_mut().for_each(|logit| *logit = exp(-larger(-*logit, -600.0)));
            for (row, ((&class, &mass), slopes)) in exponentials.chunks_exact(outputs).zip(&mut cases) {
                let scale = 1.0 / row.iter().sum::<f64>().max(f64::MIN_POSITIVE);
                for (output, odds) in row.iter().enumerate() {
                    let (chance, slopes) = (odds * scale, &mut slopes[output / (N / 2)]);
                    slopes[output % (N / 2)] = mass * (f64::from(output == usize::from(class)) - chance) as f32;
                    slopes[N / 2 + output % (N / 2)] = mass * (chance * (1.0 - chance)) as f32;
                }
            }
        }
    }

    /// Σ g² / Σ h, which is about the gain of a cut that means nothing.
    #[inline(always)]
    fn noise<const N: usize>(&self, rows: &Range<usize>, slopes: &[Slopes<N>], width: usize) -> f32 {
        let (mut squares, mut curvature) = (0.0, f32::MIN_POSITIVE);
        for (slopes, mass) in slopes[rows.start * width..].chunks_exact(width).zip(&self.sample.masses[rows.clone()]) {
            for (gradients, curvatures) in slopes.iter().map(|slopes| slopes.split_at(N / 2)) {
                squares += gradients.iter().map(|g| g * g).sum::<f32>() / mass.max(f32::MIN_POSITIVE);
                curvature += curvatures.iter().sum::<f32>();
            }
        }
        (squares / curvature).min(1e6)
    }

    #[inline(always)]
    fn fill_cells<const N: usize>(&mut self, cells: &[u8], slopes: &[Slopes<N>], width: usize) {
        let size = 1 << self.depth;
        let (mut totals, mut masses) = (vec![[0.0f64; N]; size * width], vec![0.0f64; size]);
        for rows in self.training() {
            for start in rows.clone().step_by(SUMMED_ROWS) {
                let (mut sums, end) = (vec![[0.0; N]; size * width], rows.end.min(start + SUMMED_ROWS));
                let rows = cells[start..end].iter().zip(&self.sample.masses[start..end]);
                for ((&cell, &mass), slopes) in rows.zip(slopes[start * width..].chunks_exact(width)) {
                    accumulate(&mut sums, usize::from(cell), slopes);
                    masses[usize::from(cell)] += f64::from(mass);
                }
                totals
                    .as_flattened_mut()
                    .iter_mut()
                    .zip(sums.as_flattened())
                    .for_each(|(total, &sum)| *total += f64::from(sum));
            }
        }
        let (rate, all) = (policy::rate(cells.len()), masses.iter().sum::<f64>().max(f64::MIN_POSITIVE));

        for totals in totals.chunks_exact(width) {
            let step = |output: usize| {
                let (slopes, lane) = (totals[output / (N / 2)], output % (N / 2));
                // Newton's method overshoots where a cell's rows are nearly certain and wrong.
                rate * (slopes[lane] / (slopes[N / 2 + lane] + f64::from(RIDGE)))
                    .clamp(-policy::LONGEST_STEP, policy::LONGEST_STEP) as f32
            };
            self.values.extend((0..self.outputs).map(step));
        }
        self.shares.extend(masses.iter().map(|mass| (mass / all) as f32));
    }
}

/// Adds each row's slopes to its cell and segment in each trial's histogram. Inlining it would lose the knowledge that
/// the slices do not overlap, and with that the vector instructions.
#[inline(never)]
fn tally<const N: usize>(
    sample: &Sample,
    trials: &[Trial; TOGETHER],
    rows: Range<usize>,
    (cells, slopes, width): (&[u8], &[Slopes<N>], usize),
    histograms: &mut [Slopes<N>],
) {
    let width = if N == 2 { 1 } else { width };
    let size = histograms.len() / TOGETHER / width;
    let [a, b, c] = trials.each_ref().map(|trial| &sample.columns[trial.axis].codes[rows.clone()]);
    let slopes = slopes[rows.start * width..].chunks_exact(width);
    for ((((&cell, slopes), &a), &b), &c) in cells[rows].iter().zip(slopes).zip(a).zip(b).zip(c) {
        for (at, code) in [a, b, c].into_iter().enumerate() {
            let segment = usize::from(trials[at].segment_of[usize::from(code)]);
            accumulate(histograms, at * size + usize::from(cell) * SEGMENTS + segment, slopes);
        }
    }
}

/// Adds a row's slopes to those at a place.
#[inline(always)]
fn accumulate<const N: usize>(sums: &mut [Slopes<N>], place: usize, slopes: &[Slopes<N>]) {
    let width = if N == 2 { 1 } else { slopes.len() };
    for (sum, slopes) in sums[place * width..][..width].iter_mut().zip(&slopes[..width]) {
        for at in 0..N {
            sum[at] += slopes[at];
        }
    }
}
