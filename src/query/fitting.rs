//! From a recipe and training rows to a fit.
#![allow(unused_variables)]
use super::context::Context;
use crate::data::Rows;
use crate::diagnostic::Result;
use crate::fit::{Fit, FitMethod};
use crate::lang::Model;
use crate::results::Structure;

/// What the draws are for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// Reporting the tables. A conditional fit then has no `ordinary` posterior.
    Tables,
    /// `predict`, `save` and evidence queries.
    Prediction,
    /// One fold of `evaluate`, which needs only mean probabilities.
    Evaluation,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Effort {
    pub draws: Option<usize>,
    pub chains: Option<usize>,
    pub purpose: Purpose,
}

pub(crate) struct Fitting {
    /// For a loaded fit, `by` is the saved one, unless `posterior` was asked of a conditional fit, which holds it.
    pub fit: Fit,
    pub structure: Structure,
}

/// Runs the recipe on `rows`; without rows, learned tables keep their priors.
pub(crate) fn fit(context: Context, model: &Model, rows: Option<&Rows>, by: FitMethod, effort: Effort) -> Result<Fitting> {
    todo!()
}

/// The model's graph and members, without fitting more than choosing them takes.
pub(crate) fn structure(context: Context, model: &Model, rows: Option<&Rows>) -> Result<Structure> {
    todo!()
}

/// The joint and (given a target) conditional log-likelihoods of `rows` under log probabilities laid end to end.
pub(crate) fn log_likelihoods(network: &crate::ir::Network, rows: &Rows, log_theta: &[f64]) -> Result<(f64, Option<f64>)> {
    todo!()
}
