//! The covariance of the Gaussian: dense over the weights that the data inform most, and diagonal over the rest.

use std::ops::Range;

use bnql_base::math::matrix::checked_inverse_root;
use bnql_base::math::matrix::{
    Columns, Matrix, Part, add_product, from_fn, half_form_and_log_determinant, inverse_root, zeros,
};
use bnql_base::math::sort::Order;
use bnql_base::math::vector::{add_scaled, dot, vectorised};
use ndarray::ArrayView2;

use super::dense_design::DenseDesign;
use super::design::{Design, gather, output, scatter};
use super::policy::{ALWAYS_DENSE, LOOSE_VARIANCE, MOST_COUPLED, WEAK, WIDEST_BLOCK, WIDEST_TERM};
use super::sites::{Sites, rivals};
use super::table::Buffers;

pub struct Covariance {
    pub dense_design: DenseDesign,
    blocks: Vec<DenseBlock>,
    /// Every weight's variance.
    pub diagonal: Vec<f64>,
    /// The same, but zero for the weights of the blocks.
    loose: Vec<f64>,
    /// False if a block was too near singular to invert as it was.
    pub is_sound: bool,
}

/// Weights that are correlated.
struct DenseBlock {
    /// Their places among the design's weights, and among those of the dense design's block.
    weights: Vec<usize>,
    places: Vec<usize>,
    root: Matrix,
    matrix: Matrix,
}

impl Covariance {
    /// The inverse of the sites' curvature plus the prior's, whose standard deviations are `scales`.
    pub fn new(design: &Design, sites: &Sites, scales: &[f64]) -> Self {
        let curvatures = diagonal_curvature(design, sites);
        let partition = Partition::new(design, sites, &curvatures, scales);
        let mut loose: Vec<f64> =
            curvatures.iter().zip(scales).map(|(curvature, scale)| 1.0 / (curvature + scale.powi(-2))).collect();
        let (mut diagonal, mut blocks, mut is_sound) = (loose.clone(), Vec::new(), true);
        for (mut matrix, members) in partition.curvature(design, sites, &curvatures).into_iter().zip(partition.blocks) {
            let Members { weights, places } = members;
            weights.iter().enumerate().for_each(|(at, &weight)| matrix[(at, at)] += scales[weight].powi(-2));
            let (root, is_exact) = checked_inverse_root(matrix.view());
            is_sound &= is_exact;
            matrix.fill(0.0);
            add_product((matrix.view_mut(), Part::Lower), 1.0, (root.t(), Part::Upper), root.view());
            for (at, &weight) in weights.iter().enumerate() {
                (diagonal[weight], loose[weight]) = (matrix[(at, at)], 0.0);
            }
            blocks.push(DenseBlock { weights, places, root, matrix });
        }
        Self { dense_design: partition.dense_design, blocks, diagonal, loose, is_sound }
    }

    /// The multiplications that making one and finding its margins' variances take, or their worth in look-ups.
    pub fn cost(&self, design: &Design) -> f64 {
        let products = self.dense_design.cases_read(design) * self.dense_design.width().pow(2);
        let look_ups = 400 * design.cases.chances.len() * design.terms.len();
        let inverses: f64 = self.blocks.iter().map(|block| (block.places.len() as f64).powi(3)).sum();
        (design.cases.classes() - 1) as f64 * (products + look_ups) as f64 + 1.5 * inverses
    }

    pub fn bytes(&self) -> usize {
        16 * (self.loose.len() + self.blocks.iter().map(|block| block.places.len().pow(2)).sum::<usize>())
    }

    pub fn times(&self, vector: &[f64]) -> Vec<f64> {
        let mut product: Vec<f64> = vector.iter().zip(&self.diagonal).map(|(value, entry)| value * entry).collect();
        for DenseBlock { weights, matrix, .. } in &self.blocks {
            let part: Vec<f64> = weights.iter().map(|&at| vector[at]).collect();
            let mut sums = vec![0.0; part.len()];
            vectorised(
                #[inline(always)]
                || {
                    for at in 0..part.len() {
                        let below = &matrix.col(at)[at + 1..];
                        sums[at] += dot(below, &part[at + 1..]);
                        add_scaled(&mut sums[at + 1..], part[at], below);
                    }
                },
            );
            weights.iter().zip(sums).for_each(|(&at, sum)| product[at] += sum);
        }
        product
    }

