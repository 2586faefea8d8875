//! Results to text, JSON and HTML. Nothing here prints: it all goes to a writer or a string.
//!
//! `sections` decides what to say about each answer, as a `document`. `terminal` and `page` decide how that looks.

pub mod chart;
pub mod document;
pub mod finite;
pub mod json;
pub mod numbers;
pub mod page;
pub mod sections;
pub mod terminal;
