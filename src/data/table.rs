//! A whole table in memory.

use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use super::builder::{ColumnBuilder, Context};
use super::column::Column;
use super::number::{self, Clues, Decimal};
use super::read::{Batch, Options, Reader, Source};
use super::text::quote;
use super::{Binning, ColumnRole, Markers, Origin, Schema};
use crate::diagnostic::{Error, Log, Result};
use crate::limits;

/// A table as read: codes, not text.
#[derive(Debug)]
pub(crate) struct Table {
    pub(super) source: Source,
    pub(super) format: String,
    pub(super) target: Option<String>,
    pub(super) target_bins: OnceLock<Binning>,
    pub(super) all_columns: Vec<Column>,
    /// How often each row occurs, which may be never.
    pub(super) weights: Option<Arc<Vec<u64>>>,
    pub(super) rows: usize,
    header: Vec<String>,
    index: FxHashMap<String, usize>,
    markers: Markers,
    lines: LineIndex,
}

impl Table {
    /// Names in `schema` that are not columns are skipped here; `lang` reports them with their spans.
    pub fn read(origin: &Origin, schema: &Schema, log: &Log) -> Result<Table> {
        let mut reader = Reader::open(origin, &Options::of(schema)?, log)?;
        let nominal = std::mem::take(&mut reader.nominal);
        let mut builders = builders(&reader.names, &nominal, schema);
        let mut counter = Counter::find(&reader, schema);
        let mut weights = counter.as_ref().map(|_| Vec::new());
        let (mut batch, mut scratch, mut lines) = (reader.new_batch(), Vec::new(), LineIndex::default());
        while reader.fill(&mut batch)? {
            lines.extend(batch.lines());
            if lines.rows > limits::ROWS {
                let message = format!("{} passes the limit of {} rows", reader.source.name, limits::ROWS);
                return Err(Error::new(message).help("aggregate equal rows, and name their count with `count = …`"));
            }
            if let (Some(counter), Some(weights)) = (&mut counter, &mut weights) {
                counter.read(&batch, &reader.source, weights)?;
            }
            let context = Context { source: &reader.source, weights: weights.as_deref(), decimal: None, log };
            for (column, builder) in builders.iter_mut().enumerate() {
                builder.extend(&batch, column, &mut scratch, &context)?;
            }
        }
        if counter.map_or(lines.rows as u64, |counter| counter.total) == 0 {
            check_empty(&reader, schema)?;
        }
        reader.report_skipped(log);
        reader.used_fallback |= builders.iter().any(|builder| builder.used_fallback);
        let decimal = Clues::of_file(builders.iter().map(|builder| &builder.clues));
        let context = Context { source: &reader.source, weights: weights.as_deref(), decimal, log };
        let (mut all_columns, mut errors) = (Vec::new(), Vec::new());
        for builder in builders {
            builder.finish(&context).map_or_else(|error| errors.push(error), |column| all_columns.extend(column));
        }
        Error::gather(errors.into_iter().take(20))?;
        let header: Vec<String> = all_columns.iter().map(|column: &Column| column.name.clone()).collect();
        Ok(Table {
            format: reader.description(),
            source: reader.source,
            target: schema.target.clone(),
            target_bins: OnceLock::new(),
            index: header.iter().cloned().zip(0..).collect(),
            markers: schema.markers.clone(),
            rows: lines.rows,
            all_columns,
            weights: weights.map(Arc::new),
            header,
            lines,
        })
    }

    /// Records how a numeric target is cut into classes, which the model file can only say once the table is read.
    pub fn bin_target(&self, binning: &Binning) {
        self.target_bins.get_or_init(|| binning.clone());
    }

    /// Every column name of the file, also those that are ignored or left out.
    pub fn header(&self) -> &[String] {
        &self.header
    }

    /// The columns that are variables (not ignored, left out or the count), in file order.
    pub fn columns(&self) -> Vec<&str> {
        self.all_columns.iter().filter(|column| column.is_variable()).map(|column| column.name.as_str()).collect()
    }

    /// Whether the column is binned (by default or by a file-level `bin`) rather than labelled.
    pub fn is_numeric(&self, column: &str) -> bool {
        self.column(column).is_some_and(|column| column.role == ColumnRole::Bins)
    }

