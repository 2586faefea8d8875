//! The models of one training size, measured and set against each other and the base rate.

use bnql_base::diagnostic::Log;
use serde::Serialize;

use super::metrics::{HeldOut, Metrics, Probabilities};
use super::{Assessment, messages};
use crate::assess::metrics;
use crate::fit::FitMethod;

/// One model under one fit.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct EvaluatedModel {
    /// The model's name.
    pub model: String,
    /// The fit.
    pub by: FitMethod,
    /// With `rows`, the training size.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rows: Option<u64>,
    /// Its metrics.
    #[serde(flatten)]
    pub metrics: Metrics,
    /// Whether it has the lowest log-loss at its training size.
    pub best: bool,
    /// Its log-loss less the best one's.
    pub difference: f64,
    /// The standard error of that difference, paired by row.
    pub difference_se: f64,
    /// The log-loss of the base rate less its own.
    pub gain: f64,
    /// The standard error of that gain, paired by row.
    pub gain_se: f64,
    /// With `subgroup`, the metrics for each state of that column that some test row has.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub subgroups: Vec<Subgroup>,
}

/// One model's metrics on the test rows that share a state of some column.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Subgroup {
    /// The state; none for the rows in which the column is missing.
    pub state: Option<String>,
    /// The rows tested in each repeat.
    pub rows: u64,
    /// The metrics on them.
    #[serde(flatten)]
    pub metrics: Metrics,
}

/// What one model under one fit said in all the splits.
pub(super) struct Entrant {
    /// Its place among the assessment's models.
    pub model: usize,
    pub by: FitMethod,
    pub probabilities: Probabilities,
    /// One for each split.
    pub logs: Vec<Log>,
}

pub(super) fn compare(
    log: &Log,
    task: &Assessment,
    size: Option<u64>,
    held_out: &HeldOut,
    base_rate: &Probabilities,
    entrants: Vec<Entrant>,
) -> Vec<(EvaluatedModel, Probabilities)> {
    let losses: Vec<f64> = entrants.iter().map(|it| held_out.mean(|case| it.probabilities.loss(case)).0).collect();
    let best = (0..losses.len()).min_by(|&a, &b| losses[a].total_cmp(&losses[b])).unwrap_or(0);
    let subgroups = subgroups(task, held_out);
    let describe = |(index, entrant): (usize, &Entrant)| {
        let (model, by, own) = (task.models[entrant.model].name.clone(), entrant.by, &entrant.probabilities);
        let label = format!("`{model}` by {}{}", by.name(), size.map_or_else(String::new, |n| format!(" on {n} rows")));
        messages::condense(log, &label, &entrant.logs);
        messages::report_clipping(log, &label, held_out, own);
        let (difference, difference_se) =
            held_out.mean(|case| own.loss(case) - entrants[best].probabilities.loss(case));
        let (gain, gain_se) = held_out.mean(|case| base_rate.loss(case) - own.loss(case));
        let measure = |cases: &HeldOut| metrics::measure(cases, own, &task.rule);
        let subgroup = |(state, cases): &(_, HeldOut)| Subgroup {
            state: Option::clone(state),
            rows: cases.rows(),
            metrics: measure(cases),
        };
        let (metrics, subgroups) = (measure(held_out), subgroups.iter().map(subgroup).collect());
        EvaluatedModel {
            model,
            by,
            rows: size,
            metrics,
            best: index == best,
            difference,
            difference_se,
            gain,
            gain_se,
            subgroups,
        }
    };
    let described: Vec<EvaluatedModel> = entrants.iter().enumerate().map(describe).collect();
    described.into_iter().zip(entrants.into_iter().map(|entrant| entrant.probabilities)).collect()
}

/// The cases of each state that has any, and last those without a state.
fn subgroups(task: &Assessment, held_out: &HeldOut) -> Vec<(Option<String>, HeldOut)> {
    let Some(column) = task.subgroups else { return Vec::new() };
    let mut cases = vec![Vec::new(); column.states.len() + 1];
    for case in held_out.cases() {
        let state = column.of_row.get(case.origin).copied().flatten();
        cases[state.map_or(column.states.len(), |state| state as usize)].push(*case);
    }
    let states = column.states.iter().cloned().map(Some).chain([None]);
    states
        .zip(cases)
        .filter(|(_, cases)| !cases.is_empty())
        .map(|(it, cases)| (it, held_out.with_cases(cases)))
        .collect()
}
