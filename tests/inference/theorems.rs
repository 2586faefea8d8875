//! The examples in `examples/theorems` show what they say they do.

use std::fs;

use tempfile::TempDir;

use super::*;

fn run_example(name: &str) -> Report {
    let folder = TempDir::new().unwrap();
    let run = |name: &str| {
        fs::copy(example("theorems").join(name), folder.path().join(name)).unwrap();
        Program::open(folder.path().join(name), None).unwrap().run(&Settings::default()).unwrap()
    };
    run("sources.bn");
    run(name)
}

/// E log p(y | x), for a fair target with independent signs that agree with it this often.
fn limit(agreements: &[f64]) -> f64 {
    let term = |agreeing: u32| {
        let chance = |wanted| -> f64 {
            agreements
                .iter()
                .enumerate()
                .map(|(at, p)| if agreeing >> at & 1 == wanted { *p } else { 1.0 - p })
                .product()
        };
        chance(1) * (chance(1) / (chance(1) + chance(0))).ln()
    };
    (0..1 << agreements.len()).map(term).sum()
}

#[test]
fn inside_the_model_the_scores_per_row_converge() {
    let report = run_example("inside.bn");
    let per_row = |size: usize| -> Vec<f64> {
        let model = &scores(&report).models[size];
        model.scores.values().map(|score| score.value / model.rows as f64).collect()
    };
    let spread =
        |size| per_row(size).into_iter().fold(f64::MIN, f64::max) - per_row(size).into_iter().fold(f64::MAX, f64::min);
    assert!(spread(2) < 0.001 && spread(2) < 0.2 * spread(0), "{:?} and {:?}", per_row(0), per_row(2));
    // The mean of 20,000 rows' log probabilities has a standard error of 0.004.
    let limit = limit(&[0.74, 0.74, 0.74, 0.6]);
    assert!(per_row(2).len() == 3 && per_row(2).iter().all(|score| (score - limit).abs() < 0.012), "{limit}");
}

#[test]
fn outside_the_models_each_score_picks_another() {
    let report = run_example("outside.bn");
    let winners: Vec<_> =
        scores(&report).winners.iter().map(|winner| (winner.by, &winner.model[..], winner.within_error)).collect();
    let expected = [
        (ScoreKind::Supervised, "all_signs", false),
        (ScoreKind::Prequential, "one_sign", false),
        (ScoreKind::Conditional, "weak_sign", false),
    ];
    assert_eq!(winners, expected);
}
