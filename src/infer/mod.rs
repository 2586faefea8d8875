//! The generic backend: optimiser, sampler, evidence estimators and diagnostics. It has never heard of a network.

mod anneal;
mod approximate;
mod blocks;
mod chains;
pub mod convergence;
mod density;
mod gaussian;
mod hmc;
mod lbfgs;
mod nuts;
pub mod psis;
mod sample;
mod stretch;
#[cfg(test)]
mod tests;
mod triangle;
mod whitened;

pub use anneal::{Base, LogIntegral, anneal, anneal_briefly};
pub use approximate::{Approximation, Mode, find_mode, fit_variational};
pub use blocks::{BlockMatrix, Sparse};
pub use density::{LogDensity, Meter, Parts};
pub use gaussian::{Gaussian, fill_normal};
pub use sample::{Demand, Draws, sample};
pub use whitened::Whitened;
