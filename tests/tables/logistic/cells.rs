//! The three ways not to know a cell, and the kinds of variable, on tables of counts whose truth is known.

use serde_json::Value;

use crate::{Folder, assert_near, has_code, items};

const DATA: &str = "data \"t.csv\" with count = n\ntarget y\n";

/// Each of `rows` is its features, how often it occurs, and the share of the class `q` there.
fn folder(header: &str, rows: &[(&str, f64, f64)]) -> Folder {
    let lines = |&(cells, count, share): &(&str, f64, f64)| {
        format!("{cells},q,{}\n{cells},p,{}\n", (count * share).round(), (count * (1.0 - share)).round())
    };
    let folder = Folder::new();
    folder.write("t.csv", format!("{header},y,n\n{}", rows.iter().map(lines).collect::<String>()));
    folder
}

/// Where `z` is `u` the site is seldom blank, and where it is `v` often. A blank site has nearly all the risk.
fn sites() -> Folder {
    let (u, v) = (
        [("east,u", 4500.0, 0.05), ("west,u", 4500.0, 0.15), (",u", 1000.0, 0.9)],
        [("east,v", 2500.0, 0.05), ("west,v", 2500.0, 0.15), (",v", 5000.0, 0.9)],
    );
    folder("site,z", &[u, v].concat())
}

fn predict(folder: &Folder, source: &str, table: &str) -> Vec<Value> {
    folder.write("new.csv", table);
    let found = items(&folder.run(&format!("{DATA}{source} on \"new.csv\""))["results"]).last().unwrap().clone();
    items(&found["rows"]).iter().map(|row| row["probabilities"]["q"].clone()).collect()
}

#[test]
fn a_blank_an_absent_column_and_a_new_label_are_three_things() {
    let folder = sites();
    let [blank, new] = &predict(&folder, "predict auto()", "site,z\n,u\nnorth,u\n")[..] else { panic!() };
    assert_near(&blank["mean"], 0.9, 0.015);
    assert_near(&new["mean"], 0.1, 0.01);
    assert!(new["lower"].as_f64() < Some(0.06) && new["upper"].as_f64() > Some(0.14), "{new}");
    let [seldom, often] = &predict(&folder, "predict auto()", "z\nu\nv\n")[..] else { panic!() };
    assert_near(&seldom["mean"], 0.18, 0.01);
    assert_near(&often["mean"], 0.5, 0.01);
}

#[test]
fn being_missing_is_an_effect_and_a_reason() {
    let folder = sites();
    let logit = |p: f64| (p / (1.0 - p)).ln();
    let found = folder.result(&format!("{DATA}effects additive()"));
    let line = items(&found["effects"]).iter().find(|line| line["state"] == "(missing)").unwrap();
    assert_eq!((&line["variable"], &line["rows"]), (&"site".into(), &6000.into()));
    assert_near(&line["mean"], logit(0.9) - logit(0.05), 0.15);

    folder.write("new.csv", "site,z\n,u\nwest,u\n");
    let found = folder.result(&format!("{DATA}predict additive() on \"new.csv\" with explain = true"));
    let mean = 0.35 * (logit(0.05) + logit(0.15)) + 0.3 * logit(0.9);
    let reasons = [(0, "(missing)", logit(0.9) - mean), (1, "west", mean - logit(0.15))];
    for (row, state, log_odds) in reasons {
        let reason = &found["rows"][row]["explanation"][0];
        assert_eq!(reason["state"], state);
        assert_near(&reason["log_odds"], log_odds, 0.1);
    }
}

#[test]
fn shares_are_right_when_being_missing_depends_on_a_related_feature() {
    // `b` copies `a` nine times in ten, and `a` is lost in four fifths of the rows where `b` is `t`.
    let rows = [("f,f", 9000.0), ("t,f", 1000.0), ("f,t", 200.0), ("t,t", 1800.0), (",t", 8000.0)];
    let folder = folder("a,b", &rows.map(|(cells, count)| (cells, count, 0.5)));
    let found = folder.result(&format!("{DATA}posterior additive() of b given a = \"(missing)\""));
    assert_near(&found["probabilities"][1]["mean"], 1.0, 0.002);
    let found = folder.result(&format!("{DATA}posterior additive() of a given b = t"));
    for (line, expected) in items(&found["probabilities"]).iter().zip([0.02, 0.18, 0.8]) {
        assert_near(&line["mean"], expected, 0.005);
    }
    assert_eq!(found["graph"]["arcs"].as_array().unwrap().iter().filter(|arc| arc["learned"] == true).count(), 1);
}

