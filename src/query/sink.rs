//! How a caller follows a run: its settings, its answers as they come, and its progress.

use std::io;

use crate::results::{Answer, PredictedRow, Prediction};

/// Settings of a run. On one machine the same seed gives the same results, whatever the number of threads.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Settings {
    /// The seed of every random choice.
    pub seed: u64,
    /// How many threads to use; none means one for each core.
    pub threads: Option<usize>,
}

impl Default for Settings {
    fn default() -> Self {
        Self { seed: 1, threads: None }
    }
}

/// Receives results while a run goes on. An error from it stops the run.
pub trait Sink: Send {
    /// Called once for each answer, in order.
    fn answer(&mut self, _answer: &Answer) -> io::Result<()> {
        Ok(())
    }

    /// Called with each batch of a `predict` that has no `to`, before its [`answer`](Self::answer).
    ///
    /// Rows that the sink removes from `rows` are not kept in the report, so memory need not grow with the table.
    /// The counts in `prediction` are those so far.
    fn predicted_rows(&mut self, _prediction: &Prediction, _rows: &mut Vec<PredictedRow>) -> io::Result<()> {
        Ok(())
    }
}

/// The sink that leaves everything to the report.
pub(crate) struct Collect;

impl Sink for Collect {}

/// Hears how far a run is. It is called from any thread, and often.
pub trait Progress: Send + Sync {
    /// A query starts; `text` is its first line.
    fn query(&self, text: &str);
    /// `units` more units of work have turned up in the current query.
    fn plan(&self, units: u64);
    /// `units` of them are done.
    fn advance(&self, units: u64);
}
