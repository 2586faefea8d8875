//! `predict`: how new rows are read, and what is said of them.

use super::*;

const FRUIT: &str =
    "colour,size,kind\nred,big,apple\nred,small,apple\ngreen,big,apple\ngreen,small,lime\ngreen,small,lime\n";
const MODEL: &str = "data \"fruit.csv\"\ntarget kind\nmodel m { kind -> colour, size }\n";
/// p(apple, green, small) and p(lime, green, small) under the posterior-mean tables.
const GREEN_AND_SMALL: (f64, f64) = (4.0 / 7.0 * 0.4 * 0.4, 3.0 / 7.0 * 0.75 * 0.75);

fn fruit(new: &str) -> Folder {
    Folder::with(&[("fruit.csv", FRUIT), ("new.csv", new)])
}

#[test]
fn columns_are_matched_by_name_and_unseen_labels_count_as_missing() {
    let folder = fruit("size,id,colour\nsmall,7,green\nsmall,8,purple\nsmall,9,\n");
    let report = folder.run(&format!("{MODEL}predict m on \"new.csv\" by posterior"));
    let rows = &report["results"][0]["rows"];
    let apple = &rows[0]["probabilities"]["apple"];
    assert_near(&apple["mean"], GREEN_AND_SMALL.0 / (GREEN_AND_SMALL.0 + GREEN_AND_SMALL.1));
    assert!(number(&apple["lower"]) < number(&apple["mean"]) && number(&apple["mean"]) < number(&apple["upper"]));
    assert_eq!((&rows[0]["predicted"], &rows[0]["carried"]["id"]), (&"lime".into(), &"7".into()));
    assert_near(&rows[1]["probabilities"]["apple"]["mean"], 1.6 / (1.6 + 2.25));
    assert_eq!(rows[1]["probabilities"], rows[2]["probabilities"]);
    assert!(messages(&report, "unseen-label")[0].contains("purple"));
    let missing_cells = |row: usize| [&rows[row]["missing"], &rows[row]["unseen"]].map(number);
    assert_eq!([0, 1, 2].map(missing_cells), [[0.0, 0.0], [0.0, 1.0], [1.0, 0.0]]);
}

#[test]
fn a_column_that_the_model_never_reads_deserves_no_warning() {
    for new in ["colour\nred\n", "colour,size\nred,huge\n"] {
        let source = "data \"fruit.csv\"\ntarget kind\nmodel m { kind -> colour }\npredict m on \"new.csv\"";
        let report = fruit(new).run(source);
        let row = &report["results"][0]["rows"][0];
        assert_eq!(
            (&report["warnings"], &row["missing"], &row["unseen"]),
            (&serde_json::json!([]), &0.into(), &0.into())
        );
        assert_eq!(
            fruit(new).run(&source.replace("-> colour", "-> colour, size"))["warnings"].as_array().unwrap().len(),
            1
        );
    }
}

#[test]
fn a_saved_fit_warns_of_numbers_far_outside_its_training_range() {
    let lines: String = (0..=40).map(|row| format!("{}.5,{}\n", 150 + row, ["no", "yes"][row / 21])).collect();
    let folder =
        Folder::with(&[("t.csv", &format!("height,y\n{lines}")), ("new.csv", "height\n140\n1.82\n210\n999\n")]);
    folder.run("data \"t.csv\"\ntarget y\nsave naive_bayes() by posterior to \"m.bnm\"");
    let report = folder.run("predict load(\"m.bnm\") on \"new.csv\"");
    assert!(
        messages(&report, "out-of-range")[0].contains("150.5 to 190.5 of training in 2 rows, the first with `1.82`")
    );
    let rows = &report["results"][0]["rows"];
    assert_eq!((&rows[0], &rows[2]), (&rows[1], &rows[3]));
}

