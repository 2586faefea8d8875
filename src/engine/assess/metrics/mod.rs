//! The quality of held-out probabilities, with standard errors. `docs/validation.md` defines each metric.

mod calibration;
mod held_out;
mod ranking;
#[cfg(test)]
mod tests;

use bnql_base::math::sort::Order;
use serde::Serialize;

use self::calibration::Event;
use self::held_out::Statistic;
pub use self::held_out::{Case, HeldOut, Probabilities, SMALLEST_PROBABILITY};
use self::ranking::MeanCurve;
use crate::predict::Rule;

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
    /// The area under the ROC curve; none when no fit was tested on rows of two classes.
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
    /// The positive predictive value: the share of the rows predicted positive that are.
    pub ppv: Option<f64>,
    /// Its standard error.
    pub ppv_se: Option<f64>,
    /// The negative predictive value: the share of the other rows that are not.
    pub npv: Option<f64>,
    /// Its standard error.
    pub npv_se: Option<f64>,
    /// With `costs`, the mean cost of a row's decision.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
    /// Its standard error.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_se: Option<f64>,
    /// The mean gap between stated probability and observed frequency, in ten bins of equal width.
    pub calibration_error: f64,
    /// Its standard error.
    pub calibration_error_se: f64,
    /// The calibration error that chance alone would give these probabilities, if they were right.
    pub calibration_noise: f64,
    /// The slope of the logistic regression of the outcome on the predicted log odds. Below 1, they are too extreme.
    /// None if they separate the outcomes.
    pub calibration_slope: Option<f64>,
    /// Its standard error.
    pub calibration_slope_se: Option<f64>,
    /// The intercept of that regression with the slope held at 1. Above 0, the probabilities are too low.
    pub calibration_intercept: Option<f64>,
    /// Its standard error.
    pub calibration_intercept_se: Option<f64>,
    /// Rows by true class, then by predicted class, summed over the repeats.
    pub confusion: Vec<Vec<u64>>,
    /// The bins of the reliability diagram, which hold about equal numbers of rows.
    pub reliability: Vec<ReliabilityBin>,
    /// Points of the ROC curve: (false positive rate, true positive rate).
    pub roc: Vec<(f64, f64)>,
    /// The decision curve; empty without a positive class.
    pub net_benefit: Vec<NetBenefit>,
}

/// Rows with similar stated probabilities.
#[derive(Debug, Clone, Copy, Serialize)]
#[non_exhaustive]
pub struct ReliabilityBin {
    /// Their mean stated probability.
    pub predicted: f64,
    /// How often the event happened.
    pub observed: f64,
    /// The lower end of Wilson's interval for that, at two standard errors.
    pub lower: f64,
    /// Its upper end.
    pub upper: f64,
    /// How many there are.
    pub rows: u64,
}

/// What acting on every row from some probability up is worth.
#[derive(Debug, Clone, Copy, Serialize)]
#[non_exhaustive]
pub struct NetBenefit {
    /// That probability.
    pub threshold: f64,
    /// True positives for each row, less the false ones weighed by the threshold's odds.
    pub value: f64,
}

