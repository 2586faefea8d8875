//! `effects`, against what follows from Beta distributions and known tables.

use statrs::function::gamma::digamma;

use super::*;

fn table(header: &str, cells: &[(&str, usize)]) -> String {
    format!("{header}\n{}", cells.iter().map(|(line, rows)| format!("{line}\n").repeat(*rows)).collect::<String>())
}

fn effect<'a>(result: &'a Value, variable: &str, state: &str) -> &'a Value {
    let mut effects = result["effects"].as_array().unwrap().iter();
    effects
        .find(|it| it["variable"] == variable && it["state"] == state)
        .unwrap_or_else(|| panic!("no {variable} = {state}"))
}

fn listed(result: &Value) -> Vec<String> {
    let name = |it: &Value| format!("{} = {}", it["variable"].as_str().unwrap(), it["state"].as_str().unwrap());
    result["effects"].as_array().unwrap().iter().map(name).collect()
}

/// The mean log odds under a flat prior, after so many `yes` and `no`.
fn log_odds(yes: f64, no: f64) -> f64 {
    digamma(yes + 1.0) - digamma(no + 1.0)
}

#[test]
fn an_effect_is_a_difference_of_beta_log_odds() {
    let cells = [("a,no", 20), ("a,yes", 10), ("b,no", 15), ("b,yes", 45)];
    let folder = Folder::with(&[("t.csv", &table("x,y", &cells))]);
    let queries = "effects m by posterior to \"e.csv\"\neffects m by ml with reference = commonest, positive = no";
    let results = &folder.run(&format!("data \"t.csv\"\ntarget y\nmodel m {{ x -> y }}\n{queries}"))["results"];
    let (b, mean) = (effect(&results[0], "x", "b"), log_odds(45.0, 15.0) - log_odds(10.0, 20.0));
    assert_near(&b["mean"], mean);
    assert_eq!(
        (&b["rows"], &b["reference"], &b["class"], &b["versus"]),
        (&60.into(), &"a".into(), &"yes".into(), &"no".into())
    );
    // The trigamma function is close to 1 / (α − ½), and 4,000 draws give an sd to about 1%.
    let sd = [45.5, 15.5, 10.5, 20.5f64].iter().map(|count| 1.0 / count).sum::<f64>().sqrt();
    assert!((number(&b["sd"]) / sd - 1.0).abs() < 0.045, "{b}");
    assert!((number(&b["upper"]) - number(&b["lower"]) - 2.0 * 1.645 * sd).abs() < 0.2 * sd, "{b}");
    assert_near(&b["odds_ratio"]["lower"], number(&b["lower"]).exp());
    assert_eq!(
        effect(&results[0], "x", "a")["odds_ratio"],
        serde_json::json!({"median": 1.0, "lower": 1.0, "upper": 1.0})
    );
    assert_near(&results[0]["importance"][0]["value"], mean * (2.0f64 / 9.0).sqrt());
    let file = folder.csv("e.csv");
    assert_eq!((file.len(), file[0][6].as_str(), file[2][6].parse().ok()), (3, "mean", b["mean"].as_f64()));

    let a = effect(&results[1], "x", "a");
    assert_near(&a["odds_ratio"]["median"], 6.0);
    assert!(a["reference"] == "b" && a["class"] == "no" && a.get("lower").is_none());
}

const CROSSED: [(&str, usize); 8] = [
    ("a,u,no", 8),
    ("a,u,yes", 2),
    ("a,v,no", 5),
    ("a,v,yes", 25),
    ("b,u,no", 4),
    ("b,u,yes", 16),
    ("b,v,no", 30),
    ("b,v,yes", 10),
];

