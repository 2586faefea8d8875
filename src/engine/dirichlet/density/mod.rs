//! A prior times one closure, as a [`LogDensity`] over the parameters that have no closed form.

mod curvature;

use std::sync::Arc;

use bnql_base::diagnostic::{Error, Result};
use bnql_base::limits;
use bnql_base::math::log_beta;
use bnql_base::random::{Stream, log_dirichlet};
use bnql_model::ir::{Network, TableKind};

use super::coordinates::{Coordinates, NONE, State};
use super::likelihood::{Likelihood, LikelihoodKind, Tape};
use crate::infer::{BlockMatrix, LogDensity, Parts};

/// The conjugate counts are folded into the prior; [`Density::log_constant`] makes up for that.
#[derive(Debug, Clone)]
pub struct Density {
    network: Arc<Network>,
    /// Shared by all the priors on one graph.
    likelihood: Arc<Likelihood>,
    /// Each cell's pseudo-count plus its count.
    alphas: Vec<f64>,
    log_constant: f64,
    /// Whether the logits are linear in the coordinates, so that the likelihood is a softmax regression.
    is_straight: bool,
    coordinates: Coordinates,
    block_ends: Vec<usize>,
    /// An expected count that is too small to matter to the curvature beside the prior's.
    negligible: f64,
}

pub struct Scratch {
    state: State,
    pub tape: Tape,
}

impl AsMut<Tape> for Scratch {
    fn as_mut(&mut self) -> &mut Tape {
        &mut self.tape
    }
}

impl Density {
    pub fn new(network: Arc<Network>, likelihood: Arc<Likelihood>) -> Result<Self> {
        Self::build(network, likelihood, None, &[])
    }

    /// For climbing to a maximum: `pseudo_count` replaces every learned table's prior, and the curvature treats the
    /// labels of the `wide` variables as independent.
    pub fn flattened(
        network: Arc<Network>,
        likelihood: Arc<Likelihood>,
        pseudo_count: f64,
        wide: &[usize],
    ) -> Result<Self> {
        Self::build(network, likelihood, Some(pseudo_count), wide)
    }

    fn build(
        network: Arc<Network>,
        likelihood: Arc<Likelihood>,
        pseudo_count: Option<f64>,
        wide: &[usize],
    ) -> Result<Self> {
        let mut alphas = likelihood.counts.clone();
        let tape = likelihood.tape(&network);
        let (mut log_constant, mut weakest) = (0.0, 1.0f64);
        for node in 0..network.nodes().len() {
            let (cells, size) = (network.cells(node), network.size(node));
            let mut prior = match network.table(node) {
                TableKind::Dirichlet(prior) => prior,
                TableKind::Logistic => unreachable!("a logistic table is learned apart"),
                TableKind::Known(_) => {
                    log_constant += cells.map(|cell| alphas[cell] * tape.values[cell]).sum::<f64>();
                    continue;
                }
            };
            for alpha in prior.iter_mut().filter(|alpha| **alpha > 0.0) {
                *alpha = pseudo_count.unwrap_or(*alpha);
                weakest = weakest.min(*alpha);
            }
            for (row, prior) in alphas[cells].chunks_mut(size).zip(prior.chunks(size)) {
                let is_counted = row.iter().any(|&count| count > 0.0);
                row.iter_mut().zip(prior).for_each(|(count, alpha)| *count += alpha);
                if is_counted {
                    log_constant += log_beta(row.iter().copied()) - log_beta(prior.iter().copied());
                }
            }
        }

        let usage = likelihood.usage();
        let straighten = straightened_nodes(&network, &likelihood, &usage);
        let coordinates =
            Coordinates::new(&network, (&alphas, &usage), |node| straighten[node], |node| wide.contains(&node));
        if coordinates.dim() > limits::PARAMETERS {
            let (dim, limit) = (coordinates.dim(), limits::PARAMETERS);
            return Err(Error::limit(format!("the model has {dim} parameters to sample, past the limit of {limit}"))
                .help("use fewer parents, states or features"));
        }
        let is_straight = likelihood.kind == LikelihoodKind::Conditional
            && !likelihood.has_missing_cells()
            && is_fully_linked(&network, &coordinates);
        let block_ends = block_ends(&likelihood, &coordinates);
        let negligible = 1e-3 * weakest.powi(2);
        Ok(Self { network, likelihood, alphas, log_constant, is_straight, coordinates, block_ends, negligible })
    }

