//! Sampling weights, and rows that were copied.

use bnql_base::random::stream;
use rand::RngExt;

use crate::{Folder, assert_near, has_code, items};

const WEIGHTED: &str = "data \"t.csv\" with weight = w\ntarget y\n";

/// Rows of the class `q` are five times as likely to be sampled, and so weigh a fifth. In the population, `q` has the
/// share 0.05 where `x` is `u` and 0.3 where it is `v`. Some cells of `z` are missing.
fn oversampled(rows: usize, scale: f64, seed: u64) -> String {
    let (rng, mut lines) = (&mut stream(seed, "test", 0), Vec::new());
    while lines.len() < rows {
        let (x, z) = (rng.random_range(0..2), ["1.5", "2.5", "4", ""][rng.random_range(0..4)]);
        let is_case = rng.random_bool([0.05, 0.3][x]);
        if is_case || rng.random_bool(0.2) {
            let (class, weight) = if is_case { ("q", 0.25) } else { ("p", 1.25) };
            lines.push(format!("{},{z},{},{class}\n", ["u", "v"][x], scale * weight));
        }
    }
    format!("x,z,w,y\n{}", lines.concat())
}

#[test]
fn weights_restore_the_population_in_every_model_and_survive_saving() {
    let folder = Folder::new();
    folder.write("t.csv", oversampled(6000, 1.0, 1));
    // A table to predict needs no weights, and any that it has are only carried along.
    folder.write("new.csv", "x,z,w\nu,,\nv,4,n/a\n");
    for model in ["auto()", "naive_bayes()", "tan()", "ensemble()"] {
        folder.run(&format!("{WEIGHTED}save {model} to \"m.bnm\""));
        let found = folder.result("predict load(\"m.bnm\") on \"new.csv\"");
        for (row, (truth, slack)) in items(&found["rows"]).iter().zip([(0.05, 0.015), (0.3, 0.035)]) {
            assert_near(&row["probabilities"]["q"]["mean"], truth, slack);
        }
    }
}

#[test]
fn a_variable_s_states_share_out_the_effective_rows() {
    let folder = Folder::new();
    folder.write("t.csv", oversampled(1000, 1.0, 4));
    let report = folder.run(&format!("{WEIGHTED}effects additive()"));
    let lines = items(&report["results"][0]["effects"]).iter().filter(|line| line["variable"] == "z");
    let rows: Vec<f64> = lines.map(|line| line["rows"].as_f64().unwrap()).collect();
    // Each of the three numbers and `(missing)` is rounded.
    assert_eq!(rows.len(), 4);
    assert_near(&report["data"]["effective_rows"], rows.iter().sum(), 2.0);
}

#[test]
fn only_the_ratios_of_weights_matter() {
    let folder = Folder::new();
    let queries =
        "evaluate auto(), naive_bayes() with folds = 3\neffects additive()\nscore tan(), additive() by bic, supervised";
    let [small, large] = [1.0, 1024.0].map(|scale| {
        folder.write("t.csv", oversampled(300, scale, 2));
        folder.run(&format!("{WEIGHTED}{queries}"))["results"].take()
    });
    assert_eq!(small, large);
}

#[test]
fn a_table_of_weights_holds_its_effective_size() {
    // The weights add up to 6 and their squares to 14, so each unit of weight is 3/7 of a row.
    let folder = Folder::new();
    folder.write("t.csv", "x,w,y\nu,1,p\nu,2,q\nu,3,q\nv,0,p\n");
    let report =
        folder.run(&format!("{WEIGHTED}posterior diagnostic() given x = u\nscore diagnostic() by prequential"));
    assert_near(&report["data"]["effective_rows"], 18.0 / 7.0, 1e-12);
    assert_near(&report["results"][0]["probabilities"][1]["mean"], (1.0 + 15.0 / 7.0) / (2.0 + 18.0 / 7.0), 1e-12);
    assert!(folder.error(&format!("{WEIGHTED}score diagnostic() by loo")).contains("sampling weights"));
}

#[test]
fn metrics_are_weighted_and_their_errors_are_the_sandwich() {
    let folder = Folder::new();
    folder.write("t.csv", "x,w,y\nu,1,p\nv,1,q\n");
    folder.write("test.csv", "x,w,y\nu,1,p\nu,3,q\nv,4,q\nv,2,q\nu,0,q\n");
    folder.write("plain.csv", "x,y\nu,p\nu,q\nv,q\nv,q\n");
    let accuracy = |table: &str| {
        let found = folder.result(&format!("{WEIGHTED}evaluate diagnostic() on \"{table}\" by posterior"));
        ["accuracy", "accuracy_se"].map(|field| found["models"][0][field].clone())
    };
    let [share, error] = accuracy("test.csv");
    assert_near(&share, 0.7, 1e-12);
    let (squares, effective) = ((1.0 + 16.0 + 4.0) * 0.09 + 9.0 * 0.49f64, 100.0 / 30.0);
    assert_near(&error, (squares * effective / (effective - 1.0)).sqrt() / 10.0, 1e-12);
    assert_near(&accuracy("plain.csv")[0], 0.75, 1e-12);
}

