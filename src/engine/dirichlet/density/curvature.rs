//! The analytic Gauss-Newton curvature of a [`Density`], averaged over some points.
//!
//! Every term is the curvature of a log Σ exp: a table row's normaliser or a pattern's. Each is a weight times the
//! covariance of some gradients under some probabilities. Averaging takes the mean probabilities, and the weight that
//! keeps the mean of Σ p (1 − p). `docs/derivations.md` derives it.

use bnql_base::cancel::checkpoint;
use bnql_base::math::vector::{LANES, add_scaled, exp, vectorised};

use super::{Density, Scratch};
use crate::dirichlet::coordinates::{Coordinates, NONE};
use crate::dirichlet::likelihood::LikelihoodKind;
use crate::infer::{BlockMatrix, LogDensity, Sparse};
use crate::softmax::Softmax;

/// The class probabilities are averaged over at most this many points.
const POINTS: usize = 48;
/// Where the logits are curved in the coordinates, the patterns take their gradients from this many points in turn.
const TANGENTS: usize = 6;

pub(super) fn curvature(density: &Density, points: &[&[f64]]) -> BlockMatrix {
    let points: Vec<&[f64]> = points.iter().copied().step_by(points.len().div_ceil(POINTS)).collect();
    let mut scratch = density.scratch();
    let means = Means::over(density, &points, &mut scratch);
    let mut sum = Sum { matrix: BlockMatrix::zeros(&density.block_ends), gather: Gather::new(density.dim()) };
    let index = LinkIndex::new(&density.coordinates);
    let slopes = index.normaliser_gradients(&means.thetas, &mut sum.gather);
    for row in &density.coordinates.rows {
        let thetas = row.entries().map(|entry| means.thetas[entry]);
        let weight = matching_weight(means.row_spreads[row.place], means.row_loads[row.place], thetas);
        // A small α curves the density only near the middle of a long slope, which a few points easily miss. The slope
        // alone calls for a precision of about α², so each entry gets part of that for certain.
        let floor = |entry: usize| {
            let alpha = density.coordinates.alpha(entry);
            if points.len() > 1 { 0.4 * alpha * alpha * (1.0 - 2.0 * alpha).max(0.0) } else { 0.0 }
        };
        let total = weight + row.entries().map(floor).sum::<f64>();
        // A covariance sees only differences. Those between two states' descendants fade with each arc, and are cut
        // off.
        let (reference, least) = (row.entries().next().unwrap_or(0), density.negligible / total.sqrt().max(1.0));
        let shares: Vec<(f64, Sparse)> = (row.entries())
            .map(|entry| {
                index.add_potential(entry, 1.0, &slopes, &mut sum.gather);
                index.add_potential(reference, -1.0, &slopes, &mut sum.gather);
                let mut difference = sum.gather.take();
                difference.retain(|(_, slope)| slope.abs() > least);
                ((weight * means.thetas[entry] + floor(entry)) / total.max(f64::MIN_POSITIVE), difference)
            })
            .collect();
        sum.add_covariance(total, &shares);
    }
    density.coordinates.freed.iter().for_each(|&(place, precision)| sum.matrix.add_outer(precision, &slopes[place]));
    if let Some(softmax) = density.likelihood.softmax.as_ref().filter(|_| !means.classes.is_empty()) {
        let tangents = if density.is_straight { 1 } else { TANGENTS.min(points.len()) };
        for turn in 0..tangents {
            let point = points[turn * points.len() / tangents];
            density.coordinates.forward(point, &mut scratch.state, &mut scratch.tape.values);
            let tangent = Tangent {
                slopes: index.normaliser_gradients(scratch.state.thetas.as_flattened(), &mut sum.gather),
                results: density.likelihood.result_gradients(&mut scratch.tape),
                index: &index,
                cells: density.likelihood.counts.len(),
            };
            tangent.add_patterns(density, softmax, (turn..softmax.totals.len()).step_by(tangents), &means, &mut sum);
        }
    }
    sum.matrix
}

/// Averages over the points.
struct Means {
    thetas: Vec<f64>,
    /// For each row, its load, and its load × Σ θ (1 − θ).
    row_loads: Vec<f64>,
    row_spreads: Vec<f64>,
    /// Class probabilities, class by pattern, and their squares summed over the classes. Empty unless conditional.
    classes: Vec<f64>,
    class_squares: Vec<f64>,
}

