//! Reasoning queries and loaded priors, from source text to JSON. The engine's own tests hold it against enumeration.

use serde_json::json;

use super::*;

const CAR: &str = "use \"car.bn\"\n";

/// `x` cannot be `b` when `y` is `no`, nor `z` be `on` when `x` is `c`.
const STRICT: &str = "network n {}
    variable y { type discrete [2] { no, yes }; }  variable x { type discrete [3] { a, b, c }; }
    variable z { type discrete [2] { on, off }; }
    probability (y) { table 0.5, 0.5; }
    probability (x | y) { (no) 0.5, 0, 0.5; (yes) 0.25, 0.5, 0.25; }
    probability (z | x) { (c) 0, 1; default 0.5, 0.5; }";

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("car.bn", include_str!("../../examples/car.bn"));
    folder.write("strict.bif", STRICT);
    folder.write("full.csv", "y,x,z,n\nno,a,on,3\nno,c,off,1\nyes,b,off,2\nyes,a,on,1\n");
    folder.write("holes.csv", "y,x,z,n\nno,a,on,3\nno,?,off,2\nyes,?,on,2\nyes,c,?,1\n");
    folder
}

fn mean(report: &Value, result: usize, state: usize) -> f64 {
    report["results"][result]["probabilities"][state]["mean"].as_f64().unwrap()
}

#[test]
fn each_answer_says_what_was_given() {
    let evidence = "given gauge = low, engine != starts, engine != silent, do lights = dead";
    let queries = ["most probable car", "information car of empty_tank", "posterior car of empty_tank"];
    let report = folder().run(&format!("{CAR}{}", queries.map(|query| format!("{query} {evidence}\n")).concat()));
    for result in items(&report["results"]) {
        let found = json!([result["given"], result["ruled_out"], result["do"]]);
        assert_eq!(found, json!([{"gauge": "low"}, {"engine": ["starts", "silent"]}, {"lights": "dead"}]));
    }
    let states = json!({"flat_battery": "no", "worn_starter": "no", "empty_tank": "yes", "engine": "struggles"});
    assert_eq!((&report["results"][0]["query"], &report["results"][0]["states"]), (&json!("most probable"), &states));
    assert_eq!(report["results"][1]["variables"][0]["variable"], "flat_battery");
    assert_eq!(report["warnings"], json!([]));
}

#[test]
fn ruling_out_all_but_one_state_is_observing_it_under_either_posterior() {
    for verb in ["posterior", "supervised posterior"] {
        let ask = |given: &str| format!("{verb} naive_bayes() given {given}\n");
        let report = folder().run(&format!("{SMALL}{}{}", ask("x != a"), ask("x = b")));
        assert!((mean(&report, 0, 0) - mean(&report, 1, 0)).abs() < 1e-12, "{verb}");
    }
    assert!(folder().error(&format!("{SMALL}posterior naive_bayes() given x != a, x != b")).contains("every state"));
}

#[test]
fn an_intervention_on_a_learned_graph_and_draws_beside_evidence_are_warned_of() {
    let codes = |query: &str| folder().run(&format!("{IRIS}{query}"))["warnings"].take();
    assert!(has_code(&codes("posterior tan() given do petal_length = 5"), "learned-graph"));
    assert!(!has_code(&codes("posterior naive_bayes() given do petal_length = 5"), "learned-graph"));
    assert!(has_code(&codes("posterior naive_bayes() given petal_length = 5 to \"d.csv\""), "draws-of-tables"));
    assert!(!has_code(&codes("posterior naive_bayes() to \"d.csv\""), "draws-of-tables"));
}

#[test]
fn an_average_with_different_bins_is_ranked_the_same_on_any_number_of_threads() {
    let source = format!(
        "{IRIS}model coarse {{ naive_bayes(); bin petal_width into 2 }}\nmodel m = average([coarse, tan()], by = equal)
         information m given sepal_width != 3; information coarse given sepal_width != 3
         information tan() given sepal_width != 3"
    );
    let folder = folder();
    let report = folder.try_run(&source, 1, 1).unwrap();
    assert_eq!(report, folder.try_run(&source, 1, 3).unwrap());
    let width = |result: usize| {
        let mut variables = items(&report["results"][result]["variables"]).iter();
        variables.find(|one| one["variable"] == "petal_width").unwrap().clone()
    };
    let [coarse, fine] = [1, 2].map(|result| width(result)["information"].as_f64().unwrap());
    assert_near(&width(0)["information"], (coarse + fine) / 2.0, 1e-12);
    assert!(width(0)["lower"].as_f64() < Some(coarse) && width(0)["upper"].as_f64() > Some(fine));
    let joint = source.replace("information m given", "posterior m of petal_width, species with joint = true given");
    assert!(folder.error(&joint).contains("bin `petal_width` in different ways"));
}

