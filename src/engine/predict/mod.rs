//! From a fit to probabilities: of the target for the rows of a table, or of any variable given some evidence.
//!
//! A row's result depends on its cells and the fit alone, never on its place, its neighbours or the threads.

mod blend;
mod columnwise;
mod conditional;
mod detail;
mod drift;
mod explain;
mod forecasts;
pub(crate) mod lanes;
mod logistic;
mod lookups;
mod network;
mod normal;
mod odds;
mod omission;
mod ordinary;
pub(crate) mod pooling;
pub mod prevalence;
pub(crate) mod recorded;
mod worker;

use std::sync::{Mutex, OnceLock};

use bnql_base::diagnostic::{Error, Result};
use bnql_base::math::sort::Order;
use bnql_base::parallel;
use bnql_base::parallel::lock;
use bnql_model::data::{Block, Expected};
use bnql_model::ir::Variable;
use rustc_hash::FxHashMap;

pub use self::blend::Blend;
pub use self::detail::Detail;
pub use self::drift::Drift;
pub use self::explain::Contribution;
pub use self::explain::{Explanation, REASONS};
pub use self::forecasts::Forecasts;
pub use self::forecasts::{Caveats, Failure, Remarks, Rule, most_probable};
pub use self::lanes::Spread;
use self::network::NetworkPredictor;
use self::omission::Omission;
pub use self::prevalence::Shift;
use self::worker::Destination;
pub use self::worker::Worker;
use crate::fit::{Fit, NetworkFit};
use crate::fit::{FitMethod, Fitted};

/// The most rows in one task: many where they share their passes over the tables, and few where each is slow.
const LONG_RUN: usize = 512;
const SHORT_RUN: usize = 64;

/// A fit, made ready to give the probabilities of one variable's states.
pub struct Predictor<'a> {
    query: Variable,
    columns: Vec<&'a Variable>,
    expected: Vec<Expected<'a>>,
    /// Those of the columns that can change a result.
    read_columns: Vec<usize>,
    /// The same, by feature. Members may bin one feature in different ways, and then it has several columns.
    features: Vec<Vec<usize>>,
    members: Vec<NetworkPredictor<'a>>,
    /// The members' fast paths for explanations, if all have one.
    omissions: OnceLock<Option<Vec<Omission<'a>>>>,
    blend: Blend,
    detail: Detail,
    shift: Option<Shift>,
    idle: Mutex<Vec<Worker>>,
}

impl<'a> Predictor<'a> {
    /// Predicts the target from the features.
    pub fn for_target(fit: &'a Fit, detail: Detail) -> Result<Self> {
        let target = &target(fit)?.name;
        Self::new(fit, target, |variable| !variable.hidden && variable.name != *target, detail)
    }

    /// Predicts the variable called `query` from those that are `observable`.
    pub fn new(fit: &'a Fit, query: &str, observable: impl Fn(&Variable) -> bool, detail: Detail) -> Result<Self> {
        Self::of((&fit.fitted, fit.by, fit.seed), query, observable, detail)
    }