impl Means {
    fn over(density: &Density, points: &[&[f64]], scratch: &mut Scratch) -> Self {
        let (coordinates, likelihood) = (&density.coordinates, &density.likelihood);
        let softmax = likelihood.softmax.as_ref().filter(|_| likelihood.kind == LikelihoodKind::Conditional);
        let (patterns, classes) = softmax.map_or((0, 0), |softmax| (softmax.totals.len(), softmax.classes));
        let rows = vec![0.0; scratch.state.loads.len() * LANES];
        let mut means = Self {
            thetas: vec![0.0; coordinates.cell_of.len()],
            row_loads: rows.clone(),
            row_spreads: rows,
            classes: vec![0.0; classes * patterns],
            class_squares: vec![0.0; patterns],
        };
        let (share, mut gradient) = (1.0 / points.len() as f64, vec![0.0; density.dim()]);
        for point in points {
            // A joint likelihood acts like more pseudo-counts: its expected counts.
            density.evaluate(point, if softmax.is_some() { 0.0 } else { 1.0 }, &mut gradient, scratch);
            let (thetas, loads) = (scratch.state.thetas.as_flattened(), scratch.state.loads.as_flattened());
            add_scaled(&mut means.thetas, share, thetas);
            for row in &coordinates.rows {
                // Uneven priors can make a load negative; the matrix must stay positive definite all the same.
                let load =
                    loads[row.place].max(0.05 * row.entries().map(|entry| coordinates.alpha(entry)).sum::<f64>());
                means.row_loads[row.place] += share * load;
                means.row_spreads[row.place] += share * load * spread(row.entries().map(|entry| thetas[entry]));
            }
            if let Some(softmax) = softmax {
                let logs = softmax.log_probabilities(&scratch.tape.values, 0..patterns);
                vectorised(
                    #[inline(always)]
                    || {
                        for (logs, mean) in logs.chunks_exact(patterns).zip(means.classes.chunks_exact_mut(patterns)) {
                            for ((&log, mean), square) in logs.iter().zip(mean).zip(&mut means.class_squares) {
                                let p = exp(log);
                                *mean += share * p;
                                *square += share * p * p;
                            }
                        }
                    },
                );
            }
        }
        means
    }
}

fn spread(probabilities: impl Iterator<Item = f64>) -> f64 {
    probabilities.map(|p| p * (1.0 - p)).sum()
}

/// The weight, up to `most`, that turns these probabilities' Σ p (1 − p) into `mean_spread`.
fn matching_weight(mean_spread: f64, most: f64, probabilities: impl Iterator<Item = f64>) -> f64 {
    let own_spread = spread(probabilities);
    if own_spread > 1e-12 { (mean_spread / own_spread).clamp(0.0, most) } else { most }
}

/// The coordinates' links and cells, indexed for look-up.
struct LinkIndex<'a> {
    coordinates: &'a Coordinates,
    coordinate_of: Vec<u32>,
    /// The places of the rows linked to each entry.
    linked: Vec<Vec<u32>>,
    /// (cell, entry, row's place, row's node), sorted.
    cells: Vec<(u32, usize, u32, usize)>,
}

impl<'a> LinkIndex<'a> {
    fn new(coordinates: &'a Coordinates) -> Self {
        let mut linked = vec![Vec::new(); coordinates.cell_of.len()];
        coordinates.links().for_each(|(row, entry)| linked[entry].push(row as u32));
        let entries = coordinates.rows.iter().flat_map(|row| row.entries().map(move |entry| (entry, row)));
        let mut cells: Vec<_> =
            entries.map(|(at, row)| (coordinates.cell_of[at], at, row.place as u32, row.node)).collect();
        cells.sort_unstable();
        Self { coordinates, coordinate_of: coordinates.coordinate_of(), linked, cells }
    }

    /// The gradient of each row's log Z, by place.
    fn normaliser_gradients(&self, thetas: &[f64], gather: &mut Gather) -> Vec<Sparse> {
        let mut slopes = vec![Sparse::new(); self.coordinates.rows.last().map_or(0, |row| row.place + 1)];
        for row in &self.coordinates.rows {
            row.entries().for_each(|entry| self.add_potential(entry, thetas[entry], &slopes, gather));
            slopes[row.place] = gather.take();
        }
        slopes
    }

    /// Adds `weight` times the gradient of an entry's potential a.
    fn add_potential(&self, entry: usize, weight: f64, slopes: &[Sparse], gather: &mut Gather) {
        gather.add_at(self.coordinate_of[entry], weight);
        self.linked[entry].iter().for_each(|&row| gather.add(weight, &slopes[row as usize]));
    }
}

/// The gradients of the logits at one point.
struct Tangent<'a> {
    index: &'a LinkIndex<'a>,
    slopes: Vec<Sparse>,
    results: Vec<Sparse>,
    cells: usize,
}

