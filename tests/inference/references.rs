//! Real tables, against values that were found another way.

use super::*;

const VOTE: &str = "data \"vote.csv\" with missing = []\ntarget party\n";

/// The reference is from bridge sampling of long runs of other samplers.
#[test]
fn the_supervised_score_of_vote_keeps_its_coverage() {
    let source = format!("{VOTE}score naive_bayes() by supervised");
    let found: Vec<Score> =
        (0..60).map(|seed| score_of(&run_seeded(&source, None, seed), 0, ScoreKind::Supervised)).collect();
    let covered = found.iter().filter(|score| (score.value + 54.03).abs() <= 2.0 * score.se.hypot(0.02)).count();
    assert!(covered >= 53 && found.iter().all(|score| score.se <= 0.2), "{covered} of 60");
}

/// The classes separate suddenly on the way from the prior, which a quick annealing run jumps over. The reference is
/// from bridge sampling of one mode, plus log 2 for its mirror image.
#[test]
fn the_conditional_score_of_vote_counts_both_mirror_modes() {
    for seed in 0..3 {
        let report = run_seeded(&format!("{VOTE}score naive_bayes() by conditional"), None, seed);
        let score = score_of(&report, 0, ScoreKind::Conditional);
        assert!((score.value + 379.19).abs() <= 3.0 * score.se.hypot(0.1) && score.se <= 0.5, "{score:?}");
    }
}

/// With one feature, logistic regression is saturated, and its maximum gives each state's own class frequencies.
#[test]
fn cml_reaches_the_conditional_maximum() {
    let report =
        run("data \"titanic.csv\"\ntarget survived\nestimate naive_bayes(xs = [sex]), naive_bayes() by ml, cml", None);
    let reached = |model: usize, fit: usize| {
        let Answer::Estimate(found) = &report.results[model] else { panic!() };
        (found.estimates[fit].joint_log_likelihood, found.estimates[fit].conditional_log_likelihood.unwrap())
    };
    let saturated: f64 = [(344.0, 470.0), (126.0, 470.0), (367.0, 1731.0), (1364.0, 1731.0)]
        .map(|(rows, all): (f64, f64)| rows * (rows / all).ln())
        .iter()
        .sum();
    assert!((reached(0, 1).1 - saturated).abs() < 1e-4);
    assert!(reached(1, 1).1 > reached(1, 0).1 + 1.0 && reached(1, 1).0 < reached(1, 0).0);
}

#[test]
fn a_count_stands_for_repeated_rows() {
    let counted = [["a", "no", "3"], ["b", "yes", "2"], ["a", "yes", "1"], ["b", "no", "4"]];
    let repeated = counted.iter().flat_map(|row| vec![&row[..2]; row[2].parse().unwrap()]);
    let query = "target y\nscore naive_bayes() by marginal, prequential, bic";
    let one = run(&format!("data \"unused.csv\" with count = n\n{query}"), Some(Data::rows(["x", "y", "n"], counted)));
    let other = run(query, Some(Data::rows(["x", "y"], repeated)));
    for &kind in &scores(&one).by {
        assert!((score_of(&one, 0, kind).value - score_of(&other, 0, kind).value).abs() < 1e-10, "{kind:?}");
    }
}

#[test]
fn mirror_modes_raise_no_alarm() {
    let source = "data \"vote.csv\"\ntarget party\nposterior latent_class(k = 2) given crime = y, el_salvador_aid = y";
    let republican = |seed| {
        let report = run_seeded(source, None, seed);
        assert!(report.warnings.is_empty(), "{:?}", report.warnings);
        let Answer::Posterior(posterior) = &report.results[0] else { panic!() };
        posterior.probabilities[1].summary.mean
    };
    let found = [1, 2, 3].map(republican);
    assert!(found.iter().all(|mean| (mean - found[0]).abs() < 0.01 && *mean > 0.7), "{found:?}");
}
