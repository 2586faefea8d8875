//! The standard library: every `.bn` file in `stdlib/`, embedded in the binary.

use std::sync::LazyLock;

use bnql_base::diagnostic::Result;
use bnql_base::diagnostic::Span;
use bnql_base::math::sort::Order;
use include_dir::{Dir, include_dir};

use super::signature::Signature;
use super::syntax::ast::Definition;
use super::syntax::ast::{DefinitionKind, Statement};
use super::syntax::parse;

static FOLDER: Dir = include_dir!("$CARGO_MANIFEST_DIR/stdlib");

/// One file of the library. It offers the family that it is named after; whatever else it defines is its own.
struct LibraryFile {
    family: &'static str,
    text: &'static str,
}

impl LibraryFile {
    fn parse(&self) -> Result<Vec<Statement>> {
        parse(&format!("stdlib/{}.bn", self.family), self.text)
    }

    fn describe(&self) -> Option<Family> {
        self.parse().ok()?.iter().find_map(|statement| match statement {
            Statement::Define(it) if it.kind == DefinitionKind::Family && it.name.text == self.family => {
                Some(Family::of(it))
            }
            _ => None,
        })
    }
}

pub(super) fn names() -> impl Iterator<Item = &'static str> {
    entries().into_iter().map(|entry| entry.family)
}

/// The families whose names occur in `text`.
pub(super) fn mentioned(text: &str) -> impl Iterator<Item = &'static str> {
    names().filter(|family| text.contains(family))
}

/// The statements of the `wanted` families and of those that they may call. Parsing the whole library would take longer
/// than a small query.
pub(super) fn parsed(mut wanted: Vec<&'static str>) -> Result<Vec<(&'static str, Vec<Statement>)>> {
    let (mut unwanted, mut chosen) = (entries(), Vec::new());
    while let Some(family) = wanted.pop() {
        if let Some(at) = unwanted.iter().position(|entry| entry.family == family) {
            let entry = unwanted.remove(at);
            wanted.extend(mentioned(entry.text));
            chosen.push(entry);
        }
    }
    chosen.order_by_key(|entry| entry.family);
    chosen.iter().map(|entry| Ok((entry.family, entry.parse()?))).collect()
}

fn entries() -> Vec<LibraryFile> {
    let entry = |file: &'static include_dir::File| {
        Some(LibraryFile { family: file.path().to_str()?.strip_suffix(".bn")?, text: file.contents_utf8()? })
    };
    let mut entries: Vec<LibraryFile> = FOLDER.files().filter_map(entry).collect();
    entries.order_by_key(|entry| entry.family);
    entries
}

/// A family of the standard library, or a built-in function.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Family {
    /// Its name.
    pub name: String,
    /// Its name and parameters, as written.
    pub signature: String,
    /// Its `##` text, with line breaks.
    pub documentation: String,
    /// The whole file that defines it.
    pub source: String,
    /// The names of its parameters.
    pub parameters: Vec<String>,
}

impl Family {
    pub(super) fn of(Definition { name, parameters, signature, .. }: &Definition) -> Self {
        Self {
            name: name.text.clone(),
            signature: signature
                .text()
                .split_whitespace()
                .collect::<Vec<_>>()
                .join(" ")
                .replace("( ", "(")
                .replace(" )", ")"),
            documentation: documentation_above(signature),
            source: signature.source.inner().clone(),
            parameters: parameters.iter().map(|parameter| parameter.name.text.clone()).collect(),
        }
    }
}

/// The `##` lines above the line of a definition's name.
pub(super) fn documentation_above(name: &Span) -> String {
    let above = name.source.inner()[..name.start].lines().rev().skip(1).map_while(|line| line.strip_prefix("##"));
    let mut lines: Vec<&str> = above.map(|line| line.strip_prefix(' ').unwrap_or(line)).collect();
    lines.reverse();
    lines.join("\n")
}

/// The families of the standard library, by name.
///
/// ```
/// assert!(bnql::families().iter().any(|family| family.name == "naive_bayes"));
/// ```
pub fn families() -> Vec<Family> {
    static DESCRIBED: LazyLock<Vec<Family>> =
        LazyLock::new(|| entries().iter().filter_map(LibraryFile::describe).collect());
    DESCRIBED.clone()
}

/// The built-in functions. They have no source.
///
/// ```
/// assert!(bnql::builtins().iter().any(|builtin| builtin.signature == "take(xs, n)"));
/// ```
pub fn builtins() -> Vec<Family> {
    let describe = |builtin: &Signature| {
        let parameter =
            |(at, name): (usize, &&str)| if at < builtin.required { name.to_string() } else { format!("{name} = …") };
        let parameters = builtin.parameters.iter().enumerate().map(parameter).collect::<Vec<_>>().join(", ");
        let signature = format!("{}({})", builtin.name, if parameters.is_empty() { "…" } else { &parameters });
        Family {
            name: builtin.name.into(),
            signature,
            documentation: builtin.summary.into(),
            source: String::new(),
            parameters: builtin.parameters.iter().map(|&it| it.into()).collect(),
        }
    };
    super::builtins::signatures().into_iter().map(describe).collect()
}
