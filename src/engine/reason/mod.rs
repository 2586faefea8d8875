//! Reasoning with a fitted network: evidence of every kind, joint distributions, the most probable explanation, and the
//! value of a further observation.
//!
//! A [`Case`] turns interventions and ruled-out states into plain observations of a changed network. Everything else
//! here, and the predictor too, then needs to know only about observations.

mod case;
mod information;
mod joint;
mod logistic;
mod pooling;

pub use self::case::Relation;
pub use self::case::{Case, Finding};
pub use self::information::information;
pub use self::joint::{joint, marginal, most_probable};
