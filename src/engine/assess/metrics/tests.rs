//! Values marked "scikit-learn" come from version 1.9.1, with each row repeated as often as its weight says.

use bnql_base::{math, random};
use rand::RngExt;

use super::*;
use crate::predict::Rule;

const TRUTH: [u16; 10] = [0, 0, 1, 1, 0, 1, 0, 1, 1, 0];
const STATED: [f64; 10] = [0.12, 0.42, 0.35, 0.85, 0.35, 0.65, 0.65, 0.95, 0.42, 0.05];
const WEIGHTS: [u64; 10] = [1, 2, 1, 3, 1, 1, 2, 1, 1, 4];
const SECOND: Rule = Rule { positive: Some(1), threshold: None, costs: None, prevalence: None };

/// The metrics of cases in the order of their splits, each with its probabilities.
fn measured(mut rows: Vec<(Case, Vec<f64>)>, repeats: usize, grouped: bool, rule: &Rule) -> Metrics {
    let (classes, mut by_split) = (rows[0].1.len(), Vec::<Vec<f64>>::new());
    for (case, given) in &mut rows {
        by_split.resize(case.split as usize + 1, Vec::new());
        case.position = (by_split[case.split as usize].len() / classes) as u32;
        by_split[case.split as usize].append(given);
    }
    let held_out = HeldOut::new(rows.into_iter().map(|(case, _)| case).collect(), repeats, grouped);
    measure(&held_out, &Probabilities::for_each_case(classes, by_split), rule)
}

/// Of independent rows: each one's split, true class, probability of the second class, and weight.
fn in_splits(rows: impl IntoIterator<Item = (u32, u16, f64, u64)>, rule: &Rule) -> Metrics {
    let case = |(unit, (split, class, p, weight))| {
        (Case { unit, split, class, count: weight, weight: 1.0, ..Case::default() }, vec![1.0 - p, p])
    };
    measured(rows.into_iter().enumerate().map(case).collect(), 1, false, rule)
}

fn binary(rows: impl IntoIterator<Item = (u16, f64)>) -> Metrics {
    in_splits(rows.into_iter().map(|(class, p)| (0, class, p, 1)), &SECOND)
}

/// Of the example's rows, each with its unit and its repeat.
fn example(rows: impl Iterator<Item = (usize, usize, u32)>, repeats: usize, grouped: bool) -> Metrics {
    let case = |(row, unit, repeat): (usize, usize, u32)| {
        let case = Case { unit, repeat, split: repeat, class: TRUTH[row], count: 1, weight: 1.0, ..Case::default() };
        (case, vec![1.0 - STATED[row], STATED[row]])
    };
    measured(rows.map(case).collect(), repeats, grouped, &SECOND)
}

fn weighted_example(rule: &Rule) -> Metrics {
    in_splits((0..10).map(|row| (0, TRUTH[row], STATED[row], WEIGHTS[row])), rule)
}

/// Each metric that has an error, with it.
fn pairs(m: &Metrics) -> [(f64, f64); 11] {
    [
        Some((m.log_loss, m.log_loss_se)),
        Some((m.accuracy, m.accuracy_se)),
        Some((m.brier, m.brier_se)),
        m.auc.zip(m.auc_se),
        m.sensitivity.zip(m.sensitivity_se),
        m.specificity.zip(m.specificity_se),
        Some((m.calibration_error, m.calibration_error_se)),
        m.ppv.zip(m.ppv_se),
        m.npv.zip(m.npv_se),
        m.calibration_slope.zip(m.calibration_slope_se),
        m.calibration_intercept.zip(m.calibration_intercept_se),
    ]
    .map(|pair| pair.unwrap_or((f64::NAN, f64::NAN)))
}

fn estimates(metrics: &Metrics) -> [f64; 11] {
    pairs(metrics).map(|(value, _)| value)
}

fn errors(metrics: &Metrics) -> [f64; 11] {
    pairs(metrics).map(|(_, error)| error)
}

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64]) {
    assert_eq!(found.len(), expected.len());
    assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-11), "{found:?} is not {expected:?}");
}

#[test]
fn two_classes_with_ties_and_weights_match_scikit_learn() {
    let metrics = weighted_example(&SECOND);
    let expected = [0.402343750365, 13.0 / 17.0, 0.270129411765, 0.878571428571, 5.0 / 7.0, 0.8, 0.137058823529];
    assert_close(&estimates(&metrics)[..7], &expected);
    assert_close(&estimates(&metrics)[7..9], &[5.0 / 7.0, 0.8]);
    assert_close(&[metrics.log_loss_se], &[0.093547431089]);
    assert_eq!(metrics.confusion, [[8, 2], [2, 5]]);
    let (false_rates, true_rates): (Vec<f64>, Vec<f64>) = metrics.roc.iter().copied().unzip();
    assert_close(&false_rates, &[0.0, 0.0, 0.0, 0.2, 0.4, 0.5, 0.6, 1.0]);
    assert_close(&true_rates, &[0.0, 1.0, 4.0, 5.0, 6.0, 7.0, 7.0, 7.0].map(|hits| hits / 7.0));
    assert_eq!(weighted_example(&Rule { threshold: Some(0.35), ..SECOND }).confusion, [[5, 5], [0, 7]]);
}

