//! The typed results of a run. Serialised with `serde`, they are the JSON output.
//!
//! Logarithms are natural. Fields may be added in later versions, and are never renamed or removed.

mod posterior;
mod shown;

use std::collections::BTreeMap;

pub use bnql_base::diagnostic::Message;
pub use bnql_engine::assess::{EvaluatedModel, Metrics, NetBenefit, ReliabilityBin, Subgroup};
use bnql_engine::fit::summary::as_object;
pub use bnql_engine::fit::{Diagnostics, FitMethod, Sampler, Summary};
pub use bnql_engine::learn::{Candidate, Choice, GraphChains, ModelPrior, Score, ScoreKind, Structure};
pub use bnql_engine::log_odds::effects::contrasts::Effect;
pub use bnql_engine::log_odds::effects::{EffectAxis, Importance, OddsRatio, Slope, StateEffect};
pub use bnql_engine::log_odds::scorecard::Gap;
pub use bnql_engine::predict::Contribution;
pub use bnql_engine::stack::Gain;
pub use bnql_model::data::{ColumnRole, ColumnSummary, OtherBins, TableSummary};
pub use bnql_model::ir::{BlanketMember, Graph, GraphArc};
use serde::Serialize;

pub use self::posterior::*;
pub use self::shown::{Shown, Values};
pub use crate::formats::draws::ParameterDraws;

/// Everything that a run found.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The version of this layout.
    pub format: u32,
    /// The seed of every random choice.
    pub seed: u64,
    /// Reasons to doubt a result.
    pub warnings: Vec<Message>,
    /// Things worth knowing.
    pub notes: Vec<Message>,
    /// How the table was read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<TableSummary>,
    /// The prior of each model that a query names.
    pub models: Vec<ModelPrior>,
    /// In order: one for each `score` or `evaluate` query, and one for each model of any other query.
    pub results: Vec<Answer>,
}

/// The answer to one query.
#[derive(Debug, Clone, Serialize)]
#[serde(tag = "query", rename_all = "lowercase")]
#[non_exhaustive]
pub enum Answer {
    /// `posterior`.
    Posterior(Posterior),
    /// `supervised posterior`.
    #[serde(rename = "supervised posterior")]
    SupervisedPosterior(Posterior),
    /// `most probable`.
    #[serde(rename = "most probable")]
    MostProbable(MostProbable),
    /// `information`.
    Information(Information),
    /// `estimate`.
    Estimate(Estimates),
    /// `score`.
    Score(Scores),
    /// `predict`.
    Predict(Prediction),
    /// `evaluate`.
    Evaluate(Evaluation),
    /// `effects`.
    Effects(Effects),
    /// `simulate`.
    Simulate(Simulation),
    /// `save`.
    Save(Saved),
    /// `show`.
    Show(Values),
}

/// Rows drawn from a model.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Simulation {
    /// The model's name.
    pub model: String,
    /// The variables, in the order of each row's cells.
    pub columns: Vec<String>,
    /// How many rows were drawn.
    pub row_count: u64,
    /// The file written.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to: Option<String>,
    /// The rows, unless they went to a file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rows: Option<Vec<Vec<String>>>,
}

/// A model written to a file.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Saved {
    /// The model's name.
    pub model: String,
    /// The fit that was saved; none for a drawing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub by: Option<FitMethod>,
    /// The file written.
    pub to: String,
    /// For SQL or a scorecard, how far its probabilities lie from those of `predict`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gap: Option<Gap>,
    /// The model's graph and members.
    #[serde(flatten)]
    pub structure: Structure,
}

/// What each state of each variable does to the odds of the target's classes.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Effects {
    /// The model's name.
    pub model: String,
    /// The fit.
    pub by: FitMethod,
    /// The target.
    pub target: String,
    /// The probability that each interval holds; none for a fit without uncertainty.
    pub interval: Option<f64>,
    /// The draws behind the intervals.
    pub draws: Option<usize>,
    /// In the order of `importance`, and within a variable state by class.
    pub effects: Vec<StateEffect>,
    /// The variables from the most important down, and then the interactions in the same way.
    pub importance: Vec<Importance>,
    /// For each `linear` term, its effect for so many units.
    pub slopes: Vec<Slope>,
    /// For a stack or boosted tables, the share of the log odds' variance that the listed effects leave out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub left_out: Option<f64>,
    /// Present when the posterior was sampled.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diagnostics: Option<Diagnostics>,
    /// The file written.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to: Option<String>,
    /// The model's graph and members.
    #[serde(flatten)]
    pub structure: Structure,
}

