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
mod dense;
mod density;
mod design;
mod features;
mod fitted;
mod forecast;
mod learn;
mod likelihood;
mod pair;
mod panel;
mod partition;
mod propagate;
mod quadratic;
mod scales;
mod search;
mod sites;
mod steps;
mod table;
mod terms;
#[cfg(test)]
mod tests;
mod tilt;

pub use basis::Basis;
pub use cases::{Cases, Examples};
pub use conditionals::Conditionals;
pub use density::LogisticDensity;
pub use design::channels;
pub use features::{Branch, Feature, FeatureTree};
pub use fitted::{FittedTerm, LogisticFit, WeightDraws};
pub use forecast::{Forecaster, Gap, RowDraws};
pub use learn::Learned;
pub use likelihood::pointwise;
pub use table::{Axis, AxisKind, TermTable};
