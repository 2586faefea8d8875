//! A column as a variable: its labels, or bins learned on a selection of rows.

use bnql_base::diagnostic::{Error, Result};
use bnql_base::limits;
use bnql_base::math::sort::Order;
use bnql_base::parallel::lock;
use bnql_base::wording::quote;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::bins::{self, Binning, DEFAULT_BINS, Histogram, minimum_description_length};
use super::block::MISSING;
use super::column::{Cells, Column, ColumnRole, Meanings};
use super::rows::Rows;
use crate::ir::Variable;

impl Rows {
    /// The variable of a column. Labels come from the whole table; cut points are learned on these rows alone.
    /// `binning` is ignored for a column that is not numeric.
    pub fn variable(&self, column: &str, binning: &Binning) -> Result<Variable> {
        let table = self.table();
        let found = table.column(column).filter(|column| column.is_variable());
        let found =
            found.ok_or_else(|| Error::new(format!("{} is not a variable of {}", quote(column), table.places.name)))?;
        if let Cells::Coded { meanings: Meanings::Labels { states, .. }, .. } = &found.cells {
            return Ok(Variable::labelled(column, states.clone()).with_order(found.is_ordered));
        }
        let cached =
            |known: &Vec<(Binning, Variable)>| Some(known.iter().find(|(other, _)| other == binning)?.1.clone());
        if let Some(variable) = lock(&self.caches().variables).get(column).and_then(cached) {
            return Ok(variable);
        }
        let mut variable = bins::variable(column, self.cuts(found, binning)?);
        let mut words: Vec<String> =
            found.words.iter().filter(|word| !variable.states.contains(word)).cloned().collect();
        words.order_by(Ord::cmp);
        variable.states.extend(words);
        lock(&self.caches().variables).entry(column.into()).or_default().push((binning.clone(), variable.clone()));
        Ok(variable)
    }

    fn cuts(&self, column: &Column, binning: &Binning) -> Result<Vec<f64>> {
        let name = quote(&column.name);
        let too_many = || Error::limit(format!("the bins of {name} pass the limit of {} states", limits::STATES));
        match binning {
            Binning::Default => Ok(self.histogram(column).equal_frequency(DEFAULT_BINS)),
            Binning::Into(bins) if *bins > limits::STATES => Err(too_many()),
            Binning::Into(bins) => Ok(self.histogram(column).equal_frequency(*bins)),
            Binning::Fine(bins) => Ok(self.histogram(column).fine(*bins)),
            Binning::At(cuts) if cuts.len() >= limits::STATES => Err(too_many()),
            Binning::At(cuts) if cuts.iter().all(|cut| cut.is_finite()) && cuts.is_sorted_by(|a, b| a < b) => {
                Ok(cuts.clone())
            }
            Binning::At(_) => Err(Error::new(format!("the cut points of {name} must be finite and increasing"))),
            Binning::Mdl if self.table().target.as_ref().is_some_and(|target| *target != column.name) => {
                self.cuts_by_class(column, &self.target()?)
            }
            Binning::Mdl => Err(Error::new(format!("binning {name} by `mdl` needs another column as the target"))
                .help("use `into` or `at`")),
        }
    }

    pub(super) fn target(&self) -> Result<Variable> {
        let table = self.table();
        let name = table.target.as_ref().ok_or_else(|| Error::new("the table has no target"))?;
        self.variable(name, table.target_bins.get().unwrap_or(&Binning::Default))
    }

    fn cuts_by_class(&self, column: &Column, target: &Variable) -> Result<Vec<f64>> {
        let rows = self.numbers(column).into_iter().zip(self.states(target)?).zip(self.masses());
        let points = rows.map(|((number, class), mass)| (number, class, mass));
        let complete = points.filter(|&(number, class, _)| !number.is_nan() && class != MISSING);
        Ok(minimum_description_length(complete.collect(), target.size()))
    }

    /// Each row's number in a numeric column, NaN where it is missing.
    pub(super) fn numbers(&self, column: &Column) -> Vec<f64> {
        let (pick, mut numbers) = (self.pick(0..self.len()), Vec::new());
        match &column.cells {
            Cells::Coded { codes, meanings: Meanings::Numbers(of_code), .. } => {
                codes.translate(&pick, of_code, &mut numbers)
            }
            Cells::Numbers(all) => pick.gather(all, &mut numbers, |number| number),
            Cells::Coded { .. } | Cells::Dropped => {}
        }
        numbers
    }

