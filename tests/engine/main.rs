//! The engine's parts against brute force. As unit tests, these would have the whole engine optimised a second time.

mod dirichlet;
mod effects;
mod eliminate;
mod learn;
mod logistic;
mod networks;
mod predict;
mod reason;
