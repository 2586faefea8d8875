//! Unconstrained coordinates for the table rows that a likelihood reads.
//!
//! Each row has log potentials ψ, zero at its reference state. Going from the leaves towards the target,
//!
//! ```text
//! a = ψ + Σ log Z of the linked rows,    log Z = log Σ exp a,    log θ = a − log Z.
//! ```
//!
//! Without links these are log ratios. Links *straighten* the conditional likelihood: they cancel each child's
//! normaliser, which would otherwise act as an intercept and bend the posterior into a thin curved ridge. The map is
//! triangular with a unit Jacobian, so the prior's density is Σ α log θ − log B(α) either way.
//!
//! A row can be *freed*: its reference gets a coordinate too. That leaves θ blind to a shift of the whole row, so its
//! log Z gets a normal density of its own, which integrates to 1 and leaves the tables' posterior as it was.
//!
//! The states of a row that the likelihood never reads are pooled into one entry, since a Dirichlet splits that
//! entry's mass independently of everything else.

mod layout;

use std::ops::Range;

use bnql_base::math::vector::{LANES, exponentiate, larger, ln, total, vectorised};
use bnql_base::random::{Stream, log_dirichlet};
use rand_distr::{Distribution, StandardNormal};

/// Marks an entry that has no cell or no coordinate.
pub const NONE: u32 = u32::MAX;
/// The potential of the padding in a row that is shorter than its neighbours.
const NEVER: f64 = -1e200;

/// Eight rows lie side by side, so the entries of one row are eight apart.
type Lanes = [f64; LANES];

/// A table row that has coordinates.
#[derive(Debug, Clone)]
pub struct Row {
    pub node: usize,
    /// All its cells, read or not.
    pub cells: Range<usize>,
    /// Its place in the arrays that have one number for each row.
    pub place: usize,
    first_entry: usize,
    length: usize,
}

impl Row {
    /// Its places in the arrays that have one number for each entry. The first is the reference.
    pub fn entries(&self) -> impl Iterator<Item = usize> + Clone + use<> {
        let first = self.first_entry;
        (0..self.length).map(move |at| first + at * LANES)
    }
}

/// Rows that are equally far from the target, and so can be normalised together.
#[derive(Debug, Clone)]
struct Level {
    bundles: Range<usize>,
    /// (row's place, entry): the row's log Z is added to the entry.
    links: Vec<(u32, u32)>,
}

#[derive(Debug, Clone)]
pub struct Coordinates {
    /// Every row comes before those that it is linked to.
    pub rows: Vec<Row>,
    /// The entries of each bundle of eight rows, in units of `Lanes`.
    bundles: Vec<Range<usize>>,
    levels: Vec<Level>,
    alphas: Vec<Lanes>,
    /// 0 for an entry and `NEVER` for padding.
    blank: Vec<Lanes>,
    /// Each coordinate's entry.
    entries: Vec<u32>,
    /// (entry, cell) for each cell that is read.
    cells: Vec<(u32, u32)>,
    /// Each entry's cell.
    pub cell_of: Vec<u32>,
    /// Where the coordinates of one class, or of one table row, end: the places at which a metric may be cut.
    pub class_ends: Vec<usize>,
    pub row_ends: Vec<usize>,
    /// The same for each label of the wide variables, whose coordinates follow all those.
    pub label_ends: Vec<usize>,
    /// The place of each freed row, and the precision of its log Z, whose mean is zero.
    pub freed: Vec<(usize, f64)>,
    /// Σ log B(α), with the constants of the freed rows.
    log_normaliser: f64,
}

/// One thread's buffers.
#[derive(Clone)]
pub struct State {
    /// Potentials, then log probabilities, and after a backward pass their adjoints.
    logs: Vec<Lanes>,
    pub thetas: Vec<Lanes>,
    normalisers: Vec<Lanes>,
    /// After a backward pass, the pseudo-count that bears on each row's normaliser. A forward pass borrows the room.
    pub loads: Vec<Lanes>,
}

impl Coordinates {
    pub fn dim(&self) -> usize {
        self.entries.len()
    }

