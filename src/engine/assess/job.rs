//! Runs every trial of an assessment, on each split and at each training size, and lays the results end to end.

use std::sync::atomic::{AtomicUsize, Ordering};

use bnql_base::diagnostic::{Error, Log, Result};
use bnql_base::math::sort::Order;
use bnql_base::parallel;
use bnql_base::{limits, random};
use bnql_model::data::Copies;
use bnql_model::data::{Folds, Rows};

use super::compare::{self, Entrant, EvaluatedModel};
use super::metrics::{Case, HeldOut, Metrics, Probabilities};
use super::trial::{self, Trial};
use super::{Assessment, Design, TestTable, messages};
use crate::assess::metrics;
use crate::run::{Cache, Context};

pub struct Assessed {
    /// The splits of each repeat.
    pub folds: usize,
    pub held_out: HeldOut,
    /// Each model under each fit, at each training size from the smallest up, with what it said of each case.
    pub models: Vec<(EvaluatedModel, Probabilities)>,
    /// Of predicting the training rows' class frequencies, at the largest size.
    pub baseline: Metrics,
}

pub fn assess(context: Context, task: &Assessment) -> Result<Assessed> {
    check_folds(task)?;
    let copies = match (task.design, task.rows) {
        (Design::Folds { group: None, .. }, Some(rows)) => rows.copies(&task.target.name),
        _ => None,
    };
    if let Some(Copies { count, .. }) = copies {
        let message = format!(
            "{count} rows repeat an earlier one, which is more than chance explains, so rows with the same features share \
             a fold. Models still take each copy as a new row; remove copies that are mistakes, and write real repeats \
             with `count`"
        );
        context.log.note("copied-rows", message);
    }
    let splits = Splits::new(task, copies.as_ref(), context.seed)?;
    let sizes = splits.sizes(task.sizes, context.log)?;
    context.plan((sizes.len() * splits.count() * task.models.len() * task.fits.len()) as u64);
    let trials = run_trials(context, task, &splits, &sizes)?;
    messages::report_design(context.log, task, &trials);

    let (mut trials, mut models, mut last) = (trials.into_iter(), Vec::new(), None);
    for &size in &sizes {
        let trials: Vec<Trial> = trials.by_ref().take(splits.count()).collect();
        let held_out = held_out(task, &splits, copies.as_ref(), &trials);
        let (base_rate, entrants) = gather(task, trials);
        models.extend(compare::compare(context.log, task, size, &held_out, &base_rate, entrants));
        last = Some((held_out, base_rate));
    }
    let (held_out, base_rate) = last.expect("there is always a size");
    messages::report_held_out(context.log, task, &held_out, &models[0].0.metrics);
    // The base rate differs only between folds, so a slope would only say how the folds were dealt.
    let measured = metrics::measure(&held_out, &base_rate, &task.rule);
    let baseline = Metrics { calibration_slope: None, calibration_slope_se: None, ..measured };
    Ok(Assessed { folds: splits.folds(), held_out, models, baseline })
}

/// Every split at the first size, then at the next, and so on.
fn run_trials(context: Context, task: &Assessment, splits: &Splits, sizes: &[Option<u64>]) -> Result<Vec<Trial>> {
    let count = splits.count() * sizes.len();
    if count == 1 {
        return Ok(vec![trial::run(context, task, &splits.get(0), sizes[0])?]);
    }
    let run_one = |index: usize| {
        let (log, cache, split) = (Log::default(), Cache::default(), index % splits.count());
        let seed = random::derive(context.seed, "fold", split as u64);
        let own = Context { seed, log: &log, cache: &cache, ..context };
        (index, trial::run(own, task, &splits.get(split), sizes[index / splits.count()]), log)
    };
    // One queue and one worker a thread: left to itself, a thread that waits for a fit's chains would start another
    // fold, and the draws of all the folds could be in memory at once.
    let next = AtomicUsize::new(0);
    let worker = |_| {
        std::iter::from_fn(|| Some(next.fetch_add(1, Ordering::Relaxed)).filter(|&index| index < count))
            .map(run_one)
            .inspect(|(_, trial, _)| {
                if trial.is_err() {
                    next.store(count, Ordering::Relaxed);
                }
            })
            .collect::<Vec<_>>()
    };
    let mut done: Vec<_> = parallel::map(0..parallel::threads().min(count), worker).into_iter().flatten().collect();
    done.order_by_key(|&(index, ..)| index);
    done.into_iter().map(|(_, trial, log)| trial.inspect(|_| context.log.absorb(&log))).collect()
}

