//! The log odds of a fit as a function of its features, and two summaries of them: effects, and a scorecard.
//!
//! Unless a hidden variable intervenes, a network's log odds are a sum of look-ups (`look_up`), whatever the kind of
//! its tables. `model` puts the networks of a fit on one set of features, and `population` supplies the rows that a
//! summary is taken over.

pub mod effects;
mod look_up;
mod model;
mod population;
pub mod scorecard;

pub use self::model::{coarsening, refine};
