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
#[cfg(test)]
mod tests;
mod triangle;

pub use self::anneal::{Base, LogIntegral, anneal, anneal_briefly};
pub use self::approximate::{Approximation, Mode, find_mode, fit_variational};
pub use self::blocks::{BlockMatrix, Sparse};
pub use self::density::{LogDensity, Meter, Parts};
pub use self::gaussian::{Gaussian, Whitened, fill_normal};
pub use self::sample::{Demand, Draws, sample};
