//! Each doubt about a fit or a score is voiced, and diagnostics do not flatter.

use bnql::results::Posterior;

use super::*;

const VOTE: &str = "data \"vote.csv\"\ntarget party\n";
const IRIS: &str = "data \"iris.csv\"\ntarget species\n";

fn message<'a>(report: &'a Report, code: &str) -> Option<&'a str> {
    report.warnings.iter().chain(&report.notes).find(|said| said.code == code).map(|said| &*said.message)
}

/// A table from its lines.
fn table(lines: &[&str]) -> Option<Data> {
    Some(Data::rows(lines[0].split(','), lines[1..].iter().map(|line| line.split(','))))
}

fn sampled(options: &str) -> (Posterior, Report) {
    let report = run(&format!("{IRIS}supervised posterior naive_bayes(xs = [petal_width]) with {options}"), None);
    let Answer::SupervisedPosterior(posterior) = &report.results[0] else { panic!("{report:?}") };
    (posterior.clone(), report)
}

#[test]
fn each_cause_has_its_message() {
    let differently_binned = "family f(k) { bin petal_width into k; species -> petal_width }\nscore f(2), f(3)";
    let binned_target = "data \"iris.csv\"\ntarget petal_length\nbin petal_length into 5\n";
    let alike_on_all_rows = "model a { bin petal_length into 2; species -> petal_length }\n\
                             model b { bin petal_length at 4.35; species -> petal_length }\n";
    let cases = [
        ("separable", IRIS, "estimate naive_bayes(xs = [petal_length, petal_width]) by cml"),
        ("optimistic-score", IRIS, "score tan() by prequential"),
        ("search-screen", IRIS, "score search(naive_bayes(), by = marginal) by marginal"),
        ("different-bins", IRIS, differently_binned),
        ("score-left-out", IRIS, &format!("{alike_on_all_rows}score a, b with rows = [10]")),
        ("sampler", IRIS, "supervised posterior naive_bayes() with draws = 40"),
        ("target-bins", binned_target, "evaluate naive_bayes() by posterior"),
    ];
    for (code, table, queries) in cases {
        let report = run(&format!("{table}{queries}"), None);
        assert!(message(&report, code).is_some(), "{code}: {:?} {:?}", report.warnings, report.notes);
    }
}

#[test]
fn a_row_that_lacks_most_features_says_that_its_completions_were_sampled() {
    let report = run(&format!("{VOTE}supervised posterior naive_bayes() given crime = y with draws = 400"), None);
    assert!(message(&report, "sampled-completions").is_some());
}

#[test]
fn a_search_that_cannot_try_every_move_says_so() {
    let header = (0..48).map(|column| format!("x{column}"));
    let rows = (0..4).map(|row| (0..48).map(move |column| ["a", "b"][(row >> (column % 2)) & 1]));
    let source = "target x0; score search(naive_bayes(), by = prequential, max_parents = 2) by bic";
    assert!(message(&run(source, Some(Data::rows(header, rows))), "search-budget").is_some());
}

#[test]
fn an_estimate_that_is_still_moving_says_so() {
    // EM crawls when nearly all the information is missing.
    let missing_cells = ["?,a,15000000", "?,b,5000000", "a,?,5000000", "b,?,15000000"];
    let rows = table(&[&["x,z,n", "a,a,90", "a,b,10", "b,a,5", "b,b,85"][..], &missing_cells].concat());
    let report = run("data \"t.csv\" with count = n; model m { x -> z }; estimate m by ml", rows);
    assert!(message(&report, "optimiser").is_some(), "{:?}", report.warnings);
}

#[test]
fn an_extreme_probability_is_noted_when_the_log_loss_clips_it() {
    let rows = table(&["x,y", "a,p", "a,p", "a,q", "b,q", "b,q", "b,p"]);
    let source = "target y; model m { table y given x { a: p = 1, q = 1e-20; b: p = 0.5, q = 0.5 } }\n\
                  evaluate m by posterior with folds = 2";
    assert!(message(&run(source, rows), "tiny-probability").is_some());
}

#[test]
fn missing_cells_beside_a_related_feature_are_a_reason_to_doubt_the_effects() {
    let warns = |agreeing: u32| {
        let counted = |cells: &str, count: u32| format!("{cells},{count}");
        let mut lines = vec!["a,b,y,n".to_owned(), counted("?,u,p", 200), counted("?,v,q", 200)];
        for class in ["p", "q"] {
            let pairs = [("u,u", agreeing), ("v,v", agreeing), ("u,v", 100), ("v,u", 100)];
            lines.extend(pairs.map(|(pair, count)| counted(&format!("{pair},{class}"), count)));
        }
        let rows = table(&lines.iter().map(String::as_str).collect::<Vec<_>>());
        let source = "data \"t.csv\" with count = n; target y; supervised posterior naive_bayes()";
        message(&run(source, rows), "biased-effects").map(str::to_owned)
    };
    assert!(warns(400).is_some_and(|said| said.contains("`a` is missing in 17%") && said.contains("`b`")));
    assert_eq!(warns(100), None);
}

#[test]
fn many_chains_are_made_long_enough_to_judge() {
    let diagnostics = sampled("chains = 200").0.diagnostics.unwrap();
    assert_eq!((diagnostics.draws, diagnostics.chains), (4000, 200));
    assert!(diagnostics.max_rhat != 1.0 && diagnostics.min_ess != 4000.0, "{diagnostics:?}");
    let (few, report) = sampled("draws = 8");
    assert_eq!(few.diagnostics.map(|diagnostics| (diagnostics.chains, diagnostics.converged)), Some((2, false)));
    assert!(message(&report, "sampler").unwrap().contains("ends of the intervals"));
}

#[test]
fn a_converged_run_has_enough_draws_in_its_tails() {
    let diagnostics = sampled("draws = 2000").0.diagnostics.unwrap();
    assert!(diagnostics.converged && diagnostics.min_tail_ess.unwrap() >= 400.0, "{diagnostics:?}");
}

#[test]
fn the_error_of_one_order_is_the_spread_between_orders() {
    let source = format!("{IRIS}score naive_bayes() by prequential with orders = 1");
    let found: Vec<Score> =
        (0..40).map(|seed| score_of(&run_seeded(&source, None, seed), 0, ScoreKind::Prequential)).collect();
    let mean = |of: &dyn Fn(&Score) -> f64| found.iter().map(of).sum::<f64>() / found.len() as f64;
    let centre = mean(&|score| score.value);
    let ratio = (mean(&|score| (score.value - centre).powi(2)) / mean(&|score| score.se.powi(2))).sqrt();
    // The sd of 40 values has a relative error of a ninth.
    assert!((0.65..1.35).contains(&ratio), "{ratio}");
}

#[test]
fn the_pareto_warning_counts_every_row_with_a_heavy_tail() {
    let report = run(&format!("{IRIS}score naive_bayes(alpha = 0.2) by loo"), None);
    let counts: Vec<f64> =
        message(&report, "heavy-tail").unwrap().split(' ').filter_map(|word| word.parse().ok()).collect();
    assert!(matches!(counts[..], [all, swaying] if all > swaying), "{:?}", report.warnings);
    assert!(!score_of(&report, 0, ScoreKind::Loo).reliable);
}
