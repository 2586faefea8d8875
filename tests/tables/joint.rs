//! One fit, one distribution: every query on a random small model agrees with that model's table of all combinations.

use std::collections::BTreeMap;

use bnql_base::random::{Stream, stream};
use rand::RngExt;
use serde_json::Value;

use crate::{Folder, assert_near, has_code, items};

const NAMES: [&str; 4] = ["a", "b", "c", "y"];
const MISSING: &str = "(missing)";

/// Each with the slack for `most probable`, which reads mean tables, and so is exact only where none is sampled.
const MODELS: [(&str, f64); 12] = [
    ("= naive_bayes()", 1e-9),
    ("= tan()", 0.01),
    ("= latent_class(2)", 0.05),
    ("= average([naive_bayes(), naive_bayes(xs = [a])], by = equal, joint = true)", 1e-9),
    ("= additive()", 1e-6),
    ("= auto()", 1e-6),
    ("= boosted(depth = 3)", 1e-5),
    ("= stack([additive(), boosted()])", 1e-5),
    ("= stack([naive_bayes(), average([tan(), additive()], by = equal)])", 1e-5),
    ("{ logistic y given a * b, linear(c) }", 1e-6),
    ("{ additive(xs = [a, c]); b -> a }", 1e-6),
    ("{ additive(); table b { b0 = 0.3, b1 = 0.7 } }", 1e-6),
];

/// Dependent features with missing cells, whose being missing depends on another feature and tells of the class.
fn random_table(rng: &mut Stream) -> String {
    let (classes, strength) = (rng.random_range(2..4), rng.random_range(0.5..0.9));
    let row = |_| {
        let c: usize = rng.random_range(0..6);
        let mut near =
            |state: usize, size| if rng.random_bool(strength) { state % size } else { rng.random_range(0..size) };
        let a = near(c / 2, 3);
        let b = near(a, 2);
        let y = near(a + b, classes);
        let [lacks_a, lacks_c] =
            [0.05 + 0.3 * f64::from(y == 0), 0.05 + 0.4 * b as f64].map(|rate| rng.random_bool(rate));
        let cell = |text: String, is_missing| if is_missing { String::new() } else { text };
        format!("{},b{b},{},y{y}\n", cell(format!("a{a}"), lacks_a), cell(c.to_string(), lacks_c))
    };
    format!("a,b,c,y\n{}", (0..250).map(row).collect::<String>())
}

/// The probability of each combination of the four variables' states.
struct Joint(Vec<([String; 4], f64)>);

impl Joint {
    fn given(&self, holds: impl Fn(&[String; 4]) -> bool) -> Self {
        let kept = || self.0.iter().filter(|(states, _)| holds(states));
        let total: f64 = kept().map(|cell| cell.1).sum();
        Self(kept().map(|(states, probability)| (states.clone(), probability / total)).collect())
    }

    fn marginal(&self, axes: &[usize]) -> BTreeMap<Vec<&str>, f64> {
        let mut sums = BTreeMap::new();
        for (states, probability) in &self.0 {
            *sums.entry(axes.iter().map(|&axis| &*states[axis]).collect()).or_default() += probability;
        }
        sums
    }

    fn entropy(&self, axes: &[usize]) -> f64 {
        self.marginal(axes).values().filter(|&&p| p > 0.0).map(|p| -p * p.ln()).sum()
    }

    #[track_caller]
    fn assert_marginals(&self, answer: &Value) {
        for line in items(&answer["probabilities"]) {
            let (axis, state) = (axis(&line["variable"]), line["state"].as_str().unwrap());
            assert_near(&line["mean"], self.marginal(&[axis]).get(&vec![state]).copied().unwrap_or(0.0), 1e-6);
        }
    }
}

fn axis(name: &Value) -> usize {
    NAMES.iter().position(|own| name == own).unwrap()
}