    /// The same for a part of a fit, with the fit's method and seed.
    fn of(
        (fitted, by, seed): (&'a Fitted, FitMethod, u64),
        query: &str,
        observable: impl Fn(&Variable) -> bool,
        detail: Detail,
    ) -> Result<Self> {
        let (blend, leaves) = Blend::of(fitted, by);
        if detail.interval.is_some() {
            leaves.iter().try_for_each(|leaf| detail::check_drawn_cells(&leaf.fit.network, query))?;
        }
        let total_cells = leaves.iter().map(|leaf| leaf.fit.network.total_cells()).sum();
        let (mut columns, mut members) = (Columns::default(), Vec::new());
        let mut shared: Option<Variable> = None;
        for (index, leaf) in leaves.iter().enumerate() {
            let network = &leaf.fit.network;
            let node = network.find(query).ok_or_else(|| {
                Error::new(format!("`{query}` is not a variable of every member of the average"))
                    .help("ask a member that has it")
            })?;
            let own = network.variable(node);
            let classes = merge_states(shared.get_or_insert_with(|| own.clone()), own).ok_or_else(|| {
                Error::new(format!("the members of the average bin `{query}` in different ways"))
                    .help("give it the same bins in all of them, or ask one member")
            })?;
            // A cell can change the answer through a path of arcs, or through the weight of the network in this row.
            let joined = network.joined_to(node);
            let place = |node| {
                observable(network.variable(node)).then(|| columns.place(leaf.fit, node, joined[node] || leaf.weighed))
            };
            let places = (0..network.nodes().len()).map(place).collect();
            let allowance = detail.allowance(seed, index, leaf, total_cells);
            members.push(NetworkPredictor::new(leaf.fit, node, places, classes, leaf.weighed, allowance)?);
        }
        let mut read_columns: Vec<usize> =
            members.iter().flat_map(|member| member.columns.iter().flatten().copied()).collect();
        read_columns.sort_unstable();
        read_columns.dedup();
        let name = |column: &usize| &columns.expected[*column].variable.name;
        let mut by_name = read_columns.clone();
        by_name.order_by_key(name);
        let features = by_name.chunk_by(|a, b| name(a) == name(b)).map(<[usize]>::to_vec).collect();
        let query = shared.ok_or_else(|| Error::new("the fit has no members"))?;
        Ok(Self {
            query,
            columns: columns.expected.iter().map(|column| column.variable).collect(),
            expected: columns.expected,
            read_columns,
            features,
            members,
            omissions: OnceLock::new(),
            blend,
            detail,
            shift: None,
            idle: Mutex::default(),
        })
    }

    /// Moves every probability, and its draws, to another prevalence.
    pub fn shifted(self, shift: Option<Shift>) -> Self {
        Self { shift, ..self }
    }

    /// The variable predicted, whose states are the classes.
    pub fn query(&self) -> &Variable {
        &self.query
    }

    /// What a block's first columns must hold. Members that bin a feature differently each have a column for it.
    pub fn columns(&self) -> &[&'a Variable] {
        &self.columns
    }

    /// How to read each of the columns from a new table. Members whose markers differ each have a column too.
    pub fn expected(&self) -> &[Expected<'a>] {
        &self.expected
    }

    /// Whether some member's intervals rest on a normal approximation.
    pub fn has_normal_intervals(&self) -> bool {
        self.detail.interval.is_some() && self.members.iter().any(NetworkPredictor::has_normal_scores)
    }

    /// The most rows to predict in one call, so that with many classes their forecasts stay small.
    pub fn comfortable_rows(&self) -> usize {
        Block::rows_for(self.query.size())
    }

    /// Hands `each` every row's p(class | row, θ), class by draw, or nothing if the row is impossible.
    pub fn draw_rows(&self, block: &Block, each: &mut dyn FnMut(usize, Option<&[f64]>)) -> Result<()> {
        self.with_worker(|worker| {
            for start in (0..block.counts.len()).step_by(SHORT_RUN) {
                let rows = start..block.counts.len().min(start + SHORT_RUN);
                worker.prepare(self, &block.columns, rows.clone(), true);
                rows.zip(0..)
                    .try_for_each(|row| worker.draws(self, &block.columns, row).map(|draws| each(row.0, draws)))?;
            }
            Ok(())
        })
    }

    fn draw_row(&self, columns: &[Vec<u16>], row: usize, each: &mut dyn FnMut(Option<&[f64]>)) -> Result<()> {
        self.with_worker(|worker| {
            worker.prepare(self, columns, row..row + 1, true);
            worker.draws(self, columns, (row, 0)).map(each)
        })
    }

    /// The probabilities of some rows, row by class, on this thread alone.
    fn means(&self, columns: &[Vec<u16>], rows: usize) -> Result<Vec<f64>> {
        let (mut means, mut caveats) = (vec![0.0; rows * self.query.size()], vec![Caveats::default(); rows]);
        for ((means, caveats), start) in means
            .chunks_mut(LONG_RUN * self.query.size())
            .zip(caveats.chunks_mut(LONG_RUN))
            .zip((0..).step_by(LONG_RUN))
        {
            let (rows, output) = (start..start + caveats.len(), Destination { means, spreads: &mut [], caveats });
            self.with_worker(|worker| worker.run(self, columns, rows, output))
                .map_err(|failure| failure.in_table(&|_| "in a member of the stack".into()))?;
        }
        Ok(means)
    }

    pub fn predict(&self, block: &Block) -> Result<Forecasts, Failure> {
        self.forecast(&block.columns, block.counts.len(), self.detail.interval.is_some())
    }

    fn forecast(&self, columns: &[Vec<u16>], rows: usize, with_spreads: bool) -> Result<Forecasts, Failure> {
        let classes = self.query.size();
        let mut means = vec![0.0; rows * classes];
        let mut spreads = vec![Spread::default(); if with_spreads { rows * classes } else { 0 }];
        let mut caveats = vec![Caveats::default(); rows];
        let is_light = !with_spreads && self.members.iter().all(NetworkPredictor::is_columnwise);
        let run =
            if is_light { LONG_RUN } else { (rows / 16).clamp(1, if with_spreads { SHORT_RUN } else { LONG_RUN }) };
        let spread_runs = spreads.chunks_mut(run * classes).chain(std::iter::repeat_with(Default::default));
        let outputs = means.chunks_mut(run * classes).zip(spread_runs).zip(caveats.chunks_mut(run));
        let outputs: Vec<Destination> =
            outputs.map(|((means, spreads), caveats)| Destination { means, spreads, caveats }).collect();
        let work = |(index, output): (usize, Destination)| {
            let rows = index * run..rows.min((index + 1) * run);
            self.with_worker(|worker| worker.run(self, columns, rows, output)).err()
        };
        // Waking other threads costs more than one network's lookups do.
        let failure = if is_light && self.members.len() == 1 {
            outputs.into_iter().enumerate().find_map(work)
        } else {
            parallel::map(outputs.into_iter().enumerate(), work).into_iter().flatten().next()
        };
        failure.map_or(Ok(Forecasts { classes, means, spreads, caveats }), Err)
    }

    /// Workers are kept between calls, with their buffers and their memory of rows.
    fn with_worker<T>(&self, work: impl FnOnce(&mut Worker) -> T) -> T {
        let idle = || lock(&self.idle);
        let mut worker = idle().pop().unwrap_or_default();
        let outcome = work(&mut worker);
        idle().push(worker);
        outcome
    }
}

/// The target of a fit, as its first network has it.
pub fn target(fit: &Fit) -> Result<&Variable> {
    let target = fit.fitted.networks().first().and_then(|(_, fit)| Some(fit.network.variable(fit.network.target()?)));
    target.ok_or_else(|| Error::new("the model has no target").help("name one with a `target` statement"))
}

/// Adds to `shared` any labels that only `own` has, and returns where each of `own`'s states lies in it. None if they
/// are different variables, or have different bins.
pub fn merge_states(shared: &mut Variable, own: &Variable) -> Option<Vec<usize>> {
    if shared.name != own.name || shared.cuts() != own.cuts() {
        return None;
    }
    if shared.states == own.states {
        return Some((0..own.size()).collect());
    }
    let place = |label: &String| {
        shared.states.iter().position(|state| state == label).unwrap_or_else(|| {
            shared.states.push(label.clone());
            shared.size() - 1
        })
    };
    Some((0..own.bins()).chain(own.states[own.bins()..].iter().map(place)).collect())
}

/// The distinct variables of a fit's networks.
#[derive(Default)]
pub(super) struct Columns<'a> {
    pub expected: Vec<Expected<'a>>,
    by_name: FxHashMap<&'a str, Vec<usize>>,
}

impl<'a> Columns<'a> {
    pub fn place(&mut self, fit: &'a NetworkFit, node: usize, is_read: bool) -> usize {
        let (variable, markers) = (fit.network.variable(node), &fit.markers);
        let namesakes = self.by_name.entry(&variable.name).or_default();
        let is_same =
            |&column: &usize| self.expected[column].variable == variable && self.expected[column].markers == markers;
        let column = namesakes.iter().copied().find(is_same).unwrap_or_else(|| {
            namesakes.push(self.expected.len());
            let range = variable.cuts().and_then(|_| fit.training.as_ref()?.range(node));
            self.expected.push(Expected { variable, markers, is_read, range, is_target: false });
            self.expected.len() - 1
        });
        self.expected[column].is_read |= is_read;
        column
    }
}