    /// The same posterior with an intercept for every class, where the metric has a block for each. Otherwise the
    /// reference class's intercept is a shift of all the others, which no block holds and along which chains crawl.
    pub fn freed(&self) -> Option<Self> {
        is_by_class(&self.likelihood, &self.coordinates).then(|| {
            let mut freed = self.clone();
            freed.coordinates.free_target(&self.network);
            freed.block_ends = block_ends(&self.likelihood, &freed.coordinates);
            freed
        })
    }

    pub fn network(&self) -> &Network {
        &self.network
    }

    pub fn likelihood(&self) -> &Likelihood {
        &self.likelihood
    }

    /// The parameters of a Dirichlet table's posterior given the counts alone.
    pub fn alphas(&self, node: usize) -> &[f64] {
        &self.alphas[self.network.cells(node)]
    }

    /// The log integral of the conjugate part, to be added to that of this density.
    pub fn log_constant(&self) -> f64 {
        self.log_constant
    }

    pub fn is_straight(&self) -> bool {
        self.is_straight
    }

    /// The nodes that have coordinates, ascending.
    pub fn sampled_nodes(&self) -> Vec<usize> {
        let mut nodes: Vec<usize> = self.coordinates.rows.iter().map(|row| row.node).collect();
        nodes.sort_unstable();
        nodes.dedup();
        nodes
    }

    /// The smallest pseudo-count among the coordinates. The density's tails are as long as its inverse.
    pub fn weakest_count(&self) -> f64 {
        let entries = self.coordinates.rows.iter().flat_map(|row| row.entries());
        entries.map(|entry| self.coordinates.alpha(entry)).fold(f64::INFINITY, f64::min)
    }

    /// Whether the density can have modes that are far apart: the conditional likelihood can where a normaliser stays
    /// in it (Roos, Wettig, Grünwald, Myllymäki and Tirri 2005), and so can any mixture.
    pub fn may_have_several_modes(&self) -> bool {
        match self.likelihood.kind {
            LikelihoodKind::Conditional => !is_fully_linked(&self.network, &self.coordinates),
            _ => self.likelihood.softmax.is_some(),
        }
    }

    /// About how many bytes the density and a Gaussian fitted to it hold.
    pub fn bytes(&self) -> usize {
        let metric: usize = self.block_sizes().map(|size| size * size).sum();
        8 * metric + 16 * self.alphas.len() + 8 * self.cost() as usize
    }

    fn block_sizes(&self) -> impl Iterator<Item = usize> {
        std::iter::once(&0).chain(&self.block_ends).zip(&self.block_ends).map(|(start, end)| end - start)
    }

    /// How far Laplace's approximation falls short of the prior's own log integral, which is 0. Most directions of a
    /// supervised posterior are held by the prior alone, so adding this back removes most of that approximation's bias.
    pub fn laplace_shortfall(&self) -> f64 {
        use statrs::function::gamma::ln_gamma;
        let stirling_error = |a: f64| ln_gamma(a) - ((a - 0.5) * a.ln() - a + 0.5 * std::f64::consts::TAU.ln());
        let row_error = |alphas: Vec<f64>| {
            alphas.iter().map(|&a| stirling_error(a)).sum::<f64>() - stirling_error(alphas.iter().sum())
        };
        let rows =
            self.coordinates.rows.iter().map(|row| row.entries().map(|entry| self.coordinates.alpha(entry)).collect());
        // Each direction that the rows do pin down has no such error; those are up to (K − 1) / K of them.
        let classes = self.likelihood.softmax.as_ref().map_or(1, |softmax| softmax.classes);
        (0.5 + 0.5 / classes as f64) * rows.map(row_error).sum::<f64>()
    }

    /// A point from which to climb. The first is central, and later ones are scattered.
    pub fn start(&self, rng: Option<&mut Stream>) -> Vec<f64> {
        let mut point = vec![0.0; self.dim()];
        if let Some(rng) = rng {
            self.coordinates.draw(2.0, rng, &mut point);
        }
        point
    }

    /// Puts a point's log probabilities, and the components' results, on the scratch's tape.
    pub fn load(&self, point: &[f64], scratch: &mut Scratch) {
        self.coordinates.forward(point, &mut scratch.state, &mut scratch.tape.values);
        self.likelihood.sum_out(&mut scratch.tape);
    }

