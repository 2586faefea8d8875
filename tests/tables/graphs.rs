//! `search` and `explore`, against every graph in turn.

use bnql_base::math::{mean, softmax, variance};
use bnql_base::random::stream;
use rand::RngExt;
use serde_json::Value;

use crate::{Folder, assert_near, has_code, items, number};

const DATA: &str = "data \"t.csv\"\ntarget v0\n";

/// Each variable leans on the one or two before it.
fn chain(variables: usize, rows: usize) -> Folder {
    let (folder, rng) = (Folder::new(), &mut stream(3, "graphs", 0));
    let mut text = (0..variables).map(|at| format!("v{at}")).collect::<Vec<_>>().join(",");
    for _ in 0..rows {
        let mut row: Vec<bool> = Vec::new();
        for at in 0..variables {
            let leaning = row.iter().rev().take(1 + at % 2).map(|&it| if it { 0.2 } else { -0.2 }).sum::<f64>();
            row.push(rng.random_bool(0.5 + leaning));
        }
        text += &format!("\n{}", row.iter().map(|&it| if it { "a" } else { "b" }).collect::<Vec<_>>().join(","));
    }
    folder.write("t.csv", text + "\n");
    folder
}

type Arcs = Vec<(usize, usize)>;

fn all_graphs(variables: usize) -> Vec<Arcs> {
    let pairs: Arcs =
        (0..variables).flat_map(|a| (0..variables).map(move |b| (a, b))).filter(|(a, b)| a != b).collect();
    let graph =
        |bits: usize| -> Arcs { (0..pairs.len()).filter(|at| bits >> at & 1 == 1).map(|at| pairs[at]).collect() };
    let is_acyclic = |arcs: &Arcs| {
        let peel =
            |left: Arcs, _| left.iter().copied().filter(|arc| left.iter().any(|other| other.1 == arc.0)).collect();
        (0..variables).fold(arcs.clone(), peel).is_empty()
    };
    (0..1 << pairs.len()).map(graph).filter(is_acyclic).collect()
}

fn scores(folder: &Folder, graphs: &[Arcs], by: &str, options: &str) -> Vec<f64> {
    let body = |arcs: &Arcs| arcs.iter().map(|(a, b)| format!("v{a} -> v{b}; ")).collect::<String>();
    let models: String =
        graphs.iter().enumerate().map(|(at, arcs)| format!("model g{at} {{ {} }}\n", body(arcs))).collect();
    let names = (0..graphs.len()).map(|at| format!("g{at}")).collect::<Vec<_>>().join(", ");
    let result = folder.result(&format!("{DATA}{models}score {names} by {by} {options}"));
    items(&result["models"]).iter().map(|model| number(&model["scores"][by]["value"])).collect()
}

/// The probability of an arc and its error, which are zero if it is not listed.
fn arc(graph: &Value, (from, to): (usize, usize)) -> (f64, f64) {
    let found =
        items(&graph["arcs"]).iter().find(|arc| arc["from"] == format!("v{from}") && arc["to"] == format!("v{to}"));
    found.map_or((0.0, 0.0), |arc| (number(&arc["probability"]), number(&arc["se"])))
}

fn explored(folder: &Folder, options: &str, seed: u64, threads: usize) -> Value {
    let source = format!("{DATA}save explore(naive_bayes(), {options}) to \"g.dot\"");
    folder.try_run(&source, seed, threads).unwrap()["results"][0].take()
}

fn assert_agrees(graph: &Value, graphs: &[Arcs], scores: &[f64], tolerance: f64) {
    let share = |holds: &dyn Fn(&Arcs) -> bool| {
        graphs.iter().zip(softmax(scores)).filter(|it| holds(it.0)).map(|it| it.1).sum::<f64>()
    };
    for pair in (0..4).flat_map(|a| (0..4).map(move |b| (a, b))) {
        assert_near(&arc(graph, pair).0.into(), share(&|arcs| arcs.contains(&pair)), tolerance);
    }
    for member in items(&graph["blanket"]) {
        let node: usize = member["variable"].as_str().unwrap()[1..].parse().unwrap();
        let shares_family =
            |arcs: &Arcs| (0..4).any(|child| [0, node].iter().all(|&it| it == child || arcs.contains(&(it, child))));
        assert_near(&member["probability"], share(&shares_family), tolerance);
    }
}

