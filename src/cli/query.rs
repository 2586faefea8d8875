//! `bnql query` and `bnql check`.

use std::path::Path;

use bnql_files::write::WholeFile;

use crate::language::Verb;
use crate::report::document::Block;
use crate::report::numbers::counted;
use crate::report::page;
use crate::report::sections::data;
use crate::{Data, Program, Settings};

use super::args::{Check, Format, Query};
use super::console::Stdout;
use super::failure::Failure;
use super::paths::same_file;
use super::session::{Output, Session};

fn open(arguments: &Check) -> Result<Session<'_>, Failure> {
    let Check { file, data, manner } = arguments;
    Session::open(manner, &format!("reading {}", file.display()), || Program::open(file, data.clone().map(Data::file)))
}

pub fn check(arguments: &Check) -> Result<(), Failure> {
    let session = open(arguments)?;
    let mut blocks = Vec::new();
    if let Some(table) = session.program.table() {
        blocks.extend(data::summary(&table));
        blocks.push(data::columns(&table, session.medium()));
    }
    let queries = counted(session.program.query_count(), "query");
    blocks.push(Block::Text(format!("No errors in {}, which has {queries}.", arguments.file.display())));
    session.text(Stdout::new(true)).write(&blocks)?;
    session.judge()
}

pub fn query(arguments: &Query) -> Result<(), Failure> {
    let mut session = open(&arguments.check)?;
    let program = &session.program;
    let page = arguments.report.as_deref().map(|path| create_page(path, program)).transpose()?;
    // A reader that leaves early ends the run, unless the run has more to give than its output.
    let out = Stdout::new(page.is_some() || arguments.check.manner.strict || outputs(program).next().is_some());
    let output = match arguments.format {
        Format::Json => Output::Json(out),
        Format::Text => {
            if program.query_count() == 0 {
                session.messages.inform("The file has no queries; add one, such as `evaluate naive_bayes()`");
            }
            let mut text = session.text(out);
            // A lone `simulate` prints nothing but CSV, so that it can be sent to a file.
            if let Some(table) = program.table().filter(|_| !only_prints_rows(program)) {
                text.write(&data::summary(&table))?;
            }
            Output::Text(text)
        }
    };
    let mut settings = Settings::default();
    (settings.seed, settings.threads) = (arguments.seed, arguments.threads.count.map(usize::from));
    let report = session.run(&settings, output)?;
    if let Some((file, path)) = page.zip(arguments.report.as_ref()) {
        let name = arguments.check.file.file_name().unwrap_or_default().to_string_lossy();
        file.fill(&page::write(&report, &session.preview, &name, &session.program.source))?;
        session.messages.inform(&format!("Wrote the report to {}", path.display()));
    }
    session.judge()
}

/// Starts the report's file now, so that a long run cannot end with nowhere to put it.
fn create_page(path: &Path, program: &Program) -> Result<WholeFile, Failure> {
    let refuse = |reason: &str| {
        let message = format!("the report would overwrite {}, which this run {reason}", path.display());
        Err(Failure::new(message).help("give --report another name, such as report.html"))
    };
    if program.inputs().iter().any(|input| same_file(input, path)) {
        return refuse("reads as an input");
    }
    if outputs(program).any(|output| same_file(output, path)) {
        return refuse("also writes");
    }
    Ok(WholeFile::create(path)?)
}

/// The files that a program's queries write.
fn outputs(program: &Program) -> impl Iterator<Item = &Path> {
    program.script.requests().iter().filter_map(|request| request.to.as_deref())
}

/// Whether a program's one query is a `simulate` that prints its rows.
fn only_prints_rows(program: &Program) -> bool {
    matches!(program.script.requests(), [only] if only.verb == Verb::Simulate && only.to.is_none())
}
