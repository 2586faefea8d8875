//! `save` and `load`.

use serde_json::Value;

use crate::{Folder, IRIS, SMALL, assert_near, has_code, items};

/// Rows with values on both sides of the training range, with missing cells, and with nothing at all.
const NEW_ROWS: &str = "\
sepal_length,sepal_width,petal_length,petal_width,id
5.0,3.4,1.5,0.2,first
6.1,2.8,4.8,1.6,second
99,0,6.5,2.4,third
6.0,?,?,1.3,fourth
?,?,?,?,fifth
";

const MIXTURE: &str = "
family petals(k) { bin features into k; species -> petal_length, petal_width }
model m = average([petals(2), petals(3)], by = equal)
";

#[test]
fn a_loaded_fit_predicts_exactly_as_the_original_did() {
    let folder = Folder::new();
    folder.write("new.csv", NEW_ROWS);
    for by in ["supervised", "posterior", "cml", "ml"] {
        let queries = format!("predict m on \"new.csv\" by {by}\nsave m by {by} to \"m.bnm\"");
        let original = folder.result(&format!("{IRIS}{MIXTURE}{queries}"));
        let loaded = folder.try_run("predict load(\"m.bnm\") on \"new.csv\"", 99, 1).unwrap();
        assert_eq!(items(&original["rows"]).len(), 5);
        assert_eq!((&loaded["results"][0]["by"], &loaded["results"][0]["rows"]), (&original["by"], &original["rows"]));
    }
}

/// `version-1.bnm` is `MIXTURE` by `supervised` on iris, saved by the first release. It must never be written again.
#[test]
fn a_version_1_file_still_gives_its_predictions() {
    // Processors differ in the last digits of an exponential.
    assert_predictions(include_bytes!("version-1.bnm"), include_str!("version-1.json"), [1e-9; 2]);
}

/// `version-2.bnm` averages two logistic tables, a sampled one and a Gaussian one, with a Dirichlet network. They were
/// fitted to iris with some missing cells. It must never be written again.
#[test]
fn a_version_2_file_still_gives_its_predictions() {
    assert_predictions(include_bytes!("version-2.bnm"), include_str!("version-2.json"), SAMPLED);
}

/// `version-3.bnm` averages two logistic tables with a Dirichlet network. They were fitted to weighted rows of iris
/// with some missing cells, and one has departures from a curve. It must never be written again.
#[test]
fn a_version_3_file_still_gives_its_predictions() {
    assert_predictions(include_bytes!("version-3.bnm"), include_str!("version-3.json"), SAMPLED);
}

/// A logistic table's draws are added up in single precision. The rows with missing cells have too many completions to
/// try, and the frozen answers come from another sample of them, whose stated error is 0.03.
const SAMPLED: [f64; 2] = [1e-6, 0.03];

/// The tolerances are for the complete rows and for the others.
fn assert_predictions(file: &[u8], expected: &str, tolerances: [f64; 2]) {
    let folder = Folder::new();
    folder.write("m.bnm", file);
    folder.write("new.csv", NEW_ROWS);
    let expected: Value = serde_json::from_str(expected).unwrap();
    let found = folder.result("predict load(\"m.bnm\") on \"new.csv\"");
    assert_eq!(items(&found["rows"]).len(), items(&expected).len());
    for ((found, expected), line) in items(&found["rows"]).iter().zip(items(&expected)).zip(NEW_ROWS.lines().skip(1)) {
        let tolerance = tolerances[usize::from(line.contains('?'))];
        assert_eq!(found["predicted"], expected["predicted"]);
        for (class, summary) in expected["probabilities"].as_object().unwrap() {
            for field in ["mean", "lower", "upper"] {
                assert_near(&found["probabilities"][class][field], summary[field].as_f64().unwrap(), tolerance);
            }
        }
    }
}

#[test]
fn a_loaded_fit_answers_only_for_what_it_holds() {
    let folder = Folder::new();
    let ordinary = folder.result(&format!("{SMALL}posterior naive_bayes()\nsave naive_bayes() to \"m.bnm\""));
    assert_eq!(folder.result("posterior load(\"m.bnm\")")["parameters"], ordinary["parameters"]);
    assert_eq!(folder.result("simulate load(\"m.bnm\") with rows = 3")["row_count"], 3);
    folder.run(&format!("{SMALL}save naive_bayes() by ml to \"m.bnm\""));
    assert!(folder.error("supervised posterior load(\"m.bnm\")").contains("saved `by ml`"));
}

#[test]
fn a_damaged_file_is_named() {
    let folder = Folder::new();
    folder.write("m.bnm", &include_bytes!("version-1.bnm")[..1000]);
    let error = folder.error("simulate load(\"m.bnm\")");
    assert!(error.contains("m.bnm") && error.contains("cut short"), "{error}");
}

#[test]
fn bif_holds_the_posterior_means() {
    let folder = Folder::new();
    let report = folder.run(&format!("{SMALL}save naive_bayes() to \"m.bif\""));
    assert_eq!(items(&report["warnings"]).len(), 0);
    assert_near(&folder.result("posterior load(\"m.bif\")")["parameters"][0]["mean"], 0.7, 1e-15);
}

#[test]
fn bif_warns_of_a_conditional_fit_and_refuses_an_average() {
    let folder = Folder::new();
    let report = folder.run(&format!("{SMALL}save naive_bayes() by cml to \"cml.bif\""));
    assert!(has_code(&report["warnings"], "conditional-bif"));
    assert!(folder.error(&format!("{IRIS}{MIXTURE}save m to \"m.bif\"")).contains("average"));
    assert!(folder.has("cml.bif") && !folder.has("m.bif"));
}

