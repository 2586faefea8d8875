//! Matches a new table to a fit's variables: its columns by name, and its cells to states.

use std::collections::BTreeMap;

use bnql_base::diagnostic::{Error, Log, Result, closest};
use bnql_base::wording::{plural, quote, quote_some};
use bnql_model::data::Block;
use bnql_model::data::ColumnMarkers;
use bnql_model::data::Expected;
use bnql_model::data::Markers;
use bnql_model::data::StateFinder;
use bnql_model::data::formula::Derived;
use bnql_model::data::number::show;
use bnql_model::data::text::clean;
use bnql_model::data::{NEW, is_state};
use bnql_model::ir::Variable;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::read::derive::Calculator;

/// Further absent columns share one warning, as do further columns with unseen labels. No more labels are kept.
const MOST_LISTED: usize = 10;

/// Added to the state of a number that is unlike those of training, until it has been counted.
const STRANGE: u16 = 1 << 14;
/// A number is far outside the training range when it passes an end by this share of the range's width.
const FAR_BEYOND: f64 = 0.5;

/// How the cells of a new table are read as one variable's states.
pub struct Reading {
    pub variable: Variable,
    pub finder: StateFinder,
    pub markers: ColumnMarkers,
    pub(super) is_read: bool,
    /// For a derived column, its formula and the markers of what that reads.
    derivation: Option<(Derived, Markers)>,
    range: Option<(f64, f64)>,
    is_target: bool,
}

impl Reading {
    pub fn new(&Expected { variable, markers, is_read, range, is_target }: &Expected) -> Self {
        let finder = StateFinder::of(variable);

        Self {
            variable: variable.clone(),
            finder,
            markers: ColumnMarkers::of(markers, &variable.name),
            derivation: markers.derived(&variable.name).map(|derived| (derived.clone(), markers.clone())),
            is_read,
            range,
            is_target,
        }
    }

    /// The code of a cell that was `found` to have a state, or none. `number` gives the cell's value if it has one.
    pub fn code(&self, found: Option<usize>, number: impl FnOnce() -> Option<f64>) -> u16 {
        let Some(state) = found else {
            let nearest = number().filter(|_| !self.is_target).and_then(|number| self.finder.nearest(number));
            return nearest.map_or(NEW, |state| state as u16 + STRANGE);
        };
        let is_far = |(least, greatest): (f64, f64)| {
            let reach = FAR_BEYOND * (greatest - least);
            number().is_some_and(|number| number < least - reach || number > greatest + reach)
        };
        state as u16 + if state < self.variable.bins() && self.range.is_some_and(is_far) { STRANGE } else { 0 }
    }
}

/// Where a variable's cells come from.
pub enum Match {
    Column(usize),
    Derived(Box<Calculator>),
}

/// Each variable's column among `names`: the one with its name, or else the only spare one that differs in letter case
/// alone. A derived one is worked out if the table has what it needs. Only the target may be absent without a warning.
pub fn match_columns(
    file: &str,
    names: &[String],
    readings: &[Reading],
    target: Option<&str>,
    log: &Log,
) -> Result<Vec<Option<Match>>> {
    let variables = || readings.iter().map(|reading| &reading.variable);
    let exact: FxHashMap<&str, usize> = names.iter().map(String::as_str).zip(0..).collect();
    let wanted: FxHashSet<&str> = variables().map(|variable| variable.name.as_str()).collect();
    let spare = || names.iter().map(String::as_str).filter(|name| !wanted.contains(name));
    let mut loose: FxHashMap<String, Option<usize>> = FxHashMap::default();
    for name in spare() {
        loose.entry(clean(name).to_lowercase()).and_modify(|only| *only = None).or_insert(Some(exact[name]));
    }
    let find = |name: &str| exact.get(name).copied().or_else(|| *loose.get(&clean(name).to_lowercase())?);
    let mut lacking: FxHashMap<&str, &str> = FxHashMap::default();
    let mut columns = Vec::new();
    for Reading { variable, derivation, .. } in readings {
        columns.push(match derivation.as_ref().map(|(derived, markers)| Calculator::new(derived, names, markers)) {
            Some(Ok(calculator)) => Some(Match::Derived(calculator.into())),
            failed => {
                lacking.extend(failed.and_then(Result::err).map(|source| (&*variable.name, source)));
                find(&variable.name).filter(|_| !variable.hidden).map(Match::Column)
            }
        });
    }
    let mut seen = FxHashSet::default();
    let read = readings.iter().zip(&columns).filter(|(reading, _)| reading.is_read);
    let features = read.map(|(reading, column)| (&reading.variable, column));
    let features = features.filter(|(variable, _)| !variable.hidden && Some(&*variable.name) != target);
    let absent: Vec<&str> = features
        .filter(|(variable, column)| column.is_none() && seen.insert(&variable.name))
        .map(|(variable, _)| variable.name.as_str())
        .collect();
    if !absent.is_empty() && columns.iter().all(Option::is_none) {
        return Err(Error::new(format!(
            "{file} has none of the model's columns, {}",
            quote_some(absent.iter().map(|name| *lacking.get(name).unwrap_or(name)))
        ))
        .help(format!("columns are matched by name, and it has {}", quote_some(spare()))));
    }
    for name in absent.iter().take(MOST_LISTED) {
        let (column, subject) = lacking.get(name).map_or((*name, "it".into()), |source| (*source, quote(name)));
        let hint = closest(column, spare()).map_or(String::new(), |close| format!("; is it {}?", quote(close)));
        log.warn(
            "absent-column",
            format!("{file} has no column {}, so {subject} is averaged over in every row{hint}", quote(column)),
        );
    }
    if let Some(more) = absent.get(MOST_LISTED..).filter(|more| !more.is_empty()) {
        log.warn("absent-column", format!("{file} also lacks the columns {}", quote_some(more.iter().copied())));
    }
    Ok(columns)
}

