//! What the `bnql` command and the benchmarks need beyond the documented API. Nothing here is promised to stay.

pub mod fuzz;
mod gradient;
mod regression;

use std::path::Path;
use std::sync::Arc;

pub use self::gradient::GradientSize;
pub use self::regression::Regression;
use crate::data::Rows;
use crate::diagnostic::Error;
use crate::ir::Network;
use crate::lang::{Script, Verb};
use crate::learn::Recipe;
use crate::results::Graph;
use crate::write::WholeFile;
pub use crate::write::{discard_unfinished_files, write_csv_cell};
use crate::{Program, Result};

/// Text from tables and sources, made safe to show and cut to size.
pub mod plain {
    pub use crate::escape::*;
}

/// A file that appears whole or not at all.
pub struct OutputFile(WholeFile);

impl OutputFile {
    /// Fails now if the file could not be written later.
    pub fn create(path: &Path) -> Result<Self> {
        WholeFile::create(path).map(Self)
    }

    /// Puts the file in place with these contents.
    pub fn finish(mut self, contents: &str) -> Result<()> {
        self.0.write(contents.as_bytes())?;
        self.0.finish()
    }
}

/// The text of a model file.
pub fn read_source(path: &Path) -> Result<String> {
    crate::syntax::read_source(path)
}

/// The text that a program was compiled from.
pub fn source(program: &Program) -> &str {
    &program.source
}

/// The files that a program's queries write.
pub fn outputs(program: &Program) -> impl Iterator<Item = &Path> {
    program.script.requests().iter().filter_map(|request| request.to.as_deref())
}

/// Whether a program's one query is a `simulate` that prints its rows.
pub fn only_prints_rows(program: &Program) -> bool {
    matches!(program.script.requests(), [only] if only.verb == Verb::Simulate && only.to.is_none())
}

/// A column's name as it must be written in a model file.
pub fn quote_name(name: &str) -> String {
    crate::syntax::quote_name(name)
}

/// A string literal of the language.
pub fn quote_string(text: &str) -> String {
    crate::syntax::quote_string(text)
}

/// A drawing of the graph, as an `<svg>` element.
pub fn draw(graph: &Graph) -> String {
    crate::formats::svg::element(graph, &Default::default())
}

/// The candidate that `written` is most likely a misspelling of.
pub fn closest<'a>(written: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    crate::diagnostic::closest(written, candidates)
}

/// A warning or note of the command's own.
pub fn message(code: &'static str, message: String) -> crate::results::Message {
    crate::results::Message { code, message }
}

/// Hands `time` two functions for the program's first model: its supervised gradient, and the same with whitening.
pub fn with_gradient<T>(
    program: &Program,
    time: impl FnOnce(GradientSize, &mut dyn FnMut(), &mut dyn FnMut()) -> T,
) -> Result<T> {
    gradient::with_gradient(&program.script, time)
}

/// The logistic table of the program's first model, at the scales that it learns.
pub fn regression(program: &Program) -> Result<Regression> {
    regression::of(&program.script)
}

fn first_network(script: &Script) -> Result<(Arc<Network>, &Rows)> {
    let models = if script.requests().is_empty() { Vec::new() } else { script.models(0, None)? };
    match (models.first().map(|model| &model.recipe), script.rows()) {
        (Some(Recipe::Network(network)), Some(rows)) if network.target().is_some() => Ok((network.clone(), rows)),
        _ => Err(Error::new("the first query must name one network, with a table and a target")),
    }
}
