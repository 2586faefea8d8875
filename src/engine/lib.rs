//! From a recipe and rows to a fit, and from a fit to answers. Nothing here knows of files or of the language.

pub mod assess;
pub mod boosted;
pub mod dirichlet;
pub mod eliminate;
pub mod features;
pub mod fit;
pub mod grid;
pub mod infer;
pub mod learn;
pub mod log_odds;
pub mod logistic;
pub mod policy;
pub mod predict;
pub mod reason;
pub mod run;
mod softmax;
pub mod stack;
mod tables;
