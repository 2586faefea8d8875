//! Runs every `bn` block of the README and the manual, and every example.
//!
//! The blocks of one page run in order, in a scratch copy of `examples/`. A block fenced with `file=NAME` is saved
//! under that name for the later ones. A `text` block is an excerpt of what the last `bn` block printed, or with
//! `of=COMMAND:FILE` of what that command prints, and must match it. Sampled numbers vary between processors, so the
//! fence may give their Monte Carlo slack: with `within=0.05`, a number with a decimal point may be off by 5% of
//! itself, or by one in its last digit. A `text` block that is no output is fenced with `verbatim`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

/// An example that says this in a comment is checked but not run.
const SLOW: &str = "takes minutes";

#[derive(Debug, PartialEq)]
struct Block {
    line: usize,
    language: String,
    /// The fence's words after the language.
    options: Vec<String>,
    text: String,
}

impl Block {
    fn option(&self, name: &str) -> Option<&str> {
        self.options.iter().find_map(|word| word.strip_prefix(name))
    }
}

fn blocks(page: &str) -> Vec<Block> {
    let mut lines = page.lines().zip(1..);
    let mut blocks = Vec::new();
    while let Some((opening, line)) = lines.find(|(text, _)| text.trim_start().starts_with("```")) {
        let info = opening.trim_start().trim_start_matches('`');
        let fence = opening.trim_start().strip_suffix(info).unwrap();
        let body = lines.by_ref().take_while(|(text, _)| text.trim() != fence);
        blocks.push(Block {
            line,
            language: info.split_whitespace().next().unwrap_or_default().into(),
            options: info.split_whitespace().skip(1).map(String::from).collect(),
            text: body.map(|(text, _)| format!("{text}\n")).collect(),
        });
    }
    blocks
}

fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn files(folder: &str, extension: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(project(folder)).unwrap().map(|entry| entry.unwrap().path());
    let mut paths: Vec<_> = paths.filter(|path| path.extension().is_some_and(|end| end == extension)).collect();
    paths.sort();
    paths
}

fn copy_of_examples() -> TempDir {
    let folder = TempDir::new().unwrap();
    for entry in fs::read_dir(project("examples")).unwrap().map(Result::unwrap).filter(|entry| entry.path().is_file()) {
        fs::copy(entry.path(), folder.path().join(entry.file_name())).unwrap();
    }
    folder
}

/// What bnql printed, or what it said if it failed.
fn printed(folder: &Path, command: &str, file: &str) -> Result<String, String> {
    let mut bnql = Command::new(env!("CARGO_BIN_EXE_bnql"));
    let output = bnql.args([command, file]).env("COLUMNS", "100").current_dir(folder).output().unwrap();
    let [out, said] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    if output.status.success() { Ok(said + &out) } else { Err(said) }
}

/// The words and numbers of some text, without the bars, dots and punctuation around them.
fn tokens(text: &str) -> Vec<String> {
    let spaced = text.replace('−', "-").replace("-0.", " -0.");
    let words =
        spaced.split(|c: char| !c.is_alphanumeric() && !"._-".contains(c)).map(|word| word.trim_end_matches('.'));
    words.filter(|word| !word.is_empty()).map(String::from).collect()
}

/// The lines of an excerpt that hold a digit, and that the output does not bear out.
fn misquoted<'a>(excerpt: &'a str, output: &str, within: Option<f64>) -> Vec<&'a str> {
    let output = tokens(output);
    let agree = |(quoted, found): (&String, &String)| match (quoted.parse::<f64>(), found.parse::<f64>(), within) {
        (Ok(a), Ok(b), Some(share)) if let Some((_, decimals)) = quoted.split_once('.') => {
            let last_digits = |number: f64| number * 10_f64.powi(decimals.len() as i32);
            (a - b).abs() <= share * a.abs() || last_digits(a - b).abs() < 1.0 + 1e-6
        }
        _ => quoted == found,
    };
    let is_there = |line: &str| {
        let quoted = tokens(line);
        output.windows(quoted.len()).any(|found| quoted.iter().zip(found).all(agree))
    };
    excerpt.lines().filter(|line| line.contains(|c: char| c.is_ascii_digit()) && !is_there(line)).collect()
}

fn faults_of(page: &Path) -> Vec<String> {
    let (folder, mut faults, mut last) = (copy_of_examples(), Vec::new(), Ok(String::new()));
    for block in blocks(&fs::read_to_string(page).unwrap()) {
        let place = format!("{}:{}", page.display(), block.line);
        if let Some(name) = block.option("file=").or((block.language == "bn").then_some("block.bn")) {
            fs::write(folder.path().join(name), &block.text).unwrap();
            if block.language == "bn" {
                last = printed(folder.path(), "query", name);
                faults.extend(last.as_ref().err().map(|said| format!("{place}\n{said}")));
            }
        } else if block.language == "text" && block.option("verbatim").is_none() {
            let command = block.option("of=").and_then(|of| of.split_once(':'));
            let output = command.map_or(last.clone(), |(command, file)| printed(folder.path(), command, file));
            let output = output.unwrap_or_else(|said| said);
            let wrong = misquoted(&block.text, &output, block.option("within=").map(|slack| slack.parse().unwrap()));
            faults.extend(
                (!wrong.is_empty()).then(|| format!("{place} has\n{}\nbut bnql printed\n{output}", wrong.join("\n"))),
            );
        }
    }
    faults
}

#[test]
fn every_block_of_the_manual_runs_and_prints_what_is_quoted() {
    let pages = [files("", "md"), files("docs", "md")].concat();
    let faults: Vec<String> = pages.iter().flat_map(|page| faults_of(page)).collect();
    assert!(pages.len() > 10 && faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn an_excerpt_may_differ_only_by_its_slack() {
    let output = "  nb   -54.07 ± 0.05  ███  best\n  odds 0.52\n  435 rows";
    assert!(misquoted("nb -54.12 ± 0.04 ██ best\n…\nodds 0.53\n435 rows", output, Some(0.001)).is_empty());
    assert_eq!(misquoted("nb -54.13\nnb -54.07 ± 0.03\nodds 0.54", output, Some(0.001)).len(), 3);
    assert_eq!(misquoted("odds 1.02\nodds 0.60\n436 rows", output, Some(0.2)), ["odds 1.02", "436 rows"]);
    assert_eq!(misquoted("nb -54.08 ± 0.05\ntan -54.07\nodds 0.52", output, None).len(), 2);
}

#[test]
fn every_example_runs() {
    let (examples, mut failures) = (files("examples", "bn"), Vec::new());
    for example in &examples {
        let command = if fs::read_to_string(example).unwrap().contains(SLOW) { "check" } else { "query" };
        let name = example.file_name().unwrap().to_str().unwrap();
        failures.extend(printed(copy_of_examples().path(), command, name).err().map(|said| format!("{name}\n{said}")));
    }
    assert!(!examples.is_empty() && failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn blocks_are_found_with_their_names_and_not_inside_other_blocks() {
    let found = blocks("text\n```bn file=a.bn\ntarget y\n```\n````text\n```bn\n```\n````\n");
    assert_eq!(
        found[0],
        Block { line: 2, language: "bn".into(), options: vec!["file=a.bn".into()], text: "target y\n".into() }
    );
    assert_eq!((found.len(), found[1].language.as_str()), (2, "text"));
}
