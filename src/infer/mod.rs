//! The generic backend. It has never heard of a network.

pub mod convergence;
pub mod psis;