#[test]
fn a_file_keeps_the_order_and_the_other_columns_of_many_rows() {
    let lines: String = (0..20_000).map(|id| format!("{id},x,{},big\n", ["red", "green"][id % 2])).collect();
    let folder = fruit(&format!("id,predicted,colour,size\n{lines}"));
    let report =
        folder.run(&format!("{MODEL}predict m on \"new.csv\" by posterior with interval = none to \"out.csv\""));
    assert_eq!(report["results"][0]["row_count"], 20_000);
    assert!(report["results"][0].get("rows").is_none());
    let file = folder.csv("out.csv");
    assert_eq!(file[0], ["id", "predicted", "predicted_2", "p_apple", "p_lime", "missing", "unseen"]);
    assert_eq!(file.len(), 20_001);
    assert_ne!(file[1][3], file[2][3]);
    for (id, line) in file[1..].iter().enumerate() {
        assert_eq!((&line[0], &line[1..]), (&id.to_string(), &file[1 + id % 2][1..]));
    }
}

#[test]
fn a_threshold_picks_the_costly_class_and_explanations_reach_the_file() {
    let folder = fruit("colour,size\ngreen,small\n");
    let options = "with positive = apple, threshold = 0.25, explain = true";
    folder.run(&format!("{MODEL}predict m on \"new.csv\" by posterior {options} to \"out.csv\""));
    let file = folder.csv("out.csv");
    let cell = |name: &str| file[1][file[0].iter().position(|column| column == name).unwrap()].as_str();
    assert_eq!([cell("predicted"), cell("for_1"), cell("against_1")], ["apple", "", "colour = green"]);
    assert!((cell("against_1_log_odds").parse::<f64>().unwrap() - (0.4f64 / 0.75).ln()).abs() < 1e-12);
}

#[test]
fn maximum_likelihood_says_when_it_rules_out_every_class() {
    let folder = Folder::with(&[("t.csv", "a,b,y\nu,u,p\nu,u,p\nv,v,q\n"), ("new.csv", "a,b\nu,u\nu,v\n")]);
    let report = folder.run("data \"t.csv\"\ntarget y\npredict naive_bayes() on \"new.csv\" by ml");
    let class = &report["results"][0]["rows"][1]["probabilities"]["p"];
    assert_near(&class["mean"], 2.0 / 3.0);
    assert!(class.get("lower").is_none());
    assert!(messages(&report, "every-class-zero")[0].contains("line 3"));
}

#[test]
fn an_impossible_row_is_named_and_leaves_no_file() {
    let folder = fruit("colour,size\nred,big\ngreen,big\nred,small\n");
    let model = "model m { kind -> colour\n table size given colour { red: big = 1, small = 0; green: big = 0.5, small = 0.5 } }";
    std::fs::write(folder.0.path().join("t.csv"), FRUIT.replace("red,small", "red,big")).unwrap();
    let error = folder
        .error(&format!("data \"t.csv\"\ntarget kind\n{model}\npredict m on \"new.csv\" by posterior to \"out.csv\""));
    assert!(error.contains("line 4") && error.contains("probability zero"), "{error}");
    assert!(!folder.0.path().join("out.csv").exists());
}

#[test]
fn many_classes_come_a_few_rows_at_a_time_or_are_refused_at_once() {
    struct Largest(usize);
    impl bnql::Sink for Largest {
        fn predicted_rows(
            &mut self,
            _: &bnql::results::Prediction,
            rows: &mut Vec<bnql::results::PredictedRow>,
        ) -> std::io::Result<()> {
            self.0 = self.0.max(std::mem::take(rows).len());
            Ok(())
        }
    }
    let lines: String = (0..10_000).map(|row| format!("s{},c{row}\n", row % 400)).collect();
    let folder =
        Folder::with(&[("t.csv", &format!("x,y\n{lines}")), ("new.csv", &format!("x\n{}", "s1\n".repeat(300)))]);
    let source = |model: &str| {
        format!("data \"t.csv\"\ntarget y\nvariable y\nmodel m {{ {model} }}\npredict m on \"new.csv\" by posterior")
    };
    assert!(folder.error(&source("y -> x")).contains("interval = none"));
    let program =
        Program::compile(folder.0.path().join("m.bn"), &(source("") + " with interval = none"), None).unwrap();
    let mut largest = Largest(0);
    program.run_with(&Settings::default(), &mut largest, None).unwrap();
    assert!((1..=105).contains(&largest.0), "{} rows of 10,000 classes at once", largest.0);
}
