//! From a recipe and training rows to posteriors, maxima, scores and chosen graphs.

pub(crate) mod choose;
pub(crate) mod fitting;
mod holes;
pub(crate) mod logistic;
mod maximum;
mod prior;
pub(crate) mod problem;
mod recipe;
mod reuse;
mod sampling;
mod score;
pub(crate) mod scoring;
mod search;
mod structure;
#[cfg(test)]
mod tests;

pub use prior::ModelPrior;
pub(crate) use recipe::{Hypothesis, Model, Recipe, Search};
pub use score::{Score, ScoreKind};
pub(crate) use score::{best, with_weights};
pub use structure::{Candidate, Choice, Structure};
