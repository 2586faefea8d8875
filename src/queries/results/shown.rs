//! The answer to `show`.

use std::fmt;

use serde::{Serialize, Serializer};

use crate::language::syntax::quote_string;
use crate::language::wording::show_number;

/// The values of some expressions.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Values {
    /// The expressions, as written.
    pub expressions: Vec<String>,
    /// One for each expression.
    pub values: Vec<Shown>,
}

/// A value of the language.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Shown {
    /// A number.
    Number(#[serde(serialize_with = "whole_if_whole")] f64),
    /// `true` or `false`.
    Boolean(bool),
    /// A string.
    Text(String),
    /// A variable, a term, a score or a model, by its name.
    Name(String),
    /// A list.
    List(Vec<Shown>),
    /// A pair, which JSON gives as a list.
    Pair(Box<[Shown; 2]>),
}

fn whole_if_whole<S: Serializer>(&number: &f64, serializer: S) -> Result<S::Ok, S::Error> {
    if number.fract() == 0.0 && number.abs() < 1e15 {
        serializer.serialize_i64(number as i64)
    } else {
        serializer.serialize_f64(number)
    }
}

impl fmt::Display for Shown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => f.write_str(&show_number(*number)),
            Self::Boolean(truth) => truth.fmt(f),
            Self::Text(text) => f.write_str(&quote_string(text)),
            Self::Name(name) => f.write_str(name),
            Self::List(items) => write!(f, "[{}]", items.iter().map(Self::to_string).collect::<Vec<_>>().join(", ")),
            Self::Pair(two) => write!(f, "({}, {})", two[0], two[1]),
        }
    }
}
