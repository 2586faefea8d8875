//! The samplers and the estimated scores, held against brute force on small networks.

mod budget;
mod calibration;
mod coverage;
mod hidden;
mod weak_priors;

use bnql_base::diagnostic::Log;
use bnql_engine::run::{Cache, Context};

/// Does some work as a run with this seed would, and returns its result with the codes of its warnings.
pub(super) fn with_seed<T>(seed: u64, work: impl FnOnce(Context) -> T) -> (T, Vec<&'static str>) {
    let (log, cache) = (Log::default(), Cache::default());
    let result = work(Context::new(seed, &log, &cache));
    (result, log.warnings().iter().map(|warning| warning.code).collect())
}
