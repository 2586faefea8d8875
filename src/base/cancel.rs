//! Stopping a run from another thread.
//!
//! Long loops call [`checkpoint`], which unwinds to the start of the run, as in rust-analyzer. That keeps `Result` out
//! of the numerical code, and no half-finished value can reach a cache or a file.

use std::cell::OnceCell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::diagnostic::{Error, ErrorKind, Result};

/// A switch that stops the runs whose `Settings` hold it or a clone of it.
///
/// They end with an error of the kind [`ErrorKind::Cancelled`], and leave no partly written file. In a program built
/// with `panic = "abort"`, a run stops only between queries.
#[derive(Debug, Clone, Default)]
pub struct Cancel(Arc<AtomicBool>);

thread_local! {
    /// Set on each thread of a run's own pool.
    static WATCHED: OnceCell<Cancel> = const { OnceCell::new() };
}

struct Unwinding;

impl Cancel {
    /// Asks the runs to stop. It cannot be undone.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Whether [`cancel`](Self::cancel) has been called.
    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    #[doc(hidden)]
    pub fn watch_on_this_thread(&self) {
        WATCHED.with(|watched| _ = watched.set(self.clone()));
    }

    /// Does the work, unless it is cancelled before it starts or at one of its checkpoints.
    #[doc(hidden)]
    pub fn guard<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let cancelled = || Err(Error::new("the run was cancelled").of_kind(ErrorKind::Cancelled));
        if self.is_cancelled() {
            return cancelled();
        }
        catch_unwind(AssertUnwindSafe(work))
            .unwrap_or_else(|payload| if payload.is::<Unwinding>() { cancelled() } else { resume_unwind(payload) })
    }
}

/// Does not return if this thread's run has been cancelled. It costs about a nanosecond.
#[inline]
pub fn checkpoint() {
    if cfg!(panic = "unwind") && WATCHED.with(|watched| watched.get().is_some_and(Cancel::is_cancelled)) {
        resume_unwind(Box::new(Unwinding));
    }
}
