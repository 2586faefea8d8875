//! `bnql fmt`.

use std::io::Write;
use std::path::Path;

use bnql_base::escape;
use bnql_files::write::WholeFile;

use crate::language::syntax::read_source;
use crate::report::numbers::counted;

use super::args::Fmt;
use super::console::Stdout;
use super::failure::Failure;

/// A file with faults does not keep the others from being laid out.
pub fn fmt(arguments: &Fmt) -> Result<(), Failure> {
    let (mut failures, mut untidy) = (Vec::new(), 0);
    let mut out = Stdout::new(true);
    for path in &arguments.files {
        match lay_out(path, !arguments.check) {
            Ok(false) => {}
            Ok(true) => {
                untidy += 1;
                let verb = if arguments.check { "would reformat" } else { "reformatted" };
                writeln!(out, "{verb} {}", escape::clean(&path.to_string_lossy()))?;
            }
            Err(failure) => failures.push(failure),
        }
    }
    if arguments.check && untidy > 0 {
        let message = format!("{} not in the standard style", counted(untidy, "file"));
        failures.push(Failure::new(message).help("run `bnql fmt` without --check"));
    }
    if failures.is_empty() { Ok(()) } else { Err(Failure::Several(failures)) }
}

/// Whether the standard style differs from the file as it was.
fn lay_out(path: &Path, rewrite: bool) -> Result<bool, Failure> {
    let text = read_source(path)?;
    let tidy = crate::format(&path.to_string_lossy(), &text)?;
    if rewrite && tidy != text {
        WholeFile::create(path)?.fill(&tidy)?;
    }
    Ok(tidy != text)
}
