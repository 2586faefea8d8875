//! New rows whose cells are text.

use bnql_base::diagnostic::{Log, Result};
use bnql_model::data::number::{self, Decimal};
use bnql_model::data::{Block, MISSING, Places, UNKNOWN};

use super::coder;
use super::matching::Match;
use super::matching::{Reading, Unseen, match_columns};
use super::{Feed, Wanted};
use crate::read::cells::{Batch, Reader, cell_text};
use crate::read::columns::{Counter, DecimalClues, Dictionary};
use crate::read::derive::{Filters, Run};
use crate::write::unguard;

/// A column's dictionary starts afresh at this size, so that measurements do not fill the memory.
const MOST_TEXTS: usize = 4096;

pub struct TextFeed {
    reader: Reader,
    /// Read ahead; empty at the end.
    batch: Batch,
    bindings: Vec<Binding>,
    derived: Vec<(Reading, coder::Binding)>,
    counter: Option<Counter>,
    filters: Filters,
    carried: Vec<usize>,
    codes: Vec<u32>,
}

/// One variable and the column that it is read from.
struct Binding {
    variable: usize,
    column: usize,
    reading: Reading,
    decimal: Decimal,
    dictionary: Dictionary,
    of_code: Vec<u16>,
    unseen: Unseen,
}

impl TextFeed {
    pub fn new(mut reader: Reader, wanted: &Wanted) -> Result<Self> {
        let &Wanted { schema, expected, log, .. } = wanted;
        let readings: Vec<Reading> = expected.iter().map(Reading::new).collect();
        let found = match_columns(&reader.source.places.name, &reader.names, &readings, schema.target.as_deref(), log)?;
        let (mut columns, mut derived) = (Vec::new(), Vec::new());
        for (variable, found) in found.into_iter().enumerate() {
            columns.push(if let Some(Match::Column(column)) = found { Some(column) } else { None });
            let source = found.filter(|found| matches!(found, Match::Derived(_)));
            derived.extend(
                source.map(|source| (Reading::new(&expected[variable]), coder::Binding::new(variable, source))),
            );
        }
        let mut batch = reader.new_batch();
        reader.fill(&mut batch)?;
        let clues: Vec<_> = columns.iter().map(|&column| Some(DecimalClues::of_column(&batch, column?))).collect();
        let file_decimal = DecimalClues::of_file(clues.iter().flatten());
        let binding = |(variable, reading): (usize, Reading)| {
            Some(Binding {
                variable,
                column: columns[variable]?,
                decimal: clues[variable].as_ref()?.decide(file_decimal, &reader.source, &reading.variable.name, log),
                reading,
                dictionary: Dictionary::default(),
                of_code: Vec::new(),
                unseen: Unseen::default(),
            })
        };
        let bindings: Vec<Binding> = readings.into_iter().enumerate().filter_map(binding).collect();
        let mut carried = wanted.carried(reader.names.len(), bindings.iter().map(|it| (it.variable, it.column)));
        carried
            .retain(|&column| !reader.names[column].is_empty() || batch.column(column).any(|(_, length)| length > 0));
        Ok(Self {
            counter: Counter::find(&reader.names, schema, !wanted.carry),
            codes: Vec::new(),
            filters: wanted.filters(&reader.source.places, &reader.names)?,
            derived,
            reader,
            batch,
            bindings,
            carried,
        })
    }
}

impl Feed for TextFeed {
    fn places(&self) -> &Places {
        &self.reader.source.places
    }

    fn carried(&self) -> Vec<String> {
        self.carried.iter().map(|&column| self.reader.name_or_number(column)).collect()
    }

    fn fill(&mut self, block: &mut Block, lines: &mut Vec<u64>, log: &Log) -> Result<()> {
        while self.batch.rows() > 0 && lines.len() < Block::rows_for(block.columns.len()) {
            let (batch, source) = (&self.batch, &self.reader.source);
            lines.extend(batch.lines());
            match &mut self.counter {
                Some(counter) => counter.read(batch, source, (&mut block.counts, &mut block.weights))?,
                None => block.counts.resize(lines.len(), 1),
            }
            let run = Run::Text(batch, source);
            self.filters.apply(&run, &mut block.counts[lines.len() - batch.rows()..], log)?;
            self.derived.iter_mut().try_for_each(|(reading, binding)| binding.read(reading, &run, block, log))?;
            for binding in &mut self.bindings {
                binding.read(batch, &mut self.codes, block);
            }
            for (&column, cells) in self.carried.iter().zip(&mut block.carried) {
                cells.resize(lines.len().max(cells.len()), String::new());
                for (row, cell) in cells[lines.len() - batch.rows()..lines.len()].iter_mut().enumerate() {
                    cell_text(batch.cell(row, column)).as_ref().clone_into(cell);
                }
            }
            self.reader.fill(&mut self.batch)?;
        }
        block.columns.iter_mut().for_each(|states| states.resize(lines.len(), UNKNOWN));
        block.carried.iter_mut().for_each(|cells| cells.truncate(lines.len()));
        Ok(())
    }

    fn unseen(&self) -> Vec<(usize, &Unseen)> {
        let derived = self.derived.iter().map(|(_, binding)| (binding.variable, &binding.unseen));
        self.bindings.iter().map(|binding| (binding.variable, &binding.unseen)).chain(derived).collect()
    }

    fn report_skipped(&self, log: &Log) -> Result<()> {
        self.reader.report_skipped(log);
        self.filters.report(self.places(), log)
    }
}

impl Binding {
    /// Appends the batch's states.
    fn read(&mut self, batch: &Batch, codes: &mut Vec<u32>, block: &mut Block) {
        if self.dictionary.len() > MOST_TEXTS {
            self.dictionary = Dictionary::default();
            self.of_code.clear();
        }
        let Reading { finder, markers, .. } = &self.reading;
        self.dictionary.encode(batch, self.column, codes, |cell, _| {
            let text = cell_text(cell);
            // A state beats a marker.
            let state = if text.is_empty() || (markers.contains(&text, self.decimal) && finder.exact(&text).is_none()) {
                MISSING
            } else {
                self.reading.code(finder.find(unguard(&text), self.decimal), || number::parse(&text, self.decimal))
            };
            self.of_code.push(state);
        });
        let states = &mut block.columns[self.variable];
        let start = states.len();
        states.extend(codes.iter().map(|&code| self.of_code[code as usize]));
        let label = |row| unguard(&cell_text(batch.cell(row, self.column))).into();
        self.unseen.settle(block, self.variable, start, label);
    }
}