    /// The variance of each site's margin.
    pub fn margins(&self, design: &Design) -> Vec<f64> {
        let (cases, classes, outputs) = (design.cases, design.cases.classes(), design.outputs);
        let size = self.dense_design.width() * if self.dense_design.is_coupled { outputs } else { 1 };
        let padded = |block: &DenseBlock| {
            let mut matrix = zeros(size, size);
            for (at, &place) in block.places.iter().enumerate() {
                let (to, from) = (matrix.col_mut(place), &block.matrix.col(at)[at..]);
                block.places[at..].iter().zip(from).for_each(|(&row, &entry)| to[row] = entry);
            }
            matrix
        };
        let mut variances = self.dense_design.variances(design, &self.blocks.iter().map(padded).collect::<Vec<_>>());
        let mut sums = vec![0.0; cases.chances.len() * outputs];
        for term in &design.terms {
            let own = &self.loose[design.weights(term)];
            if own.iter().any(|&variance| variance > 0.0) {
                let mut table = vec![0.0; term.table.cells() * outputs];
                term.table.squared().expand(own, &mut table, outputs, &mut Buffers::default());
                gather(&table, &term.cells, &mut sums, outputs);
            }
        }
        let sums = design.averaged(sums);
        for ((case, class), variances) in cases.labelled().zip(variances.chunks_exact_mut(classes - 1)) {
            let of = |class| output(class, classes).map_or(0.0, |output| sums[case * outputs + output]);
            variances.iter_mut().zip(rivals(class, classes)).for_each(|(sum, rival)| *sum += of(class) + of(rival));
        }
        variances
    }

    /// Turns standard normal noise, a column for each draw, into deviations from the mean.
    pub fn colour(&self, noise: ArrayView2<f64>) -> Matrix {
        let draws = noise.ncols();
        let mut deviations = from_fn(noise.nrows(), draws, |at, draw| noise[(at, draw)] * self.loose[at].sqrt());
        for DenseBlock { weights, root, .. } in &self.blocks {
            let part = from_fn(weights.len(), draws, |at, draw| noise[(weights[at], draw)]);
            let mut coloured = zeros(weights.len(), draws);
            add_product((coloured.view_mut(), Part::Full), 1.0, (root.t(), Part::Upper), part.view());
            for draw in 0..draws {
                weights.iter().enumerate().for_each(|(at, &weight)| deviations[(weight, draw)] = coloured[(at, draw)]);
            }
        }
        deviations
    }

    /// The log Bayes factor for some weights against their absence: Savage and Dickey's ratio of densities at zero.
    pub fn evidence_for(&self, weights: Range<usize>, mean: &[f64], scales: &[f64]) -> f64 {
        let prior: f64 = scales[weights.clone()].iter().map(|scale| scale.ln()).sum();
        let alone = |at: usize| 0.5 * (mean[at] * mean[at] / self.loose[at] + self.loose[at].ln());
        let of_block = |block: &DenseBlock| {
            let own: Vec<usize> = (0..block.weights.len()).filter(|&at| weights.contains(&block.weights[at])).collect();
            let marginal = from_fn(own.len(), own.len(), |row, column| block.matrix[(own[row], own[column])]);
            let centre: Vec<f64> = own.iter().map(|&at| mean[block.weights[at]]).collect();
            let (form, log_determinant) = half_form_and_log_determinant(&inverse_root(marginal.view()), &centre);
            form + log_determinant
        };
        let loose: f64 = weights.clone().filter(|&at| self.loose[at] > 0.0).map(alone).sum();
        self.blocks.iter().map(of_block).sum::<f64>() + loose - prior
    }
}

// Which weights are treated as correlated, and the likelihood's curvature among them.
//
// A weight whose prior outweighs its data is nearly independent of the others. Most fast cosines, rare labels and
// irrelevant features are such, so the dense part stays small however many weights there are.

pub struct Partition {
    pub dense_design: DenseDesign,
    /// One for each of the dense design's blocks. A weight that is in none is loose.
    pub blocks: Vec<Members>,
}

/// Some weights' places among the design's, and among those of a block of the dense design.
pub struct Members {
    pub weights: Vec<usize>,
    pub places: Vec<usize>,
}

