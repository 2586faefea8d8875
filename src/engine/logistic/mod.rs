//! Logistic tables: a softmax of an intercept and a look-up for each term, under a prior that learns its scales.
//! `docs/logistic.md` has the model and the method.
//!
//! `cases` prepares the rows and `terms` the tables. `learn` finds the scales, any interactions and a Gaussian for the
//! weights. `density` is the exact posterior at those scales, for the sampler and the annealer. `fitted` is the result,
//! and `forecast` predicts with it.

mod basis;
mod cases;
mod conditionals;
mod covariance;
mod density;
mod design;
mod features;
mod fitted;
mod forecast;
mod learn;
mod likelihood;
mod pair;
mod panel;
pub mod policy;
mod propagate;
mod scales;
mod search;
mod sites;
mod table;
mod terms;
#[cfg(test)]
mod tests;

pub use self::basis::Basis;
pub use self::cases::{Cases, Examples};
pub use self::conditionals::Conditionals;
pub use self::density::LogisticDensity;
pub use self::design::channels;
pub use self::features::{Branch, Feature, FeatureTree};
pub use self::fitted::{FittedTerm, LogisticFit, WeightDraws};
pub use self::forecast::{Forecaster, Gap, RowDraws};
pub use self::learn::Learned;
pub use self::likelihood::pointwise;
pub use self::table::{Axis, AxisKind, TermTable};
