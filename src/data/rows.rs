//! A selection of a table's rows, and its columns as variables.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use rustc_hash::FxHashMap;

use super::bins::{self, DEFAULT_BINS, Histogram};
use super::column::{Cells, Column, Meanings, Pick};
use super::counts::CountCache;
use super::number::{self, Decimal};
use super::states::StateFinder;
use super::text::{quote, quote_some};
use super::{Binning, Block, ColumnSummary, MISSING, Table, TableSummary};
use crate::diagnostic::{Error, Result};
use crate::ir::Variable;
use crate::limits;

/// Stands for a label that is no state, until it is known whether any selected row has it.
const UNKNOWN: u16 = MISSING - 1;

/// Some rows of a table, in some order, each with a count. Cheap to clone.
#[derive(Clone)]
pub(crate) struct Rows(Arc<Selection>);

struct Selection {
    table: Arc<Table>,
    id: u64,
    /// `None` for every row, in order.
    picked: Option<Vec<u32>>,
    /// One for each selected row, all positive; `None` if all are 1.
    weights: Option<Vec<u64>>,
    total: u64,
    variables: Mutex<FxHashMap<String, Vec<(Binning, Variable)>>>,
    codings: Mutex<FxHashMap<String, Vec<Arc<Coding>>>>,
    counts: CountCache,
}

/// How the selected cells of a column map to one variable's states.
pub(super) struct Coding {
    pub id: u64,
    pub variable: Variable,
    /// `None` if the variable has no cells.
    column: Option<usize>,
    finder: StateFinder,
    of_code: Vec<u16>,
    /// The weight in each state.
    pub totals: Vec<u64>,
    /// The weight of the labels that are no state.
    unknown: u64,
    /// For each state, one bit a row.
    pub bits: OnceLock<Vec<u64>>,
}

impl std::fmt::Debug for Rows {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} rows of {}", self.total(), self.table().source.name)
    }
}