    /// The log probabilities whose ranks tell whether chains agree: those of the rows that have coordinates.
    pub fn entries(&self, point: &[f64], scratch: &mut Scratch) -> Vec<f64> {
        self.coordinates.forward(point, &mut scratch.state, &mut scratch.tape.values);
        let mut logs = Vec::with_capacity(self.dim() + self.coordinates.rows.len());
        for row in &self.coordinates.rows {
            logs.extend(row.entries().map(|entry| Coordinates::log_theta(&scratch.state, entry)));
            // Two entries are one quantity, which their log ratio holds with all its digits.
            if let (2, [.., first, second]) = (row.entries().count(), &mut logs[..]) {
                *first -= *second;
                logs.pop();
            }
        }
        logs
    }
}

impl LogDensity for Density {
    type Scratch = Scratch;

    fn dim(&self) -> usize {
        self.coordinates.dim()
    }

    fn scratch(&self) -> Scratch {
        Scratch { state: self.coordinates.state(), tape: self.likelihood.tape(&self.network) }
    }

    fn points_at_once(&self) -> usize {
        self.likelihood.points_at_once()
    }

    fn evaluate_each(
        &self,
        points: &[f64],
        beta: f64,
        gradients: &mut [f64],
        parts: &mut [Parts],
        scratches: &mut [Scratch],
    ) {
        let own = |at: usize| at * self.dim()..(at + 1) * self.dim();
        for (at, Scratch { state, tape }) in scratches.iter_mut().enumerate() {
            let prior = self.coordinates.forward(&points[own(at)], state, &mut tape.values);
            parts.get_mut(at).into_iter().for_each(|parts| parts.prior = prior);
        }
        self.likelihood.evaluate(scratches, !parts.is_empty());
        parts.iter_mut().zip(&*scratches).for_each(|(parts, scratch)| parts.likelihood = scratch.tape.sum);
        for (at, Scratch { state, tape }) in scratches.iter_mut().enumerate() {
            self.coordinates.backward(state, beta, &tape.adjoints, &mut gradients[own(at)]);
        }
    }

    fn curvature(&self, points: &[&[f64]]) -> BlockMatrix {
        curvature::curvature(self, points)
    }

    fn factoring_cost(&self) -> f64 {
        self.block_sizes().map(|size| (size as f64).powi(3) / 40.0).sum()
    }

    fn draw_prior(&self, rng: &mut Stream, point: &mut [f64]) {
        self.coordinates.draw(0.0, rng, point);
    }

    fn cost(&self) -> f64 {
        50.0 + self.coordinates.cost() + self.likelihood.cost()
    }
}

/// Linking a node cancels its normaliser in the rows that have it, and brings it into the rows that do not.
fn straightened_nodes(network: &Network, likelihood: &Likelihood, usage: &[f64]) -> Vec<bool> {
    let uses = |node: usize| usage[network.cells(node)].iter().sum::<f64>();
    let all_rows = network.target().filter(|_| likelihood.kind == LikelihoodKind::Conditional).map(uses);
    (0..network.nodes().len()).map(|node| all_rows.is_some_and(|all| uses(node) > 0.5 * all)).collect()
}

fn is_fully_linked(network: &Network, coordinates: &Coordinates) -> bool {
    let mut linked = vec![false; coordinates.rows.last().map_or(0, |row| row.place + 1)];
    coordinates.links().for_each(|(row, _)| linked[row] = true);
    coordinates.rows.iter().all(|row| linked[row.place] || Some(row.node) == network.target())
}

/// No block of a metric is larger, so its memory is at most linear in the dimension.
const LARGEST_BLOCK: usize = 4000;
/// Labels share a block until it is this large.
const LABEL_BLOCK: usize = 16;

/// Whether the metric has a block for each class, and not one for them all.
pub(super) fn is_by_class(likelihood: &Likelihood, coordinates: &Coordinates) -> bool {
    let shared = coordinates.row_ends.last().copied().unwrap_or(0);
    let classes = likelihood.softmax.as_ref().map_or(1, |softmax| softmax.classes);
    // Blocks by class miss that only the prior holds the classes' common shift. That costs the more steps, the more
    // rows and the fewer classes there are; one dense block costs more for each step.
    let dense_pays = classes <= 4 || 0.12 * (shared * shared) as f64 <= 8.0 * (likelihood.cost() + coordinates.cost());
    let is_dense = shared <= 300 || (shared <= LARGEST_BLOCK && dense_pays);
    likelihood.kind == LikelihoodKind::Conditional && !is_dense
}

