//! A network and its rows to counts, closures, coordinates and elimination plans.

mod clusters;
mod coordinates;
mod density;
pub mod eliminate;
mod likelihood;
mod rows;
mod softmax;
#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;

pub use clusters::{Cluster, clusters};
pub use density::Density;
pub use likelihood::{LOG_ZERO, Likelihood, LikelihoodKind};
pub use rows::for_each_row;
pub use softmax::{Lookup, Operand, Slots, Softmax};
