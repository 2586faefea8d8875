//! From a network and its rows to a logistic table's scales and Gaussian, which every fit and score starts from.

use std::sync::Arc;

use crate::data::{MISSING, Rows};
use crate::diagnostic::{Error, Result};
use crate::infer::{Gaussian, LogDensity, find_mode, fit_variational};
use crate::ir::{Network, Variable};
use crate::logistic::{Cases, Examples, Feature, Learned, LogisticDensity};
use crate::policy::modes::TOLERANCE;
use crate::random::{derive, stream};
use crate::run::{Context, Key};

/// The mirrored pairs of the Gaussian's draws at which the curvature is first averaged.
const TYPICAL_PAIRS: usize = 8;

pub(super) struct LogisticProblem {
    pub learned: Learned,
    pub seed: u64,
}

impl LogisticProblem {
    /// `name` is the model's, for errors.
    pub fn shared(context: Context, name: &str, network: &Arc<Network>, rows: &Rows) -> Result<Arc<Self>> {
        context.cache.get(&Key::new(network, rows, "logistic"), || {
            let learned = learn(name, network, rows)?;
            let bytes = learned.bytes();
            Ok((Self { learned, seed: derive(context.seed, "logistic", network.identity()) }, bytes))
        })
    }

    /// The posterior at the learned scales, and a Gaussian that covers it.
    pub fn posterior(&self) -> (LogisticDensity<'_>, Gaussian) {
        let (mean, rng) = (&self.learned.mean, &mut stream(self.seed, "typical", 0));
        let deviations = self.learned.deviations(TYPICAL_PAIRS, rng);
        let draw = |index: usize| -> Vec<f64> {
            let sign = if index < TYPICAL_PAIRS { 1.0 } else { -1.0 };
            mean.iter().zip(deviations.col_as_slice(index % TYPICAL_PAIRS)).map(|(mean, by)| mean + sign * by).collect()
        };
        let typical: Vec<Vec<f64>> = (0..2 * TYPICAL_PAIRS).map(draw).collect();
        let density = LogisticDensity::new(self.learned.design(), self.learned.scales.clone(), &typical);
        let gaussian = if self.learned.has_monotone_term() {
            // The Gaussian let the steps go either way, so it is only a start.
            fit_variational(&density, &find_mode(&density, density.point(mean), TOLERANCE), rng).gaussian
        } else {
            let points: Vec<Vec<f64>> = typical.iter().map(|weights| density.point(weights)).collect();
            let curvature = density.curvature(&points.iter().map(Vec::as_slice).collect::<Vec<_>>());
            Gaussian::new(density.point(mean), &curvature)
        };
        (density, gaussian)
    }
}

pub(crate) fn learn(name: &str, network: &Network, rows: &Rows) -> Result<Learned> {
    let (target, model) = network.logistic().ok_or_else(|| Error::new("the target has no logistic table"))?;
    let examples = examples(network, target, rows)?;
    if examples.labels.is_empty() {
        return Err(needs_rows(name));
    }
    Learned::new(Cases::new(examples), model, |parent| network.variable(network.parents(target)[parent]).name.clone())
}

pub(super) fn needs_rows(name: &str) -> Error {
    Error::new(format!("{name} has a logistic table, which needs rows with a target to learn from")).help(
        "its prior is centred on the training rows; add a `data` statement, or use a family such as `naive_bayes()`",
    )
}

/// The rows that have a target.
fn examples(network: &Network, target: usize, rows: &Rows) -> Result<Examples> {
    let labels = rows.states(network.variable(target))?;
    let labelled = |mut column: Vec<u16>| {
        let mut labels = labels.iter();
        column.retain(|_| labels.next() != Some(&MISSING));
        column
    };
    let parents = || network.parents(target).iter().map(|&parent| network.variable(parent));
    let count = |row: usize| rows.weights().map_or(1.0, |weights| weights[row] as f64);
    Ok(Examples {
        features: parents().map(|variable| feature(variable, rows)).collect(),
        classes: network.size(target),
        columns: parents().map(|variable| rows.states(variable).map(labelled)).collect::<Result<_>>()?,
        counts: (0..labels.len()).filter(|&row| labels[row] != MISSING).map(count).collect(),
        labels: labelled(labels.clone()),
    })
}

fn feature(variable: &Variable, rows: &Rows) -> Feature {
    let states = variable.size();
    if variable.cuts.is_none() && !rows.table().is_ordered(&variable.name) {
        return Feature { states, ladder: Vec::new() };
    }
    let values = rows.state_values(variable).into_iter().enumerate();
    let mut ladder: Vec<(usize, f64)> = values.filter_map(|(state, value)| Some((state, value?))).collect();
    if variable.cuts.is_none() && ladder.len() < states {
        ladder = (0..states).map(|state| (state, state as f64)).collect();
    } else if !ladder.is_sorted_by(|a, b| a.1 >= b.1) {
        // Numbers that were declared in no order have their own.
        ladder.sort_by(|a, b| a.1.total_cmp(&b.1));
    }
    Feature { states, ladder }
}
