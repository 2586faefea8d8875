//! Results of `evaluate`.

use serde::Serialize;

use super::FitMethod;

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
    /// The test table; none for cross-validation.
    pub on: Option<String>,
    /// The number of folds; none with a test table.
    pub folds: Option<usize>,
    /// How often the cross-validation was repeated.
    pub repeats: usize,
    /// The rows tested in each repeat.
    pub test_rows: u64,
    /// Each model under each fit. With `rows`, each of those at each training size, smallest first.
    pub models: Vec<EvaluatedModel>,
    /// Predicting the training rows' class frequencies for every row.
    pub baseline: Metrics,
    /// The file that the held-out probabilities went to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to: Option<String>,
}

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
}

/// The quality of held-out predictions. Each `_se` is the standard error over the test rows.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Metrics {
    /// The mean of -log p(true class).
    pub log_loss: f64,
    /// Its standard error.
    pub log_loss_se: f64,
    /// The share of rows predicted rightly.
    pub accuracy: f64,
    /// Its standard error.
    pub accuracy_se: f64,
    /// The mean squared error of the probabilities.
    pub brier: f64,
    /// Its standard error.
    pub brier_se: f64,
    /// The area under the ROC curve; none when the test rows have one class.
    pub auc: Option<f64>,
    /// Its standard error.
    pub auc_se: Option<f64>,
    /// The share of the positive rows that were predicted positive.
    pub sensitivity: Option<f64>,
    /// Its standard error.
    pub sensitivity_se: Option<f64>,
    /// The share of the other rows that were not.
    pub specificity: Option<f64>,
    /// Its standard error.
    pub specificity_se: Option<f64>,
    /// The mean gap between stated probability and observed frequency, over the bins of `reliability`.
    pub calibration_error: f64,
    /// Its standard error.
    pub calibration_error_se: f64,
    /// Rows by true class, then by predicted class, summed over the repeats.
    pub confusion: Vec<Vec<u64>>,
    /// The bins of the reliability diagram that hold rows.
    pub reliability: Vec<ReliabilityBin>,
    /// Points of the ROC curve: (false positive rate, true positive rate).
    pub roc: Vec<(f64, f64)>,
}

/// Rows with similar stated probabilities.
#[derive(Debug, Clone, Copy, Serialize)]
#[non_exhaustive]
pub struct ReliabilityBin {
    /// Their mean stated probability.
    pub predicted: f64,
    /// How often the event happened.
    pub observed: f64,
    /// How many there are.
    pub rows: u64,
}
