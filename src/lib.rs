//! Bayesian network classifiers with supervised posteriors and scores.
//!
//! Models and queries are written in the `.bn` language, which the project's manual describes. This crate compiles such
//! a source into a [`Program`], runs it, and returns typed [`results`].
//!
//! ```
//! use bnql::results::Answer;
//! use bnql::{Data, Program, Settings};
//!
//! let rows = [["wet", "late"], ["wet", "late"], ["wet", "prompt"], ["dry", "prompt"], ["dry", "prompt"]];
//! let source = "target bus; posterior diagnostic() given weather = wet";
//! let program = Program::compile("bus.bn", source, Some(Data::rows(["weather", "bus"], rows)))?;
//! let report = program.run(&Settings::default())?;
//!
//! let Answer::Posterior(posterior) = &report.results[0] else { unreachable!() };
//! let late = &posterior.probabilities[0];
//! assert_eq!(late.state, "late");
//! assert!((late.summary.mean - 3.0 / 5.0).abs() < 1e-12);
//! # Ok::<(), bnql::Error>(())
//! ```
//!
//! To fit, score and predict without writing queries, put a [`Frame`] of typed columns in a [`Learner`]. The [`Fit`]
//! that it makes predicts rows in memory, and turns to bytes and back. A [`Cancel`] stops a run from another thread.
//! `examples/library.rs` does all of that.
//!
//! Bad input is an [`Error`], which has an [`ErrorKind`] and holds each [`Fault`]: a `miette` diagnostic with its
//! place.
//!
//! ```
//! let error = bnql::Program::compile("m.bn", "variable a, b: no, yes; model m { a -> b -> a }", None).err().unwrap();
//! assert!(error.to_string().contains("cycle"));
//! ```

#![warn(missing_docs)]

mod api;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod formats;
mod language;
mod queries;
#[cfg_attr(not(feature = "cli"), allow(dead_code, reason = "some of it serves only the command"))]
mod report;
#[doc(hidden)]
pub mod tooling;

pub use api::{Classifier, Data, Explanations, Fit, Learner, Program};
pub use bnql_base::cancel::Cancel;
pub use bnql_base::diagnostic::{Error, ErrorKind, Fault, Result};
pub use bnql_engine::predict::Forecasts;
pub use bnql_engine::run::{Progress, Run, Settings};
pub use bnql_model::data::{Frame, Series};
pub use formats::sql::Dialect;
pub use language::syntax::{format, quote_name, quote_string};
pub use language::{Family, builtins, families};
pub use queries::{Sink, results};
