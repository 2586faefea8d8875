//! `evaluate`: its folds, its files and its learning curves.

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use super::*;

const ON_VOTE: &str = "data \"vote.csv\" with missing = []\ntarget party\n";

fn log_loss(report: &Value, model: usize) -> f64 {
    number(&report["results"][0]["models"][model]["log_loss"])
}

#[test]
fn with_a_third_of_the_test_cells_gone_the_supervised_fit_still_wins() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let (header, rows) = VOTE.split_once('\n').unwrap();
    let (mut training, mut test) = (format!("{header}\n"), format!("{header}\n"));
    for (index, line) in rows.lines().enumerate() {
        if index % 2 == 0 {
            training += &format!("{line}\n");
        } else {
            let (features, party) = line.rsplit_once(',').unwrap();
            let cells: Vec<&str> =
                features.split(',').map(|cell| if rng.random_bool(0.3) { "" } else { cell }).collect();
            test += &format!("{},{party}\n", cells.join(","));
        }
    }
    let folder = Folder::with(&[("vote.csv", &training), ("test.csv", &test)]);
    let report = folder.run(&format!("{ON_VOTE}evaluate naive_bayes() on \"test.csv\" by supervised, posterior"));
    let ordinary = &report["results"][0]["models"][1];
    assert!(number(&ordinary["difference"]) > 2.0 * number(&ordinary["difference_se"]), "{ordinary}");
    assert_near(&ordinary["difference"], log_loss(&report, 1) - log_loss(&report, 0));
}

#[test]
fn features_chosen_from_noise_do_not_beat_a_coin() {
    let mut rng = ChaCha8Rng::seed_from_u64(2);
    let header: String = (0..300).map(|column| format!("x{column},")).collect();
    let mut line = |row: usize| {
        (0..300).map(|_| if rng.random() { "a," } else { "b," }).collect::<String>() + ["p\n", "q\n"][row % 2]
    };
    let table = format!("{header}y\n{}", (0..60).map(&mut line).collect::<String>());
    let model = "data \"t.csv\"\ntarget y
        let best = take(sort(features, x => -mutual_information(x, target)), 15)
        model picked = naive_bayes(xs = best)\n";
    let folder = Folder::with(&[("t.csv", &table)]);
    assert!(log_loss(&folder.run(&format!("{model}evaluate picked by posterior on \"t.csv\"")), 0) < 0.4);
    assert!(log_loss(&folder.run(&format!("{model}evaluate picked by posterior")), 0) > 2f64.ln());
}

#[test]
fn leaving_one_out_matches_counting_with_a_rare_class_and_an_unlabelled_row() {
    let folder = Folder::with(&[("t.csv", "x,y\nu,a\nu,a\nu,a\nv,b\nv,b\nv,c\nu,\n")]);
    let report = folder.run("data \"t.csv\"\ntarget y\nmodel m { x -> y }\nevaluate m by posterior, ml with folds = 6");
    let result = &report["results"][0];
    let losses = 3.0 * 0.6f64.ln() + 2.0 * 0.4f64.ln() + 0.2f64.ln();
    assert_near(&result["models"][0]["log_loss"], -losses / 6.0);
    assert_near(&result["models"][1]["log_loss"], -(2.0 * 0.5f64.ln() + f64::EPSILON.ln()) / 6.0);
    assert_near(&result["baseline"]["log_loss"], -(3.0 * 0.4f64.ln() + 2.0 * 0.2f64.ln() + (0.5f64 / 5.5).ln()) / 6.0);
    assert_eq!(result["test_rows"], 6);
    assert_eq!(messages(&report, "untested-rows").len(), 1);
    assert!(messages(&report, "zero-probability")[0].contains("by ml"));

    let report = folder.run("data \"t.csv\"\ntarget y\nevaluate naive_bayes() by posterior with folds = 3");
    assert_eq!(report["results"][0]["models"][0]["confusion"][2], serde_json::json!([0, 1, 0]));
}

