//! Stacks: the log odds of several models, pooled with weights that are learned from held-out rows (Wolpert 1992).
//!
//! `learn` gets each member's held-out predictions, and `weights` their weights. A fitted stack is the target's model
//! in a network of its own, which `host` makes, and whose other tables fill in the features that a row lacks.

pub mod host;
mod learn;
mod weights;

use serde::Serialize;

pub use self::learn::{Stacking, boost, from_base, learn};
use crate::fit::{FitMethod, Member, TargetModel};

#[derive(Debug, Clone, PartialEq)]
pub struct StackFit {
    /// The logarithm of each class's share. Each member's log probabilities are measured from it.
    pub base: Vec<f64>,
    /// Their weights are not negative, and need not sum to 1.
    pub members: Vec<Member>,
    pub by: FitMethod,
    pub seed: u64,
}

impl StackFit {
    /// The target's model in each network of each member.
    pub fn targets(&self) -> impl Iterator<Item = &TargetModel> {
        self.members.iter().flat_map(|member| member.fitted.networks()).map(|(_, fit)| &fit.target)
    }
}

/// What stacking gained over the first member alone, on held-out rows.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Gain {
    /// The first member.
    pub over: String,
    /// The other members.
    pub from: Vec<String>,
    /// The first member's held-out log-loss.
    pub log_loss: f64,
    /// How much lower the stack's is.
    pub value: f64,
    /// The standard error of that.
    pub se: f64,
    /// The rows that were held out.
    pub rows: u64,
    /// Whether the model is the stack. If not, it is the first member alone.
    pub is_stacked: bool,
}
