//! The Bayesian interchange format.
#![allow(unused_variables)]
use crate::{diagnostic::Result, ir::Network};

/// A network with known tables and no target. `name` is for messages.
pub fn read(name: &str, bytes: &[u8]) -> Result<Network> {
    todo!()
}

/// `tables` holds each node's probabilities.
pub fn write(name: &str, network: &Network, tables: &[Vec<f64>], log: &crate::diagnostic::Log) -> String {
    todo!()
}
