//! Exported SQL in real databases: `cargo test --test cli -- --ignored sql::`.
//!
//! It needs `python3` with the package `duckdb`, or another Python named in `PYTHON`.

use std::env;
use std::process::Command;

use serde_json::Value;

use crate::{Folder, Run};

const ENGINES: [&str; 3] = ["sqlite", "sqlite-text", "duckdb"];
const HEADER: &str = "id,\"it's \"\"odd\"\"\",order,dose; --,smokes,grade,y";
const LABELS: [&str; 4] = ["O'Brien", "\"say \"\"hi\"\"\"", "'); DROP TABLE new_rows; --", "Éclair"];
const CLASSES: [&str; 6] = ["won't", "\"\"\"will\"\"\"", "c", "d", "e", "f"];

fn training(classes: usize) -> String {
    let row = |row: usize| {
        let (label, order, dose, smokes) = (row % 4, row * 7 % 3, row * 13 % 101, row / 5 % 2);
        let class = (label + order * smokes + dose / 40 + row * row % 7 / 4) / 2 % classes;
        let cells = (LABELS[label], ["a", "b", "c"][order], dose as f64 / 10.0 - 3.0, ["no", "yes"][smokes]);
        format!(
            "r{row},{},{},{},{},{},{}\n",
            cells.0,
            cells.1,
            cells.2,
            cells.3,
            row / 3 % 3 + 1,
            CLASSES[(class + row / 97) % classes]
        )
    };
    format!("{HEADER}\n{}", (0..600).map(row).collect::<String>())
}

/// Full rows, values on and beside the cut points, other spellings, and then missing cells and labels never seen.
fn new_rows() -> String {
    let mut lines: Vec<String> = training(2).lines().take(60).map(String::from).collect();
    lines.extend(
        [
            "s1,O'Brien,a,-1,yes,1,",
            "s2,O'Brien,a,-1.0000001,yes,1,",
            "s3,o'brien,B,2.5,no,2.0,",
            "s4,Éclair,c,1e-05,no,3,",
            "h1,,a,0.5,yes,1,",
            "h2,stranger,a,0.5,yes,1,",
            "h3,O'Brien,b,,no,2,",
            "h4,O'Brien,z,4,,7,",
        ]
        .map(String::from),
    );
    lines.join("\n") + "\n"
}

/// The largest gap to `predict` in any engine, for each new row.
fn gaps(classes: usize, model: &str) -> Vec<f64> {
    let source = format!(
        "data \"t.csv\"\ntarget y\nbin `dose; --` at -1, 2.5\nsave {model} to \"m.sql\"\npredict {model} on \"new.csv\""
    );
    let folder = Folder::new().with("t.csv", training(classes)).with("new.csv", new_rows()).with("m.bn", source);
    let prediction = folder.run("query m.bn --format json").json()["results"][1].take();
    let expected = prediction["rows"].as_array().unwrap();
    let mut gaps = vec![0.0; expected.len()];
    for engine in ENGINES {
        let mut python = Command::new(env::var_os("PYTHON").unwrap_or("python3".into()));
        python.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/run_sql.py")).arg(engine);
        let found = Run::of(python.args([folder.path("new.csv"), folder.path("m.sql")])).json();
        let (columns, rows) = (found["columns"].as_array().unwrap(), found["rows"].as_array().unwrap());
        assert_eq!((rows.len(), &columns[1]), (expected.len(), &Value::from("it's \"odd\"")));
        assert!(classes > 4 || columns.len() == 7 + classes, "{columns:?}");
        for ((row, expected), gap) in rows.iter().zip(expected).zip(&mut gaps) {
            for (class, summary) in expected["probabilities"].as_object().unwrap() {
                let column = columns.iter().position(|name| *name == format!("p_{class}")).unwrap();
                *gap = f64::max(*gap, (row[column].as_f64().unwrap() - summary["mean"].as_f64().unwrap()).abs());
            }
        }
    }
    gaps
}

/// The ordinary posterior of naive Bayes is exactly a sum of look-ups, missing cells included.
#[test]
#[ignore = "needs Python with DuckDB"]
fn databases_give_the_probabilities_of_predict() {
    for classes in [2, 3, 6] {
        let gaps = gaps(classes, "naive_bayes() by posterior");
        assert!(gaps.iter().all(|&gap| gap < 1e-3), "{classes} classes: {gaps:?}");
    }
    let pairs = gaps(2, "tan() by posterior");
    assert!(pairs[..63].iter().all(|&gap| gap < 1e-3), "{pairs:?}");
}

#[test]
#[ignore = "needs Python with DuckDB"]
fn a_logistic_model_is_scored_within_the_promised_gap() {
    for (classes, model) in [(2, "additive()"), (3, "auto()")] {
        let gaps = gaps(classes, model);
        assert!(
            gaps[..63].iter().sum::<f64>() / 63.0 < 0.005 && gaps.iter().all(|&gap| gap < 0.1),
            "{model}: {gaps:?}"
        );
    }
}