    /// As in [`crate::infer::LogDensity::cost`].
    pub fn cost(&self) -> f64 {
        (20 * self.alphas.len() + 30 * self.levels.len() + self.cells.len() + self.dim()) as f64
    }

    pub fn state(&self) -> State {
        let rows = vec![[0.0; LANES]; self.bundles.len()];
        State { logs: self.blank.clone(), thetas: self.blank.clone(), normalisers: rows.clone(), loads: rows }
    }

    /// Each entry's coordinate.
    pub fn coordinate_of(&self) -> Vec<u32> {
        let mut coordinates = vec![NONE; self.cell_of.len()];
        self.entries.iter().zip(0..).for_each(|(&entry, coordinate)| coordinates[entry as usize] = coordinate);
        coordinates
    }

    /// Every (row's place, entry) link.
    pub fn links(&self) -> impl Iterator<Item = (usize, usize)> + '_ {
        self.levels.iter().flat_map(|level| &level.links).map(|&(row, entry)| (row as usize, entry as usize))
    }

    pub fn alpha(&self, entry: usize) -> f64 {
        self.alphas.as_flattened()[entry]
    }

    /// Writes the log probabilities of the cells that are read, and returns the log prior density.
    pub fn forward(&self, point: &[f64], state: &mut State, log_theta: &mut [f64]) -> f64 {
        let State { logs, thetas, normalisers, loads: sums } = state;
        logs.copy_from_slice(&self.blank);
        let flat = logs.as_flattened_mut();
        self.entries.iter().zip(point).for_each(|(&entry, &psi)| flat[entry as usize] = psi);
        let mut prior = [0.0; LANES];
        vectorised(
            #[inline(always)]
            || {
                for level in &self.levels {
                    for &(row, entry) in &level.links {
                        logs.as_flattened_mut()[entry as usize] += normalisers.as_flattened()[row as usize];
                    }
                    let own = level.bundles.clone();
                    normalise(&self.bundles[own.clone()], logs, thetas, &mut normalisers[own.clone()], &mut sums[own]);
                }
                for (log, alpha) in logs.iter().zip(&self.alphas) {
                    prior = lanes(|i| alpha[i].mul_add(log[i], prior[i]));
                }
            },
        );
        let flat = logs.as_flattened();
        self.cells.iter().for_each(|&(entry, cell)| log_theta[cell as usize] = flat[entry as usize]);
        let squares =
            self.freed.iter().map(|&(place, precision)| precision * normalisers.as_flattened()[place].powi(2));
        total(prior) - 0.5 * squares.sum::<f64>() - self.log_normaliser
    }

    /// After [`Self::forward`], the gradient of the log prior plus `beta` times a function with these cell adjoints.
    pub fn backward(&self, state: &mut State, beta: f64, cell_adjoints: &[f64], gradient: &mut [f64]) {
        let State { logs: adjoints, thetas, normalisers, loads } = state;
        adjoints.copy_from_slice(&self.alphas);
        loads.fill([0.0; LANES]);
        for &(place, precision) in &self.freed {
            loads.as_flattened_mut()[place] = precision * normalisers.as_flattened()[place];
        }
        let flat = adjoints.as_flattened_mut();
        self.cells.iter().for_each(|&(entry, cell)| flat[entry as usize] += beta * cell_adjoints[cell as usize]);
        vectorised(
            #[inline(always)]
            || {
                for level in self.levels.iter().rev() {
                    for bundle in level.bundles.clone() {
                        let span = self.bundles[bundle].clone();
                        let mut load = loads[bundle];
                        for adjoint in &adjoints[span.clone()] {
                            load = lanes(|i| load[i] + adjoint[i]);
                        }
                        for (adjoint, theta) in adjoints[span.clone()].iter_mut().zip(&thetas[span]) {
                            *adjoint = lanes(|i| adjoint[i] - load[i] * theta[i]);
                        }
                        loads[bundle] = load;
                    }
                    for &(row, entry) in &level.links {
                        loads.as_flattened_mut()[row as usize] -= adjoints.as_flattened()[entry as usize];
                    }
                }
            },
        );
        let flat = adjoints.as_flattened();
        gradient.iter_mut().zip(&self.entries).for_each(|(slope, &entry)| *slope = flat[entry as usize]);
    }

    /// After [`Self::forward`], an entry's log probability.
    pub fn log_theta(state: &State, entry: usize) -> f64 {
        state.logs.as_flattened()[entry]
    }

    /// Draws each row from a Dirichlet whose pseudo-counts are the prior's plus `extra`.
    pub fn draw(&self, extra: f64, rng: &mut Stream, point: &mut [f64]) {
        let mut incoming = vec![0.0; self.cell_of.len()];
        let mut normalisers = vec![0.0; self.bundles.len() * LANES];
        let mut potentials = incoming.clone();
        let mut rows = self.rows.iter().peekable();
        for level in &self.levels {
            level.links.iter().for_each(|&(row, entry)| incoming[entry as usize] += normalisers[row as usize]);
            while let Some(row) = rows.next_if(|row| level.bundles.contains(&(row.place / LANES))) {
                let alphas: Vec<f64> = row.entries().map(|entry| self.alpha(entry) + extra).collect();
                let mut logs = alphas.clone();
                log_dirichlet(rng, &alphas, &mut logs);
                normalisers[row.place] = match self.freed.iter().find(|&&(place, _)| place == row.place) {
                    Some((_, precision)) => Distribution::<f64>::sample(&StandardNormal, rng) / precision.sqrt(),
                    None => incoming[row.first_entry] - logs[0],
                };
                for (entry, log) in row.entries().zip(logs) {
                    potentials[entry] = log + normalisers[row.place] - incoming[entry];
                }
            }
        }
        point.iter_mut().zip(&self.entries).for_each(|(psi, &entry)| *psi = potentials[entry as usize]);
    }
}

