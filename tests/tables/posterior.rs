//! `posterior` and `estimate` of a model's tables, and files of draws.

use serde_json::{Value, json};

use crate::{Folder, IRIS, SMALL, assert_near, has_code, items};

/// The header of a file of draws, and its rows.
fn draws(folder: &Folder) -> (Vec<String>, Vec<Vec<f64>>) {
    let text = folder.read("draws.csv");
    let mut reader = csv::Reader::from_reader(text.as_bytes());
    let header = reader.headers().unwrap().iter().map(str::to_owned).collect();
    (header, reader.deserialize().map(Result::unwrap).collect())
}

fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    values.sum::<f64>() / count
}

#[test]
fn an_exact_posterior_lists_beta_summaries() {
    let result = Folder::new().result(&format!("{SMALL}posterior naive_bayes()"));
    assert_eq!((&result["method"], items(&result["parameters"]).len()), (&json!("exact"), 6));
    let cell = &result["parameters"][0];
    assert_eq!([&cell["variable"], &cell["state"], &cell["given"]], [&json!("x"), &json!("a"), &json!({"y": "no"})]);
    // Beta(7, 3), with quantiles from SciPy.
    for (field, expected) in
        [("mean", 0.7), ("sd", 0.138169855941), ("lower", 0.450358350493), ("upper", 0.902253186561)]
    {
        assert_near(&cell[field], expected, 1e-9);
    }
    let bare = Folder::new().result(&format!("{SMALL}posterior naive_bayes() with interval = none"));
    assert_eq!((&bare["parameters"][0]["sd"], &bare["parameters"][0]["lower"]), (&cell["sd"], &Value::Null));
}

#[test]
fn sampled_summaries_and_effects_are_those_of_the_written_draws() {
    let folder = Folder::new();
    let query = "supervised posterior naive_bayes() with chains = 2, draws = 2000 to \"draws.csv\"";
    let result = folder.result(&format!("{SMALL}{query}"));
    let (header, rows) = draws(&folder);
    assert_eq!(header[..5], [".chain", ".iteration", ".draw", "x[a,y=no]", "x[b,y=no]"]);
    assert_eq!(result["diagnostics"]["draws"], rows.len());
    assert_eq!(rows[rows.len() / 2][..3], [2.0, 1.0, (rows.len() / 2 + 1) as f64]);
    for (column, cell) in (3..).zip(items(&result["parameters"])) {
        assert_near(&cell["mean"], mean(rows.iter().map(|row| row[column])), 1e-12);
        let below = mean(rows.iter().map(|row| f64::from(row[column] < cell["lower"].as_f64().unwrap())));
        assert!((below - 0.05).abs() < 0.005, "{below} of the draws are below {cell}");
    }
    let [effect, intercept] = items(&result["effects"]) else { panic!("{result}") };
    assert_eq!([&effect["state"], &effect["baseline"], &effect["class"], &effect["versus"]], ["b", "a", "yes", "no"]);
    assert_near(&effect["mean"], mean(rows.iter().map(|row| (row[6] * row[3] / (row[4] * row[5])).ln())), 1e-10);
    assert_near(&intercept["mean"], mean(rows.iter().map(|row| (row[8] * row[5] / (row[7] * row[3])).ln())), 1e-10);
}

#[test]
fn effects_are_against_the_most_frequent_state() {
    let folder = Folder::new();
    folder.write("small.csv", "x,y,n\na,no,2\nb,no,6\nb,yes,1\n");
    let result = folder.result(&format!("{SMALL}model m {{ x -> y }}\nsupervised posterior m"));
    assert_eq!([&result["effects"][0]["state"], &result["effects"][0]["baseline"]], ["a", "b"]);
    // ψ(1) − ψ(3) − (ψ(2) − ψ(7)).
    assert_near(&result["effects"][0]["mean"], -1.5 + 1.45, 1e-10);
}

#[test]
fn an_exact_posterior_is_drawn_from_for_a_file() {
    let folder = Folder::new();
    folder.run(&format!("{SMALL}posterior naive_bayes() to \"draws.csv\""));
    let (_, rows) = draws(&folder);
    assert_eq!(rows[rows.len() - 1][..3], [4.0, 1000.0, 4000.0]);
    assert!(rows.iter().all(|row| (row[3] + row[4] - 1.0).abs() < 1e-12));
    assert!((mean(rows.iter().map(|row| row[3])) - 0.7).abs() < 4.0 * 0.1382 / 4000f64.sqrt());
}

