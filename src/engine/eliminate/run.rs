//! Running a plan: forwards for probabilities or a maximum, backwards for a gradient or a random completion.

use bnql_base::diagnostic::Result;
use bnql_base::math::vector::{add, exp, larger, ln, vectorised};
use bnql_base::random::{Stream, index_at};
use bnql_model::ir::Network;
use rand::RngExt;

use super::plan::{Bucket, Plan, ancestral};

/// Buffers that any plan can use. They grow to fit, and then nothing is allocated.
#[derive(Debug, Default, Clone)]
pub struct Workspace {
    /// Cell by lane. After a forward pass each product holds its variable's conditional probabilities, or
    /// under a maximum its log terms.
    pub(super) values: Vec<f64>,
    adjoints: Vec<f64>,
    sums: Vec<f64>,
    lanes: usize,
}

fn fit(buffer: &mut Vec<f64>, length: usize) -> &mut [f64] {
    if buffer.len() < length {
        buffer.resize(length, 0.0);
    }
    &mut buffer[..length]
}

impl Plan {
    /// The logarithm of each cell of the result, laid out cell by lane.
    ///
    /// `load(factor, offset, out)` fills `out` with each lane's log probability at `offset` cells from that lane's
    /// [base](super::plan::Factor::base) in the table of `self.factors()[factor]`.
    pub fn forward<'w>(
        &self,
        lanes: usize,
        workspace: &'w mut Workspace,
        mut load: impl FnMut(usize, usize, &mut [f64]),
    ) -> &'w [f64] {
        workspace.lanes = lanes;
        let values = fit(&mut workspace.values, self.cells * lanes);
        for (index, factor) in self.factors.iter().enumerate() {
            for (cell, &offset) in factor.offsets.iter().enumerate() {
                load(index, offset, &mut values[(factor.start + cell) * lanes..][..lanes]);
            }
        }
        self.run_buckets(lanes, values, fit(&mut workspace.sums, self.widest * lanes));
        &values[self.result_start() * lanes..]
    }

    /// After [`forward`](Self::forward), the gradient of Σ `weights` × result, where `weights` is laid out like the
    /// result. `store(factor, offset, gradient)` mirrors `load`. With unit weights and nothing kept, the gradient is
    /// the posterior probability of each cell.
    pub fn backward(&self, workspace: &mut Workspace, weights: &[f64], mut store: impl FnMut(usize, usize, &[f64])) {
        let lanes = workspace.lanes;
        let adjoints = fit(&mut workspace.adjoints, self.cells * lanes);
        let (earlier, result) = adjoints.split_at_mut(self.result_start() * lanes);
        earlier.fill(0.0);
        result.copy_from_slice(weights);
        self.reverse_buckets(lanes, &workspace.values, adjoints);
        for (index, factor) in self.factors.iter().enumerate() {
            for (cell, &offset) in factor.offsets.iter().enumerate() {
                store(index, offset, &adjoints[(factor.start + cell) * lanes..][..lanes]);
            }
        }
    }

    /// After [`forward`](Self::forward), draws one lane's summed variables into `states`, which is indexed by node and
    /// already holds the kept ones. That cell of the result must have a positive probability. It may be called often.
    pub fn sample(&self, workspace: &Workspace, lane: usize, rng: &mut Stream, states: &mut [u16]) {
        for bucket in self.buckets.iter().rev() {
            let Some(variable) = bucket.variable else { continue };
            let cell = bucket.cell(states);
            let chance = |state| {
                workspace.values[(bucket.product + state * bucket.result_cells + cell) * workspace.lanes + lane]
            };
            states[variable] = index_at(rng.random(), (0..bucket.states).map(chance)) as u16;
        }
    }

    fn result_start(&self) -> usize {
        self.buckets.last().map_or(0, |bucket| bucket.result)
    }

    fn run_buckets(&self, lanes: usize, values: &mut [f64], sums: &mut [f64]) {
        vectorised(
            #[inline(always)]
            || {
                for bucket in &self.buckets {
                    let width = bucket.result_cells * lanes;
                    let (earlier, later) = values.split_at_mut(bucket.product * lanes);
                    let (product, later) = later.split_at_mut(bucket.states * width);
                    product.fill(0.0);
                    bucket.for_each_pair(
                        lanes,
                        #[inline(always)]
                        |cell, input| match lanes {
                            1 => product[cell] += earlier[input],
                            _ => add(&mut product[cell..][..lanes], &earlier[input..][..lanes]),
                        },
                    );
                    if bucket.maximises {
                        largest(product, &mut later[..width], f64::NEG_INFINITY);
                    } else if bucket.variable.is_some() {
                        sum_out(product, &mut later[..width], &mut sums[..width]);
                    }
                }
            },
        );
    }

    fn reverse_buckets(&self, lanes: usize, values: &[f64], adjoints: &mut [f64]) {
        vectorised(
            #[inline(always)]
            || {
                for bucket in self.buckets.iter().rev() {
                    let width = bucket.result_cells * lanes;
                    let (earlier, later) = adjoints.split_at_mut(bucket.product * lanes);
                    let (product, later) = later.split_at_mut(bucket.states * width);
                    if bucket.variable.is_some() {
                        for state in 0..bucket.states {
                            let chances = &values[bucket.product * lanes + state * width..][..width];
                            let (shares, result) = (&mut product[state * width..][..width], &later[..width]);
                            for at in 0..width {
                                shares[at] = chances[at] * result[at];
                            }
                        }
                    }
                    bucket.for_each_pair(
                        lanes,
                        #[inline(always)]
                        |cell, input| match lanes {
                            1 => earlier[input] += product[cell],
                            _ => add(&mut earlier[input..][..lanes], &product[cell..][..lanes]),
                        },
                    );
                }
            },
        );
    }
}

