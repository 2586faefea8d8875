//! `predict`, `evaluate`, `effects`, scorecards and evidence queries, from source text to results and files.

mod effects;
mod evaluate;
mod evidence;
mod new_rows;
mod scorecard;
mod validation;

use bnql::results::Report;
use bnql::{Program, Settings};
use serde_json::Value;

const VOTE: &str = include_str!("../../examples/vote.csv");

/// A scratch folder in which sources run.
struct Folder(tempfile::TempDir);

impl Folder {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        files.iter().for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
        Self(folder)
    }

    fn try_run(&self, source: &str, threads: usize) -> bnql::Result<Report> {
        let mut settings = Settings::default();
        settings.threads = Some(threads);
        Program::compile(self.0.path().join("model.bn"), source, None)?.run(&settings)
    }

    /// The report as JSON.
    fn run(&self, source: &str) -> Value {
        serde_json::to_value(self.try_run(source, 2).unwrap_or_else(|error| panic!("{error}"))).unwrap()
    }

    fn error(&self, source: &str) -> String {
        self.try_run(source, 2).expect_err("the run should fail").to_string()
    }

    /// The lines of a CSV file without quoted cells, header first.
    fn csv(&self, name: &str) -> Vec<Vec<String>> {
        let text = std::fs::read_to_string(self.0.path().join(name)).unwrap();
        text.lines().map(|line| line.split(',').map(String::from).collect()).collect()
    }
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is not a number"))
}

#[track_caller]
fn assert_near(value: &Value, expected: f64) {
    assert!((number(value) - expected).abs() < 1e-10, "{value} is not {expected}");
}

/// The texts of the warnings and notes that have this code.
fn messages<'a>(report: &'a Value, code: &str) -> Vec<&'a str> {
    let all = ["warnings", "notes"].into_iter().flat_map(|kind| report[kind].as_array().unwrap());
    all.filter(|message| message["code"] == code).map(|message| message["message"].as_str().unwrap()).collect()
}
