//! Finds the delimiter and the header from the first rows of a table.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use bnql_base::diagnostic::Result;
use rustc_hash::FxHashSet;

use super::batch::{Batch, Records};
use super::delimited::{Delimited, SPACES};
use super::options::Names;
use super::source::column_name;

/// One of the first rows that are not blank.
pub struct Early {
    pub line: u64,
    pub cells: Vec<Vec<u8>>,
    /// The cells as they would read if this were the header.
    pub names: Vec<String>,
    pub after_blank: bool,
    /// The rows just above it that had cells, all of them empty.
    pub empty_above: u64,
}

impl Early {
    fn filled(&self) -> usize {
        self.names.iter().filter(|name| !name.is_empty()).count()
    }

    fn matches(&self, expected: &Names) -> usize {
        self.names.iter().map(String::as_str).filter(|name| expected.contains(name)).collect::<Names>().len()
    }
}

/// Reads the first rows into `rows`, which keeps those before an error.
pub fn read_early(records: &mut dyn Records, rows: &mut Vec<Early>) -> Result<()> {
    let (mut batch, mut bytes, mut after_blank, mut empty_above) = (Batch::new(0), 0, false, 0);
    while rows.len() < 100 && (rows.len() < 10 || bytes < 1 << 16) {
        batch.clear();
        let Some(line) = records.next(&mut batch)? else { break };
        let cells = || batch.open_row().take(bnql_base::limits::COLUMNS + 1);
        let names: Vec<String> = cells().map(|cell| column_name(&String::from_utf8_lossy(cell))).collect();
        let blank = names.iter().all(String::is_empty);
        if !blank {
            rows.push(Early { line, cells: cells().map(Vec::from).collect(), names, after_blank, empty_above });
            bytes += batch.bytes();
        }
        after_blank = blank;
        empty_above = if blank { empty_above + u64::from(batch.open_row().len() > 1) } else { 0 };
    }
    Ok(())
}

/// The commonest value and how often it occurs; the largest among equals.
fn mode(values: impl Iterator<Item = usize>) -> (usize, usize) {
    let mut tally = BTreeMap::new();
    values.for_each(|value| *tally.entry(value).or_insert(0) += 1);
    tally.into_iter().max_by_key(|&(_, count)| count).unwrap_or((0, 0))
}

/// The delimiter that reveals the most expected names, and then gives the most rows of one width.
pub fn find_delimiter(sample: &[u8], expected: &Names) -> u8 {
    let judge = |delimiter: u8| {
        let mut rows = Vec::new();
        // The sample may end inside a quoted cell, and a real fault is reported when the table is read.
        let _ = read_early(&mut Delimited::of_sample(sample, delimiter), &mut rows);
        let (width, agreeing) = mode(rows.iter().map(|row| row.cells.len()).filter(|&width| width > 1));
        let share = 1000 * agreeing / rows.len().max(1);
        // Spaces also occur inside labels, and a table with one column is taken as comma-separated.
        let share = match delimiter {
            SPACES => share * 3 / 4,
            b',' => share.max(400),
            _ => share,
        };
        let fitting =
            rows.iter().filter(|row| delimiter != SPACES || (row.cells.len() + 1 >= width.max(3) && share > 400));
        let matches = fitting.map(|row| row.matches(expected)).max().unwrap_or(0);
        // The wrong delimiter leaves the quotes that enclose cells inside them.
        let quotes = rows.iter().flat_map(|row| row.cells.iter().flatten()).filter(|&&byte| byte == b'"').count();
        // Decimal commas can make commas as regular as the real delimiter.
        (matches, share, Reverse(quotes), matches!(delimiter, b'\t' | b';'), width)
    };
    let present = [SPACES, b'|', b';', b'\t'].into_iter().filter(|delimiter| sample.contains(delimiter));
    let candidates: Vec<u8> = present.chain([b',']).collect();
    if let [only] = candidates[..] { only } else { candidates.into_iter().max_by_key(|&d| judge(d)).unwrap_or(b',') }
}

/// How many of the rows are titles, above the header.
pub fn count_titles(rows: &[Early], expected: &Names) -> usize {
    let (width, _) = mode(rows.iter().map(|row| row.cells.len()));
    let used = rows.iter().filter(|row| row.cells.len() == width).map(Early::filled).max().unwrap_or(0);
    let is_title = |index: usize| {
        let row = &rows[index];
        let is_index_and_name = used == 2 && row.names.len() == 2 && row.names[0].is_empty();
        let is_comment = row.names[0].starts_with('#') && row.cells.len() != width;
        let mut gaps = rows.iter().skip(index + 1).take(5).filter(|row| row.after_blank);
        let stands_apart = (row.filled() + 1 < used || (row.filled() != used && row.cells.len() != width))
            && gaps.next().is_some_and(|next| next.filled() + 1 >= used);
        (2 * row.filled() <= used && !is_index_and_name) || is_comment || stands_apart
    };
    let by_shape = (0..rows.len()).find(|&index| !is_title(index)).unwrap_or(0);
    let by_names = (0..rows.len()).max_by_key(|&index| (rows[index].matches(expected), Reverse(index))).unwrap_or(0);
    // A label may happen to equal a column's name, so a later row must also look more like a header.
    let is_plausible = |named: &Early, shaped: &Early| {
        by_names < by_shape || shaped.cells.len() != named.cells.len() || shaped.filled() < named.filled()
    };
    match (rows.get(by_names), rows.get(by_shape)) {
        (Some(named), Some(shaped))
            if named.matches(expected) > shaped.matches(expected) && is_plausible(named, shaped) =>
        {
            by_names
        }
        _ => by_shape,
    }
}

/// How many of the rows are titles, in a table without a header: lone cells above wider rows.
pub fn count_lone_titles(rows: &[Early]) -> usize {
    rows.iter().position(|row| row.cells.len() > 1).unwrap_or(0)
}

/// Whether each row starts with a name that the header has no cell for, as R's `write.table` has it.
pub fn has_row_names(header: &Early, rows: &[Early]) -> bool {
    rows.len() > 1
        && rows.iter().all(|row| row.cells.len() == header.cells.len() + 1)
        && rows.iter().any(|row| row.names.last().is_some_and(|cell| !cell.is_empty()))
        && rows.iter().map(|row| &row.names[0]).collect::<FxHashSet<_>>().len() == rows.len()
}
