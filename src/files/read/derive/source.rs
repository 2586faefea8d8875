//! One column's cells as the operands of a formula. Each distinct text is read once.

use std::ops::Range;

use bnql_base::diagnostic::{Error, Log, Result};
use bnql_base::wording::quote;
use bnql_model::data::formula::Type;
use bnql_model::data::frame::Typed;
use bnql_model::data::number::{self, Decimal};
use bnql_model::data::text::clean;
use bnql_model::data::{ColumnMarkers, Frame, Places, TRUTHS, times};
use rustc_hash::FxHashMap;

use crate::read::cells::{Batch, CellSource, cell_text};
use crate::read::columns::{DecimalClues, Dictionary};

/// What is remembered of a column's texts starts afresh at this many, so that measurements do not fill the memory.
pub(super) const MOST_TEXTS: usize = 1 << 15;

/// Stands for a cell that cannot be read as its type. No operand is infinite.
const UNREADABLE: f64 = f64::INFINITY;

/// Some rows of a table.
#[derive(Clone)]
pub enum Run<'a> {
    Text(&'a Batch, &'a CellSource),
    /// With the number of the first of them in the whole table.
    Typed(&'a Frame, Range<usize>, &'a Places, u64),
}

impl Run<'_> {
    pub fn rows(&self) -> usize {
        match self {
            Self::Text(batch, _) => batch.rows(),
            Self::Typed(_, rows, ..) => rows.len(),
        }
    }

    pub(super) fn line(&self, row: usize) -> (&Places, u64) {
        match self {
            Self::Text(batch, source) => (&source.places, batch.lines()[row]),
            Self::Typed(_, _, places, first) => (places, first + row as u64),
        }
    }

    /// The place of a cell, and its text.
    fn cell(&self, row: usize, column: usize, name: &str) -> (String, String) {
        let text = match self {
            Self::Text(batch, _) => cell_text(batch.cell(row, column)).into(),
            Self::Typed(frame, rows, ..) => frame.columns[column].text(rows.start + row),
        };
        let (places, line) = self.line(row);
        (places.cell(line, name), text)
    }
}

/// The labels that a formula has met, so that each can go through it as a number.
#[derive(Default)]
pub(super) struct Labels {
    pub texts: Vec<String>,
    codes: FxHashMap<String, u32>,
    /// The codes that cells have had, rather than only the formula.
    of_cells: std::collections::BTreeSet<u32>,
}

impl Labels {
    fn of_cell(&mut self, text: &str) -> f64 {
        let code = self.code(text);
        self.of_cells.insert(code as u32);
        code
    }

    pub fn seen(&self) -> impl Iterator<Item = &str> {
        self.of_cells.iter().map(|&code| &*self.texts[code as usize])
    }

    pub fn code(&mut self, text: &str) -> f64 {
        let known = self.codes.get(text).copied();
        f64::from(known.unwrap_or_else(|| {
            self.texts.push(text.into());
            *self.codes.entry(text.into()).or_insert(self.texts.len() as u32 - 1)
        }))
    }
}

pub(super) struct Source {
    pub name: String,
    pub read_as: Type,
    column: usize,
    markers: ColumnMarkers,
    decimal: Option<Decimal>,
    /// Whether the day comes before the month, and whether this table has shown that itself.
    pub day_first: Option<(bool, bool)>,
    dictionary: Dictionary,
    of_code: Vec<f64>,
    /// One for each row of the current run, with NaN for a missing cell.
    values: Vec<f64>,
}

impl Source {
    pub fn new(name: &str, read_as: Type, column: usize, markers: ColumnMarkers, day_first: Option<bool>) -> Self {
        let day_first = day_first.map(|is_first| (is_first, false));
        Self {
            name: name.into(),
            read_as,
            column,
            markers,
            decimal: None,
            day_first,
            dictionary: Dictionary::default(),
            of_code: Vec::new(),
            values: Vec::new(),
        }
    }

    pub fn forget(&mut self) {
        (self.dictionary, self.of_code) = (Dictionary::default(), Vec::new());
    }

