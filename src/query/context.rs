//! What every query needs from the run that it is part of.

use super::Progress;
use super::cache::Cache;
use crate::diagnostic::Log;

#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub seed: u64,
    pub log: &'a Log,
    pub progress: Option<&'a dyn Progress>,
    /// Fits and scores on `Rows` that the run's queries share.
    pub cache: &'a Cache,
}

impl Context<'_> {
    pub fn plan(&self, units: u64) {
        self.progress.inspect(|progress| progress.plan(units));
    }

    pub fn advance(&self, units: u64) {
        self.progress.inspect(|progress| progress.advance(units));
    }
}
