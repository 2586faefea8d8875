//! Moving one class's share. If the rows within each class stay as they were, Bayes' rule multiplies its odds in every
//! row by one factor: its new odds over its old.

use bnql_base::diagnostic::{Error, Log, Result};
use bnql_model::data::{Block, Rows, UNKNOWN};

use super::{Detail, Failure, Predictor};
use crate::fit::{Fit, FitMethod, Fitted, NetworkFit};

/// The factor on one class's odds against the rest.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Shift {
    class: usize,
    factor: f64,
}

impl Shift {
    /// None if the class had none of the rows, or all.
    pub fn new(class: usize, from: f64, to: f64) -> Option<Self> {
        (from > 0.0 && from < 1.0).then(|| Self { class, factor: to / (1.0 - to) * (1.0 - from) / from })
    }

    /// Moves distributions that lie class by draw, of which there may be just one.
    pub fn apply(self, probabilities: &mut [f64], classes: usize) {
        let draws = probabilities.len() / classes;
        for draw in 0..draws {
            probabilities[self.class * draws + draw] *= self.factor;
            let total: f64 = probabilities[draw..].iter().step_by(draws).sum();
            probabilities[draw..].iter_mut().step_by(draws).filter(|_| total > 0.0).for_each(|share| *share /= total);
        }
    }
}

/// The shift that gives the class called `label`, which is number `class`, the share `prevalence`. `rows` are the
/// training rows of a fit that keeps no record of them.
pub fn shift(
    fit: &Fit,
    rows: Option<&Rows>,
    (class, label): (usize, &str),
    prevalence: f64,
    log: &Log,
) -> Result<Shift> {
    let mut share = 0.0;
    for (weight, part) in fit.fitted.networks() {
        let Some(target) = part.network.target() else { continue };
        let Some(own) = part.network.variable(target).states.iter().position(|state| state == label) else { continue };
        let counts = match (&part.training, rows) {
            _ if states_its_own(fit, part, target) => None,
            (Some(training), _) => training.counts(&[target]).map(Into::into),
            (None, Some(rows)) => Some(rows.counts(&[part.network.variable(target)])?),
            (None, None) => None,
        };
        let counted = counts.map(|counts| counts[own] / counts.iter().sum::<f64>()).filter(|share| share.is_finite());
        share += weight
            * match counted {
                Some(share) => share,
                None => {
                    let message = "the fit has no record of training rows, or has a known table for the target, so \
                                   `prevalence` moves the class from its share under the model's own tables";
                    log.note("model-prevalence", message);
                    marginal(fit, part)?[own]
                }
            };
    }
    Shift::new(class, share, prevalence).ok_or_else(|| {
        let amount = if share > 0.5 { "all" } else { "none" };
        Error::new(format!("`prevalence` cannot move `{label}`, which had {amount} of the training rows"))
    })
}

/// Whether the class shares are those of a known table, whatever the rows were.
fn states_its_own(fit: &Fit, part: &NetworkFit, target: usize) -> bool {
    let network = &part.network;
    let is_fixed =
        !fit.by.is_conditional() || network.logit_tables(target).all(|table| network.known(table.node).is_some());
    is_fixed && network.parents(target).is_empty() && network.known(target).is_some()
}

/// The target's distribution under a network's ordinary posterior.
fn marginal(fit: &Fit, part: &std::sync::Arc<NetworkFit>) -> Result<Vec<f64>> {
    let fitted = Fitted::Network(part.ordinary.as_ref().unwrap_or(part).clone());
    let ordinary = Fit::new(FitMethod::Posterior, fitted, fit.seed);
    let predictor = Predictor::for_target(&ordinary, Detail::thorough(&ordinary, None, 1))?;
    let nothing =
        Block { columns: vec![vec![UNKNOWN]; predictor.columns().len()], counts: vec![1], ..Block::default() };
    let forecasts =
        predictor.predict(&nothing).map_err(|failure: Failure| failure.in_table(&|_| "the prevalence".into()))?;
    Ok(forecasts.means(0).to_vec())
}