fn held_out(task: &Assessment, splits: &Splits, copies: Option<&Copies>, trials: &[Trial]) -> HeldOut {
    let groups = match (task.design, task.rows) {
        (Design::Folds { group: Some(column), .. }, Some(rows)) => rows.group_numbers(column),
        _ => copies.map(|copies| copies.groups.clone()),
    };
    let mut cases = Vec::with_capacity(trials.iter().map(|trial| trial.tested.len()).sum());
    for (trial, split) in trials.iter().zip(0..) {
        cases.extend(trial.tested.iter().zip(0..).map(|(row, position)| Case {
            origin: row.origin,
            count: row.count,
            weight: row.weight,
            unit: groups.as_ref().map_or(row.origin, |groups| groups[row.origin]),
            split,
            position,
            repeat: split / splits.folds() as u32,
            class: row.class,
        }));
    }
    HeldOut::new(cases, splits.repeats(), groups.is_some())
}

/// The base rate's probabilities, and those of each model under each fit.
fn gather(task: &Assessment, mut trials: Vec<Trial>) -> (Probabilities, Vec<Entrant>) {
    let (classes, fits) = (task.target.size(), task.fits.len());
    let base_rates = trials.iter_mut().map(|trial| std::mem::take(&mut trial.base_rate)).collect();
    let entrant = |index: usize| {
        let by = trials[0].attempts[index].by;
        let attempts = trials.iter_mut().map(|trial| &mut trial.attempts[index]);
        let (by_split, logs) =
            attempts.map(|it| (std::mem::take(&mut it.probabilities), std::mem::take(&mut it.log))).unzip();
        Entrant { model: index / fits, by, probabilities: Probabilities::for_each_case(classes, by_split), logs }
    };
    (Probabilities::for_each_split(classes, base_rates), (0..task.models.len() * fits).map(entrant).collect())
}

/// What a held-out case needs besides its probabilities, in numbers: itself, and its part in measuring a model.
const CASE_OVERHEAD: f64 = 24.0;
/// The same for one fit in one split, with its messages.
const FIT_OVERHEAD: f64 = 24.0;
/// The same for the curves of one set of metrics.
const CURVES_OVERHEAD: f64 = 700.0;

/// Checks a cross-validation before its folds are dealt. A test table is checked once its rows are counted.
pub(super) fn check_folds(task: &Assessment) -> Result<()> {
    let (folds, repeats) = match task.design {
        Design::Folds { folds, repeats, .. } => (folds, repeats),
        Design::Forward { folds, .. } => (folds, 1),
        Design::Table(_) => return Ok(()),
    };
    let Some(rows) = task.rows else { return Ok(()) };
    let (lines, splits) = (rows.len() as f64, folds as f64 * repeats as f64);
    // A counted row is tested in several folds.
    check(task, f64::min(lines * splits, rows.total() as f64 * repeats as f64), splits)?;
    if repeats > 1 && lines * splits > limits::FOLD_ROWS as f64 {
        let message = format!("this cross-validation passes the limit of {} folds times rows", limits::FOLD_ROWS);
        return Err(Error::limit(message).help("ask for fewer folds or repeats"));
    }
    Ok(())
}

