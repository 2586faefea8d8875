//! A network whose target has a logistic table.
//!
//! The target has no children, so its table and the others' have independent posteriors, and the ordinary and the
//! supervised posterior of its table are one. The others are learned as those of `Network::without_logistic`.

pub(crate) mod problem;
mod score;
pub(super) mod search;
pub(crate) mod weights;
