//! Predictive probabilities for `of` and `given`.
#![allow(unused_variables)]
use super::context::Context;
use crate::{diagnostic::Result, fit::Fit, lang::Request, results::Probability};

pub(super) struct Beliefs {
    /// (variable, state), with numbers resolved to their bins where all members agree.
    pub given: Vec<(String, String)>,
    pub probabilities: Vec<Probability>,
}

pub(super) fn probabilities(context: Context, fit: &Fit, request: &Request) -> Result<Beliefs> {
    todo!()
}
