//! What all the work of one run shares: its seed, its threads, its messages and its cache.

use std::any::Any;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use bnql_base::cancel::{Cancel, checkpoint};
use bnql_base::diagnostic::{Error, Log, Message, Result};
use bnql_base::parallel;
use bnql_base::parallel::lock;
use bnql_model::data::Rows;
use bnql_model::ir::Network;

use crate::infer::Meter;
use crate::learn::Model;

/// Deep enough for the evaluator at the nesting limit, which runs on these threads for each fold.
const STACK_BYTES: usize = 32 << 20;

/// The threads, the messages and the cache that some fits, scores and predictions share.
///
/// Sharing a run changes only the time taken: each result depends on the seed, and not on what came before it.
pub struct Run {
    settings: Settings,
    pool: rayon::ThreadPool,
    progress: Option<Arc<dyn Progress>>,
    #[doc(hidden)]
    pub log: Log,
    cache: Cache,
}

impl Run {
    /// Starts the threads. `progress` hears how far the work is.
    pub fn new(settings: &Settings, progress: Option<Arc<dyn Progress>>) -> Result<Self> {
        let cancel = settings.cancel.clone();
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(settings.threads.unwrap_or(0))
            .stack_size(STACK_BYTES)
            .start_handler(move |_| cancel.watch_on_this_thread())
            .build()
            .map_err(|error| Error::io(format!("cannot start threads: {error}")))?;
        Ok(Self { settings: settings.clone(), pool, progress, log: Log::default(), cache: Cache::default() })
    }

    /// The reasons to doubt a result that have turned up so far.
    pub fn warnings(&self) -> Vec<Message> {
        self.log.warnings()
    }

    /// The things worth knowing that have turned up so far.
    pub fn notes(&self) -> Vec<Message> {
        self.log.notes()
    }

    /// Does some work on the run's threads. `what` names it for whoever follows the progress.
    #[doc(hidden)]
    pub fn work<T: Send>(&self, what: &str, work: impl FnOnce(Context) -> Result<T> + Send) -> Result<T> {
        let progress = self.progress.as_deref();
        progress.inspect(|progress| progress.query(what));
        let context = Context { progress, ..Context::new(self.settings.seed, &self.log, &self.cache) };
        self.settings.cancel.guard(|| self.pool.install(|| work(context)))
    }
}

// Work shared between queries.
//
// Every entry is a function of its key and the run's seed, so a hit or a miss changes only the time taken. No lock is
// held while an entry is computed: at worst, two threads compute the same one.

/// The oldest large entries go when all of them together pass this.
const BYTES: usize = 512 << 20;

/// What an entry is for. It never reaches a seed or the output.
#[derive(Clone, PartialEq)]
pub struct Key {
    rows: u64,
    /// Tells most networks apart before they are compared whole.
    identity: u64,
    what: String,
    network: Arc<Network>,
}

impl Key {
    pub fn new(network: &Arc<Network>, rows: &Rows, what: impl std::fmt::Debug) -> Self {
        Self { rows: rows.id(), identity: network.identity(), what: format!("{what:?}"), network: network.clone() }
    }
}

struct Entry {
    key: Key,
    value: Arc<dyn Any + Send + Sync>,
    bytes: usize,
}

/// Give each fold a fresh one, which frees its draws afterwards.
#[derive(Default)]
pub struct Cache(Mutex<VecDeque<Entry>>);

impl Cache {
    /// `make` returns the value and about how many bytes it holds; 0 keeps it for good.
    pub fn get<T: Any + Send + Sync>(&self, key: &Key, make: impl FnOnce() -> Result<(T, usize)>) -> Result<Arc<T>> {
        let entries = || lock(&self.0);
        let known =
            entries().iter().filter(|entry| entry.key == *key).find_map(|entry| entry.value.clone().downcast().ok());
        if let Some(value) = known {
            return Ok(value);
        }
        let (value, bytes) = make()?;
        let value = Arc::new(value);
        let mut entries = entries();
        entries.push_back(Entry { key: key.clone(), value: value.clone(), bytes });
        let mut excess = entries.iter().map(|entry| entry.bytes).sum::<usize>().saturating_sub(BYTES);
        entries.retain(|entry| {
            let stays = excess == 0 || entry.bytes == 0;
            excess = excess.saturating_sub(entry.bytes);
            stays
        });
        Ok(value)
    }
}

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub seed: u64,
    pub log: &'a Log,
    pub progress: Option<&'a dyn Progress>,
    /// Fits and scores on `Rows` that the run's queries share.
    pub cache: &'a Cache,
    /// The column whose rows stay together in any inner fold.
    pub group: Option<&'a str>,
    pub relearn: Option<Relearn<'a>>,
}

/// Works out the running query's models again, on other training rows.
pub type Relearn<'a> = &'a (dyn Fn(&Rows) -> Result<Vec<Model>> + Sync);

impl<'a> Context<'a> {
    pub fn new(seed: u64, log: &'a Log, cache: &'a Cache) -> Self {
        Self { seed, log, progress: None, cache, group: None, relearn: None }
    }

    pub fn plan(&self, units: u64) {
        self.progress.inspect(|progress| progress.plan(units));
    }

    pub fn advance(&self, units: u64) {
        checkpoint();
        self.progress.inspect(|progress| progress.advance(units));
    }

    /// Runs a task for each item on the threads. Results, messages and the first error come in the items' order.
    pub fn each<T: Sync, U: Send>(
        &self,
        items: &[T],
        task: impl Fn(Context, &T) -> Result<U> + Sync,
    ) -> Result<Vec<U>> {
        let run = |item| {
            checkpoint();
            let log = Log::default();
            (task(Context { log: &log, ..*self }, item), log)
        };
        let done: Vec<_> = parallel::map(items, run);
        done.iter().for_each(|(_, log)| self.log.absorb(log));
        done.into_iter().map(|(result, _)| result).collect()
    }
}

/// A unit of progress is a thousand units of work.
impl Meter for Context<'_> {
    fn plan(&self, work: f64) {
        Context::plan(self, (work / 1e3) as u64);
    }

    fn advance(&self, work: f64) {
        Context::advance(self, (work / 1e3) as u64);
    }
}

/// Settings of a run. On one machine the same seed gives the same results, whatever the number of threads.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Settings {
    /// The seed of every random choice.
    pub seed: u64,
    /// How many threads to use; none means one for each core.
    pub threads: Option<usize>,
    /// Stops the run from another thread.
    pub cancel: Cancel,
    /// Whether the report keeps what [`Posterior::draws`](crate::queries::results::Posterior::draws) needs, which may
    /// be large.
    pub keep_draws: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self { seed: 1, threads: None, cancel: Cancel::default(), keep_draws: false }
    }
}

/// Hears how far a run is. It is called from any thread, and often.
pub trait Progress: Send + Sync {
    /// A query starts; `text` is its first line.
    fn query(&self, text: &str);
    /// `units` more units of work have turned up in the current query.
    fn plan(&self, units: u64);
    /// `units` of them are done.
    fn advance(&self, units: u64);
    /// A part of the current query's answer is known, such as one score.
    fn found(&self, _text: &str) {}
}

/// What a query asks of the numbers that it gets. None leaves a choice to the defaults.
#[derive(Debug, Clone, Copy, Default)]
pub struct Effort {
    pub draws: Option<usize>,
    pub chains: Option<usize>,
    /// The probability that each interval holds; none for means alone.
    pub interval: Option<f64>,
    /// The standard error of an estimated score.
    pub precision: Option<f64>,
    /// The orders of the rows that a prequential score averages over.
    pub orders: Option<usize>,
}
