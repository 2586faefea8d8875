//! An open table, whose rows are held to its header's width.

use std::sync::Arc;

use bnql_base::diagnostic::{Error, Log, Result};
use bnql_base::limits;
use bnql_base::wording::{plural, quote};
use bnql_model::data::Frame;
use bnql_model::data::number::{self, Decimal};

use super::arff;
use super::batch::{Batch, Records};
use super::bytes::Input;
use super::detect::{Detected, detect};
use super::header::Header;
use super::layout::Early;
use super::options::Options;
use super::source::{CellSource, Format, cell_text};
use crate::text::Encoding;

/// A batch is worked through column by column, so it should stay in the processor's cache.
const BATCH_BYTES: usize = 1 << 15;

struct InMemory {
    rows: Arc<[Vec<String>]>,
    next: usize,
}

impl Records for InMemory {
    fn next(&mut self, batch: &mut Batch) -> Result<Option<u64>> {
        let Some(row) = self.rows.get(self.next) else { return Ok(None) };
        row.iter().for_each(|cell| batch.push_cell(cell.as_bytes()));
        self.next += 1;
        Ok(Some(self.next as u64))
    }
}

/// An open table.
pub struct Reader {
    pub source: CellSource,
    /// One name a column, empty where the header has none.
    pub names: Vec<String>,
    /// For each column, the values that the file itself declares.
    pub nominal: Vec<Option<Vec<String>>>,
    /// Rows that had a cell for each column, all of them empty.
    empty_rows: u64,
    /// The first line of the footer, and its rows.
    footer: Option<(u64, usize)>,
    /// The line of the last row of the previous batch.
    last_line: u64,
    records: Box<dyn Records>,
    /// Rows that were read to find the header.
    early: std::vec::IntoIter<Early>,
    /// The header's cells, if a row that repeats them would show that two files were joined.
    header: Option<Vec<Vec<u8>>>,
}

impl Reader {
    pub fn open(input: Input, name: &str, is_compressed: bool, options: &Options, log: &Log) -> Result<Self> {
        Self::new(name, detect(input, name, is_compressed, options, log)?, options, log)
    }

    pub fn in_memory(header: &[String], rows: &Arc<[Vec<String>]>, options: &Options) -> Result<Self> {
        let attributes = header.iter().map(|name| arff::Attribute { name: name.clone().into(), values: None });
        let format = Format { description: "in memory".into(), is_grid: true, ..Format::default() };
        let records = Box::new(InMemory { rows: rows.clone(), next: 0 });
        Self::new(
            Frame::NAME,
            Detected { records, format, attributes: Some(attributes.collect()) },
            options,
            &Log::default(),
        )
    }

    fn new(name: &str, detected: Detected, options: &Options, log: &Log) -> Result<Self> {
        let Detected { mut records, format, attributes } = detected;
        let source = CellSource::new(name.into(), format);
        let Header { names, nominal, cells, early } = match attributes {
            Some(attributes) => Header::declared(attributes, &source)?,
            None => Header::find(&mut *records, &source, options, log)?,
        };
        let (header, early) = (cells, early.into_iter());
        Ok(Self { source, names, nominal, empty_rows: 0, footer: None, last_line: 0, records, early, header })
    }

    /// A column's name, or `c3` for a third column that has none.
    pub fn name_or_number(&self, column: usize) -> String {
        let mut name = self.names[column].clone();
        if name.is_empty() {
            name = format!("c{}", column + 1);
            while self.names.contains(&name) {
                name.push('_');
            }
        }
        name
    }

