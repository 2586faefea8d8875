//! A whole table in memory.

use std::sync::{Arc, OnceLock};

use bnql_base::math::sort::Order;
use bnql_base::wording::quote;
use rustc_hash::FxHashMap;

use super::ColumnMarkers;
use super::bins::Binning;
use super::column::{Column, ColumnRole};
use super::markers::Markers;
use super::number::Decimal;

/// A table as read: codes, not text.
#[derive(Debug)]
pub struct Table {
    pub(super) places: Places,
    /// How it was stored, in words.
    pub(super) format: String,
    pub(super) target: Option<String>,
    pub(super) target_bins: OnceLock<Binning>,
    pub(super) all_columns: Vec<Column>,
    /// How often each row occurs, which may be never.
    pub(super) counts: Option<Arc<Vec<u64>>>,
    /// Sampling weights, of which the largest is 1. `None` if all that count are equal.
    pub(super) weights: Option<Vec<f64>>,
    pub(super) rows: usize,
    header: Vec<String>,
    index: FxHashMap<String, usize>,
    markers: Markers,
    lines: LineIndex,
}

impl Table {
    /// Each column, and the counts if there are any, has one cell for each of the `lines`.
    pub fn new(
        places: Places,
        format: String,
        lines: LineIndex,
        columns: Vec<Column>,
        counts: Option<Vec<u64>>,
    ) -> Self {
        let header: Vec<String> = columns.iter().map(|column| column.name.clone()).collect();
        Self {
            target: None,
            target_bins: OnceLock::new(),
            index: header.iter().cloned().zip(0..).collect(),
            markers: Markers::default(),
            rows: lines.rows(),
            all_columns: columns,
            counts: counts.map(Arc::new),
            weights: None,
            places,
            format,
            header,
            lines,
        }
    }

    /// Takes a sampling weight for each row, or none. A row that weighs 0 must count 0.
    pub fn with_weights(self, mut weights: Vec<f64>) -> Self {
        let largest = weights.iter().copied().fold(0.0, f64::max);
        let differ = weights.iter().any(|&weight| weight > 0.0 && weight < largest);
        weights.iter_mut().for_each(|weight| *weight /= largest);
        Self { weights: differ.then_some(weights), ..self }
    }

    pub fn with_target(self, target: Option<String>) -> Self {
        Self { target, ..self }
    }

    /// Records the markers that the cells were read with, so that a fit can read new rows alike.
    pub fn with_markers(self, mut markers: Markers) -> Self {
        for column in self.all_columns.iter().filter(|column| column.role == ColumnRole::Bins) {
            let known = ColumnMarkers::of(&markers, &column.name);
            let words: Vec<String> =
                column.markers.iter().filter(|it| !known.contains(it, Decimal::Point)).cloned().collect();
            markers.words.extend((!words.is_empty()).then(|| (column.name.clone(), words)));
        }
        Self { markers, ..self }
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

    /// The columns that were offered as features: the variables but the target, those left out as unusable, and those
    /// that features are derived from.
    pub fn offered(&self) -> Vec<String> {
        let offered =
            self.all_columns.iter().filter(|column| column.is_variable() || column.role == ColumnRole::Unusable);
        let mut sources = self
            .markers
            .sources(offered.map(|column| &*column.name).filter(|&name| Some(name) != self.target.as_deref()));
        sources.order_by_key(|name| self.position(name));
        sources.into_iter().map(String::from).collect()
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
        self.places.row(self.lines.line(row))
    }

    pub(super) fn position(&self, name: &str) -> Option<usize> {
        self.index.get(name).copied()
    }

    pub fn column(&self, name: &str) -> Option<&Column> {
        self.position(name).map(|position| &self.all_columns[position])
    }
}

/// A table's name, and what its rows are counted in.
#[derive(Debug, Clone)]
pub struct Places {
    pub name: String,
    /// "line" or "row".
    pub unit: &'static str,
}

impl Places {
    /// "file.csv, line 12".
    pub fn row(&self, line: u64) -> String {
        format!("{}, {} {line}", self.name, self.unit)
    }

    /// "file.csv, line 12, column `age`".
    pub fn cell(&self, line: u64, column: &str) -> String {
        format!("{}, column {}", self.row(line), quote(column))
    }
}

/// Each row's line, kept only where it is not the line after the previous row's.
#[derive(Debug, Default)]
pub struct LineIndex {
    jumps: Vec<(usize, u64)>,
    rows: usize,
    last: u64,
}

impl LineIndex {
    /// For rows that are numbered from 1.
    pub fn counting(rows: usize) -> Self {
        Self { jumps: vec![(0, 1)], rows, last: rows as u64 }
    }

    pub fn extend(&mut self, lines: &[u64]) {
        for &line in lines {
            if self.rows == 0 || line != self.last + 1 {
                self.jumps.push((self.rows, line));
            }
            (self.rows, self.last) = (self.rows + 1, line);
        }
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn line(&self, row: usize) -> u64 {
        let before = &self.jumps[..self.jumps.partition_point(|&(first, _)| first <= row)];
        before.last().map_or(0, |&(first, line)| line + (row - first) as u64)
    }
}