    /// The least and the greatest finite number in a numeric column.
    pub fn range(&self, column: &str) -> Option<(f64, f64)> {
        let numbers = self.numbers(self.table().column(column)?);
        let finite = || numbers.iter().copied().filter(|number| number.abs() < f64::MAX);
        finite().reduce(f64::min).zip(finite().reduce(f64::max))
    }

    fn histogram(&self, column: &Column) -> Histogram {
        match (&column.cells, self.occurrences()) {
            (Cells::Coded { meanings: Meanings::Numbers(of_code), .. }, _) => {
                Histogram::weighted(of_code.iter().copied().zip(self.tally(column)).collect())
            }
            (_, Some(weights)) => {
                Histogram::weighted(self.numbers(column).into_iter().zip(weights.iter().copied()).collect())
            }
            (_, None) => Histogram::unweighted(self.numbers(column)),
        }
    }
}

/// What was read, for display.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct TableSummary {
    /// The file's name as given.
    pub source: String,
    /// The format as detected, in words: "CSV, semicolon, Windows-1252".
    pub format: String,
    /// Rows, with counts multiplied out.
    pub rows: u64,
    /// Kish's effective sample size, if the rows have unequal sampling weights.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub effective_rows: Option<f64>,
    /// The target column.
    pub target: Option<String>,
    /// Every column of the file.
    pub columns: Vec<ColumnSummary>,
}

/// How one column was read.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct ColumnSummary {
    /// The column's name.
    pub name: String,
    /// What the column is used as.
    pub role: ColumnRole,
    /// Whether its states have an order, as bins always do.
    pub ordered: bool,
    /// Its labels or bins. Empty unless it is a variable.
    pub states: Vec<String>,
    /// The rows in each state.
    pub counts: Vec<u64>,
    /// The rows in which it is missing.
    pub missing: u64,
    /// The missing markers that occurred; the empty string is the empty cell.
    pub markers: Vec<String>,
    /// The bins of the models that cut it in another way than the first model does.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub other_bins: Vec<OtherBins>,
}

/// One model's bins of a column.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct OtherBins {
    /// The first model that has them.
    pub model: String,
    /// The bins.
    pub states: Vec<String>,
}

impl Rows {
    /// `variables` are those of the columns, each with the model that it is from. The first of a name is described.
    pub fn summary(&self, variables: &[(&str, &Variable)]) -> TableSummary {
        let table = self.table();
        let mut by_name: FxHashMap<&str, Vec<(&str, &Variable)>> = FxHashMap::default();
        for &(model, variable) in variables {
            let known = by_name.entry(&variable.name).or_default();
            if known.iter().all(|(_, other)| other.cuts() != variable.cuts()) {
                known.push((model, variable));
            }
        }
        let other =
            |&(model, variable): &(&str, &Variable)| OtherBins { model: model.into(), states: variable.states.clone() };
        let describe = |column: &Column| {
            let versions = by_name.get(&*column.name).filter(|_| column.is_variable()).map_or(&[][..], Vec::as_slice);
            let variable = versions.first().map(|&(_, variable)| variable);
            ColumnSummary {
                name: column.name.clone(),
                role: column.role,
                ordered: variable.is_some_and(|variable| variable.ordered_states() > 0),
                other_bins: versions.iter().skip(1).map(other).collect(),
                states: variable.map_or_else(Vec::new, |variable| variable.states.clone()),
                counts: variable.map_or_else(Vec::new, |variable| self.lenient_coding(variable).totals.clone()),
                missing: variable.map_or(0, |variable| self.missing(variable)),
                markers: variable.map_or_else(Vec::new, |_| column.markers.clone()),
            }
        };
        TableSummary {
            source: table.places.name.clone(),
            format: table.format.clone(),
            rows: self.total(),
            effective_rows: self.is_weighted().then(|| self.effective_size()),
            target: table.target.clone(),
            columns: table.all_columns.iter().map(describe).collect(),
        }
    }
}