impl Partition {
    /// `curvatures` is the diagonal of the curvature, and `scales` are the prior's standard deviations.
    pub fn new(design: &Design, sites: &Sites, curvatures: &[f64], scales: &[f64]) -> Self {
        let (cases, outputs) = (design.cases, design.outputs);
        let mut strengths: Vec<f64> =
            curvatures.iter().zip(scales).map(|(curvature, scale)| curvature * scale * scale).collect();
        for term in design.terms.iter().filter(|term| term.table.axes.is_empty() || term.table.is_monotone()) {
            strengths[design.weights(term)].fill(f64::INFINITY);
        }
        for term in design.terms.iter().filter(|term| term.directions.len() > WIDEST_TERM) {
            let own = &mut strengths[design.weights(term)];
            let mut order: Vec<usize> = (0..own.len()).collect();
            order.order_descending(|&at| own[at]);
            order[WIDEST_TERM / 2 * outputs..].iter().for_each(|&weight| own[weight] = 0.0);
        }
        let ascending = |mut values: Vec<f64>| {
            values.order_by(f64::total_cmp);
            values
        };
        // Over the sites' total precision, a strength is the variance that the weight's prior adds to a typical margin.
        let of_cases = sites.precisions.chunks(cases.classes() - 1).zip(&cases.counts);
        let mut left = LOOSE_VARIANCE * of_cases.map(|(own, count)| count * own.iter().sum::<f64>()).sum::<f64>();
        let is_weak = |&strength: &f64| {
            left -= strength;
            left > 0.0 && strength < WEAK && design.dim() > ALWAYS_DENSE
        };
        let weak = ascending(strengths.clone()).into_iter().take_while(is_weak).last().unwrap_or(-1.0);

        let strongest: Vec<f64> =
            strengths.chunks(outputs).map(|all| all.iter().copied().fold(0.0, f64::max)).collect();
        let mut directions: Vec<usize> = (0..strongest.len()).filter(|&at| strongest[at] > weak).collect();
        directions.order_descending(|&at| strongest[at]);
        // With very many classes, even a block for each is too much unless it is narrow.
        directions.truncate((3 * WIDEST_BLOCK / outputs.isqrt()).min(WIDEST_BLOCK));
        directions.sort_unstable();
        let is_dense = |weight: &usize| strengths[*weight] > weak;
        let dense = directions.iter().flat_map(|at| at * outputs..(at + 1) * outputs).filter(is_dense).count();
        let is_coupled = dense <= MOST_COUPLED && directions.len() * outputs <= 3 * MOST_COUPLED;
        let dense_design = DenseDesign::new(design, directions, is_coupled);
        let members = |all: Vec<usize>| {
            let places: Vec<usize> = (0..all.len()).filter(|&at| is_dense(&all[at])).collect();
            Members { weights: places.iter().map(|&at| all[at]).collect(), places }
        };
        Self { blocks: dense_design.blocks(outputs).into_iter().map(members).collect(), dense_design }
    }

    /// The lower triangle of the sites' curvature in each block.
    pub fn curvature(&self, design: &Design, sites: &Sites, curvatures: &[f64]) -> Vec<Matrix> {
        let is_sampled = self.dense_design.cases_read(design) < design.cases.len();
        let cut = |(whole, Members { weights, places }): (Matrix, &Members)| {
            // A sample of the cases gives the correlations, and all of them the diagonal.
            let stretch = |(&place, &weight): (&usize, &usize)| match whole[(place, place)] {
                sampled if is_sampled && sampled > 0.0 => (curvatures[weight] / sampled).sqrt(),
                _ => 1.0,
            };
            let stretches: Vec<f64> = places.iter().zip(weights).map(stretch).collect();
            let mut matrix = zeros(places.len(), places.len());
            for (at, &place) in places.iter().enumerate() {
                let (to, from) = (&mut matrix.col_mut(at)[at..], whole.col(place));
                for ((to, &row), stretch) in to.iter_mut().zip(&places[at..]).zip(&stretches[at..]) {
                    *to = from[row] * stretch * stretches[at];
                }
                to[0] = if is_sampled { curvatures[weights[at]] } else { to[0] };
            }
            matrix
        };
        self.dense_design.curvature(design, sites).into_iter().zip(&self.blocks).map(cut).collect()
    }
}

/// The diagonal of the sites' curvature with respect to the weights.
pub fn diagonal_curvature(design: &Design, sites: &Sites) -> Vec<f64> {
    let (curvatures, mut diagonal) = (sites.curvatures(design), vec![0.0; design.dim()]);
    for term in &design.terms {
        let table = scatter(&curvatures, &term.cells, term.table.cells(), design.outputs);
        let own = &mut diagonal[design.weights(term)];
        term.table.squared().contract(&table, own, design.outputs, &mut Buffers::default());
    }
    diagonal
}