#[test]
fn an_average_has_members_and_no_common_tables() {
    let folder = Folder::new();
    let model = format!("{SMALL}model m = average([naive_bayes(), naive_bayes(alpha = 4)], by = equal)\n");
    let result = folder.result(&format!("{model}posterior m"));
    assert_eq!((&result["method"], &result["parameters"]), (&json!("mixture"), &Value::Null));
    assert_near(&result["members"][1]["parameters"][0]["mean"], 10.0 / 16.0, 1e-12);
    for query in ["posterior m to \"draws.csv\"", "estimate m by ml"] {
        assert!(folder.error(&format!("{model}{query}")).contains("average"));
    }
    assert!(!folder.has("draws.csv"));
}

#[test]
fn hidden_variables_come_with_notes() {
    let model = "hidden h: s, t\nmodel m { y -> h -> x }\n";
    let report = Folder::new().run(&format!("{SMALL}{model}supervised posterior m"));
    assert!(has_code(&report["notes"], "relabelling") && has_code(&report["notes"], "effects-hidden"), "{report}");
}

#[test]
fn summaries_do_not_depend_on_the_threads() {
    let source = format!("{IRIS}posterior tan()\nmodel m {{ petal_length -> species }}\nsupervised posterior m");
    let folder = Folder::new();
    let [one, three] = [1, 3].map(|threads| folder.try_run(&source, 1, threads).unwrap());
    assert!(one == three);
}

#[test]
fn estimates_come_with_their_log_likelihoods() {
    let result = Folder::new().result(&format!("{SMALL}estimate naive_bayes() by ml, cml"));
    let [ml, cml] = items(&result["estimates"]) else { panic!("{result}") };
    assert_near(&ml["parameters"][0]["mean"], 0.75, 1e-12);
    // With one feature the model is saturated, so both fits reach the frequencies of y given x.
    let log_likelihood = |counts: &[f64]| counts.iter().map(|n| n * (n / counts.iter().sum::<f64>()).ln()).sum::<f64>();
    assert_near(&ml["joint_log_likelihood"], log_likelihood(&[6.0, 2.0, 1.0, 3.0]), 1e-10);
    for estimate in [ml, cml] {
        let expected = log_likelihood(&[6.0, 1.0]) + log_likelihood(&[2.0, 3.0]);
        assert_near(&estimate["conditional_log_likelihood"], expected, 1e-6);
    }
}

#[test]
fn plain_names_have_commas_and_brackets_only_where_r_splits() {
    let folder = Folder::new();
    folder.write("t.csv", "y,mass [kg]\n0,1\n1,3\n");
    let header = |option: &str| {
        folder.run(&format!(
            "data \"t.csv\"; target y; bin `mass [kg]` at 2, 4; posterior naive_bayes() {option} to \"draws.csv\""
        ));
        folder.read("draws.csv").lines().next().unwrap().to_owned()
    };
    assert!(header("").contains("\"mass [kg][[2, 4),y=1]\""));
    let plain = header("with names = plain");
    assert!(plain.contains(",y[x_1],") && plain.contains("\"mass_kg[from_2_to_4,y=x_1]\""), "{plain}");
}

#[test]
fn cml_with_many_labels_reproduces_each_labels_counts() {
    // At the maximum of a softmax regression, each label's expected count of a class is the one observed.
    let (folder, labels) = (Folder::new(), 80);
    let count =
        |label: usize, other: usize, class: usize| 1 + (label * 7 + other * (3 + label % 2) + class * label) % 5;
    let cases = || (0..labels).flat_map(|label| (0..3).map(move |other| (label, other)));
    let lines = cases().flat_map(|(a, b)| (0..2).map(move |y| format!("a{a},b{b},y{y},{}\n", count(a, b, y))));
    folder.write("wide.csv", format!("a,b,y,n\n{}", lines.collect::<String>()));
    folder.write("new.csv", format!("a,b\n{}", cases().map(|(a, b)| format!("a{a},b{b}\n")).collect::<String>()));
    let found =
        folder.result("data \"wide.csv\" with count = n\ntarget y\npredict naive_bayes() on \"new.csv\" by cml");
    let mut excesses = vec![0.0; labels + 3];
    for ((a, b), row) in cases().zip(items(&found["rows"])) {
        let expected = (count(a, b, 0) + count(a, b, 1)) as f64 * row["probabilities"]["y1"]["mean"].as_f64().unwrap();
        [a, labels + b].into_iter().for_each(|label| excesses[label] += expected - count(a, b, 1) as f64);
    }
    assert!(excesses.iter().all(|excess| excess.abs() < 1e-3), "{excesses:?}");
}