impl Tangent<'_> {
    fn add_patterns(
        &self,
        density: &Density,
        softmax: &Softmax,
        patterns: impl Iterator<Item = usize>,
        means: &Means,
        sum: &mut Sum,
    ) {
        let index = self.index;
        let mut index_of = vec![NONE; self.cells];
        let read = index.cells.iter().zip(0..).filter(|&(&(cell, ..), _)| cell != NONE);
        read.for_each(|(&(cell, ..), at)| index_of[cell as usize] = at);
        let (mut leaves, mut normalisers) = (Vec::new(), Gather::new(self.slopes.len()));
        for pattern in patterns {
            checkpoint();
            let probability = |class: usize| means.classes[class * softmax.totals.len() + pattern];
            let rows = softmax.totals[pattern];
            // A class that is all but ruled out adds next to nothing, and most are.
            let plausible: Vec<usize> =
                (0..softmax.classes).filter(|&k| rows * probability(k) > density.negligible).collect();
            if plausible.len() < 2 {
                continue;
            }
            softmax.leaves_of(pattern, &mut leaves);
            let mut logit_gradient = |class: usize| {
                let mut add_cell = |cell: usize, weight: f64| {
                    let Some(&(_, entry, row, node)) = index.cells.get(index_of[cell] as usize) else { return };
                    sum.gather.add_at(index.coordinate_of[entry], weight);
                    if !density.is_straight {
                        index.linked[entry].iter().for_each(|&row| normalisers.add_at(row, weight));
                        // The target's own normaliser is the same for every class, so it cancels. That is only nearly
                        // so where its parents are missing, which is good enough for a metric.
                        normalisers.add_at(row, if Some(node) == density.network.target() { 0.0 } else { -weight });
                    }
                };
                for leaf in &leaves {
                    match leaf.at(class).checked_sub(self.cells) {
                        Some(result) => {
                            self.results[result].iter().for_each(|&(cell, slope)| add_cell(cell as usize, slope))
                        }
                        None => add_cell(leaf.at(class), 1.0),
                    }
                }
                normalisers
                    .take()
                    .into_iter()
                    .for_each(|(row, weight)| sum.gather.add(weight, &self.slopes[row as usize]));
                sum.gather.take()
            };
            let kept: f64 = plausible.iter().map(|&class| probability(class)).sum();
            let shares: Vec<_> = plausible.iter().map(|&k| (probability(k) / kept, logit_gradient(k))).collect();
            let mean_spread = rows * (1.0 - means.class_squares[pattern]);
            sum.add_covariance(matching_weight(mean_spread, rows, shares.iter().map(|&(p, _)| p)), &shares);
        }
    }
}

struct Sum {
    matrix: BlockMatrix,
    gather: Gather,
}

impl Sum {
    /// Adds `weight` times the covariance of some (probability, vector) pairs.
    fn add_covariance(&mut self, weight: f64, shares: &[(f64, Sparse)]) {
        if let [(p, a), (q, b)] = shares {
            self.gather.add(1.0, a);
            self.gather.add(-1.0, b);
            return self.matrix.add_outer(weight * p * q, &self.gather.take());
        }
        for (p, vector) in shares {
            self.matrix.add_outer(weight * p, vector);
            self.gather.add(*p, vector);
        }
        self.matrix.add_outer(-weight, &self.gather.take());
    }
}

/// Adds up sparse vectors.
struct Gather {
    dense: Vec<f64>,
    touched: Vec<u32>,
}

impl Gather {
    fn new(length: usize) -> Self {
        Self { dense: vec![0.0; length], touched: Vec::new() }
    }

    fn add_at(&mut self, index: u32, value: f64) {
        if let Some(entry) = self.dense.get_mut(index as usize) {
            self.touched.extend((*entry == 0.0).then_some(index));
            *entry += value;
        }
    }

    fn add(&mut self, weight: f64, vector: &[(u32, f64)]) {
        vector.iter().for_each(|&(index, value)| self.add_at(index, weight * value));
    }

    /// The sum so far, without the entries that cancelled. It starts again from zero.
    fn take(&mut self) -> Sparse {
        self.touched.sort_unstable();
        let entries = self.touched.drain(..).map(|index| (index, std::mem::take(&mut self.dense[index as usize])));
        // Filtering first would hide the length, and the vector would grow in steps.
        let mut sum: Sparse = entries.collect();
        sum.retain(|(_, value)| value.abs() > 1e-12);
        sum
    }
}