#[test]
fn an_intervention_does_not_travel_along_learned_arcs() {
    let folder =
        folder("a,b", &[("f,f", 9000.0, 0.1), ("f,t", 1000.0, 0.5), ("t,f", 1000.0, 0.5), ("t,t", 9000.0, 0.9)]);
    for (set, other) in [("a", "b"), ("b", "a")] {
        let found = folder.result(&format!("{DATA}posterior additive() of {other}, y given do {set} = t"));
        assert_near(&found["probabilities"][1]["mean"], 0.5, 0.005);
        assert_near(&found["probabilities"][3]["mean"], 0.7, 0.01);
    }
}

#[test]
fn a_declared_order_is_kept_and_a_new_number_goes_to_the_nearest_state() {
    let folder = folder("code", &[("3", 2000.0, 0.1), ("1", 2000.0, 0.5), ("2", 2000.0, 0.9)]);
    let rising = "ordered code: 3, 1, 2\nmodel m { logistic y given increasing(code) }\npredict m";
    for (found, expected) in predict(&folder, rising, "code\n3\n1\n2\n").iter().zip([0.1, 0.5, 0.9]) {
        assert_near(&found["mean"], expected, 0.02);
    }
    for model in ["auto()", "naive_bayes()"] {
        let found = predict(&folder, &format!("predict {model}"), "code\n9\n3\n-4\n1\n1.6\n2\n");
        assert!(found.chunks(2).all(|pair| pair[0] == pair[1]), "{found:?}");
    }
    assert_near(&predict(&folder, "variable code\npredict auto()", "code\n9\n")[0]["mean"], 0.5, 0.02);
    let kinds =
        |declaration: &str| folder.run(&format!("{DATA}{declaration}"))["data"]["columns"][0]["ordered"] == true;
    assert_eq!(["", "variable code", "ordered code"].map(kinds), [true, false, true]);
}

#[test]
fn a_word_among_numbers_is_missing_only_if_it_was_in_training() {
    let cells: Vec<String> = (0..20).map(|number| number.to_string()).collect();
    let mut rows: Vec<(&str, f64, f64)> = cells.iter().map(|cell| (&**cell, 500.0, 0.1)).collect();
    rows.push(("refused", 1000.0, 0.9));
    let folder = folder("income", &rows);
    let found = predict(&folder, "save auto() to \"m.bnm\"\npredict load(\"m.bnm\")", "income\nrefused\n12 k\n");
    assert_near(&found[0]["mean"], 0.9, 0.02);
    assert_near(&found[1]["mean"], 0.1, 0.02);
}

#[test]
fn the_output_says_what_was_fitted_and_how() {
    let folder = sites();
    let found = folder.result(&format!("{DATA}supervised posterior auto()"));
    assert!(found["parameters"].is_null() && found["method"] == "hmc" && found["effects"][0]["state"] == "(missing)");

    let rows = [("f,f", 500.0, 0.1), ("t,t", 500.0, 0.9), ("f,t", 20.0, 0.1), (",f", 300.0, 0.1), (",t", 300.0, 0.9)];
    let folder = self::folder("a,b", &rows);
    for query in ["effects", "supervised posterior"] {
        assert!(has_code(&folder.run(&format!("{DATA}{query} naive_bayes()"))["warnings"], "biased-effects"));
    }

    let bins = |query: &str| folder.run(&format!("{}{query}", crate::IRIS))["data"]["columns"][2].clone();
    let (fine, both) = (bins("effects additive()"), bins("score naive_bayes(), additive() by loo"));
    assert_eq!((items(&fine["states"]).len(), items(&both["states"]).len()), (32, 5));
    assert_eq!(both["other_bins"][0]["states"], fine["states"]);
}
