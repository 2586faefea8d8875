//! How terms are written, gathered and refused.

use super::{TRIAL, trial};
use crate::items;

/// The `logistic` statements of a model, as a search that adds nothing writes them.
fn statements(body: &str) -> Vec<String> {
    let result = trial().result(&format!("{TRIAL}model m {{ {body} }}\nsave search(m, max_order = 1) to \"m.dot\""));
    let lines = result["choice"]["source"].as_str().unwrap().lines().map(str::trim);
    lines.filter_map(|line| line.strip_prefix("logistic died given ")).map(String::from).collect()
}

#[test]
fn an_interaction_brings_the_main_effects_that_are_not_there() {
    assert_eq!(
        statements("logistic died given sex * linear(dose), linear(sex)"),
        ["linear(sex), linear(dose), sex * linear(dose)"]
    );
    assert_eq!(statements("logistic died given sex * site * stage"), ["sex, site, stage, sex * site * stage"]);
}

#[test]
fn statements_add_up_and_a_body_beats_the_family_that_it_calls() {
    let found = statements(
        "logistic died given increasing(stage) with scale = 2; additive(xs = [stage, sex]); logistic died given dose",
    );
    assert_eq!(found, ["increasing(stage) with scale = 2", "sex, dose"]);
}

#[test]
fn a_family_can_build_terms() {
    let pairs = "logistic died given [product(pair) for pair in combinations([x for x in features if not is_numeric(x) and x != dose], 2)]";
    assert_eq!(statements(pairs), ["sex, site, sex * site, stage, sex * stage, site * stage"]);
    let lines =
        "logistic died given linear([x for x in features if is_ordered(x)]) with scale = sqrt(abs(-4)) * exp(0)";
    assert_eq!(statements(lines), ["linear(age), linear(stage), linear(dose) with scale = 2"]);
}

#[test]
fn a_number_gets_fine_bins_unless_it_has_its_own() {
    let bins = |statement: &str| {
        let result = trial().result(&format!("{TRIAL}{statement}\nestimate additive() by ml"));
        items(&result["estimates"][0]["parameters"]).iter().filter(|cell| cell["variable"] == "age").count()
    };
    assert_eq!([bins(""), bins("bin age into 3")], [32, 3]);
}

#[test]
fn search_finds_the_interaction_and_obeys_keep_and_forbid() {
    let source = |options: &str| {
        let result = trial().result(&format!("{TRIAL}save search(additive(){options}) to \"m.dot\""));
        result["choice"]["source"].as_str().unwrap().to_owned()
    };
    assert!(source("").contains("dose, sex * site\n"), "{}", source(""));
    assert!(source(", keep = [(dose, stage)], forbid = [(site, sex)]").contains("dose, dose * stage\n"));
    assert!(trial().run(&format!("{TRIAL}{}\nevaluate found with folds = 2", source(""))).is_object());
}

#[test]
fn its_keywords_also_serve_as_names() {
    let folder = trial();
    folder.write("words.csv", "logistic,ordered,linear,exp,y\na,b,c,d,p\nb,a,d,c,q\n");
    let model = "model m { logistic, ordered -> y; linear -> exp }\nmodel n { logistic y given logistic, linear(linear), exp * ordered }";
    let result = folder.result(&format!("data \"words.csv\"\ntarget y\n{model}\nscore m, n by bic"));
    assert_eq!(items(&result["models"]).iter().map(|model| items(&model["arcs"]).len()).collect::<Vec<_>>(), [3, 4]);
    let tidy = bnql::format("m.bn", "ordered  a:x,y\nmodel m{logistic y given[a,b],a*b with scale=2}").unwrap();
    assert_eq!(tidy, "ordered a: x, y\nmodel m { logistic y given [a, b], a * b with scale = 2 }\n");
}

#[test]
fn what_has_no_meaning_is_refused() {
    let folder = trial();
    for (body, cause) in [
        ("logistic sex given age", "only the target"),
        ("logistic died given age; died -> sex", "cannot have the child `sex`"),
        ("logistic died given age; sex -> died", "has no `sex`"),
        ("logistic died given age; table died { no = 0.5, yes = 0.5 }", "both a logistic table and another"),
        ("logistic died given died", "its own table"),
        ("logistic died given latent(\"h\", 2)", "is hidden"),
        ("logistic died given age * age", "with itself"),
        ("logistic died given increasing(age) * sex", "cannot be in an interaction"),
        ("logistic died given increasing(site)", "needs an order"),
        ("logistic died given 3", "expected a variable or a term"),
        ("logistic died given age with scale = 0", "positive"),
        ("logistic died given age with scale = 1e9", "outside the limits"),
        ("logistic died given age with strength = 1", "strength"),
        ("search(additive(), max_parents = 2)", "adds interactions"),
        ("search(tan(), max_order = 2)", "no logistic table"),
        ("search(additive(), by = bic)", "not by `bic`"),
        ("search(additive(), keep = [(age, sex)], forbid = [(sex, age)])", "both `keep` and `forbid`"),
        ("search(additive(), keep = [(age, died)])", "cannot keep"),
    ] {
        let error = folder.error(&format!("{TRIAL}model m {{ {body} }}\nevaluate m"));
        assert!(error.contains(cause), "{body}: {error}");
    }
    let many = "data \"iris.csv\"\ntarget species\nmodel m { logistic species given increasing(petal_width) }\nscore m";
    assert!(folder.error(many).contains("two classes"));
    assert!(folder.error("variable x, y: a, b\ntarget y\nposterior additive()").contains("needs rows"));
    let wide: String = (0..600).map(|row| format!("a{},b{},{}\n", row % 300, row / 2, row % 2)).collect();
    folder.write("wide.csv", format!("a,b,y\n{wide}"));
    let large = "data \"wide.csv\"\ntarget y\nvariable a, b\nmodel m { logistic y given a * b }\nscore m by supervised";
    assert!(folder.error(large).contains("`a * b` passes the limit"));
}