/// The references are Newton's method and the sandwich formula, in NumPy.
#[test]
fn the_calibration_line_is_that_of_a_logistic_regression() {
    let [.., slope, intercept] = pairs(&weighted_example(&SECOND));
    let found = [slope.0, slope.1, intercept.0, intercept.1];
    let expected = [1.378968, 0.458059, -0.281925, 0.597992];
    assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 5e-6), "{found:?}");

    let separated = binary([(0, 0.1), (0, 0.4), (1, 0.4), (1, 0.9)]);
    assert!(separated.calibration_slope.is_none() && separated.calibration_intercept.is_some());
    // Certain and wrong: far from where Newton's method starts.
    let rash = binary([(0, 1e-9), (0, 1e-9), (0, 1e-9), (1, 1e-9)]).calibration_intercept.unwrap();
    assert!((rash - (1e9f64 / 3.0).ln()).abs() < 1e-6, "{rash}");
}

#[test]
fn costs_and_net_benefit_count_the_mistakes() {
    let metrics = weighted_example(&Rule { threshold: Some(0.375), costs: Some((3.0, 5.0)), ..SECOND });
    assert_eq!(metrics.confusion, [[6, 4], [1, 6]]);
    let benefit = |at: f64| metrics.net_benefit.iter().find(|point| point.threshold == at).unwrap().value;
    let found = [metrics.cost.unwrap(), benefit(0.375), benefit(0.35), benefit(0.99)];
    assert_close(&found, &[1.0, (6.0 - 4.0 * 0.6) / 17.0, (7.0 - 5.0 * 0.35 / 0.65) / 17.0, 0.0]);
}

#[test]
fn reliability_bins_hold_equal_numbers_of_a_rare_outcome() {
    let bins = binary((0..1000u16).map(|row| (u16::from(row >= 995), f64::from(row) / 20_000.0))).reliability;
    assert!(bins.len() == 10 && bins.iter().all(|bin| bin.rows == 100));
    // Wilson's intervals at z = 2, for 0 and for 5 of 100.
    let reach = (4.75f64 + 1.0).sqrt() * 2.0;
    let found = [bins[0].lower, bins[0].upper, bins[9].observed, bins[9].lower, bins[9].upper];
    assert_close(&found, &[0.0, 4.0 / 104.0, 0.05, (7.0 - reach) / 104.0, (7.0 + reach) / 104.0]);
    let tied = binary((0..100u16).map(|row| (row % 2, if row < 70 { 0.2 } else { 0.6 }))).reliability;
    assert_eq!(tied.iter().map(|bin| bin.rows).collect::<Vec<_>>(), [70, 30]);
}

#[test]
fn the_calibration_error_of_right_probabilities_is_the_stated_noise() {
    let run = |index| {
        let mut rng = random::stream(3, "noise", index);
        binary((0..400).map(|_| rng.random::<[f64; 2]>()).map(|[p, u]| (u16::from(u < p), p)))
    };
    let ratios: Vec<f64> = (0..300).map(run).map(|it| it.calibration_error / it.calibration_noise).collect();
    assert!((math::mean(&ratios) - 1.0).abs() < 4.0 * (math::variance(&ratios) / 300.0).sqrt());
}

/// The references are DeLong's formula on the matrix of all pairs, in NumPy.
#[test]
fn the_error_of_the_area_is_that_of_delong_even_with_three_positives() {
    let negatives = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.15].map(|p| (0, p));
    let few = binary([(1, 0.9), (1, 0.55), (1, 0.15)].into_iter().chain(negatives));
    assert_close(&[few.auc.unwrap(), few.auc_se.unwrap()], &[11.0 / 18.0, 0.254587538609]);
    assert_close(&[weighted_example(&SECOND).auc_se.unwrap()], &[0.083774343266]);
}

#[test]
fn only_rows_of_one_split_are_ranked_against_each_other() {
    // Each fit ranks its own rows rightly but for one tie, though the second gives them all lower probabilities.
    let rows = [(0, 0, 0.6, 1), (0, 1, 0.7, 1), (1, 0, 0.1, 1), (1, 0, 0.2, 1), (1, 1, 0.2, 1), (2, 0, 0.9, 1)];
    let metrics = in_splits(rows, &SECOND);
    assert_close(&[metrics.auc.unwrap()], &[2.5 / 3.0]);
    assert!((area_under(&metrics.roc) - 2.5 / 3.0).abs() < 0.005);
    let alone = in_splits([(0, 0, 0.2, 1), (1, 1, 0.7, 1)], &SECOND);
    assert!(alone.auc.is_none() && alone.auc_se.is_none() && alone.roc.is_empty());
}

