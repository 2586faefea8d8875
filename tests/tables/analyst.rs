//! Slopes, references, risks, ranges and drift, on a source whose truth is known.

use bnql_base::random::stream;
use rand::RngExt;
use serde_json::{Value, json};

use crate::{Folder, assert_near, has_code, items, number};

const HEAD: &str = "data \"t.csv\"\ntarget y\nmodel m { logistic y given linear(age), arm, site }\n";

fn chance(age: f64, is_treated: bool, site: usize) -> f64 {
    1.0 / (1.0 + (2.0 - 0.04 * age + 0.6 * f64::from(is_treated) - 0.5 * (2.0 * (site % 2) as f64 - 1.0)).exp())
}

/// Ages are uniform from 20 to 80, and are written after `recode`.
fn table(seed: u64, rows: usize, recode: impl Fn(f64) -> String) -> String {
    let rng = &mut stream(seed, "analyst", 0);
    let row = |_| {
        let (age, is_treated, site) =
            (f64::from(rng.random_range(200..800)) / 10.0, rng.random(), rng.random_range(0..20));
        let y = u8::from(rng.random_bool(chance(age, is_treated, site)));
        format!("{},{},s{site},{y}\n", recode(age), if is_treated { "drug" } else { "placebo" })
    };
    format!("age,arm,site,y\n{}", (0..rows).map(row).collect::<String>())
}

fn trial() -> Folder {
    let folder = Folder::new();
    folder.write("t.csv", table(1, 8000, |age| age.to_string()));
    folder
}

fn line<'a>(result: &'a Value, state: &str) -> &'a Value {
    items(&result["effects"]).iter().find(|line| line["state"] == state).unwrap()
}

#[track_caller]
fn assert_covers(summary: &Value, truth: f64) {
    assert_near(&summary["mean"], truth, 3.0 * number(&summary["sd"]));
}

#[test]
fn slopes_risks_and_spreads_are_those_of_the_source() {
    let folder = trial();
    let options = "with per = [(age, 10)], reference = [(arm, placebo)], measure = risk";
    let run = folder.run(&format!(
        "{HEAD}effects m {options} to \"e.csv\"\nsave m to \"m.bnm\"\neffects load(\"m.bnm\") {options}"
    ));
    let risk = |is_treated| {
        (0..1200).map(|at| chance(20.0 + (at / 2) as f64 / 10.0, is_treated, at % 2)).sum::<f64>() / 1200.0
    };
    for result in [&run["results"][0], &run["results"][2]] {
        assert_covers(&result["slopes"][0], 0.4);
        assert!(number(&result["slopes"][0]["sd"]) < 0.02);
        assert_covers(&line(result, "drug")["risk"], risk(true));
        assert_covers(&line(result, "drug")["risk_difference"], risk(true) - risk(false));
        assert_eq!(line(result, "placebo")["risk_difference"]["mean"], 0.0);
        let site = items(&result["importance"]).iter().find(|it| it["variable"] == "site").unwrap();
        assert_near(&site["spread"]["median"], 0.5f64.exp(), 0.1);
    }
    assert!(folder.read("e.csv").lines().nth(1).unwrap().starts_with("age,per 10,,1,0,"));
    assert!(folder.error(&format!("{HEAD}effects m with per = [(arm, 2)]")).contains("has no slope"));
}

#[test]
fn a_number_is_measured_from_its_median_unless_told_otherwise() {
    let folder = trial();
    let reference = |option: &str| {
        let result = folder.result(&format!("{HEAD}bin age at 30, 45, 55\neffects m {option}"));
        line(&result, "<30")["reference"].clone()
    };
    let options = ["", "with reference = first", "with reference = [(age, 70)]"];
    assert_eq!(options.map(reference), ["[45, 55)", "<30", ">=55"].map(Value::from));
}

