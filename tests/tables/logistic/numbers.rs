//! Scores and posteriors against plain computations.

use rand::RngExt;

use super::{TRIAL, normal, seeded, sigmoid, trial};
use crate::{Folder, SMALL, assert_near, items};

/// The logarithm of the mean likelihood over draws from a prior, with its standard error.
fn plain_monte_carlo(mut likelihood: impl FnMut() -> f64) -> (f64, f64) {
    const DRAWS: usize = 400_000;
    let values: Vec<f64> = (0..DRAWS).map(|_| likelihood()).collect();
    let mean = values.iter().sum::<f64>() / DRAWS as f64;
    (mean.ln(), (values.iter().map(|value| (value / mean - 1.0).powi(2)).sum::<f64>()).sqrt() / DRAWS as f64)
}

#[track_caller]
fn assert_score(folder: &Folder, source: &str, (plain, plain_se): (f64, f64)) {
    let model = &folder.result(&format!("{source}\nscore m by supervised with precision = 0.02"))["models"][0];
    let score = &model["scores"]["supervised"];
    assert_near(&score["value"], plain, 3.5 * score["se"].as_f64().unwrap().hypot(plain_se));
    assert!(model["optimistic"] == false && score["reliable"] == true && plain_se < 0.02);
}

#[test]
fn the_score_of_labels_matches_plain_monte_carlo() {
    let rng = &mut seeded(1);
    let plain = plain_monte_carlo(|| {
        let (intercept, effects) = (3.0 * normal(rng), [2.0 * normal(rng), 2.0 * normal(rng)]);
        let [a, b] = effects.map(|effect| sigmoid(intercept + effect - (7.0 * effects[0] + 5.0 * effects[1]) / 12.0));
        (1.0 - a).powi(6) * a * (1.0 - b).powi(2) * b.powi(3)
    });
    assert_score(&Folder::new(), &format!("{SMALL}model m {{ logistic y given x with scale = 2 }}"), plain);
}

#[test]
fn the_score_of_a_line_for_three_classes_matches_plain_monte_carlo() {
    let (folder, rng) = (Folder::new(), &mut seeded(2));
    let rows = [(0.0, 0), (0.0, 0), (1.0, 1), (1.0, 0), (1.0, 1), (5.0, 2), (5.0, 1), (5.0, 2)];
    folder.write("t.csv", rows.iter().fold("x,y\n".into(), |text: String, (x, y)| format!("{text}{x},c{y}\n")));
    let mean = rows.iter().map(|row| row.0).sum::<f64>() / 8.0;
    let sd = (rows.iter().map(|row| (row.0 - mean).powi(2)).sum::<f64>() / 8.0).sqrt();
    let plain = plain_monte_carlo(|| {
        let lines = [(); 3].map(|()| [3.0, 1.5].map(|scale| scale * normal(rng) / 2f64.sqrt()));
        let chance = |&(x, y): &(f64, usize)| {
            let odds = lines.map(|[intercept, slope]| (intercept + slope * (x - mean) / sd).exp());
            odds[y] / odds.iter().sum::<f64>()
        };
        rows.iter().map(chance).product()
    });
    assert_score(&folder, "data \"t.csv\"\ntarget y\nmodel m { logistic y given linear(x) with scale = 1.5 }", plain);
}

#[test]
fn the_score_of_a_monotone_term_matches_plain_monte_carlo() {
    let (folder, rng) = (Folder::new(), &mut seeded(3));
    folder.write("t.csv", "x,y,n\n1,no,3\n1,yes,1\n2,no,3\n2,yes,1\n3,no,1\n3,yes,3\n");
    let plain = plain_monte_carlo(|| {
        let (intercept, shared) = (3.0 * normal(rng), 1.5 * normal(rng));
        let [first, second] = [(); 2].map(|()| 0.8 / 2.0 * (shared + 1.5 * normal(rng)).exp().ln_1p().powi(2));
        let [a, b, c] = [0.0, first, first + second].map(|at| sigmoid(intercept + at - (2.0 * first + second) / 3.0));
        a * b * (1.0 - c) * ((1.0 - a) * (1.0 - b) * c).powi(3)
    });
    let source = "data \"t.csv\" with count = n\ntarget y\nmodel m { logistic y given increasing(x) with scale = 0.8 }";
    assert_score(&folder, source, plain);
}

