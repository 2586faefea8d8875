//! Text to a syntax tree with spans, and back.

pub(crate) mod ast;
mod build;
mod explain;
mod format;
mod layout;
mod parse;
mod source;
mod token;

pub use format::format;
pub(crate) use parse::parse;
pub(crate) use source::read_source;
use token::{Kind, tokenize};

use crate::diagnostic::{Error, Result};

/// Enough for the parser and the evaluator at their limits, even in an unoptimised build.
const STACK_BYTES: usize = 64 << 20;

/// Runs recursive work on a stack of known size, since the caller's thread may have a small one.
pub(crate) fn on_deep_stack<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        let thread = thread.map_err(|error| Error::new(format!("cannot start a thread: {error}")))?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// A column's name as it must be written in a model file, in backticks where needed.
pub(crate) fn quote_name(name: &str) -> String {
    let is_word = matches!(&tokenize(name)[..], [only] if only.kind == Kind::Word && only.range == (0..name.len()));
    // A bare `target` or `features` would be ambiguous in an expression.
    if is_word && !token::is_reserved(name) && !matches!(name, "target" | "features") {
        name.to_owned()
    } else {
        format!("`{}`", name.replace('`', "``"))
    }
}

/// A string literal.
pub(crate) fn quote_string(text: &str) -> String {
    format!("\"{}\"", text.replace('"', "\"\""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_quoted_only_where_needed() {
        for plain in ["age", "größe", "_x1", "model", "年齢"] {
            assert_eq!(quote_name(plain), plain);
        }
        for odd in ["blood pressure", "2nd", "in", "a-b", " a", "target", "a#b"] {
            assert_eq!(quote_name(odd), format!("`{odd}`"));
        }
        assert_eq!(quote_name("a`b"), "`a``b`");
    }

    #[test]
    fn a_quote_is_doubled_and_a_backslash_is_not() {
        assert_eq!(quote_string(r#"C:\a "b""#), r#""C:\a ""b""""#);
    }
}