#[test]
fn where_variables_interact_it_is_the_mean_over_the_rows_and_survives_saving() {
    let folder = Folder::with(&[("t.csv", &table("x,z,y", &CROSSED))]);
    let queries = "effects m by posterior\nsave m by posterior to \"m.bnm\"";
    let result = &folder.run(&format!("data \"t.csv\"\ntarget y\nmodel m {{ x, z -> y }}\n{queries}"))["results"][0];
    let (at_u, at_v) = (log_odds(16.0, 4.0) - log_odds(2.0, 8.0), log_odds(10.0, 30.0) - log_odds(25.0, 5.0));
    assert_near(&effect(result, "x", "b")["mean"], 0.3 * at_u + 0.7 * at_v);
    let both = effect(result, "x * z", "b * v");
    assert_near(&both["mean"], at_v - at_u);
    assert_eq!((&both["rows"], &both["reference"]), (&40.into(), &"a * u".into()));
    assert_eq!(listed(result), ["x = a", "x = b", "z = u", "z = v", "x * z = b * v"]);
    let loaded = &folder.run("effects load(\"m.bnm\") by posterior")["results"][0];
    assert_eq!((&loaded["effects"], &loaded["importance"]), (&result["effects"], &result["importance"]));
}

#[test]
fn a_logistic_table_claims_no_more_draws_than_it_has() {
    let folder = Folder::with(&[("t.csv", &table("x,z,y", &CROSSED))]);
    let queries = "effects additive() with draws = 400\nsave additive() to \"m.bnm\"\neffects load(\"m.bnm\")";
    let results = &folder.run(&format!("data \"t.csv\"\ntarget y\n{queries}"))["results"];
    assert_eq!(results[0]["draws"], results[0]["diagnostics"]["draws"]);
    assert_eq!(results[2]["draws"], 256);
}

#[test]
fn an_average_is_taken_on_the_cut_points_of_all_its_members() {
    let lines: String =
        (0..90).map(|row| format!("{row}.5,{}\n", ["no", "yes"][usize::from(row % 10 < row / 10)])).collect();
    let source = "data \"t.csv\"\ntarget y\nmodel low { bin x at 30; x -> y }\nmodel high { bin x at 60; x -> y }
        effects average([low, high], by = equal) by posterior with reference = first";
    let result = &Folder::with(&[("t.csv", &format!("x,y\n{lines}"))]).run(source)["results"][0];
    let (low, high) = (log_odds(33.0, 27.0) - log_odds(3.0, 27.0), log_odds(21.0, 9.0) - log_odds(15.0, 45.0));
    for (state, expected) in [0.0, low / 2.0, (low + high) / 2.0].into_iter().enumerate() {
        assert_near(&result["effects"][state]["mean"], expected);
        assert_eq!(result["effects"][state]["rows"], 30);
    }
}

#[test]
fn against_the_rest_it_is_the_mean_of_each_row_s_own_change() {
    let cells = [("a,u,p", 1), ("b,u,q", 1), ("b,v,r", 6)];
    let source = "data \"t.csv\"\ntarget y\nvariable y: p, q, r
        model m { table y given x, z { a, u: 0.5, 0.3, 0.2; a, v: 0.1, 0.1, 0.8; b, u: 0.2, 0.6, 0.2; b, v: 0.3, 0.4, 0.3 } }
        effects m by ml with positive = q\neffects m by ml";
    let results = &Folder::with(&[("t.csv", &table("x,z,y", &cells))]).run(source)["results"];
    let (b, logit) = (effect(&results[0], "x", "b"), |p: f64| (p / (1.0 - p)).ln());
    assert_near(&b["mean"], 0.25 * (logit(0.6) - logit(0.3)) + 0.75 * (logit(0.4) - logit(0.1)));
    assert_eq!(b["versus"], "the rest");
    assert_near(&effect(&results[1], "x", "b")["mean"], 0.25 * 5f64.ln() + 0.75 * (4.0f64 / 3.0).ln());
}

