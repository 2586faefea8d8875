//! Text to a syntax tree with spans, and back.

pub(crate) mod ast;
mod build;
mod explain;
mod format;
mod layout;
mod parse;
mod source;
pub(crate) mod token;
pub(crate) mod verbs;

#[cfg(feature = "cli")]
pub(crate) use self::explain::{BODY_WORDS, DECLARATIONS};
pub use self::format::format;
pub(crate) use self::parse::{on_deep_stack, parse};
pub(crate) use self::source::read_source;
pub use self::token::{quote_name, quote_string};