#[test]
fn ranges_are_ordered_unless_declared_labels() {
    let folder = Folder::new();
    folder.write("t.csv", table(1, 200, |age| ["5-29", "30-59", "60+"][age as usize / 30].into()));
    let column = |line: &str| folder.run(&format!("data \"t.csv\"\n{line}\nshow 1"))["data"]["columns"][0].take();
    assert_eq!((&column("")["states"], &column("")["ordered"]), (&json!(["5-29", "30-59", "60+"]), &json!(true)));
    assert_eq!((&column("variable age")["ordered"], &column("ordered age")["ordered"]), (&json!(false), &json!(true)));
}

#[test]
fn drift_is_told_with_its_effect_and_chance_is_not() {
    let folder = trial();
    folder.run(&format!("{HEAD}save m to \"m.bnm\""));
    let predicted = |table: String| {
        folder.write("new.csv", table);
        folder.run("predict load(\"m.bnm\") on \"new.csv\" with interval = none")
    };
    let mean = |run: &Value| {
        items(&run["results"][0]["rows"]).iter().map(|row| number(&row["probabilities"]["1"]["mean"])).sum::<f64>()
            / 6000.0
    };
    let (usual, younger) = (
        predicted(table(2, 6000, |age| age.to_string())),
        predicted(table(2, 6000, |age| (10.0 + age / 2.0).to_string())),
    );
    let message = younger["warnings"][0]["message"].as_str().unwrap();
    let words: Vec<&str> = message.rsplit(' ').collect();
    assert!(message.contains("column `age` has drifted") && items(&younger["warnings"]).len() == 1, "{message}");
    assert_near(
        &(words[0].parse::<f64>().unwrap() - words[2].parse::<f64>().unwrap()).into(),
        mean(&younger) - mean(&usual),
        0.01,
    );
    let blanks =
        predicted(table(
            2,
            300,
            |age| if ((age * 10.0) as u32).is_multiple_of(2) { String::new() } else { age.to_string() },
        ));
    assert!(blanks["warnings"].to_string().contains("are missing, against 0%"), "{}", blanks["warnings"]);
    for (seed, rows) in (3..23).zip([50, 80, 200, 1000].into_iter().cycle()) {
        assert!(!has_code(&predicted(table(seed, rows, |age| age.to_string()))["warnings"], "drift"));
    }
}

#[test]
fn the_doubt_of_single_rows_cancels_in_the_risks_of_boosted_tables() {
    let folder = Folder::new();
    folder.write("t.csv", table(2, 2000, |age| (age / 20.0).floor().to_string()));
    let result = folder.result("data \"t.csv\"\ntarget y\nignore site\neffects boosted(3) with measure = risk");
    let placebo = items(&result["effects"]).iter().find(|it| it["state"] == "placebo").unwrap();
    // A share of a thousand rows has an error of 0.016.
    assert!((0.005..0.03).contains(&number(&placebo["risk"]["sd"])), "{placebo}");
}

#[test]
fn a_slope_over_labels_says_that_it_is_in_steps() {
    let folder = Folder::new();
    folder.write("t.csv", table(2, 500, |age| ["20-39", "40-59", "60+"][age as usize / 20 - 1].into()));
    assert_eq!(folder.result(&format!("{HEAD}effects m"))["slopes"][0]["in_steps"], true);
    assert!(trial().result(&format!("{HEAD}effects m"))["slopes"][0]["in_steps"].is_null());
}

#[test]
fn what_a_target_is_derived_from_is_no_feature_unless_it_is_copied() {
    let (folder, head) = (trial(), "data \"t.csv\"\ntarget old\ncolumn decades = age / 10\ncolumn old = decades > 5\n");
    let run = folder.run(&format!("{head}show features"));
    assert_eq!(run["results"][0]["values"][0], json!(["arm", "site", "y"]));
    assert!(has_code(&run["notes"], "target-source") && items(&run["warnings"]).is_empty());
    assert_eq!(folder.result(&format!("{head}column known = age\nshow len(features)"))["values"][0], 4.0);
    assert!(folder.error(&format!("{head}posterior naive_bayes(xs = [age])")).contains("derived from"));
}
