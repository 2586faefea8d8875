//! A progress bar on standard error, for work that has taken more than a second.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use bnql::Progress;
use bnql::tooling::plain;
use indicatif::{ProgressBar, ProgressStyle};

const PATIENCE: Duration = Duration::from_secs(1);
const REDRAW: Duration = Duration::from_millis(100);

const SPINNER: &str = "{spinner} {elapsed:>3} {wide_msg}";
const BAR: &str = "{spinner} {elapsed:>3} {bar:20} {percent:>3}% {wide_msg}";

/// Workers only add to the counters; a thread of its own does the drawing.
#[derive(Default)]
pub struct Indicator {
    planned: AtomicU64,
    done: AtomicU64,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    label: String,
    /// When the current piece of work began; none while there is no work.
    since: Option<Instant>,
    bar: Option<ProgressBar>,
}

impl Indicator {
    /// An indicator that draws itself until it is dropped, or with `visible` false never draws.
    pub fn start(visible: bool) -> Arc<Self> {
        let indicator = Arc::new(Self::default());
        let watched = Arc::downgrade(&indicator);
        if visible {
            // A run can do without its bar if there is no thread to be had.
            let _ = std::thread::Builder::new().spawn(move || {
                while watched.upgrade().map(|indicator| indicator.draw()).is_some() {
                    std::thread::sleep(REDRAW);
                }
            });
        }
        indicator
    }

    /// Shows `label` while `work` runs.
    pub fn during<T>(&self, label: &str, work: impl FnOnce() -> T) -> T {
        self.query(label);
        let result = work();
        self.clear().since = None;
        result
    }

    /// Takes the bar off the screen while `print` runs.
    pub fn aside<T>(&self, print: impl FnOnce() -> T) -> T {
        let _hidden = self.clear();
        print()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn clear(&self) -> MutexGuard<'_, State> {
        let mut state = self.state();
        state.bar.take().inspect(|bar| bar.finish_and_clear());
        state
    }

    fn draw(&self) {
        let mut state = self.state();
        let Some(waited) = state.since.map(|since| since.elapsed()).filter(|&waited| waited >= PATIENCE) else {
            return;
        };
        let (label, planned) = (state.label.clone(), self.planned.load(Relaxed));
        let bar = state.bar.get_or_insert_with(|| ProgressBar::no_length().with_elapsed(waited));
        if let Ok(style) = ProgressStyle::with_template(if planned == 0 { SPINNER } else { BAR }) {
            bar.set_style(style);
        }
        bar.set_message(label);
        bar.update(|bar| {
            bar.set_len(planned);
            bar.set_pos(self.done.load(Relaxed).min(planned));
        });
    }
}

impl Progress for Indicator {
    fn query(&self, text: &str) {
        let mut state = self.clear();
        state.label = plain::clip(&plain::clean(text), 200).into_owned();
        state.since = Some(Instant::now());
        self.planned.store(0, Relaxed);
        self.done.store(0, Relaxed);
    }

    fn plan(&self, units: u64) {
        self.planned.fetch_add(units, Relaxed);
    }

    fn advance(&self, units: u64) {
        self.done.fetch_add(units, Relaxed);
    }
}
