//! New rows in typed columns as the states of a fit's variables.

use std::sync::Arc;

use bnql_base::diagnostic::{ErrorKind, Log, Result};
use bnql_model::data::Expected;
use bnql_model::data::Places;
use bnql_model::data::frame::{Frame, Typed};
use bnql_model::data::number::{self, Decimal};
use bnql_model::data::text::clean;
use bnql_model::data::{Block, MISSING};
use bnql_model::data::{NEW, UNKNOWN};

use super::matching::Match;
use super::matching::{Reading, Unseen, match_columns};
use super::{Feed, Wanted};
use crate::read::columns::Counter;
use crate::read::derive::{Filters, Run, live};
use crate::read::open::Frames;

/// Stands for a level that has not been looked up, since a few rows may come with many levels.
const UNASKED: u16 = NEW - 1;

/// Codes frames under some variables. Make it once for a fit: a call then costs little more than its cells.
pub struct Coder {
    readings: Vec<Reading>,
    target: Option<String>,
}

/// A variable's column in one table, and what has been met there.
pub struct Binding {
    pub variable: usize,
    pub source: Match,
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

    /// Feeds every row once, in order, a block at a time. An absent column or an unseen label gets a warning.
    pub fn scan(&self, frame: &Frame, log: &Log, each: &mut dyn FnMut(&Block) -> Result<()>) -> Result<()> {
        let mut bindings = self.bind(Frame::NAME, &frame.names, log)?;
        let places = Places { name: Frame::NAME.into(), unit: "row" };
        let (mut block, length) = (Block::default(), Block::rows_for(self.readings.len()));
        for start in (0..frame.rows()).step_by(length) {
            let run = start..frame.rows().min(start + length);
            bnql_base::cancel::checkpoint();
            block.reset(self.readings.len(), 0);
            block.counts.resize(run.len(), 1);
            block.origins.extend(run.clone());
            self.code(&mut bindings, &Run::Typed(frame, run, &places, start as u64 + 1), &mut block, log)?;
            each(&block)?;
        }
        super::matching::warn_of_unseen(
            Frame::NAME,
            bindings.iter().map(|it| (&self.readings[it.variable], &it.unseen)).collect(),
            log,
        );
        Ok(())
    }

    pub fn bind(&self, table: &str, names: &[String], log: &Log) -> Result<Vec<Binding>> {
        let columns = match_columns(table, names, &self.readings, self.target.as_deref(), log)
            .map_err(|error| error.of_kind(ErrorKind::Data))?;
        let bind = |(variable, source): (usize, Option<Match>)| Some(Binding::new(variable, source?));
        Ok(columns.into_iter().enumerate().filter_map(bind).collect())
    }

    /// Fills the empty columns of a block that has its weights.
    fn code(&self, bindings: &mut [Binding], run: &Run, block: &mut Block, log: &Log) -> Result<()> {
        bindings.iter_mut().try_for_each(|binding| binding.read(&self.readings[binding.variable], run, block, log))?;
        block.columns.iter_mut().for_each(|states| states.resize(run.rows(), UNKNOWN));
        Ok(())
    }
}

impl Binding {
    pub fn new(variable: usize, source: Match) -> Self {
        Self { variable, source, unseen: Unseen::default(), of_level: Vec::new() }
    }