#[test]
fn by_the_marginal_score_both_agree_with_enumeration_under_any_rules() {
    let (folder, all) = (chain(4, 60), all_graphs(4));
    let obeys = |arcs: &&Arcs| {
        arcs.contains(&(3, 0))
            && !arcs.contains(&(1, 2))
            && (0..4).all(|child| arcs.iter().filter(|arc| arc.1 == child).count() < 2)
    };
    let ruled: Vec<Arcs> = all.iter().filter(obeys).cloned().collect();
    for (graphs, rules) in [(all, ""), (ruled, ", max_parents = 1, keep = [(v3, v0)], forbid = [(v1, v2)]")] {
        let scores = scores(&folder, &graphs, "marginal", "");
        let source = format!(
            "{DATA}model none {{}}\nsave explore(none, by = marginal{rules}) to \"g.svg\"\nscore search(none, by = marginal{rules}) by marginal"
        );
        let results = &folder.run(&source)["results"];
        assert_agrees(&results[0]["graph"], &graphs, &scores, 0.03);
        assert_near(
            &results[1]["models"][0]["scores"]["marginal"]["value"],
            scores.iter().copied().fold(f64::MIN, f64::max),
            1e-9,
        );
    }
}

/// Blanks some of the cells of some columns, at random.
fn blank(folder: &Folder, columns: &[usize], share: f64) {
    let (rng, text) = (&mut stream(5, "blanks", 0), folder.read("t.csv"));
    let line = |(at, line): (usize, &str)| {
        let cell =
            |(column, cell)| if at > 0 && columns.contains(&column) && rng.random_bool(share) { "" } else { cell };
        line.split(',').enumerate().map(cell).collect::<Vec<_>>().join(",") + "\n"
    };
    folder.write("t.csv", text.lines().enumerate().map(line).collect::<String>());
}

#[test]
fn with_missing_cells_the_average_agrees_with_enumeration() {
    let (folder, graphs) = (chain(3, 200), all_graphs(3));
    blank(&folder, &[0, 1], 0.4);
    let (found, scores) =
        (explored(&folder, "by = marginal", 1, 2), scores(&folder, &graphs, "marginal", "with precision = 0.03"));
    assert_agrees(&found["graph"], &graphs, &scores, 0.04);
    let text = folder.read("t.csv");
    folder.write(
        "t.csv",
        text.lines()
            .take(1)
            .chain(text.lines().skip(1).collect::<Vec<_>>().into_iter().rev())
            .collect::<Vec<_>>()
            .join("\n"),
    );
    assert_eq!(explored(&folder, "by = marginal", 1, 1)["graph"], found["graph"]);
}

#[test]
fn missing_cells_make_no_arcs_out_of_noise() {
    let (folder, rng) = (Folder::new(), &mut stream(4, "noise", 0));
    let mut row = || [(); 4].map(|()| ["a", "b", "c"][rng.random_range(0..3)]).join(",") + "\n";
    folder.write("t.csv", "v0,v1,v2,v3\n".to_owned() + &(0..400).map(|_| row()).collect::<String>());
    blank(&folder, &[1, 2], 0.5);
    let graph = &explored(&folder, "by = marginal", 1, 2)["graph"];
    assert!(items(&graph["arcs"]).iter().all(|arc| number(&arc["probability"]) < 0.25), "{graph}");
    let searched = folder.result(&format!("{DATA}save search(naive_bayes(), by = marginal) to \"g.dot\""));
    assert!(items(&searched["graph"]["arcs"]).is_empty(), "{searched}");
}

