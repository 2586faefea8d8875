//! Matches a new table to a fit's variables: its columns by name, and its cells to states.

use rustc_hash::{FxHashMap, FxHashSet};

use super::block::MISSING;
use super::markers::{ColumnMarkers, Markers};
use super::states::StateFinder;
use super::text::clean;
use crate::diagnostic::{Error, Log, Result, closest};
use crate::ir::Variable;
use crate::wording::{quote, quote_some};

/// Stands for a label never seen in training, until it has been counted.
pub const UNSEEN: u16 = MISSING - 1;
/// Further absent columns share one warning.
const MOST_LISTED: usize = 10;

/// Added to the state of a number far outside the training range, until it has been counted.
pub(super) const FAR: u16 = 1 << 14;
/// A number is far outside the training range when it passes an end by this share of the range's width.
const FAR_BEYOND: f64 = 0.5;

/// What a fit expects of one column of a new table.
#[derive(Clone, Copy)]
pub struct Expected<'a> {
    pub variable: &'a Variable,
    pub markers: &'a Markers,
    /// Whether its cells can change a result. If not, nothing about the column deserves a warning.
    pub is_read: bool,
    /// The least and the greatest number in the training rows.
    pub range: Option<(f64, f64)>,
}

impl<'a> Expected<'a> {
    pub fn new(variable: &'a Variable, markers: &'a Markers) -> Self {
        Self { variable, markers, is_read: true, range: None }
    }
}

/// How the cells of a new table are read as one variable's states.
pub struct Reading {
    pub variable: Variable,
    pub finder: StateFinder,
    pub markers: ColumnMarkers,
    pub(super) is_read: bool,
    pub(super) range: Option<(f64, f64)>,
}

impl Reading {
    pub fn new(&Expected { variable, markers, is_read, range }: &Expected) -> Self {
        let finder = StateFinder::of(variable);
        let finder = if markers.version_1 { finder.into_version_1() } else { finder };
        Self { variable: variable.clone(), finder, markers: ColumnMarkers::of(markers, &variable.name), is_read, range }
    }

    /// The code of a cell that was `found` to have a state, or none. `number` gives the cell's value if it has one.
    pub fn code(&self, found: Option<usize>, number: impl FnOnce() -> Option<f64>) -> u16 {
        let Some(state) = found else { return UNSEEN };
        let is_far = |(least, greatest): (f64, f64)| {
            let reach = FAR_BEYOND * (greatest - least);
            number().is_some_and(|number| number < least - reach || number > greatest + reach)
        };
        state as u16 + if state < self.variable.bins() && self.range.is_some_and(is_far) { FAR } else { 0 }
    }
}

/// Each variable's column among `names`: the one with its name, or else the only spare one that differs in letter case
/// alone. Only the target may be absent without a warning.
pub fn match_columns(
    file: &str,
    names: &[String],
    readings: &[Reading],
    target: Option<&str>,
    log: &Log,
) -> Result<Vec<Option<usize>>> {
    let variables = || readings.iter().map(|reading| &reading.variable);
    let exact: FxHashMap<&str, usize> = names.iter().map(String::as_str).zip(0..).collect();
    let wanted: FxHashSet<&str> = variables().map(|variable| variable.name.as_str()).collect();
    let spare = || names.iter().map(String::as_str).filter(|name| !wanted.contains(name));
    let mut loose: FxHashMap<String, Option<usize>> = FxHashMap::default();
    for name in spare() {
        loose.entry(clean(name).to_lowercase()).and_modify(|only| *only = None).or_insert(Some(exact[name]));
    }
    let find = |name: &str| exact.get(name).copied().or_else(|| *loose.get(&clean(name).to_lowercase())?);
    let columns: Vec<Option<usize>> =
        variables().map(|variable| find(&variable.name).filter(|_| !variable.hidden)).collect();
    let mut seen = FxHashSet::default();
    let read = readings.iter().zip(&columns).filter(|(reading, _)| reading.is_read);
    let features = read.map(|(reading, column)| (&reading.variable, column));
    let features = features.filter(|(variable, _)| !variable.hidden && Some(&*variable.name) != target);
    let absent: Vec<&str> = features
        .filter(|(variable, column)| column.is_none() && seen.insert(&variable.name))
        .map(|(variable, _)| variable.name.as_str())
        .collect();
    if !absent.is_empty() && columns.iter().all(Option::is_none) {
        return Err(Error::new(format!("{file} has none of the model's columns, {}", quote_some(absent)))
            .help(format!("columns are matched by name, and it has {}", quote_some(spare()))));
    }
    for name in absent.iter().take(MOST_LISTED) {
        let hint = closest(name, spare()).map_or(String::new(), |close| format!("; is it {}?", quote(close)));
        log.warn(
            "absent-column",
            format!("{file} has no column {}, so it counts as missing in every row{hint}", quote(name)),
        );
    }
    if let Some(more) = absent.get(MOST_LISTED..).filter(|more| !more.is_empty()) {
        log.warn("absent-column", format!("{file} also lacks the columns {}", quote_some(more.iter().copied())));
    }
    Ok(columns)
}