#[test]
fn a_bad_weight_is_an_error_with_its_place() {
    let folder = Folder::new();
    for (weight, cause) in
        [("-1", "is not a weight"), ("inf", "is not a weight"), ("heavy", "is not a weight"), ("", "is missing")]
    {
        folder.write("t.csv", format!("x,w,y\nu,1,p\nv,{weight},q\n"));
        let error = folder.error(WEIGHTED);
        assert!(error.contains("line 3, column `w`") && error.contains(cause), "{error}");
    }
    folder.write("t.csv", "x,w,y\nu,0,p\nv,0,q\n");
    assert!(folder.error(WEIGHTED).contains("weight above zero"));
    assert!(folder.error("data \"t.csv\" with weight = y\ntarget y").contains("cannot be the weight"));
}

#[test]
fn copies_share_a_fold_and_chance_repeats_do_not() {
    let evaluate = |columns: usize, rows: usize, copies: &dyn Fn(usize) -> usize| {
        let (folder, rng) = (Folder::new(), &mut stream(3, "test", 0));
        let line = |row: usize| {
            let cells: String = (0..columns).map(|_| format!("s{},", rng.random_range(0..4))).collect();
            format!("{cells}{}\n", rng.random_bool(0.5)).repeat(copies(row))
        };
        let header: String = (0..columns).map(|at| format!("x{at},")).collect();
        folder.write("t.csv", format!("{header}y\n{}", (0..rows).map(line).collect::<String>()));
        let report = folder.run("data \"t.csv\"\ntarget y\nevaluate tan() by posterior with folds = 5");
        (report["results"][0]["models"][0]["auc"].clone(), has_code(&report["notes"], "copied-rows"))
    };
    // Pasted whole, among dense and among sparse rows, and then unevenly.
    for (auc, is_noted) in [evaluate(5, 200, &|_| 5), evaluate(12, 200, &|_| 5), evaluate(12, 200, &|row| 1 + row % 4)]
    {
        assert!(is_noted);
        assert_near(&auc, 0.5, 0.1);
    }
    for (columns, rows) in [(2, 500), (4, 1000), (6, 1000), (8, 4000)] {
        assert!(!evaluate(columns, rows, &|_| 1).1, "{columns} columns");
    }
}

#[test]
fn a_case_control_study_keeps_the_information_of_its_cases() {
    // In the population, 1 in 100 of the unexposed and 2 in 100 of the exposed are cases, and half are exposed.
    let cells = [("u", "p", 251, 198.0), ("v", "p", 249, 198.0), ("u", "q", 167, 3.0), ("v", "q", 333, 3.0)];
    let lines = cells.map(|(x, y, rows, weight)| format!("{x},{weight},{y}\n").repeat(rows));
    let folder = Folder::new();
    folder.write("t.csv", format!("x,w,y\n{}", lines.concat()));
    let run = folder.run(&format!("{WEIGHTED}effects auto() with measure = risk"));
    let exposed = items(&run["results"][0]["effects"]).iter().find(|it| it["state"] == "v").unwrap();
    assert_near(&exposed["mean"], 2f64.ln(), 0.06);
    // Woolf's standard error of a log odds ratio.
    assert_near(&exposed["sd"], cells.iter().map(|cell| 1.0 / cell.2 as f64).sum::<f64>().sqrt(), 0.02);
    assert_near(&exposed["risk"]["mean"], 0.02, 0.001);
    assert!(has_code(&run["notes"], "case-control"));
}

#[test]
fn in_a_case_control_study_a_cell_that_is_missing_at_random_leaves_the_risk_of_all() {
    // A tenth are exposed, with twenty times the risk, and a fifth of each kind of row lacks its cell.
    let cells = [
        ("u", "p", 900, 100.0),
        ("v", "p", 100, 100.0),
        ("", "p", 250, 100.0),
        ("u", "q", 310, 1.0),
        ("v", "q", 690, 1.0),
        ("", "q", 250, 1.0),
    ];
    let folder = Folder::new();
    folder.write(
        "t.csv",
        format!("x,w,y\n{}", cells.map(|(x, y, rows, weight)| format!("{x},{weight},{y}\n").repeat(rows)).concat()),
    );
    folder.write("new.csv", "x,id\n,1\n");
    let found = folder.result(&format!("{WEIGHTED}predict additive() on \"new.csv\""));
    assert_near(&found["rows"][0]["probabilities"]["q"]["mean"], 1.0 / 101.0, 0.001);
}