#[test]
fn effects_pass_through_a_hidden_variable_and_without_rows_say_what_they_rest_on() {
    let source = "variable x, y: no, yes\nhidden h: off, on\ntarget y
        model m { table x { 0.5, 0.5 }; table h given x { no: 0.9, 0.1; yes: 0.2, 0.8 }; table y given h { off: 0.9, 0.1; on: 0.4, 0.6 } }
        effects m by posterior";
    let report = Folder::with(&[]).run(source);
    let yes = effect(&report["results"][0], "x", "yes");
    assert_near(&yes["odds_ratio"]["median"], 0.85 / 0.15);
    assert!(yes["rows"].is_null());
    assert_eq!([messages(&report, "effects-hidden").len(), messages(&report, "simulated-rows").len()], [1, 1]);
}

#[test]
fn what_is_left_out_or_sampled_is_said() {
    let folder =
        Folder::with(&[("t.csv", &table("x,y", &[("a,no", 3), ("a,yes", 1), ("b,yes", 2)])), ("vote.csv", VOTE)]);
    let report = folder.run("data \"t.csv\"\ntarget y\neffects diagnostic() by ml");
    assert_eq!((listed(&report["results"][0]), messages(&report, "effects-infinite").len()), (vec!["x = a".into()], 1));
    let report = folder.run("data \"vote.csv\" with missing = []\ntarget party\neffects kdb(2) by posterior");
    assert!(messages(&report, "effects-shortened")[0].contains("20 largest"));

    let lines: String =
        (0..3000).map(|row| format!("a{},b{},c{},y{}\n", row % 11, row % 13, row % 17, row % 3)).collect();
    let source = "data \"t.csv\"\ntarget y\neffects naive_bayes() by ml with positive = y1";
    assert_eq!(
        messages(&Folder::with(&[("t.csv", &format!("a,b,c,y\n{lines}"))]).run(source), "effects-sampled-rows").len(),
        1
    );
}

#[test]
fn the_effects_of_a_logistic_pair_are_those_of_its_predictions_and_two_numbers_are_listed_coarsely() {
    let row = |row: usize| {
        let (dose, arm) = (row * 7 % 120, row / 120 % 2);
        let class = ["no", "yes"][usize::from(row * 37 % 211 < 20 + dose * arm)];
        format!("{dose}.5,{},{}.5,{class}\n", ["placebo", "treated"][arm], row * 11 % 97)
    };
    let corners = "dose,arm,age\n0.5,placebo,0.5\n0.5,treated,96.5\n119.5,placebo,0.5\n119.5,treated,96.5\n";
    let table = format!("dose,arm,age,y\n{}", (0..1200).map(row).collect::<String>());
    let folder = Folder::with(&[("t.csv", &table), ("corners.csv", corners)]);
    for other in ["arm", "age"] {
        let model = format!("model m {{ logistic y given dose * {other} with scale = 1 }}");
        let source = format!(
            "data \"t.csv\"\ntarget y\n{model}\neffects m by cml with reference = first\npredict m on \"corners.csv\" by cml"
        );
        let results = &folder.run(&source)["results"];
        let logit = |row: usize| {
            let of = |class: &str| number(&results[1]["rows"][row]["probabilities"][class]["mean"]);
            (of("yes") / of("no")).ln()
        };
        let effects = results[0]["effects"].as_array().unwrap();
        let of = |variable: &str| Vec::from_iter(effects.iter().filter(|it| it["variable"] == variable));
        let (doses, pairs) = (of("dose"), of(&format!("dose * {other}")));
        let (top, both) = (number(&doses[doses.len() - 1]["mean"]), number(&pairs[pairs.len() - 1]["mean"]));
        assert!((both - (logit(3) - logit(1) - logit(2) + logit(0))).abs() < 1e-4, "{both}");
        match other {
            "arm" => assert!((top - (logit(2) - logit(0) + logit(3) - logit(1)) / 2.0).abs() < 1e-4, "{top}"),
            _ => assert!(doses.len() > 24 && pairs.len() < 256, "{} and {}", doses.len(), pairs.len()),
        }
    }
}
