//! How well models predict rows that they have not seen: cross-validation, or a test table.
//!
//! `splits` says which rows train and which are tested, a `trial` learns and tests on one split, `metrics` measures
//! the probabilities, and `compare` sets the models side by side. [`assess`] runs them in that order.

mod compare;
mod job;
mod messages;
mod metrics;
mod trial;

use bnql_base::diagnostic::{Log, Result};
use bnql_model::data::{Block, Rows};
use bnql_model::ir::Variable;

pub use self::compare::{EvaluatedModel, Subgroup};
pub use self::job::{Assessed, assess};
pub use self::metrics::{Metrics, NetBenefit, ReliabilityBin};
pub use self::trial::shared_target;
use crate::fit::FitMethod;
use crate::learn::Model;
use crate::predict::{Predictor, Rule};
use crate::run::Effort;

/// Names a row of a block in a message.
pub type Place<'a> = &'a dyn Fn(usize) -> String;

/// Test rows from outside the training table. They are read once for each fit, and never held.
pub trait TestTable: Sync {
    /// Feeds the rows a block at a time, coded under the predictor's columns, if there is one, and then the target.
    fn scan(
        &self,
        predictor: Option<&Predictor>,
        target: &Variable,
        log: &Log,
        each: &mut dyn FnMut(&Block, Place) -> Result<()>,
    ) -> Result<()>;
}

/// Which rows train and which are tested.
#[derive(Clone, Copy)]
pub enum Design<'a> {
    /// Stratified folds. Rows that share the value of the `group` column share a fold.
    Folds { folds: usize, repeats: usize, group: Option<&'a str> },
    /// Each of `folds` periods of the `time` column is predicted from the periods before it.
    Forward { folds: usize, time: &'a str, declared: Option<&'a [String]> },
    /// All the rows train.
    Table(&'a dyn TestTable),
}

/// A column by whose states the metrics are given again.
pub struct Subgroups {
    pub states: Vec<String>,
    /// The state of each row of the table that is tested, unless it is missing.
    pub of_row: Vec<Option<u32>>,
}

pub struct Assessment<'a> {
    /// None where there are only known tables or saved fits.
    pub rows: Option<&'a Rows>,
    /// The models as found on all the rows; at least one.
    pub models: &'a [Model],
    /// Finds the same models, in the same order, on some of the rows.
    pub learn: &'a (dyn Fn(&Rows) -> Result<Vec<Model>> + Sync),
    /// Has the classes of all the models; see [`shared_target`](shared_target).
    pub target: &'a Variable,
    pub fits: &'a [FitMethod],
    pub effort: Effort,
    pub design: Design<'a>,
    /// The ascending training sizes of a learning curve; empty for all of each split's training rows.
    pub sizes: &'a [u64],
    pub rule: Rule,
    pub subgroups: Option<&'a Subgroups>,
}