    pub fn load(&mut self, run: &Run, labels: &mut Labels, log: &Log) {
        let mut codes = Vec::new();
        let texts: Vec<Option<String>> = match run {
            Run::Text(batch, source) => {
                let decimal =
                    *self.decimal.get_or_insert_with(|| decimal_of(batch, source, self.column, &self.name, log));
                if self.dictionary.len() > MOST_TEXTS {
                    self.forget();
                }
                let mut texts = Vec::new();
                self.dictionary.encode(batch, self.column, &mut codes, |cell, _| {
                    let text = cell_text(cell);
                    texts.push((!self.markers.contains(&text, decimal)).then(|| text.into()));
                });
                texts
            }
            Run::Typed(frame, rows, ..) => {
                let series = &frame.columns[self.column];
                if let (Typed::Numbers(numbers), Type::Number) = (&series.0, self.read_as) {
                    let value = |&number: &f64| {
                        if number.is_finite() && !self.markers.has_number(number) { number } else { f64::NAN }
                    };
                    return self.values = numbers[rows.clone()].iter().map(value).collect();
                }
                let (mut known, mut texts) = (FxHashMap::default(), Vec::new());
                self.forget();
                codes.extend(rows.clone().map(|row| {
                    let (key, is_null) = match &series.0 {
                        Typed::Numbers(numbers) => {
                            (numbers[row].to_bits(), numbers[row].is_nan() || self.markers.has_number(numbers[row]))
                        }
                        Typed::Labels { codes, levels, .. } => (codes[row].into(), codes[row] as usize >= levels.len()),
                    };
                    *known.entry(key).or_insert_with(|| {
                        let text = Some(series.text(row)).filter(|text| !is_null && !self.markers.has_label(text));
                        texts.push(text.map(|text| clean(&text).into()));
                        texts.len() as u32 - 1
                    })
                }));
                texts
            }
        };
        if self.read_as == Type::Date && !matches!(self.day_first, Some((_, true))) {
            let shown = texts.iter().flatten().find_map(|text| times::shows_day_first(text));
            self.day_first = shown.map(|is_first| (is_first, true)).or(self.day_first);
        }
        for text in texts {
            self.of_code.push(text.map_or(f64::NAN, |text| self.read(&text, labels).unwrap_or(UNREADABLE)));
        }
        self.values.clear();
        self.values.extend(codes.iter().map(|&code| self.of_code[code as usize]));
    }

    fn read(&self, text: &str, labels: &mut Labels) -> Option<f64> {
        let decimal = self.decimal.unwrap_or(Decimal::Point);
        let truth = |words: &[[&str; 2]]| {
            let text = text.strip_suffix(".0").unwrap_or(text);
            words
                .iter()
                .find_map(|pair| pair.iter().position(|word| word.eq_ignore_ascii_case(text)))
                .map(|it| it as f64)
        };
        match self.read_as {
            Type::Number => number::parse(text, decimal).or_else(|| truth(&TRUTHS[..1])),
            Type::Truth => truth(&TRUTHS),
            Type::Date => times::days(text, self.day_first.map(|it| it.0)),
            // A number that is passed on keeps its value, whatever its decimal mark.
            Type::Label => {
                Some(match number::parse(text, decimal).filter(|_| decimal != Decimal::Point && text.contains(',')) {
                    Some(number) => labels.of_cell(&number::show(number)),
                    None => labels.of_cell(text),
                })
            }
        }
    }

    /// The values of the run. Only a row that is `live` must be readable.
    pub fn values(&self, run: &Run, live: &[bool], user: &str) -> Result<Vec<f64>> {
        let Some(first) = self.values.iter().position(|&value| value == UNREADABLE) else {
            return Ok(self.values.clone());
        };
        let Some(row) = (first..live.len()).find(|&row| live[row] && self.values[row] == UNREADABLE) else {
            return Ok(self.values.iter().map(|&value| if value == UNREADABLE { f64::NAN } else { value }).collect());
        };
        let (place, text) = run.cell(row, self.column, &self.name);
        if self.read_as == Type::Date && self.day_first.is_none() && times::days(&text, Some(true)).is_some() {
            let error = Error::new(format!(
                "{place}: {} may have the day or the month first, and the rows so far do not tell",
                quote(&text)
            ));
            return Err(error.help("write the dates as 2024-03-01"));
        }
        let help = match self.read_as {
            Type::Number if times::is_date(&text) => "for a date, use `days(from, to)`, `year`, `month` or `weekday`",
            Type::Number => "correct the cell, or list it in `missing = […]`; a label is compared in \"quotes\"",
            Type::Truth => "compare the column with one of its labels, as in `smoker == \"current\"`",
            Type::Date | Type::Label => "correct the cell, or list it in `missing = […]`",
        };
        Err(Error::new(format!("{place}: {user} needs {}, but the cell is {}", self.read_as, quote(&text))).help(help))
    }
}

fn decimal_of(batch: &Batch, source: &CellSource, column: usize, name: &str, log: &Log) -> Decimal {
    let clues: Vec<DecimalClues> = (0..batch.width()).map(|column| DecimalClues::of_column(batch, column)).collect();
    clues[column].decide(DecimalClues::of_file(clues.iter()), source, name, log)
}
