//! Boosted tables and stacks, on sources whose truth is known.

use bnql_base::math::softmax;
use bnql_base::random::{Stream, choose, stream};
use rand::RngExt;
use serde_json::Value;

use crate::{Folder, assert_near, has_code, items, number};

const FEATURES: usize = 8;
const DATA: &str = "data \"t.csv\"\ntarget y\n";
const STACK: &str = "stack([interacting(), boosted()])";

/// A feature, a threshold, and whether the box lies above it.
type Side = (usize, f64, bool);

/// Log odds that are a sum of boxes, each on `order` features.
struct Source {
    classes: usize,
    /// The class that it favours, its height, and its sides.
    boxes: Vec<(usize, f64, Vec<Side>)>,
}

impl Source {
    fn new(rng: &mut Stream, classes: usize, order: usize, count: usize) -> Self {
        let side = |rng: &mut Stream| (rng.random_range(0..FEATURES), rng.random_range(0.25..0.75), rng.random());
        let one = |at: usize| (at % classes, rng.random_range(1.0..2.5), (0..order).map(|_| side(rng)).collect());
        Self { classes, boxes: (0..count).map(one).collect() }
    }

    /// The lines of a table, and each one's true probabilities.
    fn rows(&self, rng: &mut Stream, count: usize) -> (Vec<String>, Vec<Vec<f64>>) {
        let row = |_| {
            let x: [f64; FEATURES] = std::array::from_fn(|_| f64::from(rng.random_range(0..1000)) / 1000.0);
            let mut logits = vec![0.0; self.classes];
            for (class, height, sides) in &self.boxes {
                logits[*class] +=
                    height * f64::from(sides.iter().all(|&(at, end, is_above)| (x[at] > end) == is_above));
            }
            let chances = softmax(&logits);
            (format!("{},c{}", x.map(|x| x.to_string()).join(","), choose(rng, chances.iter().copied())), chances)
        };
        (0..count).map(row).unzip()
    }
}

fn table(lines: &[String]) -> String {
    format!("a,b,c,d,e,f,g,h,y\n{}\n", lines.join("\n"))
}

/// A folder with `t.csv` and `new.csv`, and the truth about the new rows.
fn drawn(seed: u64, classes: usize, (order, boxes): (usize, usize), rows: usize) -> (Folder, Vec<Vec<f64>>) {
    let (folder, rng) = (Folder::new(), &mut stream(seed, "stacks", 0));
    let source = Source::new(rng, classes, order, boxes);
    let (new, truth) = source.rows(rng, 400);
    folder.write("t.csv", table(&source.rows(rng, rows).0));
    folder.write("new.csv", table(&new));
    (folder, truth)
}

/// The mean divergence of a prediction's probabilities from the true ones.
fn regret(prediction: &Value, truth: &[Vec<f64>]) -> f64 {
    let of_row = |(row, truth): (&Value, &Vec<f64>)| -> f64 {
        truth
            .iter()
            .enumerate()
            .map(|(class, p)| p * (p / number(&row["probabilities"][format!("c{class}")]["mean"])).ln())
            .sum()
    };
    items(&prediction["rows"]).iter().zip(truth).map(of_row).sum::<f64>() / truth.len() as f64
}

#[test]
fn auto_stacks_where_interactions_are_deep_and_is_plain_where_there_are_none() {
    let (folder, truth) = drawn(1, 2, (4, 40), 3000);
    let results = folder.run(&format!("{DATA}predict auto(), interacting() on \"new.csv\""))["results"].take();
    assert_eq!((&results[0]["choice"]["kind"], &results[0]["gain"]["is_stacked"]), (&"stack".into(), &true.into()));
    assert!(regret(&results[0], &truth) < 0.9 * regret(&results[1], &truth));

    let (folder, _) = drawn(2, 2, (1, 2), 300);
    let results = folder.run(&format!("{DATA}predict auto(), interacting() on \"new.csv\""))["results"].take();
    assert_eq!(results[0]["gain"]["is_stacked"], false);
    assert_eq!((&results[0]["rows"], &results[0]["choice"]), (&results[1]["rows"], &results[1]["choice"]));
}