#[test]
fn a_loaded_prior_adds_to_the_counts() {
    let source = "data \"full.csv\" with count = n\ntarget y\nmodel m = load(\"strict.bif\", strength = 4)\n";
    let report = folder().run(&format!("{source}posterior m of x given y = no\nscore m by marginal"));
    assert_eq!([0, 1, 2].map(|state| (8.0 * mean(&report, 0, state) * 1e9).round() / 1e9), [5.0, 0.0, 3.0]);
    // Each row's predictive probability in turn, table by table.
    let y: f64 = 2.0 * 3.0 * 4.0 * 5.0 * 2.0 * 3.0 * 4.0 / (4..11).product::<u32>() as f64;
    let x = (2.0 * 3.0 * 4.0 * 2.0 / 840.0) * (2.0 * 3.0 * 1.0 / 120.0);
    let z = (2.0 * 3.0 * 4.0 * 5.0 / 840.0) * (2.0 * 3.0 / 20.0);
    assert_near(&report["results"][1]["models"][0]["scores"]["marginal"]["value"], (y * x * z).ln(), 1e-10);
}

#[test]
fn a_zero_in_a_loaded_prior_stays_zero_under_every_fit() {
    let folder = folder();
    let source = "data \"holes.csv\" with count = n\ntarget y\nmodel m = load(\"strict.bif\", strength = 4)\n";
    let report = folder.run(&format!(
        "{source}posterior m; supervised posterior m; estimate m; save m to \"m.bnm\"
         supervised posterior load(\"m.bnm\") given x = b
         score m by marginal, conditional, prequential, supervised, loo, bic"
    ));
    let results = &report["results"];
    for listing in [&results[0], &results[1], &results[2]["estimates"][0], &results[2]["estimates"][1]] {
        let zeros = items(&listing["parameters"]).iter().filter(|cell| cell["mean"] == 0.0);
        let zeros: Vec<_> = zeros.map(|cell| json!([cell["state"], cell["given"]])).collect();
        assert!(zeros.contains(&json!(["b", {"y": "no"}])) && zeros.contains(&json!(["on", {"x": "c"}])), "{zeros:?}");
    }
    assert_eq!(mean(&report, 4, 0), 0.0);
    assert!(results[5]["models"][0]["scores"].as_object().unwrap().values().all(|score| score["value"].is_f64()));
    assert!(folder.error(&format!("{source}posterior m given x = c, z = on")).contains("probability zero"));
    folder.write("holes.csv", "y,x,z,n\nyes,a,on,1\nno,b,on,1\n");
    assert!(folder.error(&format!("{source}posterior m")).contains("line 3"));
}

/// The plain Monte Carlo estimates come from 20 million draws of the prior, and have errors below 0.001.
#[test]
fn scores_with_missing_cells_integrate_over_the_cells_that_are_not_zero() {
    let source =
        "data \"holes.csv\" with count = n\ntarget y\nscore load(\"strict.bif\", strength = 4) by marginal, supervised";
    let scores = folder().result(&format!("{source} with precision = 0.01"))["models"][0]["scores"].take();
    assert_near(&scores["marginal"]["value"], -13.899, 0.04);
    assert_near(&scores["supervised"]["value"], -4.766, 0.04);
}

#[test]
fn a_logistic_target_is_reasoned_with_as_it_predicts() {
    // `twin` mostly repeats `x`, and both raise the odds of `yes`.
    let folder = folder();
    let rows = "x,twin,y,n\na,p,no,70\na,p,yes,20\na,q,no,5\na,q,yes,5\nb,p,no,5\nb,p,yes,5\nb,q,no,20\nb,q,yes,70\n";
    folder.write("twins.csv", rows);
    let source = "data \"twins.csv\" with count = n\ntarget y\nmodel m = additive()\n";
    let report = folder.run(&format!(
        "{source}posterior m given x = b; posterior m given x != a; supervised posterior m given x != a
         posterior m given x = b, twin = p; posterior m given x = b, twin = q; posterior m given do x = b
         posterior m of x given y = yes; posterior m of x; information m given x = b; most probable m given y = yes"
    ));
    let [seen, excluded, supervised, with_p, with_q, set, backwards] =
        [0, 1, 2, 3, 4, 5, 6].map(|at| mean(&report, at, 1));
    // Each query has its own draws of the weights.
    let is_near = |found: f64, expected: f64| (found - expected).abs() < 0.004;
    assert!(is_near(excluded, seen) && is_near(supervised, seen), "{excluded} {supervised} {seen}");
    assert!(is_near(set, (with_p + with_q) / 2.0) && seen > set + 0.05, "{set} {with_p} {with_q}");
    assert!(is_near(backwards, seen) && is_near(mean(&report, 7, 1), 0.5), "{backwards}");
    let entropy = |p: f64| -p * p.ln() - (1.0 - p) * (1.0 - p).ln();
    let share = (seen - with_p) / (with_q - with_p);
    let expected = entropy(seen) - share * entropy(with_q) - (1.0 - share) * entropy(with_p);
    assert_near(&report["results"][8]["variables"][0]["information"], expected, 0.001);
    assert_eq!(report["results"][9]["states"], json!({"x": "b", "twin": "q"}));
    assert!(folder.error(&format!("{IRIS}most probable additive()")).contains("name fewer features"));
}