/// Without a positive class, the metrics that need one are averaged over the classes.
pub fn measure(held_out: &HeldOut, probabilities: &Probabilities, rule: &Rule) -> Metrics {
    let (cases, classes) = (held_out.cases(), probabilities.classes());
    let predicted: Vec<usize> = cases.iter().map(|case| rule.choose(probabilities.of(case))).collect();
    let mut confusion = vec![vec![0u64; classes]; classes];
    for (case, &class) in cases.iter().zip(&predicted) {
        let cell = &mut confusion[case.actual()][class];
        *cell = cell.saturating_add(case.count);
    }
    let occurs = |class: &usize| confusion[*class].iter().any(|&count| count > 0);
    let focus: Vec<usize> = rule.positive.map_or_else(|| (0..classes).filter(occurs).collect(), |one| vec![one]);
    let estimate = |statistic: Option<Statistic>| statistic.map(|it| held_out.with_error(&it)).unzip();

    // Among the cases that `among` picks by (is of the class, is predicted so), the share on which those two agree.
    let agreement = |among: fn(bool, bool) -> bool| {
        estimate(Statistic::average(focus.iter().filter_map(|&class| {
            held_out.share(|index| {
                let (actual, called) = (cases[index].actual() == class, predicted[index] == class);
                among(actual, called).then_some(actual == called)
            })
        })))
    };
    let (sensitivity, sensitivity_se) = agreement(|actual, _| actual);
    let (specificity, specificity_se) = agreement(|actual, _| !actual);
    let (ppv, ppv_se) = agreement(|_, called| called);
    let (npv, npv_se) = agreement(|_, called| !called);
    let accuracy = held_out.share(|index| Some(predicted[index] == cases[index].actual()));
    let (accuracy, accuracy_se) = accuracy.map_or((0.0, 0.0), |share| held_out.with_error(&share));
    let cost = |case: &Case| rule.cost(case.actual(), rule.choose(probabilities.of(case)));
    let (cost, cost_se) = rule.costs.map(|_| held_out.mean(cost)).unzip();

    let mut curves = MeanCurve::default();
    let (auc, auc_se) = estimate(Statistic::average(focus.iter().filter_map(|&class| {
        let (area, curve) = ranking::roc(held_out, class, |case| probabilities.of(case)[class])?;
        curves.add(curve, 1.0);
        Some(area)
    })));

    let events = calibration::events(held_out, probabilities, rule.positive);
    let (gap, calibration_noise) = calibration::mean_gap(held_out, &events);
    let (calibration_error, calibration_error_se) = held_out.with_error(&gap);
    let (calibration_slope, calibration_slope_se) = estimate(calibration::slope(held_out, &events));
    let (calibration_intercept, calibration_intercept_se) = estimate(calibration::intercept(held_out, &events));
    let (log_loss, log_loss_se) = held_out.mean(|case| probabilities.loss(case));
    let (brier, brier_se) = held_out.mean(|case| probabilities.squared_error(case));
    Metrics {
        log_loss,
        log_loss_se,
        accuracy,
        accuracy_se,
        brier,
        brier_se,
        auc,
        auc_se,
        sensitivity,
        sensitivity_se,
        specificity,
        specificity_se,
        ppv,
        ppv_se,
        npv,
        npv_se,
        cost,
        cost_se,
        calibration_error,
        calibration_error_se,
        calibration_noise,
        calibration_slope,
        calibration_slope_se,
        calibration_intercept,
        calibration_intercept_se,
        confusion,
        reliability: calibration::reliability(held_out, &events),
        roc: curves.finish(),
        net_benefit: rule.positive.map_or_else(Vec::new, |_| curve(&events, rule.threshold)),
    }
}

// Net benefit (Vickers and Elkin, 2006): what acting on the probabilities is worth, at each threshold.

/// Thresholds under one in a hundred, for rare outcomes.
const LOW_THRESHOLDS: [f64; 3] = [0.001, 0.002, 0.005];

/// True positives less false ones, each false one weighed by the threshold's odds, for each row. The curve passes
/// through `own`, the threshold that decides.
fn curve(events: &[Event], own: Option<f64>) -> Vec<NetBenefit> {
    let hundredths = (1..100).map(|step| f64::from(step) / 100.0);
    let mut thresholds: Vec<f64> = LOW_THRESHOLDS.into_iter().chain(hundredths).chain(own).collect();
    thresholds.order_by(f64::total_cmp);
    thresholds.dedup();
    // The weight of the others and of the events that reach just so many thresholds.
    let mut reaching = vec![[0.0; 2]; thresholds.len() + 1];
    for event in events {
        reaching[thresholds.partition_point(|&at| at <= event.stated)][usize::from(event.happened)] += event.weight;
    }
    let total: f64 = reaching.as_flattened().iter().sum();
    let (mut wrong, mut right) = (0.0, 0.0);
    let point = |(&threshold, weights): (&f64, &[f64; 2])| {
        (wrong, right) = (wrong + weights[0], right + weights[1]);
        NetBenefit { threshold, value: (right - wrong * threshold / (1.0 - threshold)) / total }
    };
    let mut curve: Vec<NetBenefit> = thresholds.iter().zip(&reaching[1..]).rev().map(point).collect();
    curve.reverse();
    curve
}
