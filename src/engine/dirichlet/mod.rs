//! A network and its rows to counts, closures, coordinates and elimination plans.

mod coordinates;
mod density;
mod likelihood;
mod rows;

pub use self::density::Density;
pub use self::likelihood::{LOG_ZERO, Likelihood, LikelihoodKind};
pub use self::rows::for_each_row;
pub use crate::softmax::{Lookup, Operand, Slots, Softmax};