/// How well some models predict rows that they were not fitted to.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Evaluation {
    /// The target.
    pub target: String,
    /// Its states, in the order of the confusion matrices.
    pub classes: Vec<String>,
    /// The class that sensitivity, specificity and the curves refer to; none when they average over the classes.
    pub positive: Option<String>,
    /// The probability of the positive class from which it is predicted; none if the most probable of several is.
    pub threshold: Option<f64>,
    /// The costs of a false positive and of a false negative, if they set the threshold.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub costs: Option<(f64, f64)>,
    /// The share that the positive class was moved to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prevalence: Option<f64>,
    /// The test table; none for cross-validation.
    pub on: Option<String>,
    /// The number of folds; none with a test table.
    pub folds: Option<usize>,
    /// How often the cross-validation was repeated.
    pub repeats: usize,
    /// The column whose rows were kept together in folds.
    pub group: Option<String>,
    /// The column that ordered forward folds.
    pub time: Option<String>,
    /// The column that each model's `subgroups` are the states of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subgroup: Option<String>,
    /// The rows tested in each repeat.
    pub test_rows: u64,
    /// Each model under each fit. With `rows`, each of those at each training size, smallest first.
    pub models: Vec<EvaluatedModel>,
    /// The base rate: predicting the training rows' class frequencies for every row.
    pub baseline: Metrics,
    /// The file that the held-out probabilities went to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to: Option<String>,
}

/// Class probabilities for the rows of a new table.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Prediction {
    /// The model's name.
    pub model: String,
    /// The fit.
    pub by: FitMethod,
    /// The target.
    pub target: String,
    /// Its states.
    pub classes: Vec<String>,
    /// The probability that each interval holds.
    pub interval: Option<f64>,
    /// The class that `threshold` and `prevalence` are about.
    pub positive: Option<String>,
    /// The probability of that class from which it is predicted; none if the most probable of several is.
    pub threshold: Option<f64>,
    /// The share that it was moved to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prevalence: Option<f64>,
    /// The table whose rows were predicted.
    pub on: String,
    /// The file written.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to: Option<String>,
    /// The model's graph and members.
    #[serde(flatten)]
    pub structure: Structure,
    /// How many rows were predicted.
    pub row_count: u64,
    /// How many rows each class was predicted for.
    pub predicted_counts: Vec<u64>,
    /// The rows, unless they went to a file or a [`Sink`](crate::Sink) took them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rows: Option<Vec<PredictedRow>>,
    /// With `explain`, whether reasons are measured from the average training row, rather than from not knowing the
    /// cell.
    #[serde(skip)]
    pub reasons_from_average: Option<bool>,
}

/// The prediction for one row.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct PredictedRow {
    /// The most probable class, or the one that `positive` and `threshold` call for.
    pub predicted: String,
    /// Each class with its probability.
    #[serde(serialize_with = "as_object")]
    pub probabilities: Vec<(String, Summary)>,
    /// How many of the features that the model reads are missing in the row, or have no column.
    pub missing: u32,
    /// How many more hold a label that training never saw.
    pub unseen: u32,
    /// The row's cells in the columns that are not features, such as an id.
    #[serde(skip_serializing_if = "Vec::is_empty", serialize_with = "as_object")]
    pub carried: Vec<(String, String)>,
    /// With `explain = true`, the strongest features for the predicted class and then those against it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub explanation: Vec<Contribution>,
}

/// The scores of some models on the same rows.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Scores {
    /// The scores asked for, in order.
    pub by: Vec<ScoreKind>,
    /// Each model. With `rows`, each model at each size, smallest size first.
    pub models: Vec<ScoredModel>,
    /// The winner under each score, at each size; empty for a single model.
    pub winners: Vec<Winner>,
}

/// One model's scores.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct ScoredModel {
    /// The model's name.
    pub model: String,
    /// The rows scored.
    pub rows: u64,
    /// Its arcs: (parent, child).
    pub arcs: Vec<(String, String)>,
    /// Its scores.
    pub scores: BTreeMap<ScoreKind, Score>,
    /// Whether the target shaped its graph or bins, so that its scores on these rows are optimistic.
    pub optimistic: bool,
    /// The model's graph and members.
    #[serde(flatten)]
    pub structure: Structure,
}

/// The best model under one score.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Winner {
    /// The score.
    pub by: ScoreKind,
    /// The rows scored.
    pub rows: u64,
    /// The best model.
    pub model: String,
    /// The second best.
    pub runner_up: String,
    /// The difference between them.
    pub gap: f64,
    /// Its Monte Carlo standard error.
    pub gap_se: f64,
    /// Whether the gap is at most twice its error.
    pub within_error: bool,
}
