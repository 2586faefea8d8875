//! The texts that stand for a missing cell.

use super::formula::Derived;
use super::number::{self, Decimal};
use super::text::clean;

pub const DEFAULT_MARKERS: [&str; 5] = ["?", "NA", "N/A", "NaN", "NULL"];

/// Which cells count as missing. The empty cell always does.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Markers {
    /// `None` for the default markers.
    pub table: Option<Vec<String>>,
    /// Columns with markers of their own.
    pub columns: Vec<(String, Vec<String>)>,
    /// Binned columns, with the words that the training rows had among their numbers. Those were read as missing.
    pub words: Vec<(String, Vec<String>)>,
    /// The columns that are worked out from others, whose cells are read with these markers.
    pub derived: Vec<Derived>,
}

impl Markers {
    pub fn derived(&self, column: &str) -> Option<&Derived> {
        self.derived.iter().find(|derived| derived.name == column)
    }

    /// The columns of a table that give these: each itself, or what it is derived from.
    pub fn sources<'a>(&'a self, columns: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
        let sources = |column: &'a str| {
            self.derived(column).map_or(vec![column], |it| it.formula.cells().into_iter().map(|cell| cell.0).collect())
        };
        let mut seen = rustc_hash::FxHashSet::default();
        columns.into_iter().flat_map(sources).filter(|column| seen.insert(*column)).collect()
    }
}

/// The missing markers of one column.
#[derive(Debug, Clone)]
pub struct ColumnMarkers {
    texts: Vec<String>,
    numbers: Vec<f64>,
    /// Where the stray words of the training rows start among the texts.
    first_word: usize,
    /// Whether the model file chose them.
    pub are_chosen: bool,
    /// Whether the choice leaves no doubt that any other word among numbers is meant as a state.
    pub keep_words: bool,
}

impl ColumnMarkers {
    pub fn of(markers: &Markers, column: &str) -> Self {
        let own = markers.columns.iter().find(|(name, _)| name == column).map(|(_, texts)| texts);
        let chosen = own.or(markers.table.as_ref());
        let mut texts: Vec<String> = match chosen {
            Some(texts) => texts.iter().map(|text| clean(text).into_owned()).collect(),
            None => DEFAULT_MARKERS.map(String::from).into(),
        };
        let numbers = texts.iter().filter_map(|text| number::parse(text, Decimal::Point)).collect();
        let first_word = texts.len();
        texts.extend(markers.words.iter().filter(|(name, _)| name == column).flat_map(|(_, words)| words.clone()));
        Self {
            texts,
            numbers,
            first_word,
            are_chosen: chosen.is_some(),
            keep_words: own.is_some() || chosen.is_some_and(Vec::is_empty),
        }
    }

    /// Whether a typed number is missing.
    pub fn has_number(&self, number: f64) -> bool {
        self.numbers.contains(&number)
    }

    /// Whether a typed label is missing, as it is only if the model file says so.
    pub fn has_label(&self, label: &str) -> bool {
        self.texts[if self.are_chosen { 0 } else { self.first_word }..].iter().any(|text| text == label)
    }

    pub fn texts(&self) -> &[String] {
        &self.texts
    }

    /// Whether a cleaned cell is missing. The marker `-99` also covers `-99.0`.
    pub fn contains(&self, cell: &str, decimal: Decimal) -> bool {
        cell.is_empty()
            || self.texts.iter().any(|text| text == cell)
            || (!self.numbers.is_empty() && number::parse(cell, decimal).is_some_and(|x| self.numbers.contains(&x)))
    }
}
