//! Logistic tables: a softmax of an intercept and a look-up for each term, under a prior that learns its scales.
//! `docs/logistic.md` has the model and the method.
//!
//! `cases` prepares the rows and `terms` the tables. `learn` finds a Gaussian for the weights (`propagate`), their
//! scales (`scales`, `hyperprior`) and any further terms (`search`, `proposals`). `density` is the exact posterior at
//! those scales, for the sampler and the annealer. `fitted` is the result: `forecast` predicts a complete row with it,
//! `incomplete` any row, and `shapley` explains a prediction.

mod basis;
mod cases;
mod covariance;
mod dense_design;
mod density;
mod design;
mod fitted;
mod forecast;
mod hyperprior;
mod incomplete;
mod learn;
mod likelihood;
pub mod policy;
mod propagate;
mod proposals;
mod scales;
mod screen;
mod search;
mod shapley;
mod sites;
mod table;
mod terms;
mod tilt;

pub use self::basis::Basis;
pub use self::cases::{Cases, Feature};
pub use self::density::LogisticDensity;
pub use self::design::outputs;
pub use self::fitted::{FittedTerm, LogisticFit, WeightDraws};
pub use self::forecast::{Forecaster, RowDraws};
pub use self::incomplete::{RowBuffers, RowPredictor};
pub use self::learn::Learned;
pub use self::likelihood::pointwise;
pub use self::search::Bound;
pub use self::shapley::{Shapley, contrast};
pub use self::table::{Axis, AxisKind, TermTable};
