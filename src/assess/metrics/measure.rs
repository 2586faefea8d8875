//! Every metric of one model.

use super::held_out::{Case, HeldOut, Statistic};
use super::probabilities::Probabilities;
use super::ranking::{self, MeanCurve};
use super::values::Metrics;
use super::{benefit, calibration, line};
use crate::predict::Rule;

/// Without a positive class, the metrics that need one are averaged over the classes.
pub(crate) fn measure(held_out: &HeldOut, probabilities: &Probabilities, rule: &Rule) -> Metrics {
    let (cases, classes) = (held_out.cases(), probabilities.classes());
    let predicted: Vec<usize> = cases.iter().map(|case| rule.choose(probabilities.of(case))).collect();
    let mut confusion = vec![vec![0u64; classes]; classes];
    for (case, &class) in cases.iter().zip(&predicted) {
        let cell = &mut confusion[case.actual()][class];
        *cell = cell.saturating_add(case.weight);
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
    let (calibration_slope, calibration_slope_se) = estimate(line::slope(held_out, &events));
    let (calibration_intercept, calibration_intercept_se) = estimate(line::intercept(held_out, &events));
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
        net_benefit: rule.positive.map_or_else(Vec::new, |_| benefit::curve(&events, rule.threshold)),
    }
}