/// One column's labels that match no state, and its numbers far out of range.
#[derive(Default)]
pub struct Unseen {
    /// The rows with each label; `None` gathers those past the first few.
    rows: BTreeMap<Option<String>, u64>,
    has_match: bool,
    /// The first number that is far out of range or is none of the ordered states, and the rows that have such numbers.
    far: Option<(String, u64)>,
}

impl Unseen {
    /// Takes the marks of a [`Reading`] off the codes from row `start` of a block on, and counts the strange cells.
    /// `label` gives the text of a row, counted from `start`.
    pub fn settle(&mut self, block: &mut Block, variable: usize, start: usize, label: impl Fn(usize) -> String) {
        let (states, weights) = (&mut block.columns[variable][start..], &block.counts[start..]);
        self.has_match = self.has_match || states.iter().any(|&state| is_state(state));
        // With no early exit, this runs on vectors.
        if states.iter().fold(0, |found, state| found | u16::from((STRANGE..=NEW).contains(state))) == 0 {
            return;
        }
        for (row, state) in states.iter_mut().enumerate().filter(|(_, state)| (STRANGE..=NEW).contains(state)) {
            if *state != NEW {
                *state -= STRANGE;
                self.far.get_or_insert_with(|| (label(row), 0)).1 += weights[row];
                continue;
            }
            let label = Some(label(row));
            let is_listed = self.rows.len() < MOST_LISTED || self.rows.contains_key(&label);
            if weights[row] > 0 {
                *self.rows.entry(label.filter(|_| is_listed)).or_default() += weights[row];
            }
        }
    }

    fn warn_of_numbers(&self, table: &str, reading: &Reading, log: &Log) {
        let name = quote(&reading.variable.name);
        if !reading.is_read {
            return;
        }
        if let Some((first, rows @ 1..)) = &self.far {
            let (first, rows) = (quote(first), plural(*rows, "row"));
            let (finding, state) = match reading.range {
                Some((low, high)) => {
                    (format!("lies far outside the {} to {} of training", show(low), show(high)), "its bin")
                }
                None => ("has a number never seen in training".into(), "the nearest state"),
            };
            let message = format!(
                "{table}: column {name} {finding} in {rows}, the first with {first}; such a number is predicted as \
                 {state} is, so check its units, and that it is no code for missing"
            );
            log.warn("out-of-range", message);
        }
    }

    /// What to say of the labels that matched no state, if there are any.
    fn of_labels(&self, table: &str, reading: &Reading) -> Option<String> {
        let rows = Some(self.rows.values().sum::<u64>()).filter(|&rows| rows > 0 && reading.is_read)?;
        let outcome = if reading.is_target { "it counts as missing" } else { "the known states are averaged over" };
        let fault = if reading.variable.cuts().is_some() { "not a number" } else { "never seen in training" };
        let (name, labels) =
            (quote(&reading.variable.name), quote_some(self.rows.keys().flatten().map(String::as_str)));
        let more = if self.rows.contains_key(&None) { " and yet others" } else { "" };
        Some(format!("{table}: column {name} has {labels}{more}, {fault}, in {}; {outcome}", plural(rows, "row")))
    }

    /// Refuses a test table whose every class is unknown.
    pub fn check_classes(&self, table: &str, target: &Variable) -> Result<()> {
        if self.has_match || self.rows.is_empty() {
            return Ok(());
        }
        let (name, found) = (quote(&target.name), quote_some(self.rows.keys().flatten().map(String::as_str)));
        let known = quote_some(target.states.iter().map(String::as_str));
        Err(Error::new(format!("{table}: none of the classes in column {name} was seen in training: {found}"))
            .help(format!("spell them as the model's classes are spelt: {known}")))
    }
}

/// Warns of the cells of each column that matched no state.
pub fn warn_of_unseen(table: &str, mut columns: Vec<(&Reading, &Unseen)>, log: &Log) {
    columns.iter().for_each(|(reading, unseen)| unseen.warn_of_numbers(table, reading, log));
    // What is said of the target is never among those that are cut short.
    columns.sort_by_key(|(reading, _)| !reading.is_target);
    let mut found = columns.iter().filter_map(|(reading, unseen)| Some((reading, unseen.of_labels(table, reading)?)));
    found.by_ref().take(MOST_LISTED).for_each(|(_, message)| log.warn("unseen-label", message));
    let rest: Vec<&str> = found.map(|(reading, _)| reading.variable.name.as_str()).collect();
    if !rest.is_empty() {
        log.warn(
            "unseen-label",
            format!("{table}: there are also labels never seen in training in {}", quote_some(rest)),
        );
    }
}
