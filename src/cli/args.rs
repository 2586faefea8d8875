//! The arguments. Their doc comments are the `--help` text.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum, ValueHint, value_parser};

/// Bayesian network classifiers: fit, compare and use them on a table of mostly categorical data.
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
    #[arg(long, value_name = "N", default_value_t = bnql::Settings::default().seed)]
    pub seed: u64,
    /// How many threads to use; the results do not depend on it [default: one for each core]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,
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
    /// The table: CSV, TSV, xlsx or ARFF
    #[arg(value_hint = ValueHint::FilePath)]
    pub table: PathBuf,
    /// The column to predict
    #[arg(long, value_name = "COLUMN")]
    pub target: String,
    /// The model file to write [default: the table's name with .bn, in the current folder]
    #[arg(long, short, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub output: Option<PathBuf>,
}