    /// Appends the states of a run, whose counts end the block's. The runs of a frame come in order, from row 0.
    pub fn read(&mut self, reading: &Reading, run: &Run, block: &mut Block, log: &Log) -> Result<()> {
        let (start, derived) = (block.columns[self.variable].len(), &mut None);
        let (series, rows) = match (&mut self.source, run) {
            // A column that cannot change the answer is not worth a fault.
            (Match::Derived(calculator), _) => {
                let live = if reading.is_read { live(&block.counts[start..]) } else { vec![false; run.rows()] };
                (&*derived.insert(calculator.streamed(run, &live, log)?), 0..run.rows())
            }
            (Match::Column(column), Run::Typed(frame, rows, ..)) => (&frame.columns[*column], rows.clone()),
            (Match::Column(_), Run::Text(..)) => unreachable!("a column of text has a binding of its own"),
        };
        let (states, of_level) = (&mut block.columns[self.variable], &mut self.of_level);
        match &series.0 {
            Typed::Numbers(numbers) => {
                states.extend(numbers[rows.clone()].iter().map(|&x| state_of_number(reading, x)))
            }
            Typed::Labels { codes, levels, .. } => {
                if rows.start == 0 {
                    *of_level = vec![UNASKED; levels.len()];
                }
                states.extend(codes[rows.clone()].iter().map(|&code| match of_level.get_mut(code as usize) {
                    Some(state @ &mut UNASKED) => {
                        *state = state_of_label(reading, &levels[code as usize]);
                        *state
                    }
                    state => state.map_or(MISSING, |state| *state),
                }));
            }
        }
        self.unseen.settle(block, self.variable, start, |row| series.text(rows.start + row));
        Ok(())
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

pub struct TypedFeed {
    frames: Frames,
    /// The frame in hand, and how many of its rows have been fed.
    current: Option<(Arc<Frame>, usize)>,
    coder: Coder,
    bindings: Vec<Binding>,
    counter: Option<Counter>,
    filters: Filters,
    carried: Vec<usize>,
    rows_read: u64,
}

impl TypedFeed {
    pub fn new(frames: Frames, wanted: &Wanted) -> Result<Self> {
        let &Wanted { schema, expected, log, .. } = wanted;
        let coder = Coder::expecting(expected, schema.target.as_deref());
        let bindings = coder.bind(&frames.places.name, &frames.names, log)?;
        let column =
            |it: &Binding| if let Match::Column(column) = it.source { Some((it.variable, column)) } else { None };
        let carried = wanted.carried(frames.names.len(), bindings.iter().filter_map(column));
        let filters = wanted.filters(&frames.places, &frames.names)?;
        let counter = Counter::find(&frames.names, schema, !wanted.carry);
        Ok(Self { frames, current: None, coder, bindings, counter, filters, carried, rows_read: 0 })
    }
}

impl Feed for TypedFeed {
    fn places(&self) -> &Places {
        &self.frames.places
    }

    fn carried(&self) -> Vec<String> {
        self.carried.iter().map(|&column| self.frames.names[column].clone()).collect()
    }

    fn fill(&mut self, block: &mut Block, lines: &mut Vec<u64>, log: &Log) -> Result<()> {
        let length = Block::rows_for(block.columns.len());
        if self.current.as_ref().is_none_or(|(frame, fed)| *fed == frame.rows()) {
            self.current = self.frames.next(length)?.map(|frame| (frame, 0));
        }
        let Some((frame, fed)) = &mut self.current else { return Ok(()) };
        let run = *fed..frame.rows().min(*fed + length);
        lines.extend((self.rows_read + 1..).take(run.len()));
        match &mut self.counter {
            Some(counter) => counter.read_typed(
                frame,
                run.clone(),
                (&self.frames.places, self.rows_read + 1),
                (&mut block.counts, &mut block.weights),
            )?,
            None => block.counts.resize(run.len(), 1),
        }
        let rows = Run::Typed(frame, run.clone(), &self.frames.places, self.rows_read + 1);
        self.filters.apply(&rows, &mut block.counts, log)?;
        self.coder.code(&mut self.bindings, &rows, block, log)?;
        for (&column, cells) in self.carried.iter().zip(&mut block.carried) {
            *cells = run.clone().map(|row| frame.columns[column].text(row)).collect();
        }
        (*fed, self.rows_read) = (run.end, self.rows_read + run.len() as u64);
        Ok(())
    }

    fn report_skipped(&self, log: &Log) -> Result<()> {
        self.filters.report(self.places(), log)
    }

    fn unseen(&self) -> Vec<(usize, &Unseen)> {
        self.bindings.iter().map(|binding| (binding.variable, &binding.unseen)).collect()
    }
}