#[test]
fn a_kept_arc_wins_over_those_of_the_start() {
    let found = explored(&chain(3, 60), "by = marginal, keep = [(v2, v0)]", 1, 2);
    assert_near(&arc(&found["graph"], (2, 0)).0.into(), 1.0, 1e-9);
}

#[test]
fn by_the_supervised_score_the_average_agrees_with_enumeration() {
    let (folder, graphs) = (chain(3, 60), all_graphs(3));
    let found = explored(&folder, "by = supervised", 1, 2);
    assert_agrees(&found["graph"], &graphs, &scores(&folder, &graphs, "supervised", "with precision = 0.03"), 0.04);
    assert_eq!(found["choice"]["chains"]["converged"], true);
}

#[test]
fn the_stated_errors_are_those_of_repeated_seeds() {
    let folder = chain(6, 150);
    let runs: Vec<Value> = (0..12).map(|seed| explored(&folder, "by = marginal", seed, 2)).collect();
    let (mut spread, mut stated) = (0.0, 0.0);
    for pair in (0..6).flat_map(|a| (0..6).map(move |b| (a, b))) {
        let (probabilities, errors): (Vec<f64>, Vec<f64>) = runs.iter().map(|run| arc(&run["graph"], pair)).unzip();
        if mean(&probabilities) > 0.05 {
            (spread, stated) = (spread + variance(&probabilities), stated + mean(&errors).powi(2));
        }
    }
    assert!((0.65..1.2).contains(&(spread / stated).sqrt()), "{spread} {stated}");
    assert_eq!(explored(&folder, "by = marginal", 0, 1), runs[0]);
}

#[test]
fn a_chain_has_no_direction_and_is_drawn_without_one() {
    let folder = chain(2, 400);
    let graph = &explored(&folder, "by = marginal", 1, 2)["graph"];
    assert!(items(&graph["arcs"]).iter().all(|arc| arc["undirected"] == true));
    assert_eq!(folder.read("g.dot").matches("[dir=none, label=\"1.00\"").count(), 1);
    let ruled = explored(&folder, "by = marginal, forbid = [(v1, v0)]", 1, 2);
    assert!(ruled["graph"]["arcs"][0]["undirected"].is_null());
}

#[test]
fn every_verb_takes_the_average_and_a_saved_one_predicts_alike() {
    let folder = chain(4, 80);
    folder.write("t.csv", folder.read("t.csv") + "a,,b,a\nb,a,,\n");
    let run = folder.run(&format!(
        "{DATA}model m = explore(naive_bayes(), by = marginal)\nsave m by posterior to \"m.bnm\"\n\
         predict m, load(\"m.bnm\") on \"t.csv\" by posterior\nposterior m of v1 given v3 = a\nmost probable m given v0 = a\n\
         information m\neffects m by posterior\nsimulate m with rows = 3\nscore m by marginal\nevaluate m by posterior with folds = 2"
    ));
    assert_eq!(run["results"][1]["rows"], run["results"][2]["rows"]);
    assert!(has_code(&run["notes"], "explore-score"));
    assert!(folder.error(&format!("{DATA}posterior explore(additive())")).contains("logistic table"));
}

#[test]
fn on_many_variables_the_search_does_as_well_as_the_true_graph() {
    let truth = "model truth { for i in range(1, 30) { all[i - 1] -> all[i]; if i % 2 == 1 and i > 1 { all[i - 2] -> all[i] } } }";
    let result = chain(30, 1500).result(&format!(
        "{DATA}let all = [v0] + features\n{truth}\nscore search(naive_bayes(), by = marginal), truth by marginal"
    ));
    let [found, truth] = [0, 1].map(|at| number(&result["models"][at]["scores"]["marginal"]["value"]));
    assert!(found >= truth, "{found} {truth}");
}
