//! Counts the cells of a new table that are like none in training, and warns of them.

use std::collections::BTreeMap;

use super::block::{Block, MISSING};
use super::matching::{FAR, Reading, UNSEEN};
use super::number::show;
use crate::diagnostic::{Error, Log, Result};
use crate::ir::Variable;
use crate::wording::{plural, quote, quote_some};

/// Further unseen labels of a column share one warning.
const MOST_LISTED: usize = 10;

/// One column's labels that match no state, and its numbers far out of range.
#[derive(Default)]
pub struct Unseen {
    /// The rows with each label; `None` gathers those past the first few.
    rows: BTreeMap<Option<String>, u64>,
    has_match: bool,
    /// The first number far out of range, and the rows that have such numbers.
    far: Option<(String, u64)>,
}

impl Unseen {
    /// Turns the codes of a [`Reading`] into states, from row `start` of a block on, and counts the strange ones. An
    /// unseen cell becomes missing. `label` gives the text of a row, counted from `start`.
    pub fn settle(&mut self, block: &mut Block, variable: usize, start: usize, label: impl Fn(usize) -> String) {
        let (states, weights) = (&mut block.columns[variable][start..], &block.weights[start..]);
        self.has_match = self.has_match || states.iter().any(|&state| state < UNSEEN);
        // With no early exit, this runs on vectors.
        if states.iter().fold(0, |found, state| found | u16::from((FAR..MISSING).contains(state))) == 0 {
            return;
        }
        let flags = &mut block.unseen[variable];
        flags.resize(start + states.len(), false);
        for (row, state) in states.iter_mut().enumerate().filter(|(_, state)| (FAR..MISSING).contains(state)) {
            if *state != UNSEEN {
                *state -= FAR;
                self.far.get_or_insert_with(|| (label(row), 0)).1 += weights[row];
                continue;
            }
            (*state, flags[start + row]) = (MISSING, true);
            let label = Some(label(row));
            let is_listed = self.rows.len() < MOST_LISTED || self.rows.contains_key(&label);
            if weights[row] > 0 {
                *self.rows.entry(label.filter(|_| is_listed)).or_default() += weights[row];
            }
        }
    }

    pub fn warn(&self, table: &str, reading: &Reading, log: &Log) {
        let (variable, name) = (&reading.variable, quote(&reading.variable.name));
        if !reading.is_read {
            return;
        }
        if let (Some((first, rows @ 1..)), Some((least, greatest))) = (&self.far, reading.range) {
            let (first, rows, least, greatest) = (quote(first), plural(*rows, "row"), show(least), show(greatest));
            let message = format!(
                "{table}: column {name} lies far outside the {least} to {greatest} of training in {rows}, the first with \
                 {first}; such a number is predicted as its bin is, so check its units, and that it is no code for missing"
            );
            log.warn("out-of-range", message);
        }
        let fault = if variable.cuts.is_some() { "not a number" } else { "never seen in training" };
        // The rest, under `None`, sorts first but is told last.
        let (listed, rest): (Vec<_>, Vec<_>) = self.rows.iter().partition(|(label, _)| label.is_some());
        for (label, &rows) in listed.into_iter().chain(rest) {
            let (label, rows) = (label.as_deref().map_or("yet another label".into(), quote), plural(rows, "row"));
            let message = format!("{table}: column {name} has {label}, {fault}, in {rows}; it counts as missing");
            log.warn("unseen-label", message);
        }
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
