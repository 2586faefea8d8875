//! The queries that report, draw from and keep a model's tables.

mod analyst;
mod derived;
mod functions;
mod graphs;
mod joint;
mod logistic;
mod posterior;
mod reasoning;
mod saved;
mod simulate;
mod stacks;
mod weights;

use std::fs;

use bnql::{Program, Settings};
use serde_json::Value;
use tempfile::TempDir;

/// Declares a table in which x is `a` 6 times and `b` twice when y is `no`, and once and 3 times when y is `yes`.
const SMALL: &str = "data \"small.csv\" with count = n\ntarget y\n";
const IRIS: &str = "data \"iris.csv\"\ntarget species\n";

/// A scratch folder that holds those two tables.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(TempDir::new().unwrap());
        folder.write("small.csv", "x,y,n\na,no,6\nb,no,2\na,yes,1\nb,yes,3\n");
        folder.write("iris.csv", include_str!("../../examples/iris.csv"));
        folder
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn has(&self, name: &str) -> bool {
        self.0.path().join(name).exists()
    }

    fn try_run(&self, source: &str, seed: u64, threads: usize) -> bnql::Result<Value> {
        let mut settings = Settings::default();
        (settings.seed, settings.threads) = (seed, Some(threads));
        let report = Program::compile(self.0.path().join("model.bn"), source, None)?.run(&settings)?;
        Ok(serde_json::to_value(report).unwrap())
    }

    /// The JSON of a run.
    fn run(&self, source: &str) -> Value {
        self.try_run(source, 1, 2).unwrap_or_else(|error| panic!("{error}"))
    }

    /// The first result of a run.
    fn result(&self, source: &str) -> Value {
        self.run(source)["results"][0].take()
    }

    fn error(&self, source: &str) -> String {
        self.try_run(source, 1, 2).unwrap_err().to_string()
    }
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap()
}

fn has_code(messages: &Value, code: &str) -> bool {
    items(messages).iter().any(|message| message["code"] == code)
}

#[track_caller]
fn assert_near(found: &Value, expected: f64, tolerance: f64) {
    assert!((found.as_f64().unwrap() - expected).abs() <= tolerance, "{found} is not {expected} ± {tolerance}");
}
