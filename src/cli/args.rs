//! The arguments. Their doc comments are the `--help` text.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum, ValueHint, value_parser};

/// Bayesian network classifiers: fit, compare and use them on a table of labels and measurements.
#[derive(Parser)]
#[command(name = "bnql", version, after_help = FIRST_STEPS)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

const FIRST_STEPS: &str = "From a table to a report:
  bnql init table.csv --target outcome
  bnql query table.bn --report table.html";

#[derive(Subcommand)]
pub enum Command {
    /// Run the queries of a model file
    Query(Query),
    /// Score a table with a saved fit
    Predict(Predict),
    /// Check a model file without running it, and show how its table is read
    Check(Check),
    /// Lay out model files in the standard style
    Fmt(Fmt),
    /// Write a first model file for a table
    Init(Init),
    /// List the families of the standard library, or show one
    Families {
        /// The family to show, with its source
        name: Option<String>,
    },
    /// Serve an editor, by the language server protocol on standard input and output
    Lsp {
        /// Some editors pass this, and it changes nothing
        #[arg(long, hide = true)]
        stdio: bool,
    },
    /// Print a script that completes bnql's arguments in a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

#[derive(Args)]
pub struct Query {
    #[command(flatten)]
    pub check: Check,
    /// How to print the results
    #[arg(long, value_enum, default_value_t = Format::Text)]
    pub format: Format,
    /// The seed of every random choice
    #[arg(long, value_name = "N", default_value_t = crate::Settings::default().seed)]
    pub seed: u64,
    #[command(flatten)]
    pub threads: Threads,
    /// Also write the results as one self-contained web page
    #[arg(long, value_name = "PAGE.html", value_hint = ValueHint::FilePath)]
    pub report: Option<PathBuf>,
}

#[derive(Args)]
pub struct Check {
    /// The model file
    #[arg(value_hint = ValueHint::FilePath)]
    pub file: PathBuf,
    /// Read this table instead of the one in the `data` statement
    #[arg(long, value_name = "TABLE", value_hint = ValueHint::FilePath)]
    pub data: Option<PathBuf>,
    #[command(flatten)]
    pub manner: Manner,
}

#[derive(Args)]
pub struct Threads {
    /// How many threads to use; the results do not depend on it [default: one for each core]
    #[arg(long = "threads", value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    pub count: Option<u16>,
}

/// How much a command says, and what it lets pass.
#[derive(Args)]
pub struct Manner {
    /// Print long tables and labels in full
    #[arg(long)]
    pub full: bool,
    /// Exit with status 1 if there is any warning
    #[arg(long)]
    pub strict: bool,
    /// Hide progress and notes; warnings and errors still show
    #[arg(long, short)]
    pub quiet: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    /// Tables for people
    Text,
    /// One document for programs
    Json,
}

#[derive(Args)]
pub struct Predict {
    /// The fit, as `save … to "FIT.bnm"` wrote it
    #[arg(value_name = "FIT.bnm", value_hint = ValueHint::FilePath)]
    pub fit: PathBuf,
    /// The rows to score, or - for standard input
    #[arg(value_hint = ValueHint::FilePath)]
    pub table: PathBuf,
    /// Write the rows to this CSV file
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub to: Option<PathBuf>,
    /// How to print the results [default: text on a terminal or with --to, and otherwise csv]
    #[arg(long, value_enum)]
    pub format: Option<RowFormat>,
    /// Use the ordinary posterior that a supervised fit also holds [default: the fit as it was saved]
    #[arg(long, value_name = "FIT", value_parser = ["supervised", "posterior", "cml", "ml"])]
    pub by: Option<String>,
    /// What each credible interval holds, or none, which is faster [default: 0.9]
    #[arg(long, value_name = "SHARE", value_parser = interval)]
    pub interval: Option<String>,
    /// The class that --threshold, --costs and --prevalence are about. The last two take the second of two by default
    #[arg(long, value_name = "CLASS")]
    pub positive: Option<String>,
    /// Predict the positive class from this probability up
    #[arg(long, value_name = "SHARE", value_parser = share, requires = "positive", conflicts_with = "costs")]
    pub threshold: Option<f64>,
    /// The costs of a false positive and of a false negative, which set the threshold
    #[arg(long, value_name = "FP,FN", value_parser = costs)]
    pub costs: Option<(f64, f64)>,
    /// Move the positive class's share from that of the training rows to this one
    #[arg(long, value_name = "SHARE", value_parser = share)]
    pub prevalence: Option<f64>,
    /// List each row's strongest features
    #[arg(long)]
    pub explain: bool,
    /// Use this many of the fit's draws [default: 512]
    #[arg(long, value_name = "N")]
    pub draws: Option<usize>,
    #[command(flatten)]
    pub threads: Threads,
    #[command(flatten)]
    pub manner: Manner,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum RowFormat {
    /// Tables for people
    Text,
    /// One document for programs
    Json,
    /// The rows alone, as --to writes them
    Csv,
}

fn share(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|&share| share > 0.0 && share < 1.0)
        .ok_or("give a number above 0 and below 1, such as 0.05")
}

fn interval(text: &str) -> Result<String, &'static str> {
    if text == "none" { Ok(text.into()) } else { share(text).map(|share| share.to_string()) }
}

fn costs(text: &str) -> Result<(f64, f64), &'static str> {
    let cost = |text: &str| text.trim().parse().ok().filter(|cost: &f64| cost.is_finite() && *cost > 0.0);
    let pair = text.trim_matches(['(', ')']).split_once(',').and_then(|(first, second)| cost(first).zip(cost(second)));
    pair.ok_or("give two numbers above 0, such as 1,5")
}

#[derive(Args)]
pub struct Fmt {
    /// The model files, which are rewritten in place
    #[arg(required = true, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub files: Vec<PathBuf>,
    /// Change nothing; name the files that would change, and exit with status 1 if there are any
    #[arg(long)]
    pub check: bool,
}

#[derive(Args)]
pub struct Init {
    /// The table: CSV, TSV, Parquet, xlsx or ARFF
    #[arg(value_hint = ValueHint::FilePath)]
    pub table: PathBuf,
    /// The column to predict
    #[arg(long, value_name = "COLUMN")]
    pub target: String,
    /// The model file to write [default: the table's name with .bn, in the current folder]
    #[arg(long, short, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub output: Option<PathBuf>,
}
