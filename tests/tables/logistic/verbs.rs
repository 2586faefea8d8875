//! Every verb and fit on a logistic table.

use super::{TRIAL, trial};
use crate::{Folder, IRIS, SMALL, assert_near, has_code, items};

#[test]
fn a_saved_fit_is_small_and_predicts_exactly_as_the_original() {
    let folder = trial();
    let monotone = "model rising { logistic died given increasing(stage), age }\n";
    for (model, by, options) in
        [("auto()", "supervised", ""), ("rising", "posterior", " with draws = 200"), ("additive()", "cml", "")]
    {
        let save = format!("save {model} to \"m.bnm\" by {by}{options}");
        let direct =
            folder.result(&format!("{TRIAL}{monotone}predict {model} on \"new.csv\" by {by}{options}\n{save}"));
        let loaded = folder.result(&format!("predict load(\"m.bnm\") on \"new.csv\" by {by}{options}"));
        assert_eq!(direct["rows"], loaded["rows"]);
        assert_eq!(items(&direct["rows"]).len(), 4);
        assert!(std::fs::metadata(folder.0.path().join("m.bnm")).unwrap().len() < 40_000);
    }
}

#[test]
fn the_gaussian_is_labelled_and_agrees_with_the_sampler() {
    let folder = trial();
    folder.write("flowers.csv", "sepal_length,sepal_width,petal_length,petal_width\n6.3,2.7,4.9,1.8\n6,2.9,4.5,1.5\n");
    for (head, new) in [(TRIAL, "new.csv"), (IRIS, "flowers.csv")] {
        let [quick, sampled] = ["", " with draws = 2000"]
            .map(|options| folder.run(&format!("{head}predict auto() on \"{new}\"{options}")));
        assert!(has_code(&quick["notes"], "gaussian-weights") && !has_code(&sampled["notes"], "gaussian-weights"));
        for (quick, sampled) in items(&quick["results"][0]["rows"]).iter().zip(items(&sampled["results"][0]["rows"])) {
            for (class, summary) in sampled["probabilities"].as_object().unwrap() {
                let (mean, sd) = (summary["mean"].as_f64().unwrap(), summary["sd"].as_f64().unwrap());
                assert_near(&quick["probabilities"][class]["mean"], mean, 0.002 + 0.25 * sd);
            }
        }
    }
}

#[test]
fn results_do_not_depend_on_the_threads() {
    let source =
        format!("{TRIAL}evaluate auto() with folds = 3\nsupervised posterior auto() given sex = m with draws = 400");
    let [one, three] = [1, 3].map(|threads| trial().try_run(&source, 1, threads).unwrap()["results"].take());
    assert_eq!(one, three);
}

#[test]
fn counts_are_repeated_rows_and_rows_without_a_target_add_nothing() {
    let folder = trial();
    folder.write("long.csv", format!("x,y\n{}b,\n", "a,no\n".repeat(6) + "b,no\nb,no\na,yes\nb,yes\nb,yes\nb,yes\n"));
    let query = "supervised posterior additive() given x = b";
    let [counted, long] = [SMALL, "data \"long.csv\"\ntarget y\n"].map(|head| folder.result(&format!("{head}{query}")));
    for field in ["mean", "sd", "lower", "upper"] {
        assert_near(&counted["probabilities"][1][field], long["probabilities"][1][field].as_f64().unwrap(), 1e-14);
    }
    assert_eq!((&counted["method"], &counted["diagnostics"]["converged"]), (&"hmc".into(), &true.into()));
}

#[test]
fn it_is_weighed_beside_dirichlet_networks() {
    let result = trial().result(&format!("{TRIAL}score average([naive_bayes(), interacting(), tan()]) by supervised"));
    let model = &result["models"][0];
    assert!(model["choice"]["members"][1]["weight"].as_f64().unwrap() > 0.99 && model["optimistic"] == true);
}

#[test]
fn every_fit_is_evaluated() {
    let result = trial().result(&format!("{TRIAL}evaluate auto() by supervised, posterior, cml, ml with folds = 2"));
    let losses: Vec<f64> = items(&result["models"]).iter().map(|model| model["log_loss"].as_f64().unwrap()).collect();
    assert!(
        losses[0] == losses[1] && losses[2] == losses[3] && losses[0] < losses[2] && losses[0] < 0.58,
        "{losses:?}"
    );
}

#[test]
fn simulated_rows_follow_the_table() {
    let folder = trial();
    folder.run(&format!("{TRIAL}simulate auto() with rows = 30000 to \"made.csv\""));
    for cell in [",f,a,", ",m,a,", ",f,b,", ",m,c,"] {
        let [real, made] = ["trial.csv", "made.csv"].map(|name| {
            let text = folder.read(name);
            let rows = text.lines().filter(|row| row.contains(cell));
            rows.clone().filter(|row| row.ends_with("yes")).count() as f64 / rows.count() as f64
        });
        // The real share has a standard error of 0.045, and the cells differ by ten times that.
        assert!((real - made).abs() < 0.09, "{cell}: {real} and {made}");
    }
}

#[test]
fn a_posterior_lists_effects_and_a_table_of_cells_is_refused() {
    let folder = trial();
    let report = folder.run(&format!("{TRIAL}supervised posterior auto()\nestimate auto() by cml"));
    let first = &report["results"][0]["effects"][0];
    assert!(
        ["sex", "site"].iter().any(|name| first["variable"] == *name) && first["mean"].as_f64().unwrap().abs() > 1.5
    );
    assert!(report["results"][0]["parameters"].is_null());
    assert!(has_code(&report["notes"], "logistic-terms"));
    assert!(folder.error(&format!("{TRIAL}save auto() to \"m.bif\"")).contains("logistic"));
}

#[test]
fn auto_falls_back_where_a_logistic_table_cannot_serve() {
    let result = trial().result(&format!("{}save auto(y = x) to \"m.dot\"", SMALL));
    assert_eq!(result["choice"]["kind"], "average");
}

#[test]
fn a_joint_average_weighs_it_by_its_features() {
    // Both members have the same p(x), so each keeps half the weight.
    let folder = Folder::new();
    folder.write("new.csv", "x\nb\n");
    let members = ["additive(alpha = 2)", "diagnostic(alpha = 2)"];
    let models = [members[0], members[1], &format!("average([{}], by = equal, joint = true)", members.join(", "))];
    let [first, second, both] = models.map(|model| {
        let result = folder.result(&format!("{SMALL}predict {model} on \"new.csv\" by posterior"));
        result["rows"][0]["probabilities"]["yes"]["mean"].as_f64().unwrap()
    });
    assert!((both - (first + second) / 2.0).abs() < 0.002 && (first - second).abs() > 0.02, "{first} {second} {both}");
}

#[test]
fn a_maximum_at_infinity_gets_a_warning() {
    let warns = |head: &str| {
        has_code(&Folder::new().run(&format!("{head}estimate additive() by cml"))["warnings"], "separable")
    };
    assert!(warns(IRIS) && !warns(SMALL));
}