fn area_under(curve: &[(f64, f64)]) -> f64 {
    curve.windows(2).map(|step| (step[1].0 - step[0].0) * (step[1].1 + step[0].1) / 2.0).sum()
}

#[test]
fn a_share_of_none_or_all_is_not_certain() {
    let metrics = binary([(1, 0.4), (1, 0.3), (1, 0.3)].into_iter().chain([(0, 0.1); 9]));
    assert_eq!((metrics.sensitivity, metrics.specificity, metrics.auc), (Some(0.0), Some(1.0), Some(1.0)));
    assert_close(&errors(&metrics)[3..6], &[0.25, 0.25, 0.1]);
    assert_eq!(metrics.ppv, None);
}

#[test]
fn three_classes_match_the_macro_averages_of_scikit_learn() {
    let rows = [
        [0.7, 0.2, 0.1],
        [0.25, 0.45, 0.3],
        [0.1, 0.25, 0.65],
        [0.45, 0.2, 0.35],
        [0.1, 0.35, 0.55],
        [0.25, 0.45, 0.3],
        [0.05, 0.1, 0.85],
        [0.1, 0.75, 0.15],
    ];
    let of = |positive: Option<usize>| {
        let case = |(unit, class): (usize, u16)| {
            (Case { unit, class, count: 1, weight: 1.0, ..Case::default() }, rows[unit].to_vec())
        };
        measured(
            [0, 1, 2, 2, 1, 0, 2, 1].into_iter().enumerate().map(case).collect(),
            1,
            false,
            &Rule { positive, ..SECOND },
        )
    };
    let metrics = of(None);
    let expected = [0.690263146039, 0.625, 0.396875, 0.902777777778, 0.611111111111, 0.811111111111];
    assert_close(&estimates(&metrics)[..6], &expected);
    let area = area_under(&metrics.roc);
    assert!((area - expected[3]).abs() < 0.005, "the averaged curve encloses {area}");
    assert_close(&[of(Some(2)).auc.unwrap()], &[0.933333333333]);
}

#[test]
fn a_true_class_with_probability_zero_costs_what_it_does_in_scikit_learn() {
    assert_close(&[binary([(0, 1.0), (1, 1.0)]).log_loss], &[18.021826694559]);
}

#[test]
fn one_class_has_no_area_and_no_specificity() {
    let metrics = binary([(1, 0.2), (1, 0.9)]);
    assert_eq!((metrics.auc, metrics.specificity, metrics.sensitivity), (None, None, Some(0.5)));
}

#[test]
fn a_count_is_worth_as_many_rows_however_they_are_filed() {
    let occurrences = || (0..10).flat_map(|row| std::iter::repeat_n(row, WEIGHTS[row] as usize)).enumerate();
    let expected = errors(&weighted_example(&SECOND));
    assert_close(&errors(&example(occurrences().map(|(unit, row)| (row, unit, 0)), 1, false)), &expected);
    assert_close(&errors(&example(occurrences().map(|(_, row)| (row, row / 4, 0)), 1, false)), &expected);
}

#[test]
fn copies_in_repeats_or_in_a_group_do_not_shrink_the_errors() {
    let copies =
        |count: usize, repeats: usize| (0..count * 10).map(move |at| (at % 10, at % 10, (at / 10 % repeats) as u32));
    let once = errors(&example(copies(1, 1), 1, false));
    assert_close(&errors(&example(copies(5, 5), 5, false)), &once);
    assert_close(&errors(&example(copies(5, 1), 1, true)), &once);
}

#[test]
fn standard_errors_match_the_spread_over_fresh_samples() {
    const RUNS: u64 = 400;
    let runs: Vec<Metrics> = (0..RUNS)
        .map(|run| {
            let mut rng = random::stream(7, "metrics", run);
            // Clearly miscalibrated, so that the sign of each bin's gap is not in doubt.
            let rows = (0..500).map(|_| rng.random::<[f64; 2]>()).map(|[p, u]| (u16::from(u < 0.3 * p), 0.3 + 0.6 * p));
            in_splits(rows.zip(0..).map(|((class, p), row)| (row / 100, class, p, 1)), &SECOND)
        })
        .collect();
    for metric in 0..11 {
        let spread = math::variance(&runs.iter().map(|run| estimates(run)[metric]).collect::<Vec<_>>()).sqrt();
        let claimed = math::mean(&runs.iter().map(|run| errors(run)[metric]).collect::<Vec<_>>());
        let tolerance = 4.0 / (2.0 * RUNS as f64).sqrt();
        assert!((claimed / spread - 1.0).abs() < tolerance, "metric {metric}: claimed {claimed}, spread {spread}");
    }
}
