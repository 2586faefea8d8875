//! Bayesian network classifiers with supervised posteriors and scores.
#![allow(dead_code, unused_imports)]

mod api;
mod compile;
mod data;
mod diagnostic;
mod fit;
mod formats;
mod infer;
mod ir;
mod lang;
mod limits;
mod math;
mod predict;
mod plain;
mod query;
mod random;
pub mod results;
mod syntax;
#[doc(hidden)]
pub mod tooling;

pub use api::{Data, Program};
pub use diagnostic::{Error, Fault, Result};
pub use lang::{Family, families};
pub use query::{Progress, Settings, Sink};
pub use syntax::format;
