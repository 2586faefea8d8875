//! A network and its rows to counts, closures, coordinates and elimination plans.

pub mod eliminate;
#[cfg(test)]
pub mod testing;
