//! The selected cells of a column as the states of a variable, which may come from another table or a file.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use bnql_base::diagnostic::{Error, Result};
use bnql_base::parallel::lock;
use bnql_base::wording::{quote, quote_some};

use super::block::{Block, MISSING};
use super::column::{Cells, Meanings, tagged_word};
use super::number::{self, Decimal};
use super::rows::{Coding, Rows, next_id};
use super::states::StateFinder;
use crate::ir::Variable;

/// Stands for a label that is no state, until it is known whether any selected row has it.
const UNMATCHED: u16 = MISSING - 1;

impl Rows {
    /// The coding of a variable, whether or not every label is one of its states.
    pub(super) fn lenient_coding(&self, variable: &Variable) -> Arc<Coding> {
        let cached = |known: &Vec<Arc<Coding>>| known.iter().find(|coding| coding.variable == *variable).cloned();
        if let Some(coding) = lock(&self.caches().codings).get(&variable.name).and_then(cached) {
            return coding;
        }
        let coding = Arc::new(self.new_coding(variable));
        lock(&self.caches().codings).entry(variable.name.clone()).or_default().push(coding.clone());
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
            UNMATCHED => unknown += weight,
            state => totals[usize::from(state)] += weight,
        };
        let words = position.map_or(&[][..], |at| &table.all_columns[at].words);
        let of_word: Vec<u16> = words.iter().map(|word| state_of_label(&finder, word)).collect();
        let mut of_code = Vec::new();
        match position.map(|at| (&table.all_columns[at], &table.all_columns[at].cells)) {
            Some((column, Cells::Coded { meanings, .. })) => {
                of_code = states_of_codes(meanings, variable, &finder, &of_word);
                of_code.iter().zip(self.tally(column)).for_each(|(&state, weight)| count(state, weight));
            }
            Some((_, Cells::Numbers(numbers))) => {
                self.entries()
                    .for_each(|(row, weight)| count(state_of_number(&finder, &of_word, numbers[row]), weight));
            }
            Some((_, Cells::Dropped)) | None => {}
        }
        let (id, variable, bits) = (next_id(), variable.clone(), OnceLock::new());
        Coding { id, variable, column: position, finder, of_code, of_word, totals, unknown, bits }
    }

    pub(super) fn coding(&self, variable: &Variable) -> Result<Arc<Coding>> {
        let coding = self.lenient_coding(variable);
        let Some(column) = coding.column.filter(|_| coding.unknown > 0) else { return Ok(coding) };
        let (table, mut states) = (self.table(), Vec::new());
        self.code_run(&coding, 0..self.len(), &mut states);
        let (row, _) = self.entry(states.iter().position(|&state| state == UNMATCHED).unwrap_or(0));
        let column = &table.all_columns[column];
        let show = |number| tagged_word(number).map_or_else(|| number::show(number), |word| column.words[word].clone());
        let label = match &column.cells {
            Cells::Coded { codes, meanings: Meanings::Labels { states, of_code }, .. } => {
                states[of_code[codes.get(row)].unwrap_or(0) as usize].clone()
            }
            Cells::Coded { codes, meanings: Meanings::Numbers(of_code), .. } => show(of_code[codes.get(row)]),
            Cells::Numbers(numbers) => show(numbers[row]),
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
                self.pick(run).gather(numbers, states, |x| state_of_number(&coding.finder, &coding.of_word, x))
            }
            Some(Cells::Dropped) | None => states.resize(run.len(), MISSING),
        }
    }

    /// Every row's state.
    pub fn states(&self, variable: &Variable) -> Result<Vec<u16>> {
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
            block.counts.clear();
            block.weights.clear();
            if let Some(weights) = &self.table().weights {
                block.weights.extend(block.origins.iter().map(|&row| weights[row]));
            }
            block.counts.extend(run.map(|position| self.entry(position).1));
            each(&block)?;
        }
        Ok(())
    }

    /// The number of rows in which the variable is missing (all of them if it has no column). Fast and cached.
    pub fn missing(&self, variable: &Variable) -> u64 {
        let coding = self.lenient_coding(variable);
        self.total() - coding.totals.iter().sum::<u64>() - coding.unknown
    }
}

fn state_of_number(finder: &StateFinder, of_word: &[u16], number: f64) -> u16 {
    if number.is_nan() {
        return tagged_word(number).map_or(MISSING, |word| of_word[word]);
    }
    finder.of_number(number).map_or(UNMATCHED, |state| state as u16)
}

fn state_of_label(finder: &StateFinder, label: &str) -> u16 {
    finder.find(label, Decimal::Point).map_or(UNMATCHED, |state| state as u16)
}

fn states_of_codes(meanings: &Meanings, variable: &Variable, finder: &StateFinder, of_word: &[u16]) -> Vec<u16> {
    match meanings {
        Meanings::Numbers(of_code) => of_code.iter().map(|&number| state_of_number(finder, of_word, number)).collect(),
        Meanings::Labels { states, of_code } => {
            let is_own = *states == variable.states;
            let find = |label: u32| if is_own { label as u16 } else { state_of_label(finder, &states[label as usize]) };
            of_code.iter().map(|label| label.map_or(MISSING, find)).collect()
        }
    }
}