    pub fn markers(&self) -> &Markers {
        &self.markers
    }

    /// "file.csv, line 12", for messages about the row that `Block::origins` names.
    pub fn place(&self, row: usize) -> String {
        self.source.place(self.lines.line(row))
    }

    pub(super) fn position(&self, name: &str) -> Option<usize> {
        self.index.get(name).copied()
    }

    pub(super) fn column(&self, name: &str) -> Option<&Column> {
        self.position(name).map(|position| &self.all_columns[position])
    }
}

fn builders<'a>(names: &[String], nominal: &'a [Option<Vec<String>>], schema: &'a Schema) -> Vec<ColumnBuilder<'a>> {
    // What pandas and readr call a column that had no name.
    let is_unnamed = |name: &str| name.is_empty() || name == "Unnamed: 0" || name == "...1";
    let builder = |(column, name): (usize, &String)| {
        let leads = column == 0 && (names.len() > 2 || is_unnamed(name));
        ColumnBuilder::new(name_or_number(names, column), is_unnamed(name), leads, nominal[column].as_deref(), schema)
    };
    names.iter().enumerate().map(builder).collect()
}

/// A column's name, or `c3` for a third column that has none.
pub(super) fn name_or_number(names: &[String], column: usize) -> String {
    let mut name = names[column].clone();
    if name.is_empty() {
        name = format!("c{}", column + 1);
        while names.contains(&name) {
            name.push('_');
        }
    }
    name
}

/// Without rows, only declarations can give the variables their states.
fn check_empty(reader: &Reader, schema: &Schema) -> Result<()> {
    let is_settled = |name: &String| {
        name.is_empty()
            || schema.ignore.contains(name)
            || schema.count.as_ref() == Some(name)
            || schema.declared.iter().any(|(declared, states)| declared == name && states.is_some())
    };
    if reader.names.iter().all(is_settled) {
        return Ok(());
    }
    Err(Error::new(format!("{} has a header but no rows", reader.source.name))
        .help("add rows, or list each column's states with `variable` to work from the prior alone"))
}

/// Reads the column that says how often each row occurs.
pub(super) struct Counter {
    column: usize,
    name: String,
    total: u64,
}

impl Counter {
    pub fn find(reader: &Reader, schema: &Schema) -> Option<Self> {
        let name = schema.count.clone()?;
        Some(Self { column: reader.names.iter().position(|other| *other == name)?, name, total: 0 })
    }

    /// Appends the batch's counts to `weights`.
    pub fn read(&mut self, batch: &Batch, source: &Source, weights: &mut Vec<u64>) -> Result<()> {
        let decimal = if source.has_semicolons() { Decimal::Comma } else { Decimal::Point };
        for (row, &line) in batch.lines().iter().enumerate() {
            let text = source.text(batch.cell(row, self.column));
            let fault = |cause: String| Error::new(format!("{}: {cause}", source.cell_place(line, &self.name)));
            let count = number::parse_count(&text, decimal).ok_or_else(|| {
                let cause = if text.is_empty() {
                    "the count is missing".into()
                } else {
                    format!("{} is not a count", quote(&text))
                };
                fault(cause).help("a count is a whole number, zero or more")
            })?;
            self.total = self.total.saturating_add(count);
            if self.total > limits::TOTAL_COUNT {
                return Err(fault(format!("the counts add up to more than the limit of {}", limits::TOTAL_COUNT)));
            }
            weights.push(count);
        }
        Ok(())
    }
}

/// Each row's line, kept only where it is not the line after the previous row's.
#[derive(Debug, Default)]
struct LineIndex {
    jumps: Vec<(usize, u64)>,
    rows: usize,
    last: u64,
}

impl LineIndex {
    fn extend(&mut self, lines: &[u64]) {
        for &line in lines {
            if self.rows == 0 || line != self.last + 1 {
                self.jumps.push((self.rows, line));
            }
            (self.rows, self.last) = (self.rows + 1, line);
        }
    }

    fn line(&self, row: usize) -> u64 {
        let before = &self.jumps[..self.jumps.partition_point(|&(first, _)| first <= row)];
        before.last().map_or(0, |&(first, line)| line + (row - first) as u64)
    }
}
