//! Assembles a table's cells from its parts, however a format arranges them.

use std::ops::Range;
use std::sync::Arc;

use bnql_base::diagnostic::{Result, Source};
use bnql_base::wording::quote;
use bnql_model::ir::{Absent, Variable, noisy_max};
use rustc_hash::FxHashMap;

use super::declared::{Arrangement, Name, Potential, TablePart, error_at};

/// A row whose sum is this close to 1 is scaled to it.
const TOLERANCE: f64 = 0.01;
/// A sum this close to 1 is off by rounding alone. Scaling it would change the row at every round trip.
const ROUNDING: f64 = 1e-12;

/// A variable, and the position of each state under the name that the file gives it.
pub struct Labelled<'a> {
    pub variable: Variable,
    pub positions: FxHashMap<&'a str, usize>,
}

/// A table whose size has been checked.
pub struct TableReader<'a> {
    pub source: &'a Arc<Source>,
    pub potential: &'a Potential<'a>,
    pub child: &'a Labelled<'a>,
    pub parents: Vec<&'a Labelled<'a>>,
}

impl TableReader<'_> {
    pub fn cells(&self) -> Result<Vec<f64>> {
        let (size, rows) = (self.size(), self.rows());
        let (mut cells, mut is_given, mut default) = (vec![0.0; rows * size], vec![false; rows], None);
        for part in &self.potential.parts {
            let (first, values) = match &part.arrangement {
                Arrangement::Default if default.is_some() => {
                    return Err(error_at(self.source, &part.at, "this is a second `default` row"));
                }
                Arrangement::Default => {
                    self.normalise(default.insert(self.values(part, size)?), &part.at, || "the `default` row".into())?;
                    continue;
                }
                Arrangement::Row(labels) => {
                    let values = self.values(part, size)?;
                    (self.row(labels, &part.at)?, values)
                }
                Arrangement::ByRow => (0, self.values(part, rows * size)?),
                Arrangement::ByState => {
                    let values = self.values(part, rows * size)?;
                    (0, (0..rows * size).map(|cell| values[cell % size * rows + cell / size]).collect())
                }
                Arrangement::Weights => (0, self.weights(part)?),
                Arrangement::Outcomes(states) => (0, self.outcomes(states, &part.at)?),
                Arrangement::NoisyMax(order) => (0, self.noisy_max(order, part)?),
            };
            for (row, given) in (first..).zip(values.chunks(size)) {
                if std::mem::replace(&mut is_given[row], true) {
                    return Err(error_at(self.source, &part.at, format!("{} is given twice", self.describe(row))));
                }
                let cells = &mut cells[row * size..][..size];
                cells.copy_from_slice(given);
                self.normalise(cells, &part.at, || self.describe(row)).map_err(|error| match part.arrangement {
                    Arrangement::ByState if rows > 1 => error.help(
                        "a `table` lists the first state's probability under each row of parents, then the second's",
                    ),
                    _ => error,
                })?;
            }
        }
        for (row, cells) in cells.chunks_mut(size).enumerate().filter(|&(row, _)| !is_given[row]) {
            let absent =
                || error_at(self.source, &self.potential.child.at, format!("{} is missing", self.describe(row)));
            cells.copy_from_slice(default.as_ref().ok_or_else(|| absent().help("add it, or a `default` row"))?);
        }
        Ok(cells)
    }

    fn size(&self) -> usize {
        self.child.variable.size()
    }

    fn rows(&self) -> usize {
        self.parents.iter().map(|parent| parent.variable.size()).product()
    }

    fn check_count(&self, found: usize, wanted: usize, what: &str, at: &Range<usize>) -> Result<()> {
        if found == wanted {
            return Ok(());
        }
        let child = quote(&self.potential.child.text);
        Err(error_at(self.source, at, format!("{child} needs {wanted} {what} here, not {found}")))
    }

    fn values(&self, part: &TablePart, wanted: usize) -> Result<Vec<f64>> {
        self.check_count(part.values.len(), wanted, "probabilities", &part.at).map(|()| part.values.clone())
    }

    fn weights(&self, part: &TablePart) -> Result<Vec<f64>> {
        let cells = self.rows() * self.size();
        let mut values = if part.values.is_empty() { vec![1.0; cells] } else { self.values(part, cells)? };
        for row in values.chunks_mut(self.size()) {
            let sum: f64 = row.iter().sum();
            if sum.is_normal() && (sum - 1.0).abs() > TOLERANCE {
                row.iter_mut().for_each(|cell| *cell /= sum);
            }
        }
        Ok(values)
    }

    fn outcomes(&self, states: &[Name], at: &Range<usize>) -> Result<Vec<f64>> {
        self.check_count(states.len(), self.rows(), "resulting states", at)?;
        let mut cells = vec![0.0; states.len() * self.size()];
        for (row, state) in cells.chunks_mut(self.size()).zip(states) {
            row[self.state(self.child, state)?] = 1.0;
        }
        Ok(cells)
    }

    fn noisy_max(&self, order: &[usize], part: &TablePart) -> Result<Vec<f64>> {
        let count = self.parents.iter().map(|parent| parent.variable.size()).sum();
        self.check_count(order.len(), count, "strengths", &part.at)?;
        let mut values = self.values(part, (count + 1) * self.size())?;
        let describe = || format!("a column of the noisy {}", quote(&self.potential.child.text));
        values.chunks_mut(self.size()).try_for_each(|column| self.normalise(column, &part.at, describe))?;
        let (mut columns, mut causes) = (order.iter().zip(values.chunks(self.size())), Vec::new());
        for Labelled { variable, .. } in &self.parents {
            let mut states = vec![None; variable.size()];
            for (&state, column) in columns.by_ref().take(variable.size()) {
                if states.get_mut(state).is_none_or(|slot| slot.replace(column).is_some()) {
                    let message = format!("the strengths must list each state of {} once", quote(&variable.name));
                    return Err(error_at(self.source, &part.at, message));
                }
            }
            causes.push(states);
        }
        Ok(noisy_max(&causes, &values[count * self.size()..], Absent::Last))
    }

    fn state(&self, of: &Labelled, name: &Name) -> Result<usize> {
        of.positions.get(&*name.text).copied().ok_or_else(|| {
            let message = format!("{} is not a state of {}", quote(&name.text), quote(&of.variable.name));
            error_at(self.source, &name.at, message).suggest(&name.text, of.positions.keys().copied())
        })
    }

    fn row(&self, labels: &[Name], at: &Range<usize>) -> Result<usize> {
        if labels.len() != self.parents.len() {
            let (labels, parents) = (labels.len(), self.parents.len());
            let message = format!("the row names {labels} states, but the table has {parents} parents");
            return Err(error_at(self.source, at, message));
        }
        let mut axes = labels.iter().zip(&self.parents);
        axes.try_fold(0, |row, (label, parent)| Ok(row * parent.variable.size() + self.state(parent, label)?))
    }

    /// "the row `wet, low` of `late`".
    fn describe(&self, mut row: usize) -> String {
        let mut labels = Vec::new();
        for Labelled { variable, .. } in self.parents.iter().rev() {
            labels.push(variable.states[row % variable.size()].as_str());
            row /= variable.size();
        }
        labels.reverse();
        let child = quote(&self.potential.child.text);
        if labels.is_empty() {
            format!("the table of {child}")
        } else {
            format!("the row {} of {child}", quote(&labels.join(", ")))
        }
    }

    fn normalise(&self, row: &mut [f64], at: &Range<usize>, describe: impl Fn() -> String) -> Result<()> {
        let sum: f64 = row.iter().sum();
        if sum == 0.0 {
            let help = "learning without a prior leaves such a row where no case has those parents; learn the network with a prior, or fill the row in";
            return Err(
                error_at(self.source, at, format!("{} is all zeros, so it sums to 0, not 1", describe())).help(help)
            );
        }
        if (sum - 1.0).abs() > TOLERANCE + ROUNDING {
            let sum = if sum < 1e6 { ((sum * 1e6).round() / 1e6).to_string() } else { format!("{sum:e}") };
            return Err(error_at(self.source, at, format!("{} sums to {sum}, not 1", describe())));
        }
        if (sum - 1.0).abs() > ROUNDING {
            row.iter_mut().for_each(|cell| *cell /= sum);
        }
        Ok(())
    }
}
