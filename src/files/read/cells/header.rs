//! The columns of a table, as its format declares them or its first rows show them.

use bnql_base::diagnostic::{Error, Log, Result};
use bnql_base::limits;
use bnql_base::wording::{plural, quote};
use bnql_model::data::number::{self, Decimal};
use bnql_model::data::{DEFAULT_MARKERS, Places};
use rustc_hash::{FxHashMap, FxHashSet};

use super::arff::Attribute;
use super::batch::Records;
use super::layout::{self, Early};
use super::options::Options;
use super::source::{CellSource, cell_text, column_name};

#[derive(Default)]
pub struct Header {
    /// One name a column, empty where the header has none.
    pub names: Vec<String>,
    /// For each column, the values that the file itself declares.
    pub nominal: Vec<Option<Vec<String>>>,
    /// The header's cells, if a row that repeats them would show that two files were joined.
    pub cells: Option<Vec<Vec<u8>>>,
    /// The cases that were read while looking for the header.
    pub early: Vec<Early>,
}

impl Header {
    pub fn declared(attributes: Vec<Attribute>, source: &CellSource) -> Result<Self> {
        let mut header = Self::default();
        for attribute in attributes {
            let texts = |values: Vec<Vec<u8>>| values.iter().map(|value| cell_text(value).into()).collect();
            header.nominal.push(attribute.values.map(texts));
            header.names.push(column_name(&cell_text(&attribute.name)));
        }
        header.checked(&source.places.name)
    }

    pub fn find(records: &mut dyn Records, source: &CellSource, options: &Options, log: &Log) -> Result<Self> {
        let (mut header, mut rows) = (Self::default(), Vec::new());
        layout::read_early(records, &mut rows)?;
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
            skip(&row, &mut rows, &source.places, log);
            header.names.extend(layout::has_row_names(&row, &rows).then(String::new));
            header.names.extend(row.names);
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

/// With fewer rows to compare, any row would stand out.
const FEWEST_ROWS: usize = 10;

enum Subheader {
    /// This many rows in a form that the named program writes.
    Known(usize, &'static str),
    /// This many rows with words above the columns of numbers.
    Likely(usize),
    /// One row whose every label is unique, in columns whose other labels repeat.
    Possible,
}

/// Removes extra header rows from the start of `rows` where that is safe, and logs what was found.
fn skip(header: &Early, rows: &mut Vec<Early>, places: &Places, log: &Log) {
    let Some(subheader) = find(header, rows) else { return };
    let place = places.row(rows[0].line);
    let mut skip = |count: usize| format!("{place}: skipped {}", plural(rows.drain(..count).len() as u64, "row"));
    match subheader {
        Subheader::Known(count, program) => {
            log.note("header-rows", format!("{} that {program} writes under the header", skip(count)));
        }
        Subheader::Likely(count) => {
            let (skipped, remedy) = (skip(count), "remove them if they are, or else move them below an ordinary row");
            log.warn("header-rows", format!("{skipped} of words above numbers, taken for units or titles; {remedy}"));
        }
        Subheader::Possible => {
            let finding = "the row is unlike those below it in every cell, as a second header would be";
            log.warn("header-rows", format!("{place}: {finding}, but was read as a case; remove it if it is none"));
        }
    }
}

fn find(header: &Early, rows: &[Early]) -> Option<Subheader> {
    let is_import_id = |row: &Early| row.names.iter().any(|cell| cell.starts_with("{\"ImportId\""));
    if let Some(last) = rows.iter().take(2).position(is_import_id) {
        return Some(Subheader::Known(last + 1, "Qualtrics"));
    }
    if let Some(count) = orange_rows(header, rows) {
        return Some(Subheader::Known(count, "Orange"));
    }
    let heads_numbers = |count: &usize| (0..*count).all(|row| oddities(rows, row, *count).is_some_and(|odd| odd.0 > 1));
    let likely = [3, 2, 1].into_iter().find(heads_numbers).map(Subheader::Likely);
    likely.or_else(|| oddities(rows, 0, 1).filter(|odd| odd.0 + odd.1 > 1).map(|_| Subheader::Possible))
}

/// Orange's row of types, and its row of roles unless that is blank.
fn orange_rows(header: &Early, rows: &[Early]) -> Option<usize> {
    const TYPES: [&str; 9] = ["d", "c", "s", "t", "discrete", "continuous", "string", "time", "text"];
    const ROLES: [&str; 8] = ["class", "meta", "ignore", "weight", "c", "m", "i", "w"];
    let [types, next, later @ ..] = rows else { return None };
    let words = |cell: &str| cell.split_whitespace().map(String::from).collect::<Vec<_>>();
    // A discrete column may list its values in place of its type.
    let lists_values = |column: usize, cell: &str| {
        let values = words(cell);
        values.len() > 1 && later.iter().any(|row| row.names.get(column).is_some_and(|cell| values.contains(cell)))
    };
    let is_type =
        |(column, cell): (usize, &String)| cell.is_empty() || TYPES.contains(&&**cell) || lists_values(column, cell);
    let is_role = |cell: &String| words(cell).iter().all(|word| ROLES.contains(&&**word) || word.contains('='));
    let is_new = |(column, cell): (usize, &String)| {
        cell.is_empty() || later.iter().all(|row| row.names.get(column) != Some(cell))
    };
    let fits = |row: &Early| row.names.len() <= header.names.len() && row.names.iter().enumerate().all(is_new);
    if header.names.len() < 2 || later.is_empty() || !fits(types) || !types.names.iter().enumerate().all(is_type) {
        return None;
    }
    let is_spelt = |row: &Early| row.names.iter().any(|cell| cell.len() > 1 || cell.is_empty());
    if fits(next) && next.names.iter().all(is_role) && (is_spelt(types) || is_spelt(next)) {
        return Some(2);
    }
    (next.after_blank && !later[0].after_blank).then_some(1)
}

/// If a row has only words, none of which its column has below the first `top` rows: how many stand above numbers, and
/// how many above labels that repeat.
fn oddities(rows: &[Early], row: usize, top: usize) -> Option<(usize, usize)> {
    let below = rows.get(top..).filter(|below| below.len() >= FEWEST_ROWS)?;
    let is_number = |cell: &str| {
        number::parse(cell, Decimal::Point).or_else(|| number::parse_bound(cell, Decimal::Point)).is_some()
    };
    let is_filled = |cell: &str| !cell.is_empty() && !DEFAULT_MARKERS.contains(&cell);
    let (mut numbers, mut labels) = (0, 0);
    for (column, cell) in rows[row].names.iter().enumerate().filter(|(_, cell)| !cell.is_empty()) {
        let cells: Vec<&str> = below
            .iter()
            .filter_map(|row| row.names.get(column))
            .map(String::as_str)
            .filter(|cell| is_filled(cell))
            .collect();
        if !is_filled(cell) || is_number(cell) || cells.contains(&cell.as_str()) {
            return None;
        }
        if !cells.is_empty() && cells.iter().all(|cell| is_number(cell)) {
            numbers += 1;
        } else if !cells.is_empty() && 4 * cells.iter().collect::<FxHashSet<_>>().len() <= cells.len() {
            labels += 1;
        }
    }
    Some((numbers, labels))
}