#[test]
fn threads_and_saving_change_nothing_whatever_is_not_known() {
    let (folder, _) = drawn(3, 3, (3, 20), 500);
    let untidy = |(at, line): (usize, &str)| {
        let label = if at == 0 { "kind" } else { ["u", "v", "w", ""][line.len() % 4] };
        let rest = if at % 7 == 3 { &line[line.find(',').unwrap()..] } else { line };
        format!("{rest},{label},{}\n", if at == 0 { "w".into() } else { (1 + at % 3).to_string() })
    };
    folder.write("t.csv", folder.read("t.csv").lines().enumerate().map(untidy).collect::<String>());
    folder.write("new.csv", "a,b,c,d,e,f,g,kind\n0.1,0.2,0.3,0.4,0.5,0.6,0.7,u\n,,0.3,0.4,0.5,0.6,0.7,new\n");
    let query = "on \"new.csv\" with explain = true";
    let source =
        format!("data \"t.csv\" with weight = w\ntarget y\npredict {STACK} {query}\nsave {STACK} to \"m.bnm\"");
    let [one, three] = [1, 3].map(|threads| {
        (folder.try_run(&source, 1, threads).unwrap(), std::fs::read(folder.0.path().join("m.bnm")).unwrap())
    });
    assert!(one == three);
    assert_eq!(folder.result(&format!("predict load(\"m.bnm\") {query}"))["rows"], one.0["results"][0]["rows"]);
}

#[test]
fn reasons_add_up_to_the_log_odds() {
    let (folder, _) = drawn(4, 3, (3, 20), 600);
    for model in ["boosted(xs = [a, b, c])", "stack([naive_bayes(xs = [a, b]), boosted(xs = [b, c])])"] {
        let rows = folder.result(&format!("{DATA}predict {model} on \"new.csv\" with explain = true"))["rows"].take();
        let base = |row: &Value| {
            let chance = number(&row["probabilities"]["c0"]["mean"]);
            (chance / (1.0 - chance)).ln()
                - items(&row["explanation"]).iter().map(|it| number(&it["log_odds"])).sum::<f64>()
        };
        let bases: Vec<f64> = items(&rows).iter().filter(|row| row["predicted"] == "c0").map(base).collect();
        assert!(bases.len() > 20 && bases.iter().all(|base| (base - bases[0]).abs() < 1e-3), "{model}: {bases:?}");
    }
}

#[test]
fn copies_and_groups_are_not_learned_by_heart() {
    let (folder, rng) = (Folder::new(), &mut stream(5, "stacks", 0));
    let (lines, _) = Source::new(rng, 2, 1, 0).rows(rng, 150);
    let (new, truth) = Source::new(rng, 2, 1, 0).rows(rng, 200);
    folder.write("t.csv", table(&[&lines[..]; 4].concat()));
    folder.write("new.csv", table(&new));
    assert!(regret(&folder.result(&format!("{DATA}predict boosted() on \"new.csv\"")), &truth) < 0.03);

    // The rows of a group differ in one cell, so only the group shows that they belong together.
    let visit = |at: usize| format!("{},{at},{}\n", lines[at % 150], at % 150);
    folder.write("t.csv", format!("a,b,c,d,e,f,g,h,y,z,person\n{}", (0..600).map(visit).collect::<String>()));
    let found = folder.result(&format!("{DATA}ignore person\nevaluate boosted() with group = person, folds = 3"));
    assert_near(&found["models"][0]["log_loss"], 2f64.ln(), 0.03);
}

#[test]
fn a_member_that_picks_its_features_does_so_again_in_each_inner_fold() {
    let (folder, rng) = (Folder::new(), &mut stream(6, "stacks", 0));
    let line = |_| (0..401).map(|_| ["u", "v"][rng.random_range(0..2)]).collect::<Vec<_>>().join(",") + "\n";
    let header: String = (0..400).map(|at| format!("x{at},")).collect();
    folder.write("t.csv", format!("{header}y\n{}", (0..100).map(line).collect::<String>()));
    let picked = "naive_bayes(xs = take(sort(features, x => 0 - mutual_information(x, y)), 20))";
    let found = folder.result(&format!("{DATA}posterior stack([naive_bayes(xs = []), {picked}]) of y"));
    assert!(number(&found["choice"]["members"][1]["weight"]) < 0.3, "{}", found["choice"]);
}

