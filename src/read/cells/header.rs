//! The columns of a table, as its format declares them or its first rows show them.

use rustc_hash::FxHashMap;

use super::arff::Attribute;
use super::batch::Records;
use super::layout::{self, Early};
use super::options::Options;
use super::source::{CellSource, column_name};
use super::subheader;
use crate::data::number::{self, Decimal};
use crate::diagnostic::{Error, Log, Result};
use crate::limits;
use crate::wording::{plural, quote};

#[derive(Default)]
pub struct Header {
    /// One name a column, empty where the header has none.
    pub names: Vec<String>,
    /// For each column, the values that the file itself declares.
    pub nominal: Vec<Option<Vec<String>>>,
    /// Its cells, where meeting them again would mean that two files were joined.
    pub cells: Option<Vec<Vec<u8>>>,
    /// Whether some of it was not UTF-8.
    pub used_fallback: bool,
    /// The cases that were read to find it.
    pub early: Vec<Early>,
}

impl Header {
    pub fn declared(attributes: Vec<Attribute>, source: &CellSource) -> Result<Self> {
        let mut header = Self::default();
        for attribute in attributes {
            let texts = |values: Vec<Vec<u8>>| values.iter().map(|value| source.text(value).into()).collect();
            header.nominal.push(attribute.values.map(texts));
            header.names.push(column_name(&source.text(&attribute.name)));
        }
        header.checked(&source.places.name)
    }

    pub fn find(records: &mut dyn Records, source: &CellSource, options: &Options, log: &Log) -> Result<Self> {
        let (mut header, mut rows) = (Self::default(), Vec::new());
        layout::read_early(records, options.fallback, &mut rows)?;
        let titles = if options.header {
            layout::count_titles(&rows, &options.expected)
        } else {
            layout::count_lone_titles(&rows)
        };
        rows.drain(..titles);
        let Some(first) = rows.first() else { return Err(Error::new(format!("{} is empty", source.places.name))) };
        let place = source.places.row(first.line);
        if titles > 0 {
            let titles = plural(titles as u64, "title row");
            log.note("title-rows", format!("the table starts at {place}; skipped {titles} above it"));
        }
        if options.header {
            let row = rows.remove(0);
            let is_word = |name: &&String| !name.is_empty() && number::parse(name, Decimal::Point).is_none();
            let words = row.names.iter().filter(is_word).count();
            if words == 0 {
                let advice = "if the table has no header, add `with header = false`";
                log.warn("numeric-header", format!("{place}: the column names are all numbers; {advice}"));
            }
            subheader::skip(&row, &mut rows, &source.places, log);
            header.names.extend(layout::has_row_names(&row, &rows).then(String::new));
            header.names.extend(row.names);
            header.used_fallback = row.cells.iter().any(|cell| std::str::from_utf8(cell).is_err());
            header.cells = (words > 1).then_some(row.cells);
        } else {
            header.names = (1..=first.cells.len()).map(|column| format!("c{column}")).collect();
        }
        Self { nominal: vec![None; header.names.len()], early: rows, ..header }.checked(&place)
    }

    fn checked(self, place: &str) -> Result<Self> {
        if self.names.is_empty() {
            return Err(Error::new(format!("{place} has no columns")));
        }
        if self.names.len() > limits::COLUMNS {
            return Err(Error::limit(format!("{place}: the header passes the limit of {} columns", limits::COLUMNS)));
        }
        let mut seen = FxHashMap::default();
        for (name, column) in self.names.iter().zip(1..).filter(|(name, _)| !name.is_empty()) {
            if let Some(first) = seen.insert(name, column) {
                let message = format!("{place}: the name {} is repeated, in columns {first} and {column}", quote(name));
                let help = "rename one; if the table has no header, add `with header = false`";
                return Err(Error::new(message).help(help));
            }
        }
        Ok(self)
    }
}