#[test]
fn the_other_scores_and_the_maximum_follow_from_their_definitions() {
    let model = format!("{SMALL}model m {{ logistic y given x with scale = 2 }}\nmodel full {{ x -> y }}\n");
    let report = Folder::new()
        .run(&format!("{model}score m, full by supervised, prequential, marginal, bic\nestimate m, full by cml"));
    let value =
        |model: usize, kind: &str| report["results"][0]["models"][model]["scores"][kind]["value"].as_f64().unwrap();
    assert_eq!(value(0, "prequential"), value(0, "supervised"));
    assert!(
        (value(0, "marginal") - value(0, "supervised") - value(1, "marginal") + value(1, "supervised")).abs() < 1e-9
    );
    // With one label the two tables have the same maximum.
    assert!((value(0, "bic") - value(1, "bic")).abs() < 1e-4);
    let fitted = |model: usize| &report["results"][1 + model]["estimates"][0]["conditional_log_likelihood"];
    assert_near(fitted(0), fitted(1).as_f64().unwrap(), 1e-4);
}

#[test]
fn loo_matches_leaving_each_row_out() {
    // With no terms the prior does not depend on the rows, so each refit is a one-dimensional integral.
    let evidence = |no: i32, yes: i32| -> f64 {
        let term = |at: f64| (-at * at / 18.0).exp() * sigmoid(at).powi(yes) * sigmoid(-at).powi(no);
        (-2000..2000).map(|step| term(f64::from(step) / 100.0)).sum::<f64>().ln()
    };
    let exact = 8.0 * (evidence(8, 4) - evidence(7, 4)) + 4.0 * (evidence(8, 4) - evidence(8, 3));
    let result = Folder::new().result(&format!("{SMALL}model m {{ logistic y }}\nscore m by loo"));
    let score = &result["models"][0]["scores"]["loo"];
    assert_near(&score["value"], exact, 4.0 * score["se"].as_f64().unwrap());
}

#[test]
fn a_monotone_term_is_monotone_in_every_draw() {
    // The rows say that the dose lowers the odds, and that the stage raises them.
    let folder = trial();
    let model = "model m { logistic died given increasing(dose), decreasing(stage), increasing(age) }";
    folder.run(&format!("{TRIAL}{model}\nsupervised posterior m to \"draws.csv\""));
    let text = folder.read("draws.csv");
    let mut reader = csv::Reader::from_reader(text.as_bytes());
    let header = reader.headers().unwrap().clone();
    let draws: Vec<csv::StringRecord> = reader.records().map(Result::unwrap).collect();
    for (name, sign, states) in [("dose", 1.0, 4), ("stage", -1.0, 4), ("age", 1.0, 32)] {
        let is_own = |at: &usize| header[*at].starts_with(&format!("logit_died[yes,{name}="));
        let columns: Vec<usize> = (0..header.len()).filter(is_own).collect();
        assert!(columns.len() == states && draws.len() == 2000);
        assert!(draws.iter().all(|draw| columns.iter().map(|&at| sign * draw[at].parse::<f64>().unwrap()).is_sorted()));
    }
}

#[test]
fn missing_cells_that_are_missing_at_random_bias_no_effect() {
    // b follows a and has no effect, c is independent of both, and a is lost more often where b is 1.
    let (folder, rng, mut text) = (Folder::new(), &mut seeded(4), String::from("a,b,c,y\n"));
    for _ in 0..40_000 {
        let (b, c) = (rng.random_bool(0.5), rng.random_bool(0.5));
        let a = rng.random_bool(if b { 0.8 } else { 0.2 });
        let y = rng.random_bool(sigmoid(-2.0 + 3.0 * f64::from(a) + f64::from(c)));
        let a = if rng.random_bool(if b { 0.6 } else { 0.2 }) { String::new() } else { u8::from(a).to_string() };
        text += &format!("{a},{},{},{}\n", u8::from(b), u8::from(c), u8::from(y));
    }
    folder.write("t.csv", text);
    let result = folder.result("data \"t.csv\"\ntarget y\neffects additive()");
    for (name, truth) in [("a", 3.0), ("b", 0.0), ("c", 1.0)] {
        let effect = items(&result["effects"]).iter().find(|it| it["variable"] == name && it["state"] == "1").unwrap();
        assert_near(&effect["mean"], truth, 3.0 * effect["sd"].as_f64().unwrap());
    }
}