#[test]
fn the_effects_of_a_stack_are_those_of_its_source() {
    let source = Source {
        classes: 2,
        boxes: vec![(1, 1.5, vec![(0, 0.5, true)]), (0, 3.0, vec![(1, 0.5, true), (2, 0.5, true)])],
    };
    let folder = Folder::new();
    folder.write("t.csv", table(&source.rows(&mut stream(7, "stacks", 0), 4000).0));
    let found =
        folder.result(&format!("{DATA}bin features at 0.25, 0.5005, 0.75\neffects {STACK} with reference = first"));
    let line = |variable: &str, state: &str| {
        items(&found["effects"]).iter().find(|it| it["variable"] == variable && it["state"] == state).unwrap().clone()
    };
    for (line, truth) in
        [(line("a", ">=0.75"), 1.5), (line("b", ">=0.75"), -1.5), (line("b * c", ">=0.75 * >=0.75"), -3.0)]
    {
        assert_near(&line["mean"], truth, 3.0 * number(&line["sd"]));
        assert!(number(&line["sd"]) < 0.2 * f64::abs(truth), "{line}");
    }
    assert_eq!(
        items(&found["importance"]).iter().find(|it| it["variable"].as_str().unwrap().contains('*')).unwrap()["variable"],
        "b * c"
    );
    assert!(number(&found["left_out"]) < 0.03);
}

#[test]
fn the_logistic_model_answers_what_boosted_tables_cannot() {
    let (folder, _) = drawn(8, 2, (2, 6), 200);
    for (query, field) in [
        ("score MODEL by supervised", "/models/0/scores"),
        ("estimate MODEL by cml", "/estimates"),
        ("supervised posterior MODEL", "/effects"),
    ] {
        let [own, plain] =
            ["auto()", "interacting()"].map(|model| folder.run(&format!("{DATA}{}", query.replace("MODEL", model))));
        assert!(has_code(&own["notes"], "stand-in") && own["results"][0].pointer(field).is_some());
        assert_eq!(own["results"][0].pointer(field), plain["results"][0].pointer(field), "{query}");
    }
    assert!(folder.error(&format!("{DATA}effects boost(tan())")).contains("logistic table"));
}

fn assert_coverage(classes: usize, shape: (usize, usize), rows: usize) {
    let mut held = [0.0; 2];
    for seed in 0..6 {
        let (folder, truth) = drawn(100 + seed, classes, shape, rows);
        let report = folder.run(&format!("{DATA}predict {STACK}, boosted() on \"new.csv\""));
        for (held, found) in held.iter_mut().zip(items(&report["results"])) {
            let holds = |(row, truth): &(&Value, &Vec<f64>)| {
                (number(&row["probabilities"]["c1"]["lower"])..=number(&row["probabilities"]["c1"]["upper"]))
                    .contains(&truth[1])
            };
            *held += items(&found["rows"]).iter().zip(&truth).filter(holds).count() as f64 / (6 * truth.len()) as f64;
        }
    }
    println!("{classes} classes, {rows} rows: {held:.3?}");
    assert!(held.iter().all(|share| (0.85..=0.95).contains(share)), "{classes} classes, {rows} rows: {held:?}");
}

#[test]
#[ignore = "takes a minute; .ci/run runs it"]
fn coverage_holds_on_sources_with_deep_interactions() {
    assert_coverage(2, (3, 12), 800);
    assert_coverage(3, (3, 30), 1500);
}

#[test]
#[ignore = "fails: the intervals are too narrow on this source, as docs/stacks.md says"]
fn intervals_hold_on_forty_interactions_of_four_features() {
    assert_coverage(2, (4, 40), 3000);
}
