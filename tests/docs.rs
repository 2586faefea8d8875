//! Runs every `bn` block of the README and the manual, and every example.
//!
//! The blocks of one page run in order, in a scratch copy of `examples/`. A block fenced with `file=NAME` is saved
//! under that name for the later ones.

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
    file: Option<String>,
    text: String,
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
            file: info.split_whitespace().find_map(|word| word.strip_prefix("file=")).map(String::from),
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

/// What bnql said, if it failed.
fn failure(folder: &Path, command: &str, file: &str) -> Option<String> {
    let output = Command::new(env!("CARGO_BIN_EXE_bnql")).args([command, file]).current_dir(folder).output().unwrap();
    (!output.status.success()).then(|| String::from_utf8_lossy(&output.stderr).into_owned())
}

#[test]
fn every_block_of_the_manual_runs() {
    let (mut failures, mut count) = (Vec::new(), 0);
    for page in files("", "md").into_iter().chain(files("docs", "md")) {
        let folder = copy_of_examples();
        for block in blocks(&fs::read_to_string(&page).unwrap()) {
            let Some(name) = block.file.or((block.language == "bn").then(|| "block.bn".into())) else { continue };
            fs::write(folder.path().join(&name), block.text).unwrap();
            if block.language == "bn" {
                count += 1;
                let said = failure(folder.path(), "query", &name);
                failures.extend(said.map(|said| format!("{}:{}\n{said}", page.display(), block.line)));
            }
        }
    }
    assert!(count > 0 && failures.is_empty(), "{} of {count} blocks failed:\n{}", failures.len(), failures.join("\n"));
}

#[test]
fn every_example_runs() {
    let (examples, mut failures) = (files("examples", "bn"), Vec::new());
    for example in &examples {
        let command = if fs::read_to_string(example).unwrap().contains(SLOW) { "check" } else { "query" };
        let name = example.file_name().unwrap().to_str().unwrap();
        failures.extend(failure(copy_of_examples().path(), command, name).map(|said| format!("{name}\n{said}")));
    }
    assert!(!examples.is_empty() && failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn blocks_are_found_with_their_names_and_not_inside_other_blocks() {
    let found = blocks("text\n```bn file=a.bn\ntarget y\n```\n````text\n```bn\n```\n````\n");
    assert_eq!(
        found[0],
        Block { line: 2, language: "bn".into(), file: Some("a.bn".into()), text: "target y\n".into() }
    );
    assert_eq!((found.len(), found[1].language.as_str()), (2, "text"));
}