/// `cases` counts over all the `splits`.
pub(super) fn check(task: &Assessment, cases: f64, splits: f64) -> Result<()> {
    let (classes, sizes) = (task.target.size() as f64, task.sizes.len().max(1) as f64);
    let entries = (task.models.len() * task.fits.len()) as f64 * sizes;
    let probabilities = cases * (classes * entries + CASE_OVERHEAD * sizes);
    let fits = splits * (classes * sizes + FIT_OVERHEAD * entries);
    let subgroups = task.subgroups.map_or(0, |subgroups| subgroups.states.len() + 1) as f64;
    let metrics = (entries * (1.0 + subgroups) + 1.0) * (classes * classes + CURVES_OVERHEAD);
    if probabilities + fits + metrics <= limits::HELD_OUT_CELLS as f64 {
        return Ok(());
    }
    let (what, help) = match metrics > probabilities {
        true => ("confusion matrices", "group the classes, or ask for fewer models, sizes or subgroups"),
        false => ("held-out probabilities", "ask for fewer repeats, sizes or models, or test fewer rows"),
    };
    Err(Error::limit(format!("the {what} of this evaluation pass the limit of {} numbers", limits::HELD_OUT_CELLS))
        .help(help))
}

// The splits of a design, and the sizes of a learning curve.
//
// A split's rows are listed only while it is being tried, so memory does not grow with folds times rows.

pub(super) enum TestRows<'a> {
    Fold(Rows),
    Table(&'a dyn TestTable),
}

pub(super) struct Split<'a> {
    pub training: Option<Rows>,
    pub test: TestRows<'a>,
}

/// Numbered repeat by repeat. They depend on the design and the seed alone, so all models get the same.
pub(super) enum Splits<'a> {
    /// One dealing for each repeat.
    Folds(Vec<Folds>),
    Table(Option<&'a Rows>, &'a dyn TestTable),
}

impl<'a> Splits<'a> {
    pub fn new(task: &Assessment<'a>, copies: Option<&Copies>, seed: u64) -> Result<Self> {
        let rows = || {
            task.rows.ok_or_else(|| {
                Error::new("cross-validation needs a table")
                    .help("add a `data` statement, or name a test table with `on`")
            })
        };
        Ok(match task.design {
            Design::Table(table) => Self::Table(task.rows, table),
            Design::Forward { folds, time, declared } => {
                Self::Folds(vec![rows()?.forward_folds(task.target, folds, time, declared)?])
            }
            Design::Folds { folds, repeats, group } => {
                let deal = |repeat| match (copies, random::derive(seed, "folds", repeat)) {
                    (Some(copies), seed) => rows()?.folds_of_copies(task.target, folds, copies, seed),
                    (None, seed) => rows()?.folds(task.target, folds, group, seed),
                };
                Self::Folds((0..repeats as u64).map(deal).collect::<Result<_>>()?)
            }
        })
    }

    pub fn repeats(&self) -> usize {
        if let Self::Folds(repeats) = self { repeats.len() } else { 1 }
    }

    /// The splits of each repeat.
    pub fn folds(&self) -> usize {
        if let Self::Folds(repeats) = self { repeats[0].count() } else { 1 }
    }

    pub fn count(&self) -> usize {
        self.repeats() * self.folds()
    }

    pub fn get(&self, index: usize) -> Split<'a> {
        match self {
            &Self::Table(rows, table) => Split { training: rows.cloned(), test: TestRows::Table(table) },
            Self::Folds(repeats) => {
                let (training, test) = repeats[index / self.folds()].split(index % self.folds());
                Split { training: Some(training), test: TestRows::Fold(test) }
            }
        }
    }

    /// The training sizes, ascending. A lone `None` stands for all of each split's training rows.
    pub fn sizes(&self, asked: &[u64], log: &Log) -> Result<Vec<Option<u64>>> {
        let Some(&largest) = asked.last() else { return Ok(vec![None]) };
        let available = match self {
            Self::Table(rows, _) => rows.map(Rows::total),
            Self::Folds(repeats) => repeats.iter().map(Folds::fewest_training_rows).min(),
        };
        let available = available.ok_or_else(|| {
            Error::new("a learning curve needs a table to learn from")
                .help("add a `data` statement, or leave out `rows`")
        })?;
        if largest > available {
            let message =
                format!("`rows` asks for {largest} training rows, but the curve ends at the {available} there are");
            log.warn("too-few-rows", message);
        }
        let mut sizes: Vec<Option<u64>> = asked.iter().map(|&size| Some(size.min(available))).collect();
        sizes.dedup();
        Ok(sizes)
    }
}
