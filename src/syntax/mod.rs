//! Text to a syntax tree with spans, and back.
#![allow(unused_variables)]
use crate::diagnostic::Result;

/// Lays out a model file in the standard style, keeping its comments and its meaning. `name` is for messages.
pub fn format(name: &str, text: &str) -> Result<String> {
    todo!()
}

/// A column's name as it must be written in a model file, in backticks where needed.
pub(crate) fn quote_name(name: &str) -> String {
    todo!()
}

/// A string literal.
pub(crate) fn quote_string(text: &str) -> String {
    todo!()
}
