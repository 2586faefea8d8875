//! A network and its rows to counts, closures, coordinates and elimination plans.

mod coordinates;
mod density;
mod likelihood;
mod rows;
#[cfg(test)]
mod tests;

pub use self::density::Density;
pub use self::likelihood::{LOG_ZERO, Likelihood, LikelihoodKind};
pub use self::rows::for_each_row;
pub use crate::eliminate::{Cluster, clusters};
pub use crate::softmax::{Lookup, Operand, Slots, Softmax};
