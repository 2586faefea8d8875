//! A logistic table as a plain regression, so that a benchmark can give other samplers the same posterior.

use serde::Serialize;

use crate::diagnostic::{Error, Result};
use crate::lang::Script;
use crate::learn::logistic::problem::learn;

/// A binomial regression whose weights have independent standard normal priors.
#[derive(Debug, Serialize)]
pub struct Regression {
    /// For each weight, what one unit of it adds to each case's log odds.
    columns: Vec<Vec<f64>>,
    trials: Vec<f64>,
    successes: Vec<f64>,
}

pub(super) fn of(script: &Script) -> Result<Regression> {
    let (network, rows) = super::first_network(script)?;
    let learned = learn("the model", &network, rows)?;
    let (design, cases) = (learned.design(), &learned.cases);
    if cases.classes() != 2 || !cases.holed.is_empty() || learned.has_monotone_term() {
        return Err(Error::new("only a table with two classes, no holes and no monotone term is a plain regression"));
    }
    let column = |weight: usize| {
        let mut weights = vec![0.0; design.dim()];
        weights[weight] = learned.scales[weight];
        design.logits(&weights)
    };
    let successes = cases.labelled().map(|(case, class)| class as f64 * cases.counts[case]).collect();
    Ok(Regression { columns: (0..design.dim()).map(column).collect(), trials: cases.counts.clone(), successes })
}