#[test]
fn the_file_holds_each_row_once_a_repeat_and_gives_the_same_loss() {
    let folder = Folder::with(&[("vote.csv", VOTE)]);
    let query = "evaluate naive_bayes(), tan() by posterior with folds = 4, repeats = 2 to \"out.csv\"";
    let report = folder.run(&format!("{ON_VOTE}{query}"));
    let file = folder.csv("out.csv");
    assert_eq!(file[0], ["row", "repeat", "fold", "model", "by", "actual", "predicted", "p_democrat", "p_republican"]);
    let (first, second) = file[1..].split_at(2 * 435);
    assert!(first.iter().zip(second).all(|(a, b)| a[..3] == b[..3]), "the models share their folds");
    assert!(first.iter().enumerate().all(|(at, line)| line[0] == (at % 435 + 1).to_string()));
    assert!(first.iter().zip(&first[435..]).any(|(a, b)| a[2] != b[2]), "each repeat has its own folds");
    let loss = |line: &Vec<String>| -line[if line[5] == "democrat" { 7 } else { 8 }].parse::<f64>().unwrap().ln();
    assert_near(&report["results"][0]["models"][1]["log_loss"], second.iter().map(loss).sum::<f64>() / 870.0);
}

#[test]
fn a_group_stays_in_one_fold_and_counts_as_one_observation() {
    let table = |copies: usize| {
        let line =
            |site: usize| format!("s{site},{},{}\n", ["u", "v"][site % 2], ["a", "b", "b"][site % 3]).repeat(copies);
        format!("site,x,y\n{}", (0..12).map(line).collect::<String>())
    };
    let source = "data \"t.csv\"\ntarget y\nignore site
        evaluate naive_bayes() by ml with folds = 12, group = site to \"out.csv\"";
    let (single, copied) = (Folder::with(&[("t.csv", &table(1))]), Folder::with(&[("t.csv", &table(5))]));
    let error = |folder: &Folder| folder.run(source)["results"][0]["models"][0]["log_loss_se"].clone();
    assert_near(&error(&copied), number(&error(&single)));
    assert!(copied.csv("out.csv")[1..].chunks(5).all(|group| group.iter().all(|line| line[2] == group[0][2])));
}

#[test]
fn a_learning_curve_ends_at_the_rows_there_are() {
    let query = "evaluate tan() by posterior with folds = 5, rows = [10, 100, 400]";
    let report = Folder::with(&[("vote.csv", VOTE)]).run(&format!("{ON_VOTE}{query}"));
    let sizes: Vec<f64> = (0..3).map(|point| number(&report["results"][0]["models"][point]["rows"])).collect();
    assert_eq!(sizes, [10.0, 100.0, 348.0]);
    assert!(log_loss(&report, 2) < log_loss(&report, 0));
    assert_eq!(messages(&report, "too-few-rows").len(), 1);
}

#[test]
fn a_binned_target_keeps_its_classes_across_folds() {
    let lines: String = (0..60).map(|row| format!("{},{row}\n", ["low", "middle", "high"][row / 20])).collect();
    let folder = Folder::with(&[("t.csv", &format!("x,y\n{lines}"))]);
    let report =
        folder.run("data \"t.csv\"\ntarget y\nbin y into 3\nevaluate naive_bayes() by posterior with folds = 5");
    assert_eq!(report["results"][0]["classes"].as_array().unwrap().len(), 3);
    assert!(number(&report["results"][0]["models"][0]["accuracy"]) > 0.85);
}

#[test]
fn test_rows_without_a_target_are_reported() {
    let files = [("t.csv", "x,y\nu,a\nv,b\nv,b\n"), ("some.csv", "y,x\na,u\n,v\nz,v\n"), ("none.csv", "x\nu\n")];
    let (folder, model) = (Folder::with(&files), "data \"t.csv\"\ntarget y\nevaluate naive_bayes() by posterior on");
    let report = folder.run(&format!("{model} \"some.csv\""));
    assert_eq!(report["results"][0]["test_rows"], 1);
    assert!(messages(&report, "untested-rows")[0].ends_with(": 2"));
    assert!(folder.error(&format!("{model} \"none.csv\"")).contains("target `y`"));
}

#[test]
fn the_results_do_not_depend_on_the_threads() {
    let folder = Folder::with(&[("vote.csv", VOTE)]);
    let source = "data \"vote.csv\"\ntarget party
        evaluate naive_bayes(xs = take(features, 4)) by supervised, ml with folds = 3";
    let on = |threads| serde_json::to_string(&folder.try_run(source, threads).unwrap()).unwrap();
    assert_eq!(on(1), on(3));
}
