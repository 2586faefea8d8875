//! The `bnql` command, run as a user would run it.

mod browser;
mod commands;
mod init;
mod predict;
mod process;
mod report;
mod text;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

const TITANIC: &str = "data \"titanic.csv\"\ntarget survived\nmodel nb = naive_bayes()\n";

/// One query of each kind, on a small table.
const EVERY_QUERY: &str = r#"
model mix = average([nb, tan()], by = prequential)
posterior nb
supervised posterior nb
posterior mix given sex = female
estimate nb by ml, cml
score nb, tan() by marginal, supervised
predict nb on "titanic.csv" by posterior
evaluate nb, tan() by posterior with folds = 3
effects tan() by posterior
simulate nb with rows = 5
save mix to "mix.svg"
"#;

/// A scratch folder that holds the example tables.
struct Folder(TempDir);

struct Run {
    status: Option<i32>,
    out: String,
    err: String,
}

impl Folder {
    fn new() -> Self {
        let folder = Self(TempDir::new().unwrap());
        for table in ["titanic.csv", "vote.csv"] {
            fs::copy(Path::new(env!("CARGO_MANIFEST_DIR")).join("examples").join(table), folder.path(table)).unwrap();
        }
        folder
    }

    /// With `m.bn`, which runs `queries` on the Titanic table and calls naive Bayes `nb`.
    fn titanic(queries: &str) -> Self {
        Self::new().with("m.bn", format!("{TITANIC}{queries}\n"))
    }

    /// With `m.bn`, whose table has names and labels that would do harm as markup or control codes.
    fn hostile() -> Self {
        let header = format!("<script>alert(1)</script>,{},y\u{1b}[31m\n", "a very long name ".repeat(12).trim());
        let labels = ["\"\"\"><img src=x>\"", "=1+1\u{1b}]0;title\u{7}", "</svg>\u{202e}日本語"];
        let row = |row: usize| format!("{},{},{}\n", labels[row % 3], labels[row / 2 % 3], labels[row % 5 % 2]);
        let source = "data \"t.csv\"\ntarget `y\u{1b}[31m` # </pre><script>\nmodel m = naive_bayes()\n\
                      posterior m\nsupervised posterior m\neffects tan() by posterior\nevaluate m by posterior with folds = 2\n\
                      predict m on \"t.csv\" by posterior with explain = true\nsimulate m with rows = 20\n";
        Self::new().with("t.csv", header + &(0..60).map(row).collect::<String>()).with("m.bn", source)
    }

    /// With `m.bn`, in which the effect of a finely binned dose depends on the arm.
    fn doses() -> Self {
        let row = |row: usize| {
            let (dose, arm) = (row * 7 % 120, row / 120 % 2);
            format!(
                "{dose}.5,{},{}\n",
                ["placebo", "treated"][arm],
                ["no", "yes"][usize::from(row * 37 % 211 < 20 + dose * arm)]
            )
        };
        let source = "data \"t.csv\"\ntarget cured\nbin dose into 12\nmodel m { dose, arm -> cured }
            evaluate m by posterior with folds = 3, costs = (1, 3), subgroup = arm
            effects m by posterior\npredict m on \"t.csv\" by posterior with explain = true\n";
        Self::new()
            .with("t.csv", format!("dose,arm,cured\n{}", (0..2400).map(row).collect::<String>()))
            .with("m.bn", source)
    }

    fn with(self, name: &str, contents: impl AsRef<[u8]>) -> Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
        self
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(self.0.path()).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_bnql"));
        command.args(arguments).current_dir(self.0.path()).env_remove("COLUMNS").stdin(Stdio::null());
        command
    }

    /// Runs bnql with arguments that hold no spaces.
    fn run(&self, arguments: &str) -> Run {
        Run::of(&mut self.command(&arguments.split_whitespace().collect::<Vec<_>>()))
    }

    /// The page that `--report` writes for `m.bn`.
    fn report(&self) -> String {
        self.run("query m.bn --report r.html").exits(0);
        self.read("r.html")
    }
}

impl Run {
    fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { status: output.status.code(), out: text(output.stdout), err: text(output.stderr) }
    }

    #[track_caller]
    fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{}", self.err);
        self
    }

    #[track_caller]
    fn json(self) -> serde_json::Value {
        serde_json::from_str(&self.exits(0).out).unwrap()
    }
}

/// Asserts that the parts occur in this order, taking any run of white space for one space.
#[track_caller]
fn assert_in_order(text: &str, parts: &[&str]) {
    let flat = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let mut rest = flat.as_str();
    for part in parts {
        rest = rest.split_once(part).unwrap_or_else(|| panic!("{part:?} is missing or out of order in:\n{text}")).1;
    }
}
