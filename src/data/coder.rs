//! New rows in typed columns as the states of a fit's variables.

use std::ops::Range;

use super::block::{Block, MISSING};
use super::frame::{Frame, Typed};
use super::matching::{Expected, Reading, UNSEEN, match_columns};
use super::number::{self, Decimal};
use super::text::clean;
use super::unseen::Unseen;
use crate::diagnostic::{ErrorKind, Log, Result};

/// Stands for a level that has not been looked up, since a few rows may come with many levels.
const UNASKED: u16 = UNSEEN - 1;

/// Codes frames under some variables. Make it once for a fit: a call then costs little more than its cells.
pub struct Coder {
    readings: Vec<Reading>,
    target: Option<String>,
}

/// A variable's column in one table, and what has been met there.
pub struct Binding {
    pub variable: usize,
    pub column: usize,
    pub unseen: Unseen,
    /// The state of each level of the current frame.
    of_level: Vec<u16>,
}

impl Coder {
    /// Of each column's markers, only those that the model file chose apply. The target's column may be absent.
    pub fn expecting(expected: &[Expected], target: Option<&str>) -> Self {
        let readings = expected.iter().map(Reading::new).collect();
        Self { readings, target: target.map(String::from) }
    }

    /// Feeds every row once, in order, a block at a time. An absent column or an unseen label is missing, with a
    /// warning.
    pub fn scan(&self, frame: &Frame, log: &Log, each: &mut dyn FnMut(&Block) -> Result<()>) -> Result<()> {
        let mut bindings = self.bind(Frame::NAME, &frame.names, log)?;
        let (mut block, length) = (Block::default(), Block::rows_for(self.readings.len()));
        for start in (0..frame.rows()).step_by(length) {
            let run = start..frame.rows().min(start + length);
            crate::cancel::checkpoint();
            block.reset(self.readings.len(), 0);
            block.weights.resize(run.len(), 1);
            block.origins.extend(run.clone());
            self.code(&mut bindings, frame, run, &mut block);
            each(&block)?;
        }
        bindings.iter().for_each(|it| it.unseen.warn(Frame::NAME, &self.readings[it.variable], log));
        Ok(())
    }

    pub fn bind(&self, table: &str, names: &[String], log: &Log) -> Result<Vec<Binding>> {
        let columns = match_columns(table, names, &self.readings, self.target.as_deref(), log)
            .map_err(|error| error.of_kind(ErrorKind::Data))?;
        let bind = |(variable, column): (usize, Option<usize>)| {
            Some(Binding { variable, column: column?, unseen: Unseen::default(), of_level: Vec::new() })
        };
        Ok(columns.into_iter().enumerate().filter_map(bind).collect())
    }

    /// Fills the empty columns of a block that has its weights. The runs of a frame come in order, from row 0.
    pub fn code(&self, bindings: &mut [Binding], frame: &Frame, run: Range<usize>, block: &mut Block) {
        for Binding { variable, column, unseen, of_level } in bindings {
            let (reading, series, states) =
                (&self.readings[*variable], &frame.columns[*column], &mut block.columns[*variable]);
            match &series.0 {
                Typed::Numbers(numbers) => {
                    states.extend(numbers[run.clone()].iter().map(|&x| state_of_number(reading, x)))
                }
                Typed::Labels { codes, levels, .. } => {
                    if run.start == 0 {
                        *of_level = vec![UNASKED; levels.len()];
                    }
                    states.extend(codes[run.clone()].iter().map(|&code| match of_level.get_mut(code as usize) {
                        Some(state @ &mut UNASKED) => {
                            *state = state_of_label(reading, &levels[code as usize]);
                            *state
                        }
                        state => state.map_or(MISSING, |state| *state),
                    }));
                }
            }
            unseen.settle(block, *variable, 0, |row| series.text(run.start + row));
        }
        block.columns.iter_mut().for_each(|states| states.resize(run.len(), MISSING));
    }
}

fn state_of_number(reading: &Reading, number: f64) -> u16 {
    if number.is_nan() || reading.markers.has_number(number) {
        return MISSING;
    }
    reading.code(reading.finder.of_number(number), || Some(number))
}

fn state_of_label(reading @ Reading { finder, markers, .. }: &Reading, label: &str) -> u16 {
    match finder.exact(label) {
        None if markers.has_label(label) => MISSING,
        exact => {
            let found = exact.or_else(|| finder.find(&clean(label), Decimal::Point));
            reading.code(found, || number::parse(&clean(label), Decimal::Point))
        }
    }
}
