//! Results to text, JSON and HTML. Nothing here prints: it all goes to a writer or a string.

pub mod finite;
pub mod json;
pub mod numbers;
pub mod plain;
pub mod screen;
