//! What is shown to a person, apart from how. All text here is raw: whoever draws it makes it safe.

use super::chart::{Axis, Chart};
use crate::formats::svg::Marks;
use crate::queries::results::{Graph, Summary};

pub enum Block {
    Heading(String),
    Subheading(String),
    Text(String),
    /// Text of less weight.
    Aside(String),
    /// Text that changes how far a result can be trusted.
    Caution(String),
    /// Source that can be pasted into a file, so never wrapped or cut.
    Code(String),
    Table(Table),
    /// How to read the figure above. On the page only, like the three below.
    Guide(String),
    Graph(Graph, Marks),
    Charts(Vec<Chart>),
    Folded {
        title: String,
        open: bool,
        blocks: Vec<Block>,
    },
}

pub struct Table {
    pub columns: Vec<Column>,
    pub rows: Vec<Vec<Cell>>,
    /// The leading columns that name a row. They are repeated when a wide table is split.
    pub keys: usize,
    /// The leading columns in which a cell that repeats the one above is left blank.
    pub grouped: usize,
    /// Whether each value of the first column gets a line of its own, above its rows.
    pub headed: bool,
    /// The rows shown at first. The page folds the others away.
    pub brief: usize,
    /// Rows that there was no room for.
    pub omitted: usize,
}

impl Table {
    pub fn new(columns: Vec<Column>, rows: Vec<Vec<Cell>>) -> Self {
        Self { columns, brief: rows.len(), rows, keys: 1, grouped: 0, headed: false, omitted: 0 }
    }

    /// Drops the columns with nothing in them, such as the intervals under `interval = none`.
    pub fn tidy(mut self) -> Self {
        for column in (0..self.columns.len()).rev() {
            if self.rows.iter().all(|row| row[column].is_empty()) {
                self.columns.remove(column);
                self.rows.iter_mut().for_each(|row| drop(row.remove(column)));
                self.keys -= usize::from(column < self.keys);
                self.grouped -= usize::from(column < self.grouped);
            }
        }
        self
    }

    /// Whether a cell only repeats the one above it.
    pub fn repeats(&self, row: usize, column: usize) -> bool {
        column < self.grouped && row > 0 && self.rows[row][..=column] == self.rows[row - 1][..=column]
    }
}

pub struct Column {
    pub title: String,
    pub kind: Kind,
    /// Whether a narrow screen may do without it.
    pub optional: bool,
}

pub enum Kind {
    /// Names, which may be cut short.
    Label,
    /// Lists and sentences, which may be wrapped.
    Prose,
    Number,
    Plot(Axis),
}

impl Column {
    pub fn label(title: impl Into<String>) -> Self {
        Self { title: title.into(), kind: Kind::Label, optional: false }
    }

    pub fn prose(title: impl Into<String>) -> Self {
        Self { kind: Kind::Prose, ..Self::label(title) }
    }

    pub fn number(title: impl Into<String>) -> Self {
        Self { kind: Kind::Number, ..Self::label(title) }
    }

    pub fn plot(axis: Axis) -> Self {
        Self { kind: Kind::Plot(axis), ..Self::label("") }
    }

    pub fn optional(self) -> Self {
        Self { optional: true, ..self }
    }
}

#[derive(Clone, PartialEq)]
pub enum Cell {
    Text(String, Tone),
    /// An estimate, and perhaps another to compare it with.
    Interval(Interval, Option<Interval>),
    /// A curve too small for scales: its heights from left to right.
    Spark(Vec<f64>),
    /// A bar from 0.
    Share(f64),
    /// A count in a confusion matrix, with its share of the row.
    Tally {
        count: u64,
        share: f64,
        right: bool,
    },
}

impl Cell {
    pub fn empty() -> Self {
        Self::from("")
    }

    pub fn toned(text: impl Into<String>, tone: Tone) -> Self {
        Self::Text(text.into(), tone)
    }

    fn is_empty(&self) -> bool {
        matches!(self, Self::Text(text, _) if text.is_empty())
    }
}

impl<T: Into<String>> From<T> for Cell {
    fn from(text: T) -> Self {
        Self::Text(text.into(), Tone::Plain)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Best,
    Faint,
    Caution,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Interval {
    pub lower: f64,
    pub mean: f64,
    pub upper: f64,
}

impl From<&Summary> for Interval {
    fn from(summary: &Summary) -> Self {
        let mean = summary.mean;
        Self { lower: summary.lower.unwrap_or(mean), mean, upper: summary.upper.unwrap_or(mean) }
    }
}
