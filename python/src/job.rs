//! Running work without the interpreter's lock, while Ctrl-C and progress still reach Python.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use bnql::results::Message;
use bnql::{Error, Fault, Progress, Run, Settings};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

/// How often signals are looked for.
const PULSE: Duration = Duration::from_millis(50);
/// How long cancelled work may take to tidy up before the interrupt is raised anyway.
const GRACE: Duration = Duration::from_millis(500);

/// `bnql._job.Job`.
#[derive(FromPyObject)]
pub struct Job<'py> {
    seed: u64,
    threads: Option<usize>,
    /// Called with what is being done, and the share of it that is done.
    show: Bound<'py, PyAny>,
    /// Called with the code and the text of each warning.
    warn: Bound<'py, PyAny>,
}

/// What is being done, and the units done and planned.
#[derive(Default)]
struct Status(Mutex<(String, u64, u64)>);

impl Status {
    fn lock(&self) -> MutexGuard<'_, (String, u64, u64)> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Progress for Status {
    fn query(&self, text: &str) {
        *self.lock() = (text.into(), 0, 0);
    }

    fn plan(&self, units: u64) {
        self.lock().2 += units;
    }

    fn advance(&self, units: u64) {
        self.lock().1 += units;
    }
}

impl Job<'_> {
    /// Does work that calls the library through a [`Run`], and passes on that run's warnings.
    pub fn run<T: Send + 'static>(&self, work: impl FnOnce(&Run) -> bnql::Result<T> + Send + 'static) -> PyResult<T> {
        let (result, warnings) = self.watch(|settings, progress| {
            let run = Run::new(settings, Some(progress))?;
            Ok((work(&run)?, run.warnings()))
        })?;
        self.warn_of(&warnings)?;
        Ok(result)
    }

    pub fn warn_of(&self, warnings: &[Message]) -> PyResult<()> {
        warnings.iter().try_for_each(|warning| self.warn.call1((warning.code, &warning.message)).map(drop))
    }

    /// Does the work on a thread of its own, since only the main thread hears signals.
    pub fn watch<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Settings, Arc<dyn Progress>) -> bnql::Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let (py, status) = (self.show.py(), Arc::new(Status::default()));
        let mut settings = Settings::default();
        (settings.seed, settings.threads, settings.keep_draws) = (self.seed, self.threads, true);
        let (cancel, progress, (sender, receiver)) = (settings.cancel.clone(), status.clone(), mpsc::channel());
        std::thread::Builder::new().spawn(move || _ = sender.send(work(&settings, progress)))?;

        let receiver = Mutex::new(receiver);
        let wait = |time| py.detach(|| receiver.lock().unwrap_or_else(PoisonError::into_inner).recv_timeout(time));
        loop {
            match wait(PULSE) {
                Ok(result) => return result.map_err(|error| raise(py, &error)),
                Err(RecvTimeoutError::Disconnected) => return Err(PyRuntimeError::new_err("bnql failed unexpectedly")),
                Err(RecvTimeoutError::Timeout) => {}
            }
            let (what, done, planned) = status.lock().clone();
            let share = (done as f64 / planned.max(1) as f64).min(1.0);
            if let Err(interrupt) = py.check_signals().and_then(|()| self.show.call1((what, share))) {
                cancel.cancel();
                _ = wait(GRACE);
                return Err(interrupt);
            }
        }
    }
}

/// The exception for an error, from `bnql.errors`.
pub fn raise(py: Python, error: &Error) -> PyErr {
    let describe = |fault: &'_ Fault| {
        let place = fault.place().map(|(source, line, column)| (source.to_owned(), line, column));
        (fault.to_string(), fault.advice().map(str::to_owned), place)
    };
    let faults: Vec<_> = error.faults().iter().map(describe).collect();
    let make = || py.import("bnql.errors")?.call_method1("_from_faults", (format!("{:?}", error.kind()), faults));
    make().map_or_else(|failure| failure, PyErr::from_value)
}
