//! Drawing many completions of a row together, a variable at a time, from a Latin hypercube.

use std::ops::Range;

use bnql_base::math::vector::vectorised;
use bnql_base::random::{Stream, strata, stream};

use super::{Plan, Workspace};

/// Up to this many states, comparing every point with every step is quicker than a search for each point.
const COMPARED_STATES: usize = 256;

/// The completions of one row, and what is kept from row to row to draw them.
#[derive(Default)]
pub struct Sample {
    /// By node, its state in each completion. Only the nodes that were last drawn mean anything.
    pub columns: Vec<Vec<u16>>,
    pub(super) count: usize,
    seed: u64,
    /// By node, whether its column serves every row.
    is_kept: Vec<bool>,
    /// The hypercube's axes so far, in units of 1 / `u16::MAX`, and the stream that the next one comes from.
    axes: Vec<Vec<u16>>,
    rng: Option<Stream>,
    /// How many of them this row has used.
    used: usize,
    steps: Vec<u16>,
    cells: Vec<u32>,
}

/// One distribution over some of a variable's states, ready to be drawn from.
pub struct Staircase {
    states: Vec<u16>,
    steps: Vec<u16>,
}

impl Staircase {
    pub fn new(chances: impl Iterator<Item = f64>) -> Self {
        let (states, chances): (Vec<u16>, Vec<f64>) = (0..).zip(chances).filter(|it| it.1 > 0.0).unzip();
        let mut steps = Vec::new();
        cumulate(chances.into_iter(), &mut steps);
        Self { states, steps }
    }
}

/// Appends the cumulative shares, in the units of a point. A point picks the first state whose step is above it.
fn cumulate(chances: impl Iterator<Item = f64> + Clone, steps: &mut Vec<u16>) {
    let (scale, mut sum) = (f64::from(u16::MAX) / chances.clone().sum::<f64>(), 0.0);
    steps.extend(chances.map(|chance| {
        sum += chance;
        (sum * scale + 0.5) as u16
    }));
}

fn unit_strata(rng: &mut Stream, count: usize) -> Vec<u16> {
    strata(rng, count).into_iter().map(|point| ((point * f64::from(u16::MAX)) as u16).min(u16::MAX - 1)).collect()
}

impl Sample {
    /// Starts on a row. Rows with the same `seed` and `count` get the same points.
    pub fn start(&mut self, nodes: usize, count: usize, seed: u64) {
        if (seed, count) != (self.seed, self.count) {
            (self.seed, self.count, self.rng) = (seed, count, None);
            self.axes.clear();
            self.is_kept.clear();
        }
        self.is_kept.resize(nodes, false);
        self.columns.resize_with(nodes, Vec::new);
        self.used = 0;
    }

    /// The first of `count` axes that this row has not used.
    pub fn take_axes(&mut self, count: usize) -> usize {
        self.used += count;
        while self.axes.len() < self.used {
            let rng = self.rng.get_or_insert_with(|| stream(self.seed, "completions", 0));
            self.axes.push(unit_strata(rng, self.count));
        }
        self.used - count
    }

    /// Draws a node that depends on nothing. Its own axis of the hypercube makes that the same in every row.
    pub fn draw_alone(&mut self, node: usize, Staircase { states, steps }: &Staircase) {
        if !std::mem::replace(&mut self.is_kept[node], true) {
            let points = unit_strata(&mut stream(self.seed, "alone", node as u64), self.count);
            self.columns[node] =
                points.iter().map(|&point| states[steps.partition_point(|&step| step <= point)]).collect();
        }
    }

    /// Draws `node` from the staircase that the state of `parent` picks in each completion.
    pub fn draw_given(&mut self, node: usize, parent: usize, staircases: &[Staircase]) {
        let (axis, mut column) = (self.take_axes(1), std::mem::take(&mut self.columns[node]));
        column.clear();
        column.extend(self.columns[parent].iter().zip(&self.axes[axis]).map(|(&given, &point)| {
            let Staircase { states, steps } = &staircases[usize::from(given)];
            states[steps.partition_point(|&step| step <= point)]
        }));
        self.columns[node] = column;
    }

    /// After a forward pass on one lane, draws the plan's summed variables in some `completions`, each from an axis of
    /// its own from `first_axis` on. The kept variables are already there, and have a positive probability.
    pub fn draw_summed(&mut self, plan: &Plan, workspace: &Workspace, first_axis: usize, completions: Range<usize>) {
        let Self { columns, count, axes, steps, cells, .. } = self;
        for (bucket, axis) in plan.buckets.iter().zip(first_axis..first_axis + plan.buckets.len()).rev() {
            let Some(variable) = bucket.variable else { continue };
            cells.clear();
            cells.resize(completions.len(), 0);
            for &(other, size) in &bucket.scope {
                let states = &columns[other][completions.clone()];
                cells.iter_mut().zip(states).for_each(|(cell, &state)| *cell = *cell * size as u32 + u32::from(state));
            }
            steps.clear();
            let chances = &workspace.values[bucket.product..][..bucket.states * bucket.result_cells];
            for cell in 0..bucket.result_cells {
                cumulate(chances[cell..].iter().step_by(bucket.result_cells).copied(), steps);
            }
            columns[variable].resize(*count, 0);
            let (drawn, points) = (&mut columns[variable][completions.clone()], &axes[axis][completions.clone()]);
            if bucket.result_cells == 1 && bucket.states <= COMPARED_STATES {
                count_steps(steps, points, drawn);
                continue;
            }
            for ((state, &point), &cell) in drawn.iter_mut().zip(points).zip(&*cells) {
                let own = &steps[cell as usize * bucket.states..][..bucket.states];
                *state = own.partition_point(|&step| step <= point) as u16;
            }
        }
    }
}

/// For each point, the number of steps that it has passed.
fn count_steps(steps: &[u16], points: &[u16], passed: &mut [u16]) {
    passed.fill(0);
    vectorised(
        #[inline(always)]
        || {
            for &step in steps {
                passed.iter_mut().zip(points).for_each(|(count, &point)| *count += u16::from(step <= point));
            }
        },
    );
}
