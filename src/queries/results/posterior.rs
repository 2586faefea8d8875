//! Results of `posterior`, `supervised posterior`, `estimate`, `most probable` and `information`.

use serde::Serialize;

use super::{Diagnostics, FitMethod, Structure, Summary, as_object};
use crate::formats::draws::{Drawn, ParameterDraws};
use crate::queries::results::Effect;

/// A posterior: of the tables, or with `of` or `given`, of predictive probabilities.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Posterior {
    /// The model's name.
    pub model: String,
    /// `"exact"`, `"hmc"`, `"nuts"`, `"expectation propagation"`, or `"mixture"` for an average. It is `"mcmc"` for a
    /// saved fit that does not name its sampler.
    pub method: &'static str,
    /// The probability that each interval holds.
    pub interval: Option<f64>,
    /// Every cell of every table, row by row. Empty with `of` or `given`, and for an average.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub parameters: Vec<Parameter>,
    /// For a supervised posterior, the equivalent softmax regression, largest effects first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub effects: Vec<Effect>,
    /// The same effects under the ordinary posterior, for comparison. Not part of the JSON.
    #[serde(skip)]
    pub ordinary_effects: Vec<Effect>,
    /// The observations: (variable, state).
    #[serde(skip_serializing_if = "Vec::is_empty", serialize_with = "as_object")]
    pub given: Vec<(String, String)>,
    /// The states that `!=` rules out, by variable.
    #[serde(skip_serializing_if = "Vec::is_empty", serialize_with = "as_object")]
    pub ruled_out: Vec<(String, Vec<String>)>,
    /// What `do` sets: (variable, state).
    #[serde(rename = "do", skip_serializing_if = "Vec::is_empty", serialize_with = "as_object")]
    pub interventions: Vec<(String, String)>,
    /// With `joint = true`, each combination of the variables asked for, the last changing fastest.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub joint: Vec<Combination>,
    /// With `of` or `given` and without `joint`, the probability of each state of each variable asked for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub probabilities: Vec<Probability>,
    /// Present when the posterior was sampled.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diagnostics: Option<Diagnostics>,
    /// For an average without `of` or `given`, the posterior of each member that has weight.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub members: Vec<Posterior>,
    /// The file that the draws went to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to: Option<String>,
    /// The model's graph and members.
    #[serde(flatten)]
    pub structure: Structure,
    #[serde(skip)]
    pub(crate) drawn: Option<Drawn>,
}

impl Posterior {
    /// The draws that `to` would write. None for an average, or without [`Settings::keep_draws`](crate::Settings).
    pub fn draws(&self) -> Option<ParameterDraws> {
        self.drawn.as_ref().map(Drawn::collect)
    }
}

/// One cell of a table.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Parameter {
    /// The table's variable.
    pub variable: String,
    /// The cell's state.
    pub state: String,
    /// The row: (parent, state).
    #[serde(serialize_with = "as_object")]
    pub given: Vec<(String, String)>,
    /// The probability.
    #[serde(flatten)]
    pub summary: Summary,
}

/// The predictive probability of one state.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Probability {
    /// The variable.
    pub variable: String,
    /// The state.
    pub state: String,
    /// The probability.
    #[serde(flatten)]
    pub summary: Summary,
}

/// Point estimates of one model.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Estimates {
    /// The model's name.
    pub model: String,
    /// One for each fit named in `by`.
    pub estimates: Vec<Estimate>,
    /// The model's graph and members.
    #[serde(flatten)]
    pub structure: Structure,
}

/// The tables under one fit: the maximum for `ml` and `cml`, and otherwise the posterior mean.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Estimate {
    /// The fit.
    pub by: FitMethod,
    /// The sum of log p(x, y) over the rows.
    pub joint_log_likelihood: f64,
    /// The sum of log p(y | x) over the rows; none without a target.
    pub conditional_log_likelihood: Option<f64>,
    /// Every cell of every table; the estimate is each summary's `mean`.
    pub parameters: Vec<Parameter>,
}

/// What follows `given`, with each number turned into its bin.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Evidence {
    /// The observations: (variable, state).
    #[serde(skip_serializing_if = "Vec::is_empty", serialize_with = "as_object")]
    pub given: Vec<(String, String)>,
    /// The states that `!=` rules out, by variable.
    #[serde(skip_serializing_if = "Vec::is_empty", serialize_with = "as_object")]
    pub ruled_out: Vec<(String, Vec<String>)>,
    /// What `do` sets: (variable, state).
    #[serde(rename = "do", skip_serializing_if = "Vec::is_empty", serialize_with = "as_object")]
    pub interventions: Vec<(String, String)>,
}

/// The probability of one combination of states.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Combination {
    /// (variable, state).
    #[serde(serialize_with = "as_object")]
    pub states: Vec<(String, String)>,
    /// The probability.
    #[serde(flatten)]
    pub summary: Summary,
}

/// The most probable joint state of some variables.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct MostProbable {
    /// The model's name.
    pub model: String,
    /// The evidence.
    #[serde(flatten)]
    pub evidence: Evidence,
    /// (variable, state).
    #[serde(serialize_with = "as_object")]
    pub states: Vec<(String, String)>,
    /// The probability of all those states together, given the evidence.
    pub probability: f64,
    /// Its logarithm, which stays exact where the probability rounds to zero.
    pub log_probability: f64,
    /// Present when the posterior was sampled.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diagnostics: Option<Diagnostics>,
    /// The model's graph and members.
    #[serde(flatten)]
    pub structure: Structure,
}

/// What each unobserved variable would tell about one variable.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Information {
    /// The model's name.
    pub model: String,
    /// The variable asked about.
    pub of: String,
    /// The evidence.
    #[serde(flatten)]
    pub evidence: Evidence,
    /// The probability that each interval holds.
    pub interval: Option<f64>,
    /// The entropy of that variable given the evidence, in nats. No other can tell more than this.
    pub entropy: f64,
    /// The most informative first.
    pub variables: Vec<Informant>,
    /// Present when the posterior was sampled.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diagnostics: Option<Diagnostics>,
    /// The model's graph and members.
    #[serde(flatten)]
    pub structure: Structure,
}

/// One variable of an [`Information`] ranking.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Informant {
    /// The variable.
    pub variable: String,
    /// Its mutual information with the variable asked about, in nats, under the predictive distribution.
    pub information: f64,
    /// The standard deviation of the mutual information over draws of the tables.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sd: Option<f64>,
    /// The lower end of its central credible interval.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lower: Option<f64>,
    /// Its upper end.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub upper: Option<f64>,
}