#[test]
fn a_graph_is_drawn_in_the_format_that_its_name_asks_for() {
    let folder = Folder::new();
    folder.run(&format!("{IRIS}{MIXTURE}save m to \"m.dot\"\nsave m to \"m.SVG\""));
    assert!(folder.read("m.dot").contains("digraph") && folder.read("m.SVG").contains("<svg"));
}

const MARKED: &str = "x,y\n1.5,p\n2.5,p\n3.5,p\n7.5,q\n8.5,q\n-9,q\n";

#[test]
fn each_member_of_an_average_reads_new_rows_with_its_own_markers() {
    let folder = Folder::new();
    folder.write("t.csv", MARKED);
    folder.write("new.csv", "x\n-9\n");
    for (name, markers) in [("marked", "[\"-9\"]"), ("plain", "[\"?\"]")] {
        let table = format!("data \"t.csv\" with missing = {markers}\ntarget y\nbin x at 5\n");
        folder.run(&format!("{table}save naive_bayes() by posterior to \"{name}.bnm\""));
    }
    let predicted = |model: &str| {
        let found = folder.result(&format!("predict {model} on \"new.csv\" by posterior"));
        found["rows"][0]["probabilities"]["q"]["mean"].clone()
    };
    // Missing, the cell leaves the prior odds. As a number it is in the low bin, which has 3 of 3 p and 1 of 3 q.
    let (marked, plain) = (0.5, 0.4 / (0.4 + 0.8));
    assert_near(&predicted("load(\"marked.bnm\")"), marked, 1e-12);
    assert_near(&predicted("load(\"plain.bnm\")"), plain, 1e-12);
    assert_near(
        &predicted("average([load(\"plain.bnm\"), load(\"marked.bnm\")], by = equal)"),
        (marked + plain) / 2.0,
        1e-12,
    );
}

#[test]
fn a_saved_joint_average_holds_its_own_ordinary_posterior() {
    let folder = Folder::new();
    let given = "given petal_width = 1.7, sepal_width = 2.5";
    let original = folder.result(&format!("{IRIS}posterior aode() {given}\nsave aode() to \"m.bnm\" with draws = 40"));
    let loaded = folder.result(&format!("posterior load(\"m.bnm\") {given}"));
    for class in 0..3 {
        assert_near(
            &loaded["probabilities"][class]["mean"],
            original["probabilities"][class]["mean"].as_f64().unwrap(),
            1e-12,
        );
    }
}

#[test]
fn a_loaded_fit_keeps_its_reference_states_its_method_and_its_doubts() {
    let folder = Folder::new();
    folder.write("t.csv", "a,b,y\nu,u,p\nv,v,p\nv,u,q\nv,v,q\n?,v,q\nv,v,p\n");
    let model = "data \"t.csv\"\ntarget y\nmodel m { y -> a, b; a -> b }\n";
    let original =
        folder.result(&format!("{model}supervised posterior m with draws = 40\nsave m to \"m.bnm\" with draws = 40"));
    let report = folder.run("supervised posterior load(\"m.bnm\")\nposterior load(\"m.bnm\")");
    let [supervised, ordinary] = [0, 1].map(|index| &report["results"][index]);
    assert_eq!(
        (&supervised["effects"], &original["effects"][0]["baseline"]),
        (&original["effects"], &Value::from("v"))
    );
    assert_eq!(supervised["diagnostics"], original["diagnostics"]);
    assert_eq!((&ordinary["method"], &ordinary["diagnostics"]["draws"]), (&Value::from("hmc"), &Value::from(400)));
    assert!(has_code(&report["warnings"], "sampler"));
}

#[test]
fn a_row_that_a_loaded_estimate_rules_out_has_no_finite_log_likelihood() {
    let folder = Folder::new();
    folder.write("t.csv", "x,y\nu,p\nv,q\n");
    folder.write("other.csv", "x,y\nu,p\nv,q\nu,q\n");
    folder.run("data \"t.csv\"\ntarget y\nsave naive_bayes() by ml to \"m.bnm\"");
    let estimate = |table: &str| folder.run(&format!("data \"{table}\"\ntarget y\nestimate load(\"m.bnm\") by ml"));
    assert_near(&estimate("t.csv")["results"][0]["estimates"][0]["joint_log_likelihood"], 0.25f64.ln(), 1e-12);
    let report = estimate("other.csv");
    let found = &report["results"][0]["estimates"][0];
    assert!(found["joint_log_likelihood"].is_null() && found["conditional_log_likelihood"].is_null(), "{found}");
    assert!(has_code(&report["warnings"], "zero-likelihood"));
}

#[test]
fn what_a_file_cannot_hold_faithfully_is_said() {
    let folder = Folder::new();
    let queries = "model m { latent(\"h\", 2) -> species, petal_width }\nsave m to \"m.bif\" with draws = 40\n\
                   save naive_bayes() by posterior to \"m.bnm\"\nevaluate load(\"m.bnm\") by posterior";
    let report = folder.run(&format!("{IRIS}{queries}"));
    assert!(has_code(&report["warnings"], "relabelled-bif") && has_code(&report["warnings"], "not-refitted"));
    assert!(has_code(&report["notes"], "bif-names"));
}
