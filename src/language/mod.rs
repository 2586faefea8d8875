//! Names, values, families and built-ins: a syntax tree to IR, or to a recipe over IR.
//!
//! [`Script::check`] shows the stages in order.

mod assemble;
#[cfg(feature = "cli")]
pub(crate) mod assist;
mod builtins;
mod clauses;
mod declaration;
mod dependencies;
mod derive;
mod domain;
mod draft;
mod eval;
mod files;
mod library;
mod literal;
mod options;
mod placed;
mod probabilities;
mod request;
mod resolve;
mod schema;
mod scope;
mod script;
mod signature;
mod storage;
mod surprises;
pub(crate) mod syntax;
#[cfg(test)]
mod tests;
mod value;
mod verify;
pub(crate) mod wording;

pub use self::library::{Family, builtins, families};
pub(crate) use self::request::{Given, Options, Request};
pub(crate) use self::script::Script;
pub(crate) use self::syntax::verbs::Verb;
