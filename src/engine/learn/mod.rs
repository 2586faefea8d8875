//! From a recipe and training rows to posteriors, maxima, scores and chosen graphs.

pub mod choose;
pub mod fitting;
pub mod logistic;
mod maximum;
mod missing_cells;
pub mod problem;
mod recipe;
pub mod sampling;
mod score;
pub mod scoring;
mod search;

pub use self::missing_cells::warn_of_bias;
pub use self::recipe::{Boost, Hypothesis, Model, Recipe, Search, Stack};
pub use self::recipe::{Candidate, Choice, GraphChains, ModelPrior, Structure};
pub use self::score::{Score, ScoreKind};
pub use self::score::{best, with_weights};
pub use self::search::screened;