fn next_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Rows {
    pub fn all(table: Arc<Table>) -> Rows {
        match &table.weights {
            Some(weights) => Self::of(&table, weights.iter().copied().enumerate()),
            None => Self::new(table, None, None),
        }
    }

    /// From (row of the table, count) pairs. Those that count zero are left out.
    pub(super) fn of(table: &Arc<Table>, rows: impl Iterator<Item = (usize, u64)>) -> Rows {
        let (mut picked, mut weights) = (Vec::new(), None::<Vec<u64>>);
        for (row, weight) in rows.filter(|&(_, weight)| weight > 0) {
            if weight > 1 || weights.is_some() {
                weights.get_or_insert_with(|| vec![1; picked.len()]).push(weight);
            }
            picked.push(row as u32);
        }
        Self::new(table.clone(), Some(picked), weights)
    }

    fn new(table: Arc<Table>, picked: Option<Vec<u32>>, weights: Option<Vec<u64>>) -> Rows {
        let rows = picked.as_ref().map_or(table.rows, Vec::len);
        let total = weights.as_ref().map_or(rows as u64, |weights| weights.iter().sum());
        let (variables, codings, counts) = Default::default();
        Rows(Arc::new(Selection { table, id: next_id(), picked, weights, total, variables, codings, counts }))
    }

    pub fn table(&self) -> &Arc<Table> {
        &self.0.table
    }

    /// Equal for clones of one selection and different otherwise: a cache key that never reaches the output.
    pub fn id(&self) -> u64 {
        self.0.id
    }

    /// The number of rows, with counts multiplied out.
    pub fn total(&self) -> u64 {
        self.0.total
    }

    /// The number of rows as stored.
    pub(super) fn len(&self) -> usize {
        self.0.picked.as_ref().map_or(self.0.table.rows, Vec::len)
    }

    pub(super) fn weights(&self) -> Option<&[u64]> {
        self.0.weights.as_deref()
    }

    pub(super) fn count_cache(&self) -> &CountCache {
        &self.0.counts
    }

    /// The row of the table, and its count, at a position of the selection.
    pub(super) fn entry(&self, position: usize) -> (usize, u64) {
        let row = self.0.picked.as_ref().map_or(position, |picked| picked[position] as usize);
        (row, self.weights().map_or(1, |weights| weights[position]))
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = (usize, u64)> {
        (0..self.len()).map(|position| self.entry(position))
    }

    /// The positions, a few thousand at a time.
    pub(super) fn runs(&self, length: usize) -> impl Iterator<Item = Range<usize>> {
        (0..self.len()).step_by(length).map(move |start| start..self.len().min(start + length))
    }

    fn pick(&self, run: Range<usize>) -> Pick<'_> {
        match &self.0.picked {
            Some(picked) => Pick::Listed(&picked[run]),
            None => Pick::Run(run),
        }
    }

    /// The weight of each code of a coded column.
    fn tally(&self, column: &Column) -> Vec<u64> {
        match &column.cells {
            Cells::Coded { tally, .. } if self.0.picked.is_none() => tally.clone(),
            Cells::Coded { codes, tally, .. } => codes.tally(tally.len(), self.entries()),
            Cells::Numbers(_) | Cells::Dropped => Vec::new(),
        }
    }

    /// The variable of a column. Labels come from the whole table; cut points are learned on these rows alone.
    /// `binning` is ignored for a column that is not numeric.
    pub fn variable(&self, column: &str, binning: &Binning) -> Result<Variable> {
        let table = self.table();
        let found = table.column(column).filter(|column| column.is_variable());
        let found =
            found.ok_or_else(|| Error::new(format!("{} is not a variable of {}", quote(column), table.source.name)))?;
        if let Cells::Coded { meanings: Meanings::Labels { states, .. }, .. } = &found.cells {
            return Ok(Variable::labelled(column, states.clone()));
        }
        let cached =
            |known: &Vec<(Binning, Variable)>| Some(known.iter().find(|(other, _)| other == binning)?.1.clone());
        if let Some(variable) = lock(&self.0.variables).get(column).and_then(cached) {
            return Ok(variable);
        }
        let variable = bins::variable(column, self.cuts(found, binning)?);
        lock(&self.0.variables).entry(column.into()).or_default().push((binning.clone(), variable.clone()));
        Ok(variable)
    }

    fn cuts(&self, column: &Column, binning: &Binning) -> Result<Vec<f64>> {
        let name = quote(&column.name);
        let too_many = || Error::new(format!("the bins of {name} pass the limit of {} states", limits::STATES));
        match binning {
            Binning::Default => Ok(self.histogram(column).equal_frequency(DEFAULT_BINS)),
            Binning::Into(bins) if *bins > limits::STATES => Err(too_many()),
            Binning::Into(bins) => Ok(self.histogram(column).equal_frequency(*bins)),
            Binning::At(cuts) if cuts.len() >= limits::STATES => Err(too_many()),
            Binning::At(cuts) if cuts.iter().all(|cut| cut.is_finite()) && cuts.is_sorted_by(|a, b| a < b) => {
                Ok(cuts.clone())
            }
            Binning::At(_) => Err(Error::new(format!("the cut points of {name} must be finite and increasing"))),
            Binning::Mdl => {
                let target =
                    self.table().target.as_ref().filter(|&target| *target != column.name).ok_or_else(|| {
                        Error::new(format!("binning {name} by `mdl` needs another column as the target"))
                            .help("use `into` or `at`")
                    })?;
                self.cuts_by_class(column, &self.variable(target, &Binning::Default)?)
            }
        }
    }

    fn cuts_by_class(&self, column: &Column, target: &Variable) -> Result<Vec<f64>> {
        let rows = self.numbers(column).into_iter().zip(self.states(target)?).zip(self.entries());
        let points = rows.map(|((number, class), (_, weight))| (number, class, weight));
        let complete = points.filter(|&(number, class, _)| !number.is_nan() && class != MISSING);
        Ok(bins::minimum_description_length(complete.collect(), target.size()))
    }

    /// Each row's number in a numeric column, NaN where it is missing.
    fn numbers(&self, column: &Column) -> Vec<f64> {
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

    fn histogram(&self, column: &Column) -> Histogram {
        match (&column.cells, self.weights()) {
            (Cells::Coded { meanings: Meanings::Numbers(of_code), .. }, _) => {
                Histogram::weighted(of_code.iter().copied().zip(self.tally(column)).collect())
            }
            (_, Some(weights)) => {
                Histogram::weighted(self.numbers(column).into_iter().zip(weights.iter().copied()).collect())
            }
            (_, None) => Histogram::unweighted(self.numbers(column)),
        }
    }

    /// The coding of a variable, whether or not every label is one of its states.
    fn lenient_coding(&self, variable: &Variable) -> Arc<Coding> {
        let cached = |known: &Vec<Arc<Coding>>| known.iter().find(|coding| coding.variable == *variable).cloned();
        if let Some(coding) = lock(&self.0.codings).get(&variable.name).and_then(cached) {
            return coding;
        }
        let coding = Arc::new(self.new_coding(variable));
        lock(&self.0.codings).entry(variable.name.clone()).or_default().push(coding.clone());
        coding
    }

    fn new_coding(&self, variable: &Variable) -> Coding {
        let table = self.table();
        let position =
            table.position(&variable.name).filter(|&at| !variable.hidden && table.all_columns[at].is_variable());
        let finder = StateFinder::of(variable);
        let (mut totals, mut unknown) = (vec![0; variable.size()], 0);
        let mut count = |state: u16, weight: u64| match state {
            MISSING => {}
            UNKNOWN => unknown += weight,
            state => totals[usize::from(state)] += weight,
        };
        let mut of_code = Vec::new();
        match position.map(|at| (&table.all_columns[at], &table.all_columns[at].cells)) {
            Some((column, Cells::Coded { meanings, .. })) => {
                of_code = states_of_codes(meanings, variable, &finder);
                of_code.iter().zip(self.tally(column)).for_each(|(&state, weight)| count(state, weight));
            }
            Some((_, Cells::Numbers(numbers))) => {
                self.entries().for_each(|(row, weight)| count(state_of_number(&finder, numbers[row]), weight));
            }
            Some((_, Cells::Dropped)) | None => {}
        }
        let (id, variable, bits) = (next_id(), variable.clone(), OnceLock::new());
        Coding { id, variable, column: position, finder, of_code, totals, unknown, bits }
    }

    pub(super) fn coding(&self, variable: &Variable) -> Result<Arc<Coding>> {
        let coding = self.lenient_coding(variable);
        let Some(column) = coding.column.filter(|_| coding.unknown > 0) else { return Ok(coding) };
        let (table, mut states) = (self.table(), Vec::new());
        self.code_run(&coding, 0..self.len(), &mut states);
        let (row, _) = self.entry(states.iter().position(|&state| state == UNKNOWN).unwrap_or(0));
        let label = match &table.all_columns[column].cells {
            Cells::Coded { codes, meanings: Meanings::Labels { states, of_code }, .. } => {
                states[of_code[codes.get(row)].unwrap_or(0) as usize].clone()
            }
            Cells::Coded { codes, meanings: Meanings::Numbers(of_code), .. } => number::show(of_code[codes.get(row)]),
            Cells::Numbers(numbers) => number::show(numbers[row]),
            Cells::Dropped => String::new(),
        };
        let (place, name, label) = (table.place(row), quote(&variable.name), quote(&label));
        Err(Error::new(format!("{place}, column {name}: {label} is not one of the model's states"))
            .help(format!("its states are {}", quote_some(variable.states.iter().map(String::as_str)))))
    }

    /// Replaces `states` with those of a run of positions.
    pub(super) fn code_run(&self, coding: &Coding, run: Range<usize>, states: &mut Vec<u16>) {
        states.clear();
        match coding.column.map(|column| &self.table().all_columns[column].cells) {
            Some(Cells::Coded { codes, .. }) => codes.translate(&self.pick(run), &coding.of_code, states),
            Some(Cells::Numbers(numbers)) => {
                self.pick(run).gather(numbers, states, |x| state_of_number(&coding.finder, x))
            }
            Some(Cells::Dropped) | None => states.resize(run.len(), MISSING),
        }
    }

    /// Every row's state.
    pub(super) fn states(&self, variable: &Variable) -> Result<Vec<u16>> {
        let mut states = Vec::new();
        self.code_run(&*self.coding(variable)?, 0..self.len(), &mut states);
        Ok(states)
    }

    /// Feeds the rows in order, a block at a time, coded under `variables`. States are matched by label or by cut
    /// points. A hidden variable, or one with no column, is all `MISSING`. A label that is no state is an error.
    pub fn scan(&self, variables: &[&Variable], each: &mut dyn FnMut(&Block) -> Result<()>) -> Result<()> {
        let codings = variables.iter().map(|variable| self.coding(variable)).collect::<Result<Vec<_>>>()?;
        let mut block = Block { columns: vec![Vec::new(); variables.len()], ..Block::default() };
        for run in self.runs(Block::rows_for(variables.len())) {
            for (coding, states) in codings.iter().zip(&mut block.columns) {
                self.code_run(coding, run.clone(), states);
            }
            block.origins.clear();
            block.origins.extend(run.clone().map(|position| self.entry(position).0));
            block.weights.clear();
            block.weights.extend(run.map(|position| self.entry(position).1));
            each(&block)?;
        }
        Ok(())
    }

    /// The number of rows in which the variable is missing (all of them if it has no column). Fast and cached.
    pub fn missing(&self, variable: &Variable) -> u64 {
        let coding = self.lenient_coding(variable);
        self.total() - coding.totals.iter().sum::<u64>() - coding.unknown
    }

    /// `variables` are the file-level variables of the columns.
    pub fn summary(&self, variables: &[Variable]) -> TableSummary {
        let table = self.table();
        let by_name: FxHashMap<&str, &Variable> =
            variables.iter().map(|variable| (&*variable.name, variable)).collect();
        let describe = |column: &Column| {
            let variable = by_name.get(&*column.name).filter(|_| column.is_variable());
            ColumnSummary {
                name: column.name.clone(),
                role: column.role,
                states: variable.map_or_else(Vec::new, |variable| variable.states.clone()),
                counts: variable.map_or_else(Vec::new, |variable| self.lenient_coding(variable).totals.clone()),
                missing: variable.map_or(0, |variable| self.missing(variable)),
                markers: variable.map_or_else(Vec::new, |_| column.markers.clone()),
            }
        };
        TableSummary {
            source: table.source.name.clone(),
            format: table.format.clone(),
            rows: self.total(),
            target: table.target.clone(),
            columns: table.all_columns.iter().map(describe).collect(),
        }
    }
}

fn state_of_number(finder: &StateFinder, number: f64) -> u16 {
    if number.is_nan() { MISSING } else { finder.of_number(number).map_or(UNKNOWN, |state| state as u16) }
}

fn states_of_codes(meanings: &Meanings, variable: &Variable, finder: &StateFinder) -> Vec<u16> {
    match meanings {
        Meanings::Numbers(of_code) => of_code.iter().map(|&number| state_of_number(finder, number)).collect(),
        Meanings::Labels { states, of_code } => {
            let is_own = *states == variable.states;
            let find = |label: u32| match is_own {
                true => label as u16,
                false => finder.find(&states[label as usize], Decimal::Point).map_or(UNKNOWN, |state| state as u16),
            };
            of_code.iter().map(|label| label.map_or(MISSING, find)).collect()
        }
    }
}