    /// For a format of text, the encoding of the rows so far.
    pub fn encoding(&self) -> Option<&'static Encoding> {
        self.records.encoding()
    }

    /// The format in words.
    pub fn description(&self) -> String {
        let format = &self.source.format.description;
        self.encoding().map_or_else(|| format.clone(), |encoding| format!("{format}, {}", encoding.name()))
    }

    pub fn new_batch(&self) -> Batch {
        Batch::new(self.names.len())
    }

    /// Refills the batch; false at the end of the table.
    pub fn fill(&mut self, batch: &mut Batch) -> Result<bool> {
        batch.clear();
        while !self.is_full(batch) {
            let line = match self.early.next() {
                Some(row) => {
                    row.cells.iter().for_each(|cell| batch.push_cell(cell));
                    self.empty_rows += row.empty_above;
                    Some(row.line)
                }
                None => self.records.next(batch)?,
            };
            let Some(line) = line else {
                self.drop_footer(batch);
                break;
            };
            self.accept_row(batch, line)?;
        }
        self.last_line = batch.lines().last().copied().unwrap_or(self.last_line);
        Ok(batch.rows() > 0)
    }

    /// A batch does not end on what may be a footer, which can only be told at the end of the table.
    fn is_full(&self, batch: &Batch) -> bool {
        batch.bytes() >= limits::ROW_BYTES
            || (batch.bytes() >= BATCH_BYTES && batch.rows() >= 64 && !is_candidate(batch, batch.rows() - 1))
    }

    fn drop_footer(&mut self, batch: &mut Batch) {
        let rows = rows_above(batch, self.last_line);
        if let Some(&line) = batch.lines().get(rows) {
            self.footer = Some((line, batch.rows() - rows));
            batch.truncate(rows);
        }
    }

    /// Tells of the rows that were not taken as cases, once the table has been read.
    pub fn report_skipped(&self, log: &Log) {
        if self.empty_rows > 0 {
            log.note(
                "empty-rows",
                format!("{}: skipped {}", self.source.places.name, plural(self.empty_rows, "empty row")),
            );
        }
        if let Some((line, rows)) = self.footer {
            let (place, rows) = (self.source.places.row(line), plural(rows as u64, "row"));
            let remedy = "remove them if they are, or else move them above an ordinary row";
            log.warn(
                "footer-rows",
                format!("{place}: skipped {rows} at the end, taken for a total or notes; {remedy}"),
            );
        }
    }

    /// Finishes the batch's open row, or drops it if it is blank.
    fn accept_row(&mut self, batch: &mut Batch, line: u64) -> Result<()> {
        let is_blank = |cell: &[u8]| !cell.first().is_some_and(u8::is_ascii_graphic) && cell_text(cell).is_empty();
        let (cells, width) = (batch.open_row().len(), self.names.len());
        if batch.open_row().all(is_blank) {
            self.empty_rows += u64::from(cells == width && width > 1);
            batch.truncate_row(0);
            return Ok(());
        }
        if cells != width {
            // Only trailing delimiters, on the row or on the header, may differ.
            if !batch.open_row().skip(width).all(is_blank) || self.names.iter().skip(cells).any(|name| !name.is_empty())
            {
                return Err(self.ragged(line, cells));
            }
            batch.truncate_row(width);
            (cells..width).for_each(|_| batch.push_cell(b""));
        }
        // A second byte-order mark may hide in the first cell, so the last is compared first.
        let same = |(cell, name): (&[u8], &Vec<u8>)| cell_text(cell) == cell_text(name);
        if let Some(header) = &self.header
            && header.last().is_some_and(|name| name == batch.cell(batch.rows(), width - 1))
            && batch.open_row().skip(width - header.len()).zip(header).all(same)
        {
            let message = format!("{}: the header is repeated among the rows", self.source.places.row(line));
            return Err(Error::new(message).help("remove it; this happens when files are joined end to end"));
        }
        batch.finish_row(line);
        Ok(())
    }

    fn ragged(&self, line: u64, cells: usize) -> Error {
        let (place, width) = (self.source.places.row(line), self.names.len());
        let counts =
            format!("{place}: the row has {}, but the table has {width} columns", plural(cells as u64, "cell"));
        match self.names.get(cells) {
            Some(name) => Error::new(format!("{counts}; it ends before column {}", quote(name))).help(
                "give the row a cell for each column, empty if the value is missing, or remove it if it is a note",
            ),
            None => Error::new(format!("{counts}; column {} has no header", width + 1))
                .help("put quotes around a cell that contains the delimiter"),
        }
    }
}

const TOTALS: [&str; 7] = ["total", "totals", "grand total", "sum", "summe", "gesamt", "totale"];

/// Whether a row could belong to a footer, if nothing but a footer follows it.
fn is_candidate(batch: &Batch, row: usize) -> bool {
    is_note(batch, row) || total_column(batch, row).is_some()
}

/// How many rows of a table's last batch come before its footer. `line_before` is that of the row before the batch.
fn rows_above(batch: &Batch, line_before: u64) -> usize {
    let line_above = |row: usize| row.checked_sub(1).map_or(line_before, |above| batch.lines()[above]);
    // Notes stand apart from the table; a row that merely lacks cells does not.
    let notes = (0..batch.rows()).rev().take_while(|&row| is_note(batch, row));
    let apart = notes.filter(|&row| line_above(row) > 0 && batch.lines()[row] > line_above(row) + 1);
    let rows = apart.last().unwrap_or(batch.rows());
    let is_total = |last: &usize| {
        let is_new = |column| (0..*last).all(|row| batch.cell(row, column) != batch.cell(*last, column));
        line_above(*last) > 0 && total_column(batch, *last).is_some_and(is_new)
    };
    rows.checked_sub(1).filter(is_total).unwrap_or(rows)
}

/// Several words, alone in a row of three or more cells.
fn is_note(batch: &Batch, row: usize) -> bool {
    let mut filled =
        (0..batch.width()).map(|column| cell_text(batch.cell(row, column))).filter(|text| !text.is_empty());
    batch.width() > 2 && filled.next().is_some_and(|text| text.contains(' ')) && filled.next().is_none()
}

/// The column that says "Total", if only numbers follow it.
fn total_column(batch: &Batch, row: usize) -> Option<usize> {
    let cells = (0..batch.width()).map(|column| (column, cell_text(batch.cell(row, column))));
    let mut filled = cells.filter(|(_, text)| !text.is_empty()).peekable();
    let (column, word) = filled.next()?;
    let is_total = TOTALS.iter().any(|total| total.eq_ignore_ascii_case(word.trim_end_matches(':')));
    let has_sums = is_total && filled.peek().is_some();
    (has_sums && filled.all(|(_, text)| number::parse(&text, Decimal::Point).is_some())).then_some(column)
}
