//! `simulate`.

use serde_json::{Value, json};

use crate::{Folder, IRIS, SMALL, has_code, items};

const LAWN: &str = "
variable wet: yes, no, \"a, b\"
variable rain: yes, no
model lawn {
  table rain { 0.2, 0.8 }
  table wet given rain { yes: 1, 0, 0; no: 0.1, 0.4, 0.5 }
}
";

/// The rows in which each (column, label) holds are within four standard errors of their expected number.
#[track_caller]
fn assert_share(result: &Value, cells: &[(&str, &str)], share: f64) {
    let column = |name: &str| items(&result["columns"]).iter().position(|column| column == name).unwrap();
    let rows = items(&result["rows"]);
    let found = rows.iter().filter(|row| cells.iter().all(|&(name, label)| row[column(name)] == label)).count();
    let expected = share * rows.len() as f64;
    assert!((found as f64 - expected).abs() <= 4.0 * (expected * (1.0 - share)).sqrt(), "{found} is not {expected}");
}

#[test]
fn known_tables_give_their_frequencies_and_never_an_impossible_row() {
    let result = Folder::new().result(&format!("{LAWN}simulate lawn with rows = 20000"));
    assert_share(&result, &[("rain", "yes"), ("wet", "yes")], 0.2);
    assert_share(&result, &[("rain", "yes"), ("wet", "no")], 0.0);
    assert_share(&result, &[("rain", "no"), ("wet", "a, b")], 0.4);
}

#[test]
fn learned_tables_give_the_posterior_predictive_distribution() {
    let folder = Folder::new();
    let result = folder.result(&format!("{SMALL}simulate naive_bayes() with rows = 20000"));
    assert_share(&result, &[("y", "no"), ("x", "a")], 9.0 / 14.0 * 0.7);
    let model = "average([naive_bayes(), naive_bayes(alpha = 100)], by = equal)";
    let result = folder.result(&format!("{SMALL}simulate {model} with rows = 20000"));
    assert_share(&result, &[("y", "no")], (9.0 / 14.0 + 108.0 / 212.0) / 2.0);
}

#[test]
fn sampled_tables_are_followed_and_hidden_variables_left_out() {
    let model = "hidden h: s, t\nmodel m { h -> x, y }\n";
    let report = Folder::new().run(&format!("{SMALL}{model}simulate m with draws = 20000\nposterior m of y"));
    let [simulated, beliefs] = items(&report["results"]) else { panic!("{report}") };
    assert_eq!((&simulated["columns"], items(&simulated["rows"]).len()), (&json!(["x", "y"]), 1000));
    assert_share(simulated, &[("y", "no")], beliefs["probabilities"][0]["mean"].as_f64().unwrap());
}

#[test]
fn a_file_has_the_same_rows_on_any_number_of_threads() {
    let folder = Folder::new();
    let query = format!("{LAWN}simulate lawn with rows = 70000");
    folder.try_run(&format!("{query} to \"rows.csv\""), 1, 3).unwrap();
    let text = folder.read("rows.csv");
    let written: Vec<Vec<String>> = csv::Reader::from_reader(text.as_bytes()).deserialize().flatten().collect();
    assert!(json!(written) == folder.try_run(&query, 1, 1).unwrap()["results"][0]["rows"]);
}

#[test]
fn many_rows_need_a_file() {
    let error = Folder::new().error(&format!("{LAWN}simulate lawn with rows = 100000000"));
    assert!(error.contains("limit") && error.contains("to \""), "{error}");
}

#[test]
fn members_with_different_bins_are_noted() {
    let models = "family binned(k) { bin features into k; naive_bayes() }\n";
    let report = Folder::new().run(&format!("{IRIS}{models}simulate average([binned(2), binned(3)], by = equal)"));
    assert!(has_code(&report["notes"], "simulated-bins"));
}