fn check(folder: &Folder, slack: f64) {
    let ask = |query: &str| folder.result(&format!("model m = load(\"m.bnm\")\n{query}"));
    let cell = |cell: &Value| {
        (NAMES.map(|name| cell["states"][name].as_str().unwrap().into()), cell["mean"].as_f64().unwrap())
    };
    let whole = Joint(
        items(&ask("posterior m of a, b, c, y with joint = true, interval = none")["joint"]).iter().map(cell).collect(),
    );
    assert!((whole.0.iter().map(|cell| cell.1).sum::<f64>() - 1.0).abs() < 1e-6);
    // A network of cells has no such state, and sums a missing cell out.
    let tells_missing = whole.marginal(&[0]).contains_key(&vec![MISSING]);
    let lacks_a = |states: &[String; 4]| !tells_missing || states[0] == MISSING;

    let posterior = |rest: &str| ask(&format!("posterior m of {rest} with interval = none"));
    whole.assert_marginals(&posterior("a, b, c, y"));
    whole.given(|it| it[1] == "b1").assert_marginals(&posterior("a, c, y given b = b1"));
    whole.given(|it| it[3] == "y0" && it[2] == "4").assert_marginals(&posterior("a, b given y = y0, c = 4"));
    whole.given(|it| it[0] != "a0" && it[0] != MISSING).assert_marginals(&posterior("a, c, y given a != a0"));
    whole.given(|it| it[0] == "a2").assert_marginals(&posterior("b, y given a != a0, a != a1"));
    whole.given(|it| it[3] != "y1").assert_marginals(&posterior("c, y given y != y1"));
    whole.given(lacks_a).assert_marginals(&posterior("c, y given a = \"(missing)\""));

    let seen = whole.given(|it| it[1] == "b0");
    for of in [0, 3] {
        for line in
            items(&ask(&format!("information m of {} given b = b0 with interval = none", NAMES[of]))["variables"])
        {
            if let Some(other) = NAMES.iter().position(|name| line["variable"] == *name) {
                assert_near(
                    &line["information"],
                    seen.entropy(&[of]) + seen.entropy(&[other]) - seen.entropy(&[of, other]),
                    1e-6,
                );
            }
        }
    }
    let best = seen.marginal(&[0, 2, 3]).into_values().fold(0.0, f64::max);
    assert_near(&ask("most probable m of a, c, y given b = b0")["probability"], best, slack);

    let assert_predicted = |table: &str, expected: Joint| {
        folder.write("new.csv", table);
        let report = folder.run("predict load(\"m.bnm\") on \"new.csv\" by posterior with draws = 256");
        // Past a few dozen ways to fill a row, `predict` takes a sample of them, and states an error of 0.03.
        let (found, is_sampled) = (&report["results"][0], has_code(&report["notes"], "sampled-completions"));
        assert!(!is_sampled || table.starts_with("b,id"));
        for (class, probability) in expected.marginal(&[3]) {
            assert_near(
                &found["rows"][0]["probabilities"][class[0]]["mean"],
                probability,
                if is_sampled { 0.03 } else { 1e-5 },
            );
        }
    };
    assert_predicted("a,b,c\na1,b0,5\n", seen.given(|it| it[0] == "a1" && it[2] == "5"));
    assert_predicted("a,b,c\n,b0,2\n", seen.given(|it| lacks_a(it) && it[2] == "2"));
    assert_predicted("a,c\na1,70\n", whole.given(|it| it[0] == "a1" && it[2] == "5"));
    assert_predicted("b,id\nb0,7\n", seen);

    // Pearson's statistic, which is near its degrees of freedom if the rows follow the table.
    const ROWS: f64 = 20_000.0;
    let mut counts = BTreeMap::<Vec<&str>, f64>::new();
    let simulated = ask(&format!("simulate m with rows = {ROWS}"));
    for row in items(&simulated["rows"]) {
        let states = items(row).iter().map(|cell| cell.as_str().filter(|text| !text.is_empty()).unwrap_or(MISSING));
        *counts.entry(states.collect()).or_default() += 1.0;
    }
    let expected = whole.marginal(&[0, 1, 2, 3]);
    assert!(counts.keys().all(|states| expected.contains_key(states)));
    let term = |(states, p): (&Vec<&str>, &f64)| (counts.get(states).unwrap_or(&0.0) - ROWS * p).powi(2) / (ROWS * p);
    let (statistic, freedom) = (expected.iter().map(term).sum::<f64>(), expected.len() as f64 - 1.0);
    assert!(statistic < freedom + 4.5 * (2.0 * freedom).sqrt(), "{statistic} on {freedom} degrees of freedom");
}

#[test]
fn every_query_reads_one_joint_distribution() {
    for (seed, (model, slack)) in MODELS.iter().cycle().take(2 * MODELS.len()).enumerate() {
        let folder = Folder::new();
        folder.write("t.csv", random_table(&mut stream(seed as u64, "joint", 0)));
        println!("seed {seed}: model m {model}");
        folder.run(&format!(
            "data \"t.csv\"\ntarget y\nmodel m {model}\nsave m by posterior with draws = 256 to \"m.bnm\""
        ));
        check(&folder, *slack);
    }
}