/// Cuts the coordinates into the blocks of the metric.
pub(super) fn block_ends(likelihood: &Likelihood, coordinates: &Coordinates) -> Vec<usize> {
    let shared = coordinates.row_ends.last().copied().unwrap_or(0);
    let mut ends = Vec::new();
    match likelihood.kind {
        _ if is_by_class(likelihood, coordinates) => {
            pack(&mut ends, &coordinates.row_ends, &coordinates.class_ends, 1000)
        }
        LikelihoodKind::Conditional => ends.push(shared),
        // Rows are independent here, apart from what their missing cells share.
        _ => pack(&mut ends, &coordinates.row_ends, &[shared], 16),
    }
    pack(&mut ends, &coordinates.label_ends, &[coordinates.dim()], LABEL_BLOCK);
    ends
}

/// Adds blocks of whole parts, each of at most `most` coordinates unless one part has more. A block ends at each of
/// `cuts`.
fn pack(ends: &mut Vec<usize>, part_ends: &[usize], cuts: &[usize], most: usize) {
    let mut last_part = 0;
    for &end in part_ends {
        let start = ends.last().copied().unwrap_or(0);
        if end - start > most && last_part > start {
            ends.push(last_part);
        }
        while let Some(cut) = ends.last().or(Some(&0)).map(|start| start + LARGEST_BLOCK).filter(|&cut| cut < end) {
            ends.push(cut);
        }
        ends.extend(cuts.binary_search(&end).ok().map(|_| end));
        last_part = end;
    }
}

/// Cells that the likelihood never reads, and that share a Dirichlet distribution.
struct Unread {
    /// The entry that pools their mass; none when they are a whole row.
    pool: Option<usize>,
    cells: Vec<usize>,
    alphas: Vec<f64>,
}

pub struct Expander<'a> {
    density: &'a Density,
    unread: Vec<Unread>,
    /// The cells that are fixed at zero.
    zeros: Vec<usize>,
}

impl Density {
    pub fn expander(&self) -> Expander<'_> {
        let mut is_read = vec![false; self.alphas.len()];
        self.likelihood.used_cells().for_each(|cell| is_read[cell] = self.alphas[cell] > 0.0);
        let group = |pool, cells: std::ops::Range<usize>| {
            let cells: Vec<usize> = cells.filter(|&cell| !is_read[cell]).collect();
            Unread { pool, alphas: cells.iter().map(|&cell| self.alphas[cell]).collect(), cells }
        };
        let mut unread = Vec::new();
        for row in &self.coordinates.rows {
            let pool = row.entries().find(|&entry| self.coordinates.cell_of[entry] == NONE);
            unread.extend(pool.map(|pool| group(Some(pool), row.cells.clone())));
        }
        for node in self.sampled_nodes() {
            let size = self.network.size(node);
            let rows = self.network.cells(node).step_by(size).map(|first| first..first + size);
            unread.extend(rows.filter(|row| !is_read[row.clone()].contains(&true)).map(|row| group(None, row)));
        }
        let cells = self.sampled_nodes().into_iter().flat_map(|node| self.network.cells(node));
        Expander { density: self, unread, zeros: cells.filter(|&cell| self.alphas[cell] == 0.0).collect() }
    }
}

impl Expander<'_> {
    /// Writes the log probabilities of all the cells of the sampled nodes. What the likelihood never reads is drawn
    /// from its Dirichlet, or without `rng` is set to its mean.
    pub fn tables(&self, point: &[f64], mut rng: Option<&mut Stream>, scratch: &mut Scratch, log_theta: &mut [f64]) {
        self.density.coordinates.forward(point, &mut scratch.state, log_theta);
        self.zeros.iter().for_each(|&cell| log_theta[cell] = f64::NEG_INFINITY);
        let mut shares = Vec::new();
        for Unread { pool, cells, alphas } in &self.unread {
            shares.clone_from(alphas);
            match &mut rng {
                Some(rng) if alphas.len() > 1 => log_dirichlet(rng, alphas, &mut shares),
                _ => {
                    let total: f64 = alphas.iter().sum();
                    shares.iter_mut().for_each(|share| *share = (*share / total).ln());
                }
            }
            let mass = pool.map_or(0.0, |pool| Coordinates::log_theta(&scratch.state, pool));
            cells.iter().zip(&shares).for_each(|(&cell, share)| log_theta[cell] = mass + share);
        }
    }
}