#[inline(always)]
fn lanes(entry: impl Fn(usize) -> f64) -> Lanes {
    let mut out = [0.0; LANES];
    for (lane, out) in out.iter_mut().enumerate() {
        *out = entry(lane);
    }
    out
}

/// Turns the potentials of some consecutive bundles into log probabilities, and sets their log `normalisers`. Each step
/// runs over all the bundles, since in one alone it would have to wait for the last.
#[inline(always)]
fn normalise(
    bundles: &[Range<usize>],
    logs: &mut [Lanes],
    thetas: &mut [Lanes],
    normalisers: &mut [Lanes],
    sums: &mut [Lanes],
) {
    let (Some(first), Some(last)) = (bundles.first(), bundles.last()) else { return };
    for (span, normaliser) in bundles.iter().zip(&mut *normalisers) {
        let mut top = logs[span.start];
        for log in &logs[span.start + 1..span.end] {
            top = lanes(|i| larger(log[i], top[i]));
        }
        for (log, theta) in logs[span.clone()].iter_mut().zip(&mut thetas[span.clone()]) {
            // Whole arrays by value, or the compiler fears that the two slices overlap and goes lane by lane.
            let shifted = lanes(|i| log[i] - top[i]);
            (*log, *theta) = (shifted, shifted);
        }
        *normaliser = top;
    }
    exponentiate(thetas[first.start..last.end].as_flattened_mut());
    for (span, total) in bundles.iter().zip(&mut *sums) {
        let mut sum = [0.0; LANES];
        for theta in &thetas[span.clone()] {
            sum = lanes(|i| sum[i] + theta[i]);
        }
        let inverse = lanes(|i| 1.0 / sum[i]);
        for theta in &mut thetas[span.clone()] {
            *theta = lanes(|i| theta[i] * inverse[i]);
        }
        *total = sum;
    }
    for sum in sums.as_flattened_mut() {
        *sum = ln(*sum);
    }
    for ((span, normaliser), &log_sum) in bundles.iter().zip(normalisers).zip(&*sums) {
        for log in &mut logs[span.clone()] {
            *log = lanes(|i| log[i] - log_sum[i]);
        }
        *normaliser = lanes(|i| normaliser[i] + log_sum[i]);
    }
}