impl Bucket {
    /// The cell of the result that `states`, which is indexed by node, picks.
    pub(super) fn cell(&self, states: &[u16]) -> usize {
        self.scope.iter().fold(0, |cell, &(other, size)| cell * size + usize::from(states[other]))
    }

    /// Visits each cell of the product with the matching cell of each input, both as positions of their first lanes.
    #[inline(always)]
    fn for_each_pair(&self, lanes: usize, mut visit: impl FnMut(usize, usize)) {
        for input in &self.inputs {
            let mut cell = 0;
            for &outer in &input.outer {
                for &inner in &input.inner {
                    visit(cell, (outer + inner) * lanes);
                    cell += lanes;
                }
            }
        }
    }
}

/// Takes the maximum down the rows of `product`, and of `floor`.
#[inline(always)]
fn largest(product: &[f64], result: &mut [f64], floor: f64) {
    let width = result.len();
    result.fill(floor);
    for row in product.chunks_exact(width) {
        for at in 0..width {
            result[at] = larger(row[at], result[at]);
        }
    }
}

/// Takes log Σ exp down the rows of `product`, and leaves each entry's share of its sum in its place.
#[inline(always)]
fn sum_out(product: &mut [f64], result: &mut [f64], sums: &mut [f64]) {
    let width = result.len();
    let sums = &mut sums[..width];
    // A finite floor keeps −∞ − (−∞) from making a NaN.
    largest(product, result, f64::MIN);
    sums.fill(0.0);
    for row in product.chunks_exact_mut(width) {
        for at in 0..width {
            row[at] = exp(row[at] - result[at]);
            sums[at] += row[at];
        }
    }
    for at in 0..width {
        result[at] += ln(sums[at]);
        sums[at] = 1.0 / larger(sums[at], 1.0);
    }
    for row in product.chunks_exact_mut(width) {
        for at in 0..width {
            row[at] *= sums[at];
        }
    }
}

// The largest term of a sum of products, and the states that reach it (Dechter 1999).

impl Plan {
    /// A plan for the largest log p(`maximised`, the observed variables).
    ///
    /// A sum and a maximum do not commute, so every sum comes first. And only a summed table is sure to come to 1, so a
    /// maximised node stays in even if nothing below it is observed.
    pub fn for_maximum(network: &Network, observed: impl Fn(usize) -> bool, maximised: &[usize]) -> Result<Self> {
        let mut is_maximised = vec![false; network.nodes().len()];
        maximised.iter().for_each(|&node| is_maximised[node] = true);
        let needed = ancestral(network, |node| observed(node) || is_maximised[node]);
        let nodes: Vec<usize> = (0..needed.len()).filter(|&node| needed[node]).collect();
        Self::eliminating(network, &nodes, observed, &[], |node| is_maximised[node])
    }

    /// After [`forward`](Self::forward) on one lane, writes the best states into `states`, which is indexed by node. Of
    /// states that tie, the first is taken.
    pub fn best_states(&self, workspace: &Workspace, states: &mut [u16]) {
        for bucket in self.buckets.iter().rev().filter(|bucket| bucket.maximises) {
            let Some(variable) = bucket.variable else { continue };
            let cell = bucket.cell(states);
            let value = |state: usize| workspace.values[bucket.product + state * bucket.result_cells + cell];
            let best = (1..bucket.states).fold(0, |best, state| if value(state) > value(best) { state } else { best });
            states[variable] = best as u16;
        }
    }
}
