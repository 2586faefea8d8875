//! The quality of held-out probabilities, with standard errors. `docs/validation.md` defines each metric.

mod benefit;
mod calibration;
mod held_out;
mod line;
mod measure;
mod probabilities;
mod ranking;
#[cfg(test)]
mod tests;
mod values;

pub(crate) use self::held_out::{Case, HeldOut};
pub(crate) use self::measure::measure;
pub(crate) use self::probabilities::{Probabilities, SMALLEST_PROBABILITY};
pub use self::values::{Metrics, NetBenefit, ReliabilityBin};
